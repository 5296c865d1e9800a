"""Each way in which a PACS or its settings can be wrong has a plain message, and none holds a secret."""

import json
import socket
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from core.errors import HilumError
from core.pacs.fetching import Search
from core.pacs.peer import PacsError, Unreachable
from core.pacs.settings import AllowedCaller, PacsAddress, PacsSettings
from tests.support.pacs import PASSWORD, USER, Orthanc, behind_nginx, free_port, linked
from tests.support.rooms import toy_film

SEARCH = Search(name="TESTNAME")


def failure(room, **settings):
    with linked(room, **settings) as link, pytest.raises(PacsError) as raised:
        link.fetching.search("ann", SEARCH)
    *_, logged = room.log.records(with_text=True)
    assert (logged["action"], logged["failure"]) == ("query", str(raised.value))
    assert not any(secret in str(logged) for secret in ("TESTNAME", PASSWORD, "wrong-secret"))
    return raised.value


@contextmanager
def answering(status, body, headers=()):
    """A web server that gives one answer to everything. Yields its URL, and the headers that it was sent."""
    seen = []

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            seen.append(self.headers)
            self.send_response(status)
            for header in (("Content-Length", len(body)), *headers):
                self.send_header(*header)
            self.end_headers()
            self.wfile.write(body)

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}/dicom-web", seen
        finally:
            server.shutdown()


def test_credentials_come_from_a_file_or_the_environment(toy_room, orthanc, tmp_path, monkeypatch, caplog):
    orthanc.add(toy_film(tmp_path / "a"))
    assert "did not accept Hilum's credentials (HTTP 401)" in str(failure(toy_room, pacs=orthanc.web))
    monkeypatch.setenv("HILUM_PACS_USER", USER)
    monkeypatch.setenv("HILUM_PACS_PASSWORD", PASSWORD)
    monkeypatch.setenv("http_proxy", f"http://127.0.0.1:{free_port()}")
    monkeypatch.delenv("no_proxy", raising=False)
    with linked(toy_room, pacs=orthanc.web) as link:
        assert link.fetching.search("ann", SEARCH).studies
    (file := tmp_path / "login").write_text(f"user: {USER}\npassword: wrong-secret")
    assert "credentials" in str(failure(toy_room, pacs=orthanc.web, credentials=file))
    with answering(204, b"") as (url, seen), linked(toy_room, pacs=url, credentials=file) as link:
        for token in ("first", "renewed"):
            file.write_text(f"token: {token}\n")
            assert link.fetching.search("ann", SEARCH).studies == []
    assert list(dict.fromkeys(headers["Authorization"] for headers in seen)) == ["Bearer first", "Bearer renewed"]
    assert "TESTNAME" not in caplog.text


def test_wrong_addresses_and_titles(toy_room, orthanc, tmp_path):
    assert "its DICOMweb root" in str(failure(toy_room, **orthanc.settings("web", pacs=orthanc.web + "x")))
    assert "rejected Hilum" in str(failure(toy_room, pacs=orthanc.dimse.replace("ORTHANC", "OTHER")))
    assert "knows STRANGER" in str(failure(toy_room, pacs=orthanc.dimse, title="STRANGER"))
    assert "TLS with the PACS failed" in str(failure(toy_room, pacs=orthanc.web.replace("http", "https"), timeout=120))
    orthanc.add(toy_film(tmp_path / "a", StudyInstanceUID="1.2.3"))
    for port, message in ((None, "must be served with --dicom-port"), (0, "address and port that it has for HILUM")):
        with linked(toy_room, pacs=orthanc.dimse, port=port) as link, pytest.raises(PacsError, match=message):
            link.fetching.open("ann", "1.2.3", "")


@pytest.mark.parametrize("address", ["http://127.0.0.1:{}/dicom-web", "dicom://PACS@127.0.0.1:{}"])
def test_a_pacs_that_is_stopped_or_silent(toy_room, address):
    stopped = failure(toy_room, pacs=address.format(free_port()))
    with socket.create_server(("127.0.0.1", 0)) as listener:
        silent = failure(toy_room, pacs=address.format(listener.getsockname()[1]), timeout=0.2)
    assert (type(stopped), type(silent)) == (Unreachable, Unreachable)
    assert "refused the connection" in str(stopped)
    assert "did not answer" in str(silent)


