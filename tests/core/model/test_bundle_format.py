"""`format_1/` is a toy bundle that release 0.1.0 wrote. Never regenerate it: users have bundles like it."""

from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from core.imaging.radiograph import View
from core.model.model import Model
from tests.support.toy_training import toy_picture


def test_a_format_1_bundle_keeps_its_hash_and_its_numbers(tmp_path):
    model = Model(Path(__file__).with_name("format_1"))
    picture = np.asarray(Image.open(toy_picture(tmp_path / "a.png", 1, 0)), dtype=np.float32) / 255
    frontal, lateral = model.perceive([picture, picture.T])
    concepts = model.fuse([frontal.logits, lateral.logits], list(View))
    assert model.hash.startswith("e47d8f31f53fe51c")
    assert frontal.verdict == (View.FRONTAL, pytest.approx(5.399, abs=0.01), "upright", "adult_chest", False)
    assert model.diagnose(concepts).tolist() == pytest.approx([0.90266, 0.02964], abs=1e-4)
    assert model.effects(concepts)[0, :, 0].tolist() == pytest.approx([0.91216, 0.02039], abs=1e-4)
