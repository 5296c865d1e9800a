"""Where a study ranks on the worklist."""

import math
from enum import StrEnum
from typing import NamedTuple

from core.documents import Document
from core.inference.outcome import Outcome
from core.model.description import Flag
from core.model.model import Model

# Of an `urgency` in the catalogue.
CRITICAL, URGENT = 0.9, 0.6
# With no flag, studies keep the order of their `abnormal` scores, below every study that has one.
_UNFLAGGED = 1e-4
_UNEXPLAINED_URGENCY = 0.5


class Tier(StrEnum):
    CRITICAL = "critical"
    URGENT = "urgent"
    ROUTINE = "routine"
    LIKELY_NORMAL = "likely_normal"


class NamedFlag(Document):
    name: str
    flag: Flag
    critical: bool


class Triage(NamedTuple):
    tier: Tier
    urgency: float  # within the tier, from 0 to 1
    flags: list[NamedFlag]  # the most urgent first


def triage(model: Model, outcome: Outcome) -> Triage:
    weighted = {
        each: each.urgency * outcome.diagnoses[each.id]
        for each in model.catalogue.diagnoses
        if each.id in outcome.flags
    }
    if not weighted and outcome.unexplained:
        catalogue = model.catalogue
        names = [catalogue.concepts[catalogue.concept_index(sign)].name for sign in outcome.unexplained]
        flags = [NamedFlag(name=name, flag=Flag.POSSIBLE, critical=False) for name in names]
        return Triage(Tier.ROUTINE, _UNEXPLAINED_URGENCY * outcome.signs[outcome.unexplained[0]], flags)
    if not weighted:
        quiet = outcome.abnormal < (model.description.validation.likely_normal_below or 0)
        return Triage(Tier.LIKELY_NORMAL if quiet else Tier.ROUTINE, _UNFLAGGED * outcome.abnormal, [])
    worst = max(each.urgency for each in weighted)
    ordered = sorted(weighted, key=lambda each: (each.urgency >= CRITICAL, weighted[each]), reverse=True)
    return Triage(
        Tier.CRITICAL if worst >= CRITICAL else Tier.URGENT if worst >= URGENT else Tier.ROUTINE,
        1 - math.prod(1 - weight for weight in weighted.values()),  # every flag adds to it
        [NamedFlag(name=each.name, flag=outcome.flags[each.id], critical=each.urgency >= CRITICAL) for each in ordered],
    )
