"""The adapted model beside the present one, on patients that the fit has not seen."""

from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits

from core.inference.triage import CRITICAL
from core.model.description import Description, Skill
from core.model.model import Model
from core.resampling import Array, interval, resample_weights
from core.training import metrics
from core.training.adaptation.head import with_present_opinion
from core.training.adaptation.refit import Adapted, calibrated_logits
from core.training.adaptation.site_studies import SiteStudies

_NEGLIGIBLE_LOSS = 0.01  # for each study. Seeing one more sign moves every undecided finding a little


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
    no_gain: str  # why it is not shown to be better, if it is not
    harm: str  # in what it is worse, if in anything

    @property
    def objection(self) -> str:
        """Empty if the adapted model is recommended."""
        return self.no_gain or self.harm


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


def _too_few(studies: SiteStudies) -> str:
    present, absent = (int((studies.diagnoses == value).sum()) for value in (1, 0))
    if min(present, absent) >= metrics.MIN_POSITIVES:
        return ""
    return (
        f"too few cases: the latest patients have {present} findings marked present and {absent} marked absent, "
        f"and judging needs {metrics.MIN_POSITIVES} of each"
    )


def _loss_of_catches(present: Description, change: Tensor, weights: Array) -> str:
    """`change` is (studies, diagnoses): 1 for a finding that only the adapted model flags, and -1 for the opposite."""
    critical = [diagnosis.urgency >= CRITICAL for diagnosis in present.catalogue.diagnoses]
    if change[:, critical].sum() < 0:
        return "it flags fewer of the latest patients' critical findings"
    _, at_best = interval(weights @ change.sum(1).numpy())
    return "it flags clearly fewer of the latest patients' findings" if at_best < 0 else ""


def judge(
    present: Model,
    adapted: Adapted,
    studies: SiteStudies,
    may_catch_fewer: bool = False,
    with_new_signs: SiteStudies | None = None,
) -> Judgement:
    """In the gain, any change to an undecided finding counts against the adapted model.

    `with_new_signs` are the same studies, with the signs that only the adapted model sees.
    """
    seen = with_new_signs or studies
    before = calibrated_logits(present.network, studies.views(studies.logits))
    after = calibrated_logits(adapted.network, seen.views(adapted.shift.applied(seen)))
    targets = with_present_opinion(studies.diagnoses, before.sigmoid())
    weights = resample_weights(studies.patient_numbers)
    gain = interval(weights @ (_losses(before, targets) - _losses(after, targets)).numpy() / weights.sum(1))
    change = _flagged(adapted.description, after).float() - _flagged(present.description, before).float()
    lost = "" if may_catch_fewer else _loss_of_catches(present.description, change * (studies.diagnoses == 1), weights)
    unclear = "" if gain[0] > 0 else "it is not clearly better than the present model on the latest patients"
    worse = "its diagnoses are clearly worse on the latest patients" if gain[1] < -_NEGLIGIBLE_LOSS else ""
    return Judgement(
        len(studies.patients),
        scores(present.description, before, studies),
        scores(adapted.description, after, studies),
        gain,
        _too_few(studies) or unclear,
        lost or worse,
    )
