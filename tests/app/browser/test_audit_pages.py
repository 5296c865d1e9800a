import csv
import json
import re
import socket
import tempfile

import numpy as np
import pytest
from playwright.sync_api import expect

from app.server.site import Site
from core.access import accounts
from core.access.accounts import Role
from core.audit.events import Filter
from core.inference.edits import Setting
from tests.app.browser.test_privacy import MARKUP, STORAGE
from tests.support.nginx import nginx, serving_behind
from tests.support.rooms import add_study, open_study, sign, toy_film
from tests.support.servers import PASSWORD, serving
from tests.support.synthetic_site import SCANNERS, fill_site

LAPTOP = (1366, 768)


@pytest.fixture
def room(toy_room, tmp_path, monkeypatch):
    """With accounts, and with the temp folder and Gradio's cache in a place that the test can search."""
    (tmp_path / "temp").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "temp"))
    monkeypatch.setenv("GRADIO_TEMP_DIR", str(tmp_path / "temp" / "gradio"))
    accounts.add_user(toy_room.log, "ann", Role.READER, PASSWORD)
    accounts.add_user(toy_room.log, "aud", Role.AUDITOR, PASSWORD)
    return toy_room


def column(page, table, number):
    return page(f"#{table} [role=gridcell][data-col='{number}']")


def choose(page, name, label):
    page(f"#{name} input").click()
    page.tab.get_by_role("option", name=label, exact=True).click()


def refused(page, words):
    page("#messages li").filter(has_text=words).get_by_role("button").click()


def log_in_to_audit(page):
    page("[name=name]").fill("aud")
    page("[name=password]").fill(PASSWORD)
    page("button").click()
    page.charted()
    return page


def logged(room, action):
    return list(room.log.records(Filter(action=action)))


def assert_nothing_leaked(page, url, tmp_path):
    assert page.tab.evaluate("window.ran") is None
    assert json.loads(page.tab.evaluate(STORAGE))[:3] == [{}, {}, ""]
    assert json.loads(page.tab.evaluate(STORAGE))[-2:] == [[], []]
    assert [request for request in page.requests if not request.startswith((url, "blob:", "data:"))] == []
    assert [path for path in (tmp_path / "temp").rglob("*") if path.is_file()] == []


def test_an_auditor_follows_a_reading_reveals_exports_and_locks(room, visit, tmp_path):
    editor = open_study(room, add_study(room, tmp_path / "a.dcm"))
    editor.edit("effusion_sign", Setting.PRESENT, reason=MARKUP)
    for step in range(50):
        editor.edit("cardiomegaly_sign", Setting.GRADED, step / 1000)
    signature = sign(editor).reading.signature
    with serving(Site(room), ask_for_login=True) as url:
        page = log_in_to_audit(visit(url, size=LAPTOP, wait=False))
        assert page.tab.url == f"{url}audit/"
        expect(page("#tab-reading")).to_be_hidden()
        expect(page("#overruled .ytick")).to_have_text(["Pleural effusion"])
        page("#page-on").dblclick()
        expect(page("#log-title")).to_have_text("Events, newest first, page 2")
        page("#page-back").click()
        expect(page("#log-title")).to_have_text("Events, newest first, page 1")
        assert page.tab.evaluate("document.documentElement.scrollWidth <= innerWidth")
        assert page.violations() == []

        column(page, "events", 3).filter(has_text="sign").click()
        expect(page("#event-number input")).to_have_value(str(signature.seq))
        page("#timeline").click()
        expect(page("#log-title")).to_contain_text("oldest first")
        expect(column(page, "events", 3).first).to_have_text("open")
        column(page, "events", 6).filter(has_text="yes").first.click()
        expect(page("#event-number input")).to_have_value("6")
        assert "onerror" not in page.tab.content()
        page("#reveal").click()
        expect(page("#revealed textarea")).to_have_value(f"Reason: {MARKUP}")
        assert [(event["reader"], event["event"]) for event in logged(room, "reveal")] == [("aud", 6)]
        page("#page-on").click()
        expect(column(page, "events", 3)).to_have_text(["edit"] * 3 + ["sign"])
        expect(page("#page-on")).to_be_disabled()
        page("#clear").click()
        expect(page("#revealed textarea")).to_have_value("")

        page("#filter-since input").fill("20245-01-01")
        page("#export-csv").click()
        refused(page, "is not a date")
        page("#filter-since input").fill("<img src=x>")
        page("#filter-since input").press("Enter")
        refused(page, "<img src=x> is not a date")
        assert logged(room, "export_log") == []
        page("#filter-since input").fill("")
        page("#filter-reader input").fill("ANN")
        choose(page, "filter-action", "sign")
        rows = csv.DictReader(page.download("#export-csv").read_text(encoding="utf-8-sig").splitlines())
        assert [(row["action"], row["text"]) for row in rows] == [("sign", ""), ("export_log", "")]
        page("#identified input").check()
        assert "PID-4711" in page.download("#export-jsonl").read_text()
        expect(page("#identified input")).not_to_be_checked()
        assert "PID-4711" not in page.download("#export-fhir").read_text()
        page("#verify").click()
        expect(page("#verified textarea")).to_have_value(re.compile(r"✓ \d+ events verified"))
        assert_nothing_leaked(page, url, tmp_path)

        page.tab.context.set_offline(True)
        page("#clear").click()
        expect(page(".toast-body")).to_contain_text("Connection to the server was lost")
        with page.tab.expect_navigation():
            page.tab.context.set_offline(False)
        page("body[data-ready] #overruled .ytick").wait_for()

        page("#logout button").click()
        page.log_in("ann")
        expect(page("#tab-audit")).to_be_hidden()
        for name in ("audit", "monitoring"):
            assert page.tab.goto(f"{url}{name}/").status == 403
            expect(page("body")).to_have_text("This needs the auditor role.")


