"""Choose the two tiers of flags on validation studies.

The probabilities are calibrated, so one threshold for all diagnoses gives the most right flags. The quiet tier lowers
it for the urgent ones.
"""

from collections.abc import Callable, Sequence

import numpy as np
from numpy.typing import NDArray

from core.catalogue import Diagnosis
from core.model.description import Flag, FlagRecord, Skill
from core.notices import WORTH_SHOWING
from core.resampling import Array
from core.training import metrics
from core.training.recipe import FlagTargets

_LEVELS = np.geomspace(0.005, 0.9, 200)
_UNASSESSED_LIKELY = 0.9


def choose_flags(
    diagnoses: Sequence[Diagnosis],
    skills: dict[str, Skill],
    labels: Array,
    scores: Array,
    normal: NDArray[np.bool_],
    targets: FlagTargets,
) -> dict[str, Skill]:
    assessed = np.array([skills[diagnosis.id].assessed for diagnosis in diagnoses])
    worth = np.array([diagnosis.worth for diagnosis in diagnoses])

    def likely_at(level: float) -> Array:
        return np.where(assessed, level, _UNASSESSED_LIKELY)

    def flags_few_normals(thresholds: Array, share: float) -> bool:
        return bool((scores[normal] >= thresholds).any(1).sum() <= share * normal.sum())

    def mostly_right(thresholds: Array) -> bool:
        flagged = labels[(scores >= thresholds) & ~np.isnan(labels)]
        return bool(flagged.sum() >= targets.likely_right * len(flagged))

    likely = likely_at(
        _lowest(lambda at: flags_few_normals(likely_at(at), targets.likely_normals) and mostly_right(likely_at(at)))
    )

    def possible_at(level: float) -> Array:
        return np.minimum(likely, np.where(assessed, level / worth, WORTH_SHOWING))

    possible = possible_at(_lowest(lambda at: flags_few_normals(possible_at(at), targets.flagged_normals)))
    return {
        diagnosis.id: with_flags(skills[diagnosis.id], labels[:, n], scores[:, n], possible[n], likely[n])
        for n, diagnosis in enumerate(diagnoses)
    }


def _lowest(acceptable: Callable[[float], bool]) -> float:
    return float(next(filter(acceptable, _LEVELS), _LEVELS[-1]))


def with_flags(skill: Skill, labels: Array, scores: Array, possible: float, likely: float) -> Skill:
    tiers = {Flag.LIKELY: scores >= likely, Flag.POSSIBLE: (scores >= possible) & (scores < likely)}
    changes: dict[str, object] = {
        "threshold": float(possible),
        "likely_threshold": float(likely),
        "records": {
            flag: FlagRecord(right=int((labels[rows] == 1).sum()), flagged=int((~np.isnan(labels[rows])).sum()))
            for flag, rows in tiers.items()
        },
    }
    if (labels >= 0.5).any() and (labels < 0.5).any():
        sensitivity, specificity = metrics.rates(labels, scores, possible)
        changes |= {"sensitivity": round(sensitivity, 4), "specificity": round(specificity, 4)}
    return skill.model_copy(update=changes)
