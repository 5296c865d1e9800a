"""Processes that kill -9 themselves at a chosen moment. They fork from one that has done the slow imports."""

import multiprocessing
import os
import signal
import sys
from contextlib import closing

import sqlalchemy as sa
from alembic import command  # noqa: F401
from transformers import Dinov2Model  # noqa: F401

from app.server import page  # noqa: F401
from app.server.exposure import Exposure
from app.server.run import build_server
from app.server.site import Site
from core.model.model import Model
from core.reading.opening import open_archive
from core.reading.room import ReadingRoom
from tests.support.rooms import TOY

CONTEXT = multiprocessing.get_context("forkserver")
CONTEXT.set_forkserver_preload([__name__])


def _light(fuse):
    """Count down before each change to a file and around each write transaction. A fuse of 0 is out."""

    def tick(*_):
        if fuse.value == 1:
            os.kill(os.getpid(), signal.SIGKILL)
        fuse.value = max(0, fuse.value - 1)

    def on_statement(connection, _cursor, statement, *_):
        if statement.lstrip().startswith(("INSERT INTO events", "INSERT INTO studies", "CREATE TABLE drafts")):
            tick()

    def on_commit(connection):
        tick()
        connection.info["committed"] = True

    sys.addaudithook(lambda event, _: event in ("os.rename", "os.remove") and tick())
    sa.event.listen(sa.Engine, "after_cursor_execute", on_statement)
    sa.event.listen(sa.Engine, "commit", on_commit)
    sa.event.listen(sa.Pool, "checkin", lambda _, record: record.info.pop("committed", False) and tick())


def _migrate(folder, fuse):
    _light(fuse)
    open_archive(folder).close()


def migrate_until(folder, moment):
    """Whether the process was killed before it had finished."""
    process = CONTEXT.Process(target=_migrate, args=(folder, CONTEXT.Value("i", moment, lock=False)))
    process.start()
    process.join()
    assert process.exitcode in (0, -signal.SIGKILL)
    return bool(process.exitcode)


def _serve(folder, database, fuse, pipe):
    _light(fuse)
    exposure = Exposure(port=0, ask_for_login=True)
    with closing(Site(ReadingRoom(Model(TOY), folder, database))) as served, exposure.listen() as listener:
        server, url = build_server(served, exposure, listener)
        pipe.send(url)
        server.run([listener])


class KillableServer:
    def __init__(self, folder, database):
        self.place, self.fuse = (folder, database), CONTEXT.Value("i", 0, lock=False)
        self.start()

    def start(self):
        self.fuse.value = 0
        here, there = CONTEXT.Pipe()
        self.process = CONTEXT.Process(target=_serve, args=(*self.place, self.fuse, there))
        self.process.start()
        there.close()
        self.url = here.recv()

    def close(self):
        self.process.kill()
        self.process.join()
