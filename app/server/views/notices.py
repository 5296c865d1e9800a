"""What a reader must know of the open study besides its films: changes in the PACS, and colleagues' work."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

import sqlalchemy as sa

from core.audit.details import EarlierReport
from core.audit.log import AuditLog
from core.documents import Document
from core.imaging.patient_details import DETAILS, differing_details
from core.imaging.radiograph import Header
from core.pacs.outbox import misfiled
from core.reading.clearance import earlier_reports
from core.reading.refiling import amendment_text, last_version
from core.studies.changes import HOLDINGS
from core.studies.passed_over import missing_films
from core.studies.patients import readable_name
from core.studies.record import AlertKind, Holding
from core.studies.study import StoredStudy
from core.studies.twins import twins_of
from core.studies.worklist import Status, WorklistEntry

_ALERTS = {
    AlertKind.DETAILS: "The PACS now has other patient details for this study.",
    AlertKind.LATE_FILM: "A film arrived after this study was signed. Add an addendum, or dismiss this.",
    AlertKind.WITHDRAWN_FILM: "A film was withdrawn after this study was signed. Add an addendum, or dismiss this.",
    AlertKind.MOVED_PRIOR: (
        "A prior that was compared with this study is no longer filed under this patient, "
        "so it may show someone else. Check what the report says of the comparison."
    ),
}
_ANSWERS = {AlertKind.DETAILS: "Confirm the new details", AlertKind.MOVED_PRIOR: "I have checked it"}
MISFILED = (
    "A report by {reader} went to the PACS for {former}. "
    "Check that it is in no other patient's record, and tell whoever may have read it there."
)


class Answer(Document):
    """What a notice's button does."""

    label: str
    kind: Literal["alert", "amend", "second_report", "close_task", "open"]
    about: str = ""  # the kind of alert, the signer, the reading or the study
    upto: int = 0  # the last alert that was shown, or the study's version
    question: str = ""  # to confirm first


class ChangedDetail(Document):
    name: str
    before: str
    now: str
    changed: bool


class Notice(Document):
    text: str
    urgent: bool = True
    details: list[ChangedDetail] = []
    answer: Answer | None = None


class StudyNotices(Document):
    study: str
    notices: list[Notice]
    signed_by: list[str]  # colleagues whose reports the reader's would follow


def _shown(header: Header, field: str) -> str:
    return readable_name(header) if field == "patient_name" else str(getattr(header, field))


def _side_by_side(before: Header, now: Header) -> list[ChangedDetail]:
    """The name and the id stand there even if they are the same. A UID tells a reader nothing."""
    differing = differing_details(before, now)
    fields = [field for field in DETAILS if field in differing or field in ("patient_name", "patient_id")]
    return [
        ChangedDetail(
            name=DETAILS[field], before=_shown(before, field), now=_shown(now, field), changed=field in differing
        )
        for field in fields
        if field != "study_uid" or differing == ["study_uid"]
    ]


def whose(header: Header) -> str:
    return ", ".join(filter(None, [readable_name(header), header.patient_id])) or "no name"


