"""Send each version of a report, once the PACS has said that it holds the study as it was signed."""

from contextlib import suppress

import sqlalchemy as sa
from pydicom import Dataset

from core.audit.details import Action, Exchange
from core.audit.events import Entry
from core.errors import HilumError
from core.pacs.arrivals import Errand, Purpose
from core.pacs.jobs import Jobs, State
from core.pacs.outbox import IN_TURN
from core.pacs.peer import Instance, NotAccepted, PacsError, Unreachable, is_of_one_request
from core.pacs.reconciling import Reconciler
from core.pacs.remote import Remote
from core.reports.report import load_report
from core.store.database import Row
from core.store.pacs_tables import outbox
from core.studies.archive import Archive
from core.studies.changes import HOLDINGS
from core.studies.record import Holding
from core.studies.study import StoredStudy, stored_version

_FROM_FILES = "This study was loaded from files, and the PACS does not hold it under this patient."
_UNASKED = "This study was loaded from files, and the PACS cannot be asked whose it is."
_OTHER_DETAILS = "It was signed under details that the PACS no longer has. Its reader must amend it."
_WITHDRAWN_FILM = "The PACS has withdrawn a film since it was signed. Its reader must amend it."


def outdated(study: StoredStudy, seq: int) -> str:
    """Why the version of a report that event `seq` made must not go as it is."""
    if study.details_changed_since(seq):
        return _OTHER_DETAILS
    return _WITHDRAWN_FILM if study.retracted_since(seq) else ""


def can_insist(study: StoredStudy) -> bool:
    """Whether a reader may send a report that makes a new study in the PACS. It must never bring back a deleted one."""
    unknown = study.record.holding in (Holding.ABSENT, Holding.UNKNOWN)
    return unknown and not any(film.networked for film in study.films)


class _Changed(Exception):
    """The report was stopped, or its study changed, after the PACS was asked."""


class Sender:
    def __init__(self, archive: Archive, remote: Remote, reconciler: Reconciler | None) -> None:
        """`reconciler` is None for a store that answers no queries."""
        self._archive, self._remote, self._reconciler = archive, remote, reconciler
        self.jobs = Jobs(archive.database, outbox, IN_TURN)

    def work(self) -> bool:
        return self.jobs.work(self._send)

    def _send(self, job: Row) -> None:
        from core.reports.encapsulated import pdf_document
        from core.reports.sr import sr_document

        archive, errand = self._archive, Errand(job.reader, Purpose.REPORT, job.study, job.note)
        sent: dict[str, str] = {}  # the UID of each kind of object
        try:
            study = self._reconciler.reconcile(errand) if self._reconciler else archive.study(job.study)
            if obstacle := self._obstacle(job, study):
                with archive.database.writing() as connection:
                    self.jobs.settle(connection, job, *obstacle)
                return
            report = load_report(archive, job.study, job.reading, upto=job.seq)
            self._store_each(job, errand, study, {"SR": sr_document(report), "PDF": pdf_document(report)}, sent)
        except _Changed:
            with archive.database.writing() as connection:
                self.jobs.settle(connection, job, State.WAITING, wait=0)
                if sent:
                    archive.log.append_in(connection, self._event(job, sent, "It was held back on its way."))
            return
        except HilumError as error:
            if isinstance(error, PacsError) and is_of_one_request(error) and not (sent or job.offered):
                with archive.database.writing() as connection:  # the PACS has said no, so it has none of it
                    connection.execute(outbox.update().where(outbox.c.seq == job.seq), {"offered": False})
            if str(error) != job.note:
                archive.log.append(self._event(job, sent, str(error)))
            raise
        note = "" if len(sent) == 2 else f"The PACS took only the {next(iter(sent))}."
        with archive.database.writing() as connection:
            unfinished = outbox.update().where(outbox.c.seq == job.seq, outbox.c.state != State.DONE)
            if connection.execute(unfinished, {"state": State.DONE, "note": note}).rowcount:
                archive.log.append_in(connection, self._event(job, sent, ""))

    def _event(self, job: Row, sent: dict[str, str], failure: str) -> Entry:
        detail = Exchange(
            peer=self._remote.name,
            purpose=Purpose.REPORT,
            count=len(sent),
            signed=job.seq,
            objects=list(sent.values()),
            failure=failure,
        )
        return Entry(job.reader, Action.SEND, job.study, job.reading, detail)

    def _obstacle(self, job: Row, study: StoredStudy) -> tuple[State, str] | None:
        """What becomes of a version that cannot go now, and why."""
        versions = sa.select(outbox).where(outbox.c.study == job.study, outbox.c.reading == job.reading)
        rows = self._archive.database.fetch(versions)
        if why := outdated(study, job.seq):
            # An addendum holds the whole report, so nothing is lost with the versions before it.
            amended = any(row.seq > job.seq and not outdated(study, row.seq) for row in rows)
            return (State.REPLACED, "") if amended else (State.WITHHELD, why)
        if can_insist(study):
            if any(row.insisted for row in rows):
                return None
            return State.WITHHELD, _FROM_FILES if self._reconciler else _UNASKED
        if self._reconciler is None or study.record.holding is Holding.HELD:
            return None
        return State.WITHHELD, HOLDINGS[study.record.holding]

    def _store_each(
        self, job: Row, errand: Errand, study: StoredStudy, documents: dict[str, Dataset], sent: dict[str, str]
    ) -> None:
        """A PACS that takes only one of the two kinds gets that one."""
        refusals = []
        for kind, document in documents.items():
            self._offer(job, study)
            try:
                self._store(errand, document)
                sent[kind] = str(document.SOPInstanceUID)
            except NotAccepted as refusal:
                refusals.append(refusal)
        if not sent:
            raise refusals[0]

    def _offer(self, job: Row, study: StoredStudy) -> None:
        """Note that the PACS may have the report from now on, so that a correction finds it even after a crash."""
        with self._archive.database.writing() as connection:
            going = outbox.update().where(outbox.c.seq == job.seq, outbox.c.state == State.WAITING)
            if stored_version(connection, study.id) != study.version:
                raise _Changed
            if not connection.execute(going, {"offered": True}).rowcount:
                raise _Changed

    def _store(self, errand: Errand, document: Dataset) -> None:
        """Some refuse what they hold already, as after a crash between sending and noting it."""
        try:
            self._remote.peer.store(document)
        except (Unreachable, NotAccepted):
            raise
        except PacsError as refusal:
            instance = Instance(document.StudyInstanceUID, document.SeriesInstanceUID, document.SOPInstanceUID)
            with suppress(PacsError):
                if self._reconciler and self._remote.holds(errand._replace(logged_failure=str(refusal)), [instance]):
                    return
            raise
