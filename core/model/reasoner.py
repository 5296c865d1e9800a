"""From the signs and a reader's corrections to the diagnoses: the three graphs, the classifier and the links."""

from collections.abc import Callable
from operator import attrgetter
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn.functional import softplus

from core.catalogue import Catalogue
from core.model.corrections import Corrections, Logic, Pushes, Sources, pushed
from core.model.graphs import Graphs, GraphText, link_signs, strength
from core.model.sgt import Architecture, GraphTransformer, LayerFactory, LayerTrace, SGTLayer

# Weights on the two views of a concept's value (see `strength`). The floor keeps every link alive.
_LINK_FLOOR = (0.2, 0.02)
_DEFINING_LINK = (2.0, 0.7)
_SUPPORTING_LINK = (0.1, 0.01)
_WIDEST_GAIN = 1.5  # the graphs scale a push by at most the exponential of this, up or down


def _inverse_softplus(values: Tensor) -> Tensor:
    return values + (-(-values).expm1()).log()


class Constants(NamedTuple):
    """Everything that does not depend on the study. Inference computes it once."""

    answers: Tensor
    concept_nodes: Tensor
    concept_prior: Tensor
    answer_prior: Tensor
    question_guided: Tensor
    question_traces: list[LayerTrace]
    link_weights: Tensor


class GraphPass(NamedTuple):
    values: Tensor  # (passes, concepts), as the graphs read them
    logits: Tensor  # (passes, diagnoses)
    log_gains: Tensor  # (passes, concepts): how much the marked sign's push on each sign is scaled
    concept_traces: list[LayerTrace]
    reasoning_traces: list[LayerTrace]


# What the graphs gave, by the bytes of their input.
Answers = dict[bytes, Tensor]


class Reasoning(NamedTuple):
    values: Tensor  # (studies, concepts): the model's, the reader's and the inferred values
    link_logits: Tensor
    graph_logits: Tensor
    passes: list[GraphPass]  # the unmarked passes, then the marked ones
    marked_from: int  # where in `passes` the marked ones start

    @property
    def logits(self) -> Tensor:
        return self.link_logits + self.graph_logits


