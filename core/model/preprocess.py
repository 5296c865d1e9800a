"""Picture to encoder input. Training and inference share this code, and its settings travel in the bundle."""

from typing import Literal

import numpy as np
import torch
from numpy.typing import NDArray
from PIL import Image
from torch import Tensor

from core.documents import Document
from core.model.framing import Crop, find_crop

Floats = NDArray[np.float32]
_QUANTILES = np.linspace(0, 1, 33)


class Preprocessing(Document):
    size: int
    # "equalise" and "standardise" are for radiographs; "encoder" is the encoder's own mean and deviation.
    grey_scale: Literal["equalise", "standardise", "encoder"]
    mean: tuple[float, float, float] = (0.0, 0.0, 0.0)
    std: tuple[float, float, float] = (1.0, 1.0, 1.0)
    crop_borders: bool = False


def squash(picture: NDArray[np.generic], size: int) -> Floats:
    """(H, W) or (H, W, 3) to (channels, size, size). No anatomy is cropped: apices and angles lie at the edges."""
    planes = [picture] if picture.ndim == 2 else list(np.moveaxis(picture, -1, 0))
    images = (Image.fromarray(np.ascontiguousarray(plane, dtype=np.float32)) for plane in planes)
    resized = [image.resize((size, size), Image.Resampling.BICUBIC, reducing_gap=2.0) for image in images]
    return np.stack([np.asarray(image) for image in resized])


def framed(picture: Floats, settings: Preprocessing, size: int | None = None) -> tuple[Floats, Crop]:
    """The squashed planes that the encoder sees, and the part of the picture that they show."""
    frame = find_crop(picture) if settings.crop_borders else Crop()
    return squash(frame.cut(picture), size or settings.size), frame


def equalise(planes: Floats) -> Floats:
    """Replace grey values by their rank in the centre of the film, which no window or gamma changes."""
    margin = planes.shape[-1] // 10
    levels = np.quantile(planes[:, margin:-margin, margin:-margin], _QUANTILES)
    # The ramp keeps the levels strictly rising where a flat region repeats one value.
    levels += _QUANTILES * 1e-5
    return np.interp(planes, levels, _QUANTILES).astype(np.float32)


def to_input(planes: Floats, settings: Preprocessing) -> Tensor:
    """Squashed planes in 0..1 to a (3, size, size) tensor."""
    if settings.grey_scale == "encoder":
        mean, std = torch.tensor([settings.mean, settings.std])[..., None, None]
        return (torch.from_numpy(planes) - mean) / std
    pixels = torch.from_numpy(equalise(planes) if settings.grey_scale == "equalise" else planes)
    return ((pixels - pixels.mean()) / (pixels.std() + 1e-6)).expand(3, -1, -1)
