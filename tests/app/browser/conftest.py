import pytest

from app.server.site import Site
from tests.support.servers import serving


@pytest.fixture
def url(room):
    with serving(Site(room)) as address:
        yield address


@pytest.fixture
def page(url, visit):
    return visit(url)
