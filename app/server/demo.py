"""A room for demonstrations: a throwaway data folder that one click replaces."""

import os
import shutil
import threading
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from functools import lru_cache
from pathlib import Path
from tempfile import TemporaryDirectory, gettempdir
from typing import NamedTuple

from app.server.demo_cases import CREDIT, NUMBERS, CaseCache, Unreachable, cases_in
from app.server.site import Site, packaged_chest
from core.access.accounts import os_user
from core.cases.case import Case
from core.cases.sets import add_public_case, add_set
from core.cases.story import Story, tell_story
from core.errors import HilumError
from core.model.model import Model
from core.reading.room import ReadingRoom
from core.store.films import FilmFiles
from core.store.schema import logins
from core.store.scratch import is_in_use
from core.studies.analyses import stored_signs
from core.studies.cases import StoredCase, Use, cases_of
from core.studies.intake import Intake
from core.studies.triage import assess

SET_NAME = "Demo"
_MOST_CASES = 100  # the model reads them all before the demo opens
_PREFIX = "hilum-demo-"
_STARTING_SECONDS = 60


class Fetch(NamedTuple):
    """How far the download of the Open-i studies has come."""

    running: bool = False
    progress: float = 0
    problems: tuple[str, ...] = ()


def delete_killed_demos() -> None:
    """A demo that was killed leaves its folder, with any film that a visitor dropped on the page."""
    for folder in Path(gettempdir()).glob(f"{_PREFIX}*"):
        with suppress(OSError):
            status = folder.lstat()
            if folder.is_symlink() or (hasattr(os, "getuid") and status.st_uid != os.getuid()):
                continue
            is_starting = not FilmFiles(folder).hashes() and time.time() - status.st_mtime < _STARTING_SECONDS
            if not is_starting and not is_in_use(folder):
                shutil.rmtree(folder)


def _cases(room: ReadingRoom) -> list[StoredCase]:
    with room.database.reading() as connection:
        return cases_of(connection, SET_NAME)


def _add_openi(room: ReadingRoom, case: Case) -> None:
    """Its codes join the key as signs. Its title is its number, which spoils no first read."""
    from core.training.data.labels import sign_label

    signs = {concept.id: 1.0 for concept in room.model.catalogue.concepts if sign_label(concept, case) == 1}
    report = f"{case.report}\nXXXX marks a word that the publisher removed. {CREDIT}"
    add_public_case(room.archive, os_user(), SET_NAME, replace(case, signs=signs, report=report), f"Open-i {case.id}")


def _rank(room: ReadingRoom, cases: Sequence[StoredCase]) -> None:
    """The triage worker leaves cases alone."""
    for case in cases:
        assess(room.archive, room.model, room.archive.study(case.study))


@lru_cache(maxsize=1)
def _story(room: ReadingRoom, model: Model, count: int) -> Story:
    archive, cases = room.archive, _cases(room)[:count]
    return tell_story(model, ((case, stored_signs(archive, model, archive.study(case.study)).signs) for case in cases))


class DemoRoom(Site):
    def __init__(self, model: Model, openi: Path | None, mirror: str | None = None, own: Sequence[Case] = ()) -> None:
        """`own` cases take the place of Open-i's."""
        if len(own) > _MOST_CASES:
            raise HilumError(f"A demo can have {_MOST_CASES} studies, and this manifest has {len(own):,}.")
        delete_killed_demos()
        self.cache, self.fetch, self._model, self.own = CaseCache(mirror), Fetch(), model, own
        self._openi = [] if own else cases_in(openi) if openi else list(self.cache.kept())
        self._changing, self._starting_fetch, self._closed = threading.Lock(), threading.Lock(), False
        self._scratch, room, chest = self._furnish()
        super().__init__(room)
        self._open_with(chest)

    def _furnish(self) -> tuple[TemporaryDirectory[str], ReadingRoom, Intake]:
        scratch = TemporaryDirectory(prefix=_PREFIX)
        room = ReadingRoom(self._model, Path(scratch.name), demo=True)
        try:
            add_set(room.archive, os_user(), SET_NAME, Use.DEMO, self.own)
            for case in self._openi:
                _add_openi(room, case)
            _rank(room, _cases(room))
            return scratch, room, room.take_in(os_user(), [packaged_chest()])
        except BaseException:
            room.close()
            scratch.cleanup()
            raise

    def _open_with(self, intake: Intake) -> None:
        """The packaged chest opens only where the set is empty."""
        super()._open_with(intake)
        self.first_study = next((case.study for case in _cases(self.room)), self.first_study)

    @property
    def missing(self) -> list[str]:
        """The numbers of the studies that a fetch would add."""
        here = {case.id for case in self._openi}
        return [] if self.own else [number for number in NUMBERS if number not in here]

    def story(self) -> Story:
        room = self.room
        return _story(room, room.model, len(_cases(room)))

    def start_fetch(self) -> None:
        """Unless one is running, as after a double click or in a second tab."""
        with self._starting_fetch:
            if not self.fetch.running:
                self.fetch = Fetch(running=True)
                threading.Thread(target=self._fetch_missing, name="demo fetch", daemon=True).start()

    def _fetch_missing(self) -> None:
        """Each study joins the set as it arrives, and one that fails does not hold up the rest."""
        wanted, problems, done = self.missing, [], 0

        def advance(share: float) -> None:
            self.fetch = Fetch(running=True, progress=(done + share) / len(wanted))

        try:
            for number in wanted:
                try:
                    self._add(self.cache.fetch(number, advance))
                except HilumError as error:
                    problems.append(str(error))
                    if isinstance(error, Unreachable):
                        break
                done += 1
                advance(0)
        finally:
            self.fetch = Fetch(progress=1, problems=tuple(problems))

    def _add(self, case: Case) -> None:
        with self._changing:
            if self._closed:
                raise Unreachable("The demo has ended.")
            _add_openi(self.room, case)
            _rank(self.room, _cases(self.room)[-1:])
            self._openi = [*self._openi, case]

    def reset(self) -> None:
        """The old room serves until the new one is ready, and the visitor stays logged in."""
        with self._changing:
            old_scratch, old = self._scratch, self.room
            self._scratch, room, chest = self._furnish()
            with room.database.writing() as connection:
                for login in old.database.fetch(logins.select()):
                    connection.execute(logins.insert(), login._asdict())
            self.room = room
            self._open_with(chest)
            self._start_workers()
            old.close()
            old_scratch.cleanup()

    def close(self) -> None:
        with self._changing:
            self._closed = True
            super().close()
            self._scratch.cleanup()
