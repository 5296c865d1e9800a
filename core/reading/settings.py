"""What a reader has chosen. It follows them to every tab and server, and outlives a restart."""

from typing import Annotated

import sqlalchemy as sa
from pydantic import BaseModel, Field, FiniteFloat

from core.inference.triage import Tier
from core.store.schema import settings
from core.studies.worklist import Order, Scope

_LAYOUT_KEYS = 64
_MACROS = 200
_MacroName = Annotated[str, Field(pattern=r"^\w{1,30}$")]
_MacroText = Annotated[str, Field(min_length=1, max_length=5000)]
_Short = Annotated[str, Field(max_length=200)]


class ReaderSettings(BaseModel):
    read_first: bool = False
    order: Order = Order.URGENCY
    scope: Scope = Scope.CURRENT
    tier: Tier | None = None
    research: bool = False  # show the question graph and the experts
    appendix: bool = False  # add the model's table to the PDF
    macros: dict[_MacroName, _MacroText] = Field({}, max_length=_MACROS)  # words to insert, by name
    layout: dict[_Short, bool | FiniteFloat | _Short] = Field({}, max_length=_LAYOUT_KEYS)  # for the page


def load_settings(connection: sa.Connection, reader: str) -> ReaderSettings:
    chosen = connection.scalar(sa.select(settings.c.chosen).where(settings.c.reader == reader))
    return ReaderSettings.model_validate(chosen or {})


def change_settings(connection: sa.Connection, reader: str, changes: ReaderSettings) -> ReaderSettings:
    """Only the fields that were given change, so an outdated tab cannot undo another's choice."""
    stored = load_settings(connection, reader)
    others = [(key, value) for key, value in stored.layout.items() if key not in changes.layout]
    layout = dict([*others, *changes.layout.items()][-_LAYOUT_KEYS:])
    changed = stored.model_copy(update=changes.model_dump(exclude_unset=True) | {"layout": layout})
    connection.execute(settings.delete().where(settings.c.reader == reader))
    connection.execute(settings.insert(), {"reader": reader, "chosen": changed.model_dump(mode="json")})
    return changed
