"""Running totals for monitoring, so that its page reads a few hundred rows however long the log is."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from enum import StrEnum, auto
from heapq import merge
from itertools import count
from operator import attrgetter
from typing import NamedTuple

import sqlalchemy as sa

from core.audit.details import Action, Detail, Pairing, Prediction, RecordChange, RefusedFile, Values
from core.audit.events import Event
from core.audit.log import AuditLog
from core.monitoring.agreement import Signed, count_signatures, flags_shown
from core.monitoring.tally import ALL, Count, Tally, band_of
from core.store.database import Row
from core.store.monitoring_tables import study_results, tallied, tallies, untallied_results
from core.studies.cases import is_case
from core.studies.triage_results import Arrival, arrivals, note_triage  # noqa: F401

BATCH = 2000  # events
_TRIAGE_BATCH = 200
WHILE_ONE_WAITS = 10  # batches. After an upgrade the background does the rest
_COUNTED = (Action.PREDICT, Action.REFUSE, Action.PAIR, Action.SIGN, Action.ADDENDUM, Action.CORRECT_PATIENT)
_OF_STUDY = sa.select(study_results).where(study_results.c.study == sa.bindparam("study"))


class Grouping(StrEnum):
    """A signature is counted once under its scanner and once under its reader."""

    SCANNER = auto()
    READER = auto()
    INTAKE = auto()  # files that were refused before they had a study


class Key(NamedTuple):
    month: str
    model: str
    grouping: Grouping
    name: str


class StudyResult(NamedTuple):
    study: str
    model: str
    added: str
    scanner: str
    scores: Values  # empty if the model refused the study
    flagged: list[str] | None  # None where an older event does not say
    origin: str

    @property
    def key(self) -> Key:
        return Key(self.added[:7], self.model, Grouping.SCANNER, self.scanner)

    def tally(self, amount: int) -> Tally:
        """What this study adds to the totals, that many times."""
        tally = Tally()
        tally.add(Count.STUDIES, amount=amount)
        if not self.scores:
            tally.add(Count.REFUSED, amount=amount)
        else:
            for subject, score in {**self.scores, ALL: max(self.scores.values())}.items():
                tally.add(Count.SCORED, subject, band_of(score), amount)
                if self.flagged is not None:
                    tally.add(Count.FLAGS_KNOWN, subject, amount=amount)
            for subject in [*self.flagged, ALL] if self.flagged else []:
                tally.add(Count.FLAGGED, subject, amount=amount)
        return tally


class _Changes:
    """Inside one write transaction."""

    def __init__(self, connection: sa.Connection) -> None:
        self.connection = connection
        self.pending: dict[Key, Tally] = defaultdict(Tally)

    def results(self, study: str) -> dict[str, StudyResult]:
        return {row.model: StudyResult(*row) for row in self.connection.execute(_OF_STUDY, {"study": study})}

    def _count(self, result: StudyResult, amount: int) -> None:
        self.pending[result.key].counts.update(result.tally(amount).counts)

    def drop(self, result: StudyResult) -> None:
        self._count(result, -1)
        self.connection.execute(
            study_results.delete().where(study_results.c.study == result.study, study_results.c.model == result.model)
        )

    def put(self, result: StudyResult) -> None:
        """In place of this model's earlier result for the study, also from before it was removed and loaded again."""
        same = study_results.c.study == result.study
        if result.origin:
            same |= study_results.c.origin == result.origin
        for row in self.connection.execute(sa.select(study_results).where(same)).all():
            if row.model == result.model:
                self.drop(StudyResult(*row))
        self._count(result, 1)
        self.connection.execute(study_results.insert(), result._asdict())

    def save(self) -> None:
        for key, change in self.pending.items():
            own = [tallies.c[name] == value for name, value in key._asdict().items()]
            stored = self.connection.scalar(sa.select(tallies.c.counts).where(*own))
            counts = {"counts": +Tally.sum([Tally(stored), change]).counts}
            if stored is None:
                self.connection.execute(tallies.insert(), key._asdict() | counts)
            else:
                self.connection.execute(tallies.update().where(*own), counts)


