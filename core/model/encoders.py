"""Image encoders from transformers or open_clip, behind one interface."""

import copy
import json
from abc import ABC, abstractmethod
from pathlib import Path
from typing import Any, Literal, NamedTuple

import torch
from safetensors.torch import load_file, save_file
from torch import Tensor, nn

from core.errors import HilumError
from core.model.text_encoder import TextEncoder, batched

Library = Literal["transformers", "open_clip"]
_OPEN_CLIP_WEIGHTS = "open_clip_model.safetensors"
_NO_TEXT_TOWER = {"vocab_size": 1, "context_length": 1, "width": 1, "heads": 1, "layers": 1}


class Features(NamedTuple):
    summary: Tensor  # (batch, summary width)
    patches: Tensor  # (batch, patches, patch width)

    def in_full_precision(self) -> "Features":
        """Films differ in the last digits of their features, so the head must not work in half precision."""
        return Features(self.summary.float(), self.patches.float())


class Encoder(nn.Module, ABC):
    @abstractmethod
    def forward(self, pixels: Tensor, keep: Tensor | None = None) -> Features:
        """`keep` holds the patch indices that trained blocks see; dropping the others speeds up fine-tuning."""

    @abstractmethod
    def save(self, folder: Path) -> None:
        """Write half-precision weights in the library's own format, which its later versions keep reading."""

    @abstractmethod
    def native_input(self) -> tuple[int, tuple[float, float, float], tuple[float, float, float]]:
        """The size, mean and deviation that the checkpoint was trained with."""

    def aligned_text_encoder(self) -> TextEncoder | None:
        """The text tower that shares a space with `summary`, if the checkpoint has one."""
        return None


class TransformersEncoder(Encoder):
    """Any vision transformer whose first token is a class token, such as DINOv2 or RAD-DINO."""

    def __init__(self, name: str) -> None:
        from transformers import AutoModel
        from transformers.utils import logging

        super().__init__()
        logging.disable_progress_bar()
        self.name = name
        self.model: Any = AutoModel.from_pretrained(name, dtype=torch.float32, use_safetensors=True)
        self.frozen_blocks = 0

    def forward(self, pixels: Tensor, keep: Tensor | None = None) -> Features:
        if self.model.config.model_type == "dinov2":
            tokens = self.model.embeddings(pixels)
            for index, block in enumerate(self.model.encoder.layer):
                if keep is not None and index == self.frozen_blocks:
                    kept = tokens[:, 1:].take_along_dim(keep[..., None], dim=1)
                    tokens = torch.cat([tokens[:, :1], kept], dim=1)
                tokens = block(tokens)
            tokens = self.model.layernorm(tokens)
        else:
            tokens = self.model(pixel_values=pixels).last_hidden_state
        patches = (
            tokens[:, -((pixels.shape[-1] // self.model.config.patch_size) ** 2) :] if keep is None else tokens[:, 1:]
        )
        return Features(torch.cat([tokens[:, 0], patches.mean(1)], dim=-1), patches)

    def adapt(self, size: int, blocks: int | None, trained_blocks: int) -> None:
        """Keep the first `blocks` blocks, fix the input size, and unfreeze the last `trained_blocks`."""
        config = self.model.config
        if config.model_type != "dinov2":
            raise HilumError(
                f"`blocks` and `trained_blocks` need a DINOv2 model, but {self.name} is {config.model_type}."
            )
        layers = self.model.encoder.layer = self.model.encoder.layer[:blocks]
        if trained_blocks > len(layers):
            raise HilumError(f"`trained_blocks` is {trained_blocks}, but the encoder keeps {len(layers)} blocks.")
        if len(layers) < config.num_hidden_layers:
            self.model.layernorm.reset_parameters()  # its gains were learned for the last block
        config.num_hidden_layers = len(layers)
        config.stage_names = config.stage_names[: len(layers) + 1]
        config.set_output_features_output_indices(None, [len(layers)])
        embeddings = self.model.embeddings
        tokens = torch.zeros(1, (size // config.patch_size) ** 2 + 1, config.hidden_size)
        embeddings.position_embeddings = nn.Parameter(embeddings.interpolate_pos_encoding(tokens, size, size).detach())
        config.image_size = size
        self.frozen_blocks = len(layers) - trained_blocks
        self.requires_grad_(False)
        layers[self.frozen_blocks :].requires_grad_(True)
        if trained_blocks:
            self.model.set_attn_implementation("eager")  # on a CPU, the fused kind is slow to differentiate

    def save(self, folder: Path) -> None:
        copy.deepcopy(self.model).half().save_pretrained(folder)

    def native_input(self) -> tuple[int, tuple[float, float, float], tuple[float, float, float]]:
        from transformers import AutoImageProcessor

        processor = AutoImageProcessor.from_pretrained(self.name)
        size = getattr(processor, "crop_size", None) or processor.size
        return size["height"], tuple(processor.image_mean), tuple(processor.image_std)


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
        return Features(outputs["image_features"], outputs["image_intermediates"][0].flatten(2).transpose(1, 2))

    def save(self, folder: Path) -> None:
        from huggingface_hub import hf_hub_download

        scheme, source = self.name.split(":", 1)
        name = "open_clip_config.json"
        config = Path(source, name) if scheme == "local-dir" else Path(hf_hub_download(source, name))
        folder.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(json.dumps(json.loads(config.read_bytes())))
        weights = {k: v.half() if v.is_floating_point() else v for k, v in self.model.state_dict().items()}
        save_file({k: v.contiguous() for k, v in weights.items()}, folder / _OPEN_CLIP_WEIGHTS)

    def native_input(self) -> tuple[int, tuple[float, float, float], tuple[float, float, float]]:
        settings = self.model.visual.preprocess_cfg
        size = settings["size"]
        return size if isinstance(size, int) else size[0], tuple(settings["mean"]), tuple(settings["std"])

    def aligned_text_encoder(self) -> TextEncoder:
        import open_clip

        tokenizer = open_clip.get_tokenizer(self.name)
        return batched(lambda texts: self.model.encode_text(tokenizer(texts)))


def load_encoder(library: Library, name: str, for_reading: bool = False) -> Encoder:
    """A frozen encoder, by hub name or from a folder. `for_reading` takes a bundle's, and never needs the network."""
    try:
        encoder = TransformersEncoder(name) if library == "transformers" else OpenClipEncoder(name, for_reading)
    except (OSError, RuntimeError, ValueError) as error:
        raise HilumError(f"The encoder {name} could not be loaded with {library}: {error}") from error
    return encoder.requires_grad_(False).eval()


def lay_out_for_inference(encoder: Encoder) -> Encoder:
    """Store each linear weight by column. The values are the same, and MKL multiplies them much faster on AMD."""
    for layer in encoder.modules():
        if isinstance(layer, nn.Linear):
            layer.weight.data = layer.weight.data.T.contiguous().T
    return encoder
