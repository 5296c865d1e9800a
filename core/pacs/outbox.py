"""Signed reports on their way to the PACS."""

from contextlib import suppress
from typing import NamedTuple

import sqlalchemy as sa
from pydicom import Dataset

from core.audit.details import Action, Exchange
from core.audit.events import Entry
from core.errors import HilumError
from core.imaging.identity import identity_conflict
from core.pacs.arrivals import Errand, Purpose
from core.pacs.jobs import Jobs, State, fresh_job
from core.pacs.peer import Instance, PacsError, Unreachable
from core.pacs.remote import Remote
from core.reading.state import Reading
from core.reports.report import Report, can_reference, load_report, signed_films
from core.store.database import Row
from core.store.pacs_tables import outbox, received_studies
from core.studies.archive import Archive
from core.studies.study import StoredStudy

_earlier = outbox.alias()
# An addendum names its predecessor, so it never goes before it.
_IN_TURN = ~sa.exists().where(
    _earlier.c.study == outbox.c.study,
    _earlier.c.reading == outbox.c.reading,
    _earlier.c.seq < outbox.c.seq,
    _earlier.c.state != State.DONE,
)
_UNSENT = outbox.c.state.in_([State.WAITING, State.FAILED]) & _IN_TURN
_NOT_FROM_THE_PACS = "This study was loaded from files, and the PACS does not hold it under this patient."


class Delivery(NamedTuple):
    """Of the oldest version of a report that is not sent, or else of the newest."""

    study: str
    reading: str
    reader: str
    state: State
    note: str


def _deliveries(connection: sa.Connection, *where: sa.ColumnElement[bool]) -> list[Delivery]:
    found: dict[str, Delivery] = {}
    for row in connection.execute(sa.select(outbox).where(*where).order_by(outbox.c.seq)):
        if row.reading not in found or found[row.reading].state is State.DONE:
            found[row.reading] = Delivery(row.study, row.reading, row.reader, State(row.state), row.note)
    return list(found.values())


def delivery_of(connection: sa.Connection, study_id: str, reading_id: str) -> Delivery | None:
    return next(iter(_deliveries(connection, outbox.c.study == study_id, outbox.c.reading == reading_id)), None)


def unsent(connection: sa.Connection) -> list[Delivery]:
    return _deliveries(connection, _UNSENT)


def count_unsent(connection: sa.Connection) -> dict[State, int]:
    counts = sa.select(outbox.c.state, sa.func.count()).where(_UNSENT).group_by(outbox.c.state)
    return {State(state): count for state, count in connection.execute(counts)}


def queue_report(connection: sa.Connection, study: StoredStudy, reading: Reading) -> None:
    """Each version that is not in the outbox yet. A picture without UIDs belongs to no study in a PACS."""
    if reading.signature and can_reference(signed_films(study, reading)):
        queued = set(connection.scalars(sa.select(outbox.c.seq).where(outbox.c.study == study.id)))
        row = {"study": study.id, "reading": reading.id, "reader": reading.reader, "insisted": False}
        for seq in {event.seq for event in (reading.signature, *reading.addenda)} - queued:
            connection.execute(outbox.insert(), row | fresh_job() | {"seq": seq})


def insist(connection: sa.Connection, reading_id: str) -> None:
    """Try again now. What was withheld goes whatever the PACS holds."""
    this = outbox.c.reading == reading_id
    connection.execute(outbox.update().where(this, outbox.c.state == State.WITHHELD), {"insisted": True} | fresh_job())
    connection.execute(outbox.update().where(this, outbox.c.state == State.FAILED), fresh_job())


class Outbox:
    def __init__(self, archive: Archive, remote: Remote) -> None:
        self._archive, self._remote = archive, remote
        self.jobs = Jobs(archive.database, outbox, _IN_TURN)

    def work(self) -> bool:
        return self.jobs.work(self._send)

    def _send(self, job: Row) -> None:
        from core.reports.encapsulated import pdf_document
        from core.reports.sr import sr_document

        archive, errand = self._archive, Errand(job.reader, Purpose.REPORT, job.study, job.note)
        report = load_report(archive, job.study, job.reading, upto=job.seq)
        if not self._belongs(job, errand, report):
            with archive.database.writing() as connection:
                self.jobs.settle(connection, job, State.WITHHELD, _NOT_FROM_THE_PACS)
            return
        sent: list[str] = []

        def event(failure: str) -> Entry:
            detail = Exchange(
                peer=self._remote.name,
                purpose=errand.purpose,
                count=len(sent),
                signed=job.seq,
                objects=sent,
                failure=failure,
            )
            return Entry(job.reader, Action.SEND, job.study, job.reading, detail)

        try:
            for render in (sr_document, pdf_document):
                self._store(errand, document := render(report))
                sent.append(str(document.SOPInstanceUID))
        except HilumError as error:
            if str(error) != job.note:
                archive.log.append(event(str(error)))
            raise
        with archive.database.writing() as connection:
            if self.jobs.settle(connection, job, State.DONE):
                archive.log.append_in(connection, event(""))

    def _belongs(self, job: Row, errand: Errand, report: Report) -> bool:
        """A disc from another hospital may carry an ID that is someone else's here."""
        received = sa.exists().where(received_studies.c.study == job.study)
        settled = sa.exists().where(
            outbox.c.study == job.study,
            outbox.c.reading == job.reading,
            outbox.c.insisted | (outbox.c.state == State.DONE),
        )
        if self._archive.database.fetch(sa.select(received | settled))[0][0]:
            return True
        patient = report.patient
        listed = self._remote.studies(errand, {"StudyInstanceUID": patient.study_uid}).studies
        return any(
            each.header.study_uid == patient.study_uid and not identity_conflict([each.header, patient])
            for each in listed
        )

    def _store(self, errand: Errand, document: Dataset) -> None:
        """Some refuse what they hold already, as after a crash between sending and noting it."""
        try:
            self._remote.peer.store(document)
        except Unreachable:
            raise
        except PacsError as refusal:
            instance = Instance(document.StudyInstanceUID, document.SeriesInstanceUID, document.SOPInstanceUID)
            with suppress(PacsError):
                if self._remote.holds(errand._replace(logged_failure=str(refusal)), [instance]):
                    return
            raise
