"""What a signed report says, built from its events and its films' headers. The PDF and the SR both render this."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import takewhile
from typing import Literal

import sqlalchemy as sa

from core.audit.details import (
    Action,
    Addendum,
    Checkpoint,
    Detail,
    ReportExport,
    Signature,
    SignedDiagnosis,
    SignedSign,
)
from core.audit.events import Entry, Event, Filter
from core.errors import HilumError
from core.imaging.radiograph import Header
from core.notices import WORTH_SHOWING
from core.reading.signed_text import overruled_notice, signed_sections
from core.reading.state import Reading, as_amended
from core.store.schema import events, readings
from core.studies.archive import Archive
from core.studies.study import StoredFilm, StoredStudy, patient_header

ReportFormat = Literal["pdf", "sr"]
NOT_ASSESSED = "Not assessed by the model"
NO_RESULT = "The model gave no result for this study."
MODEL_CAVEAT = "These are model estimates, not findings. Only the reader's sections are signed."
BEFORE_MEASUREMENTS = ("Indication", "Technique", "Comparison", "Findings")
_UNSIGNED = "Sign the reading before exporting its report."


@dataclass(frozen=True)
class Report:
    """One version of a report: a signature with the addenda so far. It says the same whenever it is loaded."""

    films: list[StoredFilm]
    signature: Event[Signature]
    addenda: list[Event[Addendum]]
    first_read: list[str] | None  # the names of what the reader found before seeing the model
    checkpoint: Checkpoint  # the log as it stood after the signature or the last addendum

    @property
    def patient(self) -> Header:
        return patient_header(self.films)

    @property
    def versions(self) -> list[Event[Detail]]:
        """The signature and each addendum. The last is this report."""
        return [self.signature, *self.addenda]

    @property
    def signed(self) -> Signature:
        """With the findings as this version's last addendum left them."""
        return as_amended(self.signature.detail, self.addenda)

    @property
    def images(self) -> list[Header]:
        return [film.header for film in self.films]

    @property
    def sections(self) -> list[tuple[str, str]]:
        """Headings with their text, in the report's order. Empty ones are left out, and so are the addenda."""
        written = dict(signed_sections(self.signature))
        parts = {heading: written.pop(heading, "") for heading in BEFORE_MEASUREMENTS}
        if self.signature.detail.marks_only:
            parts["Findings"] = parts["Findings"] or self._listed_marks
        parts["Measurements"] = "\n".join(self.measurements)
        parts |= written
        parts["Overruled refusal"] = overruled_notice(self.signature.detail.overruled_refusals)
        return [(heading, text) for heading, text in parts.items() if text]

    @property
    def _listed_marks(self) -> str:
        """For an old reading that was signed without sentences. Its report must stay as it was."""
        first = self.signature.detail
        marked = [f"{name}: {state.lower()}." for name, state in signed_findings(first) + signed_signs(first)]
        return "\n".join([*marked, *self.first_read_remark])

    @property
    def measurements(self) -> list[str]:
        signed = self.signature.detail
        names = {sign.id: sign.name for sign in signed.signs}
        lines = []
        for each in signed.measurements:
            subject = names.get(each.concept, "Length") if each.kind == "ruler" else "Cardiothoracic ratio"
            lines.append(f"{subject}: {each.text.removeprefix('CTR ')}{self._where(each.film)}")
        return lines

    def _where(self, sha256: str) -> str:
        if len(self.films) == 1:
            return ""
        number, film = next((n, film) for n, film in enumerate(self.films, 1) if film.sha256 == sha256)
        return f" (image {number}{film.header.projection and ', '}{film.header.projection})"

    @property
    def impression(self) -> str:
        return self.signature.text["impression"]

    @property
    def findings(self) -> list[tuple[str, str]]:
        return signed_findings(self.signed)

    @property
    def undecided(self) -> list[str]:
        return [row.name for row in self.signed.diagnoses if row.finding is None]

    @property
    def signs(self) -> list[tuple[str, str]]:
        return signed_signs(self.signed)

    @property
    def first_read_remark(self) -> list[str]:
        if self.first_read is None:
            return []
        return [f"First read, before the model was shown: {'; '.join(self.first_read) or 'no finding'}."]

    @property
    def remarks(self) -> list[str]:
        """How the reading came about, for those who look at the model's table."""
        undecided = "; ".join(name for name in self.undecided if name not in (self.first_read or ()))
        return [*self.first_read_remark, *([f"The reader made no finding on: {undecided}."] if undecided else [])]

    @property
    def model_rows(self) -> list[SignedDiagnosis]:
        """A value is None where the model showed no skill and the number is low enough to reassure."""
        if not self.signature.detail.has_result:
            return []

        def shown(row: SignedDiagnosis, value: float | None) -> float | None:
            return None if row.threshold is None and (value or 0) < WORTH_SHOWING else value

        return [
            row.model_copy(update={"model": shown(row, row.model), "current": shown(row, row.current)})
            for row in self.signed.diagnoses
        ]

    @property
    def model_limits(self) -> str:
        unseen = ", ".join(self.signature.detail.not_looked_for) or "anything outside its catalogue"
        return f"The model does not look for: {unseen}."

    @property
    def provenance(self) -> list[tuple[str, str]]:
        signed, kept = self.signature, self.checkpoint
        model = signed.detail
        return [
            ("Model", f"{model.model_name}, SHA-256 {model.model}" if model.has_result else NO_RESULT),
            ("Reading", f"{signed.reading} of study {signed.study}, signed in event {signed.seq}"),
            ("Audit checkpoint", f"log {kept.log}, count {kept.count}, head {kept.head}"),
        ]


