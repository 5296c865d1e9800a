"""All that monitoring shows for one period, from the running totals."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import cached_property
from typing import Annotated, NamedTuple, Self

import sqlalchemy as sa
from pydantic import Field, model_validator

from core.audit.details import Action, Values
from core.audit.log import AuditLog
from core.documents import Document
from core.monitoring.blind import keep_blind
from core.monitoring.drift import LONGEST_BASELINE, WINDOWS, Drift, Shift, find_drift, find_worsening
from core.monitoring.ledger import Grouping, Key, backlog
from core.monitoring.rates import Rate
from core.monitoring.tally import ALL, Count, Tally
from core.store.monitoring_tables import study_results, tallies
from core.store.schema import events

Month = Annotated[str, Field(pattern=r"^2[0-9]{3}-(0[1-9]|1[0-2])$")]
MOST_SCANNERS = 30
_AFTER_ANY_DAY = "-32"
_NEW_BASELINES = sa.select(events.c.time).where(events.c.action == Action.SET_BASELINE)


def _number(month: str) -> int:
    return 12 * int(month[:4]) + int(month[5:]) - 1


def _month(number: int) -> str:
    return f"{number // 12}-{number % 12 + 1:02}"


class Selection(Document):
    """UTC months, both included. An empty choice means all."""

    since: Month
    until: Month
    model: Annotated[str, Field(pattern=r"^\w*$")] = ""
    scanner: str = ""
    diagnosis: str = ALL

    @model_validator(mode="after")
    def _in_order(self) -> Self:
        if self.since > self.until:
            raise ValueError("the period ends before it begins")
        return self

    @property
    def months(self) -> list[str]:
        return [_month(number) for number in range(_number(self.since), _number(self.until) + 1)]


class Choices(NamedTuple):
    months: list[str]
    models: list[str]
    scanners: list[str]

    def period(self, since: str = "", until: str = "") -> Selection:
        """By default it ends with the latest month, and is a year long at most."""
        until = until or max(self.months[-1], since)
        return Selection(since=since or min(max(self.months[0], _month(_number(until) - 11)), until), until=until)


def choices(log: AuditLog) -> Choices:
    def distinct(column: sa.Column[str], *where: sa.ColumnElement[bool]) -> list[str]:
        return sorted(value for (value,) in log.database.fetch(sa.select(column).where(*where).distinct()))

    with log.database.reading() as connection:
        months = sorted([*distinct(tallies.c.month), *(time[:7] for time in connection.scalars(_NEW_BASELINES))])
    months = months or [datetime.now(UTC).strftime("%Y-%m")]
    of_studies = tallies.c.grouping == Grouping.SCANNER
    every_month = Selection(since=months[0], until=months[-1]).months
    return Choices(every_month, distinct(tallies.c.model, of_studies), distinct(tallies.c.name, of_studies))


class DriftCheck(NamedTuple):
    model: str
    since: str  # when the baseline was last begun anew; empty if never
    site: Drift | None  # None while one scanner is chosen
    scanners: dict[str, Drift]
    worsening: Shift | None


@dataclass(frozen=True)
class Overview:
    selection: Selection
    cells: Mapping[Key, Tally]
    drift: DriftCheck
    uncounted: int  # events
    withheld: int  # studies that the viewer has yet to read blind

    def _by(self, part: str, grouping: Grouping = Grouping.SCANNER) -> dict[str, Tally]:
        return _grouped(self.cells, part, grouping)

    @cached_property
    def by_month(self) -> dict[str, Tally]:
        return {month: Tally() for month in self.selection.months} | self._by("month")

    @cached_property
    def by_scanner(self) -> dict[str, Tally]:
        return _busiest(self._by("name"))

    @cached_property
    def by_model(self) -> dict[str, Tally]:
        return self._by("model")

    @cached_property
    def by_reader(self) -> dict[str, Tally]:
        """Of every scanner."""
        return self._by("name", Grouping.READER)

    @cached_property
    def intake(self) -> Tally:
        return Tally.sum(self._by("name", Grouping.INTAKE).values())

    @cached_property
    def whole(self) -> Tally:
        return Tally.sum(self.by_month.values())


def _grouped(cells: Mapping[Key, Tally], part: str, grouping: Grouping) -> dict[str, Tally]:
    groups = defaultdict(list)
    for key, tally in cells.items():
        if key.grouping == grouping and tally.counts:
            groups[getattr(key, part)].append(tally)
    return {name: Tally.sum(groups[name]) for name in sorted(groups)}


def _busiest(scanners: Mapping[str, Tally]) -> dict[str, Tally]:
    return dict(sorted(scanners.items(), key=lambda item: -item[1].get(Count.STUDIES))[:MOST_SCANNERS])


def _stream(connection: sa.Connection, *where: sa.ColumnElement[bool]) -> Sequence[Values]:
    """The two ends, which are all that the test reads."""
    query = sa.select(study_results.c.study, study_results.c.scores).where(*where)
    first = connection.execute(query.order_by(study_results.c.added).limit(LONGEST_BASELINE)).all()
    last = connection.execute(query.order_by(study_results.c.added.desc()).limit(WINDOWS[-1])).all()
    return list({row.study: row.scores for row in [*first, *reversed(last)]}.values())


def _worsening(cells: Mapping[Key, Tally], since: str) -> Shift | None:
    months = _grouped({key: tally for key, tally in cells.items() if key.month >= since[:7]}, "month", Grouping.SCANNER)
    read = [tally for tally in months.values() if tally.get(Count.COMPARED)]
    earlier, latest = (Tally.sum(part) for part in (read[:-1], read[-1:]))
    return find_worsening(*(Rate(tally.get(Count.DISAGREED), tally.get(Count.COMPARED)) for tally in (earlier, latest)))


def _check_drift(connection: sa.Connection, selection: Selection, cells: Mapping[Key, Tally]) -> DriftCheck:
    """As it stood at the end of the period, for the chosen model or else the one that read the latest study."""
    end, added = selection.until + _AFTER_ANY_DAY, study_results.c.added

    def last_used(model: str) -> str:
        return connection.scalar(sa.select(sa.func.max(added)).where(study_results.c.model == model, added < end)) or ""

    model = selection.model or max(sorted({key.model for key in cells}), key=last_used, default="")
    since = max((time for time in connection.scalars(_NEW_BASELINES) if time < end), default="")
    own = {key: tally for key, tally in cells.items() if key.model == model}
    where = (study_results.c.model == model, added > since, added < end)
    return DriftCheck(
        model,
        since,
        None if selection.scanner else find_drift(_stream(connection, *where)),
        {
            scanner: find_drift(_stream(connection, *where, study_results.c.scanner == scanner))
            for scanner in _busiest(_grouped(own, "name", Grouping.SCANNER))
        },
        _worsening(own, since),
    )


def _cells(connection: sa.Connection, selection: Selection) -> dict[Key, Tally]:
    query = sa.select(tallies).where(tallies.c.month.between(selection.since, selection.until))
    if selection.model:
        query = query.where(tallies.c.model.in_([selection.model, ""]))
    if selection.scanner:
        query = query.where((tallies.c.grouping != Grouping.SCANNER) | (tallies.c.name == selection.scanner))
    return {
        Key(row.month, row.model, Grouping(row.grouping), row.name): Tally(row.counts)
        for row in connection.execute(query)
    }


def period_tally(log: AuditLog, selection: Selection) -> Tally:
    with log.database.reading() as connection:
        return Tally.sum(_grouped(_cells(connection, selection), "grouping", Grouping.SCANNER).values())


def overview(log: AuditLog, selection: Selection, reader: str | None = None) -> Overview:
    """`reader` is whoever will see it, if they can also read studies."""
    with log.database.reading() as connection:
        cells = _cells(connection, selection)
        drift = _check_drift(connection, selection, cells)
    cells, withheld = keep_blind(log, reader, cells) if reader else (cells, 0)
    return Overview(selection, cells, drift, backlog(log), withheld)
