"""A reader beside a real Orthanc."""

import pytest
from playwright.sync_api import expect

from core.access.accounts import os_user
from core.audit.events import Filter
from tests.support.case_sets import add_cases, labelled, write_manifest
from tests.support.films import write_pair
from tests.support.pacs import PASSWORD, Orthanc, beside
from tests.support.rooms import actions, stored_files, toy_film
from tests.support.servers import wait_until

ANNA = {"PatientName": "Müller^Anna", "PatientID": "A-1", "PatientBirthDate": "19600102"}


@pytest.fixture
def orthanc(tmp_path):
    with Orthanc(tmp_path / "orthanc") as started:
        yield started


def test_a_pushed_study_is_read_and_its_report_reaches_a_pacs_that_was_stopped(room, orthanc, visit, tmp_path):
    orthanc.add(*write_pair(tmp_path / "prior", 1, StudyDate="20230105", **ANNA))
    today = orthanc.add(*write_pair(tmp_path / "today", 0, StudyDate="20240131", StudyInstanceUID="1.2.3", **ANNA))
    with beside(room, **orthanc.settings("web")) as (url, _):
        page = visit(url, size=(1366, 768))
        orthanc.push(*today)
        page.open("Müller Anna")
        expect(page("#films canvas[data-painted]")).to_have_count(2)
        expect(page("#priors")).to_contain_text("2023")
        expect(page("#pacs-priors")).to_be_hidden()
        expect(page("#studies li")).to_have_count(1)
        page.set("pleural_fluid", "present")

        orthanc.stop()
        page.sign("Small effusion.")
        expect(page("#delivery")).to_contain_text("Waiting to go to the PACS. The PACS refused the connection.")
        page("#pacs-unsent").click()
        expect(page("#pacs-outbox")).to_contain_text("Müller Anna")
        assert page.violations() == []
        orthanc.start()
        expect(page("#pacs-outbox")).to_contain_text("Every report has been sent.", timeout=120_000)
        page.keys("Escape")
        expect(page("#delivery")).to_have_text("Sent to the PACS.")
        expect(page("#pacs-unsent")).to_be_hidden()
        assert PASSWORD not in page.tab.content() + str(page.exported_events())

    pdf, sr = orthanc.reports()
    assert [(each.StudyInstanceUID, each.PatientName) for each in (pdf, sr)] == [("1.2.3", "Müller^Anna")] * 2
    series = [len(study["Series"]) for study in orthanc.api.get("/studies?expand").json()]
    assert (sorted(series), pdf.EncapsulatedDocument[:5]) == ([2, 4], b"%PDF-")
    assert all(words in sr.to_json() for words in ("Small effusion.", "Reader: Pleural effusion"))


def test_a_reader_finds_a_study_and_gets_its_dropped_images_back(open_room, orthanc, visit, tmp_path):
    orthanc.add(toy_film(tmp_path / "a", **ANNA), toy_film(tmp_path / "b", PatientName="<b>Bold</b>^Bo", PatientID="B"))
    with beside(room := open_room(), **orthanc.settings("dimse")) as (url, link):
        page = visit(url, size=(1366, 768))
        page("#search-pacs").click()
        page.keys("Enter")
        expect(page("#pacs-note")).to_contain_text("Give a name")
        page.tab.keyboard.type("nobody\n")
        expect(page("#pacs-note")).to_have_text("No radiograph matches.")
        page("#pacs-search [name=name]").fill("")
        page("#pacs-search [name=since]").fill("2024-01-01")
        page.keys("Enter")
        expect(page("#pacs-search tbody tr")).to_have_count(2)
        expect(page("#pacs-search tbody")).to_contain_text("<b>Bold</b> Bo")
        assert page.violations() == []

        # A fetch that ends after the dialog was closed never takes the reader from what they are doing.
        release = page.hold("pacs_fetch")
        page("#pacs-search tr").filter(has_text="Bold").dblclick()
        page.keys("Escape")
        expect(page("#pacs-note")).to_be_empty()
        release()
        expect(page("#messages")).to_contain_text("is now on the worklist")
        expect(page("#banner")).not_to_contain_text("Bold")
        page.mend()

        page("#search-pacs").click()
        page("#pacs-search button").filter(has_text="Müller Anna").click()
        expect(page("#banner")).to_contain_text("Müller Anna")
        expect(page("#pacs-priors")).to_contain_text("No earlier chest radiograph")
        page("#films canvas[data-painted=full]").wait_for()
        known = orthanc.api.get("/modalities?expand").json()["hilum"]
        orthanc.api.delete("/modalities/hilum").raise_for_status()
        page.sign("Normal.")
        expect(page("#delivery")).to_contain_text("Sending failed. The PACS rejected Hilum.")
        expect(page("#pacs-unsent")).to_have_text("Outbox: 1 failed")
        page("#pacs-unsent").click()
        page("#pacs-outbox").get_by_role("button", name="Stop").click()
        expect(page("#pacs-unsent")).to_have_text("Outbox: 1 stopped")
        page("#pacs-outbox").get_by_role("button", name="Open").click()
        orthanc.api.put("/modalities/hilum", json=known).raise_for_status()
        page("#delivery button").click()
        expect(page("#delivery")).to_have_text("Sent to the PACS.")
        address = page.tab.url
        page.tab.goto("about:blank")
        wait_until(lambda: link.retention.drop_idle(0))
        assert len({name[:64] for name in stored_files(room)}) == 1
        page.tab.goto(address)
        page("#films canvas[data-painted]").wait_for()
        assert any(name.endswith(".copy") for name in stored_files(room))


def test_nothing_of_a_case_goes_to_the_pacs(open_room, new_toy, orthanc, visit, tmp_path):
    room = open_room(model=new_toy)
    (case,) = add_cases(room, write_manifest(tmp_path / "m", [labelled(1, 0)]), use="teaching")
    with beside(room, **orthanc.settings("web")) as (url, _):
        page = visit(url)
        page("#listed").select_option("Trial")
        with page.stored("pacs_status"):
            page.open("Case 1")
        page("#first-read button").click()
        expect(page("#published")).to_contain_text("Missed: Effusion")
        asked = {"command": "pacs_priors", "reader": os_user(), "arguments": {"study": case.study}}
        assert "no priors" in page.tab.request.post(url.split("?")[0] + "hilum/command", data=asked).text()
        orthanc.push(*orthanc.add(toy_film(tmp_path / "work.dcm", **ANNA)))
        wait_until(lambda: "query" in actions(room))  # the link is at work, for the patient
    assert {each["action"] for each in room.log.records(Filter(study=case.study))} == {
        "import",
        "open",
        "first_read",
        "predict",
    }
