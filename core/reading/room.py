"""One server's access to the studies and readings that all servers share."""

import threading
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import lru_cache
from pathlib import Path

import sqlalchemy as sa

from core.errors import Gone, Stale
from core.imaging.files import File, Problem
from core.model.model import Model
from core.reading.editor import CHANGED_ELSEWHERE, ReadingEditor
from core.reading.models import Models
from core.reading.opening import open_archive
from core.reading.state import Reading
from core.store.schema import readings
from core.studies.background import BackgroundWorker
from core.studies.intake import Intake, take_in
from core.studies.study import get_study
from core.studies.triage import TriageQueue


def _unread(reading_id: str, study_id: str, reader: str) -> tuple[Reading, threading.Lock]:
    return Reading(reading_id, study_id, reader), threading.Lock()


class ReadingRoom:
    def __init__(self, model: Model, folder: Path, database: str | None = None, demo: bool = False) -> None:
        self.model, self.folder, self.demo = model, folder, demo
        self.archive = open_archive(folder, database)
        self.log, self.database = self.archive.log, self.archive.database
        self.models = Models(model, folder)
        self.triage = TriageQueue(self.archive, model)
        self.background = BackgroundWorker(self.triage)
        # Only a cache: the database decides between two writers, also when they hold different locks.
        self._replayed = lru_cache(maxsize=64)(_unread)

    def close(self) -> None:
        self.background.stop()
        self.archive.close()

    def take_in(self, reader: str, found: Iterable[File | Problem]) -> Intake:
        try:
            return take_in(self.archive, reader, found, anonymous=self.demo)
        finally:
            self.background.wake()

    @contextmanager
    def editing(self, reader: str, study_id: str, revision: int | None = None) -> Iterator[ReadingEditor]:
        """With `revision`, refuse a tab that does not show the reading's latest state."""
        own = sa.select(readings.c.id).where(
            readings.c.study == study_id, readings.c.reader == reader, readings.c.current
        )
        with self.database.reading() as connection:
            study = get_study(connection, study_id)
            reading_id = connection.scalar(own) or self.log.pseudonym("R", reader, study_id)
        reading, lock = self._replayed(reading_id, study_id, reader)
        with lock:
            reading.catch_up(self.log)
            if study.removed and not reading.signature:
                raise Gone("That study is no longer on the worklist.")
            if revision is not None and revision != reading.revision:
                raise Stale(CHANGED_ELSEWHERE)
            yield ReadingEditor(self.archive, self.models, study, reading)
