"""Everything that the page can ask of the server, apart from moving files."""

import time
from collections.abc import Callable
from copy import copy
from dataclasses import asdict

from pydantic import ValidationError, validate_call

from app.server import views
from app.server.demo import DemoSite
from app.server.guard import log_without_message
from app.server.logins import Login
from app.server.site import Site, packaged_chest
from app.server.views import Json
from core.audit.accounts import Role
from core.audit.events import Action, Entry, Filter
from core.audit.store import PAGE_SIZE, Overtaken
from core.audit.verify import verify_log
from core.errors import HilumError, explain_invalid
from core.imaging.radiograph import View
from core.inference.edits import Setting, Side
from core.inference.explain import explain
from core.review.desk import Desk
from core.review.worklist import Intake

_COMMANDS: dict[str, tuple[Role | None, Callable[..., Json]]] = {}
# The page sends these by itself, so they do not hold off the idle lock.
_AUTOMATIC = {"worklist", "explain", "evidence"}


def _command(role: Role | None) -> Callable[[Callable[..., Json]], Callable[..., Json]]:
    def register(method: Callable[..., Json]) -> Callable[..., Json]:
        _COMMANDS[method.__name__] = role, validate_call(method)
        return method

    return register


def require(login: Login, role: Role | None) -> None:
    if role and role not in login.roles:
        raise HilumError(f"This needs the {role} role.")


def intake_view(intake: Intake) -> Json:
    problems = [problem._asdict() for problem in intake.problems]
    if intake.mixes_patients:
        names = "; ".join(study.films[0].name for study in intake.studies[:6]) + (
            "; and more" if len(intake.studies) > 6 else ""
        )
        reason = (
            "these files are of different patients, so they were not joined. Each study is on the worklist by itself"
        )
        problems.insert(0, {"name": names, "reason": reason, "skipped": False})
    return {"added": [study.id for study in intake.studies], "mixed": intake.mixes_patients, "problems": problems}


def choose_from(site: Site, reader: str, intake: Intake) -> Json:
    """Open a new study only if the model can read it, so that a bad file never displaces the open one."""
    view: Json = intake_view(intake) | {"open": None}
    for study in [] if intake.mixes_patients else intake.studies[:4]:
        triage = site.room.worklist.assess(study)
        for problem in triage.refusals:
            site.room.log.append(
                Entry(
                    reader,
                    Action.REFUSE,
                    study.id,
                    detail={"reason": problem.reason, "images": study.hashes, "model": site.room.model.hash},
                )
            )
        view["problems"] += [problem._asdict() for problem in triage.refusals]
        if triage.urgency is not None:
            return view | {"open": study.id}
    return view


