"""A run's objective: labels, boxes, and if wanted the language prior (eq. 3 to 5) with image-report alignment."""

from copy import deepcopy
from typing import NamedTuple

import torch
from torch import Tensor, nn

from core.model.bottleneck import ConceptHead, LanguagePrior
from core.model.encoder import Encoder, Features
from core.training.data.corpus import Corpus
from core.training.data.labels import masked_bce
from core.training.precision import fast_precision
from core.training.recipe import Recipe

Batch = dict[str, Tensor]

_QUEUE = 128
_CONTRAST_SCALE = 12.0
_OTHER_SIGN_WEIGHT = 0.4
_PLACE_WEIGHT = 0.5
_HABIT_SCALE = 0.08
_FRONTAL, _LATERAL, _SMALL = range(3)


class TextTargets(NamedTuple):
    concepts: Tensor  # (concepts, text width)
    aligned: bool  # whether the encoder's image and text towers already share a space


class PriorLoss(nn.Module):
    """Trains the language prior, and draws the signs that have no label towards it."""

    def __init__(self, summary_width: int, text: TextTargets) -> None:
        from open_clip.loss import ClipLoss

        super().__init__()
        self.prior = LanguagePrior(summary_width, text.concepts, text.aligned)
        self.aligned, self.contrast = text.aligned, ClipLoss()
        # Small batches hold too few negatives for a contrastive loss, so recent pairs join in.
        self.recent_images: Tensor = nn.Buffer(torch.zeros(_QUEUE, summary_width))
        self.recent_reports: Tensor = nn.Buffer(torch.zeros(_QUEUE, text.concepts.shape[1]))

    def forward(self, summary: Tensor, logits: Tensor, signs: Tensor, reports: Tensor) -> Tensor:
        # The prior reads the encoder but does not train it: against a queue, it would only learn to drift.
        summary = summary.detach()
        prior = self.prior(summary)
        # Eq. 5. Annotations clamp the prior, and for those the cross-entropy of the labels takes its place.
        disagreement = (logits.sigmoid() - prior.sigmoid().detach()).square() * signs.isnan()
        return disagreement.sum(1).mean() + masked_bce(prior, signs) + self._align(summary, reports)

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


class ConceptLearner(nn.Module):
    """The encoder and the head, with the parts that only training needs."""

    def __init__(
        self, recipe: Recipe, corpus: Corpus, encoder: Encoder, probe: Features, text: TextTargets | None
    ) -> None:
        super().__init__()
        concepts, summary_width = corpus.catalogue.concepts, probe.summary.shape[-1]
        labellers = len(recipe.sources) + len(corpus.reads)
        self.settings, self.encoder = recipe.concepts, encoder
        self.head = ConceptHead(summary_width, probe.patches.shape[-1], len(concepts))
        self.small_centring = deepcopy(self.head.centring)
        self.prior_loss = PriorLoss(summary_width, text) if text else None
        # Each labeller draws its own lines. These absorb the difference, so that the encoder need not learn it.
        self.labeller_bias = nn.Parameter(torch.zeros(3, labellers, len(concepts)))
        self.labeller_habit = nn.Parameter(torch.zeros(labellers, len(concepts), summary_width))
        defining = torch.tensor([concept.rule.entailed_by is not None for concept in concepts])
        self.sign_weights = nn.Buffer(torch.where(defining | ~defining.any(), 1.0, _OTHER_SIGN_WEIGHT))
        self._start_at_prevalence(corpus.signs)

    @torch.no_grad()
    def _start_at_prevalence(self, signs: Tensor) -> None:
        """Otherwise the first steps bend the encoder only to move a bias."""
        known = (~signs.isnan()).sum(0) * (self.settings.supervision != "label_free")
        start = torch.where(known > 0, (signs.nansum(0) + 1) / (known + 2), 0.05).logit()
        self.head.patch.bias.copy_(start + 0.7 * (known > 0))  # positives count double in the loss
        if self.prior_loss:
            self.prior_loss.prior.bias.copy_(start)

    @torch.no_grad()
    def start_from(self, head: ConceptHead, its_concepts: list[str], concepts: list[str]) -> None:
        """Take over a trained head. Signs that it lacks keep their fresh start."""
        self.head.centring.load_state_dict(head.centring.state_dict())
        for ours, theirs in zip(self.head.parameters(), head.parameters(), strict=True):
            for name in set(concepts) & set(its_concepts):
                ours[concepts.index(name)] = theirs[its_concepts.index(name)]

    def forward(self, full: Batch, small: Batch | None = None) -> Tensor:
        """The mean loss of a step's pictures."""
        batches = [full, small] if small else [full]
        with fast_precision(full["signs"].device):
            features = [self._features(batch) for batch in batches]
        with torch.autocast(full["signs"].device.type, enabled=False):
            losses = [self._loss(each, batch, batch is small) for each, batch in zip(features, batches, strict=True)]
        sizes = [len(batch["signs"]) for batch in batches]
        return torch.stack([loss * size for loss, size in zip(losses, sizes, strict=True)]).sum() / sum(sizes)

    def _features(self, batch: Batch) -> Features:
        if "pixels" in batch:
            return self.encoder(batch["pixels"], batch["keep"]).in_full_precision()
        return Features(batch["summary"], batch["patches"], batch["patches"])

    def _loss(self, features: Features, batch: Batch, small: bool) -> Tensor:
        # Small pictures must not move the statistics that reading uses.
        centred = (self.small_centring if small else self.head.centring)(features)
        logits, patch_scores = self.head.score(centred)
        loss, signs = logits.new_zeros(()), batch["signs"]
        if self.settings.supervision == "label_free":
            signs = torch.full_like(signs, torch.nan)
        else:
            kind = torch.where(batch["lateral"], _LATERAL, _SMALL if small else _FRONTAL)
            habit = _HABIT_SCALE * torch.einsum("bw,lcw->blc", centred.summary, self.labeller_habit)
            as_labelled = logits[:, None] + self.labeller_bias[kind] + habit
            loss = loss + masked_bce(as_labelled, signs, self.sign_weights * (1 + signs.nan_to_num()))
            loss = loss + _PLACE_WEIGHT * _place_loss(patch_scores, batch["places"])
            loss = loss + self.settings.box_centring * _core_loss(patch_scores, batch["cores"])
        if self.prior_loss:
            prior_loss = self.prior_loss(features.summary, logits, signs.nanmean(1), batch["report"])
            loss = loss + self.settings.prior_weight * prior_loss
        return loss


def _place_loss(patch_scores: Tensor, places: Tensor) -> Tensor:
    """Draw each concept's evidence into its place, where it has one."""
    inside = (patch_scores.softmax(1) * (places > 0)).sum(1)
    return -((inside + 1e-6).log() * places.amax(1)).sum() / len(places)


def _core_loss(patch_scores: Tensor, cores: Tensor) -> Tensor:
    """Spread the evidence over a drawn finding. One patch at its very edge would satisfy `_place_loss`."""
    wanted = cores / cores.sum(1, keepdim=True).clamp(min=1e-6)
    return nn.functional.kl_div(patch_scores.log_softmax(1), wanted, reduction="batchmean")
