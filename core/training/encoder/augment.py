"""Random changes to a training film."""

import math
from functools import cache

import numpy as np
import torch
from PIL import Image, ImageDraw
from scipy.ndimage import gaussian_filter
from torch import Tensor
from torch.nn import functional

from core.cases.case import Box
from core.model.preprocess import Floats

_RASTER = 4  # pixels to a patch, when an outline is drawn


def random_affine(rng: np.random.Generator) -> Tensor:
    """A (2, 3) map from output to input coordinates, both in -1..1."""
    angle = math.radians(rng.uniform(-7, 7))
    scale_x, scale_y = rng.triangular(0.82, 0.96, 1.24) * rng.uniform(0.92, 1.08, 2)
    shift_x, shift_y = rng.uniform(-0.07, 0.07, 2)
    cos, sin = math.cos(angle), math.sin(angle)
    return torch.tensor([[scale_x * cos, -scale_x * sin, shift_x], [scale_y * sin, scale_y * cos, shift_y]]).float()


def _resample(planes: Tensor, affine: Tensor, padding: str) -> Tensor:
    grid = functional.affine_grid(affine[None], [1, *planes.shape], align_corners=False)
    return functional.grid_sample(planes[None], grid, "bicubic", padding, align_corners=False)[0]


def warp(planes: Floats, affine: Tensor, rng: np.random.Generator) -> Floats:
    """What comes into view is the film's edge drawn out, or one shade, as from a tilted collimator."""
    shade = rng.choice([0.0, rng.random()])
    padding = "border" if rng.random() < 0.6 else "zeros"
    return (_resample(torch.from_numpy(planes) - shade, affine, padding) + shade).numpy()


def vary_processing(planes: Floats, rng: np.random.Generator) -> Floats:
    """Imitate other detectors and post-processing: sharpness, local contrast, noise, window and gamma."""
    scale, darkest, brightest = planes.shape[-1] / 280, planes.min(), planes.max()
    fine, coarse = ((0, sigma * scale, sigma * scale) for sigma in (1, rng.uniform(5, 16)))
    planes = planes + rng.triangular(-0.9, 0, 1.2) * (planes - gaussian_filter(planes, fine))
    planes = planes + rng.triangular(-0.25, 0, 1.0) * (planes - gaussian_filter(planes, coarse, truncate=2))
    planes += rng.normal(0, 0.012 * scale * rng.random() ** 3, planes.shape)
    low, high = np.quantile(planes[:, ::4, ::4], [0.1 * rng.random() ** 3, 1 - 0.15 * rng.random() ** 3])
    windowed = np.clip((planes - low) / (high - low + 1e-6), 0, 1) ** math.exp(rng.uniform(-0.35, 0.35))
    # Reading does not stretch a dim picture, so neither may training.
    return (darkest + (brightest - darkest) * windowed).astype(np.float32)


def coarsen(planes: Floats, rng: np.random.Generator) -> Floats:
    """Imitate a small export or oblong pixels: fewer rows, columns or both, which are dropped or averaged."""
    image, shape = torch.from_numpy(planes)[None], planes.shape[1:]
    shares = rng.uniform(0.42, 0.8) ** np.array([(1, 0), (0, 1), (1, 1)])[rng.integers(3)]
    size = [round(side * share) for side, share in zip(shape, shares, strict=True)]
    if rng.random() < 0.5:
        # Without antialiasing this picks lines out. "nearest" would too, but its uneven steps bend every edge.
        image = functional.interpolate(image, size, mode="bicubic")
    else:
        image = functional.interpolate(image, size, mode="bilinear", antialias=True)
    return functional.interpolate(image, shape, mode="bicubic")[0].numpy()


def paste_nodule(planes: Floats, rng: np.random.Generator) -> tuple[Floats, Box]:
    """Add the shadow of a soft-tissue ball to a dark part of a lung field."""
    size = planes.shape[-1]
    xs = 0.5 + rng.choice([-1, 1], 12) * rng.uniform(0.1, 0.31, 12)
    ys = rng.uniform(0.22, 0.64, 12)
    brightness = gaussian_filter(planes[0], 4)[(ys * size).astype(int), (xs * size).astype(int)]
    chosen = np.argsort(brightness)[rng.integers(5)]
    x, y, radius = xs[chosen], ys[chosen], math.exp(rng.uniform(math.log(0.011), math.log(0.045)))
    rows, columns = np.mgrid[:size, :size] / size
    bearing = np.arctan2(rows - y, columns - x)
    outline = 1 + sum(rng.uniform(0, 0.25 / n) * np.cos(n * bearing + rng.uniform(0, 7)) for n in (2, 3, 4, 5))
    depth = np.sqrt(np.clip(1 - (np.hypot(rows - y, columns - x) / (radius * outline)) ** 2, 0, None))
    contrast = np.ptp(np.quantile(planes[0, size // 5 : -size // 5, size // 5 : -size // 5], [0.05, 0.95]))
    shadow = gaussian_filter(depth, rng.uniform(0.6, 1.4)) * contrast * rng.uniform(0.6, 1.3) * (0.11 + 4 * radius)
    return (planes + shadow).astype(np.float32), Box("", x - radius, y - radius, 2 * radius, 2 * radius)


@cache
def patch_centres(grid: int) -> Tensor:
    """(x, y) of each patch in reading order, in -1..1."""
    axis = (torch.arange(grid) + 0.5) / grid * 2 - 1
    return torch.cartesian_prod(axis, axis).flip(-1)


def _offsets(box: Box, grid: int, affine: Tensor) -> Tensor:
    """(patches, 2): from the box's centre to each patch of the warped film. At 1 a patch just touches the box."""
    places = (patch_centres(grid) @ affine[:, :2].T + affine[:, 2] + 1) / 2
    half = torch.tensor([box.width, box.height]).float() / 2
    return (places - torch.tensor([box.x, box.y]).float() - half) / (half + 0.5 / grid)


def _covered(box: Box, grid: int, affine: Tensor) -> Tensor:
    """The share of each patch of the warped film that lies in the box's outline."""
    corners = (torch.tensor(box.outline) * 2 - 1 - affine[:, 2]) @ affine[:, :2].inverse().T
    side = grid * _RASTER
    mask = Image.new("F", (side, side))
    ImageDraw.Draw(mask).polygon(((corners + 1) / 2 * side - 0.5).flatten().tolist(), 1.0, 1.0)
    return torch.tensor(np.asarray(mask.reduce(_RASTER))).flatten()


def patches_in_box(box: Box, grid: int, affine: Tensor) -> Tensor:
    """Which patches of the warped film touch the box."""
    return (_offsets(box, grid, affine).abs() < 1).all(1)


def box_core(box: Box, grid: int, affine: Tensor) -> Tensor:
    """For each patch, how much of the finding it shows: by the outline, or else 1 at the box's centre and 0 outside."""
    if len(box.outline) > 2:
        return _covered(box, grid, affine)
    return (-2 * _offsets(box, grid, affine).square().sum(1)).exp() * patches_in_box(box, grid, affine)


def choose_patches(grid: int, fraction: float, needed: Tensor, rng: np.random.Generator) -> Tensor:
    """A random set of patches that favours the thorax over the corners and the abdomen."""
    x, y = patch_centres(grid).T
    preference = -1.6 * ((x / 0.85) ** 4 + ((y + 0.05) / 0.8) ** 4).clamp(max=1.6)
    scores = preference + torch.from_numpy(rng.gumbel(size=grid * grid)) + 100 * needed
    return scores.topk(round(fraction * grid * grid)).indices
