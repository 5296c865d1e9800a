"""A site's signed studies as tensors: what the frozen encoder saw, and what the readers said."""

from collections.abc import Callable, Sequence
from itertools import compress
from typing import NamedTuple

import torch
from rich.progress import track
from torch import Tensor

from core.errors import Damaged
from core.imaging.radiograph import Radiograph, View
from core.model.model import Model
from core.model.network import ViewLogits
from core.reading.signed_labels import LabelledStudy


class SiteStudies(NamedTuple):
    """In the order of signing. A view that a study lacks, and a label that no reader gave, is NaN."""

    patients: list[str]
    logits: Tensor  # (studies, views, concepts), from the present head
    places: Tensor  # (studies, concepts, zones)
    summaries: Tensor  # (studies, views, width), centred as the head reads them
    signs: Tensor
    diagnoses: Tensor

    def take(self, chosen: Tensor) -> "SiteStudies":
        return SiteStudies(list(compress(self.patients, chosen.tolist())), *(part[chosen] for part in self[1:]))

    def views(self, logits: Tensor) -> ViewLogits:
        """These studies, with other logits."""
        return ViewLogits(logits[:, 0], logits[:, 1], self.places)

    @property
    def normal(self) -> Tensor:
        """No finding was marked present, and most were marked absent."""
        return ~self.abnormal & ((self.diagnoses == 0).float().mean(1) > 0.5)

    @property
    def abnormal(self) -> Tensor:
        return (self.diagnoses == 1).any(1)


def _by_view(model: Model, read: Callable[[str], Radiograph], study: LabelledStudy) -> tuple[Tensor, Tensor, Tensor]:
    network, views = model.network, [View(str(film.view)) for film in study.films]
    features, pixels, crops = model.encode([read(film.sha256).brightness() for film in study.films])
    frontal, lateral, places = network.by_view(network.perceive(features, pixels, crops), views)
    centred = network.head.centring.summary(features.summary)
    summaries = torch.stack([centred[[view is wanted for view in views]].mean(0) for wanted in View])
    return torch.stack([frontal, lateral]), places, summaries


def _labels(model: Model, study: LabelledStudy) -> tuple[Tensor, Tensor]:
    """A decided finding also labels the sign that restates it, unless the reader set that sign."""
    catalogue = model.catalogue
    found = {name: float(finding) for name, finding in study.diagnoses.items() if finding is not None}
    restated = {c.id: finding for c in catalogue.concepts for name, finding in found.items() if c.settles(name)}
    said = restated | study.signs
    return (
        torch.tensor([said.get(c.id, torch.nan) if c.is_learned else torch.nan for c in catalogue.concepts]),
        torch.tensor([found.get(name, torch.nan) for name in catalogue.diagnosis_ids]),
    )


def encode_studies(model: Model, read: Callable[[str], Radiograph], studies: Sequence[LabelledStudy]) -> SiteStudies:
    """`read` gives a film by its hash."""
    rows = []
    for study in track(studies, "Reading the signed studies", transient=True):
        try:
            rows.append((*_by_view(model, read, study), *_labels(model, study)))
        except Damaged as error:
            raise Damaged(f"Study {study.id}: {error}") from error
    return SiteStudies([study.patient for study in studies], *map(torch.stack, zip(*rows, strict=True)))
