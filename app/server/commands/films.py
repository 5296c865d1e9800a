"""Leaving a film out, lifting its shutter, and fetching the next study's films before the reader asks for it."""

from app.server.commands.registry import Caller, Id, command
from app.server.commands.steps import Step, StepReply, shown, take_step
from app.server.commands.worklist import Listing
from core.access.accounts import Role
from core.audit.details import Action, Images
from core.audit.events import Entry
from core.cases.lists import TurnList
from core.documents import Document
from core.reading.settings import load_settings
from core.studies.shutter import lift_shutter, lower_shutter
from core.studies.study import get_study

_FILMS_AHEAD = 4  # the browser holds them in memory
_RELEASES = (Action.OPEN, Action.FETCH_AHEAD)


class Ahead(Document):
    study: str | None = None
    films: list[str] = []


class LeaveOut(Step):
    film: Id
    leave: bool = True  # False puts it back


class MoveShutter(Step):
    film: Id
    lift: bool = True


@command(Role.READER)
def leave_out(caller: Caller, request: LeaveOut) -> StepReply:
    return take_step(caller, request, lambda editor: editor.leave_out(request.film, request.leave))


@command(Role.READER)
def move_shutter(caller: Caller, request: MoveShutter) -> StepReply:
    """For every reader, since the worklist's triage goes by the same picture."""
    room = caller.room
    with room.editing(caller.name, request.study) as editor:
        editor.require_opened()
    (lift_shutter if request.lift else lower_shutter)(room.archive, caller.name, request.study, request.film)
    room.background.wake()
    with room.editing(caller.name, request.study) as editor:
        return StepReply(reading=shown(editor))


@command(Role.READER, deliberate=False)
def ahead(caller: Caller, request: Listing) -> Ahead:
    """Nothing is opened and nothing of the model's is sent. But pixels leave the server, so the log says so, once."""
    room = caller.room
    with room.database.reading() as connection:
        listed = request.listed(connection, caller.name, load_settings(connection, caller.name))
        # A case's time runs from when it is opened, so it is not sent before.
        if isinstance(listed, TurnList) or (study := listed.neighbour(request.study, True)) is None:
            return Ahead()
        sent = Images(images=get_study(connection, study).hashes[:_FILMS_AHEAD])
        own = [event for event in room.log.events_in(connection, study) if event.reader == caller.name]
    logged = [e.detail.images for e in own if e.action in _RELEASES and isinstance(e.detail, Images)]
    if set(sent.images).difference(*logged):
        room.log.append(Entry(caller.name, Action.FETCH_AHEAD, study, detail=sent))
    return Ahead(study=study, films=sent.images)
