"""A share with its denominator and its 95% interval."""

from dataclasses import dataclass
from math import sqrt
from statistics import NormalDist

ENOUGH = 20
_Z = NormalDist().inv_cdf(0.975)


@dataclass(frozen=True)
class Rate:
    hits: int
    of: int
    independent: int | None = None  # findings of one reading go together, so a pooled rate rests on its readings

    @property
    def _size(self) -> int:
        return self.of if self.independent is None else min(self.of, self.independent)

    @property
    def value(self) -> float:
        return self.hits / self.of

    @property
    def too_few(self) -> bool:
        return self._size < ENOUGH

    @property
    def interval(self) -> tuple[float, float]:
        """Wilson's."""
        share, weight = self.value, _Z**2 / self._size
        centre, reach = share + weight / 2, sqrt(weight * share * (1 - share) + weight**2 / 4)
        return max(0, min(share, (centre - reach) / (1 + weight))), min(1, max(share, (centre + reach) / (1 + weight)))
