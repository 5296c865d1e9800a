"""A room for demonstrations: a throwaway data folder that one click replaces."""

import threading
from pathlib import Path
from tempfile import TemporaryDirectory

from app.server.site import ServedRoom, packaged_chest
from core.audit.accounts import os_user
from core.imaging.files import File
from core.model.model import Model
from core.reading.removal import WorkAtStake, pair_studies
from core.reading.room import ReadingRoom
from core.store.schema import logins
from core.studies.intake import Intake
from core.training.cases import Case
from core.training.readers.compact import read_openi_compact
from core.training.readers.openi import read_openi

_SHOWN = ("cardiomegaly", "effusion", "emphysema", "consolidation", "atelectasis", None)


def _demo_cases(folder: Path) -> list[Case]:
    """The first two-view test study with each of a few diagnoses, and one with none. The model has no say."""
    cases = (read_openi_compact if (folder / "studies.csv").exists() else read_openi)(folder)
    pool = [case for case in cases if case.split == "test" and len(case.pictures) == 2]
    chosen: list[Case] = []
    for diagnosis in _SHOWN:
        fitting = [
            case for case in pool if (case.diagnoses[diagnosis] if diagnosis else not any(case.diagnoses.values()))
        ]
        chosen += [case for case in fitting if case not in chosen][:1]
    return chosen


class DemoRoom(ServedRoom):
    def __init__(self, model: Model, openi: Path | None) -> None:
        self._model, self._cases = model, _demo_cases(openi) if openi else []
        self._resetting = threading.Lock()
        self._scratch, room, first = self._furnish()
        super().__init__(room)
        self._open_with(first)

    def _furnish(self) -> tuple[TemporaryDirectory[str], ReadingRoom, Intake]:
        scratch = TemporaryDirectory(prefix="hilum-demo-")
        room, reader = ReadingRoom(self._model, Path(scratch.name), demo=True), os_user()
        first = room.take_in(reader, [packaged_chest()])
        for case in self._cases:
            added = room.take_in(reader, [File(picture.path.name, picture.path) for picture in case.pictures]).studies
            if len(added) == 2:
                pair_studies(room.archive, reader, added[0].id, added[1].id, WorkAtStake())
        return scratch, room, first

    def reset(self) -> None:
        """The old room serves until the new one is ready, and the visitor stays logged in."""
        with self._resetting:
            old_scratch, old = self._scratch, self.room
            self._scratch, room, first = self._furnish()
            with room.database.writing() as connection:
                for login in old.database.fetch(logins.select()):
                    connection.execute(logins.insert(), login._asdict())
            self.room = room
            self._open_with(first)
            room.background.start()
            old.close()
            old_scratch.cleanup()

    def close(self) -> None:
        with self._resetting:
            super().close()
            self._scratch.cleanup()
