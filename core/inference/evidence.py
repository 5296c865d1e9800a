"""Where on a frontal film the model saw each sign, and the lines of its cardiothoracic ratio."""

from collections.abc import Sequence

import torch

from core.documents import Document
from core.inference.edits import Values
from core.inference.outcome import SEEN
from core.model.anatomy import Span
from core.model.framing import Crop
from core.model.model import Model
from core.model.network import Perception

_BLUR = 0.06  # of the film's width

Line = tuple[float, float, float, float]


class Evidence(Document):
    crop: tuple[float, float, float, float]  # left, top, right and bottom of the map, as fractions of the film
    weights: list[
        list[float]
    ]  # rows of patches. The peak is 1, or less on a film that shows the sign less than another
    peak: tuple[float, float]  # x and y, as fractions of the film


class Ratio(Document):
    value: float
    lines: tuple[Line, Line]  # the heart's and the chest's: x and y of each end, as fractions of the film


def _on_film(crop: Crop, x: float, y: float) -> tuple[float, float]:
    return crop.left + x * (crop.right - crop.left), crop.top + y * (crop.bottom - crop.top)


def locate(model: Model, film: Perception, concept: str, strength: float = 1.0) -> Evidence:
    """The concept head's patch scores, kept to the anatomy in which the sign can lie."""
    regions, index = model.network.regions, model.catalogue.concept_index(concept)
    shares, allowed = regions.patch_shares(film.evidence, film.layout)[index], regions.allowed(film.layout)[index]
    centres = (torch.arange(len(shares)) + 0.5) / len(shares)
    # The ring goes where most of the evidence lies, which one stray patch should not decide.
    blur = (-((centres[:, None] - centres) / _BLUR).square() / 2).exp()
    weights = blur @ shares @ blur * allowed
    row, column = divmod(int(weights.argmax()), len(weights))
    return Evidence(
        crop=film.crop,
        weights=(strength * weights / weights.max()).double().round(decimals=2).tolist(),
        peak=_on_film(film.crop, float(centres[column]), float(centres[row])),
    )


def sees(model: Model, concept: str, value: float) -> bool:
    """Whether the model's own value for a sign is high enough for it, and its map, to mean something."""
    sign = model.catalogue.concepts[model.catalogue.concept_index(concept)]
    has_value = model.has_measured(concept, value) if sign.ratio_above else not sign.reader_only
    return has_value and value >= SEEN and model.description.validation.concepts[concept].raised(value)


def evidence_maps(model: Model, frontals: Sequence[Perception], model_signs: Values) -> list[dict[str, Evidence]]:
    """For each frontal, the maps of the signs that the model sees in the study."""
    concepts = enumerate(model.catalogue.concepts)
    seen = {
        index: each.id for index, each in concepts if each.is_learned and sees(model, each.id, model_signs[each.id])
    }
    logits = torch.stack([film.logits for film in frontals])
    odds = (logits - logits.amax(0)).exp().tolist()
    return [
        {name: locate(model, film, name, strengths[index]) for index, name in seen.items()}
        for film, strengths in zip(frontals, odds, strict=True)
    ]


def glow_of(probability: float) -> float:
    """How brightly a map is drawn, from 0 to 1. The root keeps a possible finding visible, and clearly fainter."""
    return round(probability**0.6, 3)


def measured_ratio(film: Perception) -> Ratio | None:
    """None where the model has no anatomy, or a border is hidden."""
    anatomy = film.layout.anatomy
    if not (anatomy and anatomy.heart and anatomy.chest and anatomy.ratio):
        return None

    def line(span: Span) -> Line:
        return (*_on_film(film.crop, span.start, span.height), *_on_film(film.crop, span.end, span.height))

    return Ratio(value=round(anatomy.ratio, 4), lines=(line(anatomy.heart), line(anatomy.chest)))
