"""What becomes of a film that comes over the network, whether it was pushed or asked for."""

import secrets
import shutil
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from enum import StrEnum, auto
from typing import BinaryIO, NamedTuple

import sqlalchemy as sa
from pydantic import BaseModel
from pydicom import uid

from core.audit.details import Action, RefusedFile
from core.audit.events import Entry
from core.errors import HilumError, Unavailable
from core.folders import create_private
from core.imaging.files import File
from core.imaging.radiograph import Header, Refusal, RefusalCode
from core.inference.encoder_thread import on_encoder_thread
from core.inference.films import NOT_A_CHEST, analyse_films
from core.pacs.copies import restore_dropped
from core.pacs.jobs import fresh_job
from core.reading.room import ReadingRoom
from core.store.pacs_tables import awaited_films, prior_searches, received_studies
from core.store.schema import studies
from core.studies.intake import put_on_worklist

FILM_CLASSES = (
    uid.ComputedRadiographyImageStorage,
    uid.DigitalXRayImageStorageForPresentation,
    uid.SecondaryCaptureImageStorage,
)
_RESERVE_BYTES = 256 * 2**20
_AWAIT_SECONDS = 600


class Purpose(StrEnum):
    PUSH = auto()
    SEARCH = auto()
    OPEN = auto()
    PRIORS = auto()
    RECALL = auto()
    REPORT = auto()
    DROP = auto()


class Errand(NamedTuple):
    """Who wants something of the PACS, and why."""

    reader: str
    purpose: Purpose
    study: str = ""  # the one that it is for
    logged_failure: str = ""  # a retry that fails in the same way is not logged again


class Outcome(BaseModel):
    study: str = ""
    refusal: str = ""


def add_once(connection: sa.Connection, table: sa.Table, study_id: str, row: dict[str, object]) -> None:
    """Unless the study has its row already, or was removed meanwhile."""
    lacking = sa.exists().where(studies.c.id == study_id, ~sa.exists().where(table.c.study == study_id))
    if connection.scalar(sa.select(lacking)):
        connection.execute(table.insert(), row | {"study": study_id})