def _count_event(changes: _Changes, event: Event[Detail], arrival: Arrival) -> None:
    match event.detail:
        case RefusedFile(code=code):
            changes.pending[Key(event.time[:7], "", Grouping.INTAKE, "")].add(Count.REFUSED_FILES, code or "other")
        case Pairing(absorbed=absorbed) | RecordChange(absorbed=absorbed):
            for result in changes.results(absorbed).values():
                changes.drop(result)
        # For studies that were never triaged under this model, as in older logs.
        case Prediction(model=model, model_diagnoses=scores, model_flags=flags, films=predicted):
            known = changes.results(event.study).get(model)
            overruled = any(film.overruled for film in predicted)
            if known is None or (scores and not known.scores and not overruled):
                flagged = None if flags is None else sorted(flags)
                counted = {} if overruled else scores
                changes.put(StudyResult(event.study, model, scores=counted, flagged=flagged, **arrival._asdict()))


def _count_signed(changes: _Changes, signed: Signed, arrival: Arrival) -> None:
    event, signature, tally = signed
    for grouping, name in ((Grouping.SCANNER, arrival.scanner), (Grouping.READER, event.reader)):
        changes.pending[Key(event.time[:7], signature.model, grouping, name)].counts.update(tally.counts)
    if signature.model_flags is None:
        known = changes.results(event.study).get(signature.model)
        if known and known.flagged is None:
            changes.put(known._replace(flagged=sorted(flags_shown(signature))))


def _last_tallied(connection: sa.Connection) -> int:
    return connection.scalar(sa.select(tallied.c.seq)) or 0


def _apply(
    connection: sa.Connection, triaged: Sequence[Row], events: Sequence[Event[Detail]], signed: Sequence[Signed]
) -> None:
    """Count triage results and events in the order in which they happened."""
    changes = _Changes(connection)
    known = arrivals(connection, (event.study for event in [*events, *(each.event for each in signed)]))

    def arrival(event: Event[Detail]) -> Arrival:
        return known.get(event.study, Arrival(event.time))

    happenings: Iterable[Event[Detail] | Row] = merge(events, triaged, key=attrgetter("seq"))
    for each in happenings:
        if isinstance(each, Event):
            _count_event(changes, each, arrival(each))
        else:
            changes.put(StudyResult(*each[2:]))
    for signature in signed:
        _count_signed(changes, signature, arrival(signature.event))
    changes.save()


def backlog(log: AuditLog) -> int:
    """How many events the totals do not include yet."""
    with log.database.reading() as connection:
        done = _last_tallied(connection)
    return log.checkpoint().count - done


def tally_next(log: AuditLog, at_least: int = 1) -> bool:
    """Count one batch of triage results and events. False if no result waits, and fewer events than `at_least`.

    They are read outside the write lock, so readers go on.
    """
    with log.database.reading() as connection:
        done = _last_tallied(connection)
    last = min(log.checkpoint().count, done + BATCH)
    waiting = sa.select(untallied_results).where(untallied_results.c.seq <= last).order_by(untallied_results.c.number)
    triaged = log.database.fetch(waiting.limit(_TRIAGE_BATCH))
    if not triaged and last - done < at_least:
        return False
    if len(triaged) == _TRIAGE_BATCH:
        last = max(done, triaged[-1].seq)
    events = [event for event in log.events_between(done, last, _COUNTED) if not is_case(event.study)]
    signed = count_signatures(log, events)
    with log.database.writing() as connection:
        unchanged = (
            _last_tallied(connection) == done and connection.execute(waiting.limit(len(triaged))).all() == triaged
        )
        if unchanged:  # or another server was quicker
            _apply(connection, triaged, events, signed)
            taken = untallied_results.c.number.in_([row.number for row in triaged])
            connection.execute(untallied_results.delete().where(taken))
            connection.execute(tallied.delete())
            connection.execute(tallied.insert(), {"seq": last})
    return True


def tally_all(log: AuditLog, batches: int | None = None) -> None:
    """Count all that waits, or that many batches of it."""
    for _ in count() if batches is None else range(batches):
        if not tally_next(log):
            return
