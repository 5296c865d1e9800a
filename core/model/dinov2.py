"""A bundle's DINOv2 encoder, run without transformers, which takes longer to import than all the rest of a start."""

import json
import math
from pathlib import Path

import torch
from safetensors import SafetensorError
from safetensors.torch import load_file
from torch import Tensor
from torch.nn import functional

from core.errors import HilumError
from core.model.encoders import Features

_PLAIN = {"model_type": "dinov2", "hidden_act": "gelu", "use_swiglu_ffn": False, "qkv_bias": True}


class FrozenDinov2:
    """Gives what `TransformersEncoder` gives for the same folder, and cannot be trained."""

    @staticmethod
    def fits(folder: Path) -> bool:
        try:
            config = json.loads((folder / "config.json").read_bytes())
        except (OSError, ValueError):
            return False
        return isinstance(config, dict) and _PLAIN.items() <= config.items()

    def __init__(self, folder: Path) -> None:
        self._config = json.loads((folder / "config.json").read_bytes())
        try:
            self._weights = {name: value.float() for name, value in load_file(folder / "model.safetensors").items()}
            # One patch, so that a missing or misshapen weight shows now.
            self(torch.zeros(1, 3, self._config["patch_size"], self._config["patch_size"]))
        except (OSError, SafetensorError, KeyError, RuntimeError) as error:
            raise HilumError(f"The encoder {folder} could not be loaded: {error}") from error

    def __call__(self, pixels: Tensor) -> Features:
        projection = self._layer("embeddings.patch_embeddings.projection")
        patches = functional.conv2d(pixels, *projection, stride=self._config["patch_size"])
        first = self._weights["embeddings.cls_token"].expand(len(pixels), -1, -1)
        tokens = torch.cat([first, patches.flatten(2).mT], dim=1) + self._positions(patches.shape[-2:])
        for index in range(self._config["num_hidden_layers"]):
            tokens = self._block(tokens, f"encoder.layer.{index}")
        tokens = self._norm(tokens, "layernorm")
        return Features(torch.cat([tokens[:, 0], tokens[:, 1:].mean(1)], dim=-1), tokens[:, 1:])

    def _positions(self, grid: torch.Size) -> Tensor:
        stored = self._weights["embeddings.position_embeddings"]
        square = stored[:, 1:].mT.unflatten(-1, (math.isqrt(stored.shape[1] - 1), -1))
        return torch.cat([stored[:, :1], functional.interpolate(square, grid, mode="bicubic").flatten(2).mT], dim=1)

    def _block(self, tokens: Tensor, name: str) -> Tensor:
        normed, heads = self._norm(tokens, f"{name}.norm1"), self._config["num_attention_heads"]
        query, key, value = (
            self._linear(normed, f"{name}.attention.attention.{part}").unflatten(-1, (heads, -1)).transpose(1, 2)
            for part in ("query", "key", "value")
        )
        attended = functional.scaled_dot_product_attention(query, key, value).transpose(1, 2).flatten(2)
        attended = self._linear(attended, f"{name}.attention.output.dense")
        tokens = tokens + attended * self._weights[f"{name}.layer_scale1.lambda1"]
        hidden = functional.gelu(self._linear(self._norm(tokens, f"{name}.norm2"), f"{name}.mlp.fc1"))
        return tokens + self._linear(hidden, f"{name}.mlp.fc2") * self._weights[f"{name}.layer_scale2.lambda1"]

    def _layer(self, name: str) -> tuple[Tensor, Tensor]:
        return self._weights[f"{name}.weight"], self._weights[f"{name}.bias"]

    def _linear(self, tokens: Tensor, name: str) -> Tensor:
        """As a convolution over one row of tokens, whose stride changes nothing but makes PyTorch use oneDNN.

        `linear` would use MKL, which runs at half that speed on recent AMD processors.
        """
        weight, bias = self._layer(name)
        row = tokens[:, None].permute(0, 3, 1, 2)
        return functional.conv2d(row, weight[..., None, None], bias, stride=(2, 1)).permute(0, 2, 3, 1)[:, 0]

    def _norm(self, tokens: Tensor, name: str) -> Tensor:
        return functional.layer_norm(tokens, tokens.shape[-1:], *self._layer(name), self._config["layer_norm_eps"])
