"""Check a log, or a JSON Lines export on its own."""

import json
from collections import deque
from collections.abc import Iterable, Iterator
from pathlib import Path

from pydantic import ValidationError

from core.audit.details import Action, Checkpoint
from core.audit.events import Record, canonical, digest, event_hash
from core.audit.log import AuditLog
from core.errors import Damaged, HilumError


class Tampered(Damaged):
    """The record is not as it was written."""


def _check_chain(events: Iterable[Record], log_id: str, checkpoint: Checkpoint | None, texts: bool, whole: bool) -> int:
    """Raises at the first fault, or counts the events. A filtered export is not `whole`: it may have gaps."""
    if checkpoint and checkpoint.log != log_id:
        raise Tampered(f"The checkpoint is for log {checkpoint.log}, but this is log {log_id}.")
    count, last, head = 0, 0, digest(log_id)
    for event in events:
        seq = event["seq"]
        if seq <= last or (whole and seq != last + 1):
            raise Tampered(f"Event {last + 1} was removed or moved: event {seq} stands in its place.")
        if event_hash(event) != event["hash"]:
            raise Tampered(f"Event {seq} was changed or moved: its content does not match its hash.")
        if seq == last + 1 and event["previous"] != head:
            raise Tampered(f"Event {last or 1} was replaced: event {seq} was not written after it.")
        if (texts or "text" in event) and event["private"] != (
            digest(canonical(event["text"])) if "text" in event else ""
        ):
            raise Tampered(f"The text of event {seq} was changed or removed.")
        if checkpoint and seq == checkpoint.count and event["hash"] != checkpoint.head:
            raise Tampered(f"The chain was rebuilt: event {seq} is not the one that the checkpoint recorded.")
        count, last, head = count + 1, seq, event["hash"]
    if checkpoint and last < checkpoint.count:
        raise Tampered(f"Event {last + 1} and later were removed: the checkpoint counted {checkpoint.count}.")
    return count


def verify_log(log: AuditLog, checkpoint: Checkpoint | None = None) -> int:
    log.database.check_integrity()
    return _check_chain(log.records(with_text=True), log.id, checkpoint, texts=True, whole=True)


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
    return _check_chain(_read_export(path), own.log, checkpoint, bool(last.get("identified")), whole), whole


def read_checkpoint(path: Path) -> Checkpoint:
    try:
        return Checkpoint.model_validate(json.loads(path.read_bytes()))
    except ValueError as error:
        raise HilumError(
            f"{path} is not a checkpoint. It must hold the line that `hilum audit checkpoint` prints."
        ) from error
