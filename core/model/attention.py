"""The graph transformer's last layer, in which each diagnosis attends to its signs. Nothing else gives a diagnosis.

A head takes a soft maximum of the signs' log-odds, so its attention is exactly each sign's share in moving it. The
graphs choose the weights, which sum to one: they can decide which signs count, but cannot add evidence of their own.
An edge that was added after training stands beside that sum, so that it takes nothing from the trained ones.
"""

import math
from collections.abc import Sequence
from enum import IntEnum
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn.functional import softplus

from core.catalogue import Catalogue, Concept, Diagnosis
from core.model.graphs import Nodes
from core.model.places import LEVELS, SIDES, ZONES
from core.model.sgt import Architecture
from core.model.signs import log_odds

_CLOSED = -1e4  # the score of an edge that does not exist
_WIDEST_CONTEXT = 2.0  # the graphs move an edge's score by at most this
_SOFTEST, _SHARPEST = 0.3, 1.5  # the heads run from near a mean of the signs to near their maximum
_LEAST_SLOPE = 0.2


class Edge(IntEnum):
    """What a sign is to a diagnosis. Edges of one kind share their prior."""

    RESTATES = 0
    SUPPORTS = 1
    GRADES = 2
    RESTATES_ANOTHER = 3
    READER_ONLY = 4
    MEASURES = 5
    UNLINKED = 6
    LOWERS = 7


_FIRST_PRIORS = (0.0, -3.0, -1.5, -3.5, -3.0, -3.0, -4.0, -4.0)


class Weights(NamedTuple):
    """What the graphs made of one study. They read the model's own signs, so a correction leaves this as it is."""

    edges: Tensor  # (studies, heads, diagnoses, edges): log weights
    mix: Tensor  # (studies, heads, diagnoses)


class Attended(NamedTuple):
    logits: Tensor  # (studies, diagnoses)
    by_head: Tensor  # (studies, heads, diagnoses, edges): how fast the logit rises with each sign's log-odds
    against: Tensor  # (studies, diagnoses, edges): how fast it falls


def _edge_kind(concept: Concept, diagnosis: Diagnosis, open_to_all: bool) -> Edge | None:
    link = concept.links.get(diagnosis.id)
    if link is None:
        return Edge.UNLINKED if open_to_all else None
    if link < 0:
        return Edge.LOWERS
    if concept.settles(diagnosis.id):
        return Edge.RESTATES
    kinds = {
        Edge.READER_ONLY: concept.reader_only,
        Edge.MEASURES: concept.ratio_above,
        Edge.GRADES: concept.rule.grade_of == diagnosis.id,
        Edge.RESTATES_ANOTHER: concept.defines,
    }
    return next((kind for kind, applies in kinds.items() if applies), Edge.SUPPORTS)


class SignEdge(NamedTuple):
    sign: int
    kind: Edge
    added: bool  # after training


def edges_to(concepts: Sequence[Concept], diagnosis: Diagnosis, open_to_all: bool) -> list[SignEdge]:
    """A diagnosis that no trained edge raises may attend to any sign."""
    edges = [
        SignEdge(index, kind, concept.taught or diagnosis.id in concept.learned_links)
        for index, concept in enumerate(concepts)
        if (kind := _edge_kind(concept, diagnosis, open_to_all)) is not None
    ]
    is_raised = any(edge.kind is not Edge.LOWERS and not edge.added for edge in edges)
    return edges if is_raised or open_to_all else edges_to(concepts, diagnosis, open_to_all=True)