class Reasoner(nn.Module):
    def __init__(
        self, catalogue: Catalogue, text: GraphText, architecture: Architecture, layer: LayerFactory = SGTLayer
    ) -> None:
        super().__init__()
        width, answers = architecture.width, len(catalogue.diagnoses)
        self.single_label = catalogue.single_label
        self.graphs = Graphs(catalogue, text, architecture)
        self.answer_concept = GraphTransformer(width, architecture.context_layers, architecture, layer)
        self.answer_question = GraphTransformer(width, architecture.context_layers, architecture, layer)
        self.reasoning = GraphTransformer(3 * width, architecture.reasoning_layers, architecture, layer)
        self.readout = nn.Sequential(nn.LayerNorm(3 * width), nn.Linear(3 * width, width), nn.GELU())
        self.classifier = nn.Parameter(torch.zeros(answers, width))  # W of eq. 6
        self.bias = nn.Parameter(torch.zeros(answers))

        self.logic, self.pushes = Logic(catalogue), Pushes(catalogue)
        self.concept_gain, self.answer_gain = nn.Linear(width, 1, bias=False), nn.Linear(width, 1, bias=False)
        for gain in (self.concept_gain, self.answer_gain):
            nn.init.zeros_(gain.weight)
        # At 0 the classifier reads the model's own values, so nothing that it has learned can undo a correction.
        self.graphs_read_edits = nn.Buffer(torch.tensor(0.0))

        self.signs = nn.Buffer(link_signs(catalogue), persistent=False)
        defining = torch.tensor([[c.settles(d) for c in catalogue.concepts] for d in catalogue.diagnosis_ids])
        start = torch.where(defining[..., None], torch.tensor(_DEFINING_LINK), torch.tensor(_SUPPORTING_LINK))
        self.link_start = nn.Buffer(_inverse_softplus(start))
        self.link_floor = nn.Buffer(torch.tensor(_LINK_FLOOR))
        self.link_shift = nn.Parameter(torch.zeros_like(start))
        self.calibration = nn.Buffer(torch.stack([torch.ones(answers), torch.zeros(answers)]))

    def link_weights(self) -> Tensor:
        return self.signs[..., None] * (self.link_floor + softplus(self.link_start + self.link_shift))

    def constants(self) -> Constants:
        graphs, answers = self.graphs, self.graphs.answer_nodes()
        guided, traces = self.answer_question(*graphs.question_graph(), len(answers))
        links = self.link_weights()
        return Constants(
            answers, graphs.concept_nodes(), graphs.concept_prior(), graphs.answer_prior(), guided, traces, links
        )

    def run_graphs(self, values: Tensor, marks: Tensor, constants: Constants) -> GraphPass:
        """`marks` is 1 at a sign that the reader set present, -1 at one set absent, and otherwise 0."""
        answers, count = constants.answers, len(constants.answers)
        graph = self.graphs.concept_graph(
            strength(values), marks, answers, constants.concept_nodes, constants.concept_prior
        )
        concept_guided, concept_traces = self.answer_concept(*graph, count)
        parts = torch.broadcast_tensors(answers, concept_guided, constants.question_guided)
        final, reasoning_traces = self.reasoning(torch.cat(parts, -1), constants.answer_prior, count)
        summaries, concept_nodes = self.readout(final), concept_traces[-1].nodes[:, count:]
        gains = self.concept_gain(concept_nodes)[..., 0] + self.answer_gain(summaries)[..., 0] @ self.logic.defining
        log_gains = _WIDEST_GAIN * (gains / _WIDEST_GAIN).tanh()
        return GraphPass(values, (summaries * self.classifier).sum(-1), log_gains, concept_traces, reasoning_traces)

    def _run_new(
        self, values: Tensor, marks: Tensor, constants: Constants, known: Answers, part: Callable[[GraphPass], Tensor]
    ) -> tuple[list[GraphPass], Tensor]:
        """The passes that had to be run, and `part` for each input. What-ifs about one study share most of theirs."""
        keys = [row.tobytes() for row in torch.cat([values, marks], 1).detach().cpu().numpy()]
        new = {key: row for row, key in enumerate(keys) if key not in known}
        batches = torch.tensor(list(new.values())).split(studies_per_pass(values.shape[1])) if new else ()
        passes = [self.run_graphs(values[batch], marks[batch], constants) for batch in batches]
        known.update(zip(new, (row for each in passes for row in part(each)), strict=True))
        return passes, torch.stack([known[key] for key in keys]) if keys else torch.zeros(())

    def corrected(self, model_values: Tensor, corrections: Corrections, sources: Sources, log_gains: Tensor) -> Tensor:
        pushes = self.pushes(model_values, sources) * log_gains.exp()
        return self.logic.settle(pushed(model_values, sources.study, pushes), corrections)

    def link_logits(self, values: Tensor, weights: Tensor) -> Tensor:
        return strength(values).flatten(1) @ weights.flatten(1).T + self.bias

    def forward(
        self, model_values: Tensor, corrections: Corrections, constants: Constants, known: Answers | None = None
    ) -> Reasoning:
        """Each correction gets a pass of the graphs in which it alone is marked, so that none can undo another.

        A pass that `known` holds is not run again, and so is missing from the result's `passes`.
        """
        sources = self.pushes.sources(model_values, corrections, self.logic.least(corrections))
        marks = torch.zeros(len(sources.study), model_values.shape[1])
        marks[torch.arange(len(marks)), sources.concept] = 2 * sources.present.float() - 1
        known = {} if known is None else known
        marked, log_gains = self._run_new(model_values[sources.study], marks, constants, known, attrgetter("log_gains"))
        values = self.corrected(model_values, corrections, sources, log_gains)
        read = model_values.lerp(values.detach(), self.graphs_read_edits)
        unmarked, graph_logits = self._run_new(read, torch.zeros_like(read), constants, known, attrgetter("logits"))
        link_logits = self.link_logits(values, constants.link_weights)
        return Reasoning(values, link_logits, graph_logits, unmarked + marked, len(unmarked))

    def probabilities(self, logits: Tensor, corrections: Corrections) -> Tensor:
        scale, shift = self.calibration
        calibrated = scale * logits + shift
        return calibrated.softmax(-1) if self.single_label else self.logic.pin(calibrated.sigmoid(), corrections)

    def elastic_net(self, l1_ratio: float) -> Tensor:
        """Eq. 6."""
        return l1_ratio * self.classifier.abs().sum() + (1 - l1_ratio) / 2 * self.classifier.square().sum()


def studies_per_pass(concepts: int) -> int:
    """A batch size whose attention maps stay small, since they grow with the square of the catalogue."""
    return max(1, min(128, 2**21 // concepts**2))
