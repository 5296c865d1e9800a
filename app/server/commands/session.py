"""A tab's start, and the reader's settings."""

from app.server.commands.intake import ProblemView
from app.server.commands.registry import Caller, Id, Nothing, command
from app.server.demo import DemoRoom
from app.server.health import reader_notices
from app.server.views.model import ModelView, model_view
from core.access.accounts import Role
from core.audit.details import Action
from core.audit.events import Filter
from core.cases.lists import openable
from core.documents import Document
from core.errors import HilumError
from core.reading.settings import ReaderSettings, change_settings, load_settings
from core.studies.worklist import Status


class Start(Document):
    study: Id | None = None  # the one in the tab's address


class Session(Document):
    reader: str
    roles: list[Role]
    demo: bool
    idle_seconds: float | None
    model: ModelView
    settings: ReaderSettings
    study: str | None
    problems: list[ProblemView]


class Notices(Document):
    notices: list[str]


class WhichModel(Document):
    hash: Id


@command(None)
def start(caller: Caller, request: Start) -> Session:
    served, room, reads = caller.served, caller.room, caller.reads
    first, problems = (served.first_study, served.start_problems) if reads else (None, [])
    if reads:
        served.first_study, served.start_problems = None, []
    last = [record["study"] for record in room.log.page(Filter(reader=caller.name, action=Action.OPEN))[:1]]
    with room.database.reading() as connection:
        # The log can name a study whose reading is gone, and only one that the reader still has is opened by itself.
        resumed = [entry for entry in openable(connection, caller.name, last) if entry.status is not Status.NEW]
        listed = openable(connection, caller.name, filter(None, [request.study, first])) + resumed if reads else []
        settings = load_settings(connection, caller.name)
    return Session(
        reader=caller.name,
        roles=sorted(caller.login.roles),
        demo=room.demo,
        idle_seconds=None if caller.logins.token else caller.logins.idle_seconds,
        model=model_view(room.model),
        settings=settings,
        study=listed[0].study.id if listed else None,
        problems=list(map(ProblemView.of, problems)),
    )


@command(None)
def stay(caller: Caller, request: Nothing) -> Nothing:
    """The reader is working in the viewer, which the server cannot see."""
    return Nothing()


@command(None, deliberate=False)
def ping(caller: Caller, request: Nothing) -> Nothing:
    """Fails once the login has ended."""
    return Nothing()


@command(Role.READER, deliberate=False)
def notices(caller: Caller, request: Nothing) -> Notices:
    return Notices(notices=reader_notices(caller.room))


@command(Role.READER, deliberate=False)
def model(caller: Caller, request: WhichModel) -> ModelView:
    if (found := caller.room.models.find(request.hash)) is None:
        raise HilumError("The data folder has no copy of that model.")
    return model_view(found)


@command(Role.READER)
def choose(caller: Caller, request: ReaderSettings) -> ReaderSettings:
    with caller.room.database.writing() as connection:
        return change_settings(connection, caller.name, request)


@command(Role.READER)
def reset_demo(caller: Caller, request: Nothing) -> Nothing:
    if not isinstance(caller.served, DemoRoom):
        raise HilumError("Only a demo can be reset.")
    caller.served.reset()
    return Nothing()
