"""Learn to see the signs that a site has taught, on the frozen encoder."""

import math
from copy import deepcopy
from typing import NamedTuple

import torch
from torch import Tensor

from core.model.bottleneck import ConceptHead
from core.model.bundle import with_concepts
from core.model.description import Description, Skill
from core.model.network import Network
from core.resampling import resample_weights
from core.training import metrics
from core.training.adaptation.site_studies import SiteStudies, learnable_signs
from core.training.data.labels import masked_bce
from core.training.reasoner.fitting import fit_calibration, minimise
from core.training.reasoner.validation import CLEAR_SIGN

_SHRINKAGE = 0.25  # for each channel of the encoder
_MOST_OF_A_KIND = 300  # present labels, or absent ones, in one fit. The latest count
_STEPS = 25


class Lesson(NamedTuple):
    """What came of one taught sign."""

    sign: str
    skill: Skill  # on patients that the fit had not seen

    @property
    def passed(self) -> bool:
        return self.skill.assessed


class Taught(NamedTuple):
    """The model with the signs that passed, and the studies as it sees them when their patient is left out."""

    description: Description
    network: Network
    studies: SiteStudies
    lessons: list[Lesson]


def _fit_sign(studies: SiteStudies, labels: Tensor) -> ConceptHead:
    """A head for one sign, whose `score` takes centred features."""
    kinds = labels >= 0.5, labels < 0.5
    chosen = torch.stack([kind & (kind.flip(0).cumsum(0).flip(0) <= _MOST_OF_A_KIND) for kind in kinds]).any(0)
    features, wanted = studies.take(chosen).frontal_features(), labels[chosen, None]
    head = ConceptHead(features.summary.shape[-1], features.patches.shape[-1], 1)

    def objective() -> Tensor:
        size = head.patch.weight.square().sum() + head.whole.weight.square().sum()
        shrinkage = _SHRINKAGE * head.patch.in_features * size / 2
        return masked_bce(head.score(features)[0], wanted) + shrinkage / len(wanted)

    minimise([head.patch.weight, head.patch.bias, head.whole.weight], objective, _STEPS)
    return head.requires_grad_(False)


def _out_of_fold(studies: SiteStudies, labels: Tensor) -> tuple[Tensor, Tensor]:
    """Each study's logit and patch scores, from a head that has not seen its patient."""
    logits, scores = torch.zeros(len(labels)), torch.zeros(len(labels), len(studies.frontals[0].patches))
    for held in studies.folds:
        if held.any() and not labels[~held].isnan().all():
            logit, score = _fit_sign(studies.take(~held), labels[~held]).score(studies.take(held).frontal_features())
            logits[held], scores[held] = logit[:, 0], score[..., 0]
    return logits, scores


def with_sign_seen(taught: Taught, column: int) -> Taught:
    """A copy of the model that sees this sign, whether or not it sees it well."""
    concepts, studies = list(taught.description.catalogue.concepts), deepcopy(taught.studies._replace(frontals=()))
    concepts[column] = concepts[column].model_copy(update={"reader_only": False})
    description, network = with_concepts(taught.description, taught.network, concepts)
    labels = studies.signs[:, column].clone()
    head, (logits, scores) = _fit_sign(taught.studies, labels), _out_of_fold(taught.studies, labels)
    for ours, fitted in zip(network.head.parameters(), head.parameters(), strict=True):
        ours[column] = fitted[0]
    slope, shift = fit_calibration(logits[:, None], labels[:, None], single_label=False)[:, 0]
    network.fusion.see_on_frontal(column, slope, shift)

    grid = math.isqrt(scores.shape[1])
    for row, (frontal, score) in enumerate(zip(taught.studies.frontals, scores, strict=True)):
        every_sign = score.view(grid, grid).expand(len(concepts), -1, -1)
        studies.places[row, column] = network.regions.zone_shares(every_sign, frontal.layout)[column]
    studies.logits[:, 0, column], studies.signs[:, column] = logits, torch.nan
    return Taught(description, network, studies._replace(frontals=taught.studies.frontals), taught.lessons)


def learn_signs(description: Description, network: Network, studies: SiteStudies) -> Taught:
    """A sign becomes the model's only if its values pass the rule that a shipped sign must pass."""
    taught, weights = Taught(description, network, studies, []), resample_weights(studies.patient_numbers)
    for column in learnable_signs(description.catalogue, studies.signs):
        sign, labels = description.catalogue.concept_ids[column], studies.signs[:, column]
        if (labels >= 0.5).sum() <= description.validation.concepts[sign].positives:
            continue  # it was learned from as many before
        seeing = with_sign_seen(taught, column)
        values = seeing.network.signs(seeing.studies.views(seeing.studies.logits)).values[:, column]
        skill = metrics.measure_skill(labels.numpy(), values.numpy(), weights)
        skill = skill.model_copy(update={"likely_threshold": float(values[labels < 0.5].quantile(CLEAR_SIGN))})
        taught.lessons.append(Lesson(sign, skill))
        if skill.assessed:
            seeing.description.validation.concepts[sign] = skill
            seeing.description.base_rates[sign] = float(values.mean())
            taught = seeing
    unseen = torch.tensor([concept.reader_only for concept in taught.description.catalogue.concepts])
    signs = taught.studies.signs.masked_fill(unseen, torch.nan)
    return taught._replace(studies=taught.studies._replace(signs=signs, frontals=()))
