"""Unusual but readable encodings give their exact values, and the rest say what is wrong."""

import struct
import zlib

import imagecodecs
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image
from pydicom import Dataset, uid
from pydicom.encaps import encapsulate

from core.imaging.files import File, read_file
from core.imaging.radiograph import Refusal, RefusalCode
from tests.core.imaging.test_same_picture import CHEST, EIGHT_BIT, compressed, table, turned_exif
from tests.support.films import convert, dataset, save, write

GREY = EIGHT_BIT[::4, ::4]
NEUTRAL = np.full_like(GREY, 128)
COLOURS = {"RGB": np.dstack([GREY] * 3), "YBR_FULL": np.dstack([GREY, NEUTRAL, NEUTRAL])}
RAMP = np.array([[0, 1, 2, 3, 4]], np.uint16)


def error(path, expected):
    """The largest difference in steps of an 8-bit scale."""
    return np.abs(read_file(path).brightness() * 255 - expected).max()


@pytest.mark.parametrize("photometric", COLOURS)
@pytest.mark.parametrize(
    "command", ["dcmcjpeg", "dcmcjpeg +el", "dcmcjpeg +pl", "dcmcjpls +in", "dcmcjpls +il", "dcmcjpls +is", "dcmcrle"]
)
def test_grey_stored_in_colour_survives_lossless_compression(photometric, command, tmp_path):
    path = write(tmp_path / "a", COLOURS[photometric], PhotometricInterpretation=photometric)
    assert np.array_equal(read_file(convert(path, command)).levels, GREY)


@pytest.mark.parametrize("command", ["dcmcjpeg +eb", "dcmcjpeg +eb +cr", "dcmcjpeg +ep", "dcmcjpeg +es"])
def test_grey_stored_in_colour_survives_lossy_compression(command, tmp_path):
    assert error(convert(write(tmp_path / "a", COLOURS["RGB"]), f"{command} +q 100"), GREY) < 2.1


@pytest.mark.parametrize("command", ["dcmcjpeg", "dcmcjpls +in"])
def test_a_colour_picture_keeps_its_colours(command, tmp_path):
    pixels = np.tile(np.array([[[200, 0, 50], [10, 90, 255]]], np.uint8), (16, 8, 1))
    assert read_file(convert(write(tmp_path / "a", pixels), command)).levels[0, :2].tolist() == [
        [200, 0, 50],
        [10, 90, 255],
    ]


@pytest.mark.parametrize("transform", [False, True])
@pytest.mark.parametrize(("held", "tagged"), [("YBR_FULL", "YBR_FULL"), ("RGB", "YBR_FULL"), ("RGB", "YBR_RCT")])
def test_grey_stored_in_colour_as_jpeg_2000(held, tagged, transform, tmp_path):
    def encode(pixels):
        return imagecodecs.jpeg2k_encode(pixels, codecformat="j2k", reversible=True, mct=transform)

    compressed(uid.JPEG2000Lossless, encode, COLOURS[held], PhotometricInterpretation=tagged)(tmp_path / "a")
    assert np.array_equal(read_file(tmp_path / "a").levels, GREY)


def test_a_faint_ybr_jpeg_is_not_taken_for_rgb(tmp_path):
    faint = GREY // 32 + 124
    compressed(uid.JPEGBaseline8Bit, lambda p: imagecodecs.jpeg8_encode(p, level=100), np.dstack([faint] * 3))(
        tmp_path / "a"
    )
    assert error(tmp_path / "a", faint) < 1.1


@pytest.mark.parametrize("command", ["dcmcjpeg", "dcmcjpeg +pl", "dcmcjpls", "dcmcjpls +pc", "dcmcrle"])
def test_eight_bits_stored_in_sixteen(command, tmp_path):
    film = read_file(convert(write(tmp_path / "a", GREY.astype(np.uint16), BitsStored=8), command))
    assert np.array_equal(film.levels, GREY - GREY.min())


@pytest.mark.parametrize(
    "tags",
    [
        {},
        {"WindowCenter": 128, "WindowWidth": 256},
        {"WindowCenter": 1000, "WindowWidth": 1800},
        {"VOILUTSequence": table(np.arange(4096).clip(200))},
    ],
)
def test_an_eight_bit_jpeg_under_a_twelve_bit_header(tags, tmp_path):
    stream = imagecodecs.jpeg8_encode(EIGHT_BIT, level=100)
    compressed(uid.JPEGBaseline8Bit, lambda _: stream, **tags)(tmp_path / "a")
    assert error(tmp_path / "a", EIGHT_BIT) < 2.1


