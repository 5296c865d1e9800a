"""Backups are logged, and a restore checks the chain before anything is put in place."""

import os
import shutil
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import NamedTuple

from core.audit.details import Action
from core.audit.events import Entry
from core.audit.log import AuditLog
from core.audit.verify import verify_log
from core.errors import HilumError
from core.folders import make_private_folder, sync_folder
from core.store import backup, scratch
from core.store.database import FILE_NAME, REVISION, Database
from core.store.films import FilmFiles
from core.store.folder import write_label

_STAGING = "restoring.partial"


class Restored(NamedTuple):
    events: int
    films: int
    missing_films: int


def _log_backup(log: AuditLog, reader: str) -> None:
    """A log on a read-only disk cannot record its backup, and is the one that most needs it."""
    url = log.database.engine.url
    if not log.database.is_sqlite or ("immutable" not in url.query and os.access(url.database or "", os.W_OK)):
        log.append(Entry(reader, Action.BACKUP))


def back_up_database(log: AuditLog, reader: str, target: Path) -> None:
    try:
        target.touch(mode=0o600, exist_ok=False)
    except OSError as error:
        raise HilumError(f"{target} cannot be created: {error.strerror}.") from error
    try:
        _log_backup(log, reader)
        backup.snapshot(log.database, target)
    except BaseException:
        target.unlink()
        raise


@contextmanager
def _deleted_on_failure(folder: Path) -> Iterator[None]:
    try:
        yield
    except BaseException:
        shutil.rmtree(folder, ignore_errors=True)
        raise


def back_up(log: AuditLog, reader: str, folder: Path, target: Path) -> backup.Contents:
    if target.exists() and (not target.is_dir() or any(target.iterdir())):
        raise HilumError(f"{target} is not empty. Choose a new folder for each backup.")
    if target.resolve().is_relative_to(folder.resolve()):
        raise HilumError("A backup must lie outside the data folder.")
    if log.database.revision() != REVISION:
        raise HilumError(f"{folder} is read-only and from an earlier release, so it cannot be upgraded. Copy it whole.")
    _log_backup(log, reader)
    with _deleted_on_failure(target):
        return backup.write_backup(log.database, folder, target)


def _require_empty(folder: Path, url: str | None) -> None:
    if scratch.is_in_use(folder):
        raise HilumError(f"A server is running on {folder}. Restore into a new folder.")
    # A checkout's data folder has a README, and a restore that was killed leaves its staging folder.
    if folder.exists() and {entry.name for entry in folder.iterdir()} - {"README.md", _STAGING}:
        raise HilumError(f"{folder} is not empty. Restore into a new folder, or move its contents away first.")
    if url:
        with closing(Database(url)) as database:
            if database.revision():
                raise HilumError("That database already holds a log. Restore into a new one.")


def restore(reader: str, source: Path, folder: Path, url: str | None = None) -> Restored:
    _require_empty(folder, url)
    staging = make_private_folder(folder) / _STAGING
    shutil.rmtree(staging, ignore_errors=True)
    with _deleted_on_failure(make_private_folder(staging)):
        missing = backup.copy_checked(source, staging)
        with closing(AuditLog.open(staging, create=False)) as log:
            events = verify_log(log)
            log.append(Entry(reader, Action.RESTORE))
            write_label(staging, log.id)
            if url:
                with closing(Database(url)) as database:
                    backup.copy_rows(log.database, database)
    if url:
        (staging / FILE_NAME).unlink()
    # The database goes last, so that a folder that has it has everything.
    for entry in sorted(staging.iterdir(), key=lambda entry: entry.name == FILE_NAME):
        entry.replace(folder / entry.name)
    staging.rmdir()
    sync_folder(folder)
    return Restored(events, len(FilmFiles(folder).hashes()), len(missing))
