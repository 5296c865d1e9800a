"""Work that goes on behind the page: jobs in the database, and the threads that do them."""

import logging
import threading
import time
import traceback
from collections.abc import Callable
from enum import StrEnum, auto
from typing import Any

import sqlalchemy as sa

from core.errors import HilumError, Unavailable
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


def report_internal(error: BaseException) -> None:
    """An exception's text may quote a tag, so the server's output gets only its type and place."""
    logging.getLogger("hilum").error("%s\n%s", type(error).__name__, "".join(traceback.format_tb(error.__traceback__)))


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
            report_internal(error)
            state, note = State.FAILED, "Hilum met an internal error. The server's output says where."
        with self._database.writing() as connection:
            self.settle(connection, job, state, note)
        return state is State.FAILED


class Worker:
    """Calls `step` until it has nothing to do, and again after a rest."""

    def __init__(self, name: str, step: Callable[[], bool], rest_seconds: float = 1) -> None:
        self._step, self._rest_seconds, self._stopping = step, rest_seconds, threading.Event()
        self._thread = threading.Thread(target=self._run, name=name, daemon=True)
        self._thread.start()

    def stop(self) -> None:
        """A PACS that hangs must not hold up the exit. What is cut short is done again."""
        self._stopping.set()
        self._thread.join(2)

    def _run(self) -> None:
        while not self._stopping.is_set():
            try:
                if self._step():
                    continue
            except (HilumError, OSError):  # the database, the disk or the PACS may come back
                pass
            except Exception as error:
                report_internal(error)
            self._stopping.wait(self._rest_seconds)
