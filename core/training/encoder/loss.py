"""The concept stage's objective: labels, boxes, the language prior (eq. 3 to 5) and image-report alignment."""

from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from typing import NamedTuple

import torch
from open_clip.loss import ClipLoss
from torch import Tensor, nn

from core.catalogue import Catalogue
from core.model.bottleneck import ConceptHead, LanguagePrior
from core.model.encoders import Encoder, Features
from core.training.data.labels import masked_bce
from core.training.recipe import Recipe

_QUEUE = 128
_CONTRAST_SCALE = 12.0
_OTHER_SIGN_WEIGHT = 0.4
_PLACE_WEIGHT = 0.5
_TWIN_WEIGHT = 0.5
_TEMPERATURE = 2.0  # most signs are rare, and a teacher's 0.1% and 1% would otherwise teach the same


class TextTargets(NamedTuple):
    concepts: Tensor  # (concepts, text width)
    aligned: bool  # whether the encoder's image and text towers already share a space


class ConceptLearner(nn.Module):
    def __init__(
        self, recipe: Recipe, catalogue: Catalogue, encoder: Encoder, probe: Features, text: TextTargets
    ) -> None:
        super().__init__()
        concepts, summary_width = len(catalogue.concepts), probe.summary.shape[-1]
        self.settings, self.aligned = recipe.concepts, text.aligned
        self.encoder = encoder
        self.head = ConceptHead(summary_width, probe.patches.shape[-1], concepts)
        self.prior = LanguagePrior(summary_width, text.concepts, text.aligned)
        # Sources label at different rates. This absorbs the difference, so that the encoder need not learn it.
        self.domain_bias = nn.Parameter(torch.zeros(len(recipe.sources), 2, 2, concepts))
        self.teacher_bias = nn.Parameter(torch.zeros_like(self.domain_bias))
        recall = [[source.recall.get(name, 1.0) for name in catalogue.concept_ids] for source in recipe.sources]
        self.recall = nn.Buffer(torch.tensor(recall), persistent=False)
        defining = torch.tensor([concept.rule.entailed_by is not None for concept in catalogue.concepts])
        self.sign_weights = nn.Buffer(torch.where(defining | ~defining.any(), 1.0, _OTHER_SIGN_WEIGHT))
        self.contrast = ClipLoss()
        # Small batches hold too few negatives for a contrastive loss, so recent pairs join in.
        self.recent_images: Tensor = nn.Buffer(torch.zeros(_QUEUE, summary_width))
        self.recent_reports: Tensor = nn.Buffer(torch.zeros(_QUEUE, text.concepts.shape[1]))

    @torch.no_grad()
    def start_at_prevalence(self, signs: Tensor) -> None:
        """Otherwise the first steps bend the encoder only to move a bias."""
        known = (~signs.isnan()).sum(0) * (self.settings.supervision != "label_free")
        start = torch.where(known > 0, (signs.nansum(0) + 1) / (known + 2), 0.05).logit()
        self.head.patch.bias.copy_(start + 0.7 * (known > 0))  # positives count double in the loss
        self.prior.bias.copy_(start)

    @torch.no_grad()
    def start_from(self, head: ConceptHead, its_concepts: list[str], concepts: list[str]) -> None:
        """Take over a trained head. Signs that it lacks keep their fresh start."""
        self.head.centre_summary.load_state_dict(head.centre_summary.state_dict())
        self.head.centre_patches.load_state_dict(head.centre_patches.state_dict())
        for (_, ours), (_, theirs) in zip(self.head.named_parameters(), head.named_parameters(), strict=True):
            for name in set(concepts) & set(its_concepts):
                ours[concepts.index(name)] = theirs[its_concepts.index(name)]

    def forward(self, batch: dict[str, Tensor]) -> Tensor:
        if "pixels" in batch:
            features = self.encoder(batch["pixels"], batch["keep"]).in_full_precision()
        else:
            features = Features(batch["summary"], batch["patches"])
        with torch.autocast(features.summary.device.type, enabled=False):
            return self._loss(features, batch)

    def _loss(self, features: Features, batch: dict[str, Tensor]) -> Tensor:
        with _statistics_kept(self.head) if batch["small"].any() else nullcontext():
            logits, patch_scores = self.head(features)
        domain = batch["source"], batch["lateral"].long(), batch["small"].long()
        taught = _teacher_loss(logits + self.teacher_bias[domain], batch["taught"], self.sign_weights)
        logits, signs = logits + self.domain_bias[domain], batch["signs"]
        loss = self.settings.teacher_weight * taught + _TWIN_WEIGHT * _twin_loss(logits, batch["twin"])
        if self.settings.supervision == "label_free":
            signs = torch.full_like(signs, torch.nan)
        else:
            reported = _as_reported(logits, self.recall[batch["source"]])
            loss = loss + masked_bce(reported, signs, self.sign_weights * (1 + signs.nan_to_num()))
            loss = loss + _PLACE_WEIGHT * _place_loss(patch_scores, batch["places"])
            loss = loss + self.settings.box_centring * _core_loss(patch_scores, batch["cores"])
        if self.settings.supervision == "ground_truth":
            return loss
        # The prior reads the encoder but does not train it: against a queue, it would only learn to drift.
        summary = features.summary.detach()
        prior = self.prior(summary)
        # Eq. 5. Annotations clamp the prior, and for those the cross-entropy above takes its place.
        disagreement = (logits.sigmoid() - prior.sigmoid().detach()).square() * signs.isnan()
        prior_loss = disagreement.sum(1).mean() + masked_bce(prior, signs) + self._align(summary, batch["report"])
        return loss + self.settings.prior_weight * prior_loss

    def _align(self, summary: Tensor, reports: Tensor) -> Tensor | float:
        paired = reports.any(1)
        if self.aligned or not paired.any():
            return 0.0
        images = torch.cat([summary[paired], self.recent_images])[:_QUEUE]
        texts = torch.cat([reports[paired], self.recent_reports])[:_QUEUE]
        self.recent_images, self.recent_reports = images, texts
        filled = texts.any(1)
        if filled.sum() < 2:
            return 0.0
        return self.contrast(
            self.prior.embed_images(images[filled]), self.prior.embed_text(texts[filled]), _CONTRAST_SCALE
        )


