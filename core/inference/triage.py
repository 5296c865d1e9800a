"""Where a study ranks on the worklist."""

from typing import NamedTuple

from core.inference.outcome import Origin, Outcome
from core.model.description import Flag
from core.model.model import Model

# With no flag, studies keep the order of their `abnormal` scores, below every study that has one.
_UNFLAGGED = 1e-4


class Triage(NamedTuple):
    urgency: float
    leading: str  # the most urgent flagged diagnosis, or sign that the reader set; empty if there is none
    flag: Flag | None = None  # of that diagnosis


def triage(model: Model, outcome: Outcome) -> Triage:
    catalogue = model.catalogue
    flagged = [
        Triage(diagnosis.urgency * outcome.diagnoses[diagnosis.id], diagnosis.name, outcome.flags[diagnosis.id])
        for diagnosis in catalogue.diagnoses
        if diagnosis.id in outcome.flags
    ]
    stated = [
        Triage(concept.urgency, concept.name)
        for concept in catalogue.concepts
        if concept.urgency and outcome.origins.get(concept.id) is Origin.READER and outcome.signs[concept.id] == 1
    ]
    return max(flagged + stated, key=lambda each: each.urgency, default=Triage(_UNFLAGGED * outcome.abnormal, ""))
