"""Signed reports on their way to the PACS, as readers see and steer them. `sending.py` sends them."""

from typing import NamedTuple

import sqlalchemy as sa

from core.audit.details import Action, RecordChange
from core.audit.events import Entry
from core.audit.log import AuditLog
from core.pacs.jobs import State, fresh_job
from core.reading.state import Reading
from core.reports.report import can_reference, signed_films
from core.store.pacs_tables import outbox
from core.studies.changes import CLOSED_TASK, OPEN_TASK
from core.studies.study import StoredStudy

FINISHED = (State.DONE, State.REPLACED)
_UNFINISHED = [state for state in State if state not in FINISHED]
_earlier = outbox.alias()
# An addendum names its predecessor, so it never goes before it.
IN_TURN = ~sa.exists().where(
    _earlier.c.study == outbox.c.study,
    _earlier.c.reading == outbox.c.reading,
    _earlier.c.seq < outbox.c.seq,
    _earlier.c.state.in_(_UNFINISHED),
)
_UNSENT = outbox.c.state.in_(_UNFINISHED) & IN_TURN


class Delivery(NamedTuple):
    """Of the oldest version of a report that is not sent, or else of the newest."""

    study: str
    reading: str
    reader: str
    seq: int
    state: State
    note: str


def _deliveries(connection: sa.Connection, *where: sa.ColumnElement[bool]) -> list[Delivery]:
    found: dict[str, Delivery] = {}
    for row in connection.execute(sa.select(outbox).where(*where).order_by(outbox.c.seq)):
        if row.reading not in found or found[row.reading].state in FINISHED:
            found[row.reading] = Delivery(row.study, row.reading, row.reader, row.seq, State(row.state), row.note)
    return list(found.values())


def delivery_of(connection: sa.Connection, study_id: str, reading_id: str) -> Delivery | None:
    return next(iter(_deliveries(connection, outbox.c.study == study_id, outbox.c.reading == reading_id)), None)


def unsent(connection: sa.Connection, study_id: str | None = None) -> list[Delivery]:
    """Every report that has not gone, or those of one study."""
    return _deliveries(connection, _UNSENT, outbox.c.study == study_id if study_id else sa.true())


def misfiled(connection: sa.Connection, study_id: str | None = None) -> list[Delivery]:
    """Reports that went under details which have changed since, until someone closes the task."""
    return _deliveries(connection, outbox.c.task == OPEN_TASK, outbox.c.study == study_id if study_id else sa.true())


def count_unsent(connection: sa.Connection) -> dict[State, int]:
    counts = sa.select(outbox.c.state, sa.func.count()).where(_UNSENT).group_by(outbox.c.state)
    return {State(state): count for state, count in connection.execute(counts)}


def queue_report(connection: sa.Connection, study: StoredStudy, reading: Reading) -> None:
    """Each version that is not in the outbox yet. A picture without UIDs belongs to no study in a PACS."""
    if not (reading.signature and can_reference(signed_films(study, reading))):
        return
    queued = set(connection.scalars(sa.select(outbox.c.seq).where(outbox.c.study == study.id)))
    row = {"study": study.id, "reading": reading.id, "reader": reading.reader, "insisted": False}
    for seq in {event.seq for event in (reading.signature, *reading.addenda)} - queued:
        connection.execute(outbox.insert(), row | fresh_job() | {"seq": seq})
    # An amendment may be what an earlier version was withheld for.
    withheld = (outbox.c.study == study.id) & (outbox.c.reading == reading.id) & (outbox.c.state == State.WITHHELD)
    connection.execute(outbox.update().where(withheld), fresh_job())


def send_again(connection: sa.Connection, reading_id: str, insist: bool = False) -> None:
    """Try now. With `insist`, the report of a study from files goes although the PACS lacks that study."""
    unfinished = outbox.update().where(outbox.c.reading == reading_id, outbox.c.state.in_(_UNFINISHED))
    connection.execute(unfinished, fresh_job() | ({"insisted": True} if insist else {}))


def retry_withheld(connection: sa.Connection) -> None:
    """Have the PACS asked again about each."""
    connection.execute(outbox.update().where(outbox.c.state == State.WITHHELD), fresh_job())


def stop(connection: sa.Connection, log: AuditLog, reader: str, study_id: str, reading_id: str) -> None:
    """No version of the report goes until its author sends it again. An object that is on its way still arrives."""
    this = (outbox.c.study == study_id) & (outbox.c.reading == reading_id)
    going = this & outbox.c.state.in_(_UNFINISHED) & (outbox.c.state != State.STOPPED)
    if versions := list(connection.scalars(sa.select(outbox.c.seq).where(going).order_by(outbox.c.seq))):
        connection.execute(outbox.update().where(going), {"state": State.STOPPED, "note": f"{reader} stopped it."})
        detail = RecordChange(why="Stopped a report from going to the PACS", events=versions)
        log.append_in(connection, Entry(reader, Action.STOP_SENDING, study_id, detail=detail))


def close_task(connection: sa.Connection, log: AuditLog, reader: str, study_id: str, reading_id: str) -> None:
    """The reader says that the misfiled report has been dealt with in the PACS."""
    this = (outbox.c.study == study_id) & (outbox.c.reading == reading_id) & (outbox.c.task == OPEN_TASK)
    if versions := list(connection.scalars(sa.select(outbox.c.seq).where(this).order_by(outbox.c.seq))):
        connection.execute(outbox.update().where(this), {"task": CLOSED_TASK})
        detail = RecordChange(why="Dealt with a report that was sent under former details", events=versions)
        log.append_in(connection, Entry(reader, Action.CLOSE_TASK, study_id, detail=detail))
