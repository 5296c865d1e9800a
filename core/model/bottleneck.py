"""From encoder features to the concept vector: the per-view head, the prior and view fusion."""

import math

import torch
from torch import Tensor, nn
from torch.nn.functional import normalize

from core.catalogue import Catalogue
from core.model.encoder import Features

RAREST = 0.002  # the value of a reader-only sign that no study has a label for
_INITIAL_LOGIT = -3.0
_WHOLE_FILM_SHARE = 0.2


class Centring(nn.Module):
    """Chest films are so alike that their features are mostly a shared constant, which would swamp the gradient."""

    def __init__(self, summary_width: int, patch_width: int) -> None:
        super().__init__()
        self.summary = nn.BatchNorm1d(summary_width, affine=False, momentum=0.03)
        self.patches = nn.BatchNorm1d(patch_width, affine=False, momentum=0.03)

    def forward(self, features: Features) -> Features:
        patches = self.patches(features.patches.flatten(0, 1)).view_as(features.patches)
        return features._replace(summary=self.summary(features.summary), patches=patches)


class ConceptHead(nn.Module):
    """Per-view concept logits: a whole-film score plus a soft maximum of patch scores."""

    def __init__(self, summary_width: int, patch_width: int, concepts: int) -> None:
        super().__init__()
        self.centring = Centring(summary_width, patch_width)
        self.whole = nn.Linear(summary_width, concepts)
        self.patch = nn.Linear(patch_width, concepts)
        for layer in (self.whole, self.patch):
            nn.init.zeros_(layer.weight)
            nn.init.zeros_(layer.bias)

    def forward(self, features: Features) -> tuple[Tensor, Tensor]:
        """Logits (batch, concepts) and the patch scores (batch, patches, concepts) behind them."""
        return self.score(self.centring(features))

    def score(self, centred: Features) -> tuple[Tensor, Tensor]:
        scores = self.patch(centred.patches)
        # A log-mean, unlike a top-k, does not depend on how many patches were kept.
        local = scores.logsumexp(1) - math.log(scores.shape[1])
        return local + _WHOLE_FILM_SHARE * self.whole(centred.summary), scores

    def add_to_whole_film(self, weight: Tensor, bias: Tensor) -> None:
        """The logits rise by this linear function of the centred summary."""
        self.whole.weight.add_(weight / _WHOLE_FILM_SHARE)
        self.whole.bias.add_(bias / _WHOLE_FILM_SHARE)


class LanguagePrior(nn.Module):
    """Eq. 3, with a learned scale and bias. The projections are trained on image-report pairs."""

    def __init__(self, summary_width: int, concept_text: Tensor, aligned: bool) -> None:
        super().__init__()
        concepts, text_width = concept_text.shape
        self.image_projection = (
            nn.Identity()
            if aligned
            else nn.Sequential(
                nn.BatchNorm1d(summary_width, affine=False), nn.Linear(summary_width, text_width, bias=False)
            )
        )
        self.text_projection = nn.Identity() if aligned else nn.Linear(text_width, text_width, bias=False)
        if isinstance(self.text_projection, nn.Linear):
            nn.init.eye_(self.text_projection.weight)
        self.concept_text = nn.Buffer(concept_text)
        self.standardise = nn.BatchNorm1d(concepts, affine=False, momentum=0.02)
        self.scale = nn.Parameter(torch.tensor(1.0))
        self.bias = nn.Parameter(torch.full((concepts,), _INITIAL_LOGIT))

    def embed_images(self, summary: Tensor) -> Tensor:
        return normalize(self.image_projection(summary), dim=-1)

    def embed_text(self, text: Tensor) -> Tensor:
        return normalize(self.text_projection(text), dim=-1)

    def forward(self, summary: Tensor) -> Tensor:
        """Prior logits. Concept labels may tune the scale and bias, but never the shared space."""
        cosine = self.embed_images(summary) @ self.embed_text(self.concept_text).T
        return self.scale * self.standardise(cosine.detach()) + self.bias


class ViewFusion(nn.Module):
    """Eq. 2: the frontal's logits, calibrated, with a learned correction from the lateral."""

    def __init__(self, catalogue: Catalogue) -> None:
        super().__init__()
        learned = torch.tensor([concept.is_learned for concept in catalogue.concepts])
        measured = torch.tensor([concept.ratio_above is not None for concept in catalogue.concepts])
        self.measured = nn.Buffer(measured, persistent=False)
        # Rows: frontal slope, bias, lateral-minus-frontal slope, two-view bias.
        self.shared = nn.Parameter(torch.tensor([[1.0], [0.0], [0.2], [0.0]]))
        self.own = nn.Parameter(torch.zeros(4, len(learned)))
        # The logit of a sign that only readers set, or that could not be measured. It is 0 for the others.
        self.unseen = nn.Buffer(torch.tensor(RAREST).logit() * ~learned)

    def see_on_frontal(self, sign: int, slope: Tensor, bias: Tensor) -> None:
        """From now on this sign comes from the frontal alone, with this calibration."""
        self.own[:, sign] = torch.tensor([slope, bias, 0, 0]) - self.shared[:, 0]
        self.unseen[sign] = 0

    def forward(self, frontal: Tensor, lateral: Tensor) -> Tensor:
        """Each view's logits, (..., concepts). NaN stands for a missing lateral, or a missing measurement."""
        slope, bias, lateral_weight, two_view_bias = self.shared + self.own
        seen = frontal.nan_to_num()
        correction = lateral_weight * (lateral.nan_to_num() - seen) + two_view_bias
        fused = torch.where(self.unseen == 0, slope * seen + bias + correction * ~lateral.isnan(), self.unseen)
        return torch.where(self.measured & ~frontal.isnan(), seen, fused)
