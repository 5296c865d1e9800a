"""The encoder that serves must be the one that was trained."""

import shutil
from pathlib import Path

import pytest
import torch
from safetensors.torch import load_file, save_file

from core.errors import HilumError
from core.folders import SHIPPED_MODEL
from core.model.dinov2 import FrozenDinov2
from core.model.encoders import load_encoder
from core.model.model import Model
from tests.support.toy_training import dinov2_folder

FORMAT_1 = Path(__file__).with_name("format_1")


def assert_same_features(folder, size):
    pixels = torch.randn(2, 3, size, size, generator=torch.Generator().manual_seed(0))
    assert FrozenDinov2.fits(folder)
    torch.testing.assert_close(
        FrozenDinov2(folder)(pixels), load_encoder("transformers", str(folder))(pixels), atol=1e-4, rtol=1e-4
    )


@pytest.mark.parametrize("bundle", [SHIPPED_MODEL, FORMAT_1], ids=["shipped", "format 1"])
def test_a_bundle_gives_the_features_that_transformers_gives(bundle):
    model = Model(bundle)
    assert isinstance(model.encoder, FrozenDinov2)
    assert_same_features(bundle / "encoder", model.description.preprocessing.size)


def test_it_reads_what_the_installed_transformers_writes(tmp_path):
    load_encoder("transformers", dinov2_folder(tmp_path / "hub")).save(tmp_path / "saved")
    assert_same_features(tmp_path / "saved", 56)
    assert_same_features(tmp_path / "saved", 112)


def test_a_missing_weight_is_an_error(tmp_path):
    folder = shutil.copytree(FORMAT_1 / "encoder", tmp_path / "encoder")
    weights = load_file(FORMAT_1 / "encoder" / "model.safetensors")
    del weights["encoder.layer.0.mlp.fc2.bias"]
    save_file(weights, folder / "model.safetensors")
    with pytest.raises(HilumError, match=r"could not be loaded.*fc2\.bias"):
        FrozenDinov2(folder)
