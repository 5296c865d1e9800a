import re
import shutil
import socket
import subprocess
import sys
import threading
import time
from contextlib import closing, contextmanager, suppress
from datetime import UTC, datetime, timedelta

import httpx
import pytest
import sqlalchemy as sa
from typer.main import get_command

from app.cli import cli
from app.server import health
from app.server.site import Site
from core.access.logins import Logins
from core.audit.details import Action, Opening
from core.audit.events import Entry
from core.errors import Unavailable
from core.store.pacs_tables import outbox
from core.studies import background, triage
from tests.support.databases import new_postgresql
from tests.support.needs import ROOT, program, unavailable
from tests.support.rooms import add_study, next_model, open_study, sign, worklist
from tests.support.servers import Client, serving, wait_until


def asked(url):
    return httpx.get(url.split("?")[0] + "health", trust_env=False, timeout=30)


def an_hour_later(monkeypatch):
    class Later(datetime):
        @classmethod
        def now(cls, zone):
            return datetime.now(UTC) + timedelta(hours=1)

    monkeypatch.setattr(health, "datetime", Later)


def test_a_well_server_says_so_without_a_login_or_a_patient(open_room, location, tmp_path):
    room = open_room(location)
    study = add_study(room, tmp_path / "a.dcm", PatientName="Zzyzx")
    with serving(Site(room)) as url:
        reply = asked(url)
    assert reply.status_code == 200
    assert set(reply.json()) == {"ok", "database", "disk", "history", "triage", "reports", "workers"}
    assert set(reply.json()["workers"]) == {"triage", "storage", "monitoring", "signs", "watch"}
    assert "Zzyzx" not in reply.text
    assert study not in reply.text


def test_an_old_untriaged_study_and_an_old_unsent_report_are_problems(toy_room, tmp_path, monkeypatch):
    study = add_study(toy_room, tmp_path / "a.dcm")
    signature = sign(open_study(toy_room, study)).reading.signature
    with toy_room.database.writing() as connection:
        job = {"state": "waiting", "attempts": 0, "due": 0, "note": "", "insisted": False}
        connection.execute(outbox.insert(), job | {"seq": signature.seq, "study": study, "reading": "", "reader": ""})
    assert health.check_health(toy_room).problems == []
    an_hour_later(monkeypatch)
    late = health.check_health(toy_room)
    assert late.problems == ["Triage is behind.", "A signed report has not reached the PACS."]
    assert 3600 <= late.reports.oldest_seconds < 3700
    assert health.reader_notices(toy_room) == ["Triage is behind: 1 study has not been ranked, the oldest for 60 min."]
    toy_room.triage.work()
    assert health.reader_notices(toy_room) == []


def test_triage_and_the_totals_go_on_after_an_unexpected_error(toy_room, tmp_path, monkeypatch, caplog):
    monkeypatch.setattr(background, "POLL_SECONDS", 0.05)
    with serving(Site(toy_room)) as url:
        with monkeypatch.context() as broken:
            broken.setattr(toy_room.triage, "work", lambda: {}["Zzyzx"])
            add_study(toy_room, tmp_path / "a.dcm")
            wait_until(lambda: asked(url).status_code == 503)
            assert asked(url).json()["workers"]["triage"]["problem"].startswith("The triage worker failed (KeyError)")
        wait_until(lambda: worklist(toy_room).entries[0].triage and asked(url).status_code == 200)
        wait_until(lambda: toy_room.database.fetch(sa.select(sa.table("study_results", sa.column("study")))))
    assert "The triage worker failed: KeyError" in caplog.text


def test_a_triage_that_failed_after_a_change_of_model_is_tried_again(toy_room, open_room, tmp_path, monkeypatch):
    add_study(toy_room, tmp_path / "a.dcm")
    toy_room.triage.work()
    room = open_room(model=next_model(tmp_path / "next"))
    monkeypatch.setattr(triage, "RETRY_SECONDS", 0)
    with monkeypatch.context() as broken:
        broken.setattr(triage, "assess", lambda *_: 1 / 0)
        assert room.triage.work()
    assert room.triage.work()
    assert room.database.fetch(sa.select(sa.table("studies", sa.column("triage_model")))) == [(room.model.hash,)]


