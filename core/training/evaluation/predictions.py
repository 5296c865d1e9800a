"""Run studies through the product's own path: decode, gate, pixel-based views, fusion and the reasoner."""

from collections.abc import Sequence
from dataclasses import dataclass

import torch
from rich.progress import track
from torch import Tensor

from core.cases.case import Case
from core.imaging.files import read_file
from core.imaging.radiograph import View
from core.inference.films import FilmAnalysis, analyse_films
from core.model.model import Model
from core.model.network import ViewLogits
from core.model.signs import Signs
from core.training.data.labels import concept_labels, diagnosis_labels


@dataclass
class Predicted:
    cases: Sequence[Case]
    films: list[list[FilmAnalysis]]
    refused: Tensor  # (studies,): the product would give no prediction
    signs: Signs
    frontal_signs: Signs
    diagnoses: Tensor
    sign_labels: Tensor
    labels: Tensor
    effects: Tensor | None = None  # every toggle of every study, once it has been measured


def predict_cases(model: Model, cases: Sequence[Case], task: str) -> Predicted:
    """A refused study is still scored, past the gate, so that refusing hard cases cannot flatter the figures."""
    films, refused, by_view = [], [], []
    for case in track(cases, task):
        radiographs = [read_file(picture.path) for picture in case.pictures]
        analyses = analyse_films(model, radiographs)
        usable = [(film.perception, film.view) for film in analyses if film.perception and film.view]
        refused.append(all(view is not View.FRONTAL for _, view in usable))
        if refused[-1]:
            seen = model.perceive([radiograph.brightness() for radiograph in radiographs])
            usable = list(zip(seen, [picture.view for picture in case.pictures], strict=True))
        by_view.append(model.network.by_view(*zip(*usable, strict=True)))
        films.append(analyses)
    views = ViewLogits(*map(torch.stack, zip(*by_view, strict=True)))
    signs, frontal_signs = model.network.signs(views), model.network.signs(views.without_lateral())
    labels = concept_labels(model.catalogue, cases), diagnosis_labels(model.catalogue, cases)
    return Predicted(cases, films, torch.tensor(refused), signs, frontal_signs, model.reasoner.diagnose(signs), *labels)
