"""A reader's steps on one study."""

from collections.abc import Callable
from copy import copy

from app.server.commands.registry import Caller, Id, Text, command
from app.server.commands.worklist import OneStudy
from app.server.views.hint import HintLine, hint_lines
from app.server.views.reading import ReadingView, reading_view
from core.audit.accounts import Role
from core.concepts.hints import HintReader
from core.documents import Document
from core.errors import Damaged, HilumError, Stale, Unavailable
from core.imaging.radiograph import View
from core.inference import explain as explanations
from core.inference.edits import Setting, Side
from core.inference.evidence import Evidence, locate, sees
from core.reading import drafts
from core.reading.drafts import Draft
from core.reading.editor import ReadingEditor
from core.studies.analyses import film_analyses
from core.studies.study import get_study

_ATTEMPTS = 5


class Step(OneStudy):
    revision: int


class FirstRead(Step):
    findings: list[str]


class EditSign(Step):
    concept: str
    setting: Setting
    value: float | None = None
    side: Side = ""
    reason: Text = ""


class Hint(Step):
    text: Text


class PreviewHint(OneStudy):
    text: Text


class CorrectView(Step):
    film: Id
    view: View


class Decide(Step):
    diagnosis: str
    present: bool | None


class Addendum(Step):
    text: Text
    draft_revision: int = -1

    @property
    def words(self) -> Draft:
        return Draft(revision=self.draft_revision, text=self.text)


class Sign(Addendum):
    films: list[Id]  # those on the screen


class SaveDraft(OneStudy):
    text: Text
    revision: int
    tab: Id
    turn: int


class Explain(OneStudy):
    diagnosis: str
    concept: str | None = None


class FindEvidence(OneStudy):
    concept: str


class StepReply(Document):
    reading: ReadingView
    understood: list[HintLine] = []


class HintPreview(Document):
    understood: list[HintLine]


class ExplainReply(Document):
    revision: int
    explanation: explanations.Explanation
    sides: dict[str, Side]  # of the selected sign, where its evidence is clearly one-sided


class EvidenceReply(Document):
    maps: dict[str, Evidence]  # by film
    note: str


def _shown(editor: ReadingEditor, newest_model: bool = False) -> ReadingView:
    """Whatever was asked has been committed by now, so a model that cannot run must not make it read as a failure."""
    try:
        editor.refresh(newest_model)
    except (Damaged, Unavailable, Stale) as error:
        return reading_view(
            editor, problem="" if isinstance(error, Stale) else f"The model has not read every film. {error}"
        )
    return reading_view(editor)


def _step(caller: Caller, request: Step, act: Callable[[ReadingEditor], None]) -> StepReply:
    with caller.room.editing(caller.name, request.study, request.revision) as editor:
        act(editor)
        return StepReply(reading=_shown(editor))


@command(Role.READER)
def open_(caller: Caller, request: OneStudy) -> StepReply:
    with caller.room.editing(caller.name, request.study) as editor:
        for attempt in range(_ATTEMPTS, 0, -1):
            try:
                editor.open()
                break
            except Stale:  # another server took a step in between, which is no reason to refuse a look
                if attempt == 1:
                    raise
                editor.reading.catch_up(caller.room.log)
        return StepReply(reading=_shown(editor, newest_model=True))


@command(Role.READER, deliberate=False)
def sync(caller: Caller, request: OneStudy) -> StepReply:
    """The worklist says that something changed: a film arrived, or another tab took a step."""
    with caller.room.editing(caller.name, request.study) as editor:
        if not editor.reading.last_seq:
            raise HilumError("Open the study first, so that the log records who saw it.")
        return StepReply(reading=_shown(editor))


@command(Role.READER)
def first_read(caller: Caller, request: FirstRead) -> StepReply:
    return _step(caller, request, lambda editor: editor.commit_first_read(request.findings))


@command(Role.READER)
def edit(caller: Caller, request: EditSign) -> StepReply:
    asked = (request.concept, request.setting, request.value, request.side, request.reason)
    return _step(caller, request, lambda editor: editor.edit(*asked))


@command(Role.READER)
def hint(caller: Caller, request: Hint) -> StepReply:
    with caller.room.editing(caller.name, request.study, request.revision) as editor:
        lines = hint_lines(editor.model_with_result(), editor.hint(request.text))
        return StepReply(reading=_shown(editor), understood=lines)


