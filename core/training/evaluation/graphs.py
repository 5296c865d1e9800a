"""Whether corrected results are calibrated, and what the graphs, their experts and their attention add."""

from copy import deepcopy
from typing import Any

import numpy as np
import torch
from scipy.stats import spearmanr
from torch import Tensor

from core.model.corrections import Corrections
from core.model.model import Model
from core.model.moe import MixtureOfExperts
from core.model.reasoner import Reasoner, studies_per_pass
from core.training import metrics
from core.training.data.labels import masked_bce
from core.training.evaluation.behaviour import toggle_effects
from core.training.evaluation.predictions import Predicted

Json = dict[str, Any]
_RANKED_STUDIES, _RANKED_DIAGNOSES = 150, 20


def _independent(model: Model, predicted: Predicted) -> Tensor:
    """(studies, concepts): the signs that are present by a label which does not hold a diagnosis."""
    return (predicted.sign_labels == 1) & ~torch.tensor([c.rule.holds_answer for c in model.catalogue.concepts])


def corrected_calibration(model: Model, predicted: Predicted) -> Json | None:
    """Each independently coded sign is set present alone, and each diagnosis that it raises is checked."""
    raises = model.network.reasoner.signs.T > 0
    pairs = _independent(model, predicted)[..., None] & raises & ~predicted.labels.isnan()[:, None]
    if not pairs.any():
        return None
    before, truth = (part[:, None].expand_as(pairs)[pairs] for part in (predicted.diagnoses, predicted.labels))
    after = toggle_effects(model, predicted)[:, :, 0][pairs]
    return {
        "sign_and_diagnosis_pairs": len(truth),
        "mean_before": float(before.mean()),
        "mean_after": float(after.mean()),
        "true": float(truth.mean()),
        "log_loss_before": float(masked_bce(before.logit(1e-6), truth)),
        "log_loss_after": float(masked_bce(after.logit(1e-6), truth)),
    }


def _without_graphs(reasoner: Reasoner, mean_output: Tensor) -> Reasoner:
    """The graphs' mean stays in, so that the loss is that of their per-study output and not of a bias."""
    plain = deepcopy(reasoner)
    plain.bias.add_(mean_output)
    for weight in (plain.classifier, plain.concept_gain.weight, plain.answer_gain.weight):
        weight.zero_()
    return plain


def _with_uniform_routing(reasoner: Reasoner) -> Reasoner:
    uniform = deepcopy(reasoner)
    for mixture in uniform.modules():
        if isinstance(mixture, MixtureOfExperts):
            mixture.gate.weight.zero_()
            mixture.gate.bias.zero_()
    return uniform


def _diagnose(reasoner: Reasoner, concepts: Tensor, said: Tensor) -> Tensor:
    constants, size = reasoner.constants(), studies_per_pass(concepts.shape[1])
    batches = zip(concepts.split(size), map(Corrections.of, said.split(size)), strict=True)
    return torch.cat([reasoner.probabilities(reasoner(*batch, constants).logits, batch[1]) for batch in batches])


def ablations(model: Model, predicted: Predicted) -> Json:
    """Parts are switched off in the trained model. "Corrected" sets every independently coded sign that is present."""
    reasoner, labels, concepts = model.network.reasoner, predicted.labels, predicted.concepts
    batches = concepts.split(studies_per_pass(concepts.shape[1]))
    outputs = torch.cat([reasoner.run_graphs(each, torch.zeros_like(each), model.constants).logits for each in batches])
    variants = {
        "whole model": reasoner,
        "without the graphs": _without_graphs(reasoner, outputs.mean(0)),
        "uniform routing": _with_uniform_routing(reasoner),
    }
    states = {
        "": torch.full_like(concepts, torch.nan),
        "corrected_": torch.where(_independent(model, predicted), 1.0, torch.nan),
    }
    rows: Json = {name: {} for name in variants}
    for name, variant in variants.items():
        for prefix, said in states.items():
            diagnoses = _diagnose(variant, concepts, said)
            rows[name][f"{prefix}auroc"] = metrics.macro_auroc(labels.numpy(), diagnoses.numpy())
            rows[name][f"{prefix}log_loss"] = float(masked_bce(diagnoses.logit(1e-6), labels))
    return rows


def attention(model: Model, predicted: Predicted) -> Json:
    """Each diagnosis's attention, averaged over heads and layers, against the swing of each sign's toggle."""
    reasoner, answers = model.network.reasoner, len(model.catalogue.diagnoses)
    shares, routing = [], []
    for batch in predicted.concepts[:_RANKED_STUDIES].split(studies_per_pass(predicted.concepts.shape[1])):
        traces = reasoner.run_graphs(batch, torch.zeros_like(batch), model.constants).concept_traces
        shares.append(torch.stack([trace.attention[:, :, :answers, answers:] for trace in traces]).mean((0, 2)))
        routing.append(traces[0].routing.mean(1))
    attended, effects = torch.cat(shares), toggle_effects(model, predicted)[:_RANKED_STUDIES]
    swing, linked = (effects[:, :, 0] - effects[:, :, 1]).abs().mT, reasoner.signs != 0
    pairs = [(study, diagnosis) for study in range(len(swing)) for diagnosis in range(min(answers, _RANKED_DIAGNOSES))]

    def correlation(signs: Tensor) -> float | None:
        ranked = [pair for pair in pairs if signs[pair[1]].sum() > 2]
        each = [spearmanr(attended[pair][signs[pair[1]]], swing[pair][signs[pair[1]]]).statistic for pair in ranked]
        return float(np.nanmedian(each)) if each else None

    top = attended.topk(min(3, swing.shape[-1])).indices
    return {
        "rank_correlation": correlation(torch.ones_like(linked)),
        "rank_correlation_among_linked_signs": correlation(linked),
        "strongest_effect_in_top_3": float((top == swing.argmax(-1, keepdim=True)).any(-1).float().mean()),
        "expert_usage": torch.cat(routing).mean(0).tolist(),
    }
