"""The bottleneck: all that the diagnoses may know of a study's films."""

from typing import NamedTuple

import torch
from torch import Tensor

from core.model.places import ZONES

# In a sign's log-odds, 0 and 1 count as these, so that no one sign outweighs all others without limit.
_LEAST, _MOST = 0.0001, 0.97


class Signs(NamedTuple):
    values: Tensor  # (..., signs), each from 0 to 1
    places: Tensor  # (..., signs, zones): each zone's share of a sign's evidence

    @classmethod
    def unplaced(cls, values: Tensor) -> "Signs":
        return cls(values, torch.full((*values.shape, len(ZONES)), 1 / len(ZONES)))

    @classmethod
    def stack(cls, studies: "list[Signs]") -> "Signs":
        return cls(*map(torch.stack, zip(*studies, strict=True)))

    def take(self, rows: Tensor | slice | int | None) -> "Signs":
        return Signs(self.values[rows], self.places[rows])

    def by_zone(self) -> Tensor:
        """Each sign's value in each zone. Its likeliest zone has the sign's own value."""
        return self.values[..., None] * self.places / self.places.amax(-1, keepdim=True)


def log_odds(values: Tensor) -> Tensor:
    """What the diagnoses read of a sign's value."""
    return (_LEAST + (_MOST - _LEAST) * values).logit()


def value_of(odds: Tensor) -> Tensor:
    """The inverse of `log_odds`."""
    return (odds.sigmoid() - _LEAST) / (_MOST - _LEAST)
