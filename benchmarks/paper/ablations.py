"""MoE-SGT with parts taken out (Table 3) and with other numbers of experts (Figure 5)."""

from collections.abc import Callable
from functools import partial

import torch
from torch import Tensor, nn

from benchmarks.paper.baselines import Predictor, probe
from benchmarks.paper.features import Data
from core.model.corrections import Corrections
from core.model.network import ViewLogits, fused_signs
from core.model.reasoner import Reasoner
from core.model.sgt import Architecture, LayerTrace
from core.model.signs import Signs
from core.training.pipeline import graph_text
from core.training.reasoner.fitting import LabelledViews, fit_fusion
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
        return updated, LayerTrace(adjacency, torch.ones(*updated.shape[:2], 1), nodes)


def without_context(*arguments: object) -> Reasoner:
    """The attention follows the structural prior alone."""
    reasoner = Reasoner(*arguments)
    reasoner.attention.query.requires_grad_(False)
    reasoner.attention.choose_heads.requires_grad_(False)
    return reasoner


def without_question(*arguments: object) -> Reasoner:
    reasoner = Reasoner(*arguments)
    reasoner.graphs.answer_question.register_forward_hook(lambda _graph, _input, out: (0 * out[0], out[1]))
    return reasoner


VARIANTS: dict[str, tuple[Callable[..., Reasoner], int]] = {
    "Concepts alone, with the links as attention": (without_context, 1),
    "+ question-answer graphs (GCN)": (partial(Reasoner, layer=GCNLayer), 1),
    "+ SGT": (Reasoner, 1),
    "+ MoE, 8 experts (MoE-SGT)": (Reasoner, 8),
    "MoE-SGT without the question graph": (without_question, 8),
    **{f"MoE-SGT, {experts} experts": (Reasoner, experts) for experts in (2, 4, 16)},
}


def _frontal(logits: Tensor) -> ViewLogits:
    """A linear head on a film's summary knows no places, and measures nothing."""
    return ViewLogits(logits, torch.full_like(logits, torch.nan), Signs.unplaced(logits).places)


def variants(data: Data) -> dict[str, Predictor]:
    """All share one linear concept head, and train on its out-of-fold predictions."""
    train, job = data.splits["train"], data.job
    fold, logits = torch.arange(len(train)) % _FOLDS, torch.empty_like(data.signs)
    for held in range(_FOLDS):
        logits[fold == held] = probe(data.features, data.signs, train & (fold != held))(data.features[fold == held])
    source, normal = (
        torch.zeros(len(logits), dtype=torch.long),
        torch.tensor([case.normal for case in job.corpus.cases]),
    )
    studies = LabelledViews(_frontal(logits), data.signs, data.diagnoses, source, normal).take(train)
    fusion = fit_fusion(job.corpus.catalogue, studies)
    head, text = probe(data.features, data.signs, train), graph_text(job)

    def predict(reasoner: Reasoner, features: Tensor, corrections: Tensor) -> Tensor:
        return reasoner.diagnose(fused_signs(fusion, reasoner, _frontal(head(features))), Corrections.of(corrections))

    settings = job.recipe.graph.model_copy(update={"steps": 150, "batch": 48, "corrected_batch": 24})
    reasoners = {
        name: build(job.corpus.catalogue, text, Architecture(experts=experts))
        for name, (build, experts) in VARIANTS.items()
    }
    return {
        name: partial(predict, fit_reasoner(reasoner, fusion, studies, settings, name))
        for name, reasoner in reasoners.items()
    }