def signed_findings(signature: Signature) -> list[tuple[str, str]]:
    """Only what the reader decided. Untouched model output never becomes a finding."""
    decided = sorted((row for row in signature.diagnoses if row.finding is not None), key=lambda row: not row.finding)
    return [(row.name, "Present" if row.finding else "Absent") for row in decided]


def signed_signs(signature: Signature) -> list[tuple[str, str]]:
    return [(sign.name, _describe_sign(sign)) for sign in signature.signs]


def _describe_sign(sign: SignedSign) -> str:
    words = f"Graded {sign.value:.0%}" if sign.setting == "graded" else sign.setting.replace("_", " ").capitalize()
    return f"{words}, {sign.side}" if sign.side else words


def signed_films(study: StoredStudy, reading: Reading) -> list[StoredFilm]:
    return [film for film in study.films if film.sha256 in reading.hashes]


def can_reference(films: Sequence[StoredFilm]) -> bool:
    """A Structured Report names its images by their UIDs."""
    headers = [film.header for film in films]
    return bool(headers) and all(h.study_uid and h.series_uid and h.instance_uid and h.class_uid for h in headers)


def load_report(archive: Archive, study_id: str, reading_id: str, upto: int | None = None) -> Report:
    """The latest version, or the one that stood after the event numbered `upto`. Logs nothing."""
    history = archive.log.events(Filter(reading=reading_id))
    reading = Reading(reading_id, study_id, "").replay(takewhile(lambda e: upto is None or e.seq <= upto, history))
    if (signature := reading.signature) is None:
        raise HilumError(_UNSIGNED)
    names = {row.id: row.name for row in signature.detail.diagnoses}
    first_read = None if reading.first_read is None else [names.get(each, each) for each in reading.first_read]
    last = max(event.seq for event in (signature, *reading.addenda))
    ((head,),) = archive.database.fetch(sa.select(events.c.hash).where(events.c.seq == last))
    checkpoint = Checkpoint(log=archive.log.id, count=last, head=head)
    films = signed_films(archive.study(study_id).as_of(last), reading)
    return Report(films, signature, reading.addenda, first_read, checkpoint)


def export_report(archive: Archive, reader: str, study_id: str, reading_id: str, format: ReportFormat) -> Report:
    """The reader's own report. The export is logged."""
    archive.study(study_id)  # one that is gone has its own error
    own = sa.select(readings.c.id).where(
        readings.c.id == reading_id, readings.c.study == study_id, readings.c.reader == reader
    )
    if not archive.database.fetch(own):
        raise HilumError(_UNSIGNED)
    report = load_report(archive, study_id, reading_id)
    if format == "sr" and not can_reference(report.films):
        raise HilumError(
            "A Structured Report must reference DICOM images by their UIDs, and this study has none. Export the PDF."
        )
    archive.log.append(Entry(reader, Action.EXPORT_REPORT, study_id, reading_id, ReportExport(format=format)))
    return report
