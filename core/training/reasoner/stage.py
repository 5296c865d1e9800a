"""Fit the graphs on the concept head's predictions, alone and with partial corrections."""

from typing import Any

import torch
from rich.progress import track
from torch import Tensor

from core.model.bottleneck import ViewFusion
from core.model.corrections import Corrections
from core.model.moe import imbalance
from core.model.reasoner import Reasoner
from core.training.data.labels import masked_bce
from core.training.encoder.stage import rate_factor
from core.training.reasoner.fitting import StudyLogits, minimise, task_loss
from core.training.reasoner.losses import attention_loss, open_to_inference
from core.training.reasoner.simulated_reader import SimulatedReader, sign_targets
from core.training.recipe import GraphStage

_LATERAL_DROPOUT = 0.3
_RESTATING_INTEREST = 0.3  # a sign that settles its diagnosis leaves little to infer
_OTHER_SIGN_WEIGHT = 0.5


def uncorrected(values: Tensor) -> Corrections:
    return Corrections.of(torch.full_like(values, torch.nan))


def fit_reasoner(
    reasoner: Reasoner, fusion: ViewFusion, studies: StudyLogits, settings: GraphStage, task: str
) -> Reasoner:
    two_views, one_view = (
        reasoner.logic.graded(fusion(studies.frontal, lateral).sigmoid().clamp(1e-6, 1 - 1e-6))
        for lateral in (studies.lateral, torch.full_like(studies.lateral, torch.nan))
    )
    first = studies.source == 0
    _start_at_prevalence(reasoner, two_views[first], studies.diagnoses[first])
    _fit_links(reasoner, two_views[first], studies.diagnoses[first], settings.link_shrinkage)
    # Later sources label at their own rates. The bundle keeps none of this, and so stays calibrated to the first.
    sources, later = int(studies.source.max()) + 1, (~first)[:, None]
    diagnosis_shift, sign_shift = (
        torch.zeros(sources, part.shape[1], requires_grad=True) for part in (studies.diagnoses, studies.signs)
    )
    optimiser = _optimiser(reasoner, [diagnosis_shift, sign_shift], settings.rate)
    schedule = torch.optim.lr_scheduler.LambdaLR(optimiser, lambda step: rate_factor(step, settings.steps))
    coded = torch.stack([(~studies.signs[studies.source == n].isnan()).any(0) for n in range(sources)])[studies.source]
    restates = reasoner.logic.defining.any(0)[reasoner.logic.parents]
    interest = reasoner.signs.any(0) * torch.where(restates, _RESTATING_INTEREST, 1.0)
    reader = SimulatedReader(two_views, studies.signs, coded, interest)
    targets, target_weights = sign_targets(studies.signs, coded)
    target_weights = target_weights * torch.where(reasoner.logic.defining.any(0), 1.0, _OTHER_SIGN_WEIGHT)

    for _ in track(range(settings.steps), task, transient=True):
        plain, readings = (
            torch.randint(len(two_views), (settings.batch,)),
            reader.read(settings.corrected_batch, settings.missed_share),
        )
        rows, seen = torch.cat([plain, readings.studies]), torch.cat([plain, readings.seen])
        values = torch.where(torch.rand(len(rows), 1) < _LATERAL_DROPOUT, one_view[seen], two_views[seen])
        said = Corrections(*map(torch.cat, zip(uncorrected(values[: len(plain)]), readings.corrections, strict=True)))
        constants = reasoner.constants()
        output = reasoner(values, said, constants)
        logits = output.logits + diagnosis_shift[studies.source[rows]] * later[rows]
        labels = studies.diagnoses[rows]
        loss = task_loss(logits[: len(plain)], labels[: len(plain)], reasoner.single_label)
        if len(readings.studies):
            part = slice(len(plain), None)
            open_signs, open_diagnoses, linked = open_to_inference(reasoner, readings)
            signs = output.values[part].logit(1e-6) + sign_shift[studies.source[rows[part]]] * later[rows[part]]
            spill = (output.link_logits[part] - reasoner.link_logits(values[part], constants.link_weights)) * ~linked
            loss = loss + settings.correction_weight * (
                task_loss(logits[part], labels[part].where(open_diagnoses, torch.nan), reasoner.single_label)
                + masked_bce(signs, targets[rows[part]], target_weights[rows[part]] * open_signs)
                + settings.locality_weight * spill.square().sum(1).mean()
            )
        traces = [*output.passes[0].concept_traces, *output.passes[0].reasoning_traces, *constants.question_traces]
        pushes, gains = reasoner.pushes, [each.log_gains for each in output.passes[output.marked_from :]]
        loss = (
            loss
            + settings.attention_weight * attention_loss(reasoner, output.passes[0], constants)
            + settings.balance_weight * sum(imbalance(trace.routing) for trace in traces)
            + settings.sparsity_weight * reasoner.elastic_net(settings.l1_ratio)
            + settings.graph_shrinkage * output.graph_logits.var(0, correction=0).sum()
            + settings.gain_shrinkage * (torch.cat(gains).square().mean() if gains else 0)
            + settings.link_shrinkage * reasoner.link_shift.square().sum()
            + settings.push_shrinkage
            * sum(w.square().sum() for w in (pushes.by_source, pushes.by_target, pushes.by_pair))
        )
        optimiser.zero_grad()
        loss.backward()
        torch.nn.utils.clip_grad_norm_(reasoner.parameters(), 2.0)
        optimiser.step()
        schedule.step()
    return reasoner.requires_grad_(False).eval()


def _optimiser(reasoner: Reasoner, shifts: list[Tensor], rate: float) -> torch.optim.Optimizer:
    read_out = [reasoner.link_shift, reasoner.bias, *reasoner.pushes.parameters(), *shifts]
    rest = [weight for weight in reasoner.parameters() if all(weight is not other for other in read_out)]
    groups: list[dict[str, Any]] = [{"params": read_out, "lr": 5 * rate, "weight_decay": 0.0}, {"params": rest}]
    return torch.optim.AdamW(groups, rate, weight_decay=0.05, fused=True)


def _fit_links(reasoner: Reasoner, concepts: Tensor, diagnoses: Tensor, shrinkage: float) -> None:
    """Signs with a narrow range, as label-free ones have, need larger weights than small steps would ever reach."""

    def objective() -> Tensor:
        logits = reasoner.link_logits(concepts, reasoner.link_weights())
        return task_loss(logits, diagnoses, reasoner.single_label) + shrinkage * reasoner.link_shift.square().sum()

    minimise([reasoner.link_shift, reasoner.bias], objective)
    reasoner.zero_grad()


@torch.no_grad()
def _start_at_prevalence(reasoner: Reasoner, concepts: Tensor, diagnoses: Tensor) -> None:
    links = reasoner.link_logits(concepts, reasoner.link_weights()) - reasoner.bias
    prevalence = diagnoses.nanmean(0).nan_to_num(0.01).clamp(1e-3, 1 - 1e-3)
    bias = prevalence.logit() - links.mean(0)
    for _ in range(10):
        bias += prevalence.logit() - (links + bias).sigmoid().mean(0).logit(1e-6)
    reasoner.bias.copy_(bias)
