"""The signs that the model rates clearly differently in two studies of one patient."""

import math
from typing import Literal

from core.documents import Document
from core.inference.edits import Values
from core.model.model import Model

# A rule of thumb, with no validation behind it. Both must hold, so that neither 1% to 5% nor 40% to 60% counts.
_LEAST_MOVE = 0.2
_LEAST_ODDS_RATIO = 3


class SignChange(Document):
    concept: str
    name: str
    before: float
    now: float
    direction: Literal["higher", "lower"]


def _is_clear(low: float, high: float) -> bool:
    odds_ratio = high * (1 - low) / (low * (1 - high)) if low > 0 and high < 1 else math.inf
    return high - low >= _LEAST_MOVE and odds_ratio >= _LEAST_ODDS_RATIO


def clear_changes(model: Model, before: Values, now: Values) -> list[SignChange]:
    """The largest first, and only of signs at which the model has shown skill."""
    changes = []
    for sign in model.catalogue.concepts:
        skill, (low, high) = model.description.validation.concepts[sign.id], sorted((before[sign.id], now[sign.id]))
        if skill.assessed and not sign.reader_only and skill.raised(high) and _is_clear(low, high):
            changes.append(
                SignChange(
                    concept=sign.id,
                    name=sign.name,
                    before=before[sign.id],
                    now=now[sign.id],
                    direction="higher" if now[sign.id] == high else "lower",
                )
            )
    return sorted(changes, key=lambda change: -abs(change.now - change.before))
