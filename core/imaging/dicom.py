"""DICOM files: recognise, parse and decode."""

import hashlib
import logging
import warnings
import zlib
from dataclasses import replace
from io import BytesIO
from typing import BinaryIO

import numpy as np
import pydicom
from numpy.typing import NDArray
from pydicom import Dataset, uid
from pydicom.filereader import read_dataset
from pydicom.pixels.processing import apply_color_lut

from core.imaging import geometry, tags
from core.imaging.age import age_notes
from core.imaging.colour import grey_if_colourless
from core.imaging.grey_scale import brightness_curve
from core.imaging.header import objection, read_header
from core.imaging.limits import check_dimensions, check_file_size
from core.imaging.overlays import crop_overlay, read_overlay
from core.imaging.pictures import straight_curve
from core.imaging.pixel_data import read_cells, stored_values
from core.imaging.radiograph import Header, Radiograph, Refusal, RefusalCode, Shutter, refusing
from core.imaging.rejections import RejectionNote, read_rejection
from core.imaging.spacing import pixel_aspect

# pydicom quotes invalid values in its warnings, and those can be patient data.
warnings.filterwarnings("ignore", module="pydicom")
logging.getLogger("pydicom").disabled = True
for _name in ("pydicom.pixels.decoders.base", "pydicom.pixels.utils"):
    logging.getLogger(_name).disabled = True

_PREAMBLE = 128
_LEVELS = 2**16


def looks_like_dicom(start: bytes) -> bool:
    """A file without a preamble starts with a low tag of group 0002 or 0008."""
    bare = (start[:2] in (b"\x02\x00", b"\x08\x00") and start[3:4] == b"\x00") or start[:3] == b"\x00\x08\x00"
    return start[_PREAMBLE : _PREAMBLE + 4] == b"DICM" or bare


def _check_inflated_size(file: BinaryIO) -> None:
    """pydicom inflates a deflated file whole, so measure it first."""
    file.seek(_PREAMBLE)
    if file.read(4) != b"DICM":
        file.seek(0)
    meta = read_dataset(file, False, True, stop_when=lambda tag, _vr, _length: tag.group != 2)
    if meta.get("TransferSyntaxUID") == uid.DeflatedExplicitVRLittleEndian:
        inflater, size = zlib.decompressobj(-zlib.MAX_WBITS), 0
        while chunk := file.read(2**13):
            size += len(inflater.decompress(chunk))
            check_file_size(size)
    file.seek(0)


def _parse(file: BinaryIO, pixels: bool) -> Dataset:
    with refusing("the DICOM file is damaged or cut short"):
        _check_inflated_size(file)
        return pydicom.dcmread(file, force=True, stop_before_pixels=not pixels)


def _checked_header(file: BinaryIO) -> Dataset:
    dataset = _parse(file, pixels=False)
    if rejection := read_rejection(dataset):
        raise RejectionNote(rejection)
    rows, columns, frames, samples = (
        int(tags.number(dataset, keyword)) for keyword in ("Rows", "Columns", "NumberOfFrames", "SamplesPerPixel")
    )
    # Some objects, such as spectra, give Rows and Columns for something other than pixels.
    if (kind := _other_kind(dataset)) and not (rows and columns and _has_pixels(_parse(file, pixels=True))):
        raise Refusal(RefusalCode.OTHER_DICOM_OBJECT, f"it is {kind}, not an image")
    if not rows or not columns:
        raise Refusal(RefusalCode.DAMAGED, "the DICOM file is damaged or cut short: it gives no Rows and Columns")
    if frames > 1 and (refusal := objection(dataset)):
        raise refusal
    if samples > 3:
        raise Refusal(RefusalCode.UNSUPPORTED, f"SamplesPerPixel is {samples}, and a picture has 1 or 3")
    check_dimensions(rows, columns, frames)
    return dataset


def _other_kind(dataset: Dataset) -> str:
    """The class of an object that need not hold a picture."""
    kind = uid.UID(tags.text(dataset, "SOPClassUID") or tags.text(dataset.file_meta, "MediaStorageSOPClassUID"))
    if kind.type == "SOP Class" and "Image" not in kind.name:
        return f"a DICOM {kind.name.removesuffix(' Storage')} object"
    # A UID that was cut short looks private too, but then nothing follows it.
    if kind.is_valid and not kind.type and "SOPInstanceUID" in dataset:
        return f"a private DICOM object (SOPClassUID {kind})"
    return ""


def _has_pixels(dataset: Dataset) -> bool:
    return any(keyword in dataset for keyword in ("PixelData", "FloatPixelData", "DoubleFloatPixelData"))


