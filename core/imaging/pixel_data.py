"""A data set's pixel data as an array of stored values."""

import numpy as np
from numpy.typing import NDArray
from pydicom import Dataset, uid
from pydicom.encaps import get_frame
from pydicom.pixels import pixel_array
from pydicom.pixels.utils import get_expected_length

from core.imaging import codecs
from core.imaging.radiograph import Refusal, RefusalCode, refusing
from core.imaging.tags import number, text, values

_SYNTAX_BY_ENCODING: dict[object, uid.UID] = {
    (True, True): uid.ImplicitVRLittleEndian,
    (False, True): uid.ExplicitVRLittleEndian,
    (False, False): uid.ExplicitVRBigEndian,
}
# Spectral selection and progressive JPEG are retired, so pydicom has no decoder for them. The codec is the same.
_RETIRED_JPEG = ("1.2.840.10008.1.2.4.53", "1.2.840.10008.1.2.4.55")
# Where a sender offers several, the first is chosen: plain before compressed, and lossy last.
TRANSFER_SYNTAXES = (
    uid.ExplicitVRLittleEndian, uid.ImplicitVRLittleEndian, uid.ExplicitVRBigEndian, uid.DeflatedExplicitVRLittleEndian,
    uid.JPEGLSLossless, uid.JPEGLosslessSV1, uid.JPEGLossless, uid.JPEG2000Lossless, uid.HTJ2KLossless,
    uid.HTJ2KLosslessRPCL, uid.RLELossless, uid.JPEGLSNearLossless, uid.JPEG2000, uid.HTJ2K, uid.JPEGExtended12Bit,
    uid.JPEGBaseline8Bit, *_RETIRED_JPEG,
)  # fmt: skip
_PHOTOMETRIC = (
    "MONOCHROME1", "MONOCHROME2", "PALETTE COLOR", "RGB", "YBR_FULL", "YBR_FULL_422", "YBR_ICT", "YBR_RCT",
    "YBR_PARTIAL_420", "YBR_PARTIAL_422",
)  # fmt: skip


def read_cells(dataset: Dataset) -> NDArray[np.generic]:
    """The decoded pixels with all their allocated bits. Tags that the stream contradicts are corrected in place."""
    syntax = _transfer_syntax(dataset)
    _check_description(dataset)
    dataset.pop("NumberOfFrames", None)  # it has been held to 1, or is invalid
    with refusing(f"its pixel data ({syntax.name}) is damaged, cut short or cannot be decoded"):
        if syntax in codecs.FRAMED_SYNTAXES:
            _follow_stream(dataset, syntax)
        elif not syntax.is_compressed and "PixelData" in dataset:
            _check_length(dataset)
        plugin = codecs.PLUGIN if codecs.is_available(syntax) else ""
        return pixel_array(dataset, index=0, decoding_plugin=plugin, correct_unused_bits=False)


def stored_values(dataset: Dataset, cells: NDArray[np.generic]) -> NDArray[np.generic]:
    """The BitsStored bits that end at HighBit (PS3.5 8.1.1)."""
    width, high_bit = int(number(dataset, "BitsStored")), int(number(dataset, "HighBit"))
    if cells.dtype.kind == "f" or not 0 < width < 8 * cells.itemsize:
        return cells
    lowest = _bit_field(cells, width - 1, width)
    # Some devices write HighBit 15 and still fill the low bits, which the empty high bits give away.
    if width <= high_bit < 8 * cells.itemsize and np.right_shift(cells, width).any() and (lowest != cells).any():
        return _bit_field(cells, high_bit, width)
    # These streams state their own depth, which is more reliable than BitsStored.
    self_describing = (*uid.JPEG2000TransferSyntaxes, *uid.JPEGLSTransferSyntaxes)
    return cells if dataset.file_meta.TransferSyntaxUID in self_describing else lowest


def _bit_field(cells: NDArray[np.generic], high_bit: int, width: int) -> NDArray[np.generic]:
    """Shifting up and down again also extends the sign."""
    size = 8 * cells.itemsize
    return np.right_shift(np.left_shift(cells, size - 1 - high_bit), size - width)


def _transfer_syntax(dataset: Dataset) -> uid.UID:
    syntax = uid.UID(text(dataset.file_meta, "TransferSyntaxUID") or _SYNTAX_BY_ENCODING[dataset.original_encoding])
    if syntax in _RETIRED_JPEG:
        syntax = uid.JPEGExtended12Bit
    if syntax not in TRANSFER_SYNTAXES:
        cause = f"its TransferSyntaxUID is {syntax.name[:80]}, which Hilum does not decode. Export it uncompressed"
        raise Refusal(RefusalCode.UNSUPPORTED, cause)
    dataset.file_meta.add_new("TransferSyntaxUID", "UI", syntax)
    return syntax


def _check_description(dataset: Dataset) -> None:
    needed = ["SamplesPerPixel", "PhotometricInterpretation", "BitsAllocated"]
    for keyword in needed + (["BitsStored", "PixelRepresentation"] if "PixelData" in dataset else []):
        if not values(dataset, keyword):
            raise Refusal(RefusalCode.INVALID_TAG, f"it gives no {keyword}, without which pixels cannot be decoded")
    if (photometric := text(dataset, "PhotometricInterpretation")) not in _PHOTOMETRIC:
        cause = f"PhotometricInterpretation is {photometric[:16]}, and Hilum reads grey, palette, RGB and YBR pictures"
        raise Refusal(RefusalCode.UNSUPPORTED, cause)
    allocated, stored = number(dataset, "BitsAllocated"), number(dataset, "BitsStored")
    if allocated not in (1, 8, 16, 32, 64):
        cause = f"BitsAllocated is {allocated:g}, and Hilum reads 1, 8, 16, 32 or 64"
        raise Refusal(RefusalCode.UNSUPPORTED, cause)
    if "PixelData" in dataset and not 1 <= stored <= allocated:
        cause = f"BitsStored is {stored:g}, and it must lie between 1 and BitsAllocated, {allocated:g}"
        raise Refusal(RefusalCode.INVALID_TAG, cause)


def _check_length(dataset: Dataset) -> None:
    held, needed = len(dataset.PixelData or b""), get_expected_length(dataset)
    if held < needed:
        cause = f"it is cut short: PixelData holds {held:,} bytes, and Rows, Columns and BitsAllocated need {needed:,}"
        raise Refusal(RefusalCode.DAMAGED, cause)


def _follow_stream(dataset: Dataset, syntax: uid.UID) -> None:
    frame = codecs.frame_header(get_frame(dataset.PixelData, 0, number_of_frames=1))
    # The codec allocates what the stream asks for, and only the header's size has been held to the limit.
    if frame.shape != (declared := (dataset.Rows, dataset.Columns, dataset.SamplesPerPixel)):
        cause = f"it is damaged: Rows, Columns and SamplesPerPixel are {declared}, and its stream holds {frame.shape}"
        raise Refusal(RefusalCode.DAMAGED, cause)
    if frame.precision > dataset.BitsAllocated:
        dataset.BitsAllocated, dataset.BitsStored, dataset.HighBit = 16, frame.precision, frame.precision - 1
    elif syntax in uid.JPEGTransferSyntaxes and frame.precision <= 8 < dataset.BitsStored:
        # A converter reduced the picture to 8 bits and left the tags, which describe values that are gone.
        dataset.pop("VOILUTSequence", None)
        if number(dataset, "WindowCenter") > 255:
            del dataset.WindowCenter
