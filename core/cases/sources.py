"""A data folder's signed readings and case sets, as labelled studies."""

from core.cases.case import Case, Picture
from core.errors import Damaged, HilumError
from core.imaging.radiograph import View
from core.reading.signed_labels import labelled_studies
from core.studies.archive import Archive
from core.studies.cases import StoredCase, cases_of, get_set
from core.studies.dropped import film_file


def _picture(archive: Archive, study_id: str, sha256: str, view: View) -> Picture:
    try:
        return Picture(film_file(archive.database, archive.files, sha256, None), view)
    except Damaged as error:
        raise Damaged(f"Study {study_id}: {error}") from error


def signed_cases(archive: Archive, latest: int) -> list[Case]:
    """In the order of signing. The report is the signed findings, without the reader's own words."""
    return [
        Case(
            id=study.id,
            patient=study.patient,
            split="",
            pictures=[_picture(archive, study.id, film.sha256, View(str(film.view))) for film in study.films],
            diagnoses={name: int(found) for name, found in study.diagnoses.items() if found is not None},
            signs=study.signs,
            report="; ".join(study.found),
        )
        for study in list(labelled_studies(archive))[-latest:]
    ]


def _as_case(archive: Archive, stored: StoredCase) -> Case:
    study = archive.study(stored.study)
    header = next((film.header for film in study.held if film.header.tagged_view is not View.LATERAL), study.header)
    subgroups = {"projection": header.projection, "sex": header.sex}
    return Case(
        id=str(stored.number),
        patient=str(stored.patient),
        split=stored.split,
        pictures=[
            _picture(archive, study.id, film.sha256, film.header.tagged_view or View.FRONTAL) for film in study.held
        ],
        diagnoses={name: int(present) for name, present in stored.key.diagnoses.items()},
        signs=stored.key.signs,
        report=stored.key.report,
        subgroups={name: value for name, value in subgroups.items() if value},
        age=header.age_years,
    )


def stored_cases(archive: Archive, name: str) -> list[Case]:
    with archive.database.reading() as connection:
        if not get_set(connection, name).ready:
            raise HilumError(f"The case set '{name}' is incomplete. Remove it, and add it again.")
        stored = cases_of(connection, name)
    return [_as_case(archive, each) for each in stored]
