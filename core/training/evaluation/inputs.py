"""How the model takes its inputs: the gate, and changed pictures."""

from collections import defaultdict
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import torch
from rich.progress import track

from core.imaging.files import read_file
from core.imaging.radiograph import View
from core.inference.films import analyse_films
from core.model.framing import Crop
from core.model.model import Model
from core.model.preprocess import Floats, squash
from core.model.signs import Signs
from core.training.data.layouts.outside import read_outside
from core.training.evaluation.predictions import Predicted

Json = dict[str, Any]
_CHANGED_FILMS = 30
_NOTICEABLE_POINTS = 5


def _bordered(film: Floats, shade: float, *shares: float) -> Floats:
    """Shares of the film's size: above, below, to the left and to the right."""
    widths = np.multiply(np.reshape(shares, (2, 2)), np.array(film.shape)[:, None]).astype(int)
    return np.pad(film, widths, constant_values=shade)


_CHANGES: dict[str, Callable[[Floats], Floats]] = {
    "four times the resolution": lambda film: squash(film, 4 * len(film))[0],
    "three quarters of the resolution": lambda film: squash(film, 3 * len(film) // 4)[0],
    "every other row": lambda film: film[::2],
    "gamma 0.7": lambda film: film**0.7,
    "gamma 1.4": lambda film: film**1.4,
    "window 20% narrower": lambda film: ((film - 0.1) / 0.8).clip(0, 1),
    "black border": lambda film: _bordered(film, 0, 0.15, 0.15, 0.15, 0.15),
    "white letterbox": lambda film: _bordered(film, 1, 0, 0, 0.4, 0.4),
    "grey collimation on two sides": lambda film: _bordered(film, 0.45, 0, 0.25, 0.1, 0),
    "4% cut from each edge": lambda film: Crop(0.04, 0.04, 0.96, 0.96).cut(film),
}


def gate_errors(predicted: Predicted) -> Json:
    films = [
        pair
        for case, films in zip(predicted.cases, predicted.films, strict=True)
        for pair in zip(case.pictures, films, strict=True)
    ]
    return {
        "refused_studies": int(predicted.refused.sum()),
        "films": len(films),
        "refused_films": sum(bool(film.refusal) for _, film in films),
        "cautioned_films": sum(bool(film.caution) for _, film in films),
        "wrong_views": sum(film.view not in (None, picture.view) for picture, film in films),
    }


def outside_refusals(model: Model, folder: Path) -> Json:
    """The test pictures of each outside source, which have no header."""
    rows: Json = defaultdict(lambda: dict.fromkeys(["films", "refused", "read_with_a_caution"], 0))
    for picture in track([each for each in read_outside(folder) if each.split == "test"], "Outside films"):
        (film,), row = analyse_films(model, [read_file(picture.path)]), rows[f"{picture.source}, {picture.subject}"]
        row["films"] += 1
        row["refused"] += bool(film.refusal)
        row["read_with_a_caution"] += bool(film.caution)
    return dict(rows)


def robustness(model: Model, predicted: Predicted) -> Json | None:
    """Points moved by each change of a frontal: over all diagnoses, and for the one that moved most in each film."""
    if model.catalogue.domain != "chest":
        return None
    moves, cases = [], predicted.cases[:: max(1, len(predicted.cases) // _CHANGED_FILMS)][:_CHANGED_FILMS]
    for case in track(cases, "Changed films", transient=True):
        film = read_file(next(picture.path for picture in case.pictures if picture.view is View.FRONTAL)).brightness()
        seen = model.perceive([film, *(change(film) for change in _CHANGES.values())])
        diagnoses = model.reasoner.diagnose(Signs.stack([model.fuse([each], [View.FRONTAL]) for each in seen]))
        moves.append(100 * (diagnoses[1:] - diagnoses[0]).abs())
    return {
        name: {
            "median": float(moved.median()),
            "median_of_largest": float(moved.amax(1).median()),
            "largest": float(moved.max()),
            "within_5_points": f"{int((moved.amax(1) <= _NOTICEABLE_POINTS).sum())} of {len(moved)}",
        }
        for name, moved in zip(_CHANGES, torch.stack(moves, 1), strict=True)
    }
