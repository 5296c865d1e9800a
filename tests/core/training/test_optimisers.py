"""Muon beside PyTorch's own, and the share of a run's weights that each optimiser gets."""

import pytest
import torch

from core.training.encoder.optimisers import Muon, optimisers_for
from core.training.job import TrainingJob
from core.training.recipe import load_recipe
from tests.support.needs import unavailable
from tests.support.toy_training import toy_recipe


@pytest.mark.parametrize("has_bfloat16", [False, True])
@pytest.mark.parametrize("shape", [(24, 24), (24, 96), (96, 24)])
def test_muon_moves_a_matrix_as_pytorchs_does(shape, has_bfloat16, monkeypatch):
    if not hasattr(torch.optim, "Muon"):
        unavailable("PyTorch 2.9 or later")
    monkeypatch.setattr(torch.cpu, "_is_avx512_bf16_supported", lambda: has_bfloat16)
    ours, theirs = (torch.nn.Parameter(torch.zeros(shape)) for _ in range(2))
    reference = torch.optim.Muon([theirs], 0.01, weight_decay=0, ns_steps=4, adjust_lr_fn="match_rms_adamw")
    optimisers = Muon([ours], {"lr": 0.01}), reference
    for gradient in torch.randn(5, *shape, generator=torch.Generator().manual_seed(0)):
        ours.grad, theirs.grad = gradient.clone(), gradient.clone()
        for optimiser in optimisers:
            optimiser.step()
    assert (ours - theirs).norm() < 0.03 * theirs.norm()


@pytest.mark.parametrize(("muon_rate", "matrix_rates"), [(0, [1e-4, 5e-5]), (4e-4, [4e-4, 2e-4])])
def test_every_trained_weight_has_one_optimiser_and_its_blocks_rate(muon_rate, matrix_rates, tmp_path):
    rates = {"encoder_rate": 1e-4, "rate_decay": 0.5, "muon_rate": muon_rate}
    recipe = load_recipe(toy_recipe(tmp_path, encoder={"blocks": 2, "trained_blocks": 2}, concepts=rates))
    learner = TrainingJob(recipe, tmp_path / "work").new_learner()
    given = [
        (weight, group["peak"], isinstance(optimiser, Muon))
        for optimiser in optimisers_for(learner, recipe.concepts)
        for group in optimiser.param_groups
        for weight in group["params"]
    ]
    trained = [weight for weight in learner.parameters() if weight.requires_grad]
    assert sorted(id(weight) for weight, _, _ in given) == sorted(map(id, trained))
    peaks, last_first = {weight: peak for weight, peak, _ in given}, learner.encoder.blocks[::-1]
    assert [peaks[block.up.weight] for block in last_first] == matrix_rates
    assert [peaks[block.up.bias] for block in last_first] == [1e-4, 5e-5]
    assert sum(by_muon for _, _, by_muon in given) == (12 if muon_rate else 0)
