"""DINOv2, for training and for reading. It loads and saves the transformers layout, without that slow import."""

import json
import math
from pathlib import Path
from typing import Any, Self

import torch
from safetensors.torch import load_file, save_file
from torch import Tensor, nn
from torch.nn import functional

from core.errors import HilumError
from core.model.encoder import Encoder, Features, NativeInput

CONFIG, WEIGHTS = "config.json", "model.safetensors"
_PLAIN = {"model_type": "dinov2", "hidden_act": "gelu", "use_swiglu_ffn": False, "qkv_bias": True}
_EARLY_BLOCKS = 4  # after these, features still hold outlines and not yet only findings
# Parts of a weight's name here, and in the file.
_STORED_NAMES = {
    "class_token": "embeddings.cls_token",
    "positions": "embeddings.position_embeddings",
    "projection": "embeddings.patch_embeddings.projection",
    "blocks": "encoder.layer",
    "query": "attention.attention.query",
    "key": "attention.attention.key",
    "value": "attention.attention.value",
    "merge": "attention.output.dense",
    "attention_scale": "layer_scale1.lambda1",
    "up": "mlp.fc1",
    "down": "mlp.fc2",
    "mlp_scale": "layer_scale2.lambda1",
}


def is_dinov2(config: dict[str, Any]) -> bool:
    return _PLAIN.items() <= config.items()


def _stored_name(name: str) -> str:
    return ".".join(_STORED_NAMES.get(part, part) for part in name.split("."))


class _Linear(nn.Linear):
    def forward(self, tokens: Tensor) -> Tensor:
        """In full precision on a CPU, `linear` would use MKL, at half of oneDNN's speed on recent AMD processors.

        A convolution over one row of tokens gives the same numbers, and its stride makes PyTorch use oneDNN.
        """
        if not tokens.is_cpu or torch.is_autocast_enabled("cpu"):
            return super().forward(tokens)
        row = tokens[:, None].permute(0, 3, 1, 2)
        return functional.conv2d(row, self.weight[..., None, None], self.bias, stride=(2, 1)).permute(0, 2, 3, 1)[:, 0]


def _attend(query: Tensor, key: Tensor, value: Tensor) -> Tensor:
    if query.is_cpu and query.requires_grad:  # the fused kind is slow to differentiate there
        return (query * query.shape[-1] ** -0.5 @ key.mT).softmax(-1) @ value
    return functional.scaled_dot_product_attention(query, key, value)


class _Block(nn.Module):
    def __init__(self, config: dict[str, Any]) -> None:
        super().__init__()
        width, self.heads = config["hidden_size"], config["num_attention_heads"]
        hidden = int(width * config["mlp_ratio"])
        self.norm1, self.norm2 = (nn.LayerNorm(width, config["layer_norm_eps"]) for _ in range(2))
        self.query, self.key, self.value, self.merge = (_Linear(width, width) for _ in range(4))
        self.up, self.down = _Linear(width, hidden), _Linear(hidden, width)
        self.attention_scale, self.mlp_scale = (nn.Parameter(torch.ones(width)) for _ in range(2))

    def forward(self, tokens: Tensor) -> Tensor:
        normed = self.norm1(tokens)
        by_head = (
            layer(normed).unflatten(-1, (self.heads, -1)).transpose(1, 2)
            for layer in (self.query, self.key, self.value)
        )
        attended = _attend(*by_head).transpose(1, 2).flatten(2)
        tokens = tokens + self.merge(attended) * self.attention_scale
        return tokens + self.down(functional.gelu(self.up(self.norm2(tokens)))) * self.mlp_scale


