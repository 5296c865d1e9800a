"""Find a patient's events by id or accession number. The log then records the studies found, and never the number."""

import json
from typing import NamedTuple

import sqlalchemy as sa

from core.audit.details import Action
from core.audit.events import Filter
from core.audit.log import AuditLog
from core.store.schema import events, films, private_texts, studies

_KEYS = ("patient_id", "accession")
_LOOKS = (Action.OPEN, Action.VIEW_PRIOR, Action.FETCH_AHEAD, Action.EXPORT_REPORT)


class Look(NamedTuple):
    """How often one reader did one thing that showed them a study."""

    reader: str
    action: str
    times: int
    last: str


def _holds(column: sa.Column[str], identifier: str, separator: str) -> sa.ColumnElement[bool]:
    """Whether a JSON object has the identifier as a patient id or an accession number, in any case."""
    text = sa.func.lower(sa.type_coerce(column, sa.Text))
    pairs = (f'"{key}"{separator}{json.dumps(identifier)}'.lower() for key in _KEYS)
    return sa.or_(*(text.contains(pair, autoescape=True) for pair in pairs))


def studies_of_patient(log: AuditLog, identifier: str) -> list[str]:
    """Every study that has or had this identifier, and its patient's other studies. An erased one has none."""
    logged = sa.select(events.c.study).join(private_texts, private_texts.c.seq == events.c.seq)
    named = sa.union(
        logged.where(events.c.study.concat("") != "", _holds(private_texts.c.body, identifier, ":")),
        sa.select(films.c.study).where(_holds(films.c.header, identifier, ": ")),
    )
    with log.database.reading() as connection:
        found = set(connection.scalars(named))
        patients = sa.select(studies.c.patient).where(studies.c.id.in_(found))
        return sorted(found | set(connection.scalars(sa.select(studies.c.id).where(studies.c.patient.in_(patients)))))


def resolved(log: AuditLog, where: Filter) -> Filter:
    """The filter with a patient's studies in place of the id or accession number that was typed as its study."""
    words = where.study.split()
    if not words:
        return where
    if all(log.safe_to_keep({"study": word}) for word in words):
        return where if len(words) == 1 else where.model_copy(update={"study": "", "patient": words})
    return where.model_copy(update={"study": "", "patient": studies_of_patient(log, where.study.strip())})


def looks_at(log: AuditLog, study_ids: list[str]) -> list[Look]:
    """Who has opened these studies, the latest first."""
    last = sa.func.max(events.c.time)
    query = sa.select(events.c.reader, events.c.action, sa.func.count(), last).where(
        events.c.study.in_(study_ids), events.c.action.concat("").in_(_LOOKS)
    )
    return [
        Look(*row) for row in log.database.fetch(query.group_by(events.c.reader, events.c.action).order_by(last.desc()))
    ]
