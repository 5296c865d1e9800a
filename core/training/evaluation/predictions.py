"""Run studies through the product's own path: decode, gate, pixel-based views, fusion and graphs."""

from collections.abc import Sequence
from dataclasses import dataclass

import torch
from rich.progress import track
from torch import Tensor

from core.imaging.files import read_file
from core.imaging.radiograph import View
from core.inference.films import FilmAnalysis, analyse_films, study_concepts
from core.model.model import Model, Perception
from core.training.data.cases import Case
from core.training.data.labels import concept_labels, diagnosis_labels


@dataclass
class Predicted:
    cases: Sequence[Case]
    films: list[list[FilmAnalysis]]
    refused: Tensor  # (studies,): the product would give no prediction
    concepts: Tensor
    frontal_concepts: Tensor
    diagnoses: Tensor
    sign_labels: Tensor
    labels: Tensor
    effects: Tensor | None = None  # every toggle of every study, once it has been measured


def _fuse(model: Model, seen: Sequence[Perception], views: Sequence[View]) -> Tensor:
    return model.fuse([perception.logits for perception in seen], views)


def predict_cases(model: Model, cases: Sequence[Case], task: str) -> Predicted:
    """A refused study is still scored, past the gate, so that refusing hard cases cannot flatter the figures."""
    films, refused, both, frontal = [], [], [], []
    for case in track(cases, task):
        radiographs = [read_file(picture.path) for picture in case.pictures]
        analyses = analyse_films(model, radiographs)
        usable = [(film.perception, film.view) for film in analyses if film.perception and film.view]
        refused.append(study_concepts(model, analyses, [film.view for film in analyses]) is None)
        if refused[-1]:
            seen = model.perceive([radiograph.brightness() for radiograph in radiographs])
            usable = list(zip(seen, [picture.view for picture in case.pictures], strict=True))
        both.append(_fuse(model, *zip(*usable, strict=True)))
        frontal.append(_fuse(model, *zip(*(film for film in usable if film[1] is View.FRONTAL), strict=True)))
        films.append(analyses)
    concepts, catalogue = torch.stack(both), model.catalogue
    labels = concept_labels(catalogue, cases), diagnosis_labels(catalogue, cases)
    return Predicted(
        cases, films, torch.tensor(refused), concepts, torch.stack(frontal), model.diagnose(concepts), *labels
    )
