"""What an event is, and how its hash is made. docs/audit.md specifies both."""

import hashlib
import json
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import date
from typing import Any, Generic, Literal, TypeVar

from pydantic import ValidationError

from core.audit.details import DETAILS, Action, Detail
from core.documents import Document
from core.errors import Damaged

# An event as it is stored, hashed and exported. Typing never touches it, so its hash cannot change.
Record = dict[str, Any]
SERVER = "hilum:server"  # the reader of an event that nobody asked for
Kind = TypeVar("Kind", bound=Detail, covariant=True)


@dataclass(frozen=True)
class Entry:
    """An event before the log gives it a number, a time and a hash."""

    reader: str
    action: Action
    study: str = ""
    reading: str = ""
    detail: Detail = field(default_factory=Detail)
    private: Mapping[str, str] = field(default_factory=dict)  # free text and identifiers
    overruled: str = ""  # the concept, when an edit contradicts the model

    def __post_init__(self) -> None:
        if type(self.detail) not in DETAILS[self.action]:
            raise TypeError(f"{self.action} cannot record a {type(self.detail).__name__}")


@dataclass(frozen=True)
class Event(Generic[Kind]):
    seq: int
    time: str
    reader: str
    action: Action
    study: str
    reading: str
    detail: Kind
    text: Mapping[str, str]

    @property
    def minute(self) -> str:
        return f"{self.time[:16].replace('T', ' ')} UTC"


def parse(record: Record) -> Event[Detail]:
    for kind in DETAILS.get(record["action"], ()):
        with suppress(ValidationError):
            seq, time, reader, study, reading = (record[name] for name in ("seq", "time", "reader", "study", "reading"))
            action, detail = Action(record["action"]), kind.model_validate(record)
            return Event(seq, time, reader, action, study, reading, detail, record.get("text", {}))
    raise Damaged(f"Event {record['seq']} of the log cannot be read. `hilum audit verify` says if it was changed.")


class Filter(Document):
    reader: str = ""
    study: str = ""
    reading: str = ""
    action: Action | Literal[""] = ""
    since: date | None = None
    until: date | None = None
    patient: list[str] | None = None  # the studies that a search for a patient found

    @property
    def chosen(self) -> dict[str, Any]:
        return self.model_dump(mode="json", exclude_defaults=True)


def canonical(value: object) -> str:
    return json.dumps(value, sort_keys=True, separators=(",", ":"))


def digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()


def event_hash(record: Record) -> str:
    """`text` is left out because the event's `private` field is its digest."""
    return digest(canonical({name: value for name, value in record.items() if name not in ("hash", "text")}))
