"""Back up a site without changing it, and restore one only after it has been checked."""

import shutil
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import NamedTuple

from core.audit.details import Action, Restoration
from core.audit.events import Entry
from core.audit.history import is_behind
from core.audit.log import AuditLog
from core.audit.verify import inspect_log
from core.errors import Damaged, HilumError, Unavailable
from core.folders import RESTORING, make_private_folder, move_entries
from core.store import backup, scratch
from core.store.database import FILE_NAME, REVISION, Database, sqlite_url
from core.store.films import FilmFiles
from core.store.folder import write_label


class BackedUp(NamedTuple):
    logged: bool
    damage: list[str]  # what would stop a restore
    missing_films: int = 0
    behind: bool = False  # the database lacks events that the data folder has seen


class Restored(NamedTuple):
    events: int
    films: int
    missing_films: int
    damage: list[str]


def _log_backup(log: AuditLog, reader: str) -> bool:
    """The one event that a backup adds. A site that cannot take it, or is to be upgraded, is left exactly as it is."""
    if log.database.revision() != REVISION or log.database.is_read_only:
        return False
    try:
        log.append(Entry(reader, Action.BACKUP))
    except Unavailable:
        return False
    return True


def _new_damage(copy: Path) -> list[str]:
    """What a restore of this database would refuse."""
    with closing(AuditLog(Database(sqlite_url(copy)))) as log:
        return inspect_log(log).unaccepted


def back_up_database(log: AuditLog, reader: str, target: Path) -> BackedUp:
    try:
        target.touch(mode=0o600, exist_ok=False)
    except OSError as error:
        raise HilumError(f"{target} cannot be created: {error.strerror}.") from error
    try:
        logged = _log_backup(log, reader)
        backup.snapshot(log.database, target)
    except BaseException:
        target.unlink()
        raise
    return BackedUp(logged, _new_damage(target))


@contextmanager
def _deleted_on_failure(folder: Path) -> Iterator[None]:
    try:
        yield
    except BaseException:
        shutil.rmtree(folder, ignore_errors=True)
        raise


def back_up(log: AuditLog, reader: str, folder: Path, target: Path) -> BackedUp:
    if target.exists() and (not target.is_dir() or any(target.iterdir())):
        raise HilumError(f"{target} is not empty. Choose a new folder for each backup.")
    if target.resolve().is_relative_to(folder.resolve()):
        raise HilumError("A backup must lie outside the data folder.")
    behind = is_behind(log, folder)
    logged = not behind and _log_backup(log, reader)
    with _deleted_on_failure(target):
        contents = backup.write_backup(log.database, folder, target)
    return BackedUp(logged, _new_damage(target / FILE_NAME), len(contents.missing_films), behind)


def _require_empty(folder: Path, url: str | None) -> None:
    if scratch.is_in_use(folder):
        raise HilumError(f"A server is running on {folder}. Restore into a new folder.")
    # A checkout's data folder has a README, and a restore that was killed leaves its staging folder.
    if folder.exists() and {entry.name for entry in folder.iterdir()} - {"README.md", RESTORING}:
        raise HilumError(f"{folder} is not empty. Restore into a new folder, or move its contents away first.")
    if url:
        with closing(Database(url)) as database:
            if database.revision():
                raise HilumError("That database already holds a log. Restore into a new one.")


def restore(reader: str, source: Path, folder: Path, url: str | None = None, accept_damage: bool = False) -> Restored:
    """The site gets the backup's format, so the release that made the backup can serve it."""
    _require_empty(folder, url)
    staging = make_private_folder(folder) / RESTORING
    shutil.rmtree(staging, ignore_errors=True)
    with _deleted_on_failure(make_private_folder(staging)):
        copied = backup.copy_checked(source, staging)
        with closing(AuditLog.inspect(staging)) as log:
            found = inspect_log(log)
            damage = copied.damage + found.unaccepted
            if damage and not accept_damage:
                raise Damaged(
                    f"The backup is damaged, so nothing was restored. {' '.join(damage)} "
                    "Use another backup, or add --accept-damage to restore this one as it is. That is logged."
                )
            if damage:
                log.database.rebuild_indexes()
                damage += [fault for fault in inspect_log(log).unaccepted if fault not in damage]
            log.append(Entry(reader, Action.RESTORE, detail=Restoration(damage=damage) if damage else Restoration()))
            write_label(staging, log.id)
            if url:
                with closing(Database(url)) as database:
                    backup.copy_rows(log.database, database)
    if url:
        (staging / FILE_NAME).unlink()
    move_entries(staging, folder, last=FILE_NAME)
    return Restored(found.events, len(FilmFiles(folder).hashes()), len(copied.missing_films), damage)
