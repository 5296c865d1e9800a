"""Loading files, and what the reader is told of it."""

from collections.abc import Iterable
from typing import Literal, Self

from app.server.commands.registry import Caller, Nothing, command
from app.server.site import packaged_chest
from core.access.accounts import Role
from core.audit.details import Action, RefusedFile
from core.audit.events import Entry
from core.documents import Document
from core.errors import HilumError
from core.imaging.files import File, Problem
from core.studies.study import StoredStudy
from core.studies.triage import assess

_READ_AT_ONCE = 6  # the rest are triaged in the background


class ProblemView(Document):
    text: str
    kind: Literal["error", "note"]
    code: str

    @classmethod
    def of(cls, problem: Problem) -> Self:
        text = f"{'Skipped ' * problem.skipped}{problem.name}: {problem.reason}.".encode(errors="replace").decode()
        return cls(text=text, kind="note" if problem.skipped else "error", code=problem.code or "")


class IntakeReply(Document):
    added: list[str]
    open: str | None  # only one that the model can read, so that a bad file never displaces the open study
    problems: list[ProblemView]


def _is_readable(caller: Caller, study: StoredStudy, problems: list[ProblemView]) -> bool:
    """The study is stored by now, so a failure here must not read as a failed upload."""
    room = caller.room
    try:
        result = assess(room.archive, room.model, study)
        for film in study.held:
            if reason := result.refusals.get(film.sha256):
                problems.append(ProblemView(text=f"{film.name}: {reason}.", kind="error", code="refused_by_model"))
                detail = RefusedFile(reason=reason, images=[film.sha256], model=room.model.hash)
                room.log.append(Entry(caller.name, Action.REFUSE, study.id, detail=detail))
    except HilumError as error:
        text = f"{study.label} is on the worklist, but the model has not read it. {error}"
        problems.append(ProblemView(text=text, kind="error", code=error.code))
        return False
    return result.urgency is not None


def load_files(caller: Caller, found: Iterable[File | Problem]) -> IntakeReply:
    intake = caller.room.take_in(caller.name, found)
    problems, chosen = list(map(ProblemView.of, intake.problems)), None
    several = intake.mixes_patients  # a day's folder, from which the reader picks
    for study in intake.studies[:_READ_AT_ONCE]:
        if _is_readable(caller, study, problems) and not several:
            chosen = study.id
            break
    return IntakeReply(added=[study.id for study in intake.studies], open=chosen, problems=problems)


@command(Role.READER)
def add_example(caller: Caller, request: Nothing) -> IntakeReply:
    return load_files(caller, [packaged_chest()])
