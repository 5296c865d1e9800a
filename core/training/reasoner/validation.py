"""Fit all that follows the concept head, and validate it on studies that no part has trained on."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from core.model.abnormality import Abnormality
from core.model.bottleneck import ViewFusion
from core.model.description import Skill, Validation
from core.model.graphs import GraphText
from core.model.reasoner import Reasoner
from core.training import metrics
from core.training.data.corpus import Corpus, cross_validated, trains, validates
from core.training.reasoner.fitting import StudyLogits, fit_abnormality, fit_calibration, fit_fusion
from core.training.reasoner.flags import choose_flags
from core.training.reasoner.stage import fit_reasoner, uncorrected
from core.training.recipe import Recipe

_MAX_VALIDATION_STUDIES = 20_000
_GOOD_AUROC = 0.75  # about what the interval's rule asks of 30 positives from as many patients


class Fitted(NamedTuple):
    fusion: ViewFusion
    reasoner: Reasoner
    abnormality: Abnormality
    validation: Validation
    base_rates: Tensor


def level_folds(logits: Tensor) -> Tensor:
    """Merge (folds, ..., cases, outputs), which is NaN outside each fold's cases, giving every fold the same mean.

    Folds are random samples of one population, so an offset between them belongs to the models and not to the studies.
    """
    means = logits.nanmean(-2, keepdim=True)
    return (logits - means + means.nanmean(0)).nanmean(0)


def level_sources(logits: Tensor, source: Tensor) -> Tensor:
    merged = torch.full_like(logits[0], torch.nan)
    for number in source.unique():
        merged[..., source == number, :] = level_folds(logits[..., source == number, :])
    return merged


def _logits(fusion: ViewFusion, reasoner: Reasoner, studies: StudyLogits) -> tuple[Tensor, Tensor]:
    """Of the concepts and of the diagnoses."""
    fused = fusion(studies.frontal, studies.lateral)
    constants, batches = reasoner.constants(), reasoner.logic.graded(fused.sigmoid()).split(256)
    return fused, torch.cat([reasoner(each, uncorrected(each), constants).logits for each in batches])


def fit_and_validate(recipe: Recipe, corpus: Corpus, studies: StudyLogits, text: GraphText) -> Fitted:
    catalogue, first = corpus.catalogue, studies.source == 0
    reader_only = torch.tensor([concept.reader_only for concept in catalogue.concepts])
    out_of_fold = torch.tensor([cross_validated(recipe, case) for case in corpus.cases])
    by_fold = [torch.full((recipe.folds, *part.shape), torch.nan) for part in (studies.signs, studies.diagnoses)]

    def where(role: Callable[..., bool], fold: int) -> Tensor:
        return torch.tensor([role(recipe, case, fold) for case in corpus.cases]) & ~studies.frontal[:, 0].isnan()

    def fit(rows: Tensor, task: str) -> tuple[ViewFusion, Reasoner]:
        torch.manual_seed(recipe.seed)
        fusion, reasoner = (
            fit_fusion(studies.take(rows & first), reader_only),
            Reasoner(catalogue, text, recipe.architecture),
        )
        return fusion, fit_reasoner(reasoner, fusion, studies.take(rows), recipe.graph, task)

    for fold in range(recipe.folds):
        fusion, reasoner = fit(where(trains, fold) & (first | out_of_fold), f"Graphs, fold {fold}")
        held = where(validates, fold)
        by_fold[0][fold, held], by_fold[1][fold, held] = _logits(fusion, reasoner, studies.take(held))
    concepts, logits = (level_sources(part, studies.source) for part in by_fold)
    if recipe.folds > 1:
        fusion, reasoner = fit(out_of_fold, "Graphs, all folds")

    concepts, scored = reasoner.logic.graded(concepts.sigmoid()), ~logits[:, 0].isnan()
    rows = (scored & first).nonzero()[:_MAX_VALIDATION_STUDIES, 0]
    # Each fit of the graphs has offsets of its own, so what sets a level is fitted on the one that is shipped.
    fused, shipped_logits = _logits(fusion, reasoner, studies.take(rows))
    shipped_concepts = reasoner.logic.graded(fused.sigmoid())
    reasoner.calibration.copy_(fit_calibration(shipped_logits, corpus.diagnoses[rows], reasoner.single_label))
    shipped_diagnoses = reasoner.probabilities(shipped_logits, uncorrected(shipped_concepts))
    diagnoses = reasoner.probabilities(logits, uncorrected(concepts))
    normal = torch.tensor([corpus.cases[row].normal for row in rows])
    abnormality = fit_abnormality(shipped_concepts, normal)

    def skills(ids: list[str], labels: Tensor, scores: Tensor, rows: Tensor) -> dict[str, Skill]:
        weights = metrics.resample_weights([corpus.cases[row].patient for row in rows])
        return {
            name: metrics.measure_skill(labels[rows, n].numpy(), scores[rows, n].numpy(), weights)
            for n, name in enumerate(ids)
        }

    later = {
        source.name: skills(catalogue.diagnosis_ids, corpus.diagnoses, diagnoses, others[:_MAX_VALIDATION_STUDIES])
        for number, source in enumerate(recipe.sources)
        if number and len(others := (scored & (studies.source == number)).nonzero()[:, 0])
    }
    found = {
        name: skill.model_copy(update={"assessed": _assessed(skill, [each[name] for each in later.values()], recipe)})
        for name, skill in skills(catalogue.diagnosis_ids, corpus.diagnoses, diagnoses, rows).items()
    }
    abnormal = abnormality(shipped_concepts)[~normal].numpy()
    how = f"{recipe.folds}-fold cross-validation" if recipe.folds > 1 else "The val split"
    caveat = ". An earlier bundle that it learned from may have trained on them" if recipe.inherits else ""
    validation = Validation(
        method=f"{how} of {recipe.sources[0].name}, {len(rows):,} studies{caveat}",
        concepts=skills(catalogue.concept_ids, corpus.signs, concepts, rows),
        diagnoses=choose_flags(
            catalogue.diagnoses,
            found,
            corpus.diagnoses[rows].numpy(),
            shipped_diagnoses.numpy(),
            normal.numpy(),
            recipe.flags,
        ),
        later_sources=later,
        likely_normal_below=float(np.quantile(abnormal, 1 - metrics.RULE_OUT_SENSITIVITY)) if len(abnormal) else None,
    )
    return Fitted(fusion, reasoner, abnormality, validation, concepts[rows].mean(0))


def _assessed(first: Skill, later: list[Skill], recipe: Recipe) -> bool:
    """Skill must show on the first source, and on every other that has enough cases to tell."""
    telling = [skill for skill in later if skill.positives >= metrics.TELLING_POSITIVES]
    # An earlier bundle may remember the first source's studies, so there another source must bear the skill out.
    borne_out = any(map(_bears_out, later)) or not (later and recipe.inherits)
    return first.assessed and all(map(_bears_out, telling)) and borne_out


def _bears_out(skill: Skill) -> bool:
    """A few patients with many films make an interval swing from run to run, so a good estimate also counts."""
    good_estimate = skill.positives >= metrics.MIN_POSITIVES and (skill.auroc or 0) >= _GOOD_AUROC
    return good_estimate or bool(skill.interval and skill.interval[0] >= metrics.MIN_LOWER_BOUND)
