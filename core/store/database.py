"""Connect to SQLite or PostgreSQL, take the write lock, and migrate."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, Self

import sqlalchemy as sa
from sqlalchemy.exc import ArgumentError, SQLAlchemyError

from core.errors import Damaged, HilumError, Unavailable
from core.folders import make_private_folder
from core.store.schema import WITH_NAMES

Query = sa.Select[*tuple[Any, ...]]
Row = sa.Row[*tuple[Any, ...]]
FILE_NAME = "audit.db"
LOCK_WAIT_SECONDS = 10
_MIGRATIONS = Path(__file__).with_name("migrations")
REVISION = max(path.name[:4] for path in _MIGRATIONS.glob("versions/[0-9]*.py"))
_POSTGRESQL_LOCK = 0x48494C55
# macOS syncs fully only when asked, and without secure_delete a deleted name stays in the file.
_PRAGMAS = ("synchronous = FULL", "fullfsync = ON", "secure_delete = ON", "foreign_keys = ON", "temp_store = MEMORY")


def sqlite_url(path: Path) -> sa.URL:
    return sa.URL.create("sqlite", database=str(path))


def _postgresql_engine(url: sa.URL) -> sa.Engine:
    try:
        # A writer must see what the last holder of the lock committed, whatever the server's default isolation.
        return sa.create_engine(
            url.set(drivername="postgresql+psycopg"),
            isolation_level="READ COMMITTED",
            client_encoding="utf8",
            pool_pre_ping=True,
            max_overflow=40,
            hide_parameters=True,
        )
    except ImportError as error:
        raise HilumError('PostgreSQL needs its driver: pip install "psycopg[binary]"') from error


def _sqlite_engine(path: Path, create: bool) -> sa.Engine:
    if not path.is_file():
        if not create:
            raise HilumError(f"There is no audit log in {path.parent}. Give the server's --data-dir.")
        try:
            path.touch(mode=0o600)
        except OSError as error:
            raise HilumError(f"{path} cannot be created: {error.strerror}.") from error
    url = sqlite_url(path)
    if not os.access(path.parent, os.W_OK) and not path.with_name(f"{path.name}-wal").exists():
        # SQLite would otherwise need to create its write-ahead files even to read.
        url = sa.URL.create("sqlite", database=path.resolve().as_uri(), query={"immutable": "1", "uri": "true"})
    engine = sa.create_engine(url, connect_args={"timeout": LOCK_WAIT_SECONDS}, max_overflow=40, hide_parameters=True)

    @sa.event.listens_for(engine, "connect")
    def configure(connection: Any, _record: object) -> None:
        connection.isolation_level = None  # `writing` starts transactions itself
        for pragma in _PRAGMAS:
            connection.execute(f"PRAGMA {pragma}")

    return engine


@contextmanager
def _reporting(failure: str) -> Iterator[None]:
    try:
        yield
    except SQLAlchemyError as error:
        cause = str(getattr(error, "orig", None) or type(error).__name__).splitlines()[0]
        raise Unavailable(failure.format(cause=cause)) from error


class Database:
    """Connecting changes nothing. Without `create`, a database that Hilum has never written is refused."""

    def __init__(self, location: str | sa.URL, create: bool = True) -> None:
        try:
            url = sa.make_url(location)
        except (ArgumentError, ValueError) as error:
            raise HilumError("The database URL is not valid. An example is postgresql://hilum@db/hilum.") from error
        self.is_sqlite = url.get_backend_name() == "sqlite"
        if url.get_backend_name() in ("postgresql", "postgres"):
            self.engine = _postgresql_engine(url)
        elif self.is_sqlite and url.database and url.database != ":memory:":
            self.engine = _sqlite_engine(Path(url.database), create)
        else:
            raise HilumError("The database must be a SQLite file or PostgreSQL.")
        if not create and self.revision() is None:
            self.close()
            raise HilumError("There is no audit log in that database. Check --database and --data-dir.")

    @classmethod
    def open(cls, folder: Path, url: str | None = None, create: bool = True) -> Self:
        return cls(url or sqlite_url((make_private_folder(folder) if create else folder) / FILE_NAME), create)

    def close(self) -> None:
        self.engine.dispose()

    @contextmanager
    def reading(self) -> Iterator[sa.Connection]:
        with _reporting("The database cannot be read ({cause})."), self.engine.connect() as connection:
            yield connection

    def fetch(self, query: Query) -> Sequence[Row]:
        with self.reading() as connection:
            return connection.execute(query).all()

    @contextmanager
    def writing(self) -> Iterator[sa.Connection]:
        """A transaction that is the only writer, across processes and servers."""
        failure = "The database cannot be written ({cause}), so nothing was changed."
        with _reporting(failure), self.engine.begin() as connection:
            if self.is_sqlite:
                connection.exec_driver_sql("BEGIN IMMEDIATE")
            else:
                connection.exec_driver_sql(f"SET LOCAL lock_timeout = '{LOCK_WAIT_SECONDS}s'")
                connection.exec_driver_sql(f"SELECT pg_advisory_xact_lock({_POSTGRESQL_LOCK})")
            yield connection

    def revision(self) -> str | None:
        with self.reading() as connection:
            if not sa.inspect(connection).has_table("alembic_version"):
                return None
            found = connection.exec_driver_sql("SELECT version_num FROM alembic_version").scalar()
        if found and found > REVISION:
            raise HilumError("This database was written by a later release. Upgrade Hilum.")
        return found

    @contextmanager
    def migrating(self) -> Iterator[sa.Connection]:
        """A write transaction on the newest schema. What the block adds stands or falls with the migration."""
        outdated = self.revision() != REVISION
        with self.writing() as connection:
            if outdated:
                upgrade(connection)
            yield connection
        if self.is_sqlite:
            # Lets an export read while readers write. The mode is stored, so whoever gets there first sets it.
            with suppress(Unavailable), self.reading() as connection:
                connection.exec_driver_sql("PRAGMA journal_mode = WAL")

    def migrate(self) -> Self:
        with self.migrating():
            return self

    def check_integrity(self) -> None:
        """PostgreSQL checks its pages as it reads them. SQLite would answer from a damaged index without a word."""
        if self.is_sqlite:
            with self.reading() as connection:
                verdict = connection.exec_driver_sql("PRAGMA integrity_check(1)").scalar_one()
            if verdict != "ok":
                raise Damaged(f"The database file is damaged ({verdict.splitlines()[-1]}). Restore a backup.")

    def erase_deleted(self) -> bool:
        """Leave no trace of deleted patients in SQLite's files. False while a long read is using them.

        secure_delete misses the copies that a row leaves when it moves between pages, so the tables are written anew.
        """
        if not self.is_sqlite:
            return True
        with self.reading() as connection:
            try:
                if not _empty_write_ahead_file(connection):
                    return False
                connection.exec_driver_sql("PRAGMA foreign_keys = OFF")
                connection.exec_driver_sql("BEGIN IMMEDIATE")
                for table in WITH_NAMES:
                    connection.exec_driver_sql(f"CREATE TEMP TABLE kept AS SELECT * FROM {table.name}")
                    connection.execute(table.delete())
                    connection.exec_driver_sql(f"INSERT INTO {table.name} SELECT * FROM kept")
                    connection.exec_driver_sql("DROP TABLE kept")
                connection.commit()
                return _empty_write_ahead_file(connection)
            finally:
                connection.invalidate()  # its settings must not return to the pool


def _empty_write_ahead_file(connection: sa.Connection) -> bool:
    connection.exec_driver_sql("PRAGMA busy_timeout = 1000")  # other writers wait as long as this does
    return not connection.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)").one()[0]


def upgrade(connection: sa.Connection, revision: str = REVISION) -> None:
    from alembic import command, config

    settings = config.Config(attributes={"connection": connection})
    settings.set_main_option("script_location", str(_MIGRATIONS).replace("%", "%%"))
    command.upgrade(settings, revision)
