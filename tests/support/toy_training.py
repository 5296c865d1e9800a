"""A data set and encoders small enough to train in seconds. Bright corners stand for two findings."""

import csv
import json

import numpy as np
import torch
import yaml
from PIL import Image

from core.model.text_encoder import DEFAULT_TEXT_ENCODER
from tests.support.needs import hub_model

FINDINGS = {"effusion": "Pleural effusion.", "cardiomegaly": "Enlarged heart."}


def toy_picture(path, effusion, cardiomegaly, seed=0):
    pixels = np.random.default_rng(seed).integers(60, size=(56, 56), dtype=np.uint8)
    pixels[28:, :28] += np.uint8(190 * effusion)
    pixels[:28:2, 28:] += np.uint8(190 * cardiomegaly)
    Image.fromarray(pixels).save(path)
    return path


def dinov2_folder(folder):
    from transformers import BitImageProcessor, Dinov2Config, Dinov2Model

    torch.manual_seed(0)
    Dinov2Model(
        Dinov2Config(hidden_size=32, num_hidden_layers=3, num_attention_heads=2, image_size=56)
    ).save_pretrained(folder)
    BitImageProcessor(crop_size={"height": 56, "width": 56}, image_mean=[0.4] * 3, image_std=[0.3] * 3).save_pretrained(
        folder
    )
    return str(folder)


def open_clip_folder(folder):
    from open_clip import CLIP
    from safetensors.torch import save_file

    torch.manual_seed(0)
    vision = {"image_size": 32, "layers": 1, "width": 32, "head_width": 16, "patch_size": 8}
    settings = {
        "embed_dim": 16,
        "vision_cfg": vision,
        "text_cfg": {"context_length": 16, "width": 8, "heads": 1, "layers": 1},
    }
    folder.mkdir()
    save_file(CLIP(**settings).state_dict(), folder / "open_clip_model.safetensors")
    (folder / "open_clip_config.json").write_text(
        json.dumps({"model_cfg": settings, "preprocess_cfg": {"mean": [0.25] * 3, "std": [0.5] * 3}})
    )
    return str(folder)


def toy_recipe(folder, extra_concepts=0, **changes):
    with (folder / "manifest.csv").open("w", newline="") as file:
        table = csv.writer(file)
        table.writerow(["file", "split", *FINDINGS, "report"])
        for number in range(96):
            labels = number % 2, number // 2 % 2
            report = " ".join(
                text if label else f"No {text.lower()}" for text, label in zip(FINDINGS.values(), labels, strict=True)
            )
            table.writerow(
                [
                    toy_picture(folder / f"{number}.png", *labels, number).name,
                    ("train", "val", "test")[number // 32],
                    *labels,
                    report,
                ]
            )
    signs = [
        {"id": f"{name}_sign", "name": text[:-1], "links": {name: 1}, "rule": {"entailed_by": name}}
        for name, text in FINDINGS.items()
    ]
    signs += [{"id": f"filler_{number}", "name": f"Filler {number}"} for number in range(extra_concepts)]
    catalogue = {
        "domain": "general",
        "diagnoses": [{"id": name, "name": name.capitalize()} for name in FINDINGS],
        "concepts": signs,
    }
    recipe = {
        "name": "toy",
        "catalogue": "catalogue.yaml",
        "sources": [{"name": "toy", "layout": "manifest", "path": "manifest.csv"}],
        "text_encoder": hub_model(DEFAULT_TEXT_ENCODER),
        "encoder": {"name": dinov2_folder(folder / "dinov2")},
        "concepts": {"steps": 60, "batch": 8, "head_rate": 0.01},
        "graph": {"steps": 10, "batch": 8, "corrected_batch": 4},
    }
    for name, value in changes.items():
        recipe[name] = recipe.get(name, {}) | value if isinstance(value, dict) else value
    for name, content in (("catalogue", catalogue), ("recipe", recipe)):
        (folder / f"{name}.yaml").write_text(yaml.safe_dump(content))
    return folder / "recipe.yaml"
