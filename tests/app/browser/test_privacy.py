import json
import stat
import sys
from contextlib import closing

from playwright.sync_api import expect

from app.server.site import Site
from core.access.accounts import Role, add_user
from core.audit.events import Filter
from core.audit.log import AuditLog
from tests.support.films import write
from tests.support.needs import ROOT
from tests.support.servers import PASSWORD, launched, serving

SURNAME = "Zzyzxname"
MARKUP = "<img src=x onerror=window.ran=1>${window.ran=1}{{7*7}}"
# Runs the real command, and prints any attempt to look up or reach another machine.
WATCHED = """
import sys
def watch(event, arguments):
    if event in ("socket.connect", "socket.sendto", "socket.getaddrinfo", "socket.gethostbyname"):
        if "127.0.0.1" not in str(arguments[1] if event in ("socket.connect", "socket.sendto") else arguments[0]):
            print("NETWORK", event, arguments, file=sys.stderr, flush=True)
sys.addaudithook(watch)
from app.cli import main
main()
"""
STORAGE = """async () => JSON.stringify([
    {...localStorage}, {...sessionStorage}, document.cookie, document.title, location.href,
    await indexedDB.databases(), await caches.keys(),
])"""


def test_a_whole_reading_leaks_nothing_and_markup_stays_text(visit, tmp_path):
    data, temp = tmp_path / "data", tmp_path / "temp"
    temp.mkdir()
    film = write(
        tmp_path / f"{SURNAME} {MARKUP}.dcm", PatientName=f"{SURNAME}^Ida^^{MARKUP[:32]}", AccessionNumber="ACC-99"
    )
    damaged = tmp_path / f"{SURNAME} damaged.dcm"
    damaged.write_bytes(film.read_bytes()[:5000])
    watched = [sys.executable, "-c", WATCHED]
    with (
        (tmp_path / "server.log").open("w") as log,
        launched(film, damaged, "--data-dir", data, command=watched, stderr=log, cwd=ROOT, TMPDIR=str(temp)) as url,
    ):
        page = visit(url)
        page.drawn()
        expect(page("#messages")).to_contain_text(damaged.name)
        page.upload(film, damaged)
        expect(page("#messages")).to_contain_text("already on the worklist")
        page.drawn()
        expect(page("#banner")).to_contain_text(MARKUP[:32])
        expect(page("#films")).to_contain_text(MARKUP)
        page("#findings").fill(f"Effusion in Ida {SURNAME} {MARKUP}")
        expect(page("#finding-rows")).to_contain_text("<img src=x")
        page("#reason").fill(f"{SURNAME}, Ida {MARKUP}")
        page.set("pleural_line", "absent")
        page.sign(MARKUP)
        page.download("#export-pdf")
        page.download("#export-sr")
        exported = json.dumps(page.exported_events())

        assert page.tab.evaluate("window.ran") is None
        assert [
            request for request in page.requests if not request.startswith((url.split("?")[0], "blob:", "data:"))
        ] == []
        assert page("link[href^=http]:not([href*='127.0.0.1']), script[src^=http]:not([src*='127.0.0.1'])").count() == 0
        storage = page.tab.evaluate(STORAGE)
        assert not any(secret in storage for secret in (SURNAME, "pleural_line", "token"))
        assert not any(secret in exported for secret in (SURNAME, "4711", "ACC-99", "1.2.826", ".dcm", "onerror"))
        assert [path for path in temp.rglob("*") if path.is_file()] == []
        with closing(AuditLog.inspect(data)) as audit:
            named = [event for event in audit.records(with_text=True) if SURNAME in json.dumps(event)]
        assert [event["action"] for event in named] == ["sign"]
        assert SURNAME in named[0]["text"].pop("findings")  # a report is stored exactly as it was signed
        assert SURNAME not in json.dumps(named)
        assert len(list(data.glob("models/*/encoder/*.safetensors"))) == 1
        assert not any(SURNAME in path.name for path in data.rglob("*"))
        assert {stat.S_IMODE(path.stat().st_mode) for path in [data, *data.rglob("*")]} == {0o700, 0o600}
    assert (
        tmp_path / "server.log"
    ).read_text() == "1 of the files could not be read. The page names them and gives the causes.\n"


def test_a_login_at_an_old_form_locks_another_readers_tab_and_leads_where_its_link_did(visit, toy_room):
    for name, role in (("ann", Role.READER), ("bob", Role.READER), ("aud", Role.AUDITOR)):
        add_user(toy_room.log, name, role, PASSWORD)
    with serving(Site(toy_room), ask_for_login=True) as url:
        old_form = visit(url, wait=False)
        anns = visit(url, old_form.tab.context, wait=False).log_in("ann")
        old_form.log_in("bob")
        expect(anns("[name=password]")).to_be_visible()
        anns.tab.reload()
        expect(anns("[name=password]")).to_be_visible()
        assert [event["reader"] for event in toy_room.log.records(Filter(action="logout"))] == ["ann"]

        link = visit(f"{url}monitoring/#tour", wait=False)
        link("[name=name]").fill("aud")
        link("[name=password]").fill(PASSWORD)
        link("button").click()
        link.charted()
        assert link.tab.url == f"{url}monitoring/#tour"
