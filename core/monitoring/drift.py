"""Whether the latest studies differ from the site's own first ones. docs/monitoring.md states the test.

The tests change only when a study arrives or a reading is signed, and each such step is allowed a fixed chance of a
false warning. That bounds the rate however often anyone looks, and needs no record of earlier looks.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from math import sqrt
from statistics import fmean, median
from typing import Literal, NamedTuple

import numpy as np
from scipy import stats

from core.audit.details import Values
from core.monitoring.rates import ENOUGH, Rate
from core.monitoring.tally import ALL

STUDIES_PER_FALSE_WARNING = 100_000
WINDOWS = (20, 40, 80, 160)  # doubling, so that one holds at least half of any recent change
SHORTEST_BASELINE, LONGEST_BASELINE = 40, 300
FEWEST_STUDIES = SHORTEST_BASELINE + WINDOWS[0]
# A study is tested in its site and in its scanner, and once more as a signed reading.
_CHANCE = 1 / STUDIES_PER_FALSE_WARNING / 3


class Shift(NamedTuple):
    kind: Literal["scores", "refusals", "disagreement"]
    subject: str
    baseline: float  # a median score, or a rate
    latest: float
    among: int  # the latest studies or readings
    p: float


@dataclass(frozen=True)
class Drift:
    studies: int  # counted no further than the test reads
    shifts: list[Shift] = field(default_factory=list)

    @property
    def too_few(self) -> bool:
        return self.studies < FEWEST_STUDIES


def rank_sum_p(first: Sequence[float], second: Sequence[float]) -> float:
    """Two-sided Mann-Whitney. SciPy's corrects for ties, which makes its far tail too small where scores repeat."""
    m, n = len(first), len(second)
    excess = stats.rankdata(np.concatenate([first, second]))[:m].sum() - m * (m + n + 1) / 2
    return float(2 * stats.norm.sf(abs(excess) / sqrt(m * n * (m + n + 1) / 12)))


def _fisher_p(first: Rate, second: Rate, alternative: str = "two-sided") -> float:
    table = [[rate.hits, rate.of - rate.hits] for rate in (first, second)]
    return float(stats.fisher_exact(table, alternative).pvalue)


def _with_mean(scores: Values) -> Values:
    """A small shift in every diagnosis shows sooner in their mean than in any one."""
    return scores | {ALL: fmean(scores.values())}


def _compare(baseline: Sequence[Values], latest: Sequence[Values]) -> list[Shift]:
    before, now = (Rate(sum(not scores for scores in part), len(part)) for part in (baseline, latest))
    found = [Shift("refusals", ALL, before.value, now.value, now.of, _fisher_p(before, now))]
    first, second = ([_with_mean(scores) for scores in part if scores] for part in (baseline, latest))
    for subject in first[0] if first and second else ():
        earlier, later = ([scores[subject] for scores in part] for part in (first, second))
        found.append(Shift("scores", subject, median(earlier), median(later), len(later), rank_sum_p(earlier, later)))
    return found


def find_drift(stream: Sequence[Values]) -> Drift:
    """`stream` is one model's scores in order of arrival, empty where it refused. Its middle may be left out."""
    strongest: dict[tuple[str, str], Shift] = {}
    for window in WINDOWS:
        if len(baseline := stream[:-window][:LONGEST_BASELINE]) < SHORTEST_BASELINE:
            break
        tests = _compare(baseline, stream[-window:])
        for shift in tests:
            if shift.p < _CHANCE / len(WINDOWS) / len(tests):
                strongest[shift[:2]] = min(shift, strongest.get(shift[:2], shift), key=lambda each: each.p)
    return Drift(len(stream), sorted(strongest.values(), key=lambda shift: shift.p))


def find_worsening(earlier: Rate, latest: Rate) -> Shift | None:
    """The rates are those of readings with any false flag or miss."""
    if min(earlier.of, latest.of) < ENOUGH or (p := _fisher_p(earlier, latest, "less")) >= _CHANCE:
        return None
    return Shift("disagreement", ALL, earlier.value, latest.value, latest.of, p)
