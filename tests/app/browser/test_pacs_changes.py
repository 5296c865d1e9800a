"""A real Orthanc changes studies under a reader, before and after they are signed."""

import socket
from contextlib import contextmanager

import pytest
from playwright.sync_api import expect

from tests.support.needs import shared
from tests.support.pacs import LinkedTab, Orthanc, beside
from tests.support.rooms import add_study, load, toy_film
from tests.support.servers import wait_until

SMALL = (1366, 768)
REFILINGS = {
    "Renamed": ({"PatientName": "Renamed^Now"}, False),
    "Moved": ({"PatientName": "Moved^Now", "PatientID": "moved-now"}, False),
    "Renumbered": ({"PatientName": "Renumbered^Now", "PatientID": "renumbered-now"}, True),
}


class Ward:
    """Each study is known by its patient's family name."""

    def __init__(self, orthanc, folder, page):
        self.orthanc, self.folder, self.page = orthanc, folder, page

    def uid(self, name):
        return f"1.2.{int.from_bytes(name.encode()[:6])}"

    def film(self, name, view="frontal", **tags):
        tags |= {"StudyInstanceUID": self.uid(name), "PatientName": f"{name}^Before", "PatientID": name.lower()}
        (instance,) = self.orthanc.add(toy_film(self.folder / f"{name} {view}", **tags))
        self.orthanc.push(instance)
        return instance

    def admit(self, name, views=("frontal",)):
        films = [self.film(name, view) for view in views]
        self.page.open(f"{name} Before")
        self.shows(len(views))
        return films

    def shows(self, count):
        expect(self.page("#films canvas[data-painted]")).to_have_count(count)

    def refile(self, name):
        change, new_uids = REFILINGS[name]
        self.orthanc.push(self.orthanc.refile(self.uid(name), new_uids, **change)[0])
        expect(self.page("#banner")).to_contain_text(f"{name} Now")
        expect(self.page("#study-notices tr").nth(1)).to_contain_text(f"{name} Before")
        expect(self.page("#study-notices tr").nth(2)).to_contain_text(f"{name} Now")
        expect(self.row(name)).to_contain_text(f"Was {name} Before")

    def row(self, name):
        return self.page("#studies li").filter(has_text=name)

    def press(self, label):
        self.page("#study-notices").get_by_role("button", name=label).click()

    def sign_and_send(self):
        self.page.sign("No effusion.")
        expect(self.page("#delivery")).to_have_text("Sent to the PACS.")

    def filed(self):
        return sorted({str(report.PatientName) for report in self.orthanc.reports()})


@contextmanager
def ward_at(room, visit, folder):
    with Orthanc(folder / "orthanc") as orthanc, beside(room, **orthanc.settings("web")) as (url, _):
        yield Ward(orthanc, folder, visit(url, size=SMALL))


def test_changes_before_signing(toy_room, visit, tmp_path):
    with ward_at(toy_room, visit, tmp_path) as ward:
        page = ward.page
        for name in REFILINGS:
            ward.admit(name)
            page.type_draft("No pneumothorax.")
            ward.refile(name)
            expect(page("#impression")).to_have_value("No pneumothorax.")
            ward.press("Confirm the new details")
            expect(page("#study-notices")).to_be_hidden()
            ward.sign_and_send()

        _, second = ward.admit("Split", ["frontal", "second"])
        ward.orthanc.push(ward.orthanc.split(second, PatientName="Elsewhere^Else", PatientID="else"))
        ward.shows(1)
        expect(page("#study-notices")).to_contain_text("A film is no longer shown or read")
        ward.sign_and_send()

        ward.admit("Late")
        ward.film("Late", "second")
        ward.shows(2)
        expect(page("#messages")).to_contain_text("Another film of Late Before")
        ward.sign_and_send()

        ward.admit("Deleted")
        expect(page("#messages")).not_to_contain_text("Late Before")
        ward.orthanc.delete(ward.uid("Deleted"))
        page.sign("No effusion.")
        expect(page("#delivery")).to_contain_text("Not sent. The PACS")
        expect(page("#pacs-unsent")).to_have_text("Outbox: 1 not sent")
        assert ward.filed() == ["Late^Before", "Moved^Now", "Renamed^Now", "Renumbered^Now", "Split^Before"]


