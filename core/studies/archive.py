"""The studies of one data folder: their rows, their film files and the log that explains both."""

import threading
from collections import OrderedDict
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

import sqlalchemy as sa

from core.audit.log import AuditLog
from core.errors import Damaged, HilumError, Unavailable
from core.imaging.files import File
from core.imaging.radiograph import Radiograph, Refusal
from core.store.films import FilmFiles, held_hashes
from core.store.schema import discarded_films
from core.store.scratch import Scratch
from core.studies.dropped import Recall, film_file
from core.studies.study import StoredStudy, get_study

_DECODED_FILMS = 6


class Archive:
    def __init__(self, log: AuditLog, folder: Path, scratch: Scratch) -> None:
        self.log, self.database, self.folder, self.scratch = log, log.database, folder, scratch
        self.files = FilmFiles(folder)
        self.recall: Recall | None = None  # set by a link to a PACS
        self._decoded: OrderedDict[str, Radiograph] = OrderedDict()
        self._decoded_lock, self._purging = threading.Lock(), threading.Lock()

    def close(self) -> None:
        self.scratch.close()
        self.log.close()

    def study(self, study_id: str) -> StoredStudy:
        with self.database.reading() as connection:
            return get_study(connection, study_id)

    def remember(self, sha256: str, radiograph: Radiograph) -> None:
        """A film that was just loaded is usually opened next."""
        with self._decoded_lock:
            self._decoded[sha256] = radiograph
            self._decoded.move_to_end(sha256)
            if len(self._decoded) > _DECODED_FILMS:
                self._decoded.popitem(last=False)

    def radiograph(self, sha256: str, fetch: bool = True) -> Radiograph:
        """Checked on every read, so that damage comes to light while the original is still at hand."""
        path = film_file(self.database, self.files, sha256, self.recall if fetch else None)
        try:
            radiograph = self._decoded.get(sha256) or File(sha256, path).read()
        except Refusal as refusal:
            raise Damaged(f"A stored film of this study cannot be read: {refusal}.") from refusal
        self.remember(sha256, radiograph)
        return radiograph

    def discard(self, connection: sa.Connection, hashes: Iterable[str]) -> None:
        """Note, in the transaction that lets go of these films, that `purge` must delete them."""
        for sha256 in hashes:
            self._decoded.pop(sha256, None)
            connection.execute(discarded_films.delete().where(discarded_films.c.sha256 == sha256))
            connection.execute(discarded_films.insert(), {"sha256": sha256})

    def purge(self) -> str:
        """Finish the removals that have committed. Returns what stands in the way, if anything does."""
        with self._purging:
            return self._purge()

    def _purge(self) -> str:
        try:
            if not (pending := [row.sha256 for row in self.database.fetch(sa.select(discarded_films))]):
                return ""
            with self.database.writing() as connection:
                self.files.delete_unheld(connection, pending)
            if not self.database.erase_deleted():
                return "the database is busy"
            with self.database.writing() as connection:
                self.files.delete_unheld(connection, pending)  # one may have been loaded and removed again meanwhile
                connection.execute(discarded_films.delete().where(discarded_films.c.sha256.in_(pending)))
        except OSError as error:
            return str(error.strerror).lower()
        except Unavailable:
            return "the database is not available"
        return ""

    def delete_unheld(self, hashes: Iterable[str]) -> None:
        """What cannot be deleted now is found by the next sweep."""
        with suppress(HilumError, OSError), self.database.writing() as connection:
            self.files.delete_unheld(connection, hashes)

    def sweep(self) -> None:
        """Delete what a killed process left: uploads in progress, and films that no row names."""
        found = self.files.hashes()
        with self.database.reading() as connection:
            unnamed = found - held_hashes(connection)
        self.delete_unheld(unnamed)
        with self.database.writing():
            self.scratch.sweep()
        self.purge()
