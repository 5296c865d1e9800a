"""Questions about a reading that change and log nothing."""

from copy import copy

from app.server.commands.registry import Caller, command
from app.server.commands.worklist import OneStudy
from core.access.accounts import Role
from core.documents import Document
from core.imaging.radiograph import View
from core.inference import research
from core.inference.edits import Values
from core.inference.evidence import Evidence, Ratio, evidence_maps, glow_of, measured_ratio
from core.reading.editor import ReadingEditor
from core.studies.analyses import film_analyses


class AskInternals(OneStudy):
    diagnosis: str


class OfferedRatio(Ratio):
    film: str
    text: str


class EvidenceReply(Document):
    maps: dict[str, dict[str, Evidence]]  # by film, and by each sign that the model sees
    brightness: Values  # by sign
    ratio: OfferedRatio | None  # the highest of the frontals', which is the one that the model uses


def _snapshot(caller: Caller, study: str) -> ReadingEditor:
    """A copy to compute from, so that a slow explanation never holds up the next edit."""
    with caller.room.editing(caller.name, study) as editor:
        editor.reading = copy(editor.reading)
        return editor


@command(Role.READER, deliberate=False)
def internals(caller: Caller, request: AskInternals) -> research.Internals:
    editor = _snapshot(caller, request.study)
    reading = editor.reading
    return research.internals(editor.model_with_result(), reading.model_concepts, reading.edits, request.diagnosis)


@command(Role.READER, deliberate=False)
def evidence_(caller: Caller, request: OneStudy) -> EvidenceReply:
    editor = _snapshot(caller, request.study)
    model, signs = editor.model_with_result(), editor.reading.model_concepts
    headers = {film.sha256: film.header for film in editor.study.films}
    hashes = [film.sha256 for film in editor.reading.films if film.view == View.FRONTAL and film.sha256 in headers]
    analyses = zip(hashes, film_analyses(editor.archive, model, hashes), strict=True)
    frontals = {sha256: analysis.seen for sha256, analysis in analyses if analysis.seen}
    maps = dict(zip(frontals, evidence_maps(model, list(frontals.values()), signs), strict=True)) if frontals else {}
    ratios = [
        OfferedRatio(
            **ratio.model_dump(),
            film=sha256,
            text=f"CTR {ratio.value:.2f}{' (magnified: AP film)' if headers[sha256].projection == 'AP' else ''}",
        )
        for sha256, film in frontals.items()
        if (ratio := measured_ratio(film))
    ]
    return EvidenceReply(
        maps=maps,
        brightness={sign: glow_of(signs[sign]) for each in maps.values() for sign in each},
        ratio=max(ratios, key=lambda ratio: ratio.value, default=None),
    )
