"""Find the lungs and the heart on a frontal film, and measure the cardiothoracic ratio."""

import math
from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn
from torch.nn import functional

from core.model.framing import Crop

BACKGROUND, RIGHT_LUNG, LEFT_LUNG, HEART = range(4)  # the patient's right and left
_HIDDEN_WIDTH = 96
PIXELS_TO_A_PATCH = 7  # along each side
_SMALLEST_LUNG = 0.3  # of the other one's area. A smaller one is mostly opaque, and its side of the heart is a guess
_BESIDE = (0.015, 0.05)  # how far from a border of the heart its contrast is read, in widths of the film
_BORDER_ROWS = (0.3, 0.7)  # of the heart's height. Above and below, it meets the vessels and the diaphragm
_LEAST_CERTAINTY = 0.88
_LEAST_CONTRAST = 0.3  # across a border that can be seen, in standard deviations of the encoder's input
_PLAUSIBLE = (0.25, 0.85)
_RATIO_SCALE = 0.03  # the change of the ratio that makes one logit: about the error of a measurement

Profile = NDArray[np.float32]


class Span(NamedTuple):
    """A horizontal line, in fractions of the part of the film that the model read."""

    start: float
    end: float
    height: float


class Anatomy(NamedTuple):
    lungs: Crop  # the bounds of both
    midline: float
    heart: Span | None = None  # both are None where a border is hidden
    chest: Span | None = None

    @property
    def ratio(self) -> float | None:
        if self.heart is None or self.chest is None:
            return None
        return (self.heart.end - self.heart.start) / (self.chest.end - self.chest.start)


class AnatomyHead(nn.Module):
    """From an encoder's early features, (films, patches, width), to logits of (films, 4 classes, rows, columns)."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.norm = nn.LayerNorm(width)
        self.narrow = nn.Conv2d(width, _HIDDEN_WIDTH, 1)
        # Wide enough to tell the heart from another bright shape by where the lungs are.
        self.surroundings = nn.Conv2d(_HIDDEN_WIDTH, _HIDDEN_WIDTH, 3, padding=3, dilation=3)
        self.neighbours = nn.Conv2d(_HIDDEN_WIDTH, _HIDDEN_WIDTH, 3, padding=1)
        self.paint = nn.Conv2d(_HIDDEN_WIDTH, 4 * PIXELS_TO_A_PATCH**2, 3, padding=1)

    def forward(self, early: Tensor) -> Tensor:
        patches = self.norm(early).mT.unflatten(-1, (math.isqrt(early.shape[1]), -1))
        hidden = functional.gelu(self.narrow(patches))
        for layer in (self.surroundings, self.neighbours):
            hidden = hidden + functional.gelu(layer(hidden))
        return functional.pixel_shuffle(self.paint(hidden), PIXELS_TO_A_PATCH)


def _extent(profile: Profile) -> tuple[float, float] | None:
    """Where the longest stretch above one half starts and ends, as fractions, between pixel centres."""
    padded = np.pad(profile, 1)
    crossings = np.flatnonzero(np.diff(padded > 0.5)).reshape(-1, 2)
    if not len(crossings):
        return None
    before = crossings[np.diff(crossings).argmax()]
    start, end = (before - 0.5 + (0.5 - padded[before]) / (padded[before + 1] - padded[before])) / len(profile)
    return float(start), float(end)


def _bounds(mask: Profile) -> Crop | None:
    across, down = _extent(mask.max(0)), _extent(mask.max(1))
    return Crop(across[0], down[0], across[1], down[1]) if across and down else None


def _height_at(mask: Profile, x: float) -> float:
    """The height at which the mask reaches out to `x`."""
    column = int(x * mask.shape[1])
    near = mask[:, max(0, column - 2) : column + 3].sum(1) ** 2
    return float((near * (np.arange(len(near)) + 0.5)).sum() / (near.sum() + 1e-9) / len(near))


def border_contrast(grey: Profile, heart: Profile, lung: Profile, outward: int) -> float:
    """How much darker the lung is just outside the heart than the heart just inside. It is 0 with no lung beside it."""
    rows = np.flatnonzero(heart.max(1) > 0.5)
    rows = rows[slice(*(round(share * len(rows)) for share in _BORDER_ROWS))][:, None]
    columns = np.where(heart[rows[:, 0]] > 0.5, outward * np.arange(heart.shape[1]), -np.inf).max(1)
    steps = outward * np.arange(*(math.ceil(share * heart.shape[1]) for share in _BESIDE))
    edge = (outward * columns).astype(int)[:, None]
    inner, outer = ((edge + way * steps).clip(0, grey.shape[1] - 1) for way in (-1, 1))
    # A large heart comes so near the chest wall that the lung beside it is only a narrow strip.
    darkest = np.where(lung[rows, outer] > 0.5, grey[rows, outer], np.inf).min(1)
    contrasts = np.maximum(grey[rows, inner].mean(1) - darkest, 0)
    return float(np.median(contrasts)) if len(contrasts) else 0.0


def certainty(mask: Profile) -> float:
    """1 for a mask with a sharp edge, and less the more of it is in doubt."""
    return float((mask**2).sum() / mask.sum())


def _borders_show(masks: Profile, grey: Profile) -> bool:
    smaller, larger = sorted(masks[[RIGHT_LUNG, LEFT_LUNG]].sum((1, 2)))
    sides = (RIGHT_LUNG, -1), (LEFT_LUNG, 1)
    return bool(
        smaller >= _SMALLEST_LUNG * larger
        and min(map(certainty, masks[RIGHT_LUNG:])) >= _LEAST_CERTAINTY
        and min(border_contrast(grey, masks[HEART], masks[lung], outward) for lung, outward in sides) >= _LEAST_CONTRAST
    )


def soft_masks(logits: Tensor) -> Tensor:
    """Each class's probability, smoothed so that a few stray pixels cannot move a border."""
    return functional.avg_pool2d(logits, 3, 1, 1, count_include_pad=False).softmax(-3)