def test_monitoring_warns_filters_and_exports_a_report(room, visit, tmp_path):
    scanners = [*SCANNERS[:1], {"station": MARKUP}]
    fill_site(room.log, 200, scanners=scanners, shift=lambda share, scanner: 2 * (share > 0.7 and scanner))
    with serving(Site(room), ask_for_login=True) as url:
        page = visit(url, size=LAPTOP, wait=False)
        page.tab.request.post(f"{url}login", form={"name": "aud", "password": PASSWORD}, max_redirects=0)
        page.tab.goto(f"{url}monitoring")
        page.charted()
        expect(page("#headline")).to_contain_text("⚠ Drift")
        expect(page("#agreement-by-scanner .point")).to_have_count(6)
        expect(column(page, "agreement-diagnoses", 0).first).to_have_text("All diagnoses")
        charts = {"Blind first reads": "blind-by-month", "Calibration": "reliability", "Signs": "signs-corrected"}
        for tab, chart in (charts | {"Flags and refusals": "flags-by-month", "Scores": "scores-by-scanner"}).items():
            page.tab.get_by_role("tab", name=tab).click()
            expect(page(f"#{chart} .trace").first).to_be_attached()
        expect(page("#scores-by-scanner")).to_contain_text("<img src=x")
        page.tab.get_by_role("tab", name="Drift").click()
        expect(column(page, "drift-verdicts", 0).filter(has_text=MARKUP).first).to_be_visible()

        choose(page, "choose-scanner", "Acme Upright 2, ROOM1")
        expect(page("#headline")).to_have_text("No drift from the site's baseline was found.")
        expect(page.tab).to_have_url(re.compile("scanner=Acme"))
        page.tab.reload()
        page.charted()
        expect(page("#choose-scanner input")).to_have_value("Acme Upright 2, ROOM1")
        page("#choose-diagnosis input").fill("nodule")
        page.keys("Enter")
        refused(page, "no such diagnosis")
        choose(page, "choose-diagnosis", "All diagnoses")
        page.tab.get_by_role("tab", name="Drift").click()
        report = page.download("#export-report").rename(tmp_path / "report.html")
        page("#new-baseline").click()
        refused(page, "Tick the box first")
        page("#understood input").check()
        page("#new-baseline").click()
        expect(page("#headline")).to_contain_text("Too few studies to tell")
        assert [len(logged(room, action)) for action in ("export_monitoring", "set_baseline")] == [1, 1]
        assert_nothing_leaked(page, url, tmp_path)

        # Someone else logs in, in a way of which this tab hears nothing.
        page.tab.request.post(f"{url}login", form={"name": "ann", "password": PASSWORD}, max_redirects=0)
        expect(page("#content")).to_have_count(0)
        page.tab.close()

    opened = visit(report.as_uri(), wait=False)
    expect(opened("#agreement-by-scanner .point")).to_have_count(3)
    expect(opened("body")).to_contain_text("Acme Upright 2, ROOM1. All diagnoses.")
    assert opened.requests == [report.as_uri()]


