"""Keep the database writable on a disk that fills up, so that a reader can still sign, and remove studies."""

import errno
import os
import shutil
from contextlib import suppress
from pathlib import Path

from core.folders import create_private

RESERVE_BYTES = 8 * 2**20
FILM_FLOOR_BYTES = 2 * RESERVE_BYTES  # no film may take the space that the reserve gives back
_FULL_BYTES = 2**20


def is_full(folder: Path) -> bool:
    try:
        return shutil.disk_usage(folder).free < _FULL_BYTES
    except OSError:
        return False


def require_room_for_films(folder: Path) -> None:
    if shutil.disk_usage(folder).free < FILM_FLOOR_BYTES:
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))


class Reserve:
    """A file that only takes up space, and is deleted when the database needs that space."""

    def __init__(self, database_file: Path) -> None:
        self._path = database_file.with_name(f"{database_file.name}-reserve")

    def keep(self) -> None:
        """Make it, if it is missing and there is room to spare."""
        with suppress(OSError):
            if self._path.exists() or shutil.disk_usage(self._path.parent).free < FILM_FLOOR_BYTES + RESERVE_BYTES:
                return
            with create_private(self._path) as file:
                if hasattr(os, "posix_fallocate"):
                    os.posix_fallocate(file.fileno(), 0, RESERVE_BYTES)
                else:
                    file.write(bytes(RESERVE_BYTES))

    def release_if_full(self) -> None:
        if is_full(self._path.parent):
            with suppress(OSError):
                self._path.unlink()
