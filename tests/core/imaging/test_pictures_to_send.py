import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from core.imaging.display import FIRST_PICTURE_BYTES, first_picture, full_picture
from core.imaging.radiograph import Radiograph


def brightness(picture):
    share = picture.values / np.iinfo(picture.values.dtype).max
    return picture.darkest + (picture.brightest - picture.darkest) * share


@settings(max_examples=30)
@given(steps=st.integers(2, 65536), low=st.floats(-20, 0), high=st.floats(1, 20), inverted=st.booleans())
def test_the_full_picture_keeps_every_grey_level_also_outside_the_window(steps, low, high, inverted):
    curve = np.linspace(*((high, low) if inverted else (low, high)), steps)
    picture = full_picture(Radiograph(np.arange(steps, dtype=np.uint16)[None], curve.astype(np.float32)))
    assert len(np.unique(picture.values)) == steps
    assert np.abs(brightness(picture)[0] - curve).max() <= (high - low) / 65535


@pytest.mark.parametrize(("shape", "step"), [((3000, 3000), 5), ((671, 671), 2), ((600, 600), 1), ((1, 900_001), 3)])
def test_the_first_picture_is_small_and_shows_the_whole_film_in_its_window(shape, step):
    levels = np.broadcast_to(np.linspace(0, 4095, shape[1]).astype(np.uint16), shape)
    film = Radiograph(levels, np.linspace(-0.5, 1.5, 4096, dtype=np.float32))
    picture = first_picture(film)
    assert (picture.step, picture.film_shape, picture.is_full) == (step, shape, False)
    assert picture.values.nbytes <= FIRST_PICTURE_BYTES
    assert np.abs(brightness(picture) - film.brightness()[::step, ::step]).max() < 0.01


def test_a_small_film_comes_whole_at_once():
    film = Radiograph(np.arange(400 * 400, dtype=np.uint16).reshape(400, 400), np.linspace(0, 1, 65536, dtype="f4"))
    assert first_picture(film).is_full
    assert np.array_equal(first_picture(film).values, film.levels)