def test_the_login_and_the_main_job_behind_nginx(room, browser, visit, tmp_path):
    film = toy_film(tmp_path / "a.dcm", EncapsulatedDocument=np.random.default_rng(0).bytes(2 * 2**20))
    with socket.create_server(("127.0.0.1", 0)) as listener:
        url = f"https://localhost:{listener.getsockname()[1]}/"
        with serving_behind(Site(room), url) as port, nginx(tmp_path, listener, port):
            profile = browser.new_context(ignore_https_errors=True, viewport={"width": 1920, "height": 1080})
            page = visit(url, profile, wait=False).log_in("ann")
            page.upload(film)
            page.drawn()
            before = page.probability("effusion")
            page.set("effusion_sign", "present")
            assert page.probability("effusion") > before
            page.sign("Left effusion.")
            assert page.download("#export-pdf").read_bytes().startswith(b"%PDF")
            page("#logout button").click()
            log_in_to_audit(page)
            events = [json.loads(line) for line in page.download("#export-jsonl").read_text().splitlines()]
            assert [event["reader"] for event in events if event["action"] in ("edit", "sign")] == ["ann", "ann"]
            page("#tab-monitoring").click()
            expect(page("#summary")).to_contain_text("Signed readings: 1,")
            page.charted()
            assert [request for request in page.requests if not request.startswith((url, "blob:", "data:"))] == []
    assert "temporary file" not in (tmp_path / "errors").read_text()


def test_an_auditor_finds_who_opened_a_patients_studies_and_keeps_the_filter(room, visit, tmp_path):
    patient = {"PatientName": "Zzyzx^Ida", "PatientID": "QQ-4711"}
    first = add_study(room, tmp_path / "a.dcm", AccessionNumber="QQ-ACC", **patient)
    second = add_study(room, tmp_path / "b.dcm", **patient)
    open_study(room, first, "ann")
    open_study(room, second, "bob")
    for number in range(20):
        open_study(room, add_study(room, tmp_path / f"{number}.dcm", PatientID=f"P{number}"), "cy")
    with serving(Site(room), ask_for_login=True) as url:
        page = log_in_to_audit(visit(url, size=LAPTOP, wait=False))
        scrolled = page("#events .virtual-table-viewport")
        scrolled.evaluate("(table) => table.scrollTo(0, 500)")
        page("#page-on").click()
        expect(page("#log-title")).to_contain_text("page 2")
        expect(scrolled).to_have_js_property("scrollTop", 0)

        def search(typed):
            page("#filter-study input").fill(typed)
            page("#filter-study input").press("Enter")

        search("Zzyzx")
        expect(page("#log-title")).to_contain_text("No study has that")
        for typed in ("qq-4711", "QQ-ACC"):
            page("#clear").click()
            expect(page("#filter-study input")).to_have_value("")
            expect(page("#looks")).to_be_hidden()
            search(typed)
            expect(page("#looks textarea")).to_have_value(re.compile(r"^bob opened.*\nann opened.*\nStudies found: 2"))
        searches = [event for event in room.log.records(with_text=True) if "patient" in event.get("filtered", ())]
        assert [event["found"] for event in searches] == [[], *[sorted([first, second])] * 2]
        assert not re.search("zzyzx|qq-", json.dumps(searches) + page.tab.url, re.IGNORECASE)
        exported = page.download("#export-jsonl").read_text().splitlines()
        assert {json.loads(line)["study"] for line in exported} == {first, second, ""}

        link = page.tab.url
        page.tab.reload()
        page.charted()
        expect(page("#looks textarea")).to_have_value(re.compile("Studies found: 2"))
        imports = column(page, "events", 3).filter(has_text="import")
        imports.first.click()
        page("#reveal").click()
        expect(page("#revealed textarea")).to_have_value(re.compile("QQ-4711"))
        page("#event-number input").fill("3")
        expect(page("#revealed textarea")).to_have_value("")
        # In one turn, so that no reply to the row's click could come first.
        column(page, "events", 3).filter(has_text="open").first.evaluate(
            """(cell) => {
                cell.dispatchEvent(new MouseEvent("mousedown", { bubbles: true }));
                document.querySelector("#timeline").click();
            }"""
        )
        expect(page("#log-title")).to_contain_text("oldest first")
        expect(column(page, "events", 2).first).to_have_text("bob")
        column(page, "events", 2).first.click()
        page.keys("ArrowDown")
        expect(page("#event-number input")).to_have_value(column(page, "events", 0).nth(1).inner_text().strip())

        colleague = log_in_to_audit(visit(link, wait=False))
        expect(colleague("#looks textarea")).to_have_value(re.compile("Studies found: 2"))
