import subprocess
import sys
from contextlib import closing

import pytest

from core.audit.events import Filter
from core.audit.log import AuditLog
from core.audit.verify import verify_log
from core.store.database import Database
from tests.support.needs import ROOT

WRITER = """
import os, random, signal, sys, time
from core.audit.details import Action, Logout
from core.audit.events import Entry
from core.store.database import Database
from core.audit.log import AuditLog

def write(count, progress):
    log = AuditLog(Database(sys.argv[1]).migrate())
    for _ in range(count):
        event = log.append(Entry(sys.argv[2], Action.LOGOUT, detail=Logout(why="x" * 5000), private={"reason": "r"}))
        os.write(1, f"{event['seq']} {event['hash']}\\n".encode())
        os.write(progress, b".")
"""
# Forking saves importing SQLAlchemy fifty times. Each child is killed while it appends as fast as it can.
KILLER = """
random.seed(0)
AuditLog(Database(sys.argv[1]).migrate()).close()
for _ in range(50):
    started, progress = os.pipe()
    if not (child := os.fork()):
        write(10**6, progress)
    os.read(started, 1)
    time.sleep(random.uniform(0, 0.02))
    os.kill(child, signal.SIGKILL)
    assert os.waitpid(child, 0)[1] == signal.SIGKILL
"""


def start(script, *arguments):
    return subprocess.Popen(
        [sys.executable, "-c", WRITER + script, *arguments], cwd=ROOT, stdout=subprocess.PIPE, text=True
    )


@pytest.mark.skipif(sys.platform == "win32", reason="needs fork and SIGKILL")
def test_every_acknowledged_event_survives_50_kills(database):
    killer = start(KILLER, database, "victim")
    acknowledged = killer.communicate()[0].splitlines()
    assert killer.returncode == 0
    with closing(AuditLog(Database(database))) as log:
        assert verify_log(log) >= len(acknowledged) >= 50
        assert set(acknowledged) <= {f"{event['seq']} {event['hash']}" for event in log.records()}


def test_8_processes_that_start_on_an_empty_database_leave_one_chain(database):
    writers = [start("write(40, os.pipe()[1])", database, f"writer{number}") for number in range(8)]
    assert [len(writer.communicate()[0].splitlines()) for writer in writers] == [40] * 8
    with closing(AuditLog(Database(database))) as log:
        assert verify_log(log) == 320
        assert len(list(log.records(Filter(reader="writer3")))) == 40
