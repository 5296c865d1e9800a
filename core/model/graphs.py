"""Nodes and structural priors of the answer-concept and answer-question graphs (eq. 9)."""

from typing import NamedTuple

import torch
from torch import Tensor, nn

from core.catalogue import Catalogue
from core.model.sgt import Architecture


class GraphText(NamedTuple):
    """Unit text embeddings, one row for each concept, diagnosis and word of the question."""

    concepts: Tensor
    answers: Tensor
    question: Tensor


def link_signs(catalogue: Catalogue, inherited: bool = False) -> Tensor:
    """(diagnoses, concepts), holding 1, -1 or 0. An inherited link has no weight: it acts through the parent."""
    signs = torch.zeros(len(catalogue.diagnoses), len(catalogue.concepts))
    for concept, diagnosis, sign in catalogue.links(inherited):
        signs[diagnosis, concept] = sign
    return signs


def strength(concepts: Tensor) -> Tensor:
    """Two rising views of a concept value: the value resolves edits, and its logarithm resolves rare signs."""
    return torch.stack([concepts, (concepts + 1e-3).log() + 4], dim=-1)


def _blocks(answer_answer: Tensor, answer_other: Tensor, other_other: Tensor) -> Tensor:
    return torch.cat([torch.cat([answer_answer, answer_other], -1), torch.cat([answer_other.mT, other_other], -1)], -2)


class Graphs(nn.Module):
    def __init__(self, catalogue: Catalogue, text: GraphText, architecture: Architecture) -> None:
        super().__init__()
        width, heads = architecture.width, architecture.heads
        self.concept_text, self.answer_text, self.question_text = (nn.Buffer(part.clone()) for part in text)
        self.project = nn.Linear(text.concepts.shape[1], width)
        nn.init.normal_(self.project.weight, std=0.7)
        self.category = nn.Embedding(len(catalogue.groups), width)
        nn.init.normal_(self.category.weight, std=0.3)
        self.modulate = nn.Linear(2, 2 * width)
        nn.init.normal_(self.modulate.weight, std=0.2)

        groups = [catalogue.groups.index(concept.group) for concept in catalogue.concepts]
        positions = torch.tensor([concept.position for concept in catalogue.concepts])
        self.groups = nn.Buffer(torch.tensor(groups), persistent=False)
        self.distances = nn.Buffer(torch.cdist(positions, positions).square(), persistent=False)
        self.link_kinds = nn.Buffer(link_signs(catalogue).long() + 1, persistent=False)
        # Psi of eq. 9, for each head. Heads start at different reaches.
        self.distance_weight = nn.Parameter(-torch.linspace(4, 32, heads)[:, None, None])
        self.order_weight = nn.Parameter(-torch.linspace(0.1, 1, heads)[:, None, None])
        self.link_weight = nn.Parameter(torch.linspace(1, 3, heads)[:, None] * torch.tensor([1.0, 0, 1]))
        self.answer_weight = nn.Parameter(torch.full((heads, 1, 1), -2.0))
        self.self_weight = nn.Parameter(torch.full((heads, 1, 1), 2.0))
        self.word_weight = nn.Parameter(torch.zeros(heads, 1, 1))
        self.presence_weight = nn.Parameter(torch.full((heads, 1, 1), 0.5))
        # A sign that the reader set present or absent: its node's mark, and its edges'.
        self.mark = nn.Parameter(torch.randn(2, width))
        self.mark_weight = nn.Parameter(torch.full((heads, 1, 1), 2.0))

    def answer_nodes(self) -> Tensor:
        return self.project(self.answer_text)

    def concept_nodes(self) -> Tensor:
        return self.project(self.concept_text) + self.category(self.groups)

    def answer_prior(self) -> Tensor:
        identity = torch.eye(len(self.answer_text), device=self.answer_text.device)
        return self.answer_weight + self.self_weight * identity

    def concept_prior(self) -> Tensor:
        return _blocks(self.answer_prior(), self.link_weight[:, self.link_kinds], self.distance_weight * self.distances)

    def question_graph(self) -> tuple[Tensor, Tensor]:
        order = torch.arange(len(self.question_text), device=self.question_text.device)
        across = self.word_weight.expand(-1, len(self.answer_text), len(order))
        prior = _blocks(self.answer_prior(), across, self.order_weight * (order - order[:, None]).abs())
        return torch.cat([self.answer_nodes(), self.project(self.question_text)])[None], prior

    def concept_graph(
        self, strengths: Tensor, marks: Tensor, answers: Tensor, nodes: Tensor, prior: Tensor
    ) -> tuple[Tensor, Tensor]:
        """The only way in for an image: each concept's value modulates its node and the edges that lead to it."""
        batch, _, _ = strengths.shape
        scale, shift = self.modulate(strengths).chunk(2, dim=-1)
        marking = torch.stack([marks.relu(), (-marks).relu()], -1) @ self.mark
        nodes = torch.cat([answers.expand(batch, -1, -1), nodes * (1 + scale) + shift + marking], dim=1)
        presence, marked = (
            nn.functional.pad(part, (len(answers), 0))[:, None, None, :] for part in (strengths[..., 1], marks.abs())
        )
        return nodes, prior + (self.presence_weight * presence + self.mark_weight * marked)
