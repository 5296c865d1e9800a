"""The viewer shows overlays and square pixels, and the model sees neither change."""

from random import Random

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pydicom.pixels import pack_bits

from core.imaging import display
from core.imaging.display import display_levels
from core.imaging.files import File, read_file
from core.imaging.radiograph import Refusal, RefusalCode
from core.imaging.studies import same_picture
from tests.core.imaging.test_same_picture import table
from tests.support.films import convert, dataset, save, write

PIXELS = np.arange(48, dtype=np.uint16).reshape(6, 8)
LETTER = np.array([[1, 0], [1, 0], [1, 1]], np.uint8)


def marked(path, planes, pixels=PIXELS, **tags):
    """Each plane is a dictionary of element numbers, which amend those of LETTER at the top left."""
    data = dataset(pixels, **tags)
    defaults = {0x10: 3, 0x11: 2, 0x50: [1, 1], 0x100: 1, 0x102: 0, 0x3000: pack_bits(LETTER)}
    for number, plane in enumerate(planes):
        for element, value in (defaults | plane).items():
            if value is not None:
                data.add_new((0x6000 + 2 * number, element), {0x50: "SS", 0x3000: "OW"}.get(element, "US"), value)
    return save(path, data)


def marks(film):
    return np.argwhere(film.overlay).tolist()


def test_an_overlay_is_white_with_a_dark_rim_and_hidden_from_the_model(tmp_path):
    film = read_file(marked(tmp_path / "a", [{0x50: [2, 3]}]))
    assert display_levels(film)[:, :6].tolist() == [
        [0, 0, 0, 0, 4, 5],
        [8, 0, 47, 0, 12, 13],
        [16, 0, 47, 0, 0, 21],
        [24, 0, 47, 47, 0, 29],
        [32, 0, 0, 0, 0, 37],
        [40, 41, 42, 43, 44, 45],
    ]
    assert np.array_equal(film.brightness(), read_file(write(tmp_path / "b", PIXELS)).brightness())


def test_an_overlay_is_white_on_an_inverted_film(tmp_path):
    film = read_file(marked(tmp_path / "a", [{}], PhotometricInterpretation="MONOCHROME1"))
    assert film.curve[display_levels(film)][1, :2].tolist() == [1, 0]


@pytest.mark.parametrize(
    ("planes", "tags", "expected"),
    [
        ([{}, {0x50: [5, 8]}], {}, [[0, 0], [1, 0], [2, 0], [2, 1], [4, 7], [5, 7]]),
        ([{0x50: [-1, 0]}], {}, [[0, 0]]),
        ([{0x50: None}], {"PatientOrientation": ["R", "F"]}, [[0, 7], [1, 7], [2, 6], [2, 7]]),
        ([{}], {"PatientOrientation": ["F", "L"]}, [[0, 0], [0, 1], [0, 2], [1, 2]]),
    ],
)
def test_an_overlay_keeps_its_place_on_the_anatomy(planes, tags, expected, tmp_path):
    assert marks(read_file(marked(tmp_path / "a", planes, **tags))) == expected


@pytest.mark.parametrize("command", ["dcmconv +tb", "dcmconv +ti", "dcmcjpeg"])
def test_an_overlay_in_other_transfer_syntaxes(command, tmp_path):
    assert marks(read_file(convert(marked(tmp_path / "a", [{}]), command))) == [[0, 0], [1, 0], [2, 0], [2, 1]]


def test_an_overlay_in_an_unused_bit_of_the_pixels(tmp_path):
    pixels = PIXELS.copy()
    pixels[1, 2] |= 1 << 14
    film = read_file(marked(tmp_path / "a", [{0x10: 6, 0x11: 8, 0x100: 16, 0x102: 14, 0x3000: None}], pixels))
    assert marks(film) == [[1, 2]]
    assert np.array_equal(film.levels, PIXELS)


