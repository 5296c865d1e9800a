import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from core.model.framing import Crop, find_crop
from tests.support.films import chest

FILM = (chest() / 4095).astype("float32")
PLAIN = find_crop(FILM).cut(FILM)
widths = st.tuples(st.integers(0, 300), st.integers(0, 300))


@settings(max_examples=25)
@given(st.lists(st.tuples(widths, widths, st.floats(0, 1)), min_size=1, max_size=2))
def test_borders_of_any_shade_and_width_leave_the_same_picture(borders):
    bordered = FILM
    for rows, columns, shade in borders:
        bordered = np.pad(bordered, (rows, columns), constant_values=shade)
    assert np.array_equal(find_crop(bordered).cut(bordered), PLAIN)


def test_noise_and_lettering_in_a_border_do_not_keep_it():
    bordered = np.pad(FILM, 150, constant_values=0.2)
    bordered[40:70, 200:240] = 1
    bordered += np.random.default_rng(0).normal(0, 0.006, bordered.shape).astype("float32")
    assert find_crop(bordered).cut(bordered).shape == pytest.approx(PLAIN.shape, abs=4)


def test_the_anatomy_is_kept():
    assert PLAIN.size > 0.9 * FILM.size


@pytest.mark.parametrize("picture", [np.zeros((9, 9)), np.pad(np.eye(4), 40), np.ones((1, 1))])
def test_a_picture_with_next_to_no_content_is_left_whole(picture):
    assert find_crop(picture.astype("float32")) == Crop()
