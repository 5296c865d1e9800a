"""Stored values to brightness: modality LUT, one VOI transform, then polarity (DICOM PS3.3 C.11).

The steps run on the range of stored values and not on the picture, which is a hundred times less work.
"""

import numpy as np
from numpy.typing import NDArray
from pydicom import Dataset
from pydicom.pixels.processing import apply_windowing

from core.imaging.radiograph import Refusal, RefusalCode
from core.imaging.tags import little_endian, number, numbers, text, values

Curve = NDArray[np.float64]


def brightness_curve(dataset: Dataset, stored: NDArray[np.generic]) -> NDArray[np.float32]:
    modality = _modality_values(dataset, stored)
    curve = _voi_table(dataset, modality)
    if curve is None:
        curve = _window(dataset, modality)
    # A window that misses the picture altogether is as good as none.
    if curve is None or np.ptp(curve.clip(0, 1)) == 0:
        curve = _stretch(modality)
    # MONOCHROME1 and INVERSE say the same thing, so a file with both is inverted once (C.8.11.3.1.2).
    inverted = text(dataset, "PhotometricInterpretation") == "MONOCHROME1"
    inverted |= text(dataset, "PresentationLUTShape").upper() == "INVERSE"
    shown = curve.clip(0, 1)
    curve = (curve - shown.min()) / (np.ptp(shown) or 1)
    return (1 - curve if inverted else curve).astype(np.float32)


def _stretch(curve: Curve) -> Curve:
    return (curve - curve.min()) / (np.ptp(curve) or 1)


def _look_up(dataset: Dataset, keyword: str, inputs: NDArray[np.generic]) -> Curve | None:
    """Apply a sequence's first LUT, if any. pydicom would trust the declared depth and length, which often err."""
    items = values(dataset, keyword)
    if not items or len(descriptor := numbers(items[0], "LUTDescriptor")) != 3:
        return None
    if not (data := values(items[0], "LUTData")):
        return None
    length, first, depth = int(descriptor[0]) % 2**16 or 2**16, int(descriptor[1]), descriptor[2]
    if isinstance(data[0], bytes):
        table = np.frombuffer(data[0], "<u2" if little_endian(dataset) else ">u2", len(data[0]) // 2)
    else:
        table = np.array(data).astype(np.uint16)
    # Entries of 8 bits may lie two to a word (C.11.2.1.1).
    if depth <= 8 and len(table) < length - 1 <= 2 * len(table) <= length + 1:
        table = table.astype("<u2").view(np.uint8)
    index = (inputs.astype(np.int64) - first).clip(0, length - 1)
    # Writers that cannot fit 65,536 entries, or count from 1, leave out the last.
    if index.max() > len(table) or not len(table):
        cause = f"the LUTData of its {keyword} has {len(table):,} entries, and LUTDescriptor declares {length:,}"
        raise Refusal(RefusalCode.INVALID_TAG, cause)
    return table.take(index, mode="clip").astype(np.float64)


def _modality_values(dataset: Dataset, stored: NDArray[np.generic]) -> Curve:
    if (mapped := _look_up(dataset, "ModalityLUTSequence", stored)) is not None:
        return mapped
    return stored.astype(np.float64) * (number(dataset, "RescaleSlope") or 1) + number(dataset, "RescaleIntercept")


def _voi_table(dataset: Dataset, modality: Curve) -> Curve | None:
    try:
        mapped = _look_up(dataset, "VOILUTSequence", np.rint(modality))
    except Refusal:
        return None  # unlike a modality LUT it only sets the contrast, which a window or the full range can do
    return None if mapped is None else _stretch(mapped)


def _window(dataset: Dataset, modality: Curve) -> Curve | None:
    pairs = zip(numbers(dataset, "WindowCenter"), numbers(dataset, "WindowWidth"), strict=False)
    function = text(dataset, "VOILUTFunction").upper()
    narrowest = 0 if function in ("SIGMOID", "LINEAR_EXACT") else 1
    centre, width = next(((centre, width) for centre, width in pairs if width > narrowest), (0, 0))
    if not width:
        return None
    if function == "SIGMOID":
        # A bare data set, because pydicom mirrors its output range when the rescale slope is negative.
        bare = Dataset()
        bare.WindowCenter, bare.WindowWidth, bare.VOILUTFunction = centre, width, function
        bare.PhotometricInterpretation, bare.BitsStored, bare.PixelRepresentation = "MONOCHROME2", 1, 0
        return apply_windowing(modality, bare)
    # C.11.2.1.2.1, without the clipping that pydicom's version adds.
    return (modality - centre + narrowest / 2) / (width - narrowest) + 0.5
