"""The picture that a reader sees, which holds more than the model's."""

import numpy as np
from numpy.typing import NDArray
from PIL import Image
from scipy import ndimage

from core.imaging.limits import MAX_PIXELS
from core.imaging.radiograph import Radiograph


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
