"""Tell a grey film that is stored in colour from a colour picture."""

import numpy as np
from numpy.typing import NDArray

from core.imaging.limits import MIN_SIDE

# Shares of white, averaged over the picture.
_GREY_TOLERANCE = 0.03
_MAX_TINT = 0.25
_TINT_TOLERANCE = 0.01
_SAMPLES_A_SIDE = 200
_LUMINANCE = np.array([0.299, 0.587, 0.114], np.float32)


def grey_if_colourless(levels: NDArray[np.uint16], white: int) -> NDArray[np.uint16]:
    if levels.ndim == 2:
        return levels
    if is_grey(levels, white):
        return np.ascontiguousarray(levels[..., 1])
    # A tint may clip any one channel, and luminance is what JPEG keeps best.
    return np.rint(levels @ _LUMINANCE).astype(np.uint16) if _is_tinted(levels, white) else levels


def is_grey(levels: NDArray[np.generic], white: int) -> bool:
    """A grey film saved as RGB is still grey, also with JPEG noise or a small coloured marker."""
    return bool(np.ptp(levels[::4, ::4], axis=-1).mean() < _GREY_TOLERANCE * white)


def _is_tinted(levels: NDArray[np.uint16], white: int) -> bool:
    """A scan of blue or sepia film has one hue: red and blue rise with green, and hold nothing else."""
    # Thumbnails, such as those of a natural-image data set, often have one hue, and are never films.
    if min(levels.shape[:2]) < MIN_SIDE:
        return False
    step = max(max(levels.shape[:2]) // _SAMPLES_A_SIDE, 1)
    pixels = levels[::step, ::step].reshape(-1, 3) / white
    if np.ptp(pixels, axis=1).mean() > _MAX_TINT or pixels.std(0).min() < _GREY_TOLERANCE:
        return False
    powers = np.vander(pixels[:, 1], 4)
    unexplained = pixels[:, ::2] - powers @ np.linalg.lstsq(powers, pixels[:, ::2])[0]
    return bool(np.abs(unexplained).mean() < _TINT_TOLERANCE and np.corrcoef(pixels.T).min() > 0.9)
