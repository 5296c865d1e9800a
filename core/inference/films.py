"""Run the model on a study: which films it can use, which view each is, and the concept vector."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

import torch
from pydantic import TypeAdapter
from safetensors.torch import load, save

from core.imaging.limits import MIN_SIDE
from core.imaging.radiograph import A_CHILD, ADULT_AGE, AN_ANIMAL, Header, Radiograph, RefusalCode, View
from core.inference.edits import Values
from core.model.anatomy import Anatomy
from core.model.framing import Crop
from core.model.gate import GateVerdict, Pose, Subject
from core.model.model import Model
from core.model.network import Perception
from core.model.places import Layout

LATERAL_ALONE = "it is a lateral view alone, and the model needs a frontal view of the same study"
NOT_A_CHEST = "it does not look like an adult chest radiograph"
_LOOKS_LIKE_A_CHILD = "it looks like a child's chest, and the header gives no adult's age"
_POSES = {
    Pose.UPRIGHT: "",
    Pose.NEGATIVE: "it looks inverted: a negative, with dark bone. Check its PhotometricInterpretation",
    # This class is the broadest, and other body parts can fall into it.
    Pose.SIDEWAYS: "it looks turned sideways, or does not look like an adult chest radiograph",
    Pose.UPSIDE_DOWN: "it looks turned upside down",
}
_UNUSUAL = "This film is unlike most that the model was trained on, so trust its numbers less."
_CHILDLIKE = "The header gives an adult's age, but the chest looks like a child's. Check the patient."
_COARSE = "This film has so few rows or columns that its numbers can be far from those of the full-size film."
_ENOUGH_SIDE = 200
_MAX_ASPECT = 2.5
_STORED = TypeAdapter(tuple[str, tuple[GateVerdict, Crop, Anatomy | None] | None, bool | None, bool])
_NO_CHEST = (RefusalCode.OTHER_MODALITY, RefusalCode.OTHER_BODY_PART, RefusalCode.ANIMAL)
_DIGEST_BYTES = 32


@dataclass(frozen=True)
class FilmAnalysis:
    refusal: str = ""
    seen: Perception | None = None  # also of a refused film, if a reader can overrule the refusal
    chest: bool | None = None  # None where that is in doubt
    coarse: bool = False

    @property
    def perception(self) -> Perception | None:
        return None if self.refusal else self.seen

    @property
    def can_overrule(self) -> bool:
        return bool(self.refusal and self.seen)

    def overruled(self) -> "FilmAnalysis":
        return replace(self, refusal="", chest=True) if self.can_overrule else self

    @property
    def view(self) -> View | None:
        return self.perception.verdict.view if self.perception else None

    @property
    def caution(self) -> str:
        """For a film that was read all the same."""
        if self.perception is None:
            return ""
        verdict = self.perception.verdict
        doubt = _CHILDLIKE if verdict.subject is Subject.CHILD_CHEST else _UNUSUAL if verdict.unusual else ""
        return f"{doubt} {_COARSE if self.coarse else ''}".strip()

    def to_bytes(self) -> bytes:
        tensors, seen = {}, self.seen
        if seen:
            body, thorax, _ = seen.layout
            tensors = {"logits": seen.logits, "evidence": seen.evidence, "body": body, "thorax": thorax.clone()}
        found = seen and (seen.verdict, seen.crop, seen.layout.anatomy)
        rest = _STORED.dump_json((self.refusal, found, self.chest, self.coarse))
        tensors["rest"] = torch.tensor(list(rest), dtype=torch.uint8)
        content = save({name: value.contiguous() for name, value in tensors.items()})
        return _digest(content) + content

    @classmethod
    def from_bytes(cls, stored: bytes) -> "FilmAnalysis":
        digest, content = stored[:_DIGEST_BYTES], stored[_DIGEST_BYTES:]
        if _digest(content) != digest:
            raise ValueError("The stored analysis is damaged, or was made by other rules.")
        parts = load(content)
        refusal, found, chest, coarse = _STORED.validate_json(bytes(parts["rest"].tolist()))
        if found is None:
            return cls(refusal, None, chest, coarse)
        verdict, crop, anatomy = found
        layout = Layout(parts["body"], parts["thorax"], anatomy)
        return cls(refusal, Perception(parts["logits"], parts["evidence"], layout, verdict, crop), chest, coarse)


@cache
def _rules_version() -> bytes:
    """A hash of the code that makes an analysis, so that no change to it can leave a stale one in use."""
    core = Path(__file__).parents[1]
    sources = [Path(__file__), *sorted(core.glob("imaging/*.py")), *sorted(core.glob("model/*.py"))]
    return hashlib.sha256(b"".join(path.read_bytes() for path in sources)).digest()


def _digest(content: bytes) -> bytes:
    return hashlib.sha256(_rules_version() + content).digest()


def _firm_objection(radiograph: Radiograph, chest: bool) -> str:
    """What no reader can overrule, so that the encoder need not run."""
    rows, columns = radiograph.levels.shape[:2]
    if chest and radiograph.objection and radiograph.objection_code is not RefusalCode.OTHER_BODY_PART:
        return radiograph.objection
    if radiograph.levels.min() == radiograph.levels.max():
        return "it is blank: every pixel has the same value"
    if chest and min(rows, columns) < MIN_SIDE:
        return f"it has only {columns} x {rows} pixels, and the model needs {MIN_SIDE} on each side"
    return ""


def _plain_objection(radiograph: Radiograph) -> str:
    """What else can be seen without the encoder."""
    rows, columns = radiograph.levels.shape[:2]
    if radiograph.objection:
        return radiograph.objection
    if radiograph.levels.ndim == 3:
        return "it is a colour picture, not a radiograph"
    if not 1 / _MAX_ASPECT <= rows * radiograph.pixel_aspect / columns <= _MAX_ASPECT:
        return f"its shape, {columns} x {rows} pixels, is not that of a chest radiograph"
    return ""


def _gate_objection(verdict: GateVerdict, header: Header) -> str:
    """An adult's age in the header outweighs the pixels' guess at a child."""
    if verdict.subject is Subject.NOT_A_CHEST:
        return NOT_A_CHEST
    if verdict.pose is Pose.UPRIGHT and verdict.subject is Subject.CHILD_CHEST:
        return "" if (header.age_years or 0) >= ADULT_AGE else _LOOKS_LIKE_A_CHILD
    return _POSES[verdict.pose]


def _judged(radiograph: Radiograph, seen: Perception, for_chests: bool) -> FilmAnalysis:
    """A very sick chest can fool the gate, so it is ruled out only where the tag or the picture's kind agrees."""
    plain = _plain_objection(radiograph) if for_chests else ""
    other = seen.verdict.subject is Subject.NOT_A_CHEST or seen.verdict.pose is Pose.SIDEWAYS
    chest = for_chests if not other else False if plain else None
    coarse = for_chests and min(radiograph.levels.shape[:2]) < _ENOUGH_SIDE
    return FilmAnalysis(plain or _gate_objection(seen.verdict, radiograph.header), seen, chest, coarse)


