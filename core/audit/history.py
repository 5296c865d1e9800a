"""Notice a database that has lost its newest events, as after a failover or a recovery to an earlier time.

The data folder remembers the newest event that a server has seen. It need not be exact, so it is never synced.
"""

import os
from contextlib import suppress
from pathlib import Path

import sqlalchemy as sa
from pydantic import ValidationError

from core.audit.details import Action, Checkpoint, StepBack
from core.audit.events import SERVER, Entry, canonical
from core.audit.log import AuditLog
from core.failures import log_problem
from core.store.schema import events

FILE_NAME = "last-event.json"
_FILE_BYTES = 200  # overwritten in place, so that a full disk does not stop it and a reader never finds it empty


def _latest(column: sa.Column[str], *actions: Action) -> sa.Select[str]:
    return sa.select(column).where(events.c.action.in_(actions)).order_by(events.c.seq.desc()).limit(1)


# Changes whenever what a server remembers of the events may be wrong.
LATEST_STEP_BACK = _latest(events.c.hash, Action.STEP_BACK).correlate(None).scalar_subquery()


def _seen(folder: Path) -> Checkpoint | None:
    with suppress(OSError, ValidationError):
        return Checkpoint.model_validate_json((folder / FILE_NAME).read_bytes())
    return None


def _remember(folder: Path, head: Checkpoint) -> None:
    with suppress(OSError), open(os.open(folder / FILE_NAME, os.O_WRONLY | os.O_CREAT, 0o600), "wb") as file:
        file.write(head.model_dump_json().encode().ljust(_FILE_BYTES))


def _lacks(log: AuditLog, seen: Checkpoint) -> bool:
    same = sa.select(events.c.seq).where(events.c.seq == seen.count, events.c.hash == seen.head)
    return seen.log == log.id and seen.count > 0 and not log.database.fetch(same)


def is_behind(log: AuditLog, folder: Path) -> bool:
    """Whether the database lacks an event that the folder has seen. Writes nothing."""
    seen = _seen(folder)
    return seen is not None and _lacks(log, seen)


def witness(log: AuditLog, folder: Path) -> bool:
    """Have the folder remember the newest event. If the database has stepped back, log that first and return True."""
    seen, head = _seen(folder), log.checkpoint()
    if seen == head:
        return False
    stepped_back = seen is not None and _lacks(log, seen)
    if seen and stepped_back:
        detail = StepBack(reached=seen)
        with log.database.writing() as connection:
            logged = connection.scalar(_latest(events.c.detail, Action.STEP_BACK))
            if logged != canonical(detail.model_dump(mode="json")):  # by another server
                log.append_in(connection, Entry(SERVER, Action.STEP_BACK, detail=detail))
        log_problem(f"The database has stepped back: it lacks event {seen.count:,}. Run `hilum recover`.")
        head = log.checkpoint()
    _remember(folder, head)
    return stepped_back


def awaits_recovery(connection: sa.Connection) -> bool:
    """Whether the database has stepped back since `hilum recover` was last run."""
    return connection.scalar(_latest(events.c.action, Action.STEP_BACK, Action.RECOVER)) == Action.STEP_BACK
