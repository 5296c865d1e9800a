"""Throwaway PostgreSQL databases."""

import os
import uuid
from contextlib import contextmanager

import sqlalchemy as sa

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