def analyse_films(model: Model, radiographs: Sequence[Radiograph]) -> list[FilmAnalysis]:
    chest = model.catalogue.domain == "chest"
    analyses = [
        FilmAnalysis(_firm_objection(each, chest), chest=False if each.objection_code in _NO_CHEST else None)
        for each in radiographs
    ]
    if candidates := [index for index, analysis in enumerate(analyses) if not analysis.refusal]:
        perceptions = model.perceive([radiographs[index].brightness() for index in candidates])
        for index, perception in zip(candidates, perceptions, strict=True):
            analyses[index] = _judged(radiographs[index], perception, chest)
    return share_patient_refusals(analyses)


def share_patient_refusals(analyses: list[FilmAnalysis]) -> list[FilmAnalysis]:
    """A study has one patient, so what one header says about the patient holds for every film."""
    cause = next((analysis.refusal for analysis in analyses if analysis.refusal in (A_CHILD, AN_ANIMAL)), None)
    if cause is None:
        return analyses
    shared = f"in another image of its study, {cause}"
    return [FilmAnalysis(each.refusal or shared, chest=each.chest) for each in analyses]


def fused_values(model: Model, analyses: Sequence[FilmAnalysis], views: Sequence[View | None]) -> Values:
    """The study's signs under the given views, as the log holds them. Empty without a usable frontal."""
    usable = [(film.perception, view) for film, view in zip(analyses, views, strict=True) if film.perception and view]
    if not any(view is View.FRONTAL for _, view in usable):
        return {}
    return model.named_signs(model.fuse(*zip(*usable, strict=True)))


def view_disagreement(header: Header, view: View | None) -> str:
    if view is None or header.tagged_view in (None, view):
        return ""
    return f"Read as {view}, although its ViewPosition tag says {header.projection}."
