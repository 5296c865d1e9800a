"""A sign's place in words."""

from collections.abc import Sequence

from core.inference.edits import Side
from core.model.places import LEVELS

_EACH_SIDE = 1 / 3  # with this share on each, a sign is on both sides
_ONE_LEVEL = 0.55


def side_of(shares: Sequence[float]) -> Side:
    """From the shares of the six zones: right, left or bilateral."""
    right = sum(shares[: len(LEVELS)])
    return "bilateral" if _EACH_SIDE <= right <= 1 - _EACH_SIDE else "right" if right > 0.5 else "left"


def place_words(shares: Sequence[float], with_level: bool = True) -> str:
    """Such as "right lower zone", "both upper zones" or "left side"."""
    side = side_of(shares)
    by_level = [shares[level] + shares[len(LEVELS) + level] for level in range(len(LEVELS))]
    level = LEVELS[by_level.index(max(by_level))] if with_level and max(by_level) >= _ONE_LEVEL else ""
    if side == "bilateral":
        return f"both {level} zones" if level else "both sides"
    return f"{side} {level} zone" if level else f"{side} side"
