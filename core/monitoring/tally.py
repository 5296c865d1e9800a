"""Counts that add up across readings, months and scanners, and the rates that follow from them."""

from bisect import bisect_right
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from enum import StrEnum, auto
from typing import Self

from core.monitoring.rates import Rate

ALL = ""  # the subject that stands for every diagnosis
SCORE_EDGES = (0.02, 0.05, 0.1, 0.2, 0.35, 0.5, 0.75)
BANDS = range(len(SCORE_EDGES) + 1)
MILLION = 1_000_000


class Count(StrEnum):
    """The values are stored, and are the columns of `hilum audit agreement`."""

    # A signed finding against the flag of the unedited model.
    AGREED_PRESENT = auto()
    AGREED_ABSENT = auto()
    FALSE_FLAG = auto()
    MISSED = auto()
    UNDECIDED = auto()
    UNDECIDED_FLAGGED = auto()  # part of UNDECIDED
    NO_RESULT = auto()
    # The same for a first read that was made before anything of the model was shown.
    BLIND_AGREED_PRESENT = auto()
    BLIND_AGREED_ABSENT = auto()
    BLIND_FALSE_FLAG = auto()
    BLIND_MISSED = auto()
    CHANGED_TO_MODEL = auto()
    CHANGED_FROM_MODEL = auto()
    # Signs, as they stood at signing.
    CONFIRMED = auto()
    ADDED = auto()
    REMOVED = auto()
    CANNOT_ASSESS = auto()
    # Readings.
    SIGNED = auto()
    WITH_RESULT = auto()
    OVERRULED_REFUSALS = auto()
    COMPARED = auto()  # at least one finding was decided and had a model's value
    DISAGREED = auto()
    BLIND = auto()
    # Decided findings, by band of score.
    DECIDED = auto()
    FOUND = auto()
    EXPECTED = auto()  # the sum of their scores, in millionths
    # Studies, whether or not anyone read them.
    STUDIES = auto()
    REFUSED = auto()
    FLAGGED = auto()
    FLAGS_KNOWN = auto()  # the oldest logs hold no flags for a study that nobody signed
    SCORED = auto()  # by band
    REFUSED_FILES = auto()  # by cause


SIGNED_OUTCOMES = (Count.AGREED_PRESENT, Count.AGREED_ABSENT, Count.FALSE_FLAG, Count.MISSED)
BLIND_OUTCOMES = (Count.BLIND_AGREED_PRESENT, Count.BLIND_AGREED_ABSENT, Count.BLIND_FALSE_FLAG, Count.BLIND_MISSED)
SIGN_OUTCOMES = (Count.CONFIRMED, Count.ADDED, Count.REMOVED, Count.CANNOT_ASSESS)


def band_of(score: float) -> int:
    return bisect_right(SCORE_EDGES, score)


class Tally:
    def __init__(self, counts: Mapping[str, int] | None = None) -> None:
        self.counts = Counter(counts)

    @classmethod
    def sum(cls, parts: Iterable["Tally"]) -> Self:
        total = cls()
        for part in parts:
            total.counts.update(part.counts)
        return total

    def add(self, count: Count, subject: str = ALL, band: int | str = "", amount: int = 1) -> None:
        self.counts[f"{count}/{band}/{subject}"] += amount

    def get(self, count: Count, subject: str = ALL, band: int | str = "") -> int:
        return self.counts[f"{count}/{band}/{subject}"]

    def total(self, counts: Iterable[Count], subject: str = ALL) -> int:
        return sum(self.get(count, subject) for count in counts)

    def subjects(self, *counts: Count) -> list[str]:
        keys = (key.split("/", 2) for key, amount in self.counts.items() if amount)
        return sorted({subject for count, _, subject in keys if count in counts} - {ALL})

    def _rate(self, hits: Iterable[Count], of: Iterable[Count], subject: str, readings: Count = Count.COMPARED) -> Rate:
        return Rate(self.total(hits, subject), self.total(of, subject), self.get(readings) if subject == ALL else None)

    def agreement(self, subject: str) -> Rate:
        return self._rate(SIGNED_OUTCOMES[:2], SIGNED_OUTCOMES, subject)

    def miss_rate(self, subject: str) -> Rate:
        """Of the findings signed as present."""
        return self._rate([Count.MISSED], [Count.MISSED, Count.AGREED_PRESENT], subject)

    def false_flag_rate(self, subject: str) -> Rate:
        """Of the findings signed as absent."""
        return self._rate([Count.FALSE_FLAG], [Count.FALSE_FLAG, Count.AGREED_ABSENT], subject)

    def flag_precision(self, subject: str) -> Rate:
        """Of the flags that the reader decided on."""
        return self._rate([Count.AGREED_PRESENT], [Count.AGREED_PRESENT, Count.FALSE_FLAG], subject)

    def blind_agreement(self, subject: str) -> Rate:
        return self._rate(BLIND_OUTCOMES[:2], BLIND_OUTCOMES, subject, Count.BLIND)

    def change_rate(self, subject: str) -> Rate:
        """Of the findings of blind first reads."""
        return self._rate([Count.CHANGED_TO_MODEL, Count.CHANGED_FROM_MODEL], BLIND_OUTCOMES, subject, Count.BLIND)

    def sway_rate(self, subject: str) -> Rate:
        """Of the blind findings that the model then contradicted."""
        return self._rate([Count.CHANGED_TO_MODEL], BLIND_OUTCOMES[2:], subject, Count.BLIND)

    def correction_rate(self, sign: str) -> Rate:
        return Rate(self.total([Count.ADDED, Count.REMOVED], sign), self.get(Count.WITH_RESULT))

    def refusal_rate(self) -> Rate:
        return Rate(self.get(Count.REFUSED), self.get(Count.STUDIES))

    def flag_rate(self, subject: str) -> Rate:
        """For ALL, the studies with any flag."""
        return Rate(self.get(Count.FLAGGED, subject), self.get(Count.FLAGS_KNOWN, subject))

    def calibration(self, subject: str, bands: Sequence[int] = BANDS) -> tuple[float, Rate]:
        """The mean score of the decided findings, and the share of them that readers found."""
        decided, found, expected = (
            sum(self.get(count, subject, band) for band in bands)
            for count in (Count.DECIDED, Count.FOUND, Count.EXPECTED)
        )
        readings = self.get(Count.COMPARED) if subject == ALL else None
        return expected / MILLION / max(decided, 1), Rate(found, decided, readings)
