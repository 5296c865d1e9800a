"""A served site on a small disk meets mishaps in a seeded order: `python -m tests.support.mishaps SEED DISK SPARE`."""

import ctypes
import io
import random
import sys
import threading
from contextlib import closing, contextmanager, redirect_stdout, suppress
from itertools import count
from pathlib import Path

import pytest

from app.cli import main
from app.server.site import Site
from core.audit.verify import verify_log
from core.model.model import Model
from core.reading.room import ReadingRoom
from core.store.films import file_hash
from core.studies import background
from tests.support.databases import saved_state
from tests.support.rooms import TOY, toy_film, worklist
from tests.support.servers import Client, serving, wait_until


def hilum(*arguments):
    with pytest.raises(SystemExit) as stopped, redirect_stdout(io.StringIO()):
        main(list(map(str, arguments)))
    return stopped.value.code or 0


@contextmanager
def filled(disk):
    with suppress(OSError), (disk / "filler").open("wb", buffering=0) as file:
        while file.write(bytes(2**16)):
            pass
    try:
        yield
    finally:
        (disk / "filler").unlink()


class Mishaps:
    def __init__(self, room, browser, chance, disk, spare):
        self.room, self.browser, self.chance, self.disk, self.spare = room, browser, chance, disk, spare
        self.acknowledged, self.numbers = {}, count()

    def health(self):
        return self.browser.get("/health").json()

    def upload(self):
        number = next(self.numbers)
        film = toy_film(self.spare / f"{number}.dcm", PatientName=f"Zzyzx^{number}", PatientID=f"P{number}")
        if (reply := self.browser.upload(film)).is_success:
            self.acknowledged[file_hash(film)] = f"Zzyzx {number}"
        return reply

    def work(self):
        for _ in range(self.chance.randint(1, 3)):
            self.upload().raise_for_status()

    def step_back(self):
        with saved_state(self.room.database) as step_back:
            self.work()
            step_back()
        assert "stepped back" in self.health()["history"]["problem"]
        self.work()
        assert hilum("recover", "--data-dir", self.room.folder) == 0

    def fill_the_disk(self):
        with filled(self.disk):
            assert "disk is full" in self.health()["disk"]["problem"]
            assert "No space left" in self.upload().json()["message"]
            doomed = self.chance.choice(worklist(self.room).entries).study
            self.browser.command("remove", study=doomed.id)
            wait_until(lambda: not self.room.archive.files.path(doomed.hashes[0]).exists())
            del self.acknowledged[doomed.hashes[0]]
            assert hilum("backup", self.spare / f"copy{next(self.numbers)}", "--data-dir", self.room.folder) == 0

    def kill_a_worker(self):
        name = self.chance.choice(["triage", "storage"])
        failures = self.health()["workers"][name]["failures"]
        (thread,) = (each for each in threading.enumerate() if each.name == name)
        ctypes.pythonapi.PyThreadState_SetAsyncExc(ctypes.c_ulong(thread.ident), ctypes.py_object(SystemExit))
        wait_until(lambda: self.health()["workers"][name]["failures"] > failures)

    def check(self):
        wait_until(lambda: self.health()["ok"] and all(entry.triage for entry in worklist(self.room).entries))
        listed = {entry.study.hashes[0]: entry.study.label for entry in worklist(self.room).entries}
        assert listed == self.acknowledged
        assert all(map(self.room.archive.files.is_whole, self.acknowledged))
        assert verify_log(self.room.log)


def run(seed, disk, spare):
    background.POLL_SECONDS, chance, model = 0.2, random.Random(seed), Model(TOY)
    room = ReadingRoom(model, disk / "data")
    with serving(Site(room)) as url, closing(Client(url)) as browser:
        site = Mishaps(room, browser, chance, disk, spare)
        for mishap in chance.sample([site.step_back, site.fill_the_disk, site.kill_a_worker] * 2, 6):
            site.work()
            mishap()
            site.work()
            site.check()
            print(mishap.__name__)
    with filled(disk):  # with no server running
        assert hilum("backup", spare / "last", "--data-dir", room.folder) == 0
        with closing(ReadingRoom(model, room.folder)) as restarted:
            assert len(worklist(restarted).entries) == len(site.acknowledged)


if __name__ == "__main__":
    run(int(sys.argv[1]), Path(sys.argv[2]), Path(sys.argv[3]))
