"""Find the file of a film that may have been dropped from the disk and left to the PACS."""

from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import sqlalchemy as sa

from core.errors import Damaged
from core.store.database import Database
from core.store.films import FilmFiles, file_hash
from core.store.pacs_tables import dropped_films

Recall = Callable[[str], None]  # given a study, fetches its dropped films


def copy_path(files: FilmFiles, sha256: str) -> Path:
    """A PACS gives back the same pixels but seldom the same bytes, so its file lies beside the film's own place."""
    return files.path(sha256).with_suffix(".copy")


def film_file(database: Database, files: FilmFiles, sha256: str, recall: Recall | None) -> Path:
    try:
        return files.checked(sha256)
    except Damaged:
        if not (rows := database.fetch(sa.select(dropped_films).where(dropped_films.c.sha256 == sha256))):
            raise
    with suppress(FileNotFoundError):
        if file_hash(copy_path(files, sha256)) == rows[0].copy:
            return copy_path(files, sha256)
    if recall is None:
        raise Damaged("The images of this study were dropped and left to the PACS. Serve with --pacs to fetch them.")
    recall(rows[0].study)
    return film_file(database, files, sha256, None)


def absent_films(database: Database, files: FilmFiles) -> set[str]:
    """Those that were dropped and have not come back."""
    dropped = (row.sha256 for row in database.fetch(sa.select(dropped_films.c.sha256)))
    return {each for each in dropped if not (files.path(each).exists() or copy_path(files, each).exists())}
