"""Run the model on a study: which films it can use, which view each is, and the concept vector."""

from collections.abc import Sequence
from dataclasses import dataclass

from torch import Tensor

from core.imaging.limits import MIN_SIDE
from core.imaging.radiograph import A_CHILD, AN_ANIMAL, Header, Radiograph, View
from core.model.model import Model, Perception

LATERAL_ALONE = "it is a lateral view alone, and the model needs a frontal view of the same study"
_MAX_ASPECT = 2.5


@dataclass(frozen=True)
class FilmAnalysis:
    refusal: str = ""
    perception: Perception | None = None  # None for a refused film

    @property
    def view(self) -> View | None:
        return self.perception.verdict.view if self.perception else None


def _plain_objection(radiograph: Radiograph, chest: bool) -> str:
    """What can be seen without the encoder."""
    rows, columns = radiograph.levels.shape[:2]
    if chest and radiograph.objection:
        return radiograph.objection
    if radiograph.levels.min() == radiograph.levels.max():
        return "it is blank: every pixel has the same value"
    if not chest:
        return ""
    if radiograph.levels.ndim == 3:
        return "it is a colour picture, not a radiograph"
    if min(rows, columns) < MIN_SIDE:
        return f"it has only {columns} x {rows} pixels, and the model needs {MIN_SIDE} on each side"
    if max(rows, columns) > _MAX_ASPECT * min(rows, columns):
        return f"its shape, {columns} x {rows} pixels, is not that of a chest radiograph"
    return ""


def analyse_films(model: Model, radiographs: Sequence[Radiograph]) -> list[FilmAnalysis]:
    chest = model.catalogue.domain == "chest"
    analyses = [FilmAnalysis(_plain_objection(radiograph, chest)) for radiograph in radiographs]
    if candidates := [index for index, analysis in enumerate(analyses) if not analysis.refusal]:
        perceptions = model.perceive([radiographs[index].brightness() for index in candidates])
        for index, perception in zip(candidates, perceptions, strict=True):
            refusal = perception.verdict.refusal
            analyses[index] = FilmAnalysis(refusal, None if refusal else perception)
    return share_patient_refusals(analyses)


def share_patient_refusals(analyses: list[FilmAnalysis]) -> list[FilmAnalysis]:
    """A study has one patient, so what one header says about the patient holds for every film."""
    cause = next((analysis.refusal for analysis in analyses if analysis.refusal in (A_CHILD, AN_ANIMAL)), None)
    if cause is None:
        return analyses
    return [each if each.refusal else FilmAnalysis(f"in another image of its study, {cause}") for each in analyses]


def study_concepts(model: Model, analyses: Sequence[FilmAnalysis], views: Sequence[View | None]) -> Tensor | None:
    """The concept vector under the given views; None without a usable frontal."""
    usable = [
        (film.perception.logits, view) for film, view in zip(analyses, views, strict=True) if film.perception and view
    ]
    if not any(view is View.FRONTAL for _, view in usable):
        return None
    return model.fuse([logits for logits, _ in usable], [view for _, view in usable])


def view_disagreement(header: Header, view: View | None) -> str:
    if view is None or header.tagged_view in (None, view):
        return ""
    return f"Read as {view}, although its ViewPosition tag says {header.projection}."
