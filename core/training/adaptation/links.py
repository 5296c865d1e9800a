"""Find signs that bear on a diagnosis at this site, and that the catalogue does not link to it."""

from collections.abc import Iterator
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray
from sklearn.linear_model import LogisticRegression
from torch import Tensor

from core.catalogue import Catalogue, Concept
from core.model.description import Description
from core.model.signs import log_odds
from core.resampling import Array
from core.training.adaptation.head import FEWEST_LABELS
from core.training.adaptation.site_studies import SiteStudies, fewer_of_each

_CLEAR = 3.5  # standard errors. Among 400 pairs that are tried, chance alone then gives a link in one run of five
_MOST_FOR_A_DIAGNOSIS = 2


class Link(NamedTuple):
    sign: str
    diagnosis: str
    way: Literal[1, -1]


def _evidence(known: Array, candidates: Array, labels: Array, patients: NDArray[np.integer]) -> Array:
    """A score test: what each candidate adds to a logistic regression on `known`, in standard errors.

    A patient's studies count together, so that one patient with many films cannot make a link.
    """
    chance = LogisticRegression(C=1e3, max_iter=200).fit(known, labels).predict_proba(known)[:, 1]
    root = np.sqrt(chance * (1 - chance))[:, None]
    basis = np.column_stack([known, np.ones(len(known))])
    new = candidates - basis @ np.linalg.lstsq(root * basis, root * candidates, rcond=None)[0]
    by_patient = np.zeros((patients.max() + 1, new.shape[1]))
    np.add.at(by_patient, patients, (labels - chance)[:, None] * new)
    return by_patient.sum(0) / (np.linalg.norm(by_patient, axis=0) + 1e-3)


def _candidates(description: Description, diagnosis: str) -> list[int]:
    """Signs that the model sees well, and whose whole family of grades has no link to the diagnosis."""
    concepts, skills = description.catalogue.concepts, description.validation.concepts
    linked = {concept.parent or concept.id for concept in concepts if diagnosis in concept.links}
    return [
        index
        for index, concept in enumerate(concepts)
        if skills[concept.id].assessed and concept.is_learned and not concept.parent and concept.id not in linked
    ]


def find_links(description: Description, values: Tensor, logits: Tensor, studies: SiteStudies) -> Iterator[Link]:
    """From the studies' signs, the diagnoses' present logits, and the labels that readers gave."""
    labels, patients = studies.diagnoses, np.array(studies.patient_numbers)
    catalogue, odds = description.catalogue, log_odds(values).double().numpy()
    for column in (fewer_of_each(labels) >= FEWEST_LABELS).nonzero()[:, 0].tolist():
        diagnosis, rows = catalogue.diagnosis_ids[column], ~labels[:, column].isnan().numpy()
        known, candidates = logits[rows, column, None].double().numpy(), _candidates(description, diagnosis)
        for _ in range(min(_MOST_FOR_A_DIAGNOSIS, len(candidates))):
            evidence = _evidence(known, odds[rows][:, candidates], labels[rows, column].numpy(), patients[rows])
            best = int(np.abs(evidence).argmax())
            if abs(evidence[best]) < _CLEAR:
                break
            sign = candidates.pop(best)
            yield Link(catalogue.concept_ids[sign], diagnosis, 1 if evidence[best] > 0 else -1)
            known = np.column_stack([known, odds[rows, sign]])


def with_links(catalogue: Catalogue, links: list[Link]) -> Iterator[Concept]:
    for concept in catalogue.concepts:
        own = {link.diagnosis: link.way for link in links if link.sign == concept.id}
        yield concept.model_copy(update={"links": concept.links | own, "learned_links": (*concept.learned_links, *own)})
