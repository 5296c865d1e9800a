"""Copy a live database with its films and models, in the format that it has, and check such a copy."""

import os
import shutil
import sqlite3
from collections.abc import Iterator
from contextlib import closing, suppress
from pathlib import Path
from typing import Literal, NamedTuple

import sqlalchemy as sa

from core.documents import Document
from core.errors import Damaged, HilumError, Unavailable
from core.folders import make_private_folder, replacing, sync_folder, synced
from core.store.database import FILE_NAME, Database, sqlite_url, upgrade
from core.store.films import SET_ASIDE, FilmFiles, file_hash, held_hashes, stage
from core.store.pacs_tables import dropped_films
from core.store.schema import discarded_films, films, logins

CONTENTS = "backup.json"
MODELS = "models"
_COPIED_WHOLE = (MODELS, SET_ASIDE, "studies")  # the last is only in the oldest folders


class Contents(Document):
    """Written last, so a backup that has it is complete."""

    format: Literal[1] = 1
    files: dict[str, str]  # the SHA-256 of the database and of each file that is not a named film
    missing_films: list[str]  # already lost or damaged when the backup was made


class CheckedCopy(NamedTuple):
    missing_films: set[str]
    damage: list[str]  # what has happened to the backup since it was written


def copy_rows(source: Database, target: Database) -> None:
    """One consistent snapshot, into a database that is new. It gets the source's format."""
    revision = source.revision()
    assert revision
    with source.reading() as origin, target.writing() as copy:
        if not source.is_sqlite:
            origin = origin.execution_options(isolation_level="REPEATABLE READ")
        upgrade(copy, revision)
        stored = sa.MetaData()
        stored.reflect(copy, only=lambda name, _: name != "alembic_version")
        copy.execute(stored.tables["log"].delete())
        for table in stored.sorted_tables:
            query = sa.select(table).order_by(*table.primary_key).execution_options(yield_per=1000)
            for rows in origin.execute(query).mappings().partitions():
                copy.execute(table.insert(), [dict(row) for row in rows])


def _copy_sqlite(database: Database, target: Path) -> None:
    try:
        with database.reading() as connection:
            connection.exec_driver_sql("VACUUM INTO ?", (str(target),))
    except Unavailable as error:
        if "malformed" not in str(error):
            raise
        # A damaged file is the one that most needs a copy, so its pages are taken as they are.
        target.write_bytes(b"")
        with database.reading() as connection, closing(sqlite3.connect(target)) as copy:
            connection.connection.backup(copy)


def snapshot(database: Database, target: Path) -> None:
    """Into an empty file. Writers go on meanwhile. Logins are left out, so that a restore revives no session."""
    if database.is_sqlite:
        _copy_sqlite(database, target)
    with closing(Database(sqlite_url(target))) as copy:
        if not database.is_sqlite:
            copy_rows(database, copy)
        with copy.writing() as connection:
            if _has(connection, logins):
                connection.execute(logins.delete())


def _has(connection: sa.Connection, table: sa.Table) -> bool:
    """A database of an earlier format lacks some tables."""
    return sa.inspect(connection).has_table(table.name)


def _hashes_in(connection: sa.Connection, table: sa.Table) -> set[str]:
    return set(connection.scalars(sa.select(table.c.sha256))) if _has(connection, table) else set()


def _held(database: Database) -> set[str]:
    """Without the films that were left to the PACS."""
    with database.reading() as connection:
        return held_hashes(connection) - _hashes_in(connection, dropped_films) if _has(connection, films) else set()


def _unnamed(database: Database, files: FilmFiles) -> list[Path]:
    """Films that the database does not know, as after it has stepped back. No server has set them aside yet."""
    found = files.hashes()
    with database.reading() as connection:
        known = held_hashes(connection) | _hashes_in(connection, discarded_films) if _has(connection, films) else set()
    return [files.path(sha256) for sha256 in sorted(found - known)]


def _copy_file(source: Path, target: Path, linked: bool = False) -> None:
    for parent in reversed(target.parents):
        if not parent.is_dir():
            parent.mkdir(mode=0o700)
    if linked:
        with suppress(OSError):  # not every file system has hard links
            return os.link(source, target)
    with source.open("rb") as original, synced(target) as copy:
        shutil.copyfileobj(original, copy)
    sync_folder(target.parent)


