"""A reader's steps on one study: opening it, the signs, the findings and the measurements."""

from typing import Annotated

from pydantic import Field

from app.server.commands.registry import Caller, Id, Text, command
from app.server.commands.steps import Step, StepReply, shown, take_step
from app.server.commands.worklist import OneStudy
from core.access.accounts import Role
from core.documents import Document
from core.errors import Stale
from core.imaging.radiograph import View
from core.inference.edits import Setting, Side
from core.reading.editor import ReadingEditor
from core.reading.measurements import Drawing

_ATTEMPTS = 5
Confidence = Annotated[int, Field(ge=1, le=5)]


class Tick(OneStudy):
    diagnosis: str
    ticked: bool


class Ticks(Document):
    ticks: list[str]


class FirstRead(Step):
    findings: list[str]
    confidence: Confidence | None = None


class FinishCase(Step):
    confidence: Confidence


class EditSign(Step):
    concept: str
    setting: Setting
    value: float | None = None
    side: Side | None = None  # None keeps the one that the sign has
    reason: Text = ""


class SetSide(Step):
    concept: str
    side: Side


class CorrectView(Step):
    film: Id
    view: View


class OverruleRefusal(Step):
    film: Id
    overrule: bool = True  # False takes it back


class Decide(Step):
    diagnosis: str
    present: bool | None


class Measure(Step, Drawing):
    pass


class DeleteMeasurement(Step):
    id: Id


@command(Role.READER)
def open_(caller: Caller, request: OneStudy) -> StepReply:
    caller.room.try_taught_signs()  # or a server that is a moment behind would take the reading back a version
    with caller.room.editing(caller.name, request.study) as editor:
        for attempt in range(_ATTEMPTS, 0, -1):
            try:
                editor.open()
                break
            except Stale:  # another server took a step in between, which is no reason to refuse a look
                if attempt == 1:
                    raise
                editor.reading.catch_up(caller.room.log)
        return StepReply(reading=shown(editor, newest_model=True))


@command(Role.READER, deliberate=False)
def sync(caller: Caller, request: OneStudy) -> StepReply:
    """The worklist says that something changed: a film or a prior arrived, or another tab took a step."""
    with caller.room.editing(caller.name, request.study) as editor:
        editor.require_opened()
        return StepReply(reading=shown(editor))


@command(Role.READER)
def tick(caller: Caller, request: Tick) -> Ticks:
    with caller.room.editing(caller.name, request.study) as editor:
        return Ticks(ticks=editor.tick(request.diagnosis, request.ticked))


@command(Role.READER)
def first_read(caller: Caller, request: FirstRead) -> StepReply:
    return take_step(caller, request, lambda editor: editor.commit_first_read(request.findings, request.confidence))


@command(Role.READER)
def finish_case(caller: Caller, request: FinishCase) -> StepReply:
    return take_step(caller, request, lambda editor: editor.finish_case(request.confidence))


@command(Role.READER)
def edit(caller: Caller, request: EditSign) -> StepReply:
    asked = (request.concept, request.setting, request.value, request.side, request.reason)
    return take_step(caller, request, lambda editor: editor.edit(*asked))


@command(Role.READER)
def set_side(caller: Caller, request: SetSide) -> StepReply:
    return take_step(caller, request, lambda editor: editor.set_side(request.concept, request.side))


@command(Role.READER)
def undo(caller: Caller, request: Step) -> StepReply:
    return take_step(caller, request, ReadingEditor.undo)


@command(Role.READER)
def redo(caller: Caller, request: Step) -> StepReply:
    return take_step(caller, request, ReadingEditor.redo)


@command(Role.READER)
def reset(caller: Caller, request: Step) -> StepReply:
    return take_step(caller, request, ReadingEditor.reset)


@command(Role.READER)
def correct_view(caller: Caller, request: CorrectView) -> StepReply:
    return take_step(caller, request, lambda editor: editor.correct_view(request.film, request.view))


@command(Role.READER)
def overrule_refusal(caller: Caller, request: OverruleRefusal) -> StepReply:
    return take_step(caller, request, lambda editor: editor.overrule_refusal(request.film, request.overrule))


@command(Role.READER)
def decide(caller: Caller, request: Decide) -> StepReply:
    return take_step(caller, request, lambda editor: editor.decide(request.diagnosis, request.present))


@command(Role.READER)
def normal(caller: Caller, request: Step) -> StepReply:
    return take_step(caller, request, ReadingEditor.mark_normal)


@command(Role.READER)
def rest_absent(caller: Caller, request: Step) -> StepReply:
    return take_step(caller, request, ReadingEditor.mark_rest_normal)


@command(Role.READER)
def measure(caller: Caller, request: Measure) -> StepReply:
    return take_step(caller, request, lambda editor: editor.measure(request))


@command(Role.READER)
def delete_measurement(caller: Caller, request: DeleteMeasurement) -> StepReply:
    return take_step(caller, request, lambda editor: editor.delete_measurement(request.id))