def test_a_twelve_bit_jpeg_under_an_eight_bit_header(tmp_path):
    stream = imagecodecs.jpeg8_encode(CHEST, lossless=True, bitspersample=12)
    compressed(uid.JPEGLosslessSV1, lambda _: stream, EIGHT_BIT)(tmp_path / "a")
    assert np.array_equal(read_file(tmp_path / "a").levels, CHEST)


@settings(max_examples=40)
@given(width=st.integers(8, 15), shift=st.integers(0, 8), signed=st.booleans(), noise=st.integers(0, 0xFFFF))
def test_the_stored_bits_end_at_the_high_bit(tmp_path_factory, width, shift, signed, noise):
    shift = min(shift, 16 - width)
    numbers = np.array([[0, 1, 100, 2**width - 1]]) - signed * 2 ** (width - 1)
    field = 2**width - 1 << shift
    cells = (numbers << shift & field | noise & ~field).astype(np.uint16)
    tags = {"BitsStored": width, "HighBit": width + shift - 1, "PixelRepresentation": int(signed)}
    film = read_file(write(tmp_path_factory.mktemp("bits") / "a", cells, **tags))
    assert film.levels.tolist() == [[0, 1, 100, 2**width - 1]]


@pytest.mark.parametrize("command", ["dcmcjpeg", "dcmcjpls", "dcmcrle", "dcmconv +tb"])
def test_high_bit_fifteen_in_other_transfer_syntaxes(command, tmp_path):
    path = convert(write(tmp_path / "a", CHEST << 4, HighBit=15, WindowCenter=2048, WindowWidth=4096), command)
    assert error(path, CHEST / 4095 * 255) < 0.01


@pytest.mark.parametrize("pixels", [np.array([[0, 1, 4095]], np.uint16), np.array([[-2048, -2047, 2047]], np.int16)])
def test_a_wrong_high_bit_is_ignored(pixels, tmp_path):
    assert read_file(write(tmp_path / "a", pixels, HighBit=15)).levels.tolist() == [[0, 1, 4095]]


@pytest.mark.parametrize(("command", "tolerance"), [("dcmcjpls +pc", 0), ("dcmcjpls +en", 2)])
@pytest.mark.parametrize("bits", [6, 7])
def test_dcmtks_jpeg_ls_of_fewer_than_eight_bits(command, tolerance, bits, tmp_path):
    pixels = CHEST >> 12 - bits
    film = read_file(convert(write(tmp_path / "a", pixels, BitsStored=bits), command))
    assert np.abs(film.levels.astype(int) - pixels).max() <= tolerance


def lut(descriptor, data):
    item = Dataset()
    item.add_new("LUTDescriptor", "US", descriptor)
    item.add_new("LUTData", "OW" if isinstance(data, bytes) else "US", data)
    return [item]


@pytest.mark.parametrize("keyword", ["VOILUTSequence", "ModalityLUTSequence"])
@pytest.mark.parametrize(
    ("descriptor", "data", "expected"),
    [
        ([4, 1, 8], bytes([0, 50, 100, 200]), [0, 0, 0.25, 0.5, 1]),
        ([5, 0, 8], bytes([0, 25, 50, 100, 200, 0]), [0, 0.125, 0.25, 0.5, 1]),
        ([4, 1, 8], [0 + 50 * 256, 100 + 200 * 256], [0, 0, 0.25, 0.5, 1]),
        ([4, 1, 8], struct.pack("<4H", 0, 50, 100, 200), [0, 0, 0.25, 0.5, 1]),
        ([5, 0, 16], struct.pack("<4H", 0, 500, 1000, 2000), [0, 0.25, 0.5, 1, 1]),
        ([5, 0, 16], [0, 500, 1000, 2000], [0, 0.25, 0.5, 1, 1]),
        ([3, 0, 16], struct.pack("<4H", 0, 500, 1000, 2000), [0, 0.5, 1, 1, 1]),
    ],
)
def test_lookup_tables(keyword, descriptor, data, expected, tmp_path):
    film = read_file(write(tmp_path / "a", RAMP, **{keyword: lut(descriptor, data)}))
    assert film.brightness().tolist() == [expected]


def test_a_far_too_short_voi_table_gives_way_to_the_window(tmp_path):
    tags = {"VOILUTSequence": lut([4096, 0, 16], [9, 0]), "WindowCenter": 2.5, "WindowWidth": 3}
    assert read_file(write(tmp_path / "a", RAMP, **tags)).brightness().tolist() == [[0, 0, 0.5, 1, 1]]


