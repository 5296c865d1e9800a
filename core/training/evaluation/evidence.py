"""Whether evidence maps point at the finding, and name the right side."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from core.cases.case import Box, Case, Picture
from core.catalogue import Concept
from core.inference.evidence import locate
from core.model.model import Model
from core.model.places import LEVELS, SIDES
from core.training.data.labels import code_parts, codes_of
from core.training.evaluation.predictions import Predicted

Json = dict[str, Any]
_SIDES = ("left", "right", "bilateral")


def _inside(point: Sequence[float], boxes: Sequence[Box]) -> bool:
    x, y = point
    return any(box.x <= x <= box.x + box.width and box.y <= y <= box.y + box.height for box in boxes)


def _own(picture: Picture) -> list[Box]:
    """The source's own boxes. Those of later reads are on too few test films to score."""
    return [box for box in picture.boxes if not box.labeller]


def _best_fixed_point(boxes: Sequence[Box]) -> tuple[float, float]:
    """The point that most training boxes cover. The mean centre falls between the lungs, and is too easy to beat."""
    axis = np.linspace(0.025, 0.975, 39)
    return max(((x, y) for x in axis for y in axis), key=lambda point: sum(_inside(point, [box]) for box in boxes))


def pointing_game(model: Model, predicted: Predicted, all_cases: Sequence[Case]) -> Json:
    """Whether a map's peak lies in a box, beside two fixed positions learned from the training boxes.

    Every boxed sign counts, also one that the model does not see and so draws no ring for.
    """
    trained = [box for case in all_cases if case.split == "train" for picture in case.pictures for box in _own(picture)]
    results = {}
    for concept in model.catalogue.concepts:
        if not (known := [box for box in trained if box.label in concept.rule.boxes]):
            continue
        x, y = np.mean([(box.x + box.width / 2, box.y + box.height / 2) for box in known], axis=0)
        best, hits = _best_fixed_point(known), []
        for case, films in zip(predicted.cases, predicted.films, strict=True):
            for picture, film in zip(case.pictures, films, strict=True):
                if film.perception and (boxes := [box for box in _own(picture) if box.label in concept.rule.boxes]):
                    peak = locate(model, film.perception, concept.id).peak
                    hits.append([_inside(point, boxes) for point in (peak, (x, y), best)])
        if hits:
            names = ["films", "hits", "average_position_hits", "best_fixed_hits"]
            results[concept.id] = dict(zip(names, [len(hits), *np.sum(hits, axis=0).tolist()], strict=True))
    return results


def _coded_side(case: Case, concept: Concept) -> str:
    sides = {side for code in codes_of(concept, case.codes) for side in _SIDES if side in code_parts(code)}
    return "bilateral" if len(sides) > 1 else next(iter(sides), "")


def side_agreement(model: Model, predicted: Predicted) -> Json | None:
    """For each restating sign that is coded on one side only: whether that side holds more of its evidence.

    Every such sign counts, also one that the model does not see.
    """
    on_the_right = predicted.signs.places[..., : len(LEVELS)].sum(-1) > 0.5
    results = {}
    for column, concept in enumerate(model.catalogue.concepts):
        coded = [_coded_side(case, concept) for case in predicted.cases] if concept.focal and concept.defines else []
        agrees = [
            (side == "right") == bool(on_the_right[row, column]) for row, side in enumerate(coded) if side in SIDES
        ]
        if agrees:
            results[concept.id] = {"one_sided": len(agrees), "agrees": sum(agrees)}
    return results
