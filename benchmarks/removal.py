"""How long Remove keeps other writers waiting, at 100,000 studies against 1,000: python -m benchmarks.removal"""

import multiprocessing
import sqlite3
import statistics
import time
from contextlib import ExitStack, closing
from multiprocessing.connection import Connection
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.common import compare, milliseconds
from core.model.model import Model
from core.reading.room import ReadingRoom
from tests.support.rooms import TOY, add_study, open_study, remove

REPEATS = 15
_STUDY, _PATIENT = "printf('S-%016x', n)", "printf('P-%016x', n)"
# How each copy of a row differs from the one real study's.
_COPIES = {
    "patients": {"id": _PATIENT},
    "studies": {"id": _STUDY, "patient": _PATIENT, "source": _STUDY, "number": "n"},
    "films": {"study": _STUDY},
    "events": {"seq": "n", "study": _STUDY},
    "private_texts": {"seq": "n"},
}


def filled(model: Model, folder: Path, count: int) -> ReadingRoom:
    """Copies of one triaged study's rows, with its import event and that event's text. They share one film."""
    room = ReadingRoom(model, folder / "data")
    add_study(room, folder / "first.dcm")
    room.triage.work()
    with room.database.writing() as connection:
        for table, changed in _COPIES.items():
            columns = [row.name for row in connection.exec_driver_sql(f"PRAGMA table_info({table})")]
            values = ", ".join(changed.get(name, f'"{name}"') for name in columns)
            connection.exec_driver_sql(
                f"WITH RECURSIVE numbers(n) AS (SELECT 2 UNION ALL SELECT n + 1 FROM numbers WHERE n < {count}) "
                f"INSERT INTO {table} SELECT {values} FROM (SELECT * FROM {table} LIMIT 1), numbers"
            )
    with room.database.reading() as connection:  # a real site has written its rows little by little
        connection.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)")
    return room


def watch(path: Path, pipe: Connection) -> None:
    """Try for the write lock again and again, and when asked, give the longest that it was refused, in ms."""
    connection, longest, refused_since = sqlite3.connect(path, timeout=0, isolation_level=None), 0.0, None
    pipe.send("ready")
    while not pipe.poll(0.0005):
        try:
            connection.executescript("BEGIN IMMEDIATE; ROLLBACK")
        except sqlite3.OperationalError:
            refused_since = refused_since or time.perf_counter()
            longest = max(longest, time.perf_counter() - refused_since + 0.0005)
        else:
            refused_since = None
    pipe.send(1000 * longest)


def one_removal(room: ReadingRoom, number: int) -> tuple[float, float]:
    """The longest hold on another writer, and the time until Remove answers."""
    study = add_study(room, room.folder.parent / f"{number}.dcm", PatientID=f"Doomed{number}")
    open_study(room, study)
    context = multiprocessing.get_context("forkserver")
    here, there = context.Pipe()
    watcher = context.Process(target=watch, args=(room.folder / "audit.db", there))
    watcher.start()
    here.recv()
    obstacles = []
    whole = milliseconds(lambda: obstacles.append(remove(room, study)))
    here.send("stop")
    held = here.recv()
    watcher.join()
    assert obstacles == [""]
    return held, whole


def main() -> None:
    multiprocessing.set_forkserver_preload(["tests.support.rooms"])
    model = Model(TOY)
    with ExitStack() as stack:
        folders = {count: Path(stack.enter_context(TemporaryDirectory())) for count in (100_000, 1000)}
        rooms = [stack.enter_context(closing(filled(model, folder, count))) for count, folder in folders.items()]
        large, small = zip(*([one_removal(room, number) for room in rooms] for number in range(REPEATS)), strict=True)
    for place, name in enumerate(["Remove's longest hold on another writer", "Remove, until it answers"]):
        for summary, summarise in (("median", statistics.median), ("worst", max)):
            figures = [summarise(times[place] for times in runs) for runs in (large, small)]
            compare(f"{name}, {summary} of {REPEATS}, 100,000 studies", figures[0], "1,000 studies", figures[1])


if __name__ == "__main__":
    main()
