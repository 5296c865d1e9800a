"""What must hold of the study, and of colleagues' reports, before a reader signs."""

from collections.abc import Collection

import sqlalchemy as sa

from core.audit.details import Action, EarlierReport
from core.errors import HilumError, Stale
from core.reading.state import Reading
from core.store.schema import events, readings
from core.studies.colleagues import note_second_report
from core.studies.record import AlertKind
from core.studies.study import get_study


def earlier_reports(connection: sa.Connection, study_id: str, reader: str) -> list[EarlierReport]:
    """Colleagues' signatures on a study, the oldest first."""
    theirs = sa.select(readings.c.id).where(
        readings.c.study == study_id, readings.c.reader != reader, readings.c.signed, readings.c.current
    )
    query = sa.select(*events.c["seq", "reader", "time"]).where(events.c.reading.in_(theirs))
    # Without the action's index, which would have SQLite walk every signature of the log.
    rows = connection.execute(query.where(events.c.action.concat("") == Action.SIGN).order_by(events.c.seq))
    return [EarlierReport(reader=row.reader, event=row.seq, time=row.time) for row in rows]


def clear_to_sign(connection: sa.Connection, reading: Reading, after: Collection[str] | None = None) -> None:
    """Raise unless the signature or addendum that `reading` has just got may stand. Call it in that transaction.

    `after` names the colleagues whose reports the reader chose to follow. None is for callers without a dialog.
    """
    study = get_study(connection, reading.study)
    if study.record.alerts_of(AlertKind.DETAILS):
        raise Stale("The PACS has other details for this study, so nothing was signed. Confirm them, and sign again.")
    if study.record.alerts_of(AlertKind.MOVED_PRIOR):
        raise Stale(
            "A prior that was compared may be someone else's, so nothing was signed. See the note above the films."
        )
    if reading.addenda:
        return
    if not study.held:
        raise HilumError("Every film of this study is withdrawn, so there is nothing to sign.")
    authors = {each.reader for each in earlier_reports(connection, reading.study, reading.reader)}
    if after is not None and (unseen := authors.difference(after)):
        raise Stale(
            f"{', '.join(sorted(unseen))} has signed this study already, so nothing was signed. "
            "Sign again if you want a second report."
        )
    note_second_report(connection, reading.study, reading.reader, authors)
