"""Where on a film the model saw a sign."""

import torch
from torch import Tensor

from core.documents import Document
from core.imaging.radiograph import View
from core.inference.edits import Side
from core.model.model import Model, Perception

_SEEN = 0.05  # below this value the map of a sign is noise, whatever its operating point
_AIR = 0.2  # patches darker than this rank that reach the film's edge lie outside the patient
_BLUR = 0.05  # of the film's width
_ONE_SIDED = 0.85
# Signs of regions that straddle the midline, such as the heart, have no side.
_PAIRED_WIDTH = 0.5


class Evidence(Document):
    frame: tuple[float, float, float, float]  # left, top, right and bottom of the map, as fractions of the film
    weights: list[list[float]]  # rows of patches; the peak is 1
    peak: tuple[float, float]  # x and y, as fractions of the film
    side: Side  # the patient's side, where the map is clearly one-sided


def _outside_patient(brightness: Tensor) -> Tensor:
    """Dark patches with nothing brighter between them and the left or right edge."""
    dark = (brightness < _AIR).int()
    return (dark.cumprod(1) | dark.flip(1).cumprod(1).flip(1)).bool()


def locate(model: Model, perception: Perception, concept: str, view: View) -> Evidence:
    """The concept head's patch scores, kept to where the sign can lie."""
    catalogue, index = model.catalogue, model.catalogue.concept_index(concept)
    scores, frame, region = perception.evidence[index], perception.frame, catalogue.concepts[index].region
    centres = (torch.arange(len(scores)) + 0.5) / len(scores)
    left, top, right, bottom = catalogue.regions[region] if region and view is View.FRONTAL else (0, 0, 1, 1)
    allowed = ((top <= centres) & (centres <= bottom))[:, None] & (left <= centres) & (centres <= right)
    if catalogue.domain == "chest" and (in_patient := allowed & ~_outside_patient(perception.brightness)).any():
        allowed = in_patient
    shares = scores.masked_fill(~allowed, -torch.inf).flatten().softmax(0).view_as(scores)
    # The ring goes where most of the evidence lies, which one stray patch should not decide.
    blur = (-((centres[:, None] - centres) / _BLUR).square() / 2).exp()
    weights = blur @ shares @ blur * allowed
    row, column = divmod(int(weights.argmax()), len(weights))
    on_the_right = float(shares[:, centres < 0.5].sum())  # the patient faces the reader
    side: Side = "right" if on_the_right >= _ONE_SIDED else "left" if on_the_right <= 1 - _ONE_SIDED else ""
    paired = view is View.FRONTAL and abs(left + right - 1) < 0.1 and right - left > _PAIRED_WIDTH
    return Evidence(
        frame=frame,
        weights=(weights / weights.max()).double().round(decimals=3).tolist(),
        peak=(
            frame.left + float(centres[column]) * (frame.right - frame.left),
            frame.top + float(centres[row]) * (frame.bottom - frame.top),
        ),
        side=side if paired and catalogue.domain == "chest" else "",
    )


def sees(model: Model, concept: str, value: float) -> bool:
    """Whether the model's own value for a sign is high enough for its map to mean something."""
    looked_for = not model.catalogue.concepts[model.catalogue.concept_index(concept)].reader_only
    return looked_for and value >= _SEEN and model.description.validation.concepts[concept].raised(value)


def evidence(model: Model, perception: Perception, concept: str, view: View, value: float) -> Evidence | None:
    return locate(model, perception, concept, view) if sees(model, concept, value) else None
