"""Copy a live database with its films and models, and check such a copy."""

import shutil
from contextlib import closing
from pathlib import Path
from typing import Literal

import sqlalchemy as sa

from core.documents import Document
from core.errors import Damaged, HilumError
from core.folders import make_private_folder, replacing, sync_folder, synced
from core.store import monitoring_tables, schema  # noqa: F401 (importing them puts the tables in every copy)
from core.store.database import FILE_NAME, Database, sqlite_url
from core.store.films import FilmFiles, file_hash, held_hashes, stage
from core.store.pacs_tables import dropped_films

CONTENTS = "backup.json"
MODELS = "models"


class Contents(Document):
    """Written last, so a backup that has it is complete."""

    format: Literal[1] = 1
    files: dict[str, str]  # the SHA-256 of the database and of each model file
    missing_films: list[str]  # already lost or damaged when the backup was made


def copy_rows(source: Database, target: Database) -> None:
    """One consistent snapshot, into a database that is new."""
    with source.reading() as reader, target.migrating() as writer:
        if not source.is_sqlite:
            reader = reader.execution_options(isolation_level="REPEATABLE READ")
        writer.execute(schema.log.delete())
        for table in schema.metadata.sorted_tables:
            query = sa.select(table).order_by(*table.primary_key).execution_options(yield_per=1000)
            for rows in reader.execute(query).mappings().partitions():
                writer.execute(table.insert(), [dict(row) for row in rows])


def snapshot(database: Database, target: Path) -> None:
    """Into an empty file. Writers go on meanwhile. Logins are left out, so that a restore revives no session."""
    if database.is_sqlite:
        with database.reading() as connection:
            connection.exec_driver_sql("VACUUM INTO ?", (str(target),))
    with closing(Database(sqlite_url(target))) as copy:
        if not database.is_sqlite:
            copy_rows(database, copy)
        with copy.migrating() as connection:
            connection.execute(schema.logins.delete())


def _held(database: Database) -> set[str]:
    """Without the films that were left to the PACS."""
    with database.reading() as connection:
        return held_hashes(connection) - set(connection.scalars(sa.select(dropped_films.c.sha256)))


def copy_films(hashes: set[str], source: Path, target: Path) -> set[str]:
    """Returns those that are missing or damaged."""
    originals, copies, lost = FilmFiles(source), FilmFiles(target), set()
    for sha256 in sorted(hashes):
        try:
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


def copy_file(source: Path, target: Path, name: str) -> None:
    for parent in reversed(Path(name).parents):
        (target / parent).mkdir(mode=0o700, exist_ok=True)
    with (source / name).open("rb") as original, synced(target / name) as copy:
        shutil.copyfileobj(original, copy)
    sync_folder((target / name).parent)


def write_backup(database: Database, folder: Path, target: Path) -> Contents:
    copy, files = make_private_folder(target) / FILE_NAME, FilmFiles(target)
    while True:
        copy.unlink(missing_ok=True)
        copy.touch(mode=0o600)
        snapshot(database, copy)
        with closing(Database(sqlite_url(copy))) as taken, taken.reading() as connection:
            wanted = _held(taken)
            files.delete_unheld(connection, files.hashes() - wanted)
        lost = copy_films(wanted - files.hashes(), folder, target)
        # A film that was removed after the snapshot is not lost: the snapshot is out of date.
        if lost <= _held(database) and not any(map(FilmFiles(folder).is_whole, lost)):
            break
    models = [path.relative_to(folder).as_posix() for path in (folder / MODELS).rglob("[!.]*") if path.is_file()]
    for name in models:
        copy_file(folder, target, name)
    hashes = {name: file_hash(target / name) for name in (FILE_NAME, *sorted(models))}
    contents = Contents(files=hashes, missing_films=sorted(lost))
    with replacing(target / CONTENTS) as file:
        file.write(contents.model_dump_json(indent=1).encode())
    sync_folder(target)
    return contents


def copy_checked(source: Path, target: Path) -> set[str]:
    """Copy a backup and migrate its database. Returns the films that it is known to lack."""
    if source.is_file():  # the database alone
        copy_file(source.parent, target, source.name)
        (target / source.name).replace(target / FILE_NAME)
    elif not (source / CONTENTS).is_file():
        raise HilumError(f"{source} is not a whole backup: it has no {CONTENTS}.")
    contents = None if source.is_file() else Contents.read(source / CONTENTS)
    for name, sha256 in contents.files.items() if contents else ():
        if not (target / name).resolve().is_relative_to(target.resolve()) or not (source / name).is_file():
            raise Damaged(f"The backup is damaged: it lacks {name}.")
        copy_file(source, target, name)
        if file_hash(target / name) != sha256:
            raise Damaged(f"The backup is damaged: {name} has changed since it was written.")
    with closing(Database.open(target, create=False)) as database:
        database.check_integrity()
        wanted = _held(database.migrate())
    missing = set(contents.missing_films) if contents else wanted
    if lost := copy_films(wanted - missing, source, target):
        raise Damaged(f"The backup is damaged: {len(lost):,} of its films are missing or changed, such as {min(lost)}.")
    return missing
