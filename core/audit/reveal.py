"""Show an auditor the free text of one event."""

from core.audit.details import Action, Reveal
from core.audit.erasure import erased_by
from core.audit.events import Entry, Record, canonical, digest
from core.audit.log import AuditLog
from core.audit.verify import Tampered
from core.errors import HilumError


def find_record(log: AuditLog, seq: int) -> Record:
    if (record := log.record(seq)) is None:
        raise HilumError(f"There is no event {seq}.")
    return record


def reveal_text(log: AuditLog, reader: str, seq: int) -> dict[str, str]:
    """The look is committed before the text is given."""
    record = find_record(log, seq)
    if not record["private"]:
        raise HilumError(f"Event {seq} has no reason or text.")
    if "text" not in record and (erasure := erased_by(log, seq)):
        raise HilumError(f"The text of event {seq} was erased by event {erasure}.")
    if digest(canonical(record.get("text"))) != record["private"]:
        raise Tampered(f"The text of event {seq} was changed or removed.")
    log.append(Entry(reader, Action.REVEAL, record["study"], detail=Reveal(event=seq)))
    return {name: text.encode(errors="replace").decode() for name, text in record["text"].items() if name != "salt"}
