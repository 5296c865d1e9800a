"""Running totals for monitoring, so that its page reads a few hundred rows however long the log is."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from enum import StrEnum, auto
from typing import NamedTuple

import sqlalchemy as sa

from core.audit.details import Action, Detail, Pairing, Prediction, RefusedFile, Values
from core.audit.events import Event
from core.audit.log import AuditLog
from core.monitoring.agreement import Signed, count_signatures, flags_shown
from core.monitoring.tally import ALL, Count, Tally, band_of
from core.store.monitoring_tables import study_results, tallied, tallies
from core.store.schema import films, studies

UNKNOWN_SCANNER = "Unknown scanner"
BATCH = 2000
WHILE_ONE_WAITS = 10  # batches. After an upgrade the background does the rest
_COUNTED = (Action.PREDICT, Action.REFUSE, Action.PAIR, Action.SIGN)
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


class Origin(NamedTuple):
    added: str
    scanner: str


class StudyResult(NamedTuple):
    study: str
    model: str
    added: str
    scanner: str
    scores: Values  # empty if the model refused the study
    flagged: list[str] | None  # None where an older event does not say


def _scanner(header: Mapping[str, str]) -> str:
    make = " ".join(filter(None, [header.get("manufacturer"), header.get("scanner_model")]))
    name = ", ".join(filter(None, [make, header.get("station")]))
    return "".join(filter(str.isprintable, name))[:100] or UNKNOWN_SCANNER


def _origins(connection: sa.Connection, ids: Iterable[str]) -> dict[str, Origin]:
    """A study's scanner is that of its first film. A study that was removed unsigned has none."""
    query = sa.select(studies.c.id, studies.c.added, films.c.header).join(films).where(studies.c.id.in_(set(ids)))
    rows = connection.execute(query.order_by(films.c.position.desc()))
    return {row.id: Origin(row.added, _scanner(row.header)) for row in rows}


class _Changes:
    """Inside one write transaction."""

    def __init__(self, connection: sa.Connection) -> None:
        self.connection = connection
        self.pending: dict[Key, Tally] = defaultdict(Tally)

    def results(self, study: str) -> dict[str, StudyResult]:
        return {row.model: StudyResult(*row) for row in self.connection.execute(_OF_STUDY, {"study": study})}

    def _count(self, result: StudyResult, amount: int) -> None:
        tally = self.pending[Key(result.added[:7], result.model, Grouping.SCANNER, result.scanner)]
        tally.add(Count.STUDIES, amount=amount)
        if not result.scores:
            return tally.add(Count.REFUSED, amount=amount)
        for subject, score in {**result.scores, ALL: max(result.scores.values())}.items():
            tally.add(Count.SCORED, subject, band_of(score), amount)
            if result.flagged is not None:
                tally.add(Count.FLAGS_KNOWN, subject, amount=amount)
        for subject in [*result.flagged, ALL] if result.flagged else []:
            tally.add(Count.FLAGGED, subject, amount=amount)

    def drop(self, result: StudyResult) -> None:
        self._count(result, -1)
        self.connection.execute(
            study_results.delete().where(study_results.c.study == result.study, study_results.c.model == result.model)
        )

    def put(self, result: StudyResult, instead_of: StudyResult | None) -> None:
        if instead_of:
            self.drop(instead_of)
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


def note_triage(connection: sa.Connection, study: str, model: str, scores: Values, flagged: Iterable[str]) -> None:
    """Count a study as it arrives. Readers open the sickest first, so the log's order would look like drift."""
    if connection.scalar(sa.select(studies.c.prior_only).where(studies.c.id == study)):
        return
    changes = _Changes(connection)
    result = StudyResult(study, model, *_origins(connection, [study])[study], scores, sorted(flagged))
    changes.put(result, changes.results(study).get(model))
    changes.save()


def _count_event(changes: _Changes, event: Event[Detail], origin: Origin) -> None:
    match event.detail:
        case RefusedFile(code=code):
            changes.pending[Key(event.time[:7], "", Grouping.INTAKE, "")].add(Count.REFUSED_FILES, code or "other")
        case Pairing(absorbed=absorbed):
            for result in changes.results(absorbed).values():
                changes.drop(result)
        # For studies that were never triaged under this model, as in older logs.
        case Prediction(model=model, model_diagnoses=scores, model_flags=flags, films=predicted):
            known = changes.results(event.study).get(model)
            overruled = any(film.overruled for film in predicted)
            if known is None or (scores and not known.scores and not overruled):
                flagged = None if flags is None else sorted(flags)
                changes.put(StudyResult(event.study, model, *origin, {} if overruled else scores, flagged), known)


def _count_signed(changes: _Changes, signed: Signed, origin: Origin) -> None:
    event, signature, tally = signed
    for grouping, name in ((Grouping.SCANNER, origin.scanner), (Grouping.READER, event.reader)):
        changes.pending[Key(event.time[:7], signature.model, grouping, name)].counts.update(tally.counts)
    if signature.model_flags is None:
        known = changes.results(event.study).get(signature.model)
        if known and known.flagged is None:
            changes.put(known._replace(flagged=sorted(flags_shown(signature))), known)


def _last_tallied(connection: sa.Connection) -> int:
    return connection.scalar(sa.select(tallied.c.seq)) or 0


def _apply(connection: sa.Connection, events: Sequence[Event[Detail]], signed: Sequence[Signed]) -> None:
    changes, origins = _Changes(connection), _origins(connection, (event.study for event in events))

    def origin(event: Event[Detail]) -> Origin:
        return origins.get(event.study, Origin(event.time, UNKNOWN_SCANNER))

    for event in events:
        _count_event(changes, event, origin(event))
    for each in signed:
        _count_signed(changes, each, origin(each.event))
    changes.save()


def backlog(log: AuditLog) -> int:
    """How many events the totals do not include yet."""
    with log.database.reading() as connection:
        done = _last_tallied(connection)
    return log.checkpoint().count - done


def tally_next(log: AuditLog, at_least: int = 1) -> bool:
    """Count one batch of events, if that many wait. They are read outside the write lock, so readers go on."""
    with log.database.reading() as connection:
        done = _last_tallied(connection)
    if (waiting := log.checkpoint().count - done) < at_least:
        return False
    last = done + min(waiting, BATCH)
    events = log.events_between(done, last, _COUNTED)
    signed = count_signatures(log, events)
    with log.database.writing() as connection:
        if _last_tallied(connection) == done:  # or another server was quicker
            _apply(connection, events, signed)
            connection.execute(tallied.delete())
            connection.execute(tallied.insert(), {"seq": last})
    return True


def tally_all(log: AuditLog, batches: int | None = None) -> None:
    """Up to the events that there are now."""
    needed = -(-backlog(log) // BATCH)
    for _ in range(needed if batches is None else min(needed, batches)):
        tally_next(log)
