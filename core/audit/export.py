"""The log as CSV, JSON Lines or FHIR. Each export is itself logged, and ends with that event and its checkpoint."""

import json
import uuid
from collections.abc import Iterable, Iterator
from itertools import chain, takewhile
from typing import Any

from core.audit.details import Action, LogExport
from core.audit.events import Entry, Filter, Record, canonical
from core.audit.formats import Format
from core.audit.log import AuditLog
from core.audit.patients import resolved
from core.spreadsheet import BYTE_ORDER_MARK, csv_line

_CSV_COLUMNS = (
    "seq",
    "time",
    "reader",
    "action",
    "study",
    "reading",
    "concept",
    "diagnosis",
    "before",
    "after",
    "model",
)
_CHAIN_COLUMNS = ("previous", "hash")
_DICOM_CODES = "http://dicom.nema.org/resources/ontology/DCM"
# DICOM PS3.16 CID 400, with FHIR's action letter.
_PATIENT_RECORD = ("110110", "Patient Record", "U")
_FHIR_TYPES = {
    **dict.fromkeys([Action.LOGIN, Action.LOGIN_FAILED, Action.LOGOUT], ("110114", "User Authentication", "E")),
    **dict.fromkeys([Action.ADD_USER, Action.REMOVE_USER, Action.STEP_BACK], ("110113", "Security Alert", "E")),
    **dict.fromkeys(
        [
            Action.VIEW_LOG,
            Action.EXPORT_LOG,
            Action.BACKUP,
            Action.RESTORE,
            Action.ERASE,
            Action.REVEAL,
            Action.VIEW_MONITORING,
            Action.EXPORT_MONITORING,
        ],
        ("110101", "Audit Log Used", "R"),
    ),
    **dict.fromkeys([Action.EXPORT_REPORT, Action.EXPORT_MANIFEST], ("110106", "Export", "R")),
    **dict.fromkeys([Action.IMPORT, Action.REPAIR, Action.REFUSE], ("110107", "Import", "C")),
    **dict.fromkeys(
        [Action.PREDICT, Action.ADAPT, Action.SWITCH_MODEL, Action.SET_BASELINE, Action.SET_ASIDE, Action.RECOVER],
        ("110100", "Application Activity", "E"),
    ),
    Action.QUERY: ("110112", "Query", "E"),
    Action.RETRIEVE: ("110104", "DICOM Instances Transferred", "C"),
    Action.SEND: ("110104", "DICOM Instances Transferred", "R"),
    **dict.fromkeys([Action.OPEN, Action.VIEW_PRIOR, Action.FETCH_AHEAD], ("110103", "DICOM Instances Accessed", "R")),
    **dict.fromkeys([Action.REMOVE, Action.DROP], ("110105", "DICOM Study Deleted", "D")),
}


def export(log: AuditLog, reader: str, format: Format, where: Filter, identified: bool = False) -> Iterator[bytes]:
    """The export is logged by this call, before any of it is read."""
    where = resolved(log, where)
    found: dict[str, Any] = {} if where.patient is None else {"found": where.patient}
    detail = LogExport(format=format, identified=identified, filtered=sorted(where.chosen), **found)
    own = log.append(Entry(reader, Action.EXPORT_LOG, detail=detail, private=log.safe_to_keep(where.chosen)))
    if not identified:
        own.pop("text", None)
    records = log.identified_records(where) if identified else log.records(where)
    events = chain(takewhile(lambda event: event["seq"] < own["seq"], records), [own])
    writers = {Format.CSV: _csv, Format.JSONL: _json_lines, Format.FHIR: lambda events: _fhir(events, log.id)}
    return (line.encode() for line in writers[format](events))


def _json_lines(events: Iterable[Record]) -> Iterator[str]:
    return (json.dumps(event, separators=(",", ":")) + "\n" for event in events)


def _change_columns(event: Record) -> dict[str, str]:
    """For a step that can change several things, such as a hint or an undo, each column lists them in one order."""
    rows: list[dict[str, object]] = []
    if isinstance(changes := event.get("changes"), dict):
        rows = [{"concept": sign, "before": each["before"], "after": each["after"]} for sign, each in changes.items()]
    if not rows and isinstance(marked := event.get("findings"), dict):
        rows = [{"diagnosis": diagnosis, "after": state or "withdrawn"} for diagnosis, state in marked.items()]
    if not rows:  # findings that the model has no sign for
        rows = [{"concept": each["id"], "before": each["state"], "after": None} for each in event.get("removed") or ()]
        rows += [{"concept": each["id"], "before": None, "after": each["state"]} for each in event.get("added") or ()]
    if not rows or event.get("concept") or event.get("diagnosis"):
        return {}
    return {name: "; ".join("" if row[name] is None else str(row[name]) for row in rows) for name in rows[0]}


def _csv(events: Iterable[Record]) -> Iterator[str]:
    yield BYTE_ORDER_MARK + csv_line([*_CSV_COLUMNS, "detail", "text", *_CHAIN_COLUMNS])
    for event in events:
        event |= _change_columns(event)
        leading, hashes = ([event.pop(name, "") for name in names] for names in (_CSV_COLUMNS, _CHAIN_COLUMNS))
        text = "; ".join(f"{name}: {value}" for name, value in event.pop("text", {}).items() if name != "salt")
        detail = canonical({name: value for name, value in event.items() if value != ""})
        yield csv_line([*leading, detail, text.encode(errors="replace").decode(), *hashes])


def _audit_event(event: Record, log_id: str) -> dict[str, Any]:
    code, display, letter = _FHIR_TYPES.get(event["action"], _PATIENT_RECORD)
    details = [
        {"type": name, "valueString": value if isinstance(value, str) else canonical(value)}
        for name, value in event.items()
        if name not in ("time", "reader", "action", "study") and value != ""
    ]
    return {
        "resourceType": "AuditEvent",
        "id": f"{log_id}-{event['seq']}",
        "type": {"system": _DICOM_CODES, "code": code, "display": display},
        "subtype": [{"system": "urn:hilum:action", "code": event["action"]}],
        "action": letter,
        "recorded": event["time"],
        "outcome": "4" if event["action"] in (Action.LOGIN_FAILED, Action.REFUSE) or event.get("failure") else "0",
        "agent": [{"who": {"identifier": {"value": event["reader"]}}, "requestor": True}],
        "source": {"observer": {"identifier": {"value": log_id}, "display": "Hilum"}},
        "entity": [{"what": {"identifier": {"value": event["study"] or log_id}}, "detail": details}],
    }


def _fhir(events: Iterable[Record], log_id: str) -> Iterator[str]:
    """An R4 collection Bundle, written one entry at a time."""
    yield '{"resourceType":"Bundle","type":"collection","entry":[\n'
    for number, event in enumerate(events):
        url = uuid.uuid5(uuid.UUID(log_id), str(event["seq"])).urn
        if number:
            yield ",\n"
        yield json.dumps({"fullUrl": url, "resource": _audit_event(event, log_id)})
    yield "\n]}\n"
