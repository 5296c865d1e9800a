"""Find the radiograph inside flat borders: letterboxing, collimation and frames of any shade."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

_SAMPLES, _RUN = 256, 4  # along each line; runs of samples are averaged, so that noise does not count as content
_FLAT = 0.035  # of the picture's contrast
_LETTERING = 0.1  # the share of a border's line that may hold a marker or text
_SMALLEST = 0.15  # of each side


class Crop(NamedTuple):
    """A part of a picture, in fractions from the top left."""

    left: float = 0.0
    top: float = 0.0
    right: float = 1.0
    bottom: float = 1.0

    def cut(self, picture: NDArray[np.float32]) -> NDArray[np.float32]:
        rows, columns = picture.shape[:2]
        return picture[
            round(self.top * rows) : round(self.bottom * rows), round(self.left * columns) : round(self.right * columns)
        ]


def _content_lines(lines: NDArray[np.float32], lettering: float) -> tuple[int, int]:
    """The first line that is not flat, and the one after the last."""
    places = np.linspace(0, lines.shape[1] - 1, _SAMPLES).round().astype(int).reshape(-1, _RUN)
    third, middle = len(lines) // 3, places[len(places) // 3 : len(places) - len(places) // 3]
    contrast = np.ptp(np.quantile(lines[third : len(lines) - third, middle].mean(-1), [0.05, 0.95]))

    def has_content(some: NDArray[np.float32]) -> NDArray[np.bool_]:
        runs = some[:, places].mean(-1)
        return (np.abs(runs - np.median(runs, axis=1, keepdims=True)) > _FLAT * contrast).mean(1) > lettering

    if has_content(lines[[0, -1]]).all():  # most films, and much quicker
        return 0, len(lines)
    content = np.flatnonzero(has_content(lines))
    return (int(content[0]), int(content[-1]) + 1) if len(content) else (0, len(lines))


def _peel(grey: NDArray[np.float32], bounds: tuple[int, int, int, int], lettering: float) -> tuple[int, int, int, int]:
    """Rows and columns go in turn, since a border of one shade hides that the next is flat."""
    while True:
        left, top, right, bottom = bounds
        top, bottom = [top + line for line in _content_lines(grey[top:bottom, left:right], lettering)]
        left, right = [left + line for line in _content_lines(grey[top:bottom, left:right].T, lettering)]
        if (left, top, right, bottom) == bounds:
            return bounds
        bounds = left, top, right, bottom


def find_crop(picture: NDArray[np.float32]) -> Crop:
    grey = picture if picture.ndim == 2 else picture.mean(-1)
    rows, columns = grey.shape
    # Wholly flat lines go first, so that the width of a border has no say in what counts as lettering.
    left, top, right, bottom = _peel(grey, _peel(grey, (0, 0, columns, rows), 0), _LETTERING)
    if bottom - top < _SMALLEST * rows or right - left < _SMALLEST * columns:
        return Crop()
    return Crop(left / columns, top / rows, right / columns, bottom / rows)
