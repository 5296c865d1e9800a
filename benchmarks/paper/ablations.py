"""MoE-SGT with parts taken out (Table 3) and with other numbers of experts (Figure 5)."""

from collections.abc import Callable
from functools import partial

import torch
from torch import Tensor, nn

from benchmarks.paper.baselines import Predictor, probe
from benchmarks.paper.features import Data
from core.model.corrections import Corrections
from core.model.graphs import strength
from core.model.reasoner import Constants, GraphPass, Reasoner
from core.model.sgt import Architecture, LayerTrace
from core.training.pipeline import graph_text
from core.training.reasoner.fitting import StudyLogits, fit_fusion
from core.training.reasoner.stage import fit_reasoner

_FOLDS = 4


class GCNLayer(nn.Module):
    """Averages neighbours by the structural prior alone: no queries, keys or experts."""

    def __init__(self, width: int, _architecture: Architecture) -> None:
        super().__init__()
        self.mix = nn.Sequential(nn.LayerNorm(width), nn.Linear(width, width), nn.GELU())

    def forward(self, nodes: Tensor, prior: Tensor) -> tuple[Tensor, LayerTrace]:
        adjacency = prior.softmax(-1).expand(len(nodes), -1, -1, -1)
        updated = nodes[:, : prior.shape[-2]] + self.mix(adjacency.mean(1) @ nodes)
        return updated, LayerTrace(adjacency, torch.ones(1, 1, 1), nodes)


class ConceptsAlone(Reasoner):
    """The monotone links and pushes, and a linear layer in place of the graphs."""

    def __init__(self, *arguments: object) -> None:
        super().__init__(*arguments)
        self.classifier = nn.Parameter(torch.zeros(len(self.signs), 2 * self.signs.shape[1]))

    def run_graphs(self, values: Tensor, marks: Tensor, constants: Constants) -> GraphPass:
        return GraphPass(values, 0.1 * strength(values).flatten(1) @ self.classifier.T, torch.zeros_like(marks), [], [])


VARIANTS: dict[str, tuple[Callable[..., Reasoner], int]] = {
    "Concepts alone": (ConceptsAlone, 1),
    "+ question-answer graphs (GCN)": (partial(Reasoner, layer=GCNLayer), 1),
    "+ SGT": (Reasoner, 1),
    "+ MoE, 8 experts (MoE-SGT)": (Reasoner, 8),
    **{f"MoE-SGT, {experts} experts": (Reasoner, experts) for experts in (2, 4, 16)},
}


def variants(data: Data) -> dict[str, Predictor]:
    """All share one linear concept head, and train on its out-of-fold predictions."""
    train, workshop = data.splits["train"], data.workshop
    fold, logits = torch.arange(len(train)) % _FOLDS, torch.empty_like(data.signs)
    for held in range(_FOLDS):
        logits[fold == held] = probe(data.features, data.signs, train & (fold != held))(data.features[fold == held])
    source = torch.zeros(len(logits), dtype=torch.long)
    studies = StudyLogits(logits, torch.full_like(logits, torch.nan), data.signs, data.diagnoses, source).take(train)
    fusion = fit_fusion(studies, torch.tensor([concept.reader_only for concept in workshop.corpus.catalogue.concepts]))
    head, text = probe(data.features, data.signs, train), graph_text(workshop)

    def predict(reasoner: Reasoner, features: Tensor, corrections: Tensor) -> Tensor:
        concepts = fusion(head(features), torch.tensor(torch.nan)).sigmoid()
        said = Corrections.of(corrections)
        return reasoner.probabilities(reasoner(concepts, said, reasoner.constants()).logits, said)

    settings = workshop.recipe.graph.model_copy(update={"steps": 200, "batch": 48})
    reasoners = {
        name: build(workshop.corpus.catalogue, text, Architecture(experts=experts))
        for name, (build, experts) in VARIANTS.items()
    }
    return {
        name: partial(predict, fit_reasoner(reasoner, fusion, studies, settings, name))
        for name, reasoner in reasoners.items()
    }
