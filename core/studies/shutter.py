"""Lift a film's display shutter.

The film is stored once more without it, and takes the other's place. So the viewer, the model, measurements and a
replay all go by a file's hash, as they do for any film.
"""

from dataclasses import replace
from io import BytesIO

from core.errors import HilumError
from core.imaging.dicom import without_shutter
from core.imaging.files import File
from core.imaging.radiograph import Shutter
from core.store.films import StagedFile, stage
from core.studies.archive import Archive
from core.studies.changes import StudyChange
from core.studies.dropped import film_file
from core.studies.record import Cause
from core.studies.study import StoredFilm, StoredStudy, get_study


def _shown_film(study: StoredStudy, sha256: str) -> StoredFilm | None:
    """None if its shutter has been moved already, as by the first half of a double click."""
    if sha256 not in study.stored_hashes:
        raise HilumError("That image is not part of the study.")
    return study.film(sha256) if sha256 in study.hashes else None


def lift_shutter(archive: Archive, reader: str, study_id: str, sha256: str) -> None:
    if (film := _shown_film(archive.study(study_id), sha256)) is None:
        return
    if film.header.shutter not in (Shutter.OVER_BORDER, Shutter.OVER_ANATOMY):
        raise HilumError("That image has no shutter.")
    with File(film.name, film_file(archive.database, archive.files, sha256, archive.recall)).open() as original:
        content = without_shutter(original)
    with archive.scratch.folder() as scratch:
        staged = stage(BytesIO(content), scratch)
        notes = File(film.name, staged.path).read().notes
        _store_lifted(archive, reader, study_id, sha256, staged, notes)


def _store_lifted(
    archive: Archive, reader: str, study_id: str, sha256: str, staged: StagedFile, notes: tuple[str, ...]
) -> None:
    with archive.database.writing() as connection:
        change = StudyChange(connection, archive.log, reader, get_study(connection, study_id))
        if film := _shown_film(change.study, sha256):
            header = replace(film.header, shutter=Shutter.LIFTED)
            change.add_film(film.model_copy(update={"sha256": staged.sha256, "header": header, "notes": notes}))
            change.withdraw([sha256], Cause.SHUTTER, f"its shutter was lifted, which gave image {staged.sha256}")
            change.save()
            archive.files.place(staged)


def lower_shutter(archive: Archive, reader: str, study_id: str, sha256: str) -> None:
    """Show the film again as it came."""
    with archive.database.writing() as connection:
        change = StudyChange(connection, archive.log, reader, get_study(connection, study_id))
        if (lifted := _shown_film(change.study, sha256)) is None:
            return
        originals = [
            film.sha256
            for film in change.study.films
            if film.withdrawal and film.withdrawal.cause is Cause.SHUTTER and film.fingerprint == lifted.fingerprint
        ]
        if lifted.header.shutter is not Shutter.LIFTED or not originals:
            raise HilumError("That image has no shutter that was lifted.")
        change.update_film(originals[0], withdrawal=None)
        change.withdraw([sha256], Cause.SHUTTER, "its shutter was lowered again")
        change.save()
