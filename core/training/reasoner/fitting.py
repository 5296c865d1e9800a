"""The small convex fits around the graphs: view fusion, calibration and the abnormality score."""

from collections.abc import Callable
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn.functional import cross_entropy, softplus

from core.model.abnormality import Abnormality
from core.model.bottleneck import ViewFusion
from core.model.graphs import strength
from core.training.data.labels import masked_bce

_FUSION_SHRINKAGE = torch.tensor([[12.0], [0.3], [40.0], [12.0]])
_RAREST = 0.002  # the value of a reader-only sign that no study has a label for


class StudyLogits(NamedTuple):
    """For each study: the head's mean logits by view (NaN without a lateral), the labels, and its source's number."""

    frontal: Tensor
    lateral: Tensor
    signs: Tensor
    diagnoses: Tensor
    source: Tensor

    def take(self, rows: Tensor) -> "StudyLogits":
        return StudyLogits(*(part[rows] for part in self))


def minimise(parameters: list[Tensor], objective: Callable[[], Tensor]) -> None:
    optimiser = torch.optim.LBFGS(parameters, max_iter=80, line_search_fn="strong_wolfe")

    def closure() -> Tensor:
        optimiser.zero_grad()
        loss = objective()
        loss.backward()
        return loss

    optimiser.step(closure)


def task_loss(logits: Tensor, diagnoses: Tensor, single_label: bool) -> Tensor:
    return cross_entropy(logits, diagnoses.nan_to_num()) if single_label else masked_bce(logits, diagnoses)


def fit_fusion(studies: StudyLogits, reader_only: Tensor) -> ViewFusion:
    """Fitted with and without the lateral, which also calibrates the concepts. Rare signs follow the shared weights."""
    fusion = ViewFusion(studies.signs.shape[1])
    fusion.unseen.copy_(studies.signs.nanmean(0).nan_to_num().clamp(_RAREST, 0.4).logit() * reader_only)
    no_lateral = torch.full_like(studies.lateral, torch.nan)

    def objective() -> Tensor:
        fit = sum(
            masked_bce(fusion(studies.frontal, lateral), studies.signs) for lateral in (studies.lateral, no_lateral)
        )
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


def fit_abnormality(values: Tensor, normal: Tensor) -> Abnormality:
    """Logistic regression on the signs, with weights that stay positive and close to one another."""
    score, strengths = Abnormality(values.shape[1]), strength(values)
    shared, own, bias = (torch.zeros(shape, requires_grad=True) for shape in ((2,), strengths.shape[1:], ()))

    def weights() -> Tensor:
        return softplus(shared + own + torch.tensor([0.0, -4.0]))

    def objective() -> Tensor:
        logits = (strengths * weights()).sum((1, 2)) + bias
        return masked_bce(logits, (~normal).float()) + (own.square().sum() + shared.square().sum()) / len(values)

    minimise([shared, own, bias], objective)
    score.weights.copy_(weights().detach())
    score.bias.copy_(bias.detach())
    return score
