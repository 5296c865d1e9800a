"""From a study's signs and a reader's corrections to the diagnoses."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn.functional import normalize

from core.catalogue import Catalogue
from core.model.attention import DiagnosisAttention, Weights
from core.model.corrections import Corrections, Logic, Pushes, link_signs, pushed
from core.model.graphs import Graphs, GraphText, Traces
from core.model.sgt import Architecture, LayerFactory, SGTLayer
from core.model.signs import Signs

_ATTENTION_ENTRIES = 2**21  # in one batch of the graphs, whose maps grow with the square of the catalogue
_LARGEST_BATCH = 256


class Context(NamedTuple):
    """All that follows from the model's own signs. It is computed once for a study, and serves every correction."""

    signs: Signs
    weights: Weights
    traces: Traces


class Reasoning(NamedTuple):
    signs: Signs  # the model's, the reader's and the inferred ones
    logits: Tensor  # (studies, diagnoses), before calibration and logic
    diagnoses: Tensor
    corrections: Corrections


class BaseReasoner(nn.Module, ABC):
    """What the rest of Hilum asks of a bundle's reasoner."""

    def __init__(self, catalogue: Catalogue) -> None:
        super().__init__()
        answers, self.single_label = len(catalogue.diagnoses), catalogue.single_label
        self.logic, self.pushes = Logic(catalogue), Pushes(catalogue)
        self.links = nn.Buffer(link_signs(catalogue), persistent=False)
        self.calibration = nn.Buffer(torch.stack([torch.ones(answers), torch.zeros(answers)]))

    @abstractmethod
    def contextualise(self, signs: Signs) -> Context:
        """From a batch of studies' own signs."""

    @abstractmethod
    def forward(self, context: Context, corrections: Corrections) -> Reasoning:
        """One row of corrections for each study of the context, or any number of rows for its only study."""

    @abstractmethod
    def effects_by_head(self, context: Context, reasoning: Reasoning) -> Tensor:
        """(studies, heads, diagnoses, signs): how fast a diagnosis's logit changes with a sign's log-odds."""

    def calibrated(self, logits: Tensor) -> Tensor:
        scale, shift = self.calibration
        return scale * logits + shift

    def probabilities(self, logits: Tensor, corrections: Corrections) -> Tensor:
        calibrated = self.calibrated(logits)
        return calibrated.softmax(-1) if self.single_label else self.logic.pin(calibrated.sigmoid(), corrections)

    def shares(self, context: Context, reasoning: Reasoning) -> Tensor:
        """(studies, diagnoses, signs): the attention. Its sizes sum to one, and a sign that lowers is negative."""
        attended = normalize(self.effects_by_head(context, reasoning).sum(1), p=1, dim=-1)
        decided = self.logic.decided(reasoning.corrections) * (not self.single_label)
        return normalize(decided + (1 - decided.sum(-1, keepdim=True)) * attended, p=1, dim=-1)

    def in_batches(self, signs: Signs, corrections: Corrections | None = None) -> Iterator[tuple[Context, Reasoning]]:
        """Any number of studies, in batches whose attention maps stay small."""
        corrections = corrections or Corrections.none(signs.values)
        size = max(1, min(_LARGEST_BATCH, _ATTENTION_ENTRIES // signs.values.shape[1] ** 2))
        for start in range(0, len(signs.values), size):
            rows = slice(start, start + size)
            context = self.contextualise(signs.take(rows))
            yield context, self(context, corrections.take(rows))

    def diagnose(self, signs: Signs, corrections: Corrections | None = None) -> Tensor:
        return torch.cat([reasoning.diagnoses for _, reasoning in self.in_batches(signs, corrections)])

    def logits(self, signs: Signs) -> Tensor:
        """Uncorrected and uncalibrated."""
        return torch.cat([reasoning.logits for _, reasoning in self.in_batches(signs)])


class Reasoner(BaseReasoner):
    """MoE-SGT. Every step after the context rises with each sign, so no toggle can go against its link."""

    def __init__(
        self, catalogue: Catalogue, text: GraphText, architecture: Architecture, layer: LayerFactory = SGTLayer
    ) -> None:
        super().__init__(catalogue)
        self.graphs = Graphs(catalogue, text, architecture, layer)
        self.attention = DiagnosisAttention(catalogue, architecture)

    def contextualise(self, signs: Signs) -> Context:
        nodes = self.graphs(signs)
        return Context(signs, self.attention.weights(*self.attention.context_terms(nodes)), nodes.traces)

    def corrected(self, own: Signs, corrections: Corrections) -> Signs:
        """The signs once the reader's word has replaced the model's, and the related signs have followed."""
        values = own.values.expand_as(corrections.values)
        pushers = self.pushes.pushers(values, corrections, self.logic.least(corrections))
        followed = pushed(values, pushers.study, self.pushes(values, pushers))
        places = corrections.placed(own.places) if corrections.zones.any() else own.places
        return Signs(self.logic.settle(followed, corrections), places)

    def _place_terms(self, own: Signs, corrected: Signs) -> Tensor:
        """A reader's place can only add to a sign. Otherwise naming it could undo setting the sign present."""
        terms = self.attention.place_terms(own.places)
        return terms if corrected.places is own.places else terms.maximum(self.attention.place_terms(corrected.places))

    def forward(self, context: Context, corrections: Corrections) -> Reasoning:
        signs = self.corrected(context.signs, corrections)
        logits = self.attention(signs.values, self._place_terms(context.signs, signs), context.weights).logits
        return Reasoning(signs, logits, self.probabilities(logits, corrections), corrections)

    def effects_by_head(self, context: Context, reasoning: Reasoning) -> Tensor:
        """The last head is that of the signs that speak against a diagnosis."""
        signs = reasoning.signs
        attended = self.attention(signs.values, self._place_terms(context.signs, signs), context.weights)
        by_edge = torch.cat([attended.by_head, -attended.against[:, None]], dim=1)
        return self.attention.by_sign(by_edge, signs.values.shape[1])