@pytest.mark.parametrize("channels", [2, 3, 4])
@pytest.mark.parametrize("bits", [8, 10, 12, 14, 15])
def test_a_sixteen_bit_png_with_colour_or_alpha(bits, channels, tmp_path):
    white = 2**bits - 1
    planes = [np.array([[0, 51, white]], np.uint16)] * (3 if channels > 2 else 1)
    alpha = [np.full((1, 3), 65535, np.uint16)] * (channels - len(planes))
    (tmp_path / "a").write_bytes(imagecodecs.png_encode(np.dstack(planes + alpha)))
    assert read_file(tmp_path / "a").brightness()[0] == pytest.approx([0, 51 / white, 1])


def test_a_sixteen_bit_colour_png_follows_its_exif_rotation(tmp_path):
    content = imagecodecs.png_encode(np.dstack([np.array([[1, 2, 3]], np.uint16)] * 3))
    chunk = b"eXIf" + turned_exif().tobytes()[6:]
    exif = struct.pack(">I", len(chunk) - 4) + chunk + struct.pack(">I", zlib.crc32(chunk))
    (tmp_path / "a").write_bytes(content[:33] + exif + content[33:])
    assert read_file(tmp_path / "a").levels.tolist() == [[1], [2], [3]]


SHADES = EIGHT_BIT[..., None] / 255
TINTS = {
    "blue": SHADES * (0.7, 0.85, 1),
    "sepia": SHADES * (1, 0.89, 0.7),
    "green": SHADES * (0.8, 1, 0.8),
    "blue base": SHADES * 0.8 + (0, 0.08, 0.2),
    "blue in the mid tones": SHADES ** (1.3, 1, 0.7),
}


@pytest.mark.parametrize("format", ["PNG", "JPEG"])
@pytest.mark.parametrize("tint", TINTS)
def test_a_tinted_scan_is_grey(tint, format, tmp_path):
    Image.fromarray(np.rint(TINTS[tint] * 255).astype(np.uint8)).save(tmp_path / "a", format)
    brightness = read_file(tmp_path / "a").brightness()
    assert brightness.shape == CHEST.shape
    assert np.corrcoef(brightness.ravel(), CHEST.ravel())[0, 1] > 0.995


@pytest.mark.parametrize(
    "colours",
    [
        np.dstack([SHADES, SHADES[::-1], SHADES[:, ::-1]]),
        (3 * SHADES - (0, 1, 2)).clip(0, 1),
        np.vstack([TINTS["blue"][:260], TINTS["sepia"][260:]]),
        TINTS["blue"][::16, ::16],
    ],
    ids=["unrelated channels", "heat map", "two hues", "thumbnail"],
)
def test_other_colour_pictures_stay_in_colour(colours, tmp_path):
    Image.fromarray(np.rint(colours * 255).astype(np.uint8)).save(tmp_path / "a", "PNG")
    assert read_file(tmp_path / "a").levels.shape == colours.shape


@pytest.mark.parametrize(
    ("tags", "code", "cause"),
    [
        ({"BitsStored": 17}, "invalid_tag", "BitsStored is 17, and it must lie between 1 and BitsAllocated, 16"),
        ({"PixelRepresentation": None}, "invalid_tag", "it gives no PixelRepresentation"),
        ({"BitsAllocated": 12}, "unsupported", "BitsAllocated is 12, and Hilum reads 1, 8, 16, 32 or 64"),
        ({"PhotometricInterpretation": "CMYK"}, "unsupported", "PhotometricInterpretation is CMYK"),
        ({"PhotometricInterpretation": "PALETTE COLOR"}, "invalid_tag", "palette tables are missing"),
        ({"Rows": 2}, "damaged", "PixelData holds 10 bytes, and Rows, Columns and BitsAllocated need 20"),
        ({"NumberOfFrames": 2}, "over_limit", "it has 2 frames"),
        ({"NumberOfFrames": 2, "Modality": "US"}, "other_modality", "Modality US"),
        (
            {"ModalityLUTSequence": lut([4096, 0, 16], [9, 0])},
            "invalid_tag",
            "ModalityLUTSequence has 2 entries, and LUTDescriptor declares 4,096",
        ),
    ],
)
def test_a_refusal_has_a_code_and_names_the_tag(tags, code, cause, tmp_path):
    with pytest.raises(Refusal, match=cause) as raised:
        File("a", write(tmp_path / "a", RAMP, **tags)).read()
    assert raised.value.code == code


def test_a_valid_file_in_another_transfer_syntax_is_not_called_damaged(tmp_path):
    data = dataset(RAMP, PixelData=encapsulate([b"video!"]))
    data.file_meta.TransferSyntaxUID = uid.MPEG2MPML
    with pytest.raises(Refusal, match=r"^its TransferSyntaxUID is MPEG2 Main .* does not decode") as raised:
        File("a", save(tmp_path / "a", data)).read()
    assert raised.value.code is RefusalCode.UNSUPPORTED
