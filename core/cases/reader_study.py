"""Does the model help? Figures of a reader study, with intervals that resample both readers and patients."""

from collections.abc import Callable, Iterable, Sequence
from itertools import groupby
from typing import NamedTuple

import numpy as np

from core.cases.answers import Answer
from core.documents import Document
from core.resampling import Array, interval, resample_weights

Test = Callable[[Answer], bool]


class Figure(Document):
    value: float | None  # None where nothing was counted
    interval: tuple[float, float] | None
    counts: tuple[int, int] | None = None  # of a share


class Comparison(Document):
    blind: Figure
    aided: Figure
    change: Figure


class Results(Document):
    readers: list[str]
    cases: int
    reads: int  # of one case by one reader, both without the model and with it
    models: list[str]
    sensitivity: Comparison
    specificity: Comparison
    seconds: Comparison  # medians. With the model, both reads count
    confidence: Comparison  # means
    model_sensitivity: Figure
    model_specificity: Figure
    swayed_rightly: Figure  # of the findings on which the model was right and the blind read wrong
    swayed_wrongly: Figure  # and the other way round
    changed_against_the_model: int


class _Estimate(NamedTuple):
    samples: Array  # the first is of the reads as they are
    counts: tuple[int, int] | None = None

    def figure(self) -> Figure:
        if np.isnan(self.samples[0]):
            return Figure(value=None, interval=None, counts=self.counts)
        return Figure(value=round(float(self.samples[0]), 4), interval=interval(self.samples[1:]), counts=self.counts)


def _compared(blind: _Estimate, aided: _Estimate) -> Comparison:
    """Both are resampled together, so the change's interval is a paired one."""
    change = _Estimate(aided.samples - blind.samples)
    return Comparison(blind=blind.figure(), aided=aided.figure(), change=change.figure())


class _Reads:
    def __init__(self, answers: Sequence[Answer]) -> None:
        self.rows = [list(rows) for _, rows in groupby(answers, lambda row: (row.reader, row.case))]
        self.firsts = [rows[0] for rows in self.rows]
        by_reader = resample_weights([row.reader for row in self.firsts], seed=1)
        by_patient = resample_weights([row.patient for row in self.firsts], seed=2)
        self.weights = np.vstack([np.ones(len(self.rows)), by_reader * by_patient])

    def _ratio(self, parts: Sequence[float], wholes: Sequence[float]) -> Array:
        with np.errstate(invalid="ignore"):
            return (self.weights @ parts) / (self.weights @ wholes)

    def share(self, among: Test, counted: Test) -> _Estimate:
        wholes = [sum(map(among, rows)) for rows in self.rows]
        parts = [sum(among(row) and counted(row) for row in rows) for rows in self.rows]
        return _Estimate(self._ratio(parts, wholes), (sum(parts), sum(wholes)))

    def mean(self, value: Callable[[Answer], float | None]) -> _Estimate:
        return _Estimate(self._ratio([value(row) or 0 for row in self.firsts], [1] * len(self.rows)))

    def median(self, value: Callable[[Answer], float]) -> _Estimate:
        values = np.array([value(row) for row in self.firsts])
        drawn = (np.repeat(values, counts) for counts in self.weights.astype(int))
        return _Estimate(np.array([np.median(each) if len(each) else np.nan for each in drawn]))


def reader_study(answers: Iterable[Answer]) -> Results | None:
    """Over the cases that were read both ways. None if there is no such case."""
    if not (paired := [row for row in answers if row.aided is not None]):
        return None
    reads = _Reads(paired)

    def present(row: Answer) -> bool:
        return row.key

    def absent(row: Answer) -> bool:
        return not row.key

    def followed(row: Answer) -> bool:
        return row.aided == row.flagged

    return Results(
        readers=sorted({row.reader for row in paired}),
        cases=len({row.case for row in paired}),
        reads=len(reads.rows),
        models=sorted({row.model for row in paired}),
        sensitivity=_compared(
            reads.share(present, lambda row: row.blind), reads.share(present, lambda row: bool(row.aided))
        ),
        specificity=_compared(
            reads.share(absent, lambda row: not row.blind), reads.share(absent, lambda row: not row.aided)
        ),
        seconds=_compared(
            reads.median(lambda row: row.blind_seconds),
            reads.median(lambda row: row.blind_seconds + (row.aided_seconds or 0)),
        ),
        confidence=_compared(
            reads.mean(lambda row: row.blind_confidence), reads.mean(lambda row: row.aided_confidence)
        ),
        model_sensitivity=reads.share(present, lambda row: bool(row.flagged)).figure(),
        model_specificity=reads.share(absent, lambda row: not row.flagged).figure(),
        swayed_rightly=reads.share(lambda row: row.flagged == row.key != row.blind, followed).figure(),
        swayed_wrongly=reads.share(
            lambda row: row.blind == row.key and row.flagged == (not row.key), followed
        ).figure(),
        changed_against_the_model=sum(row.aided != row.blind and not followed(row) for row in paired),
    )
