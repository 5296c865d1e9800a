"""Check a log, or a JSON Lines export on its own."""

import json
from collections import deque
from collections.abc import Iterable, Iterator
from operator import itemgetter
from pathlib import Path
from typing import Any, NamedTuple

from pydantic import ValidationError

from core.audit.details import Action, Checkpoint
from core.audit.events import Record, canonical, digest, event_hash
from core.audit.log import AuditLog
from core.errors import Damaged, HilumError, Unavailable

_MOST_NAMED = 10
_TEXT_FAULT = "The text of event {} was changed or removed."


class Tampered(Damaged):
    """The record is not as it was written."""


class Inspection(NamedTuple):
    events: int
    faults: list[str]
    accepted: dict[str, int]  # the damage that a restore has accepted, with that restore's event

    @property
    def unaccepted(self) -> list[str]:
        return [fault for fault in self.faults if fault not in self.accepted]

    def require_intact(self) -> int:
        """The number of events. Accepted damage is still damage, and is named after any that is new."""
        known = [
            f"{fault} (Event {self.accepted[fault]} accepted that.)" for fault in self.faults if fault in self.accepted
        ]
        if named := self.unaccepted + known:
            more = f" There are {len(named) - _MOST_NAMED:,} more faults." if len(named) > _MOST_NAMED else ""
            rest = "" if self.unaccepted else " Nothing else is wrong."
            raise Tampered(" ".join(named[:_MOST_NAMED]) + more + rest)
        return self.events


def _listed(event: Record, field: str) -> list[Any]:
    return value if isinstance(value := event.get(field), list) else []


def _check_chain(
    events: Iterable[Record], log_id: str, checkpoint: Checkpoint | None, texts: bool, whole: bool
) -> Inspection:
    """`texts` says that each event should have its text. A filtered export is not `whole`: it may have gaps."""
    if checkpoint and checkpoint.log != log_id:
        raise Tampered(f"The checkpoint is for log {checkpoint.log}, but this is log {log_id}.")
    count, last, head = 0, 0, digest(log_id)
    faults: list[tuple[int, str]] = []
    accepted: dict[str, int] = {}
    without_text: set[int] = set()
    for event in events:
        seq = event["seq"]
        if seq <= last or (whole and seq != last + 1):
            faults.append((seq, f"Event {last + 1} was removed or moved: event {seq} stands in its place."))
        if event_hash(event) != event["hash"]:
            faults.append((seq, f"Event {seq} was changed or moved: its content does not match its hash."))
        else:
            if seq == last + 1 and event["previous"] != head:
                faults.append((seq, f"Event {last or 1} was replaced: event {seq} was not written after it."))
            if "text" in event and event["private"] != digest(canonical(event["text"])):
                faults.append((seq, _TEXT_FAULT.format(seq)))
            elif "text" not in event and event["private"] and texts and whole:
                without_text.add(seq)
            if event["action"] in (Action.REMOVE, Action.ERASE):
                without_text.difference_update(_listed(event, "erased"))
            if event["action"] == Action.RESTORE:
                accepted |= dict.fromkeys(_listed(event, "damage"), seq)
        if checkpoint and seq == checkpoint.count and event["hash"] != checkpoint.head:
            faults.append((seq, f"The chain was rebuilt: event {seq} is not the one that the checkpoint recorded."))
        count, last, head = count + 1, seq, event["hash"]
    faults += [(seq, _TEXT_FAULT.format(seq)) for seq in without_text]
    if checkpoint and last < checkpoint.count:
        faults.append(
            (last + 1, f"Event {last + 1} and later were removed: the checkpoint counted {checkpoint.count}.")
        )
    return Inspection(count, [fault for _, fault in sorted(faults, key=itemgetter(0))], accepted)


def inspect_log(log: AuditLog, checkpoint: Checkpoint | None = None) -> Inspection:
    """Every fault of the database file and of the chain."""
    file_faults = list(filter(None, [log.database.file_damage()]))
    try:
        found = _check_chain(log.records(with_text=True), log.id, checkpoint, texts=True, whole=True)
    except Unavailable:
        if not file_faults:
            raise
        return Inspection(0, file_faults, {})
    return found._replace(faults=file_faults + found.faults)


def verify_log(log: AuditLog, checkpoint: Checkpoint | None = None) -> int:
    """The number of events. Raises Tampered if anything is wrong."""
    return inspect_log(log, checkpoint).require_intact()


def _read_export(path: Path) -> Iterator[Record]:
    try:
        with path.open("rb") as start:
            encoding = json.detect_encoding(start.read(4))  # PowerShell's `>` writes UTF-16
        with path.open(encoding=encoding, errors="replace") as file:
            for number, line in enumerate(file, 1):
                if not line.strip():
                    continue
                try:
                    event = json.loads(line)
                    if not (isinstance(event["seq"], int) and {"action", "private", "previous", "hash"} <= set(event)):
                        raise ValueError
                except (ValueError, KeyError, TypeError) as error:
                    raise Tampered(f"Line {number} of {path} is not an event.") from error
                yield event
    except OSError as error:
        raise HilumError(f"{path}: {error.strerror}") from error


def _closing_event(path: Path) -> tuple[Record, Checkpoint]:
    last = next(iter(deque(_read_export(path), maxlen=1)), {})
    try:
        if last.get("action") == Action.EXPORT_LOG:
            return last, Checkpoint.model_validate(last.get("checkpoint"))
    except ValidationError as error:
        raise Tampered(f"Event {last['seq']} was changed: it has no valid checkpoint.") from error
    raise Tampered(f"{path} is cut short: it does not end with the event that records its export.")


def verify_export(path: Path, checkpoint: Checkpoint | None = None) -> tuple[int, bool]:
    """The number of events, and whether the export is the whole log."""
    last, own = _closing_event(path)
    whole = not last.get("filtered")
    if checkpoint and not whole:
        raise HilumError("A filtered export has gaps, so it cannot be held against a checkpoint. Export the whole log.")
    found = _check_chain(_read_export(path), own.log, checkpoint, bool(last.get("identified")), whole)
    return found.require_intact(), whole


def read_checkpoint(path: Path) -> Checkpoint:
    try:
        return Checkpoint.model_validate(json.loads(path.read_bytes()))
    except ValueError as error:
        raise HilumError(
            f"{path} is not a checkpoint. It must hold the line that `hilum audit checkpoint` prints."
        ) from error