def measure(masks: Tensor, pixels: Tensor) -> Anatomy | None:
    """From one film's `soft_masks` and the encoder's input. None where the two lungs were not found."""
    found = masks.numpy()
    right, left, heart = (_bounds(found[part]) for part in (RIGHT_LUNG, LEFT_LUNG, HEART))
    if right is None or left is None or right.left >= left.left:
        return None
    lungs = Crop(right.left, min(right.top, left.top), left.right, max(right.bottom, left.bottom))
    anatomy = Anatomy(lungs, (lungs.left + lungs.right) / 2)
    grey = functional.adaptive_avg_pool2d(pixels[:1], masks.shape[-1])[0].numpy()
    if heart is None or not _borders_show(found, grey):
        return anatomy
    heart_height = (_height_at(found[HEART], heart.left) + _height_at(found[HEART], heart.right)) / 2
    chest_height = (_height_at(found[RIGHT_LUNG], lungs.left) + _height_at(found[LEFT_LUNG], lungs.right)) / 2
    measured = anatomy._replace(
        heart=Span(heart.left, heart.right, heart_height), chest=Span(lungs.left, lungs.right, chest_height)
    )
    return measured if _PLAUSIBLE[0] < (measured.ratio or 0) < _PLAUSIBLE[1] else anatomy


def thorax(masks: Tensor, grid: int) -> Tensor:
    """(grid, grid): the patches in or beside the rib cage. It runs on downwards, since fluid hides a lung's base."""
    lungs = functional.adaptive_max_pool2d(masks[[RIGHT_LUNG, LEFT_LUNG]].sum(0, keepdim=True), grid)[0] > 0.5
    below = lungs.cummax(0).values
    between = below.cummax(1).values & below.flip(1).cummax(1).values.flip(1)
    return functional.max_pool2d(between[None].float(), (1, 3), 1, (0, 1))[0].bool()


def ratio_of(value: float, threshold: float) -> float:
    """The ratio that gives a measured sign this value."""
    return threshold + _RATIO_SCALE * float(torch.tensor(value, dtype=torch.float64).logit(1e-6))


def ratio_logit(ratio: float | None, threshold: float) -> float:
    """The logit of the sign "the ratio is above `threshold`", or NaN without a ratio."""
    return torch.nan if ratio is None else (ratio - threshold) / _RATIO_SCALE
