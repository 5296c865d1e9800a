"""Whether corrected results are calibrated, and what the graphs, their experts and their attention add."""

from collections.abc import Callable, Iterable
from copy import deepcopy
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import normalize

from core.inference.evidence import sees
from core.model.corrections import Corrections
from core.model.model import Model
from core.model.moe import MixtureOfExperts
from core.model.places import ZONES
from core.model.reasoner import BaseReasoner, Reasoner
from core.model.signs import Signs, log_odds, value_of
from core.training import metrics
from core.training.data.labels import masked_bce
from core.training.evaluation.behaviour import toggle_effects
from core.training.evaluation.predictions import Predicted

Json = dict[str, Any]
_NUDGED_STUDIES, _NUDGED_SIGNS = 40, 128
_NUDGE = 0.02  # in log-odds
_FAINT = 0.1


def _independent(model: Model, predicted: Predicted) -> Tensor:
    """(studies, concepts): the signs that are present by a label which does not hold a diagnosis."""
    return (predicted.sign_labels == 1) & ~torch.tensor([c.rule.holds_answer for c in model.catalogue.concepts])


def corrected_calibration(model: Model, predicted: Predicted) -> Json | None:
    """Each independently coded sign is set present alone, and each diagnosis that it raises is checked."""
    raises = model.reasoner.links.T > 0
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


def _with_zeros(reasoner: BaseReasoner, zeroed: Callable[[BaseReasoner], Iterable[Tensor]]) -> BaseReasoner:
    variant = deepcopy(reasoner)
    for weight in zeroed(variant):
        weight.zero_()
    return variant


def _routers(reasoner: BaseReasoner) -> list[Tensor]:
    mixtures = (module for module in reasoner.modules() if isinstance(module, MixtureOfExperts))
    return [weight for mixture in mixtures for weight in mixture.gate.parameters()]


def _named(*names: str) -> Callable[[BaseReasoner], list[Tensor]]:
    return lambda reasoner: [reasoner.get_parameter(f"attention.{name}") for name in names]


def ablations(model: Model, predicted: Predicted) -> Json | None:
    """Parts are switched off in the trained model. "Corrected" sets every independently coded sign that is present."""
    reasoner, labels = model.reasoner, predicted.labels
    if not isinstance(reasoner, Reasoner):
        return None
    variants = {
        "whole model": reasoner,
        "without context": _with_zeros(reasoner, _named("query.weight", "choose_heads.weight")),
        "without places": _with_zeros(reasoner, _named("zone_prior", "both_sides")),
        "uniform routing": _with_zeros(reasoner, _routers),
    }
    states = {"": None, "corrected_": Corrections.of(torch.where(_independent(model, predicted), 1.0, torch.nan))}
    rows: Json = {name: {} for name in variants}
    for name, variant in variants.items():
        for prefix, said in states.items():
            diagnoses = variant.diagnose(predicted.signs, said)
            rows[name][f"{prefix}auroc"] = metrics.macro_auroc(labels.numpy(), diagnoses.numpy())
            rows[name][f"{prefix}log_loss"] = float(masked_bce(diagnoses.logit(1e-6), labels))
    return rows


def measured_shares(reasoner: BaseReasoner, study: Signs, signs: Tensor) -> Tensor:
    """(diagnoses, signs): each one's part in what a small change of their log-odds does to one study's diagnoses.

    Grades go down and other signs up, since a grade may sit at its parent's value and cannot pass it.
    """
    context, every_sign = reasoner.contextualise(study), torch.arange(study.values.shape[1])
    direction = torch.where(reasoner.logic.parents[signs] == signs, 1.0, -1.0)[:, None]
    logits = []
    for steps in range(3):
        values = value_of(log_odds(study.values) + steps * _NUDGE * direction * (signs[:, None] == every_sign))
        nudged = context._replace(signs=study._replace(values=values))
        logits.append(reasoner(nudged, Corrections.none(values)).logits)
    slopes = direction * (4 * logits[1] - 3 * logits[0] - logits[2])  # a one-sided difference of the second order
    return normalize(slopes.T, p=1, dim=-1)


def attention(model: Model, predicted: Predicted) -> Json:
    """Whether the drawn shares are true to the model, and are about this patient."""
    reasoner, catalogue, values = model.reasoner, model.catalogue, predicted.signs.values
    batches = [
        (reasoner.shares(*batch), batch[0].traces.answer_routing) for batch in reasoner.in_batches(predicted.signs)
    ]
    shares, routing = map(torch.cat, zip(*batches, strict=True))
    nudged = torch.arange(min(_NUDGED_SIGNS, values.shape[1]))
    errors = [
        measured_shares(reasoner, predicted.signs.take(slice(study, study + 1)), nudged)
        - normalize(shares[study][:, nudged], p=1, dim=-1)
        for study in range(min(_NUDGED_STUDIES, len(values)))
    ]
    skills = [model.description.validation.diagnoses[name] for name in catalogue.diagnosis_ids]
    flagged = torch.tensor([[bool(s.flag(p)) for s, p in zip(skills, row, strict=True)] for row in predicted.diagnoses])
    studies, top = flagged.nonzero()[:, 0], shares.abs().argmax(-1)[flagged]
    seen = [
        sees(model, catalogue.concept_ids[sign], float(value))
        for sign, value in zip(top, values[studies, top], strict=True)
    ]
    focal = torch.tensor([concept.focal for concept in catalogue.concepts])[:, None]
    by_node = (shares.abs()[..., None] * predicted.signs.places.where(focal, 1 / len(ZONES))[:, None]).flatten(-2)
    own, own_by_sign = ((each - each.mean(0)).abs().sum(-1)[flagged] / 2 for each in (by_node, shares.abs()))
    return {
        "largest_gap_to_the_measured_share": float(torch.stack(errors).abs().max()),
        "flags": len(seen),
        "top_sign_is_seen": float(np.mean(seen)) if seen else None,
        "top_sign_is_over_10_percent": float((values[studies, top] >= _FAINT).float().mean()),
        "median_share_unlike_the_average_patient": float(own.median()) if seen else None,
        "the_same_summed_over_places": float(own_by_sign.median()) if seen else None,
        "median_share_of_the_top_sign": float(shares.abs().amax(-1)[flagged].median()) if seen else None,
        "expert_usage": routing.mean((0, 1)).tolist(),
    }
