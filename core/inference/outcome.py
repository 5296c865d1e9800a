"""The one way from the model's signs and a reader's edits to the values that the graphs see, and to the results."""

from enum import StrEnum

from core.catalogue import Catalogue
from core.documents import Document
from core.inference.conflicts import sign_conflicts
from core.inference.edits import DIGITS, Edits, Values, as_corrections, as_vector, named
from core.model.corrections import Corrections
from core.model.description import Flag
from core.model.model import Model

_COUNTS_AS_SEEN = 0.5


class Origin(StrEnum):
    MODEL = "model"
    READER = "reader"
    INFERRED = "inferred"


class Outcome(Document):
    signs: Values
    origins: dict[str, Origin]  # a sign that is not named has the model's value
    diagnoses: Values
    flags: dict[str, Flag]
    abnormal: float
    conflicts: list[str]
    patterns: list[str]  # ids in the catalogue


def infer(model: Model, model_signs: Values, edits: Edits) -> Outcome:
    catalogue, skills = model.catalogue, model.description.validation.diagnoses
    own, corrections = as_vector(model, model_signs), as_corrections(model, edits)
    (probabilities,), (values,) = model.what_if(own, Corrections(*(part[None] for part in corrections)))
    signs, diagnoses = named(catalogue.concept_ids, values), named(catalogue.diagnosis_ids, probabilities)
    unedited = named(catalogue.concept_ids, own)
    origins = {
        name: Origin.READER if name in edits else Origin.INFERRED
        for name in catalogue.concept_ids
        if name in edits or signs[name] != unedited[name]
    }
    return Outcome(
        signs=signs,
        origins=origins,
        diagnoses=diagnoses,
        flags={name: flag for name, value in diagnoses.items() if (flag := skills[name].flag(value))},
        abnormal=round(float(model.network.abnormality(values)), DIGITS),
        conflicts=sign_conflicts(model, edits),
        patterns=_patterns(catalogue, signs),
    )


def _patterns(catalogue: Catalogue, signs: Values) -> list[str]:
    return [
        pattern.id
        for pattern in catalogue.patterns
        if all(any(signs[name] >= _COUNTS_AS_SEEN for name in group) for group in pattern.needs)
    ]