@dataclass(frozen=True)
class _Notices:
    connection: sa.Connection
    log: AuditLog
    reader: str
    entry: WorklistEntry

    @property
    def study(self) -> StoredStudy:
        return self.entry.study

    def alerts(self) -> Iterator[Notice]:
        for kind, text in _ALERTS.items():
            if alerts := self.study.record.alerts_of(kind):
                answer = Answer(label=_ANSWERS.get(kind, "Dismiss"), kind="alert", about=kind, upto=alerts[-1].seq)
                details = self._details_since(alerts[0].seq - 1) if kind is AlertKind.DETAILS else []
                flags = self._flags() if kind is AlertKind.LATE_FILM else ""
                yield Notice(text=text + flags, details=details, answer=answer)

    def _flags(self) -> str:
        """A signed reading keeps its numbers, so only the triage has read the late film."""
        triage = self.entry.triage
        if self.entry.status is not Status.SIGNED or not (triage and triage.flagged):
            return ""
        return f" With it, the model flags: {'; '.join(flag.name for flag in triage.flagged)}."

    def _details_since(self, seq: int) -> list[ChangedDetail]:
        return _side_by_side(self.study.patient_at(seq), self.study.header)

    def amendment(self, version: int) -> Iterator[Notice]:
        """Offered once the alerts are answered that an amendment would not speak of."""
        study = self.study
        if any(alert.kind is not AlertKind.WITHDRAWN_FILM for alert in study.record.alerts):
            return
        if text := amendment_text(self.connection, study, version):
            question = f"Add this amendment to your report, for {whose(study.header)}? It cannot be changed. “{text}”"
            answer = Answer(label="Amend my report", kind="amend", upto=study.version, question=question)
            if study.details_changed_since(version):
                text = "You signed your report under the former details."
                yield Notice(text=text, details=self._details_since(version), answer=answer)
            else:
                yield Notice(text="You signed your report before a film was withdrawn.", answer=answer)

    def tasks(self) -> Iterator[Notice]:
        for report in misfiled(self.connection, self.study.id):
            former = whose(self.study.patient_at(report.seq))
            question = f"Close this task? Do so once the report that was sent for {former} has been dealt with."
            answer = Answer(label="Close the task", kind="close_task", about=report.reading, question=question)
            yield Notice(text=MISFILED.format(reader=report.reader, former=former), answer=answer)

    def films(self) -> Iterator[Notice]:
        study, holding = self.study, self.study.record.holding
        expected = holding is not Holding.ABSENT or any(film.networked for film in study.films)
        if holding not in (Holding.UNKNOWN, Holding.HELD) and expected:
            yield Notice(text=f"{HOLDINGS[holding]} No report is sent while that is so.")
        for cause in dict.fromkeys(missing_films(self.connection, study.source)):
            yield Notice(text=f"An image of this study was left out: {cause}. A view may be missing.")
        withdrawn = (film.withdrawal.why for film in study.films if film.withdrawal and film.is_retracted)
        for why in dict.fromkeys(withdrawn):
            yield Notice(text=f"A film is no longer shown or read: {why}.", urgent=False)
        for twin in twins_of(self.connection, study)[:2]:
            answer = Answer(label="Open that study", kind="open", about=twin.id)
            yield Notice(text=f"The same picture is also in another study, of {whose(twin.header)}.", answer=answer)

    def colleagues(self, reports: list[EarlierReport], has_signed: bool) -> Iterator[Notice]:
        """What a colleague has found is shown only after the reader's own signature."""
        for report in reports:
            text = f"{report.reader} signed this study on {report.time[:16].replace('T', ' ')} UTC."
            if not has_signed:
                yield Notice(text=f"{text} Yours would be a second report.")
                continue
            impression = (self.log.record(report.event) or {}).get("text", {}).get("impression", "")
            if report.reader in self.entry.followed_by:
                answer = Answer(label="I have seen it", kind="second_report", about=report.reader)
                yield Notice(text=f"A second report follows yours. {text} Impression: {impression}", answer=answer)
            else:
                yield Notice(text=f"{text} Impression: {impression}", urgent=False)
        if viewers := self.entry.viewers:
            yield Notice(text=f"Also open now with {', '.join(viewers)}.", urgent=False)


def study_notices(connection: sa.Connection, log: AuditLog, reader: str, entry: WorklistEntry) -> StudyNotices:
    study, found = entry.study, _Notices(connection, log, reader, entry)
    version = last_version(connection, study.id, reader) if study.signed else None
    reports = earlier_reports(connection, study.id, reader) if study.signed else []
    notices = [
        *found.alerts(),
        *(found.amendment(version) if version else ()),
        *found.tasks(),
        *found.films(),
        *found.colleagues(reports, bool(version)),
    ]
    signed_by = [] if version else [report.reader for report in reports]
    return StudyNotices(study=study.id, notices=notices, signed_by=signed_by)
