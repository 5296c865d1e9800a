"""Append events to the chain, and read them back."""

import hmac
import json
import secrets
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import ExitStack, closing, suppress
from datetime import UTC, datetime
from heapq import merge
from itertools import groupby
from operator import itemgetter
from pathlib import Path
from typing import Self

import sqlalchemy as sa

from core.audit.details import Action, Checkpoint, Detail, Export
from core.audit.events import Entry, Event, Filter, Record, canonical, digest, event_hash, parse
from core.errors import Damaged
from core.store import schema
from core.store.database import Database, Query, Row
from core.store.schema import events, private_texts
from core.store.upgrading import upgrading

PAGE_SIZE = 50
_CHUNK = 1000
_SEQ = itemgetter("seq")
_HEAD = sa.select(events.c.seq, events.c.hash).order_by(events.c.seq.desc()).limit(1)
_LAST_STEP_TIME = (
    sa.select(events.c.time).where(events.c.reading == sa.bindparam("reading")).order_by(events.c.seq.desc()).limit(1)
)
_WITH_TEXT = sa.select(events, private_texts.c.body).outerjoin(private_texts, private_texts.c.seq == events.c.seq)
# A query in sequence order that went through the time index would sort the whole date range.
_UNINDEXED_TIME = events.c.time.concat("")
_UNINDEXED_ACTION = events.c.action.concat("")


def _to_record(row: Row) -> Record:
    columns = row._asdict()
    detail, body = columns.pop("detail"), columns.pop("body", None)
    try:
        return {**columns, **json.loads(detail), **columns, **({} if body is None else {"text": json.loads(body)})}
    except (ValueError, TypeError):
        # Only tampering gets here. The event must still be listed, and verification will name it.
        return {**columns, "unreadable": str(detail)}


def _time_of(connection: sa.Connection, entry: Entry) -> str:
    """Now, but never before the reading's last step: a clock that is set back must not date an addendum early."""
    now = datetime.now(UTC).isoformat(timespec="microseconds").replace("+00:00", "Z")
    last = connection.scalar(_LAST_STEP_TIME, {"reading": entry.reading}) if entry.reading else None
    return max(now, last or "")


def _readable(rows: Iterable[Row]) -> Iterator[Event[Detail]]:
    """A damaged event must not stop the counting of the others. Verification names it."""
    for row in rows:
        with suppress(Damaged):
            yield parse(_to_record(row))


