"""The demo's Open-i studies: what is here, and fetching the rest."""

from app.server.commands.registry import Caller, Nothing, command
from app.server.demo import DemoRoom, Miss
from app.server.demo_cases import CREDIT
from core.access.accounts import Role
from core.documents import Document
from core.errors import HilumError


class DemoView(Document):
    reports: dict[str, dict[str, str]]  # the published ones, by study and heading
    miss: Miss | None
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
    cases = served.shown_cases
    return DemoView(
        reports={study: {name: text for name, text in case.report.items() if text} for study, case in cases.items()},
        miss=None if fetch.running else served.miss(),
        missing=len(served.missing),
        fetching=fetch.running,
        progress=fetch.progress,
        problems=list(fetch.problems),
        source=served.cache.source,
        credit=CREDIT,
    )


@command(Role.READER)
def fetch_demo(caller: Caller, request: Nothing) -> DemoView:
    _demo_room(caller).start_fetch()
    return demo(caller, request)
