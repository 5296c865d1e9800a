"""Is this server well? The answer needs no login, so it holds only counts, ages and fixed words."""

import asyncio
import shutil
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from datetime import UTC, datetime
from tempfile import TemporaryFile

import sqlalchemy as sa
from pydantic import computed_field

from core.audit import history
from core.audit.details import Action
from core.documents import Document
from core.errors import Unavailable
from core.failures import log_failure, log_problem
from core.pacs.jobs import State
from core.pacs.outbox import IN_TURN
from core.reading.room import ReadingRoom
from core.store.disk import FILM_FLOOR_BYTES
from core.store.pacs_tables import outbox
from core.store.schema import events, studies
from core.studies.triage import UNTRIAGED

DATABASE_SECONDS = 4
TRIAGE_SECONDS = 300
REPORT_SECONDS = 900
_LOW_DISK_BYTES, _LOW_DISK_SHARE = 2**30, 0.02  # it is low below both
_NOTICE_SECONDS = 60  # readers hear of a late triage sooner than whoever watches the server


class Check(Document):
    problem: str = ""

    @computed_field
    def ok(self) -> bool:
        return not self.problem


class DiskCheck(Check):
    free_mb: int = 0


class HistoryCheck(Check):
    films_set_aside: int


class QueueCheck(Check):
    waiting: int
    oldest_seconds: int


class WorkerCheck(Check):
    failures: int  # since the server started


class DatabaseChecks(Document):
    """All but the first are None while the database is failing."""

    database: Check
    history: HistoryCheck | None = None
    triage: QueueCheck | None = None
    reports: QueueCheck | None = None


class Health(DatabaseChecks):
    disk: DiskCheck | None
    workers: dict[str, WorkerCheck]

    @property
    def problems(self) -> list[str]:
        checks = [self.database, self.disk, self.history, self.triage, self.reports, *self.workers.values()]
        return [check.problem for check in checks if check and check.problem]

    @computed_field
    def ok(self) -> bool:
        return not self.problems


def _age(time: str | None) -> int:
    return max(0, round((datetime.now(UTC) - datetime.fromisoformat(time)).total_seconds())) if time else 0


def check_disk(room: ReadingRoom) -> DiskCheck:
    try:
        total, _, free = shutil.disk_usage(room.folder)
        if free < FILM_FLOOR_BYTES:
            return DiskCheck(problem="The disk is full, so no film can be stored.", free_mb=free // 2**20)
        with TemporaryFile(dir=room.folder, buffering=0) as file:
            file.write(b"probe")
    except OSError as error:
        return DiskCheck(problem=f"The data folder cannot be written ({error.strerror}).")
    is_low = free < min(_LOW_DISK_BYTES, _LOW_DISK_SHARE * total)
    return DiskCheck(problem="The disk is nearly full." if is_low else "", free_mb=free // 2**20)


def check_history(connection: sa.Connection, room: ReadingRoom) -> HistoryCheck:
    set_aside, problem = len(room.archive.files.set_aside_hashes()), ""
    if history.awaits_recovery(connection) or history.is_behind(room.log, room.folder):
        problem = "The database has stepped back, so recent work may be lost."
    elif set_aside:
        problem = "Films that the database does not name were set aside."
    return HistoryCheck(problem=problem, films_set_aside=set_aside)


def check_triage(connection: sa.Connection, limit_seconds: float) -> QueueCheck:
    waiting = connection.execute(sa.select(sa.func.count()).where(UNTRIAGED)).scalar_one()
    first = connection.scalar(sa.select(studies.c.id).where(UNTRIAGED).order_by(studies.c.number).limit(1))
    # A study waits from when its films last changed, and not from when it first came.
    changes = sa.select(events.c.time).where(events.c.study == first, events.c.reading.concat("") == "")
    changes = changes.where(events.c.action.concat("") != Action.FETCH_AHEAD).order_by(events.c.seq.desc())
    age = _age(connection.scalar(changes.limit(1))) if first else 0
    return QueueCheck(problem="Triage is behind." if age > limit_seconds else "", waiting=waiting, oldest_seconds=age)


def _check_reports(connection: sa.Connection) -> QueueCheck:
    unsent = sa.select(sa.func.count(), sa.func.min(events.c.time)).join_from(
        outbox, events, events.c.seq == outbox.c.seq
    )
    waiting, oldest = connection.execute(unsent.where(outbox.c.state.in_([State.WAITING, State.FAILED]), IN_TURN)).one()
    problem = "A signed report has not reached the PACS." if _age(oldest) > REPORT_SECONDS else ""
    return QueueCheck(problem=problem, waiting=waiting, oldest_seconds=_age(oldest))


def _check_database(room: ReadingRoom) -> DatabaseChecks:
    try:
        room.database.check_writable()
        with room.database.reading() as connection:
            return DatabaseChecks(
                database=Check(),
                history=check_history(connection, room),
                triage=check_triage(connection, TRIAGE_SECONDS),
                reports=_check_reports(connection),
            )
    except Unavailable as error:
        log_failure(error, "The check of the database")  # the driver's words may name a host or an account
        return DatabaseChecks(database=Check(problem="The database cannot be used. The server's output says why."))


def _check_workers(room: ReadingRoom) -> dict[str, WorkerCheck]:
    return {
        worker.name: WorkerCheck(
            problem=worker.problem and f"The {worker.name} worker {worker.problem}", failures=worker.failures
        )
        for worker in room.workers.running
    }


def check_health(room: ReadingRoom) -> Health:
    return Health(**dict(_check_database(room)), disk=check_disk(room), workers=_check_workers(room))


def log_problems(room: ReadingRoom) -> bool:
    """A worker's step, so that the server's output tells of a problem although nobody asks `/health`."""
    for problem in check_health(room).problems:
        log_problem(problem)
    return False


def reader_notices(room: ReadingRoom) -> list[str]:
    """What a reader must know, because it changes what the worklist means."""
    with room.database.reading() as connection:
        triage, past = check_triage(connection, _NOTICE_SECONDS), check_history(connection, room)
    notices = [check_disk(room).problem, past.problem]
    if triage.problem:
        count = "1 study has" if triage.waiting == 1 else f"{triage.waiting:,} studies have"
        minutes = triage.oldest_seconds // 60
        notices.insert(0, f"Triage is behind: {count} not been ranked, the oldest for {minutes} min.")
    return [notice for notice in notices if notice]


class HealthProbe:
    """Answers in time although the database or the disk hangs, and runs one check however many ask."""

    def __init__(self) -> None:
        self._thread = ThreadPoolExecutor(1, "health")
        self._running: Future[Health] | None = None

    async def ask(self, room: ReadingRoom) -> Health:
        if self._running is None or self._running.done():
            self._running = self._thread.submit(check_health, room)
        with suppress(TimeoutError):
            return await asyncio.wait_for(asyncio.shield(asyncio.wrap_future(self._running)), DATABASE_SECONDS)
        problem = f"The database or the disk did not answer within {DATABASE_SECONDS} seconds."
        log_problem(problem)
        return Health(database=Check(problem=problem), disk=None, workers=_check_workers(room))
