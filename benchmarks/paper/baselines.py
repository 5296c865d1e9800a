"""The paper's six baselines and a black box, as heads on frozen features.

CBM and CEM are built from pytorch-concepts' layers. The other four are small versions of each paper's central idea,
not their authors' code. Each returns a function from features and corrections (NaN for none) to diagnosis scores.
"""

from collections.abc import Callable

import torch
from torch import Tensor, nn
from torch.nn import functional
from torch_concepts import Annotations
from torch_concepts.nn import LinearConceptToConcept, LinearEmbeddingToConcept, MixConceptEmbeddingToConcept

from benchmarks.paper.features import Data
from core.training.data.labels import masked_bce

Predictor = Callable[[Tensor, Tensor], Tensor]
_STEPS, _BATCH, _DROPOUT = 400, 128, 0.3
_CEM_WIDTH = 8


def fit(modules: list[nn.Module], loss: Callable[[Tensor], Tensor], rows: Tensor, rate: float = 1e-3) -> None:
    """One schedule for every head, so that none gets more tuning than another."""
    optimiser = torch.optim.AdamW(nn.ModuleList(modules).parameters(), rate, weight_decay=0.1)
    schedule = torch.optim.lr_scheduler.LinearLR(optimiser, 1, 0, _STEPS)
    choices = rows.nonzero()[:, 0]
    for _ in range(_STEPS):
        optimiser.zero_grad()
        loss(choices[torch.randint(len(choices), (_BATCH,))]).backward()
        optimiser.step()
        schedule.step()
    nn.ModuleList(modules).requires_grad_(False)


def at_prevalence(layer: nn.Linear, labels: Tensor) -> nn.Linear:
    nn.init.zeros_(layer.weight)
    layer.bias.data = labels.nanmean(0).nan_to_num(0.01).logit(1e-3)
    return layer


def probe(features: Tensor, labels: Tensor, rows: Tensor) -> nn.Module:
    """A linear layer from features to logits."""
    layer = LinearEmbeddingToConcept(features.shape[1], labels.shape[1])
    at_prevalence(layer.encoder, labels[rows])
    fit(
        [layer],
        lambda batch: masked_bce(layer(functional.dropout(features[batch], _DROPOUT)), labels[batch]),
        rows,
        3e-4,
    )
    return layer


def _corrected(concepts: Tensor, corrections: Tensor) -> Tensor:
    return torch.where(corrections.isnan(), concepts, corrections)


def _read_out(data: Data, concepts: Tensor, l1: float = 0.0) -> Callable[[Tensor], Tensor]:
    train = data.splits["train"]
    mean, deviation = concepts[train].mean(0), concepts[train].std(0) + 1e-6
    layer = LinearConceptToConcept(concepts.shape[1], data.diagnoses.shape[1])
    weight = at_prevalence(layer.predictor, data.diagnoses[train]).weight
    fit(
        [layer],
        lambda batch: (
            masked_bce(layer((concepts[batch] - mean) / deviation), data.diagnoses[batch]) + l1 * weight.abs().sum()
        ),
        train,
        3e-3,
    )
    return lambda values: layer((values - mean) / deviation)


def black_box(data: Data, _prior: Tensor) -> Predictor:
    layer = probe(data.features, data.diagnoses, data.splits["train"])
    return lambda features, _corrections: layer(features)


def _logit_range(logits: Tensor, corrections: Tensor, reference: Tensor) -> Tensor:
    """Koh et al.'s rule for unbounded activations: a correction writes the 95th or 5th percentile of training."""
    low, high = reference.quantile(torch.tensor([0.05, 0.95]), dim=0)
    return _corrected(logits, low + corrections * (high - low))


def cbm(data: Data, _prior: Tensor) -> Predictor:
    """Sequential, on concept logits."""
    encoder = probe(data.features, data.signs, data.splits["train"])
    logits = encoder(data.features)
    read_out = _read_out(data, logits)
    return lambda features, corrections: read_out(
        _logit_range(encoder(features), corrections, logits[data.splits["train"]])
    )


