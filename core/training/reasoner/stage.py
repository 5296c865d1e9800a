"""Fit the reasoner on held-out signs, alone and with simulated corrections. No loss looks at its attention."""

from typing import Any

import torch
from rich.progress import track
from torch import Tensor, nn

from core.model.bottleneck import ViewFusion
from core.model.corrections import Corrections
from core.model.moe import imbalance
from core.model.network import fused_signs
from core.model.reasoner import Context, Reasoner
from core.model.signs import Signs
from core.training.data.labels import masked_bce
from core.training.encoder.stage import rate_factor
from core.training.reasoner.fitting import LabelledViews, minimise, task_loss
from core.training.reasoner.simulated_reader import Readings, SimulatedReader, sign_targets
from core.training.recipe import GraphStage

_LATERAL_DROPOUT = 0.3
_RESTATING_INTEREST = 0.3  # a sign that settles its diagnosis leaves little to infer
_OTHER_SIGN_WEIGHT = 0.5
_WARM_UP = 10
_FIRST_FIT_ENTRIES = 2**22  # bounds the studies of the first, full-batch fit


def _open_to_inference(reasoner: Reasoner, readings: Readings) -> tuple[Tensor, Tensor, Tensor]:
    """Masks of the signs and diagnoses that a reading's corrections say something about, and of the linked diagnoses.

    Nothing else is scored, since these studies are sicker than most in every other way too.
    """
    logic, said = reasoner.logic, readings.corrections.firm.float()
    checked = logic.least(Corrections.of(readings.checked.float())).bool() | readings.checked[:, logic.parents]
    linked = said @ reasoner.links.abs().T > 0
    signs = (said @ reasoner.pushes.relations.abs() > 0) & ~checked
    return signs, (linked & (checked.float() @ logic.defining.T == 0)) | reasoner.single_label, linked