@contextmanager
def freezable(url):
    """A relay to PostgreSQL that stops passing bytes on while the event is clear, as a stopped process would."""
    target, flowing, opened = sa.make_url(url), threading.Event(), []
    flowing.set()

    def relay(source, sink):
        with suppress(OSError):
            while (chunk := source.recv(2**16)) and flowing.wait():
                sink.sendall(chunk)
        with suppress(OSError):
            sink.shutdown(socket.SHUT_RDWR)

    def accept(listener):
        with suppress(OSError):
            while True:
                ends = listener.accept()[0], socket.create_connection((target.host, target.port))
                opened.extend(ends)
                for pair in (ends, ends[::-1]):
                    threading.Thread(target=relay, args=pair, daemon=True).start()

    with socket.create_server(("127.0.0.1", 0)) as listener:
        threading.Thread(target=accept, args=[listener], daemon=True).start()
        try:
            yield target.set(host="127.0.0.1", port=listener.getsockname()[1]).render_as_string(False), flowing
        finally:
            flowing.set()
            for end in opened:
                end.close()


def test_a_frozen_postgresql_fails_requests_and_health_and_is_used_again_when_it_thaws(open_room, monkeypatch, caplog):
    monkeypatch.setattr(health, "DATABASE_SECONDS", 1)
    monkeypatch.setattr("core.store.postgresql._CONNECT_SECONDS", 2)
    with new_postgresql() as direct, freezable(direct) as (relayed, flowing):
        room = open_room(relayed)
        room.database.silence_seconds = 1
        with serving(Site(room)) as url, closing(Client(url)) as browser:
            flowing.clear()
            reply = asked(url)
            assert reply.status_code == 503
            assert "did not answer" in reply.json()["database"]["problem"]
            refused = browser.post("/hilum/command", json={"command": "ping", "reader": browser.reader})
            assert refused.status_code == 503
            with pytest.raises(Unavailable):
                room.archive.require_ready()
            flowing.set()
            wait_until(lambda: asked(url).status_code == 200)
            assert browser.command("ping") == {}
    assert "A request failed: The database cannot be read" in caplog.text


def test_a_clock_that_steps_back_ends_an_idle_login_and_keeps_a_reading_in_order(toy_room, tmp_path, monkeypatch):
    logins, now = Logins(toy_room.log, "token", 900), time.time()
    cookie = logins.with_token("token", "")
    signature = sign(open_study(toy_room, add_study(toy_room, tmp_path / "a.dcm"))).reading.signature

    class Earlier(datetime):
        @classmethod
        def now(cls, zone):
            return datetime.now(UTC) - timedelta(hours=1)

    monkeypatch.setattr("core.audit.log.datetime", Earlier)
    monkeypatch.setattr("core.access.logins.time.time", lambda: now - 3600)
    assert logins.find(cookie) is None
    step = Entry("ann", Action.OPEN, signature.study, signature.reading, Opening())
    assert toy_room.log.append(step)["time"] == signature.time
    assert toy_room.log.append(Entry("ann", Action.LOGIN))["time"] < signature.time


def test_no_acknowledged_film_is_lost_to_a_step_back_a_full_disk_or_a_killed_worker(tmp_path):
    """On a real disk of 48 MB, which only a process with mounts of its own can have."""
    disk = tmp_path / "disk"
    disk.mkdir()
    mounted = ["unshare", "--map-root-user", "--mount", "sh", "-c", 'mount -t tmpfs -o size=48m none "$0" && exec "$@"']
    if not shutil.which("unshare") or subprocess.run([*mounted, disk, "true"], capture_output=True).returncode:
        unavailable("needs Linux with user namespaces, to mount a small disk")
    arguments = [sys.executable, "-m", "tests.support.mishaps", "0", disk, tmp_path]
    ended = subprocess.run([*mounted, disk, *arguments], cwd=ROOT, capture_output=True, text=True, timeout=600)
    assert ended.returncode == 0, ended.stderr
    assert sorted(ended.stdout.split()) == ["fill_the_disk"] * 2 + ["kill_a_worker"] * 2 + ["step_back"] * 2
    for told in ("has stepped back", "worker failed: SystemExit", "No space left on device"):
        assert told in ended.stderr
    assert "Zzyzx" not in ended.stderr


def test_the_manuals_service_unit_is_valid_and_its_command_parses(tmp_path):
    manual = (ROOT / "docs" / "running.md").read_text(encoding="utf-8")
    (unit,) = re.findall(r"```ini\n(.*?)```", manual, re.DOTALL)
    installed = "/opt/hilum/bin/hilum"
    (tmp_path / "hilum.service").write_text(unit.replace(installed, sys.executable))
    checked = subprocess.run([program("systemd-analyze"), "verify", tmp_path / "hilum.service"], capture_output=True)
    assert checked.returncode == 0
    assert b"hilum.service" not in checked.stderr  # it only warns of a setting that it does not know
    name, *options = re.search(f"ExecStart={installed} (.*)", unit)[1].split()
    assert get_command(cli).commands[name].make_context(name, options).params["no_browser"]
