"""The structure-injecting graph transformer (eq. 10 and 11)."""

from collections.abc import Callable
from typing import NamedTuple

import torch
from torch import Tensor, nn

from core.documents import Document
from core.model.moe import MixtureOfExperts


class Architecture(Document):
    width: int = 32
    heads: int = 4
    experts: int = 8
    expert_width: int = 16
    context_layers: int = 2
    reasoning_layers: int = 1
    unlinked_edges: bool = False  # whether a sign may also raise a diagnosis that it has no link to


class LayerTrace(NamedTuple):
    attention: Tensor  # (batch, heads, attending nodes, nodes)
    routing: Tensor  # (batch, attending nodes, experts)
    nodes: Tensor  # (batch, nodes, width), normalised, as the layer read them


class SGTLayer(nn.Module):
    def __init__(self, width: int, architecture: Architecture) -> None:
        super().__init__()
        self.heads = architecture.heads
        self.attention_norm, self.expert_norm = nn.LayerNorm(width), nn.LayerNorm(width)
        self.query, self.key, self.value, self.merge = (nn.Linear(width, width) for _ in range(4))
        self.experts = MixtureOfExperts(width, architecture.expert_width, architecture.experts)

    def forward(self, nodes: Tensor, prior: Tensor) -> tuple[Tensor, LayerTrace]:
        """Update as many leading nodes as `prior` has rows."""
        rows = prior.shape[-2]
        normed = self.attention_norm(nodes)
        query, key, value = (
            part.unflatten(-1, (self.heads, -1)).transpose(1, 2)
            for part in (self.query(normed[:, :rows]), self.key(normed), self.value(normed))
        )
        attention = (query * query.shape[-1] ** -0.5 @ key.mT).add_(prior).softmax(-1)
        nodes = nodes[:, :rows] + self.merge((attention @ value).transpose(1, 2).flatten(2))
        refined, routing = self.experts(self.expert_norm(nodes))
        return nodes + refined, LayerTrace(attention, routing, normed)


LayerFactory = Callable[[int, Architecture], nn.Module]


class GraphTransformer(nn.Module):
    """Stacked layers. Each layer's attention, embedded by Psi, is the next layer's structural prior."""

    def __init__(self, width: int, depth: int, architecture: Architecture, layer: LayerFactory = SGTLayer) -> None:
        super().__init__()
        self.layers = nn.ModuleList(layer(width, architecture) for _ in range(depth))
        self.psi = nn.Parameter(torch.eye(architecture.heads).repeat(depth - 1, 1, 1))

    def forward(self, nodes: Tensor, prior: Tensor, answers: int) -> tuple[Tensor, list[LayerTrace]]:
        """The final answer nodes, which lead `nodes`. The last layer skips the others, since nothing reads them."""
        traces: list[LayerTrace] = []
        for index, layer in enumerate(self.layers):
            rows = answers if index == len(self.layers) - 1 else None
            if traces:
                evolved = (traces[-1].attention[..., :rows, :] + 1e-6).log()
                prior = torch.einsum("gh,bhij->bgij", self.psi[index - 1], evolved)
            nodes, trace = layer(nodes, prior[..., :rows, :])
            traces.append(trace)
        return nodes, traces
