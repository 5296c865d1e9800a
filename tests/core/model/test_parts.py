import pytest
import torch

from core.catalogue import Catalogue
from core.model.bottleneck import ViewFusion
from core.model.moe import MixtureOfExperts, imbalance
from core.model.sgt import Architecture, GraphTransformer
from core.training.encoder.spread import widen

ONE_SIGN = Catalogue(diagnoses=[{"id": "d", "name": "D"}], concepts=[{"id": "s", "name": "S"}])


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


def test_the_packed_mixture_is_equation_12():
    mixture, nodes = MixtureOfExperts(4, 3, 2), torch.randn(5, 4)
    output, routing = mixture(nodes)
    hidden = torch.nn.functional.gelu(mixture.up(nodes))
    experts = [hidden[:, part] @ mixture.down.weight[:, part].T for part in (slice(0, 3), slice(3, 6))]
    assert torch.allclose(output, routing[:, :1] * experts[0] + routing[:, 1:] * experts[1], atol=1e-6)


def test_imbalance():
    assert imbalance(torch.eye(4)) == 0
    assert imbalance(torch.eye(4)[:1]) == 3


def test_the_first_prior_reaches_later_layers_through_the_attention():
    prior = torch.zeros(4, 5, 5)
    prior[..., 3] = 30
    answers, traces = GraphTransformer(8, 3, Architecture())(torch.randn(1, 5, 8), prior, 2)
    assert answers.shape == (1, 2, 8)
    assert traces[-1].attention[..., 3].min() > 0.99


def test_fusion_uses_the_lateral_only_where_there_is_one():
    fused = ViewFusion(ONE_SIGN)(torch.tensor([[1.0], [1.0]]), torch.tensor([[torch.nan], [6.0]]))
    assert fused.flatten().tolist() == pytest.approx([1, 2])


def test_a_widened_fusion_reads_narrow_logits_as_it_read_wide_ones():
    fusion, (frontal, lateral) = ViewFusion(ONE_SIGN).requires_grad_(False), torch.randn(2, 5, 1)
    fusion.own.normal_()
    before = fusion(1.2 * frontal + 0.4, 1.2 * lateral + 0.4)
    widen(fusion, torch.tensor([1.2]), torch.tensor([0.4]))
    torch.testing.assert_close(fusion(frontal, lateral), before)
