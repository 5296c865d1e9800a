"""Every trained part of a model but the encoder, and the way from the encoder's features to a study's signs."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor, nn

from core.catalogue import Catalogue
from core.imaging.radiograph import View
from core.model import anatomy
from core.model.abnormality import Abnormality
from core.model.anatomy import AnatomyHead
from core.model.bottleneck import ConceptHead, ViewFusion
from core.model.encoder import Features
from core.model.framing import Crop
from core.model.gate import Gate, GateVerdict
from core.model.places import Layout, Regions, body_of
from core.model.reasoner import BaseReasoner
from core.model.signs import Signs

# The model is never certain: 0 and 1 are the reader's.
_LEAST = 1e-6


class Perception(NamedTuple):
    """What the model made of one film."""

    logits: Tensor  # (signs,), NaN for a measurement that could not be made
    evidence: Tensor  # (signs, grid, grid) patch scores
    layout: Layout
    verdict: GateVerdict
    crop: Crop  # the part of the film that the patches cover


class ViewLogits(NamedTuple):
    """What a study's films say before the views are fused. The first two are (..., signs)."""

    frontal: Tensor
    lateral: Tensor  # NaN without one
    places: Tensor  # (..., signs, zones), from the frontal

    def without_lateral(self) -> "ViewLogits":
        return self._replace(lateral=torch.full_like(self.lateral, torch.nan))


class FilmNetwork(nn.Module):
    """The parts that read single films."""

    def __init__(
        self, catalogue: Catalogue, head: ConceptHead, anatomy_head: AnatomyHead | None, gate: Gate | None
    ) -> None:
        super().__init__()
        self.head, self.anatomy, self.gate, self.regions = head, anatomy_head, gate, Regions(catalogue)
        self.ratio_limits = {n: each.ratio_above for n, each in enumerate(catalogue.concepts) if each.ratio_above}
        self.highest_frontal = nn.Buffer(torch.tensor(True))  # or else the mean of several frontals

    def _layouts(self, features: Features, pixels: Tensor, grid: int) -> list[Layout]:
        layouts = [Layout(body, body, None) for body in (body_of(film, grid) for film in pixels)]
        if self.anatomy is None:
            return layouts
        for index, masks in enumerate(anatomy.soft_masks(self.anatomy(features.early))):
            if found := anatomy.measure(masks, pixels[index]):
                layouts[index] = layouts[index]._replace(thorax=anatomy.thorax(masks, grid), anatomy=found)
        return layouts

    def perceive(self, features: Features, pixels: Tensor, crops: Sequence[Crop]) -> list[Perception]:
        logits, scores = self.head(features)
        grid = math.isqrt(scores.shape[1])
        layouts = self._layouts(features, pixels, grid)
        for column, limit in self.ratio_limits.items():
            ratios = [layout.anatomy.ratio if layout.anatomy else None for layout in layouts]
            logits[:, column] = torch.tensor([anatomy.ratio_logit(ratio, limit) for ratio in ratios])
        verdicts = self.gate(features.summary) if self.gate else [GateVerdict(View.FRONTAL)] * len(pixels)
        evidence = scores.mT.unflatten(-1, (grid, grid))
        return [Perception(*parts) for parts in zip(logits, evidence, layouts, verdicts, crops, strict=True)]

    def by_view(self, films: Sequence[Perception], views: Sequence[View]) -> ViewLogits:
        """Each sign comes from the frontal that shows it most, so that a second film cannot average it away."""
        frontals = [film for film, view in zip(films, views, strict=True) if view is View.FRONTAL]
        lateral = torch.stack([film.logits for film in films])[[view is View.LATERAL for view in views]].mean(0)
        logits = torch.stack([film.logits for film in frontals])
        places = torch.stack([self.regions.zone_shares(film.evidence, film.layout) for film in frontals])
        clearest = logits.nan_to_num(-torch.inf).argmax(0), torch.arange(logits.shape[1])
        return ViewLogits(logits[clearest] if self.highest_frontal else logits.mean(0), lateral, places[clearest])


class Network(FilmNetwork):
    def __init__(
        self,
        catalogue: Catalogue,
        head: ConceptHead,
        anatomy_head: AnatomyHead | None,
        gate: Gate | None,
        fusion: ViewFusion,
        reasoner: BaseReasoner,
        abnormality: Abnormality,
    ) -> None:
        super().__init__(catalogue, head, anatomy_head, gate)
        self.fusion, self.reasoner, self.abnormality = fusion, reasoner, abnormality

    def signs(self, views: ViewLogits) -> Signs:
        return fused_signs(self.fusion, self.reasoner, views)


def fused_signs(fusion: ViewFusion, reasoner: BaseReasoner, views: ViewLogits) -> Signs:
    values = fusion(views.frontal, views.lateral).sigmoid().clamp(_LEAST, 1 - _LEAST)
    return Signs(reasoner.logic.graded(values), views.places)