class AuditLog:
    def __init__(self, database: Database, connection: sa.Connection | None = None) -> None:
        """Give the connection of a migration that has not committed yet."""
        query = sa.select(schema.log)
        (identity,) = connection.execute(query) if connection else database.fetch(query)
        self.database = database
        self.id: str = identity.id
        self._key = bytes.fromhex(identity.pseudonym_key)

    @classmethod
    def open(cls, folder: Path, url: str | None = None, create: bool = True) -> Self:
        """An earlier format is upgraded."""
        with ExitStack() as on_failure:
            database = on_failure.enter_context(closing(Database.open(folder, url, create)))
            with upgrading(database, folder) as connection:
                log = cls(database, connection)
            on_failure.pop_all()
        return log

    @classmethod
    def inspect(cls, folder: Path, url: str | None = None) -> Self:
        """Writes nothing, not even a migration: the events' tables are the same in every format."""
        return cls(Database.open(folder, url, create=False))

    def close(self) -> None:
        self.database.close()

    def pseudonym(self, prefix: str, *identity: str) -> str:
        """The same in one log, and not guessable from a UID. The prefix stops Excel reading it as a number."""
        return f"{prefix}-{hmac.new(self._key, canonical(identity).encode(), 'sha256').hexdigest()[:16]}"

    def append(self, entry: Entry) -> Record:
        with self.database.writing() as connection:
            return self.append_in(connection, entry)

    def append_in(self, connection: sa.Connection, entry: Entry) -> Record:
        """Append inside a write transaction, so that the event stands or falls with the rows that it explains."""
        head = self._head(connection)
        text = {**entry.private, "salt": secrets.token_hex(16)} if entry.private else None
        detail = entry.detail.model_dump(mode="json", exclude_unset=True)
        if isinstance(entry.detail, Export):
            detail["checkpoint"] = head.model_dump()
        columns = {
            "seq": head.count + 1,
            "time": _time_of(connection, entry),
            "reader": entry.reader,
            "action": str(entry.action),
            "study": entry.study,
            "reading": entry.reading,
            "overruled": entry.overruled,
            "private": digest(canonical(text)) if text else "",
            "previous": head.head,
        }
        stored = canonical(detail)
        record = {**columns, **json.loads(stored), **columns}
        record["hash"] = event_hash(record)
        connection.execute(events.insert(), {**columns, "detail": stored, "hash": record["hash"]})
        if text:
            connection.execute(private_texts.insert(), {"seq": record["seq"], "body": canonical(text)})
        return record | ({"text": text} if text else {})

    def _head(self, connection: sa.Connection) -> Checkpoint:
        count, head = connection.execute(_HEAD).first() or (0, digest(self.id))
        return Checkpoint(log=self.id, count=count, head=head)

    def checkpoint(self) -> Checkpoint:
        with self.database.reading() as connection:
            return self._head(connection)

    def _spellings(self, reader: str) -> list[str]:
        """Names ignore case. Stepping through the index finds the few that the log holds without reading it all."""
        found, name = [reader], ""
        with self.database.reading() as connection:
            while name := connection.scalar(sa.select(sa.func.min(events.c.reader)).where(events.c.reader > name)):
                found += [name] if name.casefold() == reader.casefold() else []
        return sorted(set(found[1:] or found))

    def safe_to_keep(self, searched: Mapping[str, str]) -> dict[str, str]:
        """The fields of a search that can be logged. What names nothing in the log may be a patient's name."""

        def is_known(field: str, value: str) -> bool:
            if field not in ("reader", "study", "reading"):
                return field in ("action", "since", "until")
            return bool(
                self.database.fetch(
                    self._matching(sa.select(events.c.seq), Filter.model_validate({field: value})).limit(1)
                )
            )

        return {field: value for field, value in searched.items() if is_known(field, value)}

    def _matching(self, query: Query, where: Filter, time: sa.ColumnElement[str] = _UNINDEXED_TIME) -> Query:
        for name in ("reader", "study", "reading", "action"):
            if value := getattr(where, name).replace("\0", "\ufffd"):
                query = query.where(events.c[name].in_(self._spellings(value) if name == "reader" else [value]))
        if where.patient is not None:
            query = query.where(events.c.study.in_(where.patient))
        if where.since:
            query = query.where(time >= f"{where.since}T00")
        return query.where(time <= f"{where.until}T24") if where.until else query

    def records(self, where: Filter | None = None, with_text: bool = False, after: int = -(2**62)) -> Iterator[Record]:
        """Oldest first, in constant memory."""
        query = self._matching(_WITH_TEXT if with_text else sa.select(events), where or Filter())
        while True:
            rows = self.database.fetch(query.where(events.c.seq > after).order_by(events.c.seq).limit(_CHUNK))
            yield from map(_to_record, rows)
            if len(rows) < _CHUNK:
                return
            after = rows[-1].seq

    def identified_records(self, where: Filter) -> Iterator[Record]:
        """With their text, and with the imports of their studies, because only those say who the patient is."""
        matching = self.records(where, with_text=True)
        if not where.chosen:
            return matching
        with self.database.reading() as connection:
            studies = set(connection.scalars(self._matching(sa.select(events.c.study).distinct(), where)))
        imports = (each for each in self.records(Filter(action=Action.IMPORT), True) if each["study"] in studies)
        return (next(same) for _, same in groupby(merge(matching, imports, key=_SEQ), _SEQ))

    def events(self, where: Filter | None = None, after: int = 0) -> Iterator[Event[Detail]]:
        """Typed, with their text."""
        return map(parse, self.records(where, with_text=True, after=after))

    def events_in(self, connection: sa.Connection, study: str) -> list[Event[Detail]]:
        """One study's events, inside a transaction."""
        rows = connection.execute(_WITH_TEXT.where(events.c.study == study).order_by(events.c.seq))
        return [parse(_to_record(row)) for row in rows]

    def _of_actions(self, actions: Collection[Action], which: sa.ColumnElement[bool]) -> list[Event[Detail]]:
        query = sa.select(events).where(which, _UNINDEXED_ACTION.in_(list(actions))).order_by(events.c.seq)
        return list(_readable(self.database.fetch(query)))

    def events_of(self, studies: Collection[str], actions: Collection[Action]) -> list[Event[Detail]]:
        return self._of_actions(actions, events.c.study.in_(list(studies)))

    def events_between(self, after: int, last: int, actions: Collection[Action]) -> list[Event[Detail]]:
        return self._of_actions(actions, events.c.seq.between(after + 1, last))

    def page(self, where: Filter, before: int | None = None) -> list[Record]:
        """Newest first, after the event numbered `before`. The order is an index's, so no page needs a sort."""
        by_time = where.chosen.keys() in ({"since"}, {"until"}, {"since", "until"})
        order = [events.c.time, events.c.seq] if by_time else [events.c.seq]
        query = sa.select(events).order_by(*(column.desc() for column in order)).limit(PAGE_SIZE)
        if before is not None:
            last = sa.select(*order).where(events.c.seq == before).correlate(None).scalar_subquery()
            query = query.where(sa.tuple_(*order) < last)
            if by_time:  # the last page's end is the tighter bound, and SQLite uses only one
                where = where.model_copy(update={"until": None})
        query = self._matching(query, where, events.c.time if by_time else _UNINDEXED_TIME)
        return list(map(_to_record, self.database.fetch(query)))

    def page_after(self, where: Filter, after: int = 0) -> list[Record]:
        """Oldest first."""
        query = self._matching(sa.select(events), where).where(events.c.seq > after)
        return list(map(_to_record, self.database.fetch(query.order_by(events.c.seq).limit(PAGE_SIZE))))

    def record(self, seq: int) -> Record | None:
        """With its text."""
        return next(map(_to_record, self.database.fetch(_WITH_TEXT.where(events.c.seq == seq))), None)
