import numpy as np
import pytest
import torch

from core.catalogue import Diagnosis
from core.model.description import Skill
from core.training.reasoner.flags import choose_flags
from core.training.reasoner.simulated_reader import SimulatedReader
from core.training.reasoner.validation import _checked
from core.training.recipe import FlagTargets

DIAGNOSES = [Diagnosis(id=name, name=name, urgency=urgency) for name, urgency in (("slow", 0), ("acute", 1), ("x", 1))]


def test_flags_keep_to_their_allowance_and_spend_it_on_the_urgent():
    rng = np.random.default_rng(0)
    scores = 1 / (1 + np.exp(4 - 2 * rng.normal(size=(4000, 3))))
    labels = (rng.random(scores.shape) < scores).astype(float)
    normal = ~labels.any(1)
    skills = {d.id: Skill(positives=1, negatives=1, assessed=d.id != "x") for d in DIAGNOSES}
    chosen = list(choose_flags(DIAGNOSES, skills, labels, scores, normal, FlagTargets()).values())
    tiers = np.array([[str(skill.flag(p)) for skill, p in zip(chosen, row, strict=True)] for row in scores])
    assert 0.14 < (tiers[normal] != "None").any(1).mean() <= 0.16
    assert (tiers[normal] == "likely").any(1).mean() <= 0.03
    assert labels[tiers == "likely"].mean() >= 0.55
    assert chosen[0].threshold == pytest.approx(min(chosen[0].likely_threshold, 5 * chosen[1].threshold))
    assert chosen[1].threshold < chosen[0].threshold / 3
    assert (chosen[2].flag(0.24), chosen[2].flag(0.8), chosen[2].flag(0.98)) == (None, "possible", "likely")
    record, rows = chosen[1].records["possible"], tiers[:, 1] == "possible"
    assert (record.right, record.flagged) == (labels[rows, 1].sum(), rows.sum())


def test_a_simulated_reader_says_only_what_the_labels_allow():
    torch.manual_seed(0)
    signs = torch.tensor([[1, 0, torch.nan, 1], [0, 0, torch.nan, 1]])
    coded, settable = torch.tensor([[True] * 4, [True, True, False, True]]), torch.tensor([1.0, 1, 1, 0])
    studies, (values, _, _), _, _ = SimulatedReader(torch.full((2, 4), 0.5), signs, coded, settable).read(400, 0.3)
    seen = {(int(studies[row]), int(sign), int(values[row, sign])) for row, sign in (~values.isnan()).nonzero()}
    assert seen == {(0, 0, 1), (0, 1, 0), (0, 2, 0), (1, 0, 0), (1, 1, 0)}


@pytest.mark.parametrize(
    ("positives", "passes", "from_a_bundle", "assessed"),
    [
        (30, True, False, True),
        (30, False, False, False),
        (29, False, False, True),
        (29, False, True, False),
        (12, True, True, True),
    ],
)
def test_a_later_source_must_bear_the_skill_out(positives, passes, from_a_bundle, assessed):
    """However good its estimate is: only the interval counts."""
    later = dict.fromkeys("ab", Skill(positives=positives, negatives=500, auroc=0.9, assessed=passes))
    first = {name: Skill(positives=99, negatives=999, assessed=name == "a") for name in "ab"}
    checked = _checked(first, [later], from_a_bundle)
    assert checked["a"].assessed is assessed
    assert not checked["b"].assessed