def _place_loss(patch_scores: Tensor, places: Tensor) -> Tensor:
    """Draw each concept's evidence into its place, where it has one."""
    inside = (patch_scores.softmax(1) * (places > 0)).sum(1)
    return -((inside + 1e-6).log() * places.amax(1)).sum() / len(places)


def _core_loss(patch_scores: Tensor, cores: Tensor) -> Tensor:
    """Spread the evidence over a drawn box. One patch at its very edge would satisfy `_place_loss`."""
    wanted = cores / cores.sum(1, keepdim=True).clamp(min=1e-6)
    return nn.functional.kl_div(patch_scores.log_softmax(1), wanted, reduction="batchmean")


def _teacher_loss(logits: Tensor, taught: Tensor, weights: Tensor) -> Tensor:
    """The KL divergence from the teacher, with both softened."""
    softened = taught.nan_to_num() / _TEMPERATURE
    wanted = (taught / _TEMPERATURE).sigmoid()
    return _TEMPERATURE**2 * (
        masked_bce(logits / _TEMPERATURE, wanted, weights) - masked_bce(softened, wanted, weights)
    )


def _twin_loss(logits: Tensor, twin: Tensor) -> Tensor:
    """The symmetric KL divergence between each twin and its film, averaged over the twins."""
    twins = logits[twin]
    films = logits[: len(twins)]
    return ((twins - films) * (twins.sigmoid() - films.sigmoid())).sum() / max(1, len(twins))


def _as_reported(logits: Tensor, recall: Tensor) -> Tensor:
    """The logit that a source labels the sign. Where it misses many, a confident sign with no label costs little."""
    return recall.log() - torch.logaddexp(-logits, (-recall).log1p())


@contextmanager
def _statistics_kept(head: ConceptHead) -> Iterator[None]:
    """Small pictures are centred on their own batch, and must not move the statistics that reading uses."""
    norms = head.centre_summary, head.centre_patches
    momentum = norms[0].momentum
    for norm in norms:
        norm.momentum = 0.0
    yield
    for norm in norms:
        norm.momentum = momentum