class DiagnosisAttention(nn.Module):
    def __init__(self, catalogue: Catalogue, architecture: Architecture) -> None:
        super().__init__()
        heads, width, diagnoses = architecture.heads, architecture.width, len(catalogue.diagnoses)
        rows = [edges_to(catalogue.concepts, each, architecture.unlinked_edges) for each in catalogue.diagnoses]
        longest = max(map(len, rows))
        table = torch.tensor([[*row, *[(0, -1, 0)] * (longest - len(row))] for row in rows])
        self.signs, self.kinds = (nn.Buffer(part, persistent=False) for part in table[..., :2].unbind(-1))
        self.added = nn.Buffer(table[..., 2].bool(), persistent=False)
        self.lowers = nn.Buffer(self.kinds == Edge.LOWERS, persistent=False)
        self.raises = nn.Buffer((self.kinds >= 0) & ~self.lowers, persistent=False)
        self.focal = nn.Buffer(torch.tensor([each.focal for each in catalogue.concepts])[self.signs], persistent=False)
        self.sharpness = nn.Buffer(torch.linspace(math.log(_SOFTEST), math.log(_SHARPEST), heads).exp()[:, None])

        # The structural prior of eq. 10. It starts from the kind of each link, and training keeps it near that.
        self.first_priors = nn.Buffer(torch.tensor(_FIRST_PRIORS))
        self.kind_prior = nn.Parameter(torch.zeros(len(Edge)))
        self.link_prior = nn.Parameter(torch.zeros(diagnoses, longest))
        self.zone_prior = nn.Parameter(torch.zeros(diagnoses, len(ZONES)))
        self.both_sides = nn.Parameter(torch.zeros(diagnoses, 1))
        self.mix_prior = nn.Parameter(torch.zeros(heads, diagnoses))
        self.slope = nn.Parameter(torch.zeros(diagnoses))
        self.bias = nn.Parameter(torch.zeros(diagnoses))

        self.norm = nn.LayerNorm(3 * width)
        self.query, self.key = nn.Linear(3 * width, width, bias=False), nn.Linear(width, width, bias=False)
        self.choose_heads = nn.Linear(3 * width, heads, bias=False)
        for layer in (self.query, self.choose_heads):
            nn.init.zeros_(layer.weight)

    def _priors(self) -> Tensor:
        return (self.first_priors + self.kind_prior)[self.kinds] + self.link_prior

    def context_terms(self, nodes: Nodes) -> tuple[Tensor, Tensor]:
        """What the graphs add to the priors of the edges, and of the mix of heads."""
        answers, heads = self.norm(nodes.answers), len(self.sharpness)
        query = self.query(answers).unflatten(-1, (heads, -1))
        key = self.key(nodes.signs)[:, self.signs].unflatten(-1, (heads, -1))
        scores = torch.einsum("bdhw,bdehw->bhde", query, key) * query.shape[-1] ** -0.5
        return _WIDEST_CONTEXT * (scores / _WIDEST_CONTEXT).tanh(), self.choose_heads(answers).mT

    def weights(self, edge_context: Tensor, mix_context: Tensor) -> Weights:
        scores = (self._priors() + edge_context).masked_fill(~self.raises, _CLOSED)
        total = scores.masked_fill(self.added, _CLOSED).logsumexp(-1, keepdim=True)
        return Weights(scores - total, (self.mix_prior + mix_context).softmax(-2))

    def place_terms(self, places: Tensor) -> Tensor:
        """(studies, diagnoses, edges): what a sign's places add to its log-odds."""
        linked = places[:, self.signs]
        right, left = linked.unflatten(-1, (len(SIDES), len(LEVELS))).sum(-1).unbind(-1)
        by_zone = (linked * self.zone_prior.exp()[:, None]).sum(-1).log()
        return (by_zone + self.both_sides * 4 * right * left) * self.focal

    def forward(self, values: Tensor, place_terms: Tensor, weights: Weights) -> Attended:
        evidence = log_odds(values)[:, self.signs] + place_terms
        scores = weights.edges + self.sharpness[..., None] * evidence[:, None]
        gain = weights.mix * (_LEAST_SLOPE + (1 - _LEAST_SLOPE) * self.slope.exp())
        support = (gain * scores.logsumexp(-1) / self.sharpness).sum(1)
        # The signs that speak against a diagnosis have a head of their own, which gives zero while none is seen.
        objections = (self._priors() + evidence).masked_fill(~self.lowers, _CLOSED)
        objection = softplus(objections.logsumexp(-1))
        against = (objections - objection[..., None]).exp()
        return Attended(self.bias + support - objection, gain[..., None] * scores.softmax(-1), against)

    def by_sign(self, by_edge: Tensor, signs: int) -> Tensor:
        """(..., diagnoses, edges) to (..., diagnoses, signs)."""
        empty = by_edge.new_zeros(*by_edge.shape[:-1], signs)
        return empty.scatter_add(-1, self.signs.expand_as(by_edge), by_edge)

    def own_weights(self) -> list[Tensor]:
        """W of eq. 6: those that training shrinks towards zero."""
        return [self.kind_prior, self.link_prior, self.zone_prior, self.both_sides, self.mix_prior, self.slope]
