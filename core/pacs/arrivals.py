"""What becomes of a film that comes over the network, whether it was pushed or asked for."""

import secrets
import shutil
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from enum import StrEnum, auto
from typing import BinaryIO, NamedTuple, Self

import sqlalchemy as sa
from pydantic import BaseModel
from pydicom import uid

from core.audit.details import Action, RefusedFile
from core.audit.events import Entry
from core.errors import HilumError, Unavailable
from core.folders import create_private
from core.imaging.files import File
from core.imaging.radiograph import Header, Refusal, RefusalCode
from core.imaging.rejections import RejectionNote
from core.inference.encoder_thread import on_encoder_thread
from core.inference.films import NOT_A_CHEST, analyse_films
from core.pacs.copies import restore_dropped
from core.pacs.jobs import add_once, fresh_job, want
from core.pacs.peer import PacsError
from core.reading.room import ReadingRoom
from core.store.pacs_tables import awaited_films, listed_studies, pacs_checks, prior_searches, received_studies
from core.studies.changes import studies_under
from core.studies.intake import Intake, put_on_worklist, take_in
from core.studies.placement import Origin
from core.studies.twins import twins_of

FILM_CLASSES = (
    uid.ComputedRadiographyImageStorage,
    uid.DigitalXRayImageStorageForPresentation,
    uid.SecondaryCaptureImageStorage,
)
AUTOMATIC = "hilum:pacs"  # no account can have this name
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
    CHECK = auto()
    CATCH_UP = auto()


_WORK = (Purpose.PUSH, Purpose.OPEN, Purpose.CATCH_UP)  # these put a study on the worklist


class Errand(NamedTuple):
    """Who wants something of the PACS, and why."""

    reader: str
    purpose: Purpose
    study: str = ""  # the one that it is for
    logged_failure: str = ""  # a retry that fails in the same way is not logged again


class Outcome(BaseModel):
    arrived: bool = False
    study: str = ""  # empty for a rejection note, and for a film that one has rejected
    refusal: str = ""
    code: RefusalCode | None = None

    @classmethod
    def of(cls, refusal: Refusal) -> Self:
        return cls(arrived=True, refusal=refusal.cause, code=refusal.code)


class NotDelivered(PacsError):
    """The PACS has said that it would send a film, and none has come."""


class Arrivals:
    def __init__(self, room: ReadingRoom, wants_priors: bool, wants_checks: bool = False) -> None:
        self._room, self._wants_priors, self._wants_checks = room, wants_priors, wants_checks
        self._decoding = threading.Lock()  # one film at a time, however many senders there are

    def require_ready(self) -> None:
        """Raises if a film could not be stored now."""
        self._require_space()
        self._room.archive.require_ready()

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

        late = False
        try:
            yield outcome
        except NotDelivered:
            late = True  # it may still come, and must then be taken for what it was asked for
            raise
        finally:
            if not late:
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
            errand = self._claim(awaited) if asked else None
            outcome = Outcome(arrived=True, study=self.take(errand or Errand(sender, Purpose.PUSH), write))
        except Refusal as refusal:
            outcome = Outcome.of(refusal)
            raise
        finally:
            if asked:
                with database.writing() as connection:
                    connection.execute(awaited_films.update().where(awaited), {"answer": outcome.model_dump()})

    def take(self, errand: Errand, write: Callable[[BinaryIO], None]) -> str:
        """Returns the film's study once it is on the disk and in the log. Raises if it is not.

        A rejection note is obeyed, and has no study. Nor has a film that one has rejected.
        """
        try:
            self._require_space()
            with self._room.archive.scratch.folder() as folder:
                file = File("Received film", folder / "film", chosen=True)
                with self._logging_refusal(errand):
                    with create_private(file.path) as stream:
                        write(stream)
                    header = self._admit(errand, file)
                named = replace(file, name=f"Received {header.projection} film") if header.tagged_view else file
                intake = self._take_in(errand, named)
        except OSError as error:
            raise Unavailable(f"The film cannot be stored ({error.strerror}).") from error
        self._note(errand.purpose, header, intake)
        if refused := next((problem for problem in intake.problems if not problem.skipped), None):
            raise Refusal(refused.code or RefusalCode.DAMAGED, refused.reason)
        return intake.studies[0].id if intake.studies else ""

    def _admit(self, errand: Errand, file: File) -> Header:
        """Raises for what is not to be stored."""
        try:
            header = file.peek()
        except RejectionNote:
            return Header()
        restored = restore_dropped(self._room.archive, file, header, errand.purpose is Purpose.RECALL)
        if not restored and errand.purpose is not Purpose.OPEN:  # that is kept, as an upload is
            self._require_chest(file, header)
        return header

    def _take_in(self, errand: Errand, file: File) -> Intake:
        origin = Origin.PUSHED if errand.purpose is Purpose.PUSH else Origin.FETCHED
        with self._decoding:
            intake = take_in(self._room.archive, errand.reader, [file], False, errand.purpose not in _WORK, origin)
        self._room.background.wake()
        return intake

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

    def _note(self, purpose: Purpose, header: Header, intake: Intake) -> None:
        source = self._room.log.pseudonym("S", header.study_uid)
        with self._room.database.writing() as connection:
            if self._wants_checks and purpose is Purpose.PUSH and intake.problems:  # a resend, or a refusal
                for study in studies_under(connection, source):
                    want(connection, pacs_checks, study.id)
            for study in intake.studies:
                add_once(connection, received_studies, study.id, {"dropped_at": 0})
                if self._wants_checks and purpose is not Purpose.CHECK:
                    for twin in twins_of(connection, study):
                        want(connection, pacs_checks, twin.id)
                if purpose in _WORK:
                    self._note_work(connection, study.id, source, waited_for=purpose is Purpose.OPEN)

    def _note_work(self, connection: sa.Connection, study_id: str, source: str, waited_for: bool) -> None:
        put_on_worklist(connection, study_id)
        if not connection.scalar(sa.select(sa.exists().where(listed_studies.c.source == source))):
            connection.execute(listed_studies.insert(), {"source": source, "state": ""})
        if self._wants_priors:
            # A reader who opens a study is waiting, so its priors go before a backlog's.
            add_once(connection, prior_searches, study_id, fresh_job(0 if waited_for else None))