def _copy_films(hashes: set[str], source: Path, target: Path, linked: bool = False) -> set[str]:
    """Returns those that are missing or damaged. A linked film is the same file, and is not read."""
    originals, copies, lost = FilmFiles(source), FilmFiles(target), set()
    for sha256 in sorted(hashes):
        try:
            if linked:
                _copy_file(originals.path(sha256), copies.path(sha256), linked)
                continue
            with originals.path(sha256).open("rb") as file:
                staged = stage(file, target)
        except FileNotFoundError:
            lost.add(sha256)
            continue
        if staged.sha256 == sha256:
            copies.place(staged)
        else:
            staged.path.unlink()
            lost.add(sha256)
    return lost


def _other_files(database: Database, folder: Path) -> Iterator[tuple[Path, str]]:
    """Each with its name in the backup."""
    for part in _COPIED_WHOLE:
        for path in sorted((folder / part).rglob("[!.]*")):
            if path.is_file():
                yield path, path.relative_to(folder).as_posix()
    for path in sorted(folder.glob("*.yaml")):  # the site's own settings, such as its report template
        yield path, path.name
    for path in _unnamed(database, FilmFiles(folder)):
        yield path, f"{SET_ASIDE}/{path.name}"


def write_backup(database: Database, folder: Path, target: Path, linked: bool = False) -> Contents:
    """Only reads `database` and `folder`. With `linked`, files are hard links where they can be, and take no space."""
    copy, files = make_private_folder(target) / FILE_NAME, FilmFiles(target)
    while True:
        copy.unlink(missing_ok=True)
        copy.touch(mode=0o600)
        snapshot(database, copy)
        with closing(Database(sqlite_url(copy))) as taken:
            wanted = _held(taken)
        for sha256 in files.hashes() - wanted:
            files.path(sha256).unlink()
        lost = _copy_films(wanted - files.hashes(), folder, target, linked)
        # A film that was removed after the snapshot is not lost: the snapshot is out of date.
        if lost <= _held(database) and not any(map(FilmFiles(folder).is_whole, lost)):
            break
    hashes = {FILE_NAME: file_hash(copy)}
    for path, name in _other_files(database, folder):
        with suppress(FileNotFoundError):  # a running server has dealt with it
            if name not in hashes:
                _copy_file(path, target / name, linked and path.parent != folder)  # settings are edited in place
                hashes[name] = file_hash(target / name)
    contents = Contents(files=hashes, missing_films=sorted(lost))
    with replacing(target / CONTENTS) as file:
        file.write(contents.model_dump_json(indent=1).encode())
    sync_folder(target)
    return contents


def _copy_listed(contents: Contents, source: Path, target: Path) -> Iterator[str]:
    """Gives the damage that it meets."""
    for name, sha256 in contents.files.items():
        if not (target / name).resolve().is_relative_to(target.resolve()) or not (source / name).is_file():
            yield f"It lacks {name}."
            continue
        _copy_file(source / name, target / name)
        if file_hash(target / name) != sha256:
            yield f"{name} has changed since it was written."


def copy_checked(source: Path, target: Path) -> CheckedCopy:
    """Copy a backup, or a copy of the database alone, and check every file of it against its hash."""
    contents, damage = None, []
    if source.is_file():
        _copy_file(source, target / FILE_NAME)
    elif (source / CONTENTS).is_file():
        contents = Contents.read(source / CONTENTS)
        damage = list(_copy_listed(contents, source, target))
    else:
        raise HilumError(f"{source} is not a whole backup: it has no {CONTENTS}.")
    try:
        with closing(Database.open(target, create=False)) as database:
            wanted = _held(database)
    except HilumError as error:
        if damage:
            raise Damaged(f"The backup is damaged beyond use. {' '.join(damage)}") from error
        raise
    missing = set(contents.missing_films) if contents else wanted
    if lost := _copy_films(wanted - missing, source, target):
        damage.append(f"{len(lost):,} of its films are missing or changed, such as {min(lost)}.")
    return CheckedCopy(missing | lost, damage)
