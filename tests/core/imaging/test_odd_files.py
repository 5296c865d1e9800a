"""One chest, stored in ways that real archives store it."""

import numpy as np
import pytest

from core.imaging.display import display_levels
from core.imaging.files import read_file
from tests.core.imaging.test_companions import load
from tests.support.needs import shared


def read(name):
    return read_file(shared("odd_files", name))


@pytest.mark.parametrize(
    "name",
    [
        "blue_tint.jpg",
        "lut_one_byte_entries.dcm",
        "jpeg_8_bits_header_12.dcm",
        "lossless_8_bits_in_16.dcm",
        "dummy_dates.dcm",
        "dummy_age.dcm",
        "side_marker_in_overlay.dcm",
        "raw_twin/presentation.dcm",
    ],
)
def test_it_reads_as_the_plain_file(name):
    film = read(name)
    assert (film.objection, film.header.age_years) == ("", None)
    assert np.abs(film.brightness() / film.brightness().max() - read("plain.dcm").brightness()).mean() < 0.01


def test_the_viewer_shows_the_side_marker():
    film = read("side_marker_in_overlay.dcm")
    assert film.overlay.sum() > 20
    assert set(film.curve[display_levels(film)][film.overlay]) == {1}


def test_the_viewer_shows_tall_pixels_square():
    film = read("tall_pixels.dcm")
    assert np.abs(film.curve[display_levels(film)] - read("plain.dcm").brightness()).mean() < 0.01


def test_the_ruler_ignores_a_placeholder():
    header = read("placeholder_spacing.dcm").header
    assert (header.spacing_mm, header.spacing_kind) == ((0.143, 0.143), "detector")


def test_the_folders():
    assert load(shared("odd_files", "raw_twin")) == (["presentation.dcm"], [("processing.dcm", "for_processing", True)])
    assert load(shared("odd_files", "reused_uid")) == (
        [],
        [("a.dcm", "different_patient", False), ("b.dcm", "different_patient", False)],
    )
