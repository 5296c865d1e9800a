"""Where a sign lies on a film that has no box for it: in its region, at the side and level that a code names."""

from collections.abc import Sequence

from core.cases.case import Box
from core.catalogue import Catalogue, Concept
from core.training.data.labels import code_parts, codes_of

# Generous, since films are framed differently. The patient's right is the picture's left.
_SIDES = {"right": (0.0, 0.55), "left": (0.45, 1.0)}
_LEVELS = {
    "apex": (0.0, 0.38),
    "upper lobe": (0.0, 0.55),
    "hilum": (0.2, 0.68),
    "middle lobe": (0.3, 0.9),
    "lingula": (0.3, 0.9),
    "lower lobe": (0.33, 1.0),
    "base": (0.42, 1.0),
}


def _narrowed(span: tuple[float, float], named: list[tuple[float, float]]) -> tuple[float, float]:
    """The start and the length of the part of `span` that the names cover. Names that miss it say nothing."""
    start = max(span[0], min((each[0] for each in named), default=0.0))
    end = min(span[1], max((each[1] for each in named), default=1.0))
    return (start, end - start) if start < end else (span[0], span[1] - span[0])


def coded_places(catalogue: Catalogue, concept: Concept, codes: Sequence[str]) -> list[Box]:
    """The sign's region on a frontal film, narrowed by each of its codes, such as `Opacity/lung/base/left`."""
    if not concept.region:
        return []
    left, top, right, bottom = catalogue.regions[concept.region]
    places = []
    for code in codes_of(concept, codes) or [""]:
        words = code_parts(code)
        x, width = _narrowed((left, right), [span for name, span in _SIDES.items() if name in words])
        y, height = _narrowed((top, bottom), [span for name, span in _LEVELS.items() if name in words])
        places.append(Box(concept.region, x, y, width, height))
    return places