@pytest.mark.parametrize(("origin", "corner", "moved"), [([31, 41], (10, 20), False), ([3, 91], (0, 58), True)])
def test_a_marker_behind_the_shutter_is_not_cropped_away(origin, corner, moved, tmp_path):
    edges = {"LeftVertical": 21, "RightVertical": 80, "UpperHorizontal": 21, "LowerHorizontal": 80}
    tags = {"ShutterShape": "RECTANGULAR"} | {f"Shutter{side}Edge": edge for side, edge in edges.items()}
    film = read_file(marked(tmp_path / "a", [{0x50: origin}], np.eye(100, dtype=np.uint16), **tags))
    assert marks(film) == (np.argwhere(LETTER) + corner).tolist()
    assert ["moved" in note for note in film.notes] == [True] * moved


def test_a_copy_with_a_marker_is_no_duplicate(tmp_path):
    bare, first, second = (read_file(marked(tmp_path / "a", planes)) for planes in ([], [{}], [{}]))
    assert (same_picture(bare, first), same_picture(first, second)) == (False, True)


@pytest.fixture(scope="module")
def full_header(tmp_path_factory):
    tags = {"ShutterShape": "CIRCULAR", "CenterOfCircularShutter": [4, 5], "RadiusOfCircularShutter": 2}
    tags |= {"PixelAspectRatio": [2, 1], "VOILUTSequence": table(range(48)), "PatientBirthDate": "19600131"}
    path = marked(tmp_path_factory.mktemp("full") / "a", [{}, {0x100: 16, 0x102: 14, 0x3000: None}], **tags)
    return path, path.read_bytes()


@settings(max_examples=300)
@given(seed=st.integers(0, 2**32))
def test_an_altered_header_gives_a_picture_to_show_or_a_refusal(full_header, seed):
    (path, content), random = full_header, Random(seed)
    altered = bytearray(content)
    for _ in range(random.randint(1, 3)):
        altered[random.randrange(len(content))] = random.randrange(256)
    path.write_bytes(altered)
    try:
        film = File("a", path).read()
    except Refusal as refusal:
        assert refusal.code in RefusalCode
    else:
        assert display_levels(film).max() < len(film.curve)


def test_a_broken_overlay_gives_a_note_and_the_rest_is_shown(tmp_path):
    film = read_file(marked(tmp_path / "a", [{0x10: 60000, 0x11: 60000}, {}]))
    assert film.notes == (
        "Overlay 6000 is not shown: OverlayData holds 16 bits for a plane of 60,000 x 60,000. "
        "It may hold a side marker.",
    )
    assert len(marks(film)) == 4


@pytest.mark.parametrize(
    ("tags", "aspect", "shape"),
    [
        ({}, 1, (6, 8)),
        ({"PixelAspectRatio": [2, 1]}, 2, (12, 8)),
        ({"PixelAspectRatio": [2, 3]}, 2 / 3, (6, 12)),
        ({"PixelAspectRatio": [2, 1], "PixelSpacing": [1, 1]}, 2, (12, 8)),
        ({"PixelAspectRatio": [2, 1], "PatientOrientation": ["F", "R"]}, 0.5, (8, 12)),
        ({"PixelAspectRatio": [0, 0]}, 1, (6, 8)),
        ({"PixelAspectRatio": [1000, 1]}, 1, (6, 8)),
        ({"NominalScannedPixelSpacing": [0.2, 0.1]}, 2, (6, 8)),  # the viewer follows the spacing
    ],
)
def test_pixels_without_a_spacing_are_shown_square(tags, aspect, shape, tmp_path):
    film = read_file(marked(tmp_path / "a", [{}], **tags))
    assert (film.pixel_aspect, display_levels(film).shape, film.levels.size) == (aspect, shape, 48)


def test_squaring_stays_within_the_pixel_limit(tmp_path, monkeypatch):
    monkeypatch.setattr(display, "MAX_PIXELS", 48)
    assert display_levels(read_file(write(tmp_path / "a", PIXELS, PixelAspectRatio=[4, 1]))).shape == (12, 4)
