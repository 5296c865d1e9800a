"""Bundles of formats 1 and 2, so that they and their logged readings give the numbers that they always gave.

Their diagnoses are a sum over the catalogue's links, plus a term from the graphs. Only `bundle` imports this module.
"""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn.functional import softplus

from core.catalogue import Catalogue
from core.model.attention import Weights
from core.model.corrections import Corrections, pushed
from core.model.graphs import GraphText, Traces, joined_priors
from core.model.reasoner import BaseReasoner, Context, Reasoning
from core.model.sgt import Architecture, GraphTransformer
from core.model.signs import Signs, log_odds

_WIDEST_GAIN = 1.5  # the graphs scale a push by at most the exponential of this, up or down
_REMEMBERED_VALUES = 2**19
_RENAMED = {"head.centre_summary": "head.centring.summary", "head.centre_patches": "head.centring.patches"}
_SINCE_FORMAT_2 = (
    "abnormality.",
    "fusion.unseen",
    "gate.subject.",
    "gate.usual_limit",
    "reasoner.answer_gain.",
    "reasoner.concept_gain.",
    "reasoner.graphs.mark",
    "reasoner.graphs_read_edits",
    "reasoner.pushes.",
)
# With no relations nothing is inferred, and an edit goes straight into the graphs.
_NOT_ZERO_IN_FORMAT_1 = {"abnormality.bias": -30.0, "gate.usual_limit": 1.0, "reasoner.graphs_read_edits": 1.0}
_SINCE_FORMAT_3 = ("abnormality.usual", "abnormality.spread", "abnormality.outlier_weight")


def upgraded_weights(stored: dict[str, Tensor], fresh: dict[str, Tensor], version: int) -> dict[str, Tensor]:
    """The stored weights under today's names. Those that they lack get values that change no number."""
    weights = {name: fresh[name] for name in _SINCE_FORMAT_3} | {"highest_frontal": torch.tensor(False)}
    if version == 1:
        later = [name for name in fresh if name.startswith(_SINCE_FORMAT_2) and name not in weights]
        weights |= {name: torch.full_like(fresh[name], _NOT_ZERO_IN_FORMAT_1.get(name, 0.0)) for name in later}
    for name, value in stored.items():
        module, _, leaf = name.rpartition(".")
        weights[f"{_RENAMED[module]}.{leaf}" if module in _RENAMED else name] = value
    return weights


def _strength(values: Tensor) -> Tensor:
    return torch.stack([values, (values + 1e-3).log() + 4], dim=-1)


class _Pass(NamedTuple):
    logits: Tensor
    log_gains: Tensor  # (passes, concepts): how much the marked sign's push on each sign is scaled
    traces: Traces


class _Graphs(nn.Module):
    def __init__(self, catalogue: Catalogue, text: GraphText, architecture: Architecture, links: Tensor) -> None:
        super().__init__()
        width, heads = architecture.width, architecture.heads
        self.concept_text, self.answer_text, self.question_text = (nn.Buffer(part.clone()) for part in text)
        self.project, self.modulate = nn.Linear(text.concepts.shape[1], width), nn.Linear(2, 2 * width)
        self.category = nn.Embedding(len(catalogue.groups), width)
        self.groups = torch.tensor([catalogue.groups.index(concept.group) for concept in catalogue.concepts])
        positions = torch.tensor([concept.position for concept in catalogue.concepts])
        self.distances, self.link_kinds = torch.cdist(positions, positions).square(), links.long() + 1
        self.link_weight, self.mark = nn.Buffer(torch.zeros(heads, 3)), nn.Buffer(torch.zeros(2, width))
        by_head = (nn.Buffer(torch.zeros(heads, 1, 1)) for _ in range(7))
        self.distance_weight, self.order_weight, self.answer_weight, self.self_weight, *rest = by_head
        self.word_weight, self.presence_weight, self.mark_weight = rest

    def answer_prior(self) -> Tensor:
        return self.answer_weight + self.self_weight * torch.eye(len(self.answer_text))

    def question_graph(self, answers: Tensor) -> tuple[Tensor, Tensor]:
        order = torch.arange(len(self.question_text))
        across = self.word_weight.expand(-1, len(answers), len(order))
        prior = joined_priors(self.answer_prior(), across, self.order_weight * (order - order[:, None]).abs())
        return torch.cat([answers, self.project(self.question_text)])[None], prior

    def concept_graph(self, answers: Tensor, values: Tensor, marks: Tensor) -> tuple[Tensor, Tensor]:
        strengths = _strength(values)
        scale, shift = self.modulate(strengths).chunk(2, dim=-1)
        marking = torch.stack([marks.relu(), (-marks).relu()], -1) @ self.mark
        signs = (self.project(self.concept_text) + self.category(self.groups)) * (1 + scale) + shift + marking
        presence, marked = (
            nn.functional.pad(part, (len(answers), 0))[:, None, None, :] for part in (strengths[..., 1], marks.abs())
        )
        by_link, by_distance = self.link_weight[:, self.link_kinds], self.distance_weight * self.distances
        prior = joined_priors(self.answer_prior(), by_link, by_distance)
        nodes = torch.cat([answers.expand(len(values), -1, -1), signs], dim=1)
        return nodes, prior + (self.presence_weight * presence + self.mark_weight * marked)


