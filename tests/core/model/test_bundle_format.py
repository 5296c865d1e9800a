"""Toy bundles that releases 0.1.0, 0.4.0 and 0.5.0 wrote. Never regenerate them: users have bundles like them."""

from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from core.imaging.radiograph import View
from core.inference.edits import Setting, as_corrections, with_edit
from core.inference.outcome import infer
from core.model.model import Model
from tests.support.toy_training import toy_picture


def test_a_format_1_bundle_keeps_its_hash_and_its_numbers(tmp_path):
    model = Model(Path(__file__).with_name("format_1"))
    picture = np.asarray(Image.open(toy_picture(tmp_path / "a.png", 1, 0)), dtype=np.float32) / 255
    frontal, lateral = model.perceive([picture, picture.T])
    signs = model.named_signs(model.fuse([frontal, lateral], list(View)))
    assert model.hash.startswith("e47d8f31f53fe51c")
    assert frontal.verdict == (View.FRONTAL, pytest.approx(5.399, abs=0.01), "upright", "adult_chest", False)
    assert list(infer(model, signs, {}).diagnoses.values()) == pytest.approx([0.90266, 0.02964], abs=1e-4)
    effects = model.effects(model.context(signs), as_corrections(model, {}))
    assert effects[0, :, 0].tolist() == pytest.approx([0.91216, 0.02039], abs=1e-4)


def test_a_format_2_bundle_keeps_its_hash_and_its_numbers(tmp_path):
    model = Model(Path(__file__).with_name("format_2"))
    picture = np.asarray(Image.open(toy_picture(tmp_path / "a.png", 0, 1)), dtype=np.float32) / 255
    frontal, lateral = model.perceive([picture, picture.T])
    signs = model.named_signs(model.fuse([frontal, lateral], list(View)))
    own, corrected = infer(model, signs, {}), infer(model, signs, with_edit(model, {}, "meniscus", Setting.PRESENT))
    assert model.hash.startswith("b745d8f79ef39c9a")
    assert frontal.verdict == (View.FRONTAL, pytest.approx(10.723, abs=0.01), "upright", "adult_chest", True)
    assert own.diagnoses == pytest.approx({"effusion": 0.0002, "cardiomegaly": 0.99906}, abs=1e-4)
    assert (own.flags, own.abnormal) == ({"cardiomegaly": "likely"}, pytest.approx(0.98712, abs=1e-4))
    assert (corrected.signs["effusion_sign"], corrected.diagnoses["effusion"]) == pytest.approx(
        (0.7313, 0.9977), abs=1e-3
    )


def test_a_format_3_bundle_keeps_its_hash_and_its_numbers(tmp_path):
    model = Model(Path(__file__).with_name("format_3"))
    picture = np.asarray(Image.open(toy_picture(tmp_path / "a.png", 0, 1)), dtype=np.float32) / 255
    signs = model.named_signs(model.fuse(model.perceive([picture, picture.T]), list(View)))
    own, corrected = infer(model, signs, {}), infer(model, signs, with_edit(model, {}, "meniscus", Setting.PRESENT))
    assert model.hash.startswith("bf012431f36f23cf")
    assert signs["effusion_sign:left_upper"] == pytest.approx(0.4934, abs=1e-3)
    assert own.diagnoses == pytest.approx({"effusion": 0.000017, "cardiomegaly": 0.999914}, abs=1e-5)
    assert own.flags == {"cardiomegaly": "likely"}
    assert corrected.signs["effusion_sign"] == pytest.approx(0.2264, abs=1e-3)
    assert corrected.diagnoses["effusion"] == pytest.approx(0.9248, abs=1e-3)


@pytest.mark.parametrize("name", ["format_1", "format_2"])
def test_an_old_bundle_still_averages_two_frontals(name):
    model = Model(Path(__file__).with_name(name))
    films = model.perceive(list(np.random.default_rng(0).random((2, 56, 56), dtype=np.float32)))
    frontal = model.network.by_view(films, [View.FRONTAL] * 2).frontal
    assert frontal.tolist() == pytest.approx(((films[0].logits + films[1].logits) / 2).tolist())
