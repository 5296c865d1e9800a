"""The small convex fits around the graphs: view fusion, calibration and the abnormality score."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn.functional import cross_entropy, softplus

from core.catalogue import Catalogue
from core.model.abnormality import Abnormality
from core.model.bottleneck import RAREST, ViewFusion
from core.model.network import ViewLogits
from core.model.signs import log_odds
from core.training.data.labels import masked_bce

_FUSION_SHRINKAGE = torch.tensor([[12.0], [0.3], [40.0], [12.0]])
_LEAST_SPREAD = 0.5  # of a sign's log-odds. Without it, a sign that hardly varies would look wild at any change


class LabelledViews(NamedTuple):
    """For each study: what its films say, its labels, and its source's number."""

    views: ViewLogits
    signs: Tensor
    diagnoses: Tensor
    source: Tensor
    normal: Tensor

    def take(self, rows: Tensor) -> "LabelledViews":
        return LabelledViews(ViewLogits(*(part[rows] for part in self.views)), *(part[rows] for part in self[1:]))


def minimise(parameters: Sequence[Tensor], objective: Callable[[], Tensor], steps: int = 80) -> None:
    optimiser = torch.optim.LBFGS(parameters, max_iter=steps, line_search_fn="strong_wolfe")

    def closure() -> Tensor:
        optimiser.zero_grad()
        loss = objective()
        loss.backward()
        return loss

    optimiser.step(closure)


def task_loss(logits: Tensor, diagnoses: Tensor, single_label: bool) -> Tensor:
    return cross_entropy(logits, diagnoses.nan_to_num()) if single_label else masked_bce(logits, diagnoses)


def fit_fusion(catalogue: Catalogue, studies: LabelledViews) -> ViewFusion:
    """Fitted with and without the lateral, which also calibrates the signs. Rare ones follow the shared weights."""
    fusion = ViewFusion(catalogue)
    fusion.unseen.copy_(studies.signs.nanmean(0).nan_to_num().clamp(RAREST, 0.4).logit() * (fusion.unseen != 0))
    with_and_without = studies.views, studies.views.without_lateral()

    def objective() -> Tensor:
        fit = sum(masked_bce(fusion(views.frontal, views.lateral), studies.signs) for views in with_and_without)
        # Without the second term, signs that separate cleanly get a slope that magnifies the slightest shift.
        shrinkage = (_FUSION_SHRINKAGE * fusion.own.square()).sum() + (fusion.shared[0, 0] - 1).square()
        return fit + shrinkage / len(studies.signs)

    minimise(list(fusion.parameters()), objective)
    return fusion.requires_grad_(False)


def fit_calibration(logits: Tensor, diagnoses: Tensor, single_label: bool) -> Tensor:
    """Platt scaling with a positive slope, so that calibration cannot turn a link round."""
    log_scale = torch.zeros(1 if single_label else logits.shape[1], requires_grad=True)
    shift = torch.zeros(logits.shape[1], requires_grad=True)

    def objective() -> Tensor:
        shrinkage = (20 * log_scale.square().sum() + shift.square().sum()) / len(logits)
        return task_loss(log_scale.exp() * logits + shift, diagnoses, single_label) + shrinkage

    minimise([log_scale, shift], objective)
    return torch.stack([log_scale.exp().expand_as(shift), shift]).detach()


def fit_abnormality(catalogue: Catalogue, values: Tensor, normal: Tensor) -> Abnormality:
    """Logistic regression on the signs and on the most unusual one, with positive weights that stay alike."""
    score, strengths = Abnormality(values.shape[1]), Abnormality.strengths(values)
    if normal.sum() > 1:
        bears_on_a_diagnosis = torch.tensor([1 in concept.links.values() for concept in catalogue.concepts])
        spread, usual = torch.std_mean(log_odds(values[normal]), dim=0)
        score.usual.copy_(usual)
        score.spread.copy_(spread.clamp(min=_LEAST_SPREAD).where(bears_on_a_diagnosis, torch.inf))
    outlier = score.outlier(values)
    shared, own, bias = (torch.zeros(shape, requires_grad=True) for shape in ((3,), strengths.shape[1:], ()))

    def weights() -> Tensor:
        return softplus(shared[:2] + own + torch.tensor([0.0, -4.0]))

    def objective() -> Tensor:
        logits = (strengths * weights()).sum((1, 2)) + softplus(shared[2]) * outlier + bias
        return masked_bce(logits, (~normal).float()) + (own.square().sum() + shared.square().sum()) / len(values)

    minimise([shared, own, bias], objective)
    score.weights.copy_(weights().detach())
    score.outlier_weight.copy_(softplus(shared[2]).detach())
    score.bias.copy_(bias.detach())
    return score
