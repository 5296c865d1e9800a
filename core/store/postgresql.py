"""A PostgreSQL engine that gives up on a server that has stopped answering."""

import time
from collections.abc import Callable, Generator
from typing import Any

import psycopg
import sqlalchemy as sa

_CONNECT_SECONDS = 5


class _ImpatientConnection(psycopg.Connection[Any]):
    """A frozen server's kernel still acknowledges packets, so no timeout of libpq's or of TCP's ever ends the wait."""

    silence_seconds: Callable[[], float | None] | None = None

    def wait(self, gen: Any, *arguments: Any, **options: Any) -> Any:
        seconds = self.silence_seconds() if self.silence_seconds else None
        return super().wait(gen if seconds is None else self._giving_up(gen, seconds), *arguments, **options)

    def _giving_up(self, exchange: Generator[Any, Any, Any], seconds: float) -> Generator[Any, Any, Any]:
        """psycopg resumes an exchange ten times a second, with a false value if nothing has arrived."""
        heard, ready = time.monotonic(), None
        while True:
            try:
                awaited = exchange.send(ready)
            except StopIteration as finished:
                return finished.value
            ready = yield awaited
            if ready:
                heard = time.monotonic()
            elif time.monotonic() - heard > seconds:
                self.pgconn.finish()
                raise psycopg.OperationalError(f"PostgreSQL did not answer for {seconds:g} seconds")


def postgresql_engine(url: sa.URL, silence_seconds: Callable[[], float | None]) -> sa.Engine:
    """`silence_seconds` says how long a query may go unanswered. None is for ever."""
    # A writer must see what the last holder of the lock committed, whatever the server's default isolation.
    engine = sa.create_engine(
        url.set(drivername="postgresql+psycopg"),
        isolation_level="READ COMMITTED",
        client_encoding="utf8",
        pool_pre_ping=True,
        max_overflow=40,
        hide_parameters=True,
    )

    @sa.event.listens_for(engine, "do_connect")
    def connect(_dialect: object, _record: object, arguments: list[Any], options: dict[str, Any]) -> Any:
        connection = _ImpatientConnection.connect(*arguments, **{"connect_timeout": _CONNECT_SECONDS, **options})
        connection.silence_seconds = silence_seconds
        return connection

    return engine
