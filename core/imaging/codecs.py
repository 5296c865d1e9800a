"""A pydicom decoder plug-in for the JPEG family, on imagecodecs.

pydicom's own plug-ins offer 12-bit JPEG only under the GPL, and GDCM aborts the process on some damaged streams.
"""

import re
import struct
from collections.abc import Callable
from typing import NamedTuple

import imagecodecs
import numpy as np
from numpy.typing import NDArray
from pydicom import uid
from pydicom.pixels import get_decoder
from pydicom.pixels.decoders.base import DecodeRunner

from core.imaging.colour import is_grey

PLUGIN = "imagecodecs"
FRAMED_SYNTAXES = (*uid.JPEGTransferSyntaxes, *uid.JPEGLSTransferSyntaxes)  # those that `frame_header` reads
_END_OF_IMAGE = b"\xff\xd9"
_START_OF_SCAN = b"\xff\xda"
_JPEG_LS_PRESETS = b"\xff\xf8"
_SEGMENT = re.compile(rb"\xff([\xc0-\xcf\xda-\xfe])")
_START_OF_FRAME = {*range(0xC0, 0xD0), 0xF7} - {0xC4, 0xC8, 0xCC}
_START_OF_LOSSLESS_FRAME = 0xC3

Pixels = NDArray[np.generic]


class FrameHeader(NamedTuple):
    shape: tuple[int, int, int]  # rows, columns, samples
    precision: int
    marker: int


def frame_header(stream: bytes) -> FrameHeader:
    """What a JPEG or JPEG-LS stream says of itself (ITU T.81 B.2.2)."""
    position = 0
    while segment := _SEGMENT.search(stream, position):
        length, precision, rows, columns, samples = struct.unpack_from(">HBHHB", stream, segment.end())
        if (marker := segment[1][0]) in _START_OF_FRAME:
            return FrameHeader((rows, columns, samples), precision, marker)
        position = segment.end() + length
    raise ValueError("the stream has no frame header")


def _jpeg(stream: bytes, runner: DecodeRunner) -> Pixels:
    if runner.samples_per_pixel == 1:
        return imagecodecs.jpeg8_decode(stream)
    frame = frame_header(stream)
    unconverted = imagecodecs.jpeg8_decode(stream, colorspace="RGB", outcolorspace="RGB")
    # libjpeg cannot convert a lossless stream's colours, and takes any unmarked lossy stream for YBR.
    if frame.marker == _START_OF_LOSSLESS_FRAME or _is_grey_rgb(unconverted):
        return unconverted
    runner.set_option("photometric_interpretation", "RGB")
    return imagecodecs.jpeg8_decode(stream)


def _jpeg_ls(stream: bytes, _: DecodeRunner) -> Pixels:
    try:
        return imagecodecs.jpegls_decode(stream)
    except imagecodecs.JpeglsError:
        if (precision := frame_header(stream).precision) >= 8:
            raise
        return imagecodecs.jpegls_decode(_with_dcmtk_thresholds(stream, precision))


def _with_dcmtk_thresholds(stream: bytes, precision: int) -> bytes:
    """Below 8 bits, dcmtk's default thresholds are not those of ITU T.87 C.2.4.1.1.1, and it does not state them."""
    scan = stream.index(_START_OF_SCAN)
    near = stream[scan + 5 + 2 * stream[scan + 4]]
    presets = struct.pack(">HB5H", 13, 1, 2**precision - 1, 2 + 3 * near, 3 + 5 * near, 4 + 7 * near, 64)
    return stream[:scan] + _JPEG_LS_PRESETS + presets + stream[scan:]


def _jpeg_2000(stream: bytes, runner: DecodeRunner) -> Pixels:
    shape = (runner.rows, runner.columns, *([runner.samples_per_pixel] if runner.samples_per_pixel > 1 else []))
    kind, size = "i" if runner.get_option("j2k_is_signed") else "u", 1 if runner.get_option("j2k_precision") <= 8 else 2
    # Decoding into an array of the header's size stops a stream that claims to be far larger.
    pixels = np.empty(shape, dtype=f"{kind}{size}")
    imagecodecs.jpeg2k_decode(stream, out=pixels)
    return pixels


def _is_grey_rgb(pixels: Pixels) -> bool:
    """A faint grey picture in YBR has three close channels too, but the last two are flat."""
    contrast = pixels[::4, ::4].std((0, 1))
    return is_grey(pixels, int(pixels.max())) and bool(2 * contrast.min() >= contrast.max())


_CODECS: dict[str, Callable[[bytes, DecodeRunner], Pixels]] = {
    **dict.fromkeys(uid.JPEGTransferSyntaxes, _jpeg),
    **dict.fromkeys(uid.JPEGLSTransferSyntaxes, _jpeg_ls),
    **dict.fromkeys(
        [uid.JPEG2000Lossless, uid.JPEG2000, uid.HTJ2KLossless, uid.HTJ2KLosslessRPCL, uid.HTJ2K], _jpeg_2000
    ),
}
DECODER_DEPENDENCIES = dict.fromkeys(_CODECS, (PLUGIN,))


def is_available(syntax: str) -> bool:
    return syntax in _CODECS


def decode_frame(stream: bytes, runner: DecodeRunner) -> bytes:
    if _END_OF_IMAGE not in stream[-64:] and not stream.rstrip(b"\0\xff").endswith(_END_OF_IMAGE):
        raise ValueError("the compressed stream is cut short")
    pixels = _CODECS[runner.transfer_syntax](stream, runner)
    if runner.samples_per_pixel > 1:
        runner.set_option("planar_configuration", 0)
        # pydicom converts what is still YBR_FULL. Three equal channels are RGB, whatever the header says.
        if not runner.photometric_interpretation.startswith("YBR_FULL") or _is_grey_rgb(pixels):
            runner.set_option("photometric_interpretation", "RGB")
    return pixels.astype(f"{pixels.dtype.kind}{runner.bits_allocated // 8}", copy=False).tobytes()


for _syntax in _CODECS:
    get_decoder(_syntax).add_plugin(PLUGIN, (__name__, "decode_frame"))
