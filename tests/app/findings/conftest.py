"""One study on the shipped model, and a new reader for each test."""

from contextlib import closing

import pytest

from core.reading.room import ReadingRoom
from tests.support.films import write
from tests.support.reporting import READERS
from tests.support.rooms import load
from tests.support.tabs import Tab


@pytest.fixture(scope="module")
def room(model, tmp_path_factory):
    with closing(ReadingRoom(model, tmp_path_factory.mktemp("data"))) as opened:
        yield opened


@pytest.fixture(scope="module")
def study(room, tmp_path_factory):
    film = write(tmp_path_factory.mktemp("films") / "a.dcm", ViewPosition="AP", PixelSpacing=[0.8, 0.8])
    return load(room, film).studies[0].id


@pytest.fixture
def tab(room, study):
    """Each test is another reader of the same study."""
    return Tab(room, study, next(READERS))