class Arrivals:
    def __init__(self, room: ReadingRoom, wants_priors: bool) -> None:
        self._room, self._wants_priors = room, wants_priors
        self._decoding = threading.Lock()  # one film at a time, however many senders there are

    @contextmanager
    def awaiting(self, instance_uid: str, errand: Errand) -> Iterator[Callable[[], Outcome]]:
        """Gives the function that says what has become of the film, on whichever server it arrived."""
        database, now = self._room.database, time.time()
        this = awaited_films.c.request == (request := secrets.token_hex(8))
        row = {"instance": self._room.log.pseudonym("I", instance_uid), "until": now + _AWAIT_SECONDS, "answer": {}}
        with database.writing() as connection:
            connection.execute(awaited_films.delete().where(awaited_films.c.until < now))
            connection.execute(
                awaited_films.insert(), row | {"request": request, "reader": errand.reader, "purpose": errand.purpose}
            )

        def outcome() -> Outcome:
            with database.reading() as connection:
                return Outcome.model_validate(connection.scalar(sa.select(awaited_films.c.answer).where(this)) or {})

        try:
            yield outcome
        finally:
            with database.writing() as connection:
                connection.execute(awaited_films.delete().where(this))

    def _claim(self, awaited: sa.ColumnElement[bool]) -> Errand | None:
        """Each request explains one arrival. So a film that is pushed while it is fetched as a prior is still work."""
        unclaimed = sa.select(awaited_films).where(awaited, awaited_films.c.purpose != "")
        with self._room.database.writing() as connection:
            if (row := connection.execute(unclaimed).first()) is None:
                return None
            connection.execute(awaited_films.update().where(awaited_films.c.request == row.request), {"purpose": ""})
        return Errand(row.reader, Purpose(row.purpose))

    def receive(self, sender: str, instance_uid: str, write: Callable[[BinaryIO], None]) -> None:
        """A film at the DICOM port. It may answer a C-MOVE, and is then taken in for whoever asked."""
        database, outcome, pseudonym = self._room.database, Outcome(), self._room.log.pseudonym("I", instance_uid)
        awaited = (awaited_films.c.instance == pseudonym) & (awaited_films.c.until > time.time())
        asked = database.fetch(sa.select(awaited_films).where(awaited))
        try:
            outcome.study = self.take((self._claim(awaited) if asked else None) or Errand(sender, Purpose.PUSH), write)
        except Refusal as refusal:
            outcome.refusal = refusal.cause
            raise
        finally:
            if asked:
                with database.writing() as connection:
                    connection.execute(awaited_films.update().where(awaited), {"answer": outcome.model_dump()})

    def take(self, errand: Errand, write: Callable[[BinaryIO], None]) -> str:
        """Returns the film's study once it is on the disk and in the log. Raises if it is not."""
        try:
            self._require_space()
            with self._room.archive.scratch.folder() as folder:
                file = File("Received film", folder / "film", chosen=True)
                with self._logging_refusal(errand):
                    with create_private(file.path) as stream:
                        write(stream)
                    header = file.peek()
                    study_id = restore_dropped(self._room.archive, file, header, errand.purpose is Purpose.RECALL)
                    if not study_id and errand.purpose is not Purpose.OPEN:  # that is kept, as an upload is
                        self._require_chest(file, header)
                named = replace(file, name=f"Received {header.projection} film") if header.tagged_view else file
                study_id = study_id or self._take_in(errand, named)
        except OSError as error:
            raise Unavailable(f"The film cannot be stored ({error.strerror}).") from error
        self._note(study_id, errand.purpose)
        return study_id

    def _take_in(self, errand: Errand, file: File) -> str:
        with self._decoding:
            intake = self._room.take_in(errand.reader, [file], as_prior=errand.purpose is Purpose.PRIORS)
        if not intake.studies:
            raise Refusal(intake.problems[0].code or RefusalCode.DAMAGED, intake.problems[0].reason)
        return intake.studies[0].id

    def _require_space(self) -> None:
        """Films must not take the last of the disk, or nobody could sign."""
        disk = shutil.disk_usage(self._room.folder)
        if disk.free < min(_RESERVE_BYTES, disk.total // 20):
            raise Unavailable("The film cannot be stored (the disk is full).")

    @contextmanager
    def _logging_refusal(self, errand: Errand) -> Iterator[None]:
        try:
            yield
        except Refusal as refusal:
            with suppress(HilumError):
                detail = RefusedFile(reason=refusal.cause, code=refusal.code)
                self._room.log.append(Entry(errand.reader, Action.REFUSE, detail=detail))
            raise

    def _require_chest(self, file: File, header: Header) -> None:
        """Body parts are often tagged wrongly, and a capture can be anything, so for those the pixels have a say."""
        objection = file.objection()
        if objection and objection.code not in (RefusalCode.CHILD, RefusalCode.OTHER_BODY_PART):
            raise objection
        capture = header.class_uid == uid.SecondaryCaptureImageStorage and header.modality in ("OT", "SC", "")
        if capture or (objection and objection.code is RefusalCode.OTHER_BODY_PART):
            with self._decoding:
                radiograph = file.read()
                (analysis,) = on_encoder_thread(lambda: analyse_films(self._room.model, [radiograph]))
            if not analysis.chest:
                raise Refusal(RefusalCode.OTHER_BODY_PART, analysis.refusal or NOT_A_CHEST)

    def _note(self, study_id: str, purpose: Purpose) -> None:
        with self._room.database.writing() as connection:
            add_once(connection, received_studies, study_id, {"dropped_at": 0})
            if purpose not in (Purpose.PUSH, Purpose.OPEN):
                return
            put_on_worklist(connection, study_id)
            if self._wants_priors:
                # A reader who opens a study is waiting, so its priors go before a backlog's.
                add_once(connection, prior_searches, study_id, fresh_job(0 if purpose is Purpose.OPEN else None))
