"""Hilum's DINOv2 against the one in transformers."""

import shutil
from pathlib import Path

import pytest
import torch
from safetensors.torch import load_file, save_file

from core.errors import HilumError
from core.folders import SHIPPED_MODEL
from core.model.dinov2 import Dinov2
from core.model.encoders import TransformersEncoder, load_encoder
from core.model.model import Model
from tests.support.toy_training import dinov2_folder

FORMAT_1 = Path(__file__).with_name("format_1")


def assert_same_features(folder, size):
    pixels = torch.randn(2, 3, size, size, generator=torch.Generator().manual_seed(0))
    ours, theirs = load_encoder("transformers", str(folder)), TransformersEncoder(str(folder))
    assert isinstance(ours, Dinov2)
    torch.testing.assert_close(ours(pixels).summary, theirs(pixels).summary, atol=1e-4, rtol=1e-4)
    torch.testing.assert_close(ours(pixels).patches, theirs(pixels).patches, atol=1e-4, rtol=1e-4)


@pytest.mark.parametrize("bundle", [SHIPPED_MODEL, FORMAT_1], ids=["shipped", "format 1"])
def test_a_bundle_gives_the_features_that_transformers_gives(bundle):
    model = Model(bundle)
    assert_same_features(bundle / "encoder", model.description.preprocessing.size)


def test_it_reads_what_the_installed_transformers_writes(tmp_path):
    TransformersEncoder(dinov2_folder(tmp_path / "hub")).save(tmp_path / "saved")
    assert_same_features(tmp_path / "saved", 56)
    assert_same_features(tmp_path / "saved", 112)


def test_a_missing_weight_is_an_error(tmp_path):
    folder = shutil.copytree(FORMAT_1 / "encoder", tmp_path / "encoder")
    weights = load_file(FORMAT_1 / "encoder" / "model.safetensors")
    del weights["encoder.layer.0.mlp.fc2.bias"]
    save_file(weights, folder / "model.safetensors")
    with pytest.raises(HilumError, match=r"could not be loaded.*fc2\.bias"):
        load_encoder("transformers", str(folder))


def test_training_and_reading_give_the_same_features(tmp_path):
    encoder, pixels = load_encoder("transformers", dinov2_folder(tmp_path)), torch.randn(2, 3, 56, 56)
    read = encoder(pixels)
    encoder.adapt(56, 3, 3)
    trained = encoder(pixels, torch.arange(16).expand(2, -1))
    assert trained.patches.requires_grad
    torch.testing.assert_close(trained, read, atol=1e-5, rtol=1e-5)