def peek_dicom(file: BinaryIO) -> Header:
    return read_header(_checked_header(file))


def peek_objection(file: BinaryIO) -> Refusal | None:
    return objection(_checked_header(file))


def pixel_digest(file: BinaryIO) -> str:
    """Of the stored values, so it is the same in every lossless encoding and whatever the other tags say."""
    _checked_header(file)
    dataset = _parse(file, pixels=True)
    stored = stored_values(dataset, read_cells(dataset))
    digest = hashlib.sha256(repr(stored.shape).encode())
    digest.update(np.ascontiguousarray(stored, "<f4").data)
    return digest.hexdigest()


def without_shutter(file: BinaryIO) -> bytes:
    """A copy of the file in which no display shutter hides any of the picture."""
    dataset, copy = _parse(file, pixels=True), BytesIO()
    dataset.pop("ShutterShape", None)
    with refusing("its tags cannot be written again", RefusalCode.INVALID_TAG):
        pydicom.dcmwrite(copy, dataset)
    return copy.getvalue()


def decode_dicom(file: BinaryIO) -> Radiograph:
    _checked_header(file)
    dataset = _parse(file, pixels=True)
    if not _has_pixels(dataset):
        raise Refusal(RefusalCode.DAMAGED, "it has no pixel data: the file is only a header, or it is cut short")
    cells = read_cells(dataset)
    overlay, notes = read_overlay(dataset, cells)
    stored = stored_values(dataset, cells)
    if tags.text(dataset, "PhotometricInterpretation") == "PALETTE COLOR":
        with refusing("it is PALETTE COLOR, and its palette tables are missing or invalid", RefusalCode.INVALID_TAG):
            stored = apply_color_lut(stored, dataset)[..., :3]
    with refusing("its LUT, window, padding or shutter tags hold invalid values", RefusalCode.INVALID_TAG):
        mask = geometry.anatomy_mask(dataset, stored) if stored.ndim == 2 else None
        shutter = Shutter.NONE if mask is None else geometry.judge_shutter(dataset, stored, mask)
        if mask is not None:
            window = geometry.bounds(mask)
            stored, mask = stored[window], mask[window]
            if overlay is not None:
                overlay, moved = crop_overlay(overlay, window)
                notes += moved
        levels, curve = _colour(stored) if stored.ndim == 3 else _grey(dataset, stored, mask)
    turn, aspect = geometry.upright_turn(dataset), pixel_aspect(dataset)
    header = replace(read_header(dataset), shutter=shutter)
    if turn.swapped:
        header, aspect = replace(header, spacing_mm=header.spacing_mm and header.spacing_mm[::-1]), 1 / aspect
    refusal = objection(dataset)
    return Radiograph(
        turn.apply(levels),
        curve,
        header,
        objection=refusal.cause if refusal else "",
        objection_code=refusal.code if refusal else None,
        notes=turn.notes + notes + age_notes(dataset),
        overlay=None if overlay is None else turn.apply(overlay),
        pixel_aspect=aspect,
    )


def _colour(stored: NDArray[np.generic]) -> tuple[NDArray[np.uint16], NDArray[np.float32]]:
    levels = (stored.astype(np.uint32) >> max(8 * stored.itemsize - 16, 0)).astype(np.uint16)
    white = max(int(levels.max()), 255)
    return grey_if_colourless(levels, white), straight_curve(white)


def _grey(
    dataset: Dataset, stored: NDArray[np.generic], mask: geometry.Mask | None
) -> tuple[NDArray[np.uint16], NDArray[np.float32]]:
    anatomy = stored if mask is None else stored[mask]
    low, high = anatomy.min().item(), anatomy.max().item()
    if stored.dtype.kind != "f" and stored.itemsize <= 2:
        # Unsigned subtraction wraps round, which is right for signed pixels too.
        levels, scale = stored.astype(np.uint16) - np.uint16(low % _LEVELS), np.arange(low, high + 1)
    else:
        if not np.isfinite([low, high]).all():
            raise Refusal(RefusalCode.DAMAGED, "its pixel values are not all finite numbers")
        levels = np.rint((stored.astype(np.float64) - low) * ((_LEVELS - 1) / (high - low or 1))).astype(np.uint16)
        scale = np.linspace(low, high, _LEVELS)
    curve = brightness_curve(dataset, scale)
    if not np.isfinite(curve).all():
        raise Refusal(RefusalCode.INVALID_TAG, "its RescaleSlope, RescaleIntercept or window makes values overflow")
    if mask is not None:
        levels[~mask] = curve.argmin()
    return levels, curve
