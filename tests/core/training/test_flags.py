from pathlib import Path

import numpy as np
import pytest
import torch

from core.catalogue import Diagnosis
from core.model.description import Skill
from core.training.encoder.loss import _as_reported
from core.training.reasoner.flags import choose_flags
from core.training.reasoner.simulated_reader import SimulatedReader
from core.training.reasoner.validation import _assessed
from core.training.recipe import FlagTargets, Recipe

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


def test_a_source_that_misses_half_its_cases_labels_a_certain_sign_half_the_time():
    logits = torch.tensor([20.0, 0.0, 1.5])
    assert _as_reported(logits, torch.tensor([0.5, 0.5, 1])).sigmoid().tolist() == pytest.approx(
        [0.5, 0.25, 0.81757], 1e-4
    )


def test_a_simulated_reader_says_only_what_the_labels_allow():
    torch.manual_seed(0)
    signs = torch.tensor([[1, 0, torch.nan, 1], [0, 0, torch.nan, 1]])
    coded, settable = torch.tensor([[True] * 4, [True, True, False, True]]), torch.tensor([1.0, 1, 1, 0])
    studies, (values, _), _, _ = SimulatedReader(torch.full((2, 4), 0.5), signs, coded, settable).read(400, 0.3)
    seen = {(int(studies[row]), int(sign), int(values[row, sign])) for row, sign in (~values.isnan()).nonzero()}
    assert seen == {(0, 0, 1), (0, 1, 0), (0, 2, 0), (1, 0, 0), (1, 1, 0)}


@pytest.mark.parametrize(
    ("positives", "auroc", "lower", "from_a_bundle", "assessed"),
    [
        (30, 0.77, 0.64, True, True),
        (90, 0.72, 0.66, True, True),
        (30, 0.73, 0.64, False, False),
        (20, 0.78, 0.64, True, True),
        (20, 0.72, 0.60, True, False),
        (8, 0.80, 0.55, False, True),
        (8, 0.80, 0.55, True, False),
    ],
)
@pytest.mark.parametrize("role", ["start_from", "teacher"])
def test_a_later_source_must_bear_the_skill_out(role, positives, auroc, lower, from_a_bundle, assessed):
    later = [Skill(positives=positives, negatives=500, auroc=auroc, interval=(lower, 0.9), assessed=lower >= 0.65)]
    recipe = Recipe.model_construct(**{role: Path("earlier") if from_a_bundle else None})
    assert _assessed(Skill(positives=99, negatives=999, assessed=True), later, recipe) is assessed
    assert not _assessed(Skill(positives=99, negatives=999, assessed=False), later, recipe)
