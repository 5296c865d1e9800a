"""The picture that a reader sees, which holds more than the model's."""

from itertools import count
from math import ceil
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from PIL import Image
from scipy import ndimage

from core.imaging.limits import MAX_PIXELS
from core.imaging.radiograph import Radiograph

# The first pictures of two views fit in 1 MB together.
FIRST_PICTURE_BYTES = 450_000


class Picture(NamedTuple):
    """Brightness in even steps: 0 stands for `darkest`, and the type's highest value for `brightest`."""

    values: NDArray[np.uint8] | NDArray[np.uint16]
    darkest: float  # 0..1 spans the file's window
    brightest: float
    step: int  # each value is the mean of this many pixels across and down
    film_shape: tuple[int, ...]

    @property
    def is_full(self) -> bool:
        return self.values.dtype == np.uint16


def full_picture(radiograph: Radiograph) -> Picture:
    """Every pixel and grey level, also those that the file's window hides."""
    return _full(display_levels(radiograph), radiograph.curve)


def first_picture(radiograph: Radiograph) -> Picture:
    """Something to look at while the full picture travels. A small film needs no stand-in."""
    levels = display_levels(radiograph)
    if levels.nbytes <= FIRST_PICTURE_BYTES:
        return _full(levels, radiograph.curve)
    rows, columns = levels.shape
    step = next(each for each in count(1) if ceil(rows / each) * ceil(columns / each) <= FIRST_PICTURE_BYTES)
    windowed = np.rint(radiograph.curve.clip(0, 1) * 255).astype(np.uint8)[levels]
    return Picture(np.asarray(Image.fromarray(windowed).reduce(step)), 0, 1, step, levels.shape)


def _full(levels: NDArray[np.uint16], curve: NDArray[np.float32]) -> Picture:
    darkest, brightest = min(float(curve.min()), 0), max(float(curve.max()), 1)
    table = np.rint((curve.astype(np.float64) - darkest) / (brightest - darkest) * 65535).astype(np.uint16)
    return Picture(table[levels], darkest, brightest, 1, levels.shape)


def display_levels(radiograph: Radiograph) -> NDArray[np.uint16]:
    """Grey levels for `radiograph.curve`, with the overlay drawn in. They cover the same field as `levels`.

    A pixel is as large as `header.spacing_mm` says. Where there is no spacing, it is square.
    """
    levels, overlay = radiograph.levels, radiograph.overlay
    if levels.ndim == 3:
        levels = levels.mean(-1).astype(np.uint16)
    if radiograph.header.spacing_mm is None and radiograph.pixel_aspect != 1:
        size = _square_size(levels.shape, radiograph.pixel_aspect)
        stretched = Image.fromarray(levels.astype(np.float32)).resize(size, Image.Resampling.BILINEAR)
        levels = np.rint(np.asarray(stretched)).astype(np.uint16)
        if overlay is not None:
            overlay = np.asarray(Image.fromarray(overlay).resize(size, Image.Resampling.NEAREST))
    if overlay is not None:
        levels = levels.copy()
        # A dark rim keeps a white mark legible on bone.
        levels[ndimage.maximum_filter(overlay, 3)] = radiograph.curve.argmin()
        levels[overlay] = radiograph.curve.argmax()
    return levels


def _square_size(shape: tuple[int, ...], aspect: float) -> tuple[int, int]:
    """Width and height. One side grows, so that no detail is lost."""
    height, width = shape[0] * max(aspect, 1), shape[1] / min(aspect, 1)
    scale = min((MAX_PIXELS / (height * width)) ** 0.5, 1)
    return max(round(width * scale), 1), max(round(height * scale), 1)
