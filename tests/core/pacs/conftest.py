import pytest

from tests.support.pacs import Orthanc, certificates, linked


@pytest.fixture(scope="session")
def tls(tmp_path_factory):
    return certificates(tmp_path_factory.mktemp("tls"))


@pytest.fixture(scope="module")
def running_orthanc(tmp_path_factory):
    with Orthanc(tmp_path_factory.mktemp("orthanc")) as orthanc:
        yield orthanc


@pytest.fixture
def orthanc(running_orthanc):
    running_orthanc.clear()
    return running_orthanc


@pytest.fixture(params=["web", "dimse"])
def protocol(request):
    return request.param


@pytest.fixture
def link(toy_room, orthanc, protocol):
    with linked(toy_room, **orthanc.settings(protocol, send_reports=True)) as opened:
        yield opened
