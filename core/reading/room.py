"""One server's access to the studies and readings that all servers share."""

import threading
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import lru_cache
from pathlib import Path

import sqlalchemy as sa

from core.audit.details import Action
from core.errors import Gone, HilumError
from core.imaging.files import File, Problem
from core.model.model import Model
from core.reading.editor import ReadingEditor
from core.reading.models import Models
from core.reading.open_reading import SigningHook
from core.reading.opening import open_archive
from core.reading.state import Reading
from core.store.schema import events, readings
from core.studies.background import Background
from core.studies.intake import Intake, take_in
from core.studies.priors import Prior, find_priors
from core.studies.study import StoredStudy, get_study
from core.studies.triage import TriageQueue
from core.workers import Workers

_LAST_EVENT = sa.select(sa.func.max(events.c.seq)).where(events.c.reading == readings.c.id).scalar_subquery()
_OWN_READING = sa.select(readings.c.id, _LAST_EVENT).where(
    readings.c.study == sa.bindparam("study"), readings.c.reader == sa.bindparam("reader"), readings.c.current
)


def _unread(reading_id: str, study_id: str, reader: str) -> tuple[Reading, threading.Lock]:
    return Reading(reading_id, study_id, reader), threading.Lock()


class ReadingRoom:
    def __init__(self, model: Model, folder: Path, database: str | None = None, demo: bool = False) -> None:
        self.model, self.folder, self.demo = model, folder, demo
        self.archive = open_archive(folder, database)
        self.log, self.database = self.archive.log, self.archive.database
        self.models = Models(model, folder)
        self.triage = TriageQueue(self.archive, model)
        self.workers = Workers()
        self.background = Background(self.triage, self.workers)
        # Only a cache: the database decides between two writers, also when they hold different locks.
        self._replayed = lru_cache(maxsize=64)(_unread)
        self._priors = lru_cache(maxsize=64)(self._find_priors)
        self.when_signed: list[SigningHook] = []  # called in the transaction of each signature and addendum

    def close(self) -> None:
        self.workers.stop()
        self.archive.close()

    def take_in(self, reader: str, found: Iterable[File | Problem], as_prior: bool = False) -> Intake:
        try:
            return take_in(self.archive, reader, found, anonymous=self.demo, as_prior=as_prior)
        finally:
            self.background.wake()

    def _find_priors(self, study_id: str, _version: int, _others: int) -> list[Prior]:
        """The numbers are only part of the cache's key."""
        with self.database.reading() as connection:
            return find_priors(connection, get_study(connection, study_id))

    def released_study(self, reader: str, study_id: str) -> StoredStudy:
        """One whose films this reader may be sent, because the log already says that they were."""
        looks = events.c.action.in_([Action.VIEW_PRIOR, Action.FETCH_AHEAD])
        logged = sa.exists().where(events.c.study == study_id, events.c.reader == reader, looks)
        with self.database.reading() as connection:
            study = get_study(connection, study_id)
            opened = connection.scalar(_OWN_READING, {"study": study_id, "reader": reader})
            if opened or connection.scalar(sa.select(logged)):
                return study
        raise HilumError("Open the study first, so that the log records who saw it.")

    @contextmanager
    def editing(self, reader: str, study_id: str, revision: int | None = None) -> Iterator[ReadingEditor]:
        """With `revision`, refuse a step from a tab that does not show the reading's latest state."""
        with self.database.reading() as connection:
            study = get_study(connection, study_id)
            own = connection.execute(_OWN_READING, {"study": study_id, "reader": reader}).first()
        reading_id, last_seq = own or (self.log.pseudonym("R", reader, study_id), None)
        priors = self._priors(study_id, study.version, study.others) if study.others else []
        reading, lock = self._replayed(reading_id, study_id, reader)
        with lock:
            if reading.last_seq != last_seq:
                reading.catch_up(self.log)
            if study.removed and not reading.signature:
                raise Gone("That study is no longer on the worklist.")
            yield ReadingEditor(self.archive, self.models, study, reading, priors, self.when_signed, revision)
