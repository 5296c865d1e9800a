"""Work that goes on behind the page, as rows in the database that any server can take."""

import time
from collections.abc import Callable
from enum import StrEnum, auto
from typing import Any

import sqlalchemy as sa

from core.errors import HilumError, Unavailable
from core.failures import log_failure
from core.pacs.peer import Unreachable
from core.store.database import Database, Row

LEASE_SECONDS = 120  # after this another server takes over a job. Doing one twice is harmless
LONGEST_WAIT_SECONDS = 30


class State(StrEnum):
    WAITING = auto()
    DONE = auto()
    FAILED = auto()  # tried again on request, and at the next start
    WITHHELD = auto()  # only on request


def fresh_job(due: float | None = None) -> dict[str, Any]:
    return {"state": State.WAITING, "attempts": 0, "due": time.time() if due is None else due, "note": ""}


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
        is_due = (table.c.due <= now) | (table.c.due > now + 2 * LEASE_SECONDS)
        due = sa.select(table).where(table.c.state == State.WAITING, is_due, *self._ready)
        due = due.order_by(table.c.due, self._key).limit(1)
        if not self._database.fetch(due):
            return None
        with self._database.writing() as connection:
            if job := connection.execute(due).first():
                self._change(connection, job, due=now + LEASE_SECONDS, attempts=job.attempts + 1)
        return job

    def _change(self, connection: sa.Connection, job: Row, **row: object) -> bool:
        this = self._key == getattr(job, self._key.name)
        return bool(
            connection.execute(self._table.update().where(this, self._table.c.state != State.DONE), row).rowcount
        )

    def settle(self, connection: sa.Connection, job: Row, state: State, note: str = "") -> bool:
        """False if the job is gone, or another server has finished it."""
        wait = min(2 ** min(job.attempts, 10), LONGEST_WAIT_SECONDS)
        return self._change(connection, job, state=state, note=note, due=time.time() + wait)

    def work(self, do: Callable[[Row], None]) -> bool:
        """Do one job, which settles itself unless it fails. False if there is reason to rest."""
        if (job := self._take()) is None:
            return False
        try:
            do(job)
            return True
        except HilumError as error:
            passing = isinstance(error, Unreachable | Unavailable)
            state, note = State.WAITING if passing else State.FAILED, str(error)
        except Exception as error:
            log_failure(error, "A job for the PACS")
            state, note = State.FAILED, "Hilum met an internal error. The server's output says where."
        with self._database.writing() as connection:
            self.settle(connection, job, state, note)
        return state is State.FAILED
