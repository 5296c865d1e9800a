"""The demo's Open-i studies: what is here, and fetching the rest."""

from app.server.commands.registry import Caller, Nothing, command
from app.server.demo import SET_NAME, DemoRoom
from app.server.demo_cases import CREDIT
from core.access.accounts import Role
from core.cases.story import Story
from core.documents import Document
from core.errors import HilumError
from core.reading.settings import load_settings


class DemoView(Document):
    case_set: str
    story: Story | None  # None during a fetch, and while the reader reads first
    missing: int
    fetching: bool
    progress: float
    problems: list[str]
    source: str
    credit: str


def _demo_room(caller: Caller) -> DemoRoom:
    if not isinstance(caller.served, DemoRoom):
        raise HilumError("This is not a demo. `hilum demo` starts one.")
    return caller.served


@command(Role.READER, deliberate=False)
def demo(caller: Caller, request: Nothing) -> DemoView:
    served = _demo_room(caller)
    fetch = served.fetch  # first, so that a fetch that has ended is never shown without its last study
    with caller.room.database.reading() as connection:
        untold = fetch.running or load_settings(connection, caller.name).read_first
    return DemoView(
        case_set=SET_NAME,
        story=None if untold else served.story(),
        missing=len(served.missing),
        fetching=fetch.running,
        progress=fetch.progress,
        problems=list(fetch.problems),
        source=served.cache.source,
        credit="" if served.own else CREDIT,
    )


@command(Role.READER)
def fetch_demo(caller: Caller, request: Nothing) -> DemoView:
    _demo_room(caller).start_fetch()
    return demo(caller, request)
