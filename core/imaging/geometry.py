"""Which pixels are anatomy, and which way up they go."""

from typing import NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw
from pydicom import Dataset
from scipy import ndimage

from core.imaging.radiograph import Shutter
from core.imaging.tags import numbers, values

Mask = NDArray[np.bool_]
_Value = TypeVar("_Value", bound=np.generic)
_SAMPLED_SIDE = 256
_HIDDEN_SHARE = 0.03  # of the picture. Less than this is the soft edge of a collimator


def anatomy_mask(dataset: Dataset, stored: NDArray[np.generic]) -> Mask | None:
    """False on padding and behind the display shutter; None where the whole picture counts."""
    masks = [mask for mask in (_unpadded(dataset, stored), *_shutters(dataset, stored.shape)) if mask is not None]
    if not masks:
        return None
    mask = np.logical_and.reduce(masks)
    # Some devices write a shutter of zeros to mean that there is none.
    return mask if mask.mean() > 0.02 else None


def judge_shutter(dataset: Dataset, stored: NDArray[np.generic], mask: Mask) -> Shutter:
    """Whether the display shutter hides anatomy. `mask` is the picture's `anatomy_mask`.

    Behind a collimator a picture is even, or paler than any anatomy. Hidden anatomy has the greys of what is shown.
    """
    if not (openings := _shutters(dataset, stored.shape)):
        return Shutter.NONE
    step = max(stored.shape) // _SAMPLED_SIDE + 1
    sample = stored[::step, ::step].astype(np.float64)
    hidden = sample[~np.logical_and.reduce(openings)[::step, ::step]]
    shown = sample[mask[::step, ::step]]
    if not hidden.size or not shown.size:
        return Shutter.NONE
    low, high = np.percentile(shown, [2, 98])
    alike = hidden[(low < hidden) & (hidden < high)]
    if alike.size < _HIDDEN_SHARE * sample.size or np.ptp(np.percentile(alike, [10, 90])) < 0.1 * (high - low):
        return Shutter.OVER_BORDER
    return Shutter.OVER_ANATOMY


def bounds(mask: Mask) -> tuple[slice, slice]:
    rows, columns = np.flatnonzero(mask.any(1)), np.flatnonzero(mask.any(0))
    return slice(rows[0], rows[-1] + 1), slice(columns[0], columns[-1] + 1)


def _unpadded(dataset: Dataset, stored: NDArray[np.generic]) -> Mask | None:
    limits = numbers(dataset, "PixelPaddingValue")
    if not limits:
        return None
    limits += numbers(dataset, "PixelPaddingRangeLimit")
    if stored.dtype.kind == "i":
        limits = [limit - 2**16 if limit >= 2**15 else limit for limit in limits]
    padding = np.greater_equal(stored, min(limits)) & np.less_equal(stored, max(limits))
    if not padding.any():
        return None
    # Anatomy may reach the padding value too, so only what touches the edge is padding.
    regions, _ = ndimage.label(padding)
    edge = np.unique(np.concatenate([regions[0], regions[-1], regions[:, 0], regions[:, -1]]))
    return ~np.isin(regions, edge[edge > 0])


def _shutters(dataset: Dataset, shape: tuple[int, ...]) -> list[Mask]:
    """PS3.3 C.7.6.11. Its coordinates are (row, column) and start at 1."""
    masks = []
    for kind in values(dataset, "ShutterShape"):
        opening = Image.new("1", (shape[1], shape[0]))
        draw = ImageDraw.Draw(opening)
        sides = ("LeftVertical", "UpperHorizontal", "RightVertical", "LowerHorizontal")
        box = [edge - 1 for side in sides for edge in numbers(dataset, f"Shutter{side}Edge")]
        circle = numbers(dataset, "CenterOfCircularShutter") + numbers(dataset, "RadiusOfCircularShutter")
        corners = numbers(dataset, "VerticesOfThePolygonalShutter")
        if kind == "RECTANGULAR" and len(box) == 4 and box[0] < box[2] and box[1] < box[3]:
            draw.rectangle(box, fill=1)
        elif kind == "CIRCULAR" and len(circle) == 3 and 0 < circle[2] < 2 * max(shape):
            draw.circle((circle[1] - 1, circle[0] - 1), circle[2], fill=1)
        elif kind == "POLYGONAL" and len(corners) >= 6:
            draw.polygon([(x - 1, y - 1) for y, x in zip(corners[::2], corners[1::2], strict=False)], fill=1)
        else:
            continue
        masks.append(np.array(opening))
    return masks


class Turn(NamedTuple):
    """Swap the axes, and then reverse either."""

    swapped: bool = False
    upside_down: bool = False
    reversed_rows: bool = False
    notes: tuple[str, ...] = ()

    def apply(self, picture: NDArray[_Value]) -> NDArray[_Value]:
        picture = picture.swapaxes(0, 1) if self.swapped else picture
        return np.ascontiguousarray(picture[:: -1 if self.upside_down else 1, :: -1 if self.reversed_rows else 1])


def upright_turn(dataset: Dataset) -> Turn:
    """What puts the feet down and the patient's left on the right."""
    directions = [str(direction)[:1].upper() for direction in values(dataset, "PatientOrientation")]
    if len(directions) != 2 or sorted(letter in "HF" for letter in directions) != [False, True]:
        return Turn()
    swapped = directions[0] in "HF"
    across, down = directions[::-1] if swapped else directions
    upside_down = down == "H"
    # A lateral may face either way, so it is only ever rotated.
    reversed_rows = across == "R" if across in "LR" else swapped != upside_down
    if not (swapped or upside_down or reversed_rows):
        return Turn()
    verb = "Mirrored" if swapped ^ upside_down ^ reversed_rows else "Rotated"
    note = f"{verb} to follow PatientOrientation {'/'.join(directions)}. Check the side marker."
    return Turn(swapped, upside_down, reversed_rows, (note,))
