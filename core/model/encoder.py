"""What every image encoder gives."""

from abc import ABC, abstractmethod
from pathlib import Path
from typing import NamedTuple

import torch
from torch import Tensor, nn

from core.model.text_encoder import TextEncoder


class Features(NamedTuple):
    summary: Tensor  # (batch, summary width)
    patches: Tensor  # (batch, patches, patch width)
    early: Tensor  # the same shape, from an earlier layer where the encoder offers one

    def on(self, device: torch.device | str) -> "Features":
        return Features(*(part.to(device) for part in self))

    def in_full_precision(self) -> "Features":
        """Films differ in the last digits of their features, so the heads must not work in half precision."""
        return Features(*(part.float() for part in self))


class NativeInput(NamedTuple):
    """The size, mean and deviation that a checkpoint was trained with."""

    size: int
    mean: tuple[float, float, float]
    std: tuple[float, float, float]

    @classmethod
    def of_checkpoint(cls, name: str) -> "NativeInput":
        from transformers import AutoImageProcessor

        processor = AutoImageProcessor.from_pretrained(name)
        size = getattr(processor, "crop_size", None) or processor.size
        return cls(size["height"], tuple(processor.image_mean), tuple(processor.image_std))


class Encoder(nn.Module, ABC):
    @abstractmethod
    def forward(self, pixels: Tensor, keep: Tensor | None = None) -> Features:
        """`keep` holds the indices of the patches to read; dropping the others speeds up fine-tuning."""

    @abstractmethod
    def save(self, folder: Path) -> None:
        """Write half-precision weights in the library's own format, which its later versions keep reading."""

    @abstractmethod
    def native_input(self) -> NativeInput: ...

    def early_features(self, pixels: Tensor) -> Tensor:
        """`Features.early` alone, which may cost less."""
        return self(pixels).early

    def aligned_text_encoder(self) -> TextEncoder | None:
        """The text tower that shares a space with `summary`, if the checkpoint has one."""
        return None
