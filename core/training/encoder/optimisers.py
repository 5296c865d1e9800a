"""Which weights of a run learn, how fast, and by which rule."""

from typing import Any

import torch
from torch import Tensor

from core.model.dinov2 import Dinov2
from core.training.encoder.loss import ConceptLearner
from core.training.precision import fast_precision
from core.training.recipe import ConceptStage

_HEAD_WARM_UP = 10  # the head must mean something before the encoder follows it
_MOMENTUM = 0.95
_NEWTON_SCHULZ_STEPS, _NEWTON_SCHULZ = 4, (3.4445, -4.775, 2.0315)
_ADAMW_STEP_SIZE = 0.2  # the usual root mean square of its step, so that the two rates can be compared


def _orthogonalised(matrix: Tensor) -> Tensor:
    """The same directions, with singular values near 1."""
    if matrix.shape[0] > matrix.shape[1]:
        return _orthogonalised(matrix.T.contiguous()).T
    linear, cubic, quintic = _NEWTON_SCHULZ
    matrix = matrix / matrix.norm().clamp(min=1e-9)
    with fast_precision(matrix.device):
        for _ in range(_NEWTON_SCHULZ_STEPS):
            gram = matrix @ matrix.T
            matrix = torch.addmm(matrix, torch.addmm(gram, gram, gram, beta=cubic, alpha=quintic), matrix, beta=linear)
    return matrix


class Muon(torch.optim.Optimizer):
    """Jordan et al., 2024. PyTorch's own always computes in bfloat16, which is 60 times slower on a CPU without it."""

    @torch.no_grad()
    def step(self, closure: Any = None) -> Any:
        for group in self.param_groups:
            for weight in group["params"]:
                momentum = self.state[weight].setdefault("momentum", torch.zeros_like(weight))
                momentum.lerp_(weight.grad, 1 - _MOMENTUM)
                direction = _orthogonalised(weight.grad.lerp(momentum, _MOMENTUM))
                weight.sub_(direction, alpha=group["lr"] * _ADAMW_STEP_SIZE * max(weight.shape) ** 0.5)


def optimisers_for(learner: ConceptLearner, settings: ConceptStage) -> list[torch.optim.Optimizer]:
    """Each group of weights has its `peak` rate and its steps of `warm_up`, from which a run sets its rate."""

    def group(weights: list[Any], peak: float, warm_up: int = settings.warm_up) -> list[dict[str, Any]]:
        trained = [weight for weight in weights if weight.requires_grad]
        return [{"params": trained, "peak": peak, "warm_up": warm_up}] if trained else []

    prior = learner.prior_loss.parameters() if learner.prior_loss else ()
    by_adamw = group([*learner.head.parameters(), learner.labeller_habit, *prior], settings.head_rate, _HEAD_WARM_UP)
    by_adamw += group([learner.labeller_bias], 10 * settings.head_rate, _HEAD_WARM_UP)
    by_muon = []
    if isinstance(encoder := learner.encoder, Dinov2):
        by_adamw += group(encoder.embedding_weights(), settings.embedding_rate)
        for depth, block in enumerate(reversed(encoder.blocks)):
            matrices = {weight for weight in block.parameters() if settings.muon_rate and weight.ndim == 2}
            decay, weights = settings.rate_decay**depth, list(block.parameters())
            by_muon += group([each for each in weights if each in matrices], settings.muon_rate * decay)
            by_adamw += group([each for each in weights if each not in matrices], settings.encoder_rate * decay)
    adamw = torch.optim.AdamW(by_adamw, betas=(0.9, 0.98), weight_decay=0.02, fused=True)
    return [adamw, Muon(by_muon, {})] if by_muon else [adamw]
