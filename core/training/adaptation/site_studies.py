"""A site's labelled studies as tensors: what the frozen encoder saw, and what the readers said."""

from collections.abc import Sequence
from itertools import compress
from typing import Any, NamedTuple

import torch
from rich.progress import track
from torch import Tensor

from core.cases.case import Case
from core.cases.films import picture_mark
from core.catalogue import Catalogue
from core.imaging.files import read_file
from core.imaging.radiograph import View
from core.model.encoder import Features
from core.model.model import Model
from core.model.network import ViewLogits
from core.model.places import Layout
from core.training import metrics

FOLDS = 4


class Frontal(NamedTuple):
    patches: Tensor  # (patches, width), centred as the head reads them, in half precision
    layout: Layout


class SiteStudies(NamedTuple):
    """In the order of signing, or of a set's source. A view that a study lacks, and a missing label, is NaN."""

    patients: list[str]
    logits: Tensor  # (studies, views, concepts), from the present head
    places: Tensor  # (studies, concepts, zones)
    summaries: Tensor  # (studies, views, width), centred as the head reads them
    signs: Tensor
    diagnoses: Tensor
    marks: Sequence[list[str]] = ()  # of each study's pictures
    frontals: Sequence[Frontal] = ()  # only where there is a taught sign to learn

    def take(self, chosen: Tensor) -> "SiteStudies":
        kept = chosen.tolist()
        parts: list[Any] = [part[chosen] if isinstance(part, Tensor) else list(compress(part, kept)) for part in self]
        return SiteStudies(*parts)

    def views(self, logits: Tensor) -> ViewLogits:
        """These studies, with other logits."""
        return ViewLogits(logits[:, 0], logits[:, 1], self.places)

    def frontal_features(self) -> Features:
        patches = torch.stack([frontal.patches for frontal in self.frontals]).float()
        return Features(self.summaries[:, 0], patches, patches)

    @property
    def patient_numbers(self) -> list[int]:
        """By their order and not their pseudonyms, which differ from one data folder to the next."""
        numbers = {patient: number for number, patient in enumerate(dict.fromkeys(self.patients))}
        return [numbers[patient] for patient in self.patients]

    @property
    def folds(self) -> list[Tensor]:
        """A mask for each fold of a cross-validation by patient."""
        return [torch.tensor(self.patient_numbers) % FOLDS == fold for fold in range(FOLDS)]

    @property
    def normal(self) -> Tensor:
        """No finding was marked present, and most were marked absent."""
        return ~self.abnormal & ((self.diagnoses == 0).float().mean(1) > 0.5)

    @property
    def abnormal(self) -> Tensor:
        return (self.diagnoses == 1).any(1)


def fewer_of_each(labels: Tensor) -> Tensor:
    """For each column, the lesser of its counts of present and of absent labels."""
    return (labels >= 0.5).sum(0).minimum((labels < 0.5).sum(0))


def learnable_signs(catalogue: Catalogue, signs: Tensor) -> list[int]:
    """The taught ones that have enough labels to be validated."""
    enough = (fewer_of_each(signs) >= metrics.MIN_POSITIVES).tolist()
    return [index for index, concept in enumerate(catalogue.concepts) if concept.taught and enough[index]]


def _labels(catalogue: Catalogue, case: Case) -> tuple[Tensor, Tensor]:
    """A decided finding also labels the sign that restates it, unless the reader set that sign."""
    found = {name: float(finding) for name, finding in case.diagnoses.items()}
    restated = {c.id: finding for c in catalogue.concepts for name, finding in found.items() if c.settles(name)}
    said = restated | case.signs
    return (
        torch.tensor(
            [said.get(c.id, torch.nan) if c.is_learned or c.taught else torch.nan for c in catalogue.concepts]
        ),
        torch.tensor([found.get(name, torch.nan) for name in catalogue.diagnosis_ids]),
    )


@torch.no_grad()
def encode_studies(model: Model, cases: Sequence[Case]) -> SiteStudies:
    network, rows, marks, frontals = model.network, [], [], []
    signs, diagnoses = map(torch.stack, zip(*(_labels(model.catalogue, case) for case in cases), strict=True))
    keeps_patches = bool(learnable_signs(model.catalogue, signs))
    for case in track(cases, "Reading the studies", transient=True):
        radiographs, views = [read_file(each.path) for each in case.pictures], [each.view for each in case.pictures]
        features, pixels, crops = model.encode([each.brightness() for each in radiographs])
        films, centred = network.perceive(features, pixels, crops), network.head.centring(features)
        frontal, lateral, places = network.by_view(films, views)
        by_view = [centred.summary[[view is wanted for view in views]].mean(0) for wanted in View]
        rows.append((torch.stack([frontal, lateral]), places, torch.stack(by_view)))
        marks.append(list(map(picture_mark, radiographs)))
        if keeps_patches:
            first = views.index(View.FRONTAL)
            frontals.append(Frontal(centred.patches[first].half(), films[first].layout))
    logits, places, summaries = map(torch.stack, zip(*rows, strict=True))
    return SiteStudies([case.patient for case in cases], logits, places, summaries, signs, diagnoses, marks, frontals)
