"""Connect to SQLite or PostgreSQL, take the write lock, and migrate."""

import os
import subprocess
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import Any, Self

import sqlalchemy as sa
from sqlalchemy.exc import ArgumentError, SQLAlchemyError

from core.errors import HilumError, Unavailable
from core.folders import RESTORING, make_private_folder
from core.store import scrub
from core.store.disk import Reserve, is_full
from core.store.films import FilmFiles

Query = sa.Select[*tuple[Any, ...]]
Row = sa.Row[*tuple[Any, ...]]
FILE_NAME = "audit.db"
LOCK_WAIT_SECONDS = 10
SILENCE_SECONDS = LOCK_WAIT_SECONDS + 5
_MIGRATIONS = Path(__file__).with_name("migrations")
REVISION = max(path.name[:4] for path in _MIGRATIONS.glob("versions/[0-9]*.py"))
_POSTGRESQL_LOCK = 0x48494C55
# macOS syncs fully only when asked, and without secure_delete a deleted name stays in the file.
_PRAGMAS = ("synchronous = FULL", "fullfsync = ON", "secure_delete = ON", "foreign_keys = ON", "temp_store = MEMORY")
_LENIENT_TEXT = partial(str, encoding="utf-8", errors="replace")  # so that verification can name a damaged event


def sqlite_url(path: Path) -> sa.URL:
    return sa.URL.create("sqlite", database=str(path))


def _sqlite_engine(path: Path, create: bool) -> sa.Engine:
    if not path.is_file():
        if not create:
            raise HilumError(f"There is no audit log in {path.parent}. Give the server's --data-dir.")
        try:
            path.touch(mode=0o600)
        except OSError as error:
            raise HilumError(f"{path} cannot be created: {error.strerror}.") from error
    url = sqlite_url(path)
    unwritable = not os.access(path.parent, os.W_OK) or (not create and is_full(path.parent))
    if unwritable and not path.with_name(f"{path.name}-wal").exists():
        # SQLite would otherwise need to create its write-ahead files even to read.
        url = sa.URL.create("sqlite", database=path.resolve().as_uri(), query={"immutable": "1", "uri": "true"})
    engine = sa.create_engine(url, connect_args={"timeout": LOCK_WAIT_SECONDS}, max_overflow=40, hide_parameters=True)

    @sa.event.listens_for(engine, "connect")
    def configure(connection: Any, _record: object) -> None:
        connection.isolation_level = None  # `writing` starts transactions itself
        connection.text_factory = _LENIENT_TEXT
        for pragma in _PRAGMAS:
            connection.execute(f"PRAGMA {pragma}")

    return engine


def _require_whole(folder: Path, has_own_database: bool) -> None:
    """A folder that is half there must not become a new, empty site."""
    if (folder / RESTORING).exists():
        raise HilumError(
            f"A restore into {folder} has not finished. If it was stopped, empty the folder and restore again."
        )
    if has_own_database and not (folder / FILE_NAME).exists() and FilmFiles(folder).hashes():
        raise HilumError(
            f"{folder} has films but no {FILE_NAME}. Give its --database, or restore a backup into a new folder."
        )


