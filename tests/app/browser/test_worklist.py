"""The worklist's tiers and filters, and a page that says when a request has failed."""

import re

import pytest
from playwright.sync_api import expect

from tests.support.films import write
from tests.support.rooms import add_study, load
from tests.support.servers import command_of


@pytest.fixture
def room(toy_room):
    return toy_room


def test_tiers_filters_and_a_click_under_a_changing_list(page, room, tmp_path):
    add_study(room, tmp_path / "a", PatientName="Ames")
    load(room, write(tmp_path / "b", PatientName="Bell", BodyPartExamined="ABDOMEN"))
    names = page("#studies li strong")
    expect(page("#studies")).not_to_contain_text("Preparing")
    expect(names).to_have_text(["Bell", "Ames"])
    expect(page("#studies .tier").first).to_have_text("Urgent")
    urgent = page("#tiers [data-tier=urgent]")
    expect(urgent).to_have_text("Urgent 1")
    urgent.click()
    expect(names).to_have_text(["Bell"])
    page.tab.reload()
    expect(urgent).to_have_attribute("aria-pressed", "true")
    expect(names).to_have_text(["Bell"])
    urgent.click()
    expect(names).to_have_text(["Bell", "Ames"])

    # A study that ranks above Ames arrives between the press and the release.
    page("#studies li").last.hover()
    page.tab.mouse.down()
    load(room, write(tmp_path / "c", PatientName="Cole", BodyPartExamined="HAND"))
    with page.tab.expect_response(lambda reply: command_of(reply.request) and "Cole" in reply.text()):
        pass
    page.tab.mouse.up()
    expect(page("#banner")).to_contain_text("Ames")
    expect(names).to_have_text(["Bell", "Cole", "Ames"])
    expect(page("#studies li").last).to_be_focused()
    page.keys("ArrowUp", "Enter")
    expect(page("#banner")).to_contain_text("Cole")
    page.keys("Shift+F", *"bel")
    expect(names).to_have_text(["Bell"])  # although Cole is open
    page.keys("Enter")
    expect(page("#banner")).to_contain_text("Bell")


def test_ticks_of_a_first_read_outlast_a_study_switch(page, room, tmp_path):
    with page.stored("choose"):
        page("#read-first").check()
    for name in ("Ames", "Bell"):
        add_study(room, tmp_path / name, PatientName=name)
    page.open("Ames")
    expect(page("#tiers")).to_be_hidden()
    expect(page("#studies .tier")).to_have_count(0)
    with page.stored("tick"):
        page("#first-read [value=effusion]").check()
    page.open("Bell")
    expect(page("#first-read [value=effusion]")).not_to_be_checked()
    page.open("Ames")
    expect(page("#first-read [value=effusion]")).to_be_checked()
    page("#first-read button").click()
    expect(page("#impression")).to_have_value(re.compile("ffusion"))


def test_every_failed_request_says_so(page, room, tmp_path):
    add_study(room, tmp_path / "a", PatientName="Ames")
    page.open("Ames")
    page.drawn()
    page.fail("choose")
    page("#order").select_option("added")
    expect(page("#messages")).to_contain_text("did not answer")
    expect(page("#order")).to_have_value("urgency")
    page("#messages button").click()
    page.sign("Done.")
    page.tab.route("**/hilum/report/**", lambda route: route.abort())
    page("#export-pdf").click()
    expect(page("#messages")).to_contain_text("broke before the file was through")

    page.fail("start")
    page.tab.reload()
    expect(page("#messages")).to_contain_text("did not answer")
    page.mend()
    page("#top >> text=Try again").click()
    expect(page("#banner")).to_contain_text("Ames")