class _Objective(nn.Module):
    def __init__(self, reasoner: Reasoner, fusion: ViewFusion, studies: LabelledViews, settings: GraphStage) -> None:
        super().__init__()
        self.reasoner, self.studies, self.settings = reasoner, studies, settings
        self.two_views = fused_signs(fusion, reasoner, studies.views)
        self.one_view = fused_signs(fusion, reasoner, studies.views.without_lateral())
        sources = int(studies.source.max()) + 1
        # Later sources label at their own rates, and with their own noise.
        # The bundle keeps none of this, and so is calibrated to the first.
        self.diagnosis_shift = nn.Parameter(torch.zeros(sources, studies.diagnoses.shape[1]))
        self.log_slope = nn.Parameter(torch.zeros(sources, 1))
        self.sign_shift = nn.Parameter(torch.zeros(sources, studies.signs.shape[1]))

        labelled = [(~studies.signs[studies.source == source].isnan()).any(0) for source in range(sources)]
        coded, restating = torch.stack(labelled)[studies.source], reasoner.logic.defining.any(0)
        interest = torch.where(restating[reasoner.logic.parents] | fusion.measured, _RESTATING_INTEREST, 1.0)
        self.reader = SimulatedReader(self.two_views.values, studies.signs, coded, interest * reasoner.links.any(0))
        self.targets, weights = sign_targets(studies.signs, coded)
        self.target_weights = weights * torch.where(restating, 1.0, _OTHER_SIGN_WEIGHT)

    def _shift(self, shifts: Tensor, rows: Tensor) -> Tensor:
        source = self.studies.source[rows]
        return shifts[source] * (source > 0)[:, None]

    def _diagnosis_loss(self, logits: Tensor, rows: Tensor, scored: Tensor | None = None) -> Tensor:
        labels = self.studies.diagnoses[rows]
        labels = labels if scored is None else labels.where(scored, torch.nan)
        as_labelled = logits * self._shift(self.log_slope, rows).exp() + self._shift(self.diagnosis_shift, rows)
        return task_loss(as_labelled, labels, self.reasoner.single_label)

    def _elastic_net(self) -> Tensor:
        """Eq. 6."""
        weights, settings = torch.cat([each.flatten() for each in self.reasoner.attention.own_weights()]), self.settings
        penalty = settings.l1_ratio * weights.abs().sum() + (1 - settings.l1_ratio) / 2 * weights.square().sum()
        return settings.sparsity_weight * penalty + settings.link_shrinkage * weights.square().sum()

    def without_context(self, rows: Tensor) -> Tensor:
        """The loss of the structural prior alone."""
        attention, signs = self.reasoner.attention, self.two_views.take(rows)
        weights = attention.weights(torch.zeros(1, 1, 1, 1), torch.zeros(1, 1, 1))
        logits = attention(signs.values, attention.place_terms(signs.places), weights).logits
        return self._diagnosis_loss(logits, rows) + self._elastic_net()

    def _correction_loss(self, readings: Readings, values: Tensor, logits: Tensor, logits_before: Tensor) -> Tensor:
        rows, (open_signs, open_diagnoses, linked) = readings.studies, _open_to_inference(self.reasoner, readings)
        signs = values.logit(1e-6) + self._shift(self.sign_shift, rows)
        spill = (logits - logits_before) * ~linked
        return (
            self._diagnosis_loss(logits, rows, open_diagnoses)
            + masked_bce(signs, self.targets[rows], self.target_weights[rows] * open_signs)
            + self.settings.locality_weight * spill.square().sum(1).mean()
        )

    def forward(self) -> Tensor:
        """The loss of one random batch."""
        reasoner, settings = self.reasoner, self.settings
        plain = torch.randint(len(self.studies.source), (settings.batch,))
        readings = self.reader.read(settings.corrected_batch, settings.missed_share)
        seen, corrected = torch.cat([plain, readings.seen]), slice(len(plain), None)
        alone = torch.rand(len(seen), 1) < _LATERAL_DROPOUT
        signs = Signs(self.one_view.values[seen].where(alone, self.two_views.values[seen]), self.two_views.places[seen])

        nodes = reasoner.graphs(signs)
        edge_context, mix_context = reasoner.attention.context_terms(nodes)
        context = Context(signs, reasoner.attention.weights(edge_context, mix_context), nodes.traces)
        uncorrected = Corrections.none(signs.values)
        before = reasoner(context, uncorrected).logits
        loss = self._diagnosis_loss(before[: len(plain)], plain)
        if len(readings.studies):
            after = reasoner(context, Corrections.cat([uncorrected.take(slice(len(plain))), readings.corrections]))
            parts = after.signs.values[corrected], after.logits[corrected], before[corrected]
            loss = loss + settings.correction_weight * self._correction_loss(readings, *parts)

        pushes, traces = reasoner.pushes, nodes.traces
        return (
            loss
            + self._elastic_net()
            + settings.graph_shrinkage * (edge_context.square().mean() + mix_context.square().mean())
            + settings.balance_weight * (imbalance(traces.sign_routing) + imbalance(traces.answer_routing))
            + settings.push_shrinkage
            * sum(w.square().sum() for w in (pushes.by_source, pushes.by_target, pushes.by_pair))
        )


def fit_reasoner(
    reasoner: Reasoner, fusion: ViewFusion, studies: LabelledViews, settings: GraphStage, task: str
) -> Reasoner:
    """The prior is fitted first, since signs with a narrow range need larger weights than small steps would reach."""
    objective, attention = _Objective(reasoner, fusion, studies, settings), reasoner.attention
    priors = [*attention.parameters(recurse=False), objective.diagnosis_shift, objective.log_slope]
    rows = torch.randperm(len(studies.source))[: _FIRST_FIT_ENTRIES // attention.signs.numel()]
    minimise(priors, lambda: objective.without_context(rows))

    quick = [*priors, *reasoner.pushes.parameters(), objective.sign_shift]
    rest = [weight for weight in reasoner.parameters() if all(weight is not other for other in quick)]
    groups: list[dict[str, Any]] = [{"params": quick, "lr": 5 * settings.rate, "weight_decay": 0.0}, {"params": rest}]
    optimiser = torch.optim.AdamW(groups, settings.rate, weight_decay=0.05, fused=True)
    schedule = torch.optim.lr_scheduler.LambdaLR(optimiser, lambda step: rate_factor(step, settings.steps, _WARM_UP))
    for _ in track(range(settings.steps), task, transient=True):
        optimiser.zero_grad()
        objective().backward()
        torch.nn.utils.clip_grad_norm_(reasoner.parameters(), 2.0)
        optimiser.step()
        schedule.step()
    return reasoner.requires_grad_(False).eval()
