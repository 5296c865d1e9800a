"""One score for a whole study, from its signs alone."""

import torch
from torch import Tensor, nn

from core.model.graphs import strength


class Abnormality(nn.Module):
    def __init__(self, concepts: int) -> None:
        super().__init__()
        self.weights = nn.Buffer(torch.zeros(concepts, 2))  # never negative
        self.bias = nn.Buffer(torch.tensor(-30.0))

    def forward(self, values: Tensor) -> Tensor:
        """A study is at least as likely to be abnormal as to have any one sign."""
        return ((strength(values) * self.weights).sum((-2, -1)) + self.bias).sigmoid().maximum(values.amax(-1))
