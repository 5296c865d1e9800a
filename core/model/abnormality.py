"""One score for a whole study, from its signs alone."""

import torch
from torch import Tensor, nn

from core.model.signs import log_odds


class Abnormality(nn.Module):
    def __init__(self, concepts: int) -> None:
        super().__init__()
        self.weights = nn.Buffer(torch.zeros(concepts, 2))  # never negative
        self.bias = nn.Buffer(torch.tensor(-30.0))
        # The mean and deviation of each sign's log-odds in normal studies. An infinite deviation leaves it out.
        self.usual = nn.Buffer(torch.zeros(concepts))
        self.spread = nn.Buffer(torch.full((concepts,), torch.inf))
        self.outlier_weight = nn.Buffer(torch.tensor(0.0))

    @staticmethod
    def strengths(values: Tensor) -> Tensor:
        """Two rising views of each value: the value resolves edits, and its logarithm resolves rare signs."""
        return torch.stack([values, (values + 1e-3).log() + 4], dim=-1)

    def outlier(self, values: Tensor) -> Tensor:
        """How far the most unusual sign lies above normal studies', in deviations. A sum would drown one rare sign."""
        return ((log_odds(values) - self.usual) / self.spread).amax(-1)

    def forward(self, values: Tensor) -> Tensor:
        """A study is at least as likely to be abnormal as to have any one sign."""
        summed = (self.strengths(values) * self.weights).sum((-2, -1))
        return (summed + self.outlier_weight * self.outlier(values) + self.bias).sigmoid().maximum(values.amax(-1))
