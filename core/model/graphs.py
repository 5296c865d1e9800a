"""The answer-concept, answer-question and reasoning graphs (eq. 9 to 11), which put a study's signs in context."""

from typing import NamedTuple

import torch
from torch import Tensor, nn

from core.catalogue import Catalogue
from core.model.corrections import link_signs
from core.model.places import ZONE_CENTRES, ZONES
from core.model.sgt import Architecture, GraphTransformer, LayerFactory, LayerTrace, SGTLayer
from core.model.signs import Signs, log_odds

_LOG_ODDS_SCALE = 3.0


class GraphText(NamedTuple):
    """Unit text embeddings, one row for each concept, diagnosis and word of the question."""

    concepts: Tensor
    answers: Tensor
    question: Tensor


class Traces(NamedTuple):
    """What the context layers did, for research and for the load-balancing loss."""

    to_signs: Tensor  # (studies, layers, heads, diagnoses, signs)
    to_words: Tensor  # (layers, heads, diagnoses, words)
    sign_routing: Tensor  # (studies, diagnoses and signs, experts), in the first layer
    answer_routing: Tensor  # (studies, diagnoses, experts), in the last layer

    @classmethod
    def of(cls, concept: list[LayerTrace], question: list[LayerTrace], reasoning: list[LayerTrace]) -> "Traces":
        answers = reasoning[-1].routing.shape[1]
        return cls(
            torch.stack([trace.attention[:, :, :answers, answers:] for trace in concept], dim=1),
            torch.stack([trace.attention[0, :, :answers, answers:] for trace in question]),
            concept[0].routing,
            reasoning[-1].routing,
        )


class Nodes(NamedTuple):
    answers: Tensor  # (studies, diagnoses, 3 x width), after the reasoning graph
    signs: Tensor  # (studies, signs, width)
    traces: Traces


def joined_priors(answer_answer: Tensor, answer_other: Tensor, other_other: Tensor) -> Tensor:
    """One matrix over the answers and then the other nodes."""
    batch = other_other.shape[:-2]
    answer_answer, answer_other = (part.expand(*batch, -1, -1) for part in (answer_answer, answer_other))
    return torch.cat([torch.cat([answer_answer, answer_other], -1), torch.cat([answer_other.mT, other_other], -1)], -2)


class Graphs(nn.Module):
    """No weight belongs to one sign, so a sign that is added to the catalogue takes part without training."""

    def __init__(
        self, catalogue: Catalogue, text: GraphText, architecture: Architecture, layer: LayerFactory = SGTLayer
    ) -> None:
        super().__init__()
        width, heads, concepts = architecture.width, architecture.heads, catalogue.concepts
        self.concept_text, self.answer_text, self.question_text = (nn.Buffer(part.clone()) for part in text)
        self.project = nn.Linear(text.concepts.shape[1], width)
        nn.init.normal_(self.project.weight, std=0.7)
        self.modulate = nn.Linear(2 + len(ZONES), 2 * width)
        nn.init.normal_(self.modulate.weight, std=0.3)
        self.answer_concept = GraphTransformer(width, architecture.context_layers, architecture, layer)
        self.answer_question = GraphTransformer(width, architecture.context_layers, architecture, layer)
        self.reasoning = GraphTransformer(3 * width, architecture.reasoning_layers, architecture, layer)

        self.positions = nn.Buffer(torch.tensor([each.position for each in concepts]), persistent=False)
        self.focal = nn.Buffer(torch.tensor([each.focal for each in concepts])[:, None], persistent=False)
        self.link_kinds = nn.Buffer(link_signs(catalogue).long() + 1, persistent=False)
        # Psi of eq. 9, for each head. Heads start at different reaches.
        self.distance_weight = nn.Parameter(-torch.linspace(4, 32, heads)[:, None, None])
        self.order_weight = nn.Parameter(-torch.linspace(0.1, 1, heads)[:, None, None])
        self.link_weight = nn.Parameter(torch.linspace(1, 3, heads)[:, None] * torch.tensor([1.0, 0, 1]))
        self.answer_weight = nn.Parameter(torch.full((heads, 1, 1), -2.0))
        self.self_weight = nn.Parameter(torch.full((heads, 1, 1), 2.0))
        self.presence_weight = nn.Parameter(torch.full((heads, 1, 1), 0.5))

    def _answer_prior(self) -> Tensor:
        return self.answer_weight + self.self_weight * torch.eye(len(self.answer_text))

    def _question_graph(self, answers: Tensor) -> tuple[Tensor, Tensor]:
        order = torch.arange(len(self.question_text))
        by_order = self.order_weight * (order - order[:, None]).abs()
        prior = joined_priors(self._answer_prior(), torch.zeros(1, len(answers), len(order)), by_order)
        return torch.cat([answers, self.project(self.question_text)])[None], prior

    def _concept_graph(self, answers: Tensor, signs: Signs) -> tuple[Tensor, Tensor]:
        """Each sign's value and places shape its node, and where it lies in this patient shapes its edges."""
        odds = log_odds(signs.values)
        facts = torch.cat([odds[..., None] / _LOG_ODDS_SCALE + 1, signs.values[..., None], signs.by_zone()], dim=-1)
        scale, shift = self.modulate(facts).chunk(2, dim=-1)
        nodes = torch.cat([answers.expand(len(odds), -1, -1), self.project(self.concept_text) * (1 + scale) + shift], 1)
        positions = (signs.places @ ZONE_CENTRES).where(self.focal, self.positions)
        by_distance = self.distance_weight * torch.cdist(positions, positions).square()[:, None]
        prior = joined_priors(self._answer_prior(), self.link_weight[:, self.link_kinds], by_distance)
        presence = nn.functional.pad(odds + _LOG_ODDS_SCALE, (len(answers), 0))
        return nodes, prior + self.presence_weight * presence[:, None, None]

    def forward(self, signs: Signs) -> Nodes:
        answers, count = self.project(self.answer_text), len(self.answer_text)
        by_signs, concept_traces = self.answer_concept(*self._concept_graph(answers, signs), count)
        by_question, question_traces = self.answer_question(*self._question_graph(answers), count)
        joined = torch.cat(torch.broadcast_tensors(answers, by_signs, by_question), dim=-1)
        final, reasoning_traces = self.reasoning(joined, self._answer_prior(), count)
        traces = Traces.of(concept_traces, question_traces, reasoning_traces)
        return Nodes(final, concept_traces[-1].nodes[:, count:], traces)
