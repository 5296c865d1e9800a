"""Bootstrap intervals. The draws are seeded, so the same data gives the same interval."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.floating]
RESAMPLES = 1000


def resample_weights(groups: Sequence[str] | Sequence[int], resamples: int = RESAMPLES, seed: int = 0) -> Array:
    """(resamples, rows) counts. A group, such as a patient, is drawn whole, since its rows are not independent."""
    _, group = np.unique(groups, return_inverse=True)
    count = group.max() + 1
    draws = np.random.default_rng(seed).multinomial(count, np.full(count, 1 / count), resamples)
    return draws[:, group].astype(np.float32)


def interval(samples: Array) -> tuple[float, float]:
    """The middle 95%."""
    low, high = np.nanpercentile(samples, [2.5, 97.5])
    return round(float(low), 4), round(float(high), 4)
