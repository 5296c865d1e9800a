"""Questions about a reading that change and log nothing."""

from copy import copy

from app.server.commands.registry import Caller, command
from app.server.commands.worklist import OneStudy
from core.access.accounts import Role
from core.documents import Document
from core.imaging.radiograph import View
from core.inference import explain as explanations
from core.inference.edits import Side
from core.inference.evidence import Evidence, evidence
from core.reading.editor import ReadingEditor
from core.studies.analyses import film_analyses


class Explain(OneStudy):
    diagnosis: str
    concept: str | None = None


class FindEvidence(OneStudy):
    concept: str


class ExplainReply(Document):
    revision: int
    explanation: explanations.Explanation
    sides: dict[str, Side]  # of the selected sign, where its evidence is clearly one-sided


class EvidenceReply(Document):
    maps: dict[str, Evidence]  # by film
    note: str


def _snapshot(caller: Caller, study: str) -> ReadingEditor:
    """A copy to compute from, so that a slow explanation never holds up the next edit."""
    with caller.room.editing(caller.name, study) as editor:
        editor.reading = copy(editor.reading)
        return editor


def _evidence_by_film(editor: ReadingEditor, concept: str) -> dict[str, Evidence]:
    model, value = editor.model_with_result(), editor.reading.model_concepts.get(concept, 0)
    views = {f.sha256: View(f.view) for f in editor.reading.films if f.view and f.sha256 in editor.study.hashes}
    films = zip(views.items(), film_analyses(editor.archive, model, list(views)), strict=True)
    found = {sha256: film.seen and evidence(model, film.seen, concept, view, value) for (sha256, view), film in films}
    return {sha256: each for sha256, each in found.items() if each}


def _side(maps: dict[str, Evidence]) -> Side:
    sides = {found.side for found in maps.values()} - {""}
    return sides.pop() if len(sides) == 1 else ""


@command(Role.READER, deliberate=False)
def explain(caller: Caller, request: Explain) -> ExplainReply:
    editor = _snapshot(caller, request.study)
    model, reading = editor.model_with_result(), editor.reading
    found = explanations.explain(model, reading.model_concepts, reading.edits, request.diagnosis, request.concept)
    sides = {request.concept: _side(_evidence_by_film(editor, request.concept))} if request.concept else {}
    return ExplainReply(revision=reading.revision, explanation=found, sides=sides)


@command(Role.READER, deliberate=False)
def evidence_(caller: Caller, request: FindEvidence) -> EvidenceReply:
    editor = _snapshot(caller, request.study)
    model, concept = editor.model_with_result(), request.concept
    name = model.catalogue.concepts[model.catalogue.concept_index(concept)].name
    maps = _evidence_by_film(editor, concept)
    kind = "" if model.description.validation.concepts[concept].assessed else "unvalidated "
    about = f"where the {kind}score comes from" if maps else "the model does not see this sign, so there is no map"
    where = f", mostly on the patient's {side}" if (side := _side(maps)) else ""
    return EvidenceReply(maps=maps, note=f"{name}: {about}{where}")
