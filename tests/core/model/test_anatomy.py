import numpy as np
import pytest
import torch

from core.model import anatomy
from core.model.anatomy import HEART, LEFT_LUNG, RIGHT_LUNG
from core.model.framing import Crop
from core.model.places import ZONES, zone_weights


def drawn_chest(left_lung_shade=-1.0):
    """Masks and pixels of a chest that is 80 of 100 pixels wide, with a heart of 36."""
    classes = np.zeros((100, 100), int)
    classes[10:80, 10:45], classes[10:80, 55:90], classes[45:80, 36:72] = RIGHT_LUNG, LEFT_LUNG, HEART
    shades = np.choose(classes, [1.0, -1.0, left_lung_shade, 1.0])
    return torch.eye(4)[classes].permute(2, 0, 1), torch.tensor(shades).float().expand(3, -1, -1)


def test_the_ratio_is_the_hearts_width_over_that_of_both_lungs():
    found = anatomy.measure(*drawn_chest())
    assert found.ratio == pytest.approx(0.45)
    assert found.heart == pytest.approx((0.36, 0.72, 0.625))
    assert found.lungs == pytest.approx((0.1, 0.1, 0.9, 0.8))


def test_a_stray_patch_of_heart_does_not_widen_it():
    masks, pixels = drawn_chest()
    masks[:, 90:93, 80:83] = torch.eye(4)[HEART][:, None, None]
    assert anatomy.measure(masks, pixels).ratio == pytest.approx(0.45)


def test_no_ratio_is_given_where_a_border_of_the_heart_cannot_be_seen():
    found = anatomy.measure(*drawn_chest(left_lung_shade=1.0))
    assert found.ratio is None
    assert found.lungs == pytest.approx((0.1, 0.1, 0.9, 0.8))


def test_without_two_lungs_there_is_no_anatomy():
    masks, pixels = drawn_chest()
    masks[LEFT_LUNG] = 0
    assert anatomy.measure(masks, pixels) is None


@pytest.mark.parametrize(
    ("row", "column", "zone"), [(11, 1, "right_upper"), (15, 6, "left_middle"), (19, 19, "left_lower")]
)
def test_the_zones_lie_on_that_patients_lungs(row, column, zone):
    weights = zone_weights(anatomy.Anatomy(Crop(0, 0.55, 0.5, 1), 0.25), 20)
    assert weights[ZONES.index(zone), row, column] == pytest.approx(1)
    torch.testing.assert_close(weights.sum(0), torch.ones(20, 20))
