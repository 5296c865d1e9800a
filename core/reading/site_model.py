"""Which model a site has chosen. The log's `switch_model` events are the only record of it."""

from pathlib import Path

import sqlalchemy as sa

from core.audit.details import Action, ModelSwitch
from core.audit.events import Entry, Filter
from core.audit.log import AuditLog
from core.errors import Damaged, HilumError, Stale
from core.folders import SHIPPED_MODEL
from core.store.backup import MODELS
from core.store.schema import events

SHIPPED = ""
_LAST_SWITCH = sa.select(sa.func.max(events.c.seq)).where(events.c.action == Action.SWITCH_MODEL.value)


def _choices(log: AuditLog) -> tuple[list[str], int]:
    """The hashes that undoing would go back through, the present one last, and the number of the last switch."""
    choices, last = [SHIPPED], 0
    for event in log.events(Filter(action=Action.SWITCH_MODEL)):
        if isinstance(switch := event.detail, ModelSwitch):
            choices, last = choices[:-1] if switch.undo else [*choices, switch.model], event.seq
    return choices, last


def _folder(data_folder: Path, model_hash: str) -> Path:
    from core.model.bundle import bundle_hash  # imports torch, which a site on the shipped model does not yet need

    folder = data_folder / MODELS / model_hash
    try:
        whole = bundle_hash(folder) == model_hash
    except OSError:
        whole = False
    if not whole:
        raise Damaged(
            f"The model {model_hash[:12]} is missing or damaged in {folder.parent}. "
            "Give its bundle to `hilum switch-model` again, or choose another."
        )
    return folder


def site_model(log: AuditLog, data_folder: Path) -> Path:
    """The bundle that the site has switched to, or else the one that ships with Hilum."""
    chosen = _choices(log)[0][-1]
    return SHIPPED_MODEL if chosen == SHIPPED else _folder(data_folder, chosen)


def switch_model(log: AuditLog, user: str, data_folder: Path, wanted: str | None) -> ModelSwitch:
    """To a model that the data folder keeps, or to `SHIPPED`. With None, undo the last switch."""
    choices, last = _choices(log)
    if wanted is None and len(choices) == 1:
        raise HilumError("There is no switch to undo: this site uses the model that ships with Hilum.")
    switch = ModelSwitch(model=choices[-2] if wanted is None else wanted, replaced=choices[-1], undo=wanted is None)
    if switch.model != SHIPPED:
        _folder(data_folder, switch.model)
    if switch.undo or switch.model != switch.replaced:
        with log.database.writing() as connection:
            if connection.scalar(_LAST_SWITCH) != (last or None):
                raise Stale("Someone else has just switched the model. Nothing was changed.")
            log.append_in(connection, Entry(user, Action.SWITCH_MODEL, detail=switch))
    return switch
