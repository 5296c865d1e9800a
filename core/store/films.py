"""Film files, named by their SHA-256, and what was computed from each.

Files appear and disappear only under the database's write lock, so that no server deletes one that another is adding.
"""

import hashlib
import re
import secrets
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import BinaryIO, NamedTuple

import sqlalchemy as sa

from core.errors import Damaged
from core.folders import create_private, sync_folder, synced
from core.store.disk import require_room_for_films
from core.store.schema import films

FOLDER_NAME = "films"
SET_ASIDE = "set-aside"
SHA256 = re.compile(r"[0-9a-f]{64}")


class StagedFile(NamedTuple):
    """On the disk, and one rename away from its place."""

    path: Path
    sha256: str


def file_hash(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def stage(source: BinaryIO, scratch: Path) -> StagedFile:
    path, digest = scratch / secrets.token_hex(8), hashlib.sha256()
    with synced(path) as copy:
        while chunk := source.read(2**20):
            digest.update(chunk)
            copy.write(chunk)
    require_room_for_films(scratch)
    return StagedFile(path, digest.hexdigest())


def held_hashes(connection: sa.Connection) -> set[str]:
    return set(connection.scalars(sa.select(films.c.sha256).where(films.c.held)))


def is_held(connection: sa.Connection, sha256: str) -> bool:
    return bool(connection.scalar(sa.select(sa.exists().where(films.c.sha256 == sha256, films.c.held))))


class FilmFiles:
    def __init__(self, data_folder: Path) -> None:
        self.folder = data_folder / FOLDER_NAME
        self._aside = data_folder / SET_ASIDE

    def path(self, sha256: str) -> Path:
        if not SHA256.fullmatch(sha256):
            raise ValueError("not a SHA-256")
        return self.folder / sha256[:2] / sha256

    def is_whole(self, sha256: str) -> bool:
        try:
            return file_hash(self.path(sha256)) == sha256
        except FileNotFoundError:
            return False

    def checked(self, sha256: str) -> Path:
        if not self.is_whole(sha256):
            raise Damaged("A stored film of this study is missing or damaged. Load its file again to repair it.")
        return self.path(sha256)

    def place(self, staged: StagedFile) -> None:
        target = self.path(staged.sha256)
        if not target.parent.is_dir():
            self.folder.mkdir(mode=0o700, exist_ok=True)
            target.parent.mkdir(mode=0o700, exist_ok=True)
            sync_folder(self.folder)
        staged.path.replace(target)
        sync_folder(target.parent)

    def _entries(self) -> Iterator[Path]:
        return (path for path in self.folder.glob("??/*") if SHA256.match(path.name))

    def hashes(self) -> set[str]:
        """Of every file that is here, also where only a result computed from it is left."""
        return {path.name[:64] for path in self._entries()}

    def paths_of(self, sha256: str) -> list[Path]:
        """The film, the PACS's copy of it, and what was computed from it."""
        return list(self.path(sha256).parent.glob(f"{sha256}*"))

    def set_aside_path(self, sha256: str) -> Path:
        return self._aside / self.path(sha256).name

    def set_aside_hashes(self) -> list[str]:
        return sorted(path.name for path in self._aside.glob("*") if SHA256.fullmatch(path.name))

    def set_aside(self, sha256: str) -> bool:
        """Move a film out of the way, and delete all else under its hash, which can be had again.

        False if the film itself was not there.
        """
        film = self.path(sha256)
        if found := film.exists():
            self._aside.mkdir(mode=0o700, exist_ok=True)
            film.replace(self.set_aside_path(sha256))
            sync_folder(self._aside)
        for path in self.paths_of(sha256):
            path.unlink(missing_ok=True)
        return found

    def take_back(self, sha256: str) -> None:
        """Undo `set_aside`, unless the film has been loaded again."""
        if self.is_whole(sha256):
            self.set_aside_path(sha256).unlink(missing_ok=True)
        elif self.set_aside_path(sha256).exists():
            self.place(StagedFile(self.set_aside_path(sha256), sha256))

    def read_derived(self, sha256: str, kind: str) -> bytes | None:
        try:
            return self.path(sha256).with_suffix(f".{kind}").read_bytes()
        except OSError:
            return None

    def write_derived(self, sha256: str, kind: str, content: bytes) -> None:
        """Only a cache, so a full disk is no reason to stop. Its reader must notice a torn write."""
        path = self.path(sha256).with_suffix(f".{kind}")
        with suppress(OSError):
            with create_private(path) as file:
                file.write(content)
            if not self.path(sha256).exists():  # removed meanwhile
                path.unlink()
