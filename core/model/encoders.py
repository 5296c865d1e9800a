"""Load an image encoder: DINOv2, another of transformers' vision transformers, or an open_clip model."""

import copy
import json
from pathlib import Path
from typing import Any, Literal

import torch
from safetensors import SafetensorError
from safetensors.torch import load_file, save_file
from torch import Tensor, nn

from core.errors import HilumError
from core.model import dinov2
from core.model.encoder import Encoder, Features, NativeInput
from core.model.text_encoder import TextEncoder, batched

Library = Literal["transformers", "open_clip"]
_OPEN_CLIP_WEIGHTS = "open_clip_model.safetensors"
_NO_TEXT_TOWER = {"vocab_size": 1, "context_length": 1, "width": 1, "heads": 1, "layers": 1}


def _checkpoint_file(name: str, file: str) -> Path:
    """A file of a checkpoint that is named by its folder, or by its name on the hub."""
    if Path(name).is_dir():
        return Path(name, file)
    from huggingface_hub import hf_hub_download

    return Path(hf_hub_download(name, file))


class TransformersEncoder(Encoder):
    """Any vision transformer whose first token is a class token. It is used whole and frozen."""

    def __init__(self, name: str) -> None:
        from transformers import AutoModel
        from transformers.utils import logging

        super().__init__()
        logging.disable_progress_bar()
        self.name = name
        self.model: Any = AutoModel.from_pretrained(name, dtype=torch.float32, use_safetensors=True)

    def forward(self, pixels: Tensor, keep: Tensor | None = None) -> Features:
        tokens = self.model(pixel_values=pixels).last_hidden_state
        patches = tokens[:, -((pixels.shape[-1] // self.model.config.patch_size) ** 2) :]
        return Features(torch.cat([tokens[:, 0], patches.mean(1)], dim=-1), patches, patches)

    def save(self, folder: Path) -> None:
        copy.deepcopy(self.model).half().save_pretrained(folder)

    def native_input(self) -> NativeInput:
        return NativeInput.of_checkpoint(self.name)


class OpenClipEncoder(Encoder):
    """An open_clip model such as BiomedCLIP, whose image and text towers already share a space."""

    def __init__(self, name: str, for_reading: bool = False) -> None:
        import open_clip

        super().__init__()
        self.name = f"local-dir:{name}" if Path(name).is_dir() else f"hf-hub:{name}"
        if not for_reading:
            self.model: Any = open_clip.create_model(self.name, require_pretrained=True)
            return
        # Reading needs no text tower, and one from transformers would ask the hub for its configuration.
        self.model = open_clip.create_model(self.name, load_weights=False, text_cfg=_NO_TEXT_TOWER)
        weights = load_file(Path(name, _OPEN_CLIP_WEIGHTS))
        self.model.visual.load_state_dict(
            {key.removeprefix("visual."): value for key, value in weights.items() if key.startswith("visual.")}
        )

    def forward(self, pixels: Tensor, keep: Tensor | None = None) -> Features:
        outputs = self.model.visual.forward_intermediates(pixels, indices=1, normalize_intermediates=True)
        patches = outputs["image_intermediates"][0].flatten(2).transpose(1, 2)
        return Features(outputs["image_features"], patches, patches)

    def save(self, folder: Path) -> None:
        name = "open_clip_config.json"
        config = _checkpoint_file(self.name.split(":", 1)[1], name)
        folder.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(json.dumps(json.loads(config.read_bytes())))
        weights = {k: v.half() if v.is_floating_point() else v for k, v in self.model.state_dict().items()}
        save_file({k: v.contiguous() for k, v in weights.items()}, folder / _OPEN_CLIP_WEIGHTS)

    def native_input(self) -> NativeInput:
        settings = self.model.visual.preprocess_cfg
        size = settings["size"]
        return NativeInput(size if isinstance(size, int) else size[0], tuple(settings["mean"]), tuple(settings["std"]))

    def aligned_text_encoder(self) -> TextEncoder:
        import open_clip

        tokenizer = open_clip.get_tokenizer(self.name)
        return batched(lambda texts: self.model.encode_text(tokenizer(texts)))


def _load(library: Library, name: str, for_reading: bool) -> Encoder:
    if library == "open_clip":
        return _laid_out_by_column(OpenClipEncoder(name, for_reading))
    config = json.loads(_checkpoint_file(name, dinov2.CONFIG).read_bytes())
    if dinov2.is_dinov2(config):
        return dinov2.Dinov2.load(config, _checkpoint_file(name, dinov2.WEIGHTS), name)
    return _laid_out_by_column(TransformersEncoder(name))


def load_encoder(library: Library, name: str, for_reading: bool = False) -> Encoder:
    """A frozen encoder, by hub name or from a folder. `for_reading` takes a bundle's, and never needs the network."""
    try:
        return _load(library, name, for_reading).requires_grad_(False).eval()
    except (OSError, SafetensorError, KeyError, RuntimeError, ValueError) as error:
        raise HilumError(f"The encoder {name} could not be loaded with {library}: {error}") from error


def _laid_out_by_column(encoder: Encoder) -> Encoder:
    """Store each linear weight by column. The values are the same, and MKL multiplies them much faster on AMD."""
    for layer in encoder.modules():
        if isinstance(layer, nn.Linear):
            layer.weight.data = layer.weight.data.T.contiguous().T
    return encoder
