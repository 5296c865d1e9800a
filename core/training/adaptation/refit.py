"""Refit the head, the calibration and the flags. The links and pushes stay, and with them the toggles' guarantees."""

from collections.abc import Callable
from copy import deepcopy
from itertools import compress
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from core.model.description import Description, Skill
from core.model.model import Model
from core.model.network import Network, ViewLogits
from core.notices import WORTH_SHOWING
from core.training import metrics
from core.training.adaptation.head import HeadShift, fit_head, well_labelled, with_present_opinion
from core.training.adaptation.site_studies import SiteStudies
from core.training.reasoner.fitting import fit_calibration
from core.training.reasoner.flags import choose_flags, with_flags
from core.training.recipe import FlagTargets

FEWEST_NORMALS = 50  # with fewer, a share of them sets no threshold


class Adapted(NamedTuple):
    description: Description
    network: Network
    shift: HeadShift
    refitted_signs: list[str]


def calibrated_logits(network: Network, views: ViewLogits) -> Tensor:
    """From the head's logits to the diagnoses'."""
    return network.reasoner.calibrated(network.reasoner.logits(network.signs(views)))


def _site_skill(before: Skill, labels: metrics.Array, scores: metrics.Array, weights: metrics.Array) -> Skill:
    """A site can show that a diagnosis has no skill there. Its few cases never promote one."""
    here = metrics.measure_skill(labels, scores, weights)
    if here.interval is None or min(here.positives, here.negatives) < metrics.MIN_POSITIVES:
        return before
    return here.model_copy(update={"assessed": before.assessed and here.interval[1] >= metrics.MIN_LOWER_BOUND})


def _flagged_skills(
    present: Description,
    studies: SiteStudies,
    scores: metrics.Array,
    carried: Callable[[str, float], float],
    fewer_flags: bool,
) -> dict[str, Skill]:
    """`carried` gives the new probability of a diagnosis that had this one."""
    labels, weights, before = studies.diagnoses.numpy(), metrics.resample_weights(studies.patients), present.validation
    columns = list(zip(present.catalogue.diagnosis_ids, labels.T, scores.T, strict=True))
    skills = {name: _site_skill(before.diagnoses[name], truth, score, weights) for name, truth, score in columns}
    if fewer_flags and studies.normal.sum() >= FEWEST_NORMALS:
        targets = FlagTargets(**present.recipe.get("flags", {}))
        return choose_flags(present.catalogue.diagnoses, skills, labels, scores, studies.normal.numpy(), targets)

    def same_flags(name: str) -> tuple[float, float]:
        """Left where they were, thresholds would flag nearly every study of a site whose probabilities have risen."""
        old = before.diagnoses[name]
        possible, likely = (carried(name, level) for level in (old.threshold or 0, old.likely_threshold or 1))
        return (possible, likely) if skills[name].assessed else (WORTH_SHOWING, max(likely, old.likely_threshold or 1))

    return {name: with_flags(skills[name], truth, score, *same_flags(name)) for name, truth, score in columns}


def _likely_normal_below(before: float | None, scores: Tensor) -> float | None:
    """Never higher than it was: the site's labels miss the abnormalities that are none of the diagnoses."""
    if before is None or not len(scores):
        return before
    return min(before, float(np.quantile(scores.numpy(), 1 - metrics.RULE_OUT_SENSITIVITY)))


def refit(present: Model, studies: SiteStudies, fewer_flags: bool) -> Adapted:
    before, network = present.description, deepcopy(present.network)
    shift, held_out = fit_head(network, studies)
    network.head.add_to_whole_film(*shift)
    logits, values = calibrated_logits(network, studies.views(held_out)), network.signs(studies.views(held_out)).values
    unadapted = calibrated_logits(network, studies.views(studies.logits))
    targets = with_present_opinion(studies.diagnoses, unadapted.sigmoid())
    scale, offset = fit_calibration(logits, targets, single_label=False)
    network.reasoner.calibration.mul_(scale)[1].add_(offset)

    def carried(diagnosis: str, probability: float) -> float:
        moved = torch.tensor(probability).logit() + (logits - unadapted).mean(0)
        return float((scale * moved + offset).sigmoid()[before.catalogue.diagnosis_index(diagnosis)])

    validation = before.validation.model_copy(
        update={
            "method": f"{len(studies.patients):,} signed studies of one site, cross-validated. "
            f"For the signs, and for diagnoses with few cases there: {before.validation.method}",
            "diagnoses": _flagged_skills(
                before, studies, (scale * logits + offset).sigmoid().numpy(), carried, fewer_flags
            ),
            "likely_normal_below": _likely_normal_below(
                before.validation.likely_normal_below, network.abnormality(values[studies.abnormal])
            ),
        }
    )
    ids = before.catalogue.concept_ids
    changes = {
        "format": max(before.format, 2),  # a format 1 bundle gains the weights that it lacked
        "name": f"{before.name.removesuffix('-adapted')}-adapted",
        "parent": present.hash,
        "validation": validation,
        "base_rates": dict(zip(ids, values.mean(0).tolist(), strict=True)),
    }
    return Adapted(before.model_copy(update=changes), network, shift, list(compress(ids, well_labelled(studies))))
