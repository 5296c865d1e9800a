"""`incoming/`: a folder for each running process, so that what a killed one left can be told from work in progress."""

import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

from filelock import BaseFileLock, FileLock, Timeout

from core.folders import make_private_folder

FOLDER_NAME = "incoming"


def _lock(entry: Path) -> BaseFileLock:
    return FileLock(entry.with_suffix(".lock"), mode=0o600, blocking=False, thread_local=False)


def _is_held(entry: Path) -> bool:
    try:
        with _lock(entry):
            return False
    except Timeout:
        return True


def is_in_use(data_folder: Path) -> bool:
    return any(map(_is_held, (data_folder / FOLDER_NAME).glob("*.lock")))


def _delete(entry: Path) -> None:
    shutil.rmtree(entry.with_suffix(""), ignore_errors=True)
    with suppress(OSError):
        entry.with_suffix(".lock").unlink()


class Scratch:
    """Make it and sweep it under the database's write lock: a lock file exists for a moment before it is held."""

    def __init__(self, data_folder: Path) -> None:
        self._folder = make_private_folder(data_folder / FOLDER_NAME) / secrets.token_hex(8)
        self._held = _lock(self._folder)
        self._held.acquire()

    def abandoned(self) -> list[Path]:
        others = (entry for entry in self._folder.parent.glob("*") if entry.stem != self._folder.name)
        return [entry for entry in others if not (entry.with_suffix(".lock").exists() and _is_held(entry))]

    def sweep(self) -> None:
        for entry in self.abandoned():
            _delete(entry)

    @contextmanager
    def folder(self) -> Iterator[Path]:
        self._folder.mkdir(mode=0o700, exist_ok=True)
        with TemporaryDirectory(dir=self._folder, ignore_cleanup_errors=True) as name:
            yield Path(name)

    def close(self) -> None:
        self._held.release()
        _delete(self._folder)
