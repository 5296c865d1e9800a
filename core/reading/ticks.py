"""What a reader has ticked in a first read that is not yet committed. Like a draft, it is not in the log."""

import sqlalchemy as sa

from core.store.schema import ticks


def _of(study_id: str, reader: str) -> sa.ColumnElement[bool]:
    return (ticks.c.study == study_id) & (ticks.c.reader == reader)


def load_ticks(connection: sa.Connection, study_id: str, reader: str) -> list[str]:
    return sorted(connection.scalars(sa.select(ticks.c.diagnosis).where(_of(study_id, reader))))


def set_tick(connection: sa.Connection, study_id: str, reader: str, diagnosis: str, ticked: bool) -> None:
    connection.execute(ticks.delete().where(_of(study_id, reader), ticks.c.diagnosis == diagnosis))
    if ticked:
        connection.execute(ticks.insert(), {"study": study_id, "reader": reader, "diagnosis": diagnosis})


def clear_ticks(connection: sa.Connection, study_id: str, reader: str) -> None:
    connection.execute(ticks.delete().where(_of(study_id, reader)))
