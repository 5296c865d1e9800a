"""Where shipped files and users' data live."""

import os
import secrets
import shutil
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from platformdirs import user_data_path

from core.errors import HilumError

_ROOT = Path(__file__).resolve().parent.parent
ASSETS = _ROOT / "assets"
SHIPPED_MODEL = ASSETS / "model"
RESTORING = "restoring.partial"  # a data folder has this entry until its restore has finished
_OWN_ENTRIES = (
    "audit.db",
    "before-upgrade",
    "films",
    "folder.json",
    "incoming",
    "last-event.json",
    "models",
    "report_template.yaml",
    "set-aside",
    "studies",
    "README.md",
)


def default_data_folder() -> Path:
    return _ROOT / "sessions" if (_ROOT / "launch.py").exists() else user_data_path("hilum", appauthor=False)


def make_private_folder(folder: Path) -> Path:
    """Owner-only. A folder that also holds other things keeps its mode; all that Hilum puts in it is still private."""
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        if all(entry.name.startswith(_OWN_ENTRIES) for entry in folder.iterdir()):
            folder.chmod(0o700)
    except OSError as error:
        raise HilumError(f"The data folder {folder} cannot be used: {error.strerror}.") from error
    return folder


def create_private(path: Path) -> BinaryIO:
    return open(path, "wb", opener=lambda name, flags: os.open(name, flags, 0o600))


@contextmanager
def synced(path: Path) -> Iterator[BinaryIO]:
    """Write an owner-only file whose bytes are on the disk when the block ends."""
    with create_private(path) as file:
        yield file
        file.flush()
        _sync(file.fileno())


def sync_folder(folder: Path) -> None:
    """Put a new name in this folder on the disk. Windows cannot open a folder, and journals its renames."""
    if sys.platform != "win32":
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            _sync(descriptor)
        finally:
            os.close(descriptor)


def _sync(descriptor: int) -> None:
    if sys.platform == "darwin":  # there, fsync stops at the drive's cache
        import fcntl

        fcntl.fcntl(descriptor, fcntl.F_FULLFSYNC)
    else:
        os.fsync(descriptor)


@contextmanager
def replacing(path: Path) -> Iterator[BinaryIO]:
    """Write an owner-only file that appears whole or not at all. If its name is taken, the result is still kept."""
    mark = secrets.token_hex(4)
    partial = path.with_name(f".{mark}.partial")
    try:
        with synced(partial) as file:
            yield file
        try:
            partial.replace(path)
        except OSError as error:  # on Windows, a file that is open in Excel
            kept = partial.replace(path.with_stem(f"{path.stem}-{mark}"))
            raise HilumError(f"{path} cannot be replaced ({error.strerror}), so the result is in {kept}.") from error
    finally:
        partial.unlink(missing_ok=True)


@contextmanager
def replacing_folder(folder: Path, last: str) -> Iterator[Path]:
    """Give an empty folder to fill. Its entries then replace those of `folder`, whose other entries stay.

    A failure in the block leaves `folder` as it was. The entry named `last` is taken away first and moved in last, so
    a folder that has it is whole.
    """
    folder = folder.resolve()
    partial = folder.with_name(f"{folder.name}.partial")
    shutil.rmtree(partial, ignore_errors=True)
    partial.mkdir(parents=True)
    try:
        yield partial
    except BaseException:
        shutil.rmtree(partial, ignore_errors=True)
        raise
    folder.mkdir(exist_ok=True)
    move_entries(partial, folder, last)


def move_entries(source: Path, folder: Path, last: str) -> None:
    """Move all of `source` into `folder`, with the entry named `last` at the end, and delete `source`."""
    (folder / last).unlink(missing_ok=True)
    for entry in sorted(source.iterdir(), key=lambda entry: entry.name == last):
        if entry.is_dir():
            shutil.rmtree(folder / entry.name, ignore_errors=True)
        entry.replace(folder / entry.name)
    source.rmdir()
    sync_folder(folder)
