"""The demo's Open-i studies: what is here, and fetching the rest."""

from app.server.commands.registry import Caller, Nothing, command
from app.server.demo import DemoRoom
from app.server.demo_cases import CREDIT, MISS
from core.access.accounts import Role
from core.documents import Document
from core.errors import HilumError
from core.studies.study import StoredStudy, load_studies
from core.studies.triage import assess


class DemoMiss(Document):
    study: str
    diagnosis: str
    sign: str


class DemoView(Document):
    reports: dict[str, dict[str, str]]  # the published ones, by study and heading
    miss: DemoMiss | None  # only if the model that is served does miss it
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


def _miss(caller: Caller, study: StoredStudy) -> DemoMiss | None:
    model = caller.room.model
    if MISS.sign not in model.catalogue.concept_ids or MISS.diagnosis not in model.catalogue.diagnosis_ids:
        return None
    result = assess(caller.room.archive, model, study)
    missed = result.urgency is not None and MISS.diagnosis not in result.flags
    return DemoMiss(study=study.id, diagnosis=MISS.diagnosis, sign=MISS.sign) if missed else None


@command(Role.READER, deliberate=False)
def demo(caller: Caller, request: Nothing) -> DemoView:
    served = _demo_room(caller)
    fetch = served.fetch  # first, so that a fetch that has ended is never shown without its last study
    cases = served.shown_cases
    with caller.room.database.reading() as connection:
        candidates = load_studies(connection, [study for study, case in cases.items() if case.number == MISS.number])
    return DemoView(
        reports={study: {name: text for name, text in case.report.items() if text} for study, case in cases.items()},
        miss=next(
            (_miss(caller, study) for study in candidates.values() if not (study.removed or fetch.running)), None
        ),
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
