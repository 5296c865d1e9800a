"""Refit the head, the reasoning, the calibration and the flags."""

from collections.abc import Callable, Sequence
from copy import deepcopy
from itertools import compress
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from core.model.description import FORMAT, Description, Skill
from core.model.network import Network, ViewLogits
from core.model.signs import Signs
from core.notices import WORTH_SHOWING
from core.resampling import Array, resample_weights
from core.training import metrics
from core.training.adaptation.head import HeadShift, fit_head, well_labelled, with_present_opinion
from core.training.adaptation.links import Link
from core.training.adaptation.reasoning import Refitted, refit_reasoning
from core.training.adaptation.site_studies import SiteStudies
from core.training.data.labels import masked_bce
from core.training.reasoner.fitting import fit_calibration
from core.training.reasoner.flags import choose_flags, with_flags
from core.training.recipe import FlagTargets

FEWEST_NORMALS = 50  # with fewer, a share of them sets no threshold


class Adapted(NamedTuple):
    description: Description
    network: Network
    shift: HeadShift
    refitted_signs: list[str]
    refitted_reasoning: bool = False
    links: Sequence[Link] = ()


def calibrated_logits(network: Network, views: ViewLogits) -> Tensor:
    """From the head's logits to the diagnoses'."""
    return network.reasoner.calibrated(network.reasoner.logits(network.signs(views)))


def _site_skill(before: Skill, labels: Array, scores: Array, weights: Array) -> Skill:
    """A site can show that a diagnosis has no skill there. Its few cases never promote one."""
    here = metrics.measure_skill(labels, scores, weights)
    if here.interval is None or min(here.positives, here.negatives) < metrics.MIN_POSITIVES:
        return before
    return here.model_copy(update={"assessed": before.assessed and here.interval[1] >= metrics.MIN_LOWER_BOUND})


def _flagged_skills(
    present: Description,
    studies: SiteStudies,
    scores: Array,
    carried: Callable[[str, float], float],
    fewer_flags: bool,
) -> dict[str, Skill]:
    """`carried` gives the new probability of a diagnosis that had this one."""
    labels, weights, before = studies.diagnoses.numpy(), resample_weights(studies.patient_numbers), present.validation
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


def _calibrated_loss(logits: Tensor, targets: Tensor) -> float:
    scale, offset = fit_calibration(logits, targets, single_label=False)
    return float(masked_bce(scale * logits + offset, targets))


def _better_reasoning(
    present: Refitted, studies: SiteStudies, signs: Signs, targets: Tensor
) -> tuple[Refitted, Tensor]:
    """The refitted reasoning if cross-validation prefers it, or else `present`. Also gives its out-of-fold logits."""

    def refitted(rows: Tensor) -> Refitted:
        return refit_reasoning(present.description, present.network, signs.take(rows), studies.take(rows))

    def logits_of(model: Refitted, rows: Tensor | slice) -> Tensor:
        return model.network.reasoner.calibrated(model.network.reasoner.logits(signs.take(rows)))

    kept = logits_of(present, slice(None))
    if present.description.format < FORMAT:
        return present, kept
    out_of_fold = kept.clone()
    for held in studies.folds:
        out_of_fold[held] = logits_of(refitted(~held), held)
    if _calibrated_loss(out_of_fold, targets) < _calibrated_loss(kept, targets):
        return refitted(torch.ones(len(kept), dtype=torch.bool)), out_of_fold
    return present, kept


def _carried(before: Tensor, after: Tensor, probability: float) -> float:
    """The probability that as many studies reach now as reached this one before. Both tensors are logits."""
    level, old, new = torch.tensor(probability).logit().item(), before.sort().values, after.sort().values
    return float(torch.tensor(level + np.interp(level, old, new - old)).sigmoid())


def refit(before: Description, present: Network, studies: SiteStudies, fewer_flags: bool) -> Adapted:
    unadapted = calibrated_logits(present, studies.views(studies.logits))
    targets = with_present_opinion(studies.diagnoses, unadapted.sigmoid())
    shift, held_out = fit_head(present, studies)
    signs, unchanged = present.signs(studies.views(held_out)), Refitted(before, deepcopy(present), [])
    reasoning, logits = _better_reasoning(unchanged, studies, signs, targets)
    before, network, values = reasoning.description, reasoning.network, signs.values
    network.head.add_to_whole_film(*shift)
    scale, offset = fit_calibration(logits, targets, single_label=False)
    network.reasoner.calibration.mul_(scale)[1].add_(offset)

    def carried(diagnosis: str, probability: float) -> float:
        column = before.catalogue.diagnosis_index(diagnosis)
        return _carried(unadapted[:, column], (scale * logits + offset)[:, column], probability)

    validation = before.validation.model_copy(
        update={
            "method": f"{len(studies.patients):,} labelled studies of one site, cross-validated. "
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
        "validation": validation,
        "base_rates": dict(zip(ids, values.mean(0).tolist(), strict=True)),
    }
    refitted_signs, description = list(compress(ids, well_labelled(studies))), before.model_copy(update=changes)
    return Adapted(description, network, shift, refitted_signs, reasoning is not unchanged, reasoning.links)
