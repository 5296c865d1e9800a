"""Complete the stored headers of films that came before Hilum told derived pictures and shutters apart."""

from contextlib import suppress
from dataclasses import replace

from core.errors import Damaged
from core.imaging.radiograph import Radiograph
from core.studies.archive import Archive
from core.studies.study import StoredFilm, StoredStudy, get_study, save_record

_PICTURE_TAGS = ("kind", "source_uid", "acquired", "decubitus", "shutter")


def _completed(film: StoredFilm, radiograph: Radiograph) -> StoredFilm:
    header = replace(film.header, **{tag: getattr(radiograph.header, tag) for tag in _PICTURE_TAGS})
    return film.model_copy(update={"header": header, "fingerprint": radiograph.fingerprint()})


def complete_old_films(archive: Archive, study: StoredStudy) -> StoredStudy:
    """Such a film has no fingerprint. A migration cannot decode every film, so each is done when it is next needed."""
    completed = []
    for film in study.held:
        with suppress(Damaged):
            if not film.fingerprint:
                completed.append(_completed(film, archive.radiograph(film.sha256, fetch=False)))
    if not completed:
        return study
    with archive.database.writing() as connection:
        stored = get_study(connection, study.id)
        if stored.films == study.films:
            save_record(connection, stored.with_films(completed))
    return study.with_films(completed)
