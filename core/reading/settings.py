"""What a reader has chosen. It follows them to every tab and server, and outlives a restart."""

import sqlalchemy as sa
from pydantic import BaseModel

from core.store.schema import settings
from core.studies.worklist import Order


class ReaderSettings(BaseModel):
    read_first: bool = False
    order: Order = Order.ADDED
    research: bool = False  # show the question graph and the experts


def load_settings(connection: sa.Connection, reader: str) -> ReaderSettings:
    chosen = connection.scalar(sa.select(settings.c.chosen).where(settings.c.reader == reader))
    return ReaderSettings.model_validate(chosen or {})


def change_settings(connection: sa.Connection, reader: str, changes: ReaderSettings) -> ReaderSettings:
    """Only the fields that were given change, so an outdated tab cannot undo another's choice."""
    changed = load_settings(connection, reader).model_copy(update=changes.model_dump(exclude_unset=True))
    connection.execute(settings.delete().where(settings.c.reader == reader))
    connection.execute(settings.insert(), {"reader": reader, "chosen": changed.model_dump(mode="json")})
    return changed
