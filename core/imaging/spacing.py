"""The size and shape of a pixel (DICOM PS3.3 10.7)."""

import math

from pydicom import Dataset

from core.imaging.radiograph import SpacingKind
from core.imaging.tags import numbers, text

Pair = tuple[float, float]
_PLACEHOLDER = (1.0, 1.0)
_MAX_ASPECT = 8


def spacing_mm(dataset: Dataset) -> tuple[Pair | None, SpacingKind]:
    stated = _pair(dataset, "PixelSpacing")
    if stated and text(dataset, "PixelSpacingCalibrationType").upper() in ("GEOMETRY", "FIDUCIAL"):
        return stated, SpacingKind.CALIBRATED
    at_detector = (_pair(dataset, keyword) for keyword in ("ImagerPixelSpacing", "NominalScannedPixelSpacing"))
    detector = next((pair for pair in at_detector if pair not in (None, _PLACEHOLDER)), None)
    if stated == _PLACEHOLDER:
        stated = None
    if not detector:
        return stated, SpacingKind.UNKNOWN
    if not stated:
        return detector, SpacingKind.DETECTOR
    ratios = [side / other for side, other in zip(stated, detector, strict=True)]
    if all(math.isclose(ratio, 1, rel_tol=0.005) for ratio in ratios):
        return stated, SpacingKind.DETECTOR
    # Correcting for magnification makes a pixel somewhat smaller. Otherwise one tag is wrong, and nothing says which.
    if all(0.5 <= ratio < 1 for ratio in ratios):
        return stated, SpacingKind.CALIBRATED
    return None, SpacingKind.UNKNOWN


def pixel_aspect(dataset: Dataset) -> float:
    """A pixel's height over its width. PixelAspectRatio is for files that give no spacing (C.7.6.3.1.7)."""
    if spacing := spacing_mm(dataset)[0]:
        return spacing[0] / spacing[1]
    ratio = numbers(dataset, "PixelAspectRatio")
    if len(ratio) == 2 and 0 < max(ratio) <= _MAX_ASPECT * min(ratio):
        return ratio[0] / ratio[1]
    return 1.0


def _pair(dataset: Dataset, keyword: str) -> Pair | None:
    sides = numbers(dataset, keyword)
    return (sides[0], sides[1]) if len(sides) == 2 and all(0.01 <= side <= 5 for side in sides) else None