class Commands:
    """One request of one authenticated user. The reader in the log is always that user."""

    def __init__(self, site: Site, login: Login, idle_seconds: float | None) -> None:
        self.site, self.room, self.login, self.reader, self.idle_seconds = (
            site,
            site.room,
            login,
            login.name,
            idle_seconds,
        )

    def run(self, name: str, arguments: Json) -> Json:
        try:
            if name not in _COMMANDS:
                raise HilumError("There is no such command.")
            role, method = _COMMANDS[name]
            require(self.login, role)
            if name not in _AUTOMATIC:
                self.login.last_active = time.monotonic()
            return method(self, **arguments)
        except ValidationError as error:
            return {"error": str(explain_invalid("That is not valid", error))}
        except HilumError as error:
            return {"error": str(error)}
        except OSError as error:
            return {"error": f"The data folder cannot be used ({error.strerror}), so nothing was changed."}
        except Exception as error:
            log_without_message(error)
            return {"error": "Hilum met an internal error. The server's output says where."}

    @_command(None)
    def start(self) -> Json:
        reads = Role.READER in self.login.roles
        last = next(iter(self.room.log.page(Filter(reader=self.reader, action=Action.OPEN))), {}).get("study")
        first, problems = (self.site.first_study, self.site.start_problems) if reads else (None, [])
        if reads:
            self.site.first_study, self.site.start_problems = None, []
        return {
            "model": views.model_view(self.room.model),
            "reader": self.reader,
            "roles": sorted(self.login.roles),
            "demo": self.room.demo,
            "idle_seconds": self.idle_seconds,
            "actions": list(Action),
            "study": first or last,
            "problems": [problem._asdict() for problem in problems],
        }

    @_command(None)
    def stay(self) -> Json:
        """The reader is working in the viewer, which the server cannot see."""
        return {}

    @_command(Role.READER)
    def worklist(self, read_first: bool = False) -> Json:
        return {"studies": views.worklist_view(self.room, self.reader, read_first)}

    @_command(Role.READER)
    def add_example(self) -> Json:
        return choose_from(self.site, self.reader, self.room.worklist.add(self.reader, [packaged_chest()]))

    @_command(Role.READER)
    def pair(self, study: str, other: str) -> Json:
        return {"open": self.room.worklist.pair(self.reader, study, other).id}

    @_command(Role.READER)
    def remove(self, study: str) -> Json:
        self.room.worklist.remove(self.reader, study)
        return {}

    @_command(Role.READER)
    def reset_demo(self) -> Json:
        if not isinstance(self.site, DemoSite):
            raise HilumError("Only a demo can be reset.")
        self.site.reset()
        return {}

    def _step(self, study: str, revision: int | None, act: Callable[[Desk], Json | None]) -> Json:
        try:
            with self.room.desk(self.reader, study, revision) as desk:
                return (act(desk) or {}) | {"reading": views.reading_view(desk)}
        except Overtaken as error:
            with self.room.desk(self.reader, study) as desk:
                return {"error": str(error), "reading": views.reading_view(desk)}

    @_command(Role.READER)
    def open(self, study: str, read_first: bool = False) -> Json:
        def act(desk: Desk) -> Json:
            desk.open(read_first)
            return {"draft": desk.draft()}

        return self._step(study, None, act)

    @_command(Role.READER)
    def first_read(self, study: str, revision: int, findings: list[str]) -> Json:
        return self._step(study, revision, lambda desk: desk.commit_first_read(findings))

    @_command(Role.READER)
    def edit(
        self,
        study: str,
        revision: int,
        concept: str,
        setting: Setting,
        value: float | None = None,
        side: Side = "",
        reason: str = "",
    ) -> Json:
        return self._step(study, revision, lambda desk: desk.edit(concept, setting, value, side, reason))

    @_command(Role.READER)
    def hint(self, study: str, revision: int, text: str) -> Json:
        return self._step(study, revision, lambda desk: {"understood": list(map(asdict, desk.hint(text)))})

    @_command(Role.READER)
    def undo(self, study: str, revision: int) -> Json:
        return self._step(study, revision, Desk.undo)

    @_command(Role.READER)
    def redo(self, study: str, revision: int) -> Json:
        return self._step(study, revision, Desk.redo)

    @_command(Role.READER)
    def reset(self, study: str, revision: int) -> Json:
        return self._step(study, revision, Desk.reset)

    @_command(Role.READER)
    def correct_view(self, study: str, revision: int, film: str, view: View) -> Json:
        return self._step(study, revision, lambda desk: desk.correct_view(film, view))

    @_command(Role.READER)
    def decide(self, study: str, revision: int, diagnosis: str, present: bool | None) -> Json:
        return self._step(study, revision, lambda desk: desk.decide(diagnosis, present))

    @_command(Role.READER)
    def sign(self, study: str, revision: int, text: str) -> Json:
        return self._step(study, revision, lambda desk: desk.sign(text))

    @_command(Role.READER)
    def addendum(self, study: str, revision: int, text: str) -> Json:
        return self._step(study, revision, lambda desk: desk.add_addendum(text))

    @_command(Role.READER)
    def save_draft(self, study: str, text: str) -> Json:
        with self.room.desk(self.reader, study) as desk:
            desk.save_draft(text)
        return {}

    def _snapshot(self, study: str) -> Desk:
        """A copy to compute from, so that a slow explanation never holds up the next edit."""
        with self.room.desk(self.reader, study) as desk:
            if not desk.reading.model_concepts:
                raise HilumError("The model has given no result for this study.")
            desk.reading = copy(desk.reading)
            return desk

    @_command(Role.READER)
    def explain(self, study: str, diagnosis: str, concept: str | None = None) -> Json:
        reading = self._snapshot(study).reading
        explained = explain(self.room.model, reading.model_concepts, reading.edits, diagnosis, concept)
        return explained.model_dump() | {"revision": reading.revision}

    @_command(Role.READER)
    def evidence(self, study: str, concept: str) -> Json:
        desk, index = self._snapshot(study), self.room.model.catalogue.concept_index(concept)
        analyses = zip(desk.study.hashes, self.room.shelf.analyses(self.room.model, desk.study), strict=True)
        return {
            "maps": {sha256: film.perception.evidence[index].tolist() for sha256, film in analyses if film.perception}
        }

    @_command(Role.AUDITOR)
    def events(self, where: Filter, before: int | None = None) -> Json:
        filters = where.model_dump(mode="json", exclude_defaults=True)
        self.room.log.append(
            Entry(self.reader, Action.VIEW_LOG, detail={"filtered": sorted(filters), "below": before}, private=filters)
        )
        page = self.room.log.page(where, before)
        return {"events": page, "more": len(page) == PAGE_SIZE}

    @_command(Role.AUDITOR)
    def overruled(self, where: Filter) -> Json:
        return {"counts": self.room.log.most_overruled(where)}

    @_command(Role.AUDITOR)
    def verify(self) -> Json:
        return {"count": verify_log(self.room.log), "checkpoint": self.room.log.checkpoint().model_dump()}
