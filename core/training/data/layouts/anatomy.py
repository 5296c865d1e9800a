"""Frontals with masks of the lungs and the heart."""

from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from core.model.anatomy import HEART, LEFT_LUNG, RIGHT_LUNG
from core.training.data.layouts.tables import read_rows


class MaskedFilm(NamedTuple):
    path: Path
    mask_path: Path
    split: str

    def mask(self) -> NDArray[np.uint8]:
        """The class of each pixel."""
        with Image.open(self.mask_path) as image:
            return np.asarray(image)


def read_masked_films(folder: Path) -> list[MaskedFilm]:
    return [
        MaskedFilm(folder / "images" / row["file"], (folder / "masks" / row["file"]).with_suffix(".png"), row["split"])
        for row in read_rows(folder / "images.csv", "file", "split")
    ]


def true_ratio(mask: NDArray[np.uint8]) -> float:
    """The heart's width over that of both lungs."""
    heart, lungs = (np.flatnonzero(np.isin(mask, parts).any(0)) for parts in ([HEART], [RIGHT_LUNG, LEFT_LUNG]))
    return float((np.ptp(heart) + 1) / (np.ptp(lungs) + 1))