class Dinov2(Encoder):
    def __init__(self, config: dict[str, Any], name: str) -> None:
        super().__init__()
        self.config, self.name = config, name
        width, patch = config["hidden_size"], config["patch_size"]
        self.class_token = nn.Parameter(torch.zeros(1, 1, width))
        self.positions = nn.Parameter(torch.zeros(1, (config["image_size"] // patch) ** 2 + 1, width))
        self.projection = nn.Conv2d(3, width, patch, patch)
        self.blocks = nn.ModuleList(_Block(config) for _ in range(config["num_hidden_layers"]))
        self.layernorm = nn.LayerNorm(width, config["layer_norm_eps"])

    @classmethod
    def load(cls, config: dict[str, Any], weights: Path, name: str) -> Self:
        with torch.device("meta"):
            encoder = cls(config, name)
        stored = load_file(weights)
        encoder.load_state_dict({key: stored[_stored_name(key)].float() for key in encoder.state_dict()}, assign=True)
        return encoder

    def _positions(self, grid: tuple[int, ...]) -> Tensor:
        square = self.positions[:, 1:].mT.unflatten(-1, (math.isqrt(self.positions.shape[1] - 1), -1))
        if square.shape[-2:] == grid:
            return self.positions
        resized = functional.interpolate(square, grid, mode="bicubic").flatten(2).mT
        return torch.cat([self.positions[:, :1], resized], dim=1)

    def _embed(self, pixels: Tensor, keep: Tensor | None) -> Tensor:
        projected = self.projection(pixels)
        positions = self._positions(projected.shape[-2:])
        patches = projected.flatten(2).mT + positions[:, 1:]
        if keep is not None:
            patches = patches.take_along_dim(keep[..., None], dim=1)
        first = (self.class_token + positions[:, :1]).expand(len(pixels), -1, -1)
        return torch.cat([first, patches], dim=1)

    def _early_tokens(self, pixels: Tensor, keep: Tensor | None) -> Tensor:
        tokens = self._embed(pixels, keep)
        for block in self.blocks[:_EARLY_BLOCKS]:
            tokens = block(tokens)
        return tokens

    def early_features(self, pixels: Tensor) -> Tensor:
        return self._early_tokens(pixels, None)[:, 1:]

    def forward(self, pixels: Tensor, keep: Tensor | None = None) -> Features:
        early = tokens = self._early_tokens(pixels, keep)
        for block in self.blocks[_EARLY_BLOCKS:]:
            tokens = block(tokens)
        tokens = self.layernorm(tokens)
        summary = torch.cat([tokens[:, 0], tokens[:, 1:].mean(1)], dim=-1)
        return Features(summary, tokens[:, 1:], early[:, 1:])

    def embedding_weights(self) -> list[nn.Parameter]:
        return [self.class_token, self.positions, *self.projection.parameters()]

    def adapt(self, size: int, blocks: int | None, trained_blocks: int) -> None:
        """Keep the first `blocks` blocks, fix the input size, and unfreeze the last `trained_blocks`."""
        self.blocks = self.blocks[:blocks]
        if trained_blocks > len(self.blocks):
            raise HilumError(f"`trained_blocks` is {trained_blocks}, but the encoder keeps {len(self.blocks)} blocks.")
        if len(self.blocks) < self.config["num_hidden_layers"]:
            self.layernorm.reset_parameters()  # its gains were learned for the last block
        grid = size // self.config["patch_size"]
        self.positions = nn.Parameter(self._positions((grid, grid)).detach())
        kept = {key: value for key, value in self.config.items() if not key.startswith(("out_", "stage_"))}
        self.config = kept | {"num_hidden_layers": len(self.blocks), "image_size": size, "use_mask_token": False}
        self.requires_grad_(False)
        self.blocks[len(self.blocks) - trained_blocks :].requires_grad_(True)

    def save(self, folder: Path) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        (folder / CONFIG).write_bytes(json.dumps(self.config | {"use_mask_token": False}, indent=2).encode())
        weights = {_stored_name(key): value.half().cpu().contiguous() for key, value in self.state_dict().items()}
        save_file(weights, folder / WEIGHTS, {"format": "pt"})

    def native_input(self) -> NativeInput:
        return NativeInput.of_checkpoint(self.name)
