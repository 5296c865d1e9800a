"""Throwaway PostgreSQL databases."""

import os
import shutil
import subprocess
import uuid
from contextlib import closing, contextmanager
from pathlib import Path
from tempfile import mkdtemp

import sqlalchemy as sa

from core.store.backup import copy_rows
from core.store.database import Database, sqlite_url
from tests.support.needs import unavailable


@contextmanager
def new_postgresql(options=""):
    server = os.environ.get("HILUM_TEST_POSTGRES") or unavailable("needs a PostgreSQL URL in HILUM_TEST_POSTGRES")
    url, name = sa.make_url(server).set(drivername="postgresql+psycopg"), f"hilum_{uuid.uuid4().hex}"
    with sa.create_engine(url, isolation_level="AUTOCOMMIT", poolclass=sa.NullPool).connect() as admin:
        admin.exec_driver_sql(f"CREATE DATABASE {name} {options}")
        try:
            yield url.set(database=name).render_as_string(hide_password=False)
        finally:
            admin.exec_driver_sql(f"DROP DATABASE {name} WITH (FORCE)")


@contextmanager
def saved_state(database):
    """Gives a function that takes the database back to now under whoever is connected, as a failover does."""
    with closing(Database(sqlite_url(Path(mkdtemp()) / "saved.db"))) as saved:
        file = Path(saved.engine.url.database)
        try:
            if database.is_sqlite:
                _copy_pages(database, saved)
                yield lambda: _copy_pages(saved, database)
            else:
                copy_rows(database, saved)
                yield lambda: _replace_rows(saved, database)
        finally:
            shutil.rmtree(file.parent)


def _copy_pages(source, target):
    with source.reading() as reader, target.reading() as writer:
        reader.connection.backup(writer.connection.driver_connection)


def _replace_rows(source, target):
    with target.writing() as connection:
        connection.exec_driver_sql("DROP SCHEMA public CASCADE; CREATE SCHEMA public")
    copy_rows(source, target)
    target.engine.dispose()  # prepared statements name the old tables


def everything_stored(room):
    """Every row and file of a site, in lower case. Another process reads the files, or SQLite would lose its locks."""
    stored = sa.MetaData()
    stored.reflect(room.database.engine)
    rows = [list(map(tuple, room.database.fetch(sa.select(table)))) for table in stored.sorted_tables]
    files = [path for path in room.folder.rglob("*") if path.is_file()]
    return (repr(rows).encode() + subprocess.run(["cat", *files], capture_output=True).stdout).lower()
