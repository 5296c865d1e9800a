"""Fetching the next study's films before the reader asks for it."""

from app.server.commands.registry import Caller, command
from app.server.commands.worklist import Listing
from core.access.accounts import Role
from core.audit.details import Action, Images
from core.audit.events import Entry
from core.documents import Document
from core.reading.settings import load_settings
from core.studies.study import get_study
from core.studies.worklist import Worklist

_FILMS_AHEAD = 4  # the browser holds them in memory
_RELEASES = (Action.OPEN, Action.FETCH_AHEAD)


class Ahead(Document):
    study: str | None = None
    films: list[str] = []


@command(Role.READER, deliberate=False)
def ahead(caller: Caller, request: Listing) -> Ahead:
    """Nothing is opened and nothing of the model's is sent. But pixels leave the server, so the log says so, once."""
    room = caller.room
    with room.database.reading() as connection:
        listed = Worklist(connection, caller.name, request.selection(load_settings(connection, caller.name)))
        if (study := listed.neighbour(request.study, True)) is None:
            return Ahead()
        sent = Images(images=get_study(connection, study).hashes[:_FILMS_AHEAD])
        own = [event for event in room.log.events_in(connection, study) if event.reader == caller.name]
    logged = [e.detail.images for e in own if e.action in _RELEASES and isinstance(e.detail, Images)]
    if set(sent.images).difference(*logged):
        room.log.append(Entry(caller.name, Action.FETCH_AHEAD, study, detail=sent))
    return Ahead(study=study, films=sent.images)
