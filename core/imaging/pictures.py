"""PNG and JPEG files."""

from typing import BinaryIO

import imagecodecs
import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageOps, JpegImagePlugin, PngImagePlugin

from core.imaging.colour import grey_if_colourless
from core.imaging.limits import check_dimensions
from core.imaging.radiograph import Radiograph, refusing

PNG_SIGNATURE = b"\x89PNG\r\n\x1a\n"
JPEG_SIGNATURE = b"\xff\xd8\xff"
_PNG_BIT_DEPTH = 24  # its offset in the file


def decode_picture(file: BinaryIO) -> Radiograph:
    start = file.read(_PNG_BIT_DEPTH + 1)
    file.seek(0)
    png = start.startswith(PNG_SIGNATURE)
    # The format classes read only the header and apply no size limit of their own, so ours is the one users see.
    opener = PngImagePlugin.PngImageFile if png else JpegImagePlugin.JpegImageFile
    with refusing("the picture is damaged or cut short"), opener(file) as image:
        check_dimensions(image.height, image.width)
        upright: Image.Image = ImageOps.exif_transpose(image)
        deep = upright.mode.startswith("I")
        levels = np.asarray(upright if deep or upright.mode == "L" else upright.convert("RGB")).astype(np.uint16)
        # Of 16-bit colour or grey-and-alpha, Pillow keeps the high byte. That is enough only if the top bit is used.
        if png and start[_PNG_BIT_DEPTH] == 16 and not deep and levels.max() < 128:
            levels, deep = _all_sixteen_bits(file, image.getexif()), True
    # Sixteen-bit files often use only 10 to 12 of their bits.
    white = max(int(levels.max()), 1) if deep else 255
    return Radiograph(grey_if_colourless(levels, white), straight_curve(white))


def _all_sixteen_bits(file: BinaryIO, exif: Image.Exif) -> NDArray[np.uint16]:
    file.seek(0)
    samples = imagecodecs.png_decode(file.read())
    planes = [Image.fromarray(samples[..., channel]) for channel in range(3 if samples.shape[-1] > 2 else 1)]
    for plane in planes:
        plane.getexif().update(exif)
    upright = [np.asarray(ImageOps.exif_transpose(plane)) for plane in planes]
    return np.dstack(upright) if len(upright) == 3 else upright[0]


def straight_curve(white: int) -> NDArray[np.float32]:
    return np.linspace(0, 1, white + 1, dtype=np.float32)
