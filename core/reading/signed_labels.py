"""What readers have signed, as labels. Only what a reader set or decided is one."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from operator import itemgetter

import sqlalchemy as sa

from core.audit.details import PredictedFilm, Signature, TaughtSign
from core.imaging.identity import has_real_id
from core.inference.edits import Setting, Values
from core.reading.state import Reading
from core.reading.taught_signs import teachings
from core.store.schema import CLINICAL, readings, studies
from core.studies.archive import Archive
from core.studies.dropped import absent_films


@dataclass(frozen=True)
class LabelledStudy:
    id: str
    patient: str  # a pseudonym of the patient id alone, so that another spelling of the name is no other patient
    films: list[PredictedFilm]  # those that the model read and the data folder still holds
    diagnoses: dict[str, bool | None]
    signs: Values
    found: list[str]  # as the worklist words it, so without free text


def _last_signed(archive: Archive) -> list[tuple[int, Reading, Signature]]:
    query = sa.select(readings).join(studies).where(readings.c.signed, ~studies.c.removed, CLINICAL)
    by_study: dict[str, list[tuple[int, Reading, Signature]]] = {}
    for row in archive.database.fetch(query):
        reading = Reading(row.id, row.study, row.reader).catch_up(archive.log)
        if (signature := reading.signature) and (signed := reading.signed):
            by_study.setdefault(row.study, []).append((signature.seq, reading, signed))
    return sorted((max(signed, key=itemgetter(0)) for signed in by_study.values()), key=itemgetter(0))


def _unreported(taught: Sequence[tuple[int, TaughtSign]], seq: int, signature: Signature) -> Values:
    """A taught sign is absent where a later report is silent on it. Nobody denies a rare sign on every film."""
    at_signing = {sign.id: sign for taught_at, sign in taught if taught_at < seq}
    said = {row.finding.id for row in signature.findings}
    return {name: 0.0 for name, sign in at_signing.items() if not sign.withdrawn and name not in said}


def labelled_studies(archive: Archive) -> Iterator[LabelledStudy]:
    """In the order of each one's last signature, which counts. A study with no film that the model read is left out."""
    absent = absent_films(archive.database, archive.files)
    taught = list(teachings(archive.log))
    for seq, reading, signature in _last_signed(archive):
        study = archive.study(reading.study)
        usable = set(signature.images) & set(study.hashes) - absent
        # A film that the model refused may be inverted, sideways or no chest at all, whoever overruled that.
        if films := [film for film in reading.films if film.sha256 in usable and not film.overruled]:
            patient_id = study.header.patient_id
            signs = {sign.id: sign.value for sign in signature.signs if sign.setting != Setting.CANNOT_ASSESS}
            yield LabelledStudy(
                id=study.id,
                patient=archive.log.pseudonym("P", patient_id if has_real_id(patient_id) else study.id),
                films=films,
                diagnoses={row.id: signature.answers.get(row.id) for row in signature.diagnoses},
                signs=_unreported(taught, seq, signature) | signs,
                found=signature.found,
            )
