"""What a signed report says, built from its events and its films' headers. The PDF and the SR both render this."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import sqlalchemy as sa

from core.audit.details import Action, Checkpoint, Detail, ReportExport, Signature, SignedDiagnosis, SignedSign
from core.audit.events import Entry, Event
from core.errors import HilumError
from core.imaging.radiograph import Header
from core.notices import WORTH_SHOWING
from core.reading.state import Reading
from core.store.schema import readings
from core.studies.archive import Archive
from core.studies.study import StoredFilm, StoredStudy, patient_header

ReportFormat = Literal["pdf", "sr"]
NOT_ASSESSED = "Not assessed by the model"
MODEL_CAVEAT = "These are model estimates, not findings. Only the reader's sections are signed."


@dataclass(frozen=True)
class Report:
    patient: Header
    images: list[Header]
    signature: Event[Signature]
    addenda: list[Event[Detail]]
    first_read: list[str] | None  # the names of what the reader found before seeing the model
    checkpoint: Checkpoint

    @property
    def impression(self) -> str:
        return self.signature.text["impression"]

    @property
    def findings(self) -> list[tuple[str, str]]:
        return signed_findings(self.signature.detail)

    @property
    def undecided(self) -> list[str]:
        return [row.name for row in self.signature.detail.diagnoses if row.finding is None]

    @property
    def signs(self) -> list[tuple[str, str]]:
        return signed_signs(self.signature.detail)

    @property
    def remarks(self) -> list[str]:
        """What stands under the findings."""
        first = self.first_read
        undecided = [name for name in self.undecided if name not in (first or ())]
        return [
            *(
                [f"First read, before the model was shown: {'; '.join(first) or 'no finding'}."]
                if first is not None
                else []
            ),
            *([f"The reader made no finding on: {'; '.join(undecided)}."] if undecided else []),
        ]

    @property
    def model_rows(self) -> list[SignedDiagnosis]:
        """A value is None where the model showed no skill and the number is low enough to reassure."""

        def shown(row: SignedDiagnosis, value: float | None) -> float | None:
            return None if row.threshold is None and (value or 0) < WORTH_SHOWING else value

        return [
            row.model_copy(update={"model": shown(row, row.model), "current": shown(row, row.current)})
            for row in self.signature.detail.diagnoses
        ]

    @property
    def provenance(self) -> list[tuple[str, str]]:
        signed, kept = self.signature, self.checkpoint
        return [
            ("Model", f"{signed.detail.model_name}, SHA-256 {signed.detail.model}"),
            (
                "The model does not look for",
                ", ".join(signed.detail.not_looked_for) or "anything outside its catalogue",
            ),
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


def export_report(archive: Archive, reader: str, study_id: str, reading_id: str, format: ReportFormat) -> Report:
    """Log the export, and give the report with the checkpoint of that moment."""
    study, reading = archive.study(study_id), Reading(reading_id, study_id, reader)
    own = sa.select(readings.c.id).where(
        readings.c.id == reading_id, readings.c.study == study_id, readings.c.reader == reader
    )
    signature = reading.catch_up(archive.log).signature if archive.database.fetch(own) else None
    if signature is None:
        raise HilumError("Sign the reading before exporting its report.")
    films = signed_films(study, reading)
    if format == "sr" and not can_reference(films):
        raise HilumError(
            "A Structured Report must reference DICOM images by their UIDs, and this study has none. Export the PDF."
        )
    names = {row.id: row.name for row in signature.detail.diagnoses}
    first_read = None if reading.first_read is None else [names.get(each, each) for each in reading.first_read]
    record = archive.log.append(Entry(reader, Action.EXPORT_REPORT, study_id, reading_id, ReportExport(format=format)))
    images, checkpoint = [film.header for film in films], Checkpoint(**record["checkpoint"])
    return Report(patient_header(films), images, signature, reading.addenda, first_read, checkpoint)
