"""Recognise the PACS's copy of a dropped film, and put it where the archive finds it."""

import sqlalchemy as sa

from core.folders import sync_folder
from core.imaging.files import File
from core.imaging.radiograph import Header, Refusal, RefusalCode
from core.store.films import stage
from core.store.pacs_tables import dropped_films, received_studies
from core.store.schema import films, studies
from core.studies.archive import Archive
from core.studies.dropped import copy_path


def restore_dropped(archive: Archive, file: File, header: Header, required: bool) -> str:
    """The study of the dropped film that this file is, or "". Its pixels must be those that were read."""
    same_study = studies.c.source == archive.log.pseudonym("S", header.study_uid)
    its_film = (films.c.study == dropped_films.c.study) & (films.c.sha256 == dropped_films.c.sha256)
    query = sa.select(dropped_films, films.c.header).select_from(dropped_films).join(studies).join(films, its_film)
    rows = archive.database.fetch(query.where(same_study, films.c.held))
    dropped = [row for row in rows if row.header["instance_uid"] == header.instance_uid]
    pixels = file.pixel_digest() if dropped else ""
    if (film := next((row for row in dropped if row.pixels == pixels), None)) is None:
        if required:
            raise Refusal(RefusalCode.DAMAGED, "its pixels are not those of the film that was dropped")
        return ""
    with file.path.open("rb") as source:
        staged = stage(source, file.path.parent)
    target = copy_path(archive.files, film.sha256)
    with archive.database.writing() as connection:
        connection.execute(dropped_films.update().where(dropped_films.c.sha256 == film.sha256), {"copy": staged.sha256})
        connection.execute(received_studies.update().where(received_studies.c.study == film.study), {"dropped_at": 0})
        target.parent.mkdir(mode=0o700, exist_ok=True)  # a restored data folder has none
        staged.path.replace(target)
        sync_folder(target.parent)
    return str(film.study)