@pytest.mark.parametrize(
    ("answer", "message"),
    [
        ((200, b"<html>Log in, TESTNAME</html>"), "is not DICOMweb"),
        ((200, b'["TESTNAME"]'), "cannot be read"),
        ((302, b"", [("Location", "/login")]), "redirects elsewhere"),
        ((503, b"TESTNAME"), "is busy"),
    ],
)
def test_answers_that_are_not_a_pacss(toy_room, answer, message):
    with answering(*answer) as (url, _):
        assert message in str(failure(toy_room, pacs=url))


def test_a_pacs_that_ignores_the_offset_is_not_asked_for_ever(toy_room):
    match = {"0020000D": {"vr": "UI", "Value": ["1.2.3"]}, "00201208": {"vr": "IS", "Value": ["many"]}}
    with answering(200, json.dumps([match]).encode()) as (url, seen), linked(toy_room, pacs=url) as link:
        assert (len(link.fetching.search("ann", SEARCH).studies), len(seen)) == (1, 2)


def test_a_hospitals_own_ca(open_room, tls, tmp_path):
    ca, certificate, key = tls
    with Orthanc(tmp_path / "orthanc", tls) as orthanc, behind_nginx(orthanc.web, tls, tmp_path) as orthanc.web:
        orthanc.add(toy_film(tmp_path / "a", StudyInstanceUID="1.2.3"))
        for protocol in ("web", "dimse"):
            room = open_room(folder=tmp_path / protocol)
            settings = orthanc.settings(protocol, certificate=certificate, key=key)
            assert "certificate is not trusted" in str(failure(room, **settings))
            with linked(room, **settings, pacs_ca=ca, callers_ca=ca) as link:
                assert link.fetching.open("ann", "1.2.3", "")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--pacs", "https://hilum:wrong-secret@127.0.0.1/web"], "must not hold credentials"),
        (["--pacs", "https://127.0.0.1/web?key=wrong-secret"], "must not hold credentials"),
        (["--pacs", "127.0.0.1:104"], "such as https://"),
        (["--pacs", "dicom://127.0.0.1:104"], "dicom://PACS_AE@"),
        (["--pacs", "http://127.0.0.1", "--pacs-credentials", "FILE"], "must hold `user:`"),
        (["--pacs", "https://127.0.0.1", "--pacs-ca", "FILE"], "certificate or key for the PACS cannot be used"),
        (["--pacs", "dicom://A@127.0.0.1", "--keep-days", "9"], "--keep-days needs --dicom-port"),
        (["--keep-days", "9"], "--keep-days needs --pacs"),
        (["--send-reports"], "--send-reports needs --pacs"),
        (["--dicom-port", "0", "--dicom-host", "0.0.0.0"], "beyond loopback needs --dicom-caller"),
        (["--dicom-port", "0", "--dicom-caller", "PACS"], "must be AE_TITLE@ADDRESS"),
        (["--dicom-port", "0", "--ae-title", "A_TITLE_THAT_IS_TOO_LONG"], "1 to 16"),
        (["--dicom-port", "0", "--dicom-tls-cert", "FILE"], "with --dicom-tls-key"),
    ],
)
def test_wrong_settings_stop_the_start(hilum, tmp_path, arguments, message):
    (file := tmp_path / "file").write_text("passwort: wrong-secret")
    code, _, error = hilum("serve", "--data-dir", tmp_path / "data", *(file if a == "FILE" else a for a in arguments))
    assert (code, message in error, "wrong-secret" in error) == (1, True, False)


def test_the_port_is_off_by_default_and_on_loopback_until_callers_are_named():
    assert not PacsSettings().wanted
    assert PacsSettings(port=104).listen_host == "127.0.0.1"
    assert PacsSettings(port=104, callers=(AllowedCaller.parse("PACS@192.0.2.1"),)).listen_host == "0.0.0.0"
    assert PacsAddress.parse("dicoms://My%20Pacs@[::1]") == PacsAddress(
        "dicoms://My%20Pacs@[::1]", "::1", 2762, "My Pacs", True
    )
    with pytest.raises(HilumError):
        AllowedCaller.parse("@192.0.2.1")
