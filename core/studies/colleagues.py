"""Who else has a study open, and whose report has been followed by a second."""

import time
from collections.abc import Collection

import sqlalchemy as sa

from core.audit.details import Action, RecordChange
from core.audit.events import Entry
from core.audit.log import AuditLog
from core.store.database import Database
from core.store.schema import second_reports, studies, viewers

SEEN_SECONDS = 12  # a tab asks for its worklist far more often


def note_viewer(database: Database, reader: str, study_id: str) -> None:
    """Writes only when half of the time has run out, since every poll of every tab comes here."""
    now, own = time.time(), (viewers.c.study == study_id) & (viewers.c.reader == reader)
    if database.fetch(
        sa.select(viewers).where(own, viewers.c.until.between(now + SEEN_SECONDS / 2, now + SEEN_SECONDS))
    ):
        return
    row = sa.select(studies.c.id, sa.literal(reader), sa.literal(now + SEEN_SECONDS)).where(studies.c.id == study_id)
    with database.writing() as connection:
        connection.execute(viewers.delete().where(own | (viewers.c.until < now)))
        connection.execute(viewers.insert().from_select(["study", "reader", "until"], row))


def other_viewers(connection: sa.Connection, reader: str, ids: Collection[str]) -> dict[str, list[str]]:
    """By study."""
    query = sa.select(viewers).where(viewers.c.study.in_(ids), viewers.c.reader != reader)
    found: dict[str, list[str]] = {}
    for row in connection.execute(query.where(viewers.c.until > time.time()).order_by(viewers.c.reader)):
        found.setdefault(row.study, []).append(row.reader)
    return found


def note_second_report(connection: sa.Connection, study_id: str, signer: str, authors: Collection[str]) -> None:
    for author in authors:
        row = {"study": study_id, "reader": author, "signer": signer}
        connection.execute(second_reports.delete().filter_by(**row))
        connection.execute(second_reports.insert(), row)


def unseen_second_reports(connection: sa.Connection, reader: str) -> dict[str, list[str]]:
    """By study, who has signed after this reader without their having seen it."""
    found: dict[str, list[str]] = {}
    for row in connection.execute(sa.select(second_reports).where(second_reports.c.reader == reader)):
        found.setdefault(row.study, []).append(row.signer)
    return found


def see_second_report(connection: sa.Connection, log: AuditLog, reader: str, study_id: str, signer: str) -> None:
    if connection.execute(second_reports.delete().filter_by(study=study_id, reader=reader, signer=signer)).rowcount:
        detail = RecordChange(why=f"Seen: the second report of {signer}")
        log.append_in(connection, Entry(reader, Action.ACKNOWLEDGE, study_id, detail=detail))
