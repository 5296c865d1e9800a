"""A room for demonstrations: a throwaway data folder that one click replaces."""

import os
import shutil
import threading
import time
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory, gettempdir
from typing import NamedTuple

from app.server.demo_cases import TITLES, CaseCache, DemoCase, Unreachable, cases_in
from app.server.site import Site, packaged_chest
from core.access.accounts import os_user
from core.documents import Document
from core.errors import HilumError
from core.language.vocabulary import Vocabulary
from core.model.model import Model
from core.reading.room import ReadingRoom
from core.store.films import FilmFiles
from core.store.schema import logins
from core.store.scratch import is_in_use
from core.studies.intake import Intake, take_in
from core.studies.study import StoredStudy, load_studies
from core.studies.triage import TriageResult, assess

_PREFIX = "hilum-demo-"
_STARTING_SECONDS = 60


class Fetch(NamedTuple):
    """How far the download of the Open-i studies has come."""

    running: bool = False
    progress: float = 0
    problems: tuple[str, ...] = ()


class Miss(Document):
    """A diagnosis that a study's report describes and the model does not flag, and the sign that corrects it."""

    study: str
    diagnosis: str
    sign: str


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


def _add_cases(room: ReadingRoom, cases: Iterable[DemoCase]) -> dict[str, DemoCase]:
    """Gives them by study id. They are public, so unlike a visitor's own files they keep a name."""
    added: dict[str, DemoCase] = {}
    for case in cases:
        with room.archive.scratch.folder() as folder:
            added |= {study.id: case for study in take_in(room.archive, os_user(), case.as_dicom(folder)).studies}
    room.background.wake()
    return added


class DemoRoom(Site):
    def __init__(self, model: Model, openi: Path | None, mirror: str | None = None) -> None:
        delete_killed_demos()
        self.cache, self.fetch = CaseCache(mirror), Fetch()
        self._model, self._cases = model, cases_in(openi) if openi else list(self.cache.kept())
        self._triaged: dict[str, TriageResult] = {}
        self._changing, self._starting_fetch, self._closed = threading.Lock(), threading.Lock(), False
        self._scratch, room, first, self.shown_cases = self._furnish()
        super().__init__(room)
        self._open_with(first)

    def _furnish(self) -> tuple[TemporaryDirectory[str], ReadingRoom, Intake, dict[str, DemoCase]]:
        scratch = TemporaryDirectory(prefix=_PREFIX)
        room = ReadingRoom(self._model, Path(scratch.name), demo=True)
        return scratch, room, room.take_in(os_user(), [packaged_chest()]), _add_cases(room, self._cases)

    @property
    def missing(self) -> list[str]:
        """The numbers of the studies that a fetch would add."""
        here = {case.number for case in self._cases}
        return [number for number in TITLES if number not in here]

    def miss(self) -> Miss | None:
        """The most urgent one that the served model makes on the demo's studies, if it makes any."""
        room, cases = self.room, self.shown_cases
        sign_of = Vocabulary.of(room.model).sign_of
        with room.database.reading() as connection:
            stored = load_studies(connection, list(cases))
        coded = [(study, cases[study.id].diagnoses) for study in stored.values() if not study.removed]
        for diagnosis in sorted(room.model.catalogue.diagnoses, key=lambda each: -each.urgency):
            sign = sign_of.get(diagnosis.id, "")
            for study, present in coded:
                if diagnosis.id in present and sign in room.model.catalogue.concept_ids:
                    result = self._triage(room, study)
                    if result.urgency is not None and diagnosis.id not in result.flags:
                        return Miss(study=study.id, diagnosis=diagnosis.id, sign=sign)
        return None

    def _triage(self, room: ReadingRoom, study: StoredStudy) -> TriageResult:
        if study.id not in self._triaged:
            self._triaged[study.id] = assess(room.archive, room.model, study)
        return self._triaged[study.id]

    def start_fetch(self) -> None:
        """Unless one is running, as after a double click or in a second tab."""
        with self._starting_fetch:
            if not self.fetch.running:
                self.fetch = Fetch(running=True)
                threading.Thread(target=self._fetch_missing, name="demo fetch", daemon=True).start()

    def _fetch_missing(self) -> None:
        """Each study joins the worklist as it arrives, and one that fails does not hold up the rest."""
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

    def _add(self, case: DemoCase) -> None:
        with self._changing:
            if self._closed:
                raise Unreachable("The demo has ended.")
            self.shown_cases = self.shown_cases | _add_cases(self.room, [case])
            self._cases = [*self._cases, case]

    def reset(self) -> None:
        """The old room serves until the new one is ready, and the visitor stays logged in."""
        with self._changing:
            old_scratch, old = self._scratch, self.room
            self._scratch, room, first, cases = self._furnish()
            with room.database.writing() as connection:
                for login in old.database.fetch(logins.select()):
                    connection.execute(logins.insert(), login._asdict())
            self.room, self.shown_cases = room, cases
            self._open_with(first)
            self._start_workers()
            old.close()
            old_scratch.cleanup()

    def close(self) -> None:
        with self._changing:
            self._closed = True
            super().close()
            self._scratch.cleanup()
