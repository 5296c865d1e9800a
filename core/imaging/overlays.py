"""Overlay planes (DICOM PS3.3 C.9), which can hold a film's only side marker."""

import numpy as np
from numpy.typing import NDArray
from pydicom import Dataset
from pydicom.pixels import unpack_bits
from scipy import ndimage

from core.imaging.geometry import Mask
from core.imaging.limits import MAX_PIXELS
from core.imaging.tags import little_endian, number, numbers, values

_GROUPS = range(0x6000, 0x6020, 2)
_ROWS, _COLUMNS, _ORIGIN, _BITS_ALLOCATED, _BIT_POSITION, _DATA = 0x10, 0x11, 0x50, 0x100, 0x102, 0x3000
_WORD_GAP = 0.03  # of the picture's side: closer marks belong together


def read_overlay(dataset: Dataset, cells: NDArray[np.generic]) -> tuple[Mask | None, tuple[str, ...]]:
    """All planes as one mask of the picture's size, and a note for each plane that cannot be shown."""
    overlay, notes = np.zeros(cells.shape[:2], bool), []
    for group in _GROUPS:
        base = group << 16
        if base + _ROWS not in dataset:
            continue
        if values(dataset, base + _DATA):
            try:
                _paste(overlay, _plane(dataset, base), numbers(dataset, base + _ORIGIN))
            except ValueError as error:
                notes.append(f"Overlay {group:04X} is not shown: {error}. It may hold a side marker.")
        elif number(dataset, base + _BITS_ALLOCATED) > 1 and cells.ndim == 2 and cells.dtype.kind != "f":
            # Before 2004 a plane could lie in an unused bit of the pixels.
            bit = int(number(dataset, base + _BIT_POSITION))
            if 0 <= bit < 8 * cells.itemsize and not 0 <= number(dataset, "HighBit") - bit < number(
                dataset, "BitsStored"
            ):
                overlay |= (np.right_shift(cells, bit) & 1).astype(bool)
    return overlay if overlay.any() else None, tuple(notes)


def _plane(dataset: Dataset, base: int) -> Mask:
    """The first frame. pydicom's `overlay_array` unpacks every frame, and ignores the byte order."""
    rows, columns = int(number(dataset, base + _ROWS)), int(number(dataset, base + _COLUMNS))
    data = values(dataset, base + _DATA)[0]
    bits = 8 * len(data) if isinstance(data, bytes) else 0
    if min(rows, columns) < 1 or rows * columns > min(bits, MAX_PIXELS):
        raise ValueError(f"OverlayData holds {bits:,} bits for a plane of {columns:,} x {rows:,}")
    data = data[: 2 * -(-rows * columns // 16)]
    if dataset[base + _DATA].VR == "OW" and not little_endian(dataset):
        data = np.frombuffer(data, np.uint16).byteswap().tobytes()
    return np.asarray(unpack_bits(data))[: rows * columns].reshape(rows, columns).astype(bool)


def _paste(overlay: Mask, plane: Mask, origin: list[float]) -> None:
    """The origin is (row, column), starts at 1, and may lie outside the picture."""
    top, left = (int(side) - 1 for side in (origin if len(origin) == 2 else (1, 1)))
    plane, target = plane[max(-top, 0) :, max(-left, 0) :], overlay[max(top, 0) :, max(left, 0) :]
    rows, columns = np.minimum(plane.shape, target.shape)
    target[:rows, :columns] |= plane[:rows, :columns]


def crop_overlay(overlay: Mask, window: tuple[slice, slice]) -> tuple[Mask, tuple[str, ...]]:
    """Markers often lie in the border that is cropped away. Those slide to the nearest place inside."""
    cropped = overlay[window].copy()
    if cropped.sum() == overlay.sum():
        return cropped, ()
    cropped[:], moved = False, False
    words, _ = ndimage.label(ndimage.maximum_filter(overlay, 1 + int(_WORD_GAP * max(overlay.shape))))
    words[~overlay] = 0
    inside = np.bincount(words[window].ravel(), minlength=words.max() + 1)
    for label, box in enumerate(ndimage.find_objects(words), 1):
        word = words[box] == label
        corner = np.array([side.start - frame.start for side, frame in zip(box, window, strict=True)])
        room = np.subtract(cropped.shape, word.shape)
        if 2 * inside[label] < word.sum() and room.min() >= 0:
            corner, moved = corner.clip(0, room), True
        _paste(cropped, word, (corner + 1).tolist())
    return cropped, ("Overlay marks in the cropped border were moved to the picture's edge.",) if moved else ()
