"""The one way from the model's signs and a reader's edits to the values that the graphs see, and to the results."""

from enum import StrEnum

from core.catalogue import Catalogue
from core.documents import Document
from core.inference.conflicts import sign_conflicts
from core.inference.edits import Edits, Values, as_corrections
from core.model.description import Flag
from core.model.model import DIGITS, Model, named
from core.model.reasoner import Context, Reasoning

SEEN = 0.05  # below this value a sign and its map are noise, whatever its operating point
_COMPLETES_A_PATTERN = 0.5


class Origin(StrEnum):
    MODEL = "model"
    READER = "reader"
    INFERRED = "inferred"


class Outcome(Document):
    signs: Values
    origins: dict[str, Origin]  # a sign that is not named has the model's value
    diagnoses: Values
    flags: dict[str, Flag]
    unexplained: list[str]  # clear signs that no flag accounts for
    abnormal: float
    conflicts: list[str]
    patterns: list[str]  # ids in the catalogue


def reason(model: Model, model_signs: Values, edits: Edits) -> tuple[Context, Reasoning]:
    """A click asks twice, for its numbers and for their explanation, so the last answer is kept."""
    context = model.context(model_signs)
    if (last := model.last_reasoning) is None or last[0] is not context or last[1] != edits:
        last = model.last_reasoning = context, dict(edits), model.reasoner(context, as_corrections(model, edits))
    return context, last[2]


def infer(model: Model, model_signs: Values, edits: Edits) -> Outcome:
    catalogue, skills = model.catalogue, model.description.validation.diagnoses
    context, reasoning = reason(model, model_signs, edits)
    (own,), (values,) = context.signs.values, reasoning.signs.values
    signs, diagnoses = named(catalogue.concept_ids, values), named(catalogue.diagnosis_ids, reasoning.diagnoses[0])
    moved = (values.double().round(decimals=DIGITS) != own.double().round(decimals=DIGITS)).tolist()
    origins = {
        name: Origin.READER if name in edits else Origin.INFERRED
        for name, has_moved in zip(catalogue.concept_ids, moved, strict=True)
        if has_moved or name in edits
    }
    flags = {name: flag for name, value in diagnoses.items() if (flag := skills[name].flag(value))}
    return Outcome(
        signs=signs,
        origins=origins,
        diagnoses=diagnoses,
        flags=flags,
        unexplained=_unexplained(model, signs, origins, flags),
        abnormal=round(float(model.network.abnormality(values)), DIGITS),
        conflicts=sign_conflicts(model, edits),
        patterns=_patterns(catalogue, signs),
    )


def _unexplained(model: Model, signs: Values, origins: dict[str, Origin], flags: dict[str, Flag]) -> list[str]:
    """Focal signs that the model sees as in hardly any normal study, although none of their diagnoses is flagged."""
    skills, clear = model.description.validation.concepts, []
    for name in (name for name, value in signs.items() if value >= SEEN and name not in origins):
        concept, limit = model.catalogue.concepts[model.catalogue.concept_indices[name]], skills[name].likely_threshold
        raised = [diagnosis for diagnosis, link in model.catalogue.links_of(concept).items() if link > 0]
        if concept.focal and limit and signs[name] >= limit and raised and flags.keys().isdisjoint(raised):
            clear.append(name)
    return sorted(clear, key=signs.__getitem__, reverse=True)


def _patterns(catalogue: Catalogue, signs: Values) -> list[str]:
    return [
        pattern.id
        for pattern in catalogue.patterns
        if all(any(signs[name] >= _COMPLETES_A_PATTERN for name in group) for group in pattern.needs)
    ]