@command(Role.READER)
def undo(caller: Caller, request: Step) -> StepReply:
    return _step(caller, request, ReadingEditor.undo)


@command(Role.READER)
def redo(caller: Caller, request: Step) -> StepReply:
    return _step(caller, request, ReadingEditor.redo)


@command(Role.READER)
def reset(caller: Caller, request: Step) -> StepReply:
    return _step(caller, request, ReadingEditor.reset)


@command(Role.READER)
def correct_view(caller: Caller, request: CorrectView) -> StepReply:
    return _step(caller, request, lambda editor: editor.correct_view(request.film, request.view))


@command(Role.READER)
def decide(caller: Caller, request: Decide) -> StepReply:
    return _step(caller, request, lambda editor: editor.decide(request.diagnosis, request.present))


@command(Role.READER)
def sign(caller: Caller, request: Sign) -> StepReply:
    with caller.room.editing(caller.name, request.study) as editor:
        editor.require_shown(request.films)  # first, because a new film also changes the revision
    return _step(caller, request, lambda editor: editor.sign(request.words, request.films))


@command(Role.READER)
def addendum(caller: Caller, request: Addendum) -> StepReply:
    return _step(caller, request, lambda editor: editor.add_addendum(request.words))


@command(Role.READER, deliberate=False)
def save_draft(caller: Caller, request: SaveDraft) -> Draft:
    """Not deliberate, because a tab retries it by itself."""
    typed = Draft(revision=request.revision, text=request.text)
    with caller.room.database.writing() as connection:
        get_study(connection, request.study)
        return drafts.save_draft(connection, request.study, caller.name, typed, request.tab, request.turn)


def _snapshot(caller: Caller, study: str) -> ReadingEditor:
    """A copy to compute from, so that a slow explanation never holds up the next edit."""
    with caller.room.editing(caller.name, study) as editor:
        editor.reading = copy(editor.reading)
        return editor


@command(Role.READER)
def preview_hint(caller: Caller, request: PreviewHint) -> HintPreview:
    """Nothing is set or logged."""
    model = _snapshot(caller, request.study).model_with_result()
    understood = HintReader(model.catalogue, model.description.similar_words).read(request.text)
    return HintPreview(understood=hint_lines(model, understood))


def _maps(editor: ReadingEditor, concept: str) -> dict[str, Evidence]:
    model, value = editor.model_with_result(), editor.reading.model_concepts.get(concept, 0)
    if not sees(model, concept, value):
        return {}
    views = {f.sha256: View(f.view) for f in editor.reading.films if f.view and f.sha256 in editor.study.hashes}
    films = zip(views.items(), film_analyses(editor.archive, model, list(views)), strict=True)
    return {sha256: locate(model, film.perception, concept, view) for (sha256, view), film in films if film.perception}


def _side(maps: dict[str, Evidence]) -> Side:
    sides = {found.side for found in maps.values()} - {""}
    return sides.pop() if len(sides) == 1 else ""


@command(Role.READER, deliberate=False)
def explain(caller: Caller, request: Explain) -> ExplainReply:
    editor = _snapshot(caller, request.study)
    model, reading = editor.model_with_result(), editor.reading
    found = explanations.explain(model, reading.model_concepts, reading.edits, request.diagnosis, request.concept)
    sides = {request.concept: _side(_maps(editor, request.concept))} if request.concept else {}
    return ExplainReply(revision=reading.revision, explanation=found, sides=sides)


@command(Role.READER, deliberate=False)
def evidence(caller: Caller, request: FindEvidence) -> EvidenceReply:
    editor = _snapshot(caller, request.study)
    model, concept = editor.model_with_result(), request.concept
    name = model.catalogue.concepts[model.catalogue.concept_index(concept)].name
    maps = _maps(editor, concept)
    kind = "" if model.description.validation.concepts[concept].assessed else "unvalidated "
    about = f"where the {kind}score comes from" if maps else "the model does not see this sign, so there is no map"
    where = f", mostly on the patient's {side}" if (side := _side(maps)) else ""
    return EvidenceReply(maps=maps, note=f"{name}: {about}{where}")