def cem(data: Data, _prior: Tensor) -> Predictor:
    """With random interventions at the usual rate of 0.25."""
    concepts, train = data.signs.shape[1], data.splits["train"]
    embed = nn.Sequential(
        nn.Linear(data.features.shape[1], concepts * _CEM_WIDTH), nn.LeakyReLU(), nn.Unflatten(-1, (concepts, -1))
    )
    score = LinearEmbeddingToConcept(_CEM_WIDTH, 1)
    names = Annotations(labels=data.job.corpus.catalogue.concept_ids)
    mix = MixConceptEmbeddingToConcept(names, _CEM_WIDTH, data.diagnoses.shape[1])
    at_prevalence(mix.predictor, data.diagnoses[train])
    prevalence = data.signs[train].nanmean(0).logit(1e-3)

    def forward(features: Tensor, corrections: Tensor) -> tuple[Tensor, Tensor]:
        embeddings = embed(features)
        logits = score(embeddings)[..., 0] + prevalence
        return logits, mix(_corrected(logits.sigmoid(), corrections), embeddings)

    def loss(batch: Tensor) -> Tensor:
        signs = data.signs[batch]
        logits, scores = forward(
            functional.dropout(data.features[batch], _DROPOUT), signs.where(torch.rand_like(signs) < 0.25, torch.nan)
        )
        return masked_bce(logits, signs) + masked_bce(scores, data.diagnoses[batch])

    fit([embed, score, mix], loss, train)
    return lambda features, corrections: forward(features, corrections)[1]


def stochastic(data: Data, _prior: Tensor) -> Predictor:
    """Normal concept logits with one learned covariance, so that a correction moves the other concepts too."""
    concepts, train = data.signs.shape[1], data.splits["train"]
    encoder, noise = probe(data.features, data.signs, train), nn.Linear(concepts, concepts, bias=False)
    means = encoder(data.features)
    noise.weight.data = 0.5 * torch.eye(concepts)

    def sampled_likelihood(batch: Tensor) -> Tensor:
        signs, logits = data.signs[batch], means[batch] + noise(torch.randn(16, len(batch), concepts))
        losses = functional.binary_cross_entropy_with_logits(
            logits, signs.nan_to_num().expand_as(logits), reduction="none"
        )
        return -(-(losses * ~signs.isnan()).sum(-1)).logsumexp(0).mean()

    fit([noise], sampled_likelihood, train, 3e-3)
    covariance, read_out = noise.weight @ noise.weight.T, _read_out(data, means)

    def predict(features: Tensor, corrections: Tensor) -> Tensor:
        logits = encoder(features)
        shifts = _logit_range(logits, corrections, means[train]) - logits
        for row, shift, known in zip(logits, shifts, ~corrections.isnan(), strict=True):
            row += covariance[:, known] @ torch.linalg.solve(covariance[known][:, known], shift[known])
        return read_out(logits)

    return predict


def _through_layer(data: Data, layer: nn.Module) -> Predictor:
    activations = layer(data.features)
    read_out = _read_out(data, activations, l1=2e-3)
    return lambda features, corrections: read_out(
        _logit_range(layer(features), corrections, activations[data.splits["train"]])
    )


def label_free(data: Data, prior: Tensor) -> Predictor:
    """A projection fitted to image-text similarities by the cubed cosine, then a sparse read-out."""
    layer = nn.Linear(data.features.shape[1], prior.shape[1], bias=False)
    nn.init.normal_(layer.weight, std=1e-3)

    def loss(batch: Tensor) -> Tensor:
        cubes = [(values - values.mean(0)) ** 3 for values in (layer(data.features[batch]), prior[batch])]
        return -functional.cosine_similarity(*cubes, dim=0).mean()

    fit([layer], loss, data.splits["train"])
    return _through_layer(data, layer)


def sparse(data: Data, prior: Tensor) -> Predictor:
    """A bottleneck layer on the image-text similarities, made sparse by a Gumbel-softmax contrastive loss."""
    train, concepts = data.splits["train"], prior.shape[1]
    similarities = prior - prior[train].mean(0)
    # The similarities are linear in the features up to a norm, which lets this head share the others' interface.
    recover = torch.linalg.lstsq(data.features[train], similarities[train]).solution
    layer = nn.Linear(concepts, concepts, bias=False)
    nn.init.eye_(layer.weight)

    def loss(batch: Tensor) -> Tensor:
        chosen = functional.gumbel_softmax(layer(similarities[batch]), tau=0.5)
        return functional.cross_entropy(chosen @ similarities[batch].T, torch.arange(len(batch)))

    fit([layer], loss, train)
    return _through_layer(data, lambda features: layer(features @ recover))


def vlg(data: Data, _prior: Tensor) -> Predictor:
    """Concepts grounded by boxes. Only NIH has boxes, for eight findings, and Open-i's codes cannot correct them."""
    layer = probe(data.box_features, data.box_labels, torch.ones(len(data.box_labels), dtype=torch.bool))
    read_out = _read_out(data, layer(data.features), l1=2e-3)
    return lambda features, _corrections: read_out(layer(features))


BASELINES = {
    "Black-box linear head": black_box,
    "CBM": cbm,
    "CEM": cem,
    "Stochastic CBM": stochastic,
    "Label-free CBM": label_free,
    "Sparse CBM": sparse,
    "VLG-CBM, 8 box concepts": vlg,
}
