import numpy as np
import pytest
import torch

from core.imaging.radiograph import View
from core.inference.evidence import locate
from core.model.framing import Crop
from core.model.gate import FilmKind
from core.model.model import Perception


def test_the_ring_goes_to_the_bulk_of_the_evidence_and_not_to_one_stray_patch(model):
    scores = torch.zeros(len(model.catalogue.concepts), 20, 20)
    scores[:, 13:16, 4:7], scores[:, 10, 15] = 8, 9
    seen = Perception(scores[:, 0, 0], scores, FilmKind(View.FRONTAL), Crop(), torch.ones(20, 20))
    found = locate(model, seen, "pleural_fluid", View.FRONTAL)
    assert found.peak == pytest.approx((5.5 / 20, 14.5 / 20))
    assert np.argwhere(np.array(found.weights) == 1).tolist() == [[14, 5]]