class Database:
    """Connecting changes nothing. Without `create`, a database that Hilum has never written is refused."""

    def __init__(self, location: str | sa.URL, create: bool = True) -> None:
        try:
            url = sa.make_url(location)
        except (ArgumentError, ValueError) as error:
            raise HilumError("The database URL is not valid. An example is postgresql://hilum@db/hilum.") from error
        self.is_sqlite = url.get_backend_name() == "sqlite"
        # How long PostgreSQL may leave a query unanswered. A server sets it; a migration or a backup may take any time.
        self.silence_seconds: float | None = None
        self._file: Path | None = None
        if url.get_backend_name() in ("postgresql", "postgres"):
            self.engine = self._postgresql_engine(url)
        elif self.is_sqlite and url.database and url.database != ":memory:":
            self._file = Path(url.database)
            if create:
                Reserve(self._file).release_if_full()
            self.engine = _sqlite_engine(self._file, create)
        else:
            raise HilumError("The database must be a SQLite file or PostgreSQL.")
        if not create and self.revision() is None:
            self.close()
            raise HilumError("There is no audit log in that database. Check --database and --data-dir.")

    def _postgresql_engine(self, url: sa.URL) -> sa.Engine:
        try:
            from core.store.postgresql import postgresql_engine
        except ImportError as error:
            raise HilumError('PostgreSQL needs its driver: pip install "psycopg[binary]"') from error
        return postgresql_engine(url, lambda: self.silence_seconds)

    @classmethod
    def open(cls, folder: Path, url: str | None = None, create: bool = True) -> Self:
        _require_whole(folder, has_own_database=not url)
        return cls(url or sqlite_url((make_private_folder(folder) if create else folder) / FILE_NAME), create)

    def close(self) -> None:
        self.engine.dispose()

    @property
    def is_read_only(self) -> bool:
        """Known only of a SQLite file."""
        return self._file is not None and ("immutable" in self.engine.url.query or not os.access(self._file, os.W_OK))

    @contextmanager
    def _reporting(self, failure: str) -> Iterator[None]:
        try:
            yield
        except SQLAlchemyError as error:
            cause = str(getattr(error, "orig", None) or type(error).__name__).splitlines()[0]
            if self._file and is_full(self._file.parent):  # SQLite often calls that an I/O error
                cause = "its disk is full"
            raise Unavailable(failure.format(cause=cause)) from error

    @contextmanager
    def reading(self) -> Iterator[sa.Connection]:
        with self._reporting("The database cannot be read ({cause})."), self.engine.connect() as connection:
            yield connection

    def fetch(self, query: Query) -> Sequence[Row]:
        with self.reading() as connection:
            return connection.execute(query).all()

    @contextmanager
    def writing(self) -> Iterator[sa.Connection]:
        """A transaction that is the only writer, across processes and servers."""
        failure = "The database cannot be written ({cause}), so nothing was changed."
        if self._file:
            Reserve(self._file).release_if_full()
        with self._reporting(failure), self.engine.begin() as connection:
            if self.is_sqlite:
                connection.exec_driver_sql("BEGIN IMMEDIATE")
            else:
                connection.exec_driver_sql(f"SET LOCAL lock_timeout = '{LOCK_WAIT_SECONDS}s'")
                connection.exec_driver_sql(f"SELECT pg_advisory_xact_lock({_POSTGRESQL_LOCK})")
            yield connection

    def check_writable(self) -> None:
        """Raises Unavailable unless a write could begin now. A standby takes the lock, so one is also tried."""
        with self.writing() as connection:
            connection.exec_driver_sql("UPDATE log SET id = id WHERE 1 = 0")

    def keep_reserve(self) -> None:
        if self._file:
            Reserve(self._file).keep()

    def revision(self) -> str | None:
        with self.reading() as connection:
            return _revision(connection)

    @contextmanager
    def migrating(self, before_upgrade: Callable[[], None] = lambda: None) -> Iterator[sa.Connection]:
        """A write transaction on the newest schema. What the block adds stands or falls with the migration.

        `before_upgrade` is called under the write lock if the database holds data of an earlier format.
        """
        with self.writing() as connection:
            if (found := _revision(connection)) != REVISION:
                if found:
                    before_upgrade()
                upgrade(connection)
            yield connection
        if self.is_sqlite:
            # Lets an export read while readers write. The mode is stored, so whoever gets there first sets it.
            with suppress(Unavailable), self.reading() as connection:
                connection.exec_driver_sql("PRAGMA journal_mode = WAL")

    def migrate(self) -> Self:
        with self.migrating():
            return self

    def file_damage(self) -> str:
        """What is wrong with a SQLite file, which would answer from a damaged index without a word, or nothing."""
        if not self.is_sqlite:  # PostgreSQL checks its pages as it reads them
            return ""
        with self.reading() as connection:
            found = connection.exec_driver_sql("PRAGMA integrity_check(1)").scalar_one()
        return "" if found == "ok" else f"The database file is damaged ({found.splitlines()[-1]})."

    def rebuild_indexes(self) -> None:
        """Of a SQLite file, from its tables."""
        with self.writing() as connection:
            connection.exec_driver_sql("REINDEX")

    def erase_deleted(self) -> bool:
        """Leave no trace of deleted rows in SQLite's files. False while a long read is using them."""
        if not self._file:
            return True
        ended = subprocess.run([sys.executable, "-I", "-S", scrub.__file__, self._file], capture_output=True)
        if ended.returncode not in (0, scrub.BUSY):
            raise Unavailable(f"The database file cannot be scrubbed (exit status {ended.returncode}).")
        return ended.returncode == 0


def _revision(connection: sa.Connection) -> str | None:
    if not sa.inspect(connection).has_table("alembic_version"):
        return None
    found = connection.exec_driver_sql("SELECT version_num FROM alembic_version").scalar()
    if found and found > REVISION:
        raise HilumError("This database was written by a later release. Upgrade Hilum.")
    return found


def upgrade(connection: sa.Connection, revision: str = REVISION) -> None:
    from alembic import command, config

    settings = config.Config(attributes={"connection": connection})
    settings.set_main_option("script_location", str(_MIGRATIONS).replace("%", "%%"))
    command.upgrade(settings, revision)