def test_changes_after_signing(toy_room, visit, tmp_path):
    with ward_at(toy_room, visit, tmp_path) as ward:
        page = ward.page
        for name in REFILINGS:
            ward.admit(name)
            ward.sign_and_send()
            ward.refile(name)
            expect(page("#pacs-unsent")).to_have_text("Outbox: 1 misfiled")
            ward.press("Confirm the new details")
            ward.press("Amend my report")
            page.confirm()
            expect(page("#signed-text")).to_contain_text("The PACS has corrected this study's details")
            wait_until(lambda name=name: len(ward.orthanc.find("Instance", PatientName=f"{name}*", Modality="SR")) == 2)
            page("#pacs-unsent").click()
            if name == "Renamed":
                assert page.violations() == []
            page("#pacs-outbox").get_by_role("button", name="Close the task").click()
            page.confirm()
            expect(page("#pacs-outbox")).to_contain_text("Every report has been sent.")
            page.keys("Escape")

        _, second = ward.admit("Split", ["frontal", "second"])
        ward.sign_and_send()
        ward.orthanc.push(ward.orthanc.split(second, PatientName="Elsewhere^Else", PatientID="else"))
        expect(ward.row("Split")).to_contain_text("Film withdrawn after signing")
        ward.shows(1)

        ward.admit("Late")
        ward.sign_and_send()
        ward.film("Late", "second", effusion=1)
        expect(ward.row("Late")).to_contain_text("Effusion")
        expect(ward.row("Late").locator(".tier")).to_be_visible()
        assert page.violations() == []
        ward.press("Dismiss")
        expect(ward.row("Late").locator(".tier")).to_be_hidden()

        ward.admit("Deleted")
        ward.sign_and_send()
        ward.orthanc.delete(ward.uid("Deleted"))
        page.tab.reload()
        expect(page("#study-notices")).to_contain_text("The PACS no longer has this study.")


@pytest.mark.parametrize("address", ["http://127.0.0.1:{}/dicom-web", "dicom://PACS@127.0.0.1:{}"])
def test_a_pacs_that_hangs_holds_up_neither_opening_nor_signing(toy_room, visit, tmp_path, address):
    """The PACS would be waited for far longer than the page is."""
    add_study(toy_room, tmp_path / "a")
    with (
        socket.create_server(("127.0.0.1", 0)) as silent,
        beside(toy_room, pacs=address.format(silent.getsockname()[1]), timeout=3600) as (url, _),
    ):
        page = visit(url)
        page.open("Testname Sample")
        page.drawn()
        page.sign("No effusion.")
        expect(page("#delivery")).to_have_text("Waiting to go to the PACS.")


def test_a_second_report_needs_a_tick(toy_room, visit, tmp_path):
    study = add_study(toy_room, tmp_path / "a")
    with beside(toy_room, port=0) as (url, link):
        page, bob = visit(url, size=SMALL), LinkedTab(link, study, "bob")
        page.open("Testname Sample")
        bob.sign()
        expect(page("#study-notices")).to_contain_text("Yours would be a second report.")
        page("#impression").fill("No effusion.")
        page("#sign").click()
        page.confirm()
        expect(page("#confirm")).to_be_visible()
        page("#second-report").check()
        page.confirm()
        expect(page("#signed-text")).to_contain_text("already reported by bob")


def test_a_film_is_labelled_left_out_and_unshuttered(url, room, visit):
    load(room, *(shared("odd_studies", each) for each in ("rib_views", "repeat_film", "shutter_over_lung")))
    page = visit(url, size=SMALL)
    page.open("QUILLON")
    expect(page("#films [data-part=label]")).to_have_text(["", "Rib view", "Rib view"])
    page.open("BRISMER")
    expect(page("#films [data-part=label]")).to_have_text(["09:12", "13:45"])
    page("#films [data-part=menu]").first.select_option("Leave out")
    expect(page("#films [data-part=warnings]").first).to_contain_text("the reader left it out")
    page("#films").get_by_role("button", name="Put back").click()
    expect(page("#films [data-part=menu]").first).to_have_value("frontal")
    page.open("HALDANE")
    expect(page("#films [data-part=warnings]")).to_contain_text("A display shutter hides part")
    page("#films").get_by_role("button", name="Lift the shutter").dblclick()
    expect(page("#films [data-part=warnings]")).to_contain_text("shutter is lifted")
