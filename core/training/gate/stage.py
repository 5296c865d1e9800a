"""Fit the gate, and validate it on sources that it was not fitted on."""

import torch
from sklearn.covariance import ledoit_wolf
from sklearn.linear_model import LogisticRegression
from torch import Tensor

from core.imaging.radiograph import View
from core.model.description import Refusals
from core.model.gate import CLASSES, Gate, Pose, Subject
from core.training.gate.examples import GateExamples

_SPLITS = 5
# The limit lies well above nearly all held-out chests, because very sick ones must get through.
_QUANTILE, _MARGIN = 0.99, 1.3
_REGULARISATION = 0.1  # C, on standardised features
# The classifier leans towards reading as far as it can while held-out pictures are still refused this often.
_STILL_REFUSED = {Subject.CHILD_CHEST: 0.96, Subject.NOT_A_CHEST: 1.0}
_LEAN = (-1.0, 2.0)  # in logits
_UPRIGHT = torch.tensor([pose is Pose.UPRIGHT for _, pose in CLASSES])


def _fit_classes(gate: Gate, summaries: Tensor, classes: Tensor) -> None:
    # A class with no examples, such as laterals in a frontal-only set, is put out of reach.
    gate.centres.fill_(1e4)
    for index in classes.unique():
        gate.centres[index] = summaries[classes == index].mean(0)
    covariance, _ = ledoit_wolf((summaries - gate.centres[classes]).double().numpy(), assume_centered=True)
    variances, axes = torch.linalg.eigh(torch.from_numpy(covariance))
    gate.whitening.copy_(axes * variances.clamp(min=1e-12).rsqrt())


def _fit_subjects(gate: Gate, summaries: Tensor, subjects: Tensor) -> None:
    """Subjects with no examples are never chosen."""
    gate.subject.weight.zero_()
    gate.subject.bias.fill_(-1e4)
    if len(known := subjects.unique()) < 2:
        gate.subject.bias[known] = 0
        return
    mean, deviation = summaries.mean(0), summaries.std(0) + 1e-6
    fitted = LogisticRegression(C=_REGULARISATION, max_iter=500).fit((summaries - mean) / deviation, subjects)
    weight, scored = torch.from_numpy(fitted.coef_).float() / deviation, known[-len(fitted.coef_) :]
    gate.subject.bias[known] = 0
    gate.subject.weight[scored] = weight
    gate.subject.bias[scored] = torch.from_numpy(fitted.intercept_).float() - weight @ mean


def _fit(examples: GateExamples, rows: Tensor) -> Gate:
    gate, adults = Gate(examples.summaries.shape[1]).requires_grad_(False), rows & (examples.subjects == 0)
    _fit_classes(gate, examples.summaries[adults], examples.classes[adults])
    _fit_subjects(gate, examples.summaries[rows], examples.subjects[rows])
    return gate


def _fit_with_limits(examples: GateExamples, rows: Tensor) -> Gate:
    """Limits come from cross-validated distances and scores, since in-sample ones flatter."""
    distances, scores = torch.empty(len(rows)), torch.empty(len(rows), len(Subject))
    splits = (examples.patients * _SPLITS).long()
    for split in splits[rows].unique():
        gate, held = _fit(examples, rows & (splits != split)), examples.summaries[splits == split]
        distances[splits == split], scores[splits == split] = gate.distances(held).amin(1), gate.subject(held)
    gate, adults = _fit(examples, rows), rows & (examples.subjects == 0)
    for index in examples.classes[adults].unique():
        gate.limits[index] = _MARGIN * distances[adults & (examples.classes == index)].quantile(_QUANTILE)
    gate.usual_limit.fill_(1 / _MARGIN)
    for index, subject in list(enumerate(Subject))[1:]:
        if (own := rows & examples.plain & (examples.subjects == index)).any():
            margin = (scores[own, index] - scores[own, 0]).quantile(1 - _STILL_REFUSED[subject])
            gate.subject.bias[index] -= margin.clamp(*_LEAN)
    return gate


def fit_gate(examples: GateExamples) -> tuple[Gate, dict[str, Refusals]]:
    """Also gives, for each source of frontal adult chests, the refusals of a gate that has seen none of it."""
    upright_adults = (examples.subjects == 0) & _UPRIGHT[examples.classes]
    sources = [source for source, adult in zip(examples.sources, upright_adults, strict=True) if adult]
    views = (CLASSES[index][0] for index in examples.classes)
    with_laterals = {source for source, view in zip(examples.sources, views, strict=True) if view is View.LATERAL}
    refusals = {}
    for source in sorted(set(sources) - with_laterals) if len(set(sources)) > 1 else ():
        own = torch.tensor([name == source for name in examples.sources])
        verdicts = _fit_with_limits(examples, ~own)(examples.summaries[own & upright_adults & examples.plain])
        refused = sum(each.subject is not Subject.ADULT_CHEST or each.pose is not Pose.UPRIGHT for each in verdicts)
        refusals[source] = Refusals(refused=refused, films=len(verdicts))
    return _fit_with_limits(examples, torch.ones_like(examples.plain)), refusals
