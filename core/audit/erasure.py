"""Erase the private text of events. The chain holds only a salted hash of it, so the chain still verifies."""

import json
import re
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress

import sqlalchemy as sa

from core.audit.details import Action, Removal
from core.audit.events import Entry
from core.audit.log import AuditLog
from core.store.schema import events, private_texts, readings, studies

_CHUNK = 500
_WITH_TEXT = sa.select(events.c.seq).join(private_texts, private_texts.c.seq == events.c.seq)
_LOG_SEARCHES = (Action.VIEW_LOG, Action.EXPORT_LOG)
# The oldest folders could give a removed study's id to another, so a signed report may share it.
_OF_NO_READING = ~sa.exists().where(readings.c.id == events.c.reading)


def _absorbed(connection: sa.Connection, study_id: str) -> list[str]:
    """The studies that were joined to this one."""
    joins = sa.select(events.c.detail).where(events.c.study == study_id, events.c.detail.contains('"absorbed":"'))
    return list(filter(None, (json.loads(detail).get("absorbed") for detail in connection.scalars(joins))))


def texts_of_study(connection: sa.Connection, study_id: str) -> list[int]:
    """The events with text of a study whose rows are gone, and of the studies that were joined to it."""
    found = list(connection.scalars(_WITH_TEXT.where(events.c.study == study_id, _OF_NO_READING)))
    for absorbed in _absorbed(connection, study_id):
        found += texts_of_study(connection, absorbed)
    return found


def _searches(connection: sa.Connection, actions: Sequence[Action]) -> Iterator[tuple[int, str, dict[str, str]]]:
    query = _WITH_TEXT.add_columns(events.c.action, private_texts.c.body).where(events.c.action.in_(actions))
    for seq, action, body in connection.execute(query.where(events.c.study.concat("") == "")):
        with suppress(ValueError):  # damaged
            yield seq, action, {name: text for name, text in json.loads(body).items() if name != "salt"}


def _words(text: str) -> set[str]:
    return {word for word in re.findall(r"[^\W\d_]+", text.casefold()) if len(word) > 2}


def searches_for(connection: sa.Connection, identifiers: Collection[str], name: str) -> list[int]:
    """The searches of the PACS or of the log that kept one of these identifiers, or a word of this name."""
    wanted, words = {each.casefold() for each in identifiers if each}, _words(name)
    return [
        seq
        for seq, action, texts in _searches(connection, [Action.QUERY, Action.RETRIEVE, *_LOG_SEARCHES])
        if any(text.casefold() in wanted for text in texts.values())
        or (action in _LOG_SEARCHES and words & _words(" ".join(texts.values())))
    ]


def left_by_earlier_removals(log: AuditLog) -> list[int]:
    """The texts of studies that are gone, and of searches of the log that kept a word as it was typed."""
    with log.database.reading() as connection:
        gone = sa.select(events.c.study).where(events.c.action == Action.REMOVE)
        removed = set(connection.scalars(gone.where(~sa.exists().where(studies.c.id == events.c.study))))
        found = [seq for study in removed for seq in texts_of_study(connection, study)]
        searches = list(_searches(connection, _LOG_SEARCHES))
    return found + [seq for seq, _, texts in searches if log.safe_to_keep(texts) != texts]


def erase_texts(log: AuditLog, connection: sa.Connection, entry: Entry) -> None:
    """Append the event, and delete the texts that it lists. The database allows that only in this order."""
    assert isinstance(entry.detail, Removal)
    log.append_in(connection, entry)
    for first in range(0, len(entry.detail.erased), _CHUNK):
        listed = private_texts.c.seq.in_(entry.detail.erased[first : first + _CHUNK])
        connection.execute(private_texts.delete().where(listed))


def erased_by(log: AuditLog, seq: int) -> int | None:
    """The event that erased the text of this one."""
    later = sa.select(events.c.seq, events.c.detail).where(
        events.c.action.in_([Action.REMOVE, Action.ERASE]), events.c.seq > seq, events.c.detail.contains(str(seq))
    )
    return next((row.seq for row in log.database.fetch(later) if seq in json.loads(row.detail).get("erased", ())), None)