class LinkReasoner(BaseReasoner):
    """It cannot be trained."""

    def __init__(self, catalogue: Catalogue, text: GraphText, architecture: Architecture) -> None:
        super().__init__(catalogue)
        width, answers = architecture.width, len(catalogue.diagnoses)
        self.pushes.relations = nn.Buffer(self.pushes.relations)  # stored, and not derived from the catalogue
        self.graphs = _Graphs(catalogue, text, architecture, self.links)
        self.answer_concept = GraphTransformer(width, architecture.context_layers, architecture)
        self.answer_question = GraphTransformer(width, architecture.context_layers, architecture)
        self.reasoning = GraphTransformer(3 * width, architecture.reasoning_layers, architecture)
        self.readout = nn.Sequential(nn.LayerNorm(3 * width), nn.Linear(3 * width, width), nn.GELU())
        self.classifier, self.bias = nn.Buffer(torch.zeros(answers, width)), nn.Buffer(torch.zeros(answers))
        self.concept_gain, self.answer_gain = nn.Linear(width, 1, bias=False), nn.Linear(width, 1, bias=False)
        self.graphs_read_edits = nn.Buffer(torch.tensor(0.0))
        self.link_start, self.link_shift = (nn.Buffer(torch.zeros(*self.links.shape, 2)) for _ in range(2))
        self.link_floor = nn.Buffer(torch.zeros(2))
        self._passes: dict[bytes, Tensor] = {}

    def _link_weights(self) -> Tensor:
        return self.links[..., None] * (self.link_floor + softplus(self.link_start + self.link_shift))

    def _run_graphs(self, values: Tensor, marks: Tensor) -> _Pass:
        """`marks` is 1 at a sign that the reader set present, -1 at one set absent, and otherwise 0."""
        answers, count = self.graphs.project(self.graphs.answer_text), len(self.bias)
        by_signs, concept_traces = self.answer_concept(*self.graphs.concept_graph(answers, values, marks), count)
        by_question, question_traces = self.answer_question(*self.graphs.question_graph(answers), count)
        joined = torch.cat(torch.broadcast_tensors(answers, by_signs, by_question), -1)
        final, reasoning_traces = self.reasoning(joined, self.graphs.answer_prior(), count)
        summaries, concept_nodes = self.readout(final), concept_traces[-1].nodes[:, count:]
        gains = self.concept_gain(concept_nodes)[..., 0] + self.answer_gain(summaries)[..., 0] @ self.logic.defining
        return _Pass(
            (summaries * self.classifier).sum(-1),
            _WIDEST_GAIN * (gains / _WIDEST_GAIN).tanh(),
            Traces.of(concept_traces, question_traces, reasoning_traces),
        )

    def _remembered(self, values: Tensor, marks: Tensor) -> tuple[Tensor, ...]:
        """The logits and the log gains of each pass. What-ifs about one study share most of theirs."""
        sizes = [len(self.bias), values.shape[1]]
        if len(self._passes) * sum(sizes) > _REMEMBERED_VALUES:
            self._passes = {}  # not cleared, since another thread may be reading it
        known, keys = self._passes, [row.tobytes() for row in torch.cat([values, marks], 1).numpy()]
        new = list({key: row for row, key in enumerate(keys) if key not in known}.values())
        for start in range(0, len(new), size := max(1, 2**19 // sizes[1] ** 2)):
            rows = new[start : start + size]
            outputs = torch.cat(self._run_graphs(values[rows], marks[rows])[:2], dim=1)
            known.update(zip((keys[row] for row in rows), outputs, strict=True))
        return (torch.stack([known[key] for key in keys]) if keys else torch.zeros(0, sum(sizes))).split(sizes, dim=1)

    def contextualise(self, signs: Signs) -> Context:
        traces = self._run_graphs(signs.values, torch.zeros_like(signs.values)).traces
        return Context(signs, Weights(torch.zeros(0), torch.zeros(0)), traces)

    def forward(self, context: Context, corrections: Corrections) -> Reasoning:
        own = context.signs.values.expand_as(corrections.values)
        pushers = self.pushes.pushers(own, corrections, self.logic.least(corrections))
        marks = torch.zeros(len(pushers.study), own.shape[1])
        marks[torch.arange(len(marks)), pushers.concept] = 2 * pushers.present.float() - 1
        _, log_gains = self._remembered(own[pushers.study], marks)
        followed = pushed(own, pushers.study, self.pushes(own, pushers) * log_gains.exp())
        values = self.logic.settle(followed, corrections)
        graph_logits, _ = self._remembered(own.lerp(values, self.graphs_read_edits), torch.zeros_like(own))
        logits = _strength(values).flatten(1) @ self._link_weights().flatten(1).T + self.bias + graph_logits
        signs = Signs(values, corrections.placed(context.signs.places))
        return Reasoning(signs, logits, self.probabilities(logits, corrections), corrections)

    def effects_by_head(self, context: Context, reasoning: Reasoning) -> Tensor:
        """One head: the links, since they and not the graphs' attention moved these bundles' diagnoses."""
        values = reasoning.signs.values[:, None, None]
        by_value, by_logarithm = self._link_weights().unbind(-1)
        squeezed = log_odds(values).sigmoid()
        return (by_value + by_logarithm / (values + 1e-3)) * squeezed * (1 - squeezed)
