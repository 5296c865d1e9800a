import ssl
import subprocess
import time
from email.utils import formatdate
from types import SimpleNamespace

import pytest

from core.errors import HilumError
from core.training.pool import llm
from core.training.pool.llm import server_llm
from tests.support.llm_server import Raw, completion, llm_server
from tests.support.needs import program

PROMPT = [{"role": "user", "content": "report"}]


def asking(answer, timeout=20, tls=None):
    with llm_server(answer, tls) as url:
        return server_llm(url, "r1", timeout, pause=0)(PROMPT)


@pytest.mark.parametrize(
    ("reply", "expected"),
    [
        ("<think>edema,\nmass</think>\nnodule", "nodule"),
        ("edema</think>nodule", "nodule"),
        ("<think>cut off", ""),
        ([{"type": "thinking", "thinking": "edema"}, {"type": "text", "text": "nodule"}], "nodule"),
        (None, ""),
        ("", ""),
    ],
)
def test_reasoning_is_dropped(reply, expected):
    assert asking(lambda _: reply) == expected


@pytest.mark.parametrize(
    ("answer", "message"),
    [
        (Raw(500), "status 500: no reason given"),
        (Raw(400, b'{"error": {"message": "No model r1"}}'), "status 400: .*No model r1"),
        (Raw(401, b"Bad key s3cret"), r"status 401: Bad key \[the key\]"),
        (Raw(307), "status 307"),
        (Raw(429, headers=[("Retry-After", "86400")]), "a pause of 86,400 seconds"),
        (Raw(200, b'{"error": {"message": "Out of credit"}}'), "reported an error: .*Out of credit"),
        (Raw(200, b"<html>"), "not a chat completion"),
        (completion("<think>edema, or", "length"), "cut off. Raise --max-tokens from 8,192"),
    ],
)
def test_server_faults_are_named(answer, message, monkeypatch):
    monkeypatch.setenv("HILUM_LLM_API_KEY", "s3cret")
    with pytest.raises(HilumError, match=message):
        asking(lambda _: answer)


def test_a_slow_server_times_out():
    with pytest.raises(HilumError, match=r"no reply within 0\.05 seconds"):
        asking(lambda _: time.sleep(1), timeout=0.05)


def test_a_busy_server_is_tried_again_when_it_asks_to_be(monkeypatch):
    pauses, now = [], 1_800_000_000
    monkeypatch.setattr(llm, "time", SimpleNamespace(sleep=pauses.append, time=lambda: now))
    later = formatdate(now + 90, usegmt=True)
    replies = iter([Raw(429, headers=[("Retry-After", "7")]), Raw(503, headers=[("Retry-After", later)]), "nodule"])
    assert (asking(lambda _: next(replies)), pauses) == ("nodule", [0, 7, 90])


def test_a_request_has_both_token_limits_and_no_temperature():
    assert asking(lambda request: " ".join(sorted(request))) == "max_completion_tokens max_tokens messages model"


@pytest.mark.parametrize(
    ("refused", "status", "body", "kept"),
    [
        ("max_completion_tokens", 422, '{"detail": [{"loc": ["body", "max_completion_tokens"]}]}', "max_tokens"),
        ("max_tokens", 400, "'max_tokens' is not supported. Use 'max_completion_tokens'.", "max_completion_tokens"),
    ],
)
def test_a_token_limit_that_the_server_refuses_is_dropped(refused, status, body, kept):
    assert asking(lambda request: Raw(status, body.encode()) if refused in request else str(request[kept])) == "8192"


def test_a_hospitals_own_authority_is_trusted_once_it_is_named(tmp_path, monkeypatch):
    certificate, key, tls = tmp_path / "cert", tmp_path / "key", ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    make = "req -x509 -newkey ed25519 -nodes -subj /CN=llm -addext subjectAltName=IP:127.0.0.1"
    subprocess.run([program("openssl"), *make.split(), "-out", certificate, "-keyout", key], check=True)
    tls.load_cert_chain(certificate, key)
    with pytest.raises(HilumError, match="CERTIFICATE_VERIFY_FAILED"):
        asking(lambda _: "nodule", tls=tls)
    monkeypatch.setenv("SSL_CERT_FILE", str(certificate))
    assert asking(lambda _: "nodule", tls=tls) == "nodule"
