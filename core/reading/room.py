"""One server's access to the studies and readings that all servers share."""

import threading
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import lru_cache
from pathlib import Path

import sqlalchemy as sa

from core.audit.details import Action
from core.audit.history import LATEST_STEP_BACK
from core.audit.log import AuditLog
from core.errors import Gone, HilumError, Unavailable
from core.imaging.files import File, Problem
from core.model.model import Model
from core.reading.editor import ReadingEditor
from core.reading.models import Models
from core.reading.open_reading import SigningHook
from core.reading.opening import open_archive
from core.reading.state import Reading
from core.reading.taught_signs import LAST_TEACHING, with_taught_signs
from core.store.database import SILENCE_SECONDS
from core.store.schema import events, readings
from core.studies.background import Background
from core.studies.cases import admitted_case, is_case
from core.studies.intake import Intake, take_in
from core.studies.priors import Prior, find_priors
from core.studies.study import StoredStudy, get_study
from core.studies.triage import TriageQueue
from core.workers import Workers

_LAST_EVENT = sa.select(sa.func.max(events.c.seq)).where(events.c.reading == readings.c.id).scalar_subquery()
_OWN_READING = sa.select(readings.c.id, _LAST_EVENT, LATEST_STEP_BACK).where(
    readings.c.study == sa.bindparam("study"), readings.c.reader == sa.bindparam("reader"), readings.c.current
)


class _Replayed:
    """A reading as far as this server has replayed it."""

    def __init__(self, reading_id: str, study_id: str, reader: str, _history: str | None) -> None:
        """`_history` is only part of the cache's key."""
        self.reading, self.lock = Reading(reading_id, study_id, reader), threading.Lock()

    def up_to(self, log: AuditLog, last_seq: int | None) -> Reading:
        reading = self.reading
        if reading.last_seq > (last_seq or 0):  # the database may have lost what this server has seen
            reading = self.reading = Reading(reading.id, reading.study, reading.reader)
        if reading.last_seq != last_seq:
            reading.catch_up(log)
        return reading


class ReadingRoom:
    def __init__(self, model: Model, folder: Path, database: str | None = None, demo: bool = False) -> None:
        """`model` is the bundle. The room serves it with the signs that the site has taught."""
        self.bundle, self.folder, self.demo = model, folder, demo
        self.archive = open_archive(folder, database)
        self.log, self.database = self.archive.log, self.archive.database
        self.database.silence_seconds = SILENCE_SECONDS
        self.models = Models(model, folder)
        self.triage = TriageQueue(self.archive, model)
        self.workers = Workers()
        self.background = Background(self.triage, self.workers)
        # Only a cache: the database decides between two writers, also when they hold different locks.
        self._replayed = lru_cache(maxsize=64)(_Replayed)
        self._priors = lru_cache(maxsize=64)(self._find_priors)
        self.when_signed: list[SigningHook] = []  # called in the transaction of each signature and addendum
        self._last_teaching: int | None = None
        self._following = threading.Lock()
        self.try_taught_signs()

    @property
    def model(self) -> Model:
        return self.models.served

    def follow_taught_signs(self) -> bool:
        """Serve the signs that were taught since, here or on another server. False if there were none."""
        with self._following:
            ((last,),) = self.database.fetch(LAST_TEACHING)
            if last == self._last_teaching:
                return False
            self.models.served = self.triage.model = with_taught_signs(self.archive, self.bundle)
            self._last_teaching = last
        self.background.wake()
        return True

    def try_taught_signs(self) -> None:
        """Reading goes on without a new sign that cannot be stored yet. The worker tries again, and says why."""
        with suppress(HilumError, OSError):
            self.follow_taught_signs()

    def close(self) -> None:
        self.workers.stop()
        self.archive.close()

    def take_in(self, reader: str, found: Iterable[File | Problem], as_prior: bool = False) -> Intake:
        try:
            return take_in(self.archive, reader, found, anonymous=self.demo, as_prior=as_prior)
        finally:
            self.background.wake()
            self._witness()

    def _witness(self) -> None:
        """At once after what is hardest to lose, and without failing a step that has been committed."""
        with suppress(Unavailable, OSError):
            self.archive.witness()

    def _find_priors(self, study_id: str, _version: int, _others: int, _history: str | None) -> list[Prior]:
        """All but the id are only part of the cache's key."""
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
            case = admitted_case(connection, study_id, reader, begun=bool(own)) if is_case(study_id) else None
            if own:
                reading_id, last_seq, history = own
            else:
                reading_id, last_seq = self.log.pseudonym("R", reader, study_id), None
                history = connection.scalar(sa.select(LATEST_STEP_BACK))
        priors = self._priors(study_id, study.version, study.others, history) if study.others else []
        replayed = self._replayed(reading_id, study_id, reader, history)
        with replayed.lock:
            reading = replayed.up_to(self.log, last_seq)
            if study.removed and not reading.signature:
                raise Gone("That study is no longer on the worklist.")
            versions = bool(reading.signature) + len(reading.addenda)
            yield ReadingEditor(self.archive, self.models, study, reading, priors, self.when_signed, revision, case)
        if bool(reading.signature) + len(reading.addenda) > versions:
            self._witness()
