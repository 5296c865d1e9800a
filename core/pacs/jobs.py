"""Work that goes on behind the page, as rows in the database that any server can take."""

import time
from collections.abc import Callable
from enum import StrEnum, auto
from typing import Any

import sqlalchemy as sa

from core.errors import HilumError, Unavailable
from core.failures import log_failure
from core.pacs.peer import Busy, Unreachable
from core.store.database import Database, Row
from core.store.schema import studies

LEASE_SECONDS = 120  # after this another server takes over a job. Doing one twice is harmless
LONGEST_WAIT_SECONDS = 30
_LONGEST_ASKED_WAIT_SECONDS = 900  # where the PACS itself says when to come back


class State(StrEnum):
    WAITING = auto()
    DONE = auto()
    FAILED = auto()  # tried again on request, and at the next start
    # Only reports have these.
    WITHHELD = auto()  # the PACS does not hold the study as it was signed
    STOPPED = auto()  # by a reader
    REPLACED = auto()  # by an amendment, before it had gone


def fresh_job(due: float | None = None) -> dict[str, Any]:
    return {"state": State.WAITING, "attempts": 0, "due": time.time() if due is None else due, "note": ""}


def add_once(connection: sa.Connection, table: sa.Table, study_id: str, row: dict[str, object]) -> None:
    """Unless the study has its row already, or was removed meanwhile."""
    lacking = sa.exists().where(studies.c.id == study_id, ~sa.exists().where(table.c.study == study_id))
    if connection.scalar(sa.select(lacking)):
        connection.execute(table.insert(), row | {"study": study_id})


def want(connection: sa.Connection, table: sa.Table, study_id: str, due: float | None = None) -> None:
    """Have a study's job done, also if it has been done before or is being done now."""
    if not connection.execute(table.update().where(table.c.study == study_id), fresh_job(due)).rowcount:
        add_once(connection, table, study_id, fresh_job(due))


class Jobs:
    """The rows of one table, shared by every server on the database."""

    def __init__(self, database: Database, table: sa.Table, *ready: sa.ColumnElement[bool]) -> None:
        self._database, self._table, self._ready = database, table, ready
        (self._key,) = table.primary_key

    def resume(self) -> None:
        """A restart may have mended the settings, and a killed server's jobs must not wait for its lease."""
        unfinished = self._table.c.state.in_([State.WAITING, State.FAILED])
        with self._database.writing() as connection:
            connection.execute(self._table.update().where(unfinished), {"state": State.WAITING, "due": time.time()})

    def _take(self) -> Row | None:
        table, now = self._table, time.time()
        # A date far ahead means that the clock was set back.
        is_due = (table.c.due <= now) | (table.c.due > now + LEASE_SECONDS + _LONGEST_ASKED_WAIT_SECONDS)
        due = sa.select(table).where(table.c.state == State.WAITING, is_due, *self._ready)
        due = due.order_by(table.c.due, self._key).limit(1)
        if not self._database.fetch(due):
            return None
        with self._database.writing() as connection:
            if job := connection.execute(due).first():
                taken = {"due": now + LEASE_SECONDS, "attempts": job.attempts + 1}
                connection.execute(table.update().where(self._key == getattr(job, self._key.name)), taken)
        return job

    def settle(
        self, connection: sa.Connection, job: Row, state: State, note: str = "", wait: float | None = None
    ) -> None:
        """Does nothing if the job has been stopped, asked for afresh or taken by another server meanwhile."""
        table = self._table
        this = (self._key == getattr(job, self._key.name)) & (table.c.attempts == job.attempts + 1)
        wait = min(2 ** min(job.attempts, 10), LONGEST_WAIT_SECONDS) if wait is None else wait
        settled = {"state": state, "note": note, "due": time.time() + wait}
        connection.execute(table.update().where(this, table.c.state == State.WAITING), settled)

    def work(self, do: Callable[[Row], None]) -> bool:
        """Do one job, which settles itself unless it fails. False if there is reason to rest."""
        if (job := self._take()) is None:
            return False
        wait = None
        try:
            do(job)
            return True
        except HilumError as error:
            passing = isinstance(error, Unreachable | Unavailable)
            state, note = State.WAITING if passing else State.FAILED, str(error)
            if isinstance(error, Busy) and error.retry_after > 0:
                wait = min(error.retry_after, _LONGEST_ASKED_WAIT_SECONDS)
        except Exception as error:
            log_failure(error, "A job for the PACS")
            state, note = State.FAILED, "Hilum met an internal error. The server's output says where."
        with self._database.writing() as connection:
            self.settle(connection, job, state, note, wait)
        return state is State.FAILED
