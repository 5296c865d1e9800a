"""The studies of one data folder: their rows, their film files and the log that explains both."""

import threading
from collections import OrderedDict
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

import sqlalchemy as sa

from core.audit import history
from core.audit.details import Action, Images
from core.audit.events import SERVER, Entry
from core.audit.log import AuditLog
from core.errors import Damaged, HilumError, Unavailable
from core.failures import log_failure, log_problem
from core.imaging.files import File
from core.imaging.radiograph import Radiograph, Refusal
from core.store.disk import require_room_for_films
from core.store.films import FilmFiles, held_hashes, is_held
from core.store.schema import discarded_films
from core.store.scratch import Scratch
from core.store.upgrading import delete_way_back, expire_way_back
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
        with suppress(HilumError):
            history.witness(self.log, self.folder)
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
            self._delete_unheld(pending)
            for sha256 in pending:
                self.files.set_aside_path(sha256).unlink(missing_ok=True)
            delete_way_back(self.folder)
            if not self.database.erase_deleted():
                return "the database is busy"
            self._delete_unheld(pending, finished=True)  # one may have been loaded and removed again meanwhile
        except (OSError, Unavailable) as error:
            log_failure(error, "Erasing a removed study")
            return str(error.strerror).lower() if isinstance(error, OSError) else "the database is not available"
        return ""

    def _delete_unheld(self, hashes: Iterable[str], finished: bool = False) -> None:
        # Listed before the lock is taken, since a large archive's folders are long.
        paths = {sha256: {self.files.path(sha256), *self.files.paths_of(sha256)} for sha256 in hashes}
        with self.database.writing() as connection:
            for sha256 in paths:
                if not is_held(connection, sha256):
                    for path in paths[sha256]:
                        path.unlink(missing_ok=True)
            if finished:
                connection.execute(discarded_films.delete().where(discarded_films.c.sha256.in_(list(paths))))

    def delete_unheld(self, hashes: Iterable[str]) -> None:
        """Take back films whose loading has just failed. What cannot be deleted now is set aside by the next sweep."""
        with suppress(HilumError, OSError):
            self._delete_unheld(hashes)

    def require_ready(self) -> None:
        """Raises Unavailable unless a film could be stored now."""
        try:
            require_room_for_films(self.folder)
        except OSError as error:
            raise Unavailable(f"The data folder cannot be used ({error.strerror}).") from error
        self.database.check_writable()

    def witness(self) -> None:
        """Have the folder remember the newest event, and notice a database that has stepped back."""
        if history.witness(self.log, self.folder):
            self._set_aside_unnamed_films()

    def _set_aside_unnamed_films(self) -> None:
        """A killed upload leaves such a film, but so does a database that has lost rows. So none is deleted."""
        found = self.files.hashes()
        with self.database.reading() as connection:
            unnamed = found - held_hashes(connection)
        if not unnamed:
            return
        with self.database.writing() as connection:
            unnamed -= set(connection.scalars(sa.select(discarded_films)))
            moved = [each for each in sorted(unnamed) if not is_held(connection, each) and self.files.set_aside(each)]
            if moved:
                self.log.append_in(connection, Entry(SERVER, Action.SET_ASIDE, detail=Images(images=moved)))
        if moved:
            log_problem(f"{len(moved):,} films that the database does not name were set aside. Run `hilum recover`.")

    def take_back_named_films(self) -> None:
        """Those that were set aside and have a row again, because they were loaded or the right database is back."""
        for sha256 in self.files.set_aside_hashes():
            with self.database.writing() as connection:
                if is_held(connection, sha256):
                    self.files.take_back(sha256)

    def sweep(self) -> None:
        """Bring the folder in line with the database, and delete the uploads that a killed process left."""
        self.witness()
        self.take_back_named_films()
        self._set_aside_unnamed_films()
        with self.database.writing():
            self.scratch.sweep()
        self.purge()
        expire_way_back(self.folder)
        self.database.keep_reserve()
