"""Apply the catalogue's label rules. NaN means unknown."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import torch
from torch import Tensor

from core.cases.case import Case
from core.catalogue import Catalogue, Concept
from core.language.hints import MAX_HINT_CHARACTERS, HintReader, settings_from


def code_parts(code: str) -> list[str]:
    return [part.strip() for part in code.lower().split("/")]


def matches(code: str, pattern: str) -> bool:
    """Whether `Head/qualifier/...` has the pattern's head and all of its qualifiers, in any order."""
    head, *qualifiers = code_parts(code)
    wanted_head, *wanted = code_parts(pattern)
    return head == wanted_head and set(wanted) <= set(qualifiers)


def codes_of(concept: Concept, codes: Sequence[str] | None) -> list[str]:
    """Those of a study's codes that state this sign."""
    return [code for code in codes or () if any(matches(code, pattern) for pattern in concept.rule.codes)]


def sign_label(concept: Concept, case: Case) -> float:
    rule = concept.rule
    if concept.id in case.signs:
        return case.signs[concept.id]
    coded = codes_of(concept, case.codes)
    if coded or set(rule.tags) & set(case.tags or ()) or case.diagnoses.get(rule.entailed_by or "") == 1:
        return 1.0
    if rule.entailed_by in case.diagnoses or (rule.tags and case.tags is not None):
        return 0.0
    if case.codes is None or not rule.codes:
        return np.nan
    # Coders record a diagnosis or its signs, seldom both, so silence beside a linked diagnosis proves nothing.
    explained = any(sign > 0 and case.diagnoses.get(diagnosis) == 1 for diagnosis, sign in concept.links.items())
    return np.nan if explained and not rule.grade_of else 0.0


def concept_labels(catalogue: Catalogue, cases: Sequence[Case]) -> Tensor:
    labels = np.empty((len(cases), len(catalogue.concepts)), dtype=np.float32)
    from_reports = [(column, concept.id) for column, concept in enumerate(catalogue.concepts) if concept.rule.mentioned]
    reader = HintReader(catalogue, {})
    ruled_out = dict.fromkeys(catalogue.diagnosis_ids, 0) if catalogue.single_label else {}
    for row, case in zip(labels, cases, strict=True):
        stated = replace(case, diagnoses=ruled_out | case.diagnoses)
        row[:] = [sign_label(concept, stated) for concept in catalogue.concepts]
        if from_reports and case.report:
            understood = reader.read(case.report[:MAX_HINT_CHARACTERS])
            # What a hint would only suggest is not known to be absent.
            mentions: dict[str | None, float] = {item.concept: np.nan for item in understood if item.suggested}
            mentions.update(settings_from(understood).items())
            for column, concept_id in from_reports:
                if concept_id not in case.signs:
                    row[column] = np.fmax(row[column], mentions.get(concept_id, 0))
    return torch.from_numpy(labels)


def read_labels(catalogue: Catalogue, cases: Sequence[Case], labeller: str) -> Tensor:
    """(cases, concepts), from one labeller's later reads. A sign is present if any of its labels is."""
    labels = np.full((len(cases), len(catalogue.concepts)), np.nan, dtype=np.float32)
    for row, case in zip(labels, cases, strict=True):
        if read := case.reads.get(labeller):
            stated = ([read[name] for name in concept.rule.reads if name in read] for concept in catalogue.concepts)
            row[:] = [max(each, default=np.nan) for each in stated]
    return torch.from_numpy(labels)


def diagnosis_labels(catalogue: Catalogue, cases: Sequence[Case]) -> Tensor:
    unlisted = 0 if catalogue.single_label else np.nan
    rows = [[case.diagnoses.get(name, unlisted) for name in catalogue.diagnosis_ids] for case in cases]
    return torch.tensor(rows, dtype=torch.float32)


def masked_bce(logits: Tensor, labels: Tensor, weights: Tensor | float = 1.0) -> Tensor:
    """Binary cross-entropy summed over known labels and averaged over the batch."""
    losses = torch.nn.functional.binary_cross_entropy_with_logits(logits, labels.nan_to_num(), reduction="none")
    return (losses * weights * ~labels.isnan()).sum() / len(logits)
