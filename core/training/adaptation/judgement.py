"""The adapted model beside the present one, on patients that the fit has not seen."""

from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits

from core.inference.triage import CRITICAL
from core.model.description import Description, Skill
from core.model.model import Model
from core.training import metrics
from core.training.adaptation.head import with_present_opinion
from core.training.adaptation.refit import Adapted, calibrated_logits
from core.training.adaptation.site_studies import SiteStudies


class Share(NamedTuple):
    part: int
    whole: int


class Scores(NamedTuple):
    log_loss: float  # for each study, summed over its decided findings
    auroc: float  # NaN if no diagnosis has enough cases
    findings_flagged: Share
    normals_flagged: Share


class Judgement(NamedTuple):
    studies: int
    present: Scores
    adapted: Scores
    gain: tuple[float, float]  # the 95% interval of the fall in log loss
    objection: str  # empty if the adapted model is recommended


def _losses(logits: Tensor, targets: Tensor) -> Tensor:
    each = binary_cross_entropy_with_logits(logits, targets.nan_to_num(), reduction="none")
    return (each * ~targets.isnan()).sum(1)


def _flagged(description: Description, logits: Tensor) -> Tensor:
    skills = [description.validation.diagnoses[name] for name in description.catalogue.diagnosis_ids]
    return torch.tensor([list(map(Skill.raised, skills, row)) for row in logits.sigmoid().tolist()])


def scores(description: Description, logits: Tensor, studies: SiteStudies) -> Scores:
    flagged = _flagged(description, logits)
    findings, normals = flagged[studies.diagnoses == 1], flagged[studies.normal].any(1)
    return Scores(
        float(_losses(logits, studies.diagnoses).mean()),
        metrics.macro_auroc(studies.diagnoses.numpy(), logits.numpy()),
        Share(int(findings.sum()), len(findings)),
        Share(int(normals.sum()), len(normals)),
    )


def _objection(studies: SiteStudies, gain: tuple[float, float]) -> str:
    present, absent = (int((studies.diagnoses == value).sum()) for value in (1, 0))
    if min(present, absent) < metrics.MIN_POSITIVES:
        return (
            f"too few cases: the latest patients have {present} findings marked present and {absent} marked absent, "
            f"and judging needs {metrics.MIN_POSITIVES} of each"
        )
    return "" if gain[0] > 0 else "it is not clearly better than the present model on the latest patients"


def _loss_of_catches(present: Description, change: Tensor, weights: metrics.Array) -> str:
    """`change` is (studies, diagnoses): 1 for a finding that only the adapted model flags, and -1 for the opposite."""
    critical = [diagnosis.urgency >= CRITICAL for diagnosis in present.catalogue.diagnoses]
    if change[:, critical].sum() < 0:
        return "it flags fewer of the latest patients' critical findings"
    _, at_best = metrics.interval(weights @ change.sum(1).numpy())
    return "it flags clearly fewer of the latest patients' findings" if at_best < 0 else ""


def judge(present: Model, adapted: Adapted, studies: SiteStudies, may_catch_fewer: bool = False) -> Judgement:
    """In the gain, any change to an undecided finding counts against the adapted model."""
    before = calibrated_logits(present.network, studies.views(studies.logits))
    after = calibrated_logits(adapted.network, studies.views(adapted.shift.applied(studies)))
    targets = with_present_opinion(studies.diagnoses, before.sigmoid())
    # By their order and not their pseudonyms, which differ from one data folder to the next.
    order = {patient: f"{place:09}" for place, patient in enumerate(dict.fromkeys(studies.patients))}
    weights = metrics.resample_weights([order[patient] for patient in studies.patients])
    gain = metrics.interval(weights @ (_losses(before, targets) - _losses(after, targets)).numpy() / weights.sum(1))
    change = _flagged(adapted.description, after).float() - _flagged(present.description, before).float()
    lost = "" if may_catch_fewer else _loss_of_catches(present.description, change * (studies.diagnoses == 1), weights)
    return Judgement(
        len(studies.patients),
        scores(present.description, before, studies),
        scores(adapted.description, after, studies),
        gain,
        _objection(studies, gain) or lost,
    )
