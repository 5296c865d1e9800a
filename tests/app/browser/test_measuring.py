import re

import pytest
from playwright.sync_api import expect

from core.audit.events import Filter
from tests.support.rooms import add_study, load
from tests.support.viewer import FilmOnScreen, target

SIDE_MM = 200


@pytest.fixture
def room(toy_room):
    return toy_room


@pytest.fixture
def study(room, tmp_path):
    return load(room, target(tmp_path / "target.dcm", 400, ImagerPixelSpacing=[0.5, 0.5])).studies[0].id


def millimetres(label):
    return float(re.match(r"([\d.]+) mm at the detector", label.inner_text())[1])


def test_measurements_are_drawn_edited_kept_reported_and_locked(room, url, study, visit, tmp_path):
    other = add_study(room, tmp_path / "other.dcm", PatientID="2")
    page = visit(f"{url}#study={study}")
    film = FilmOnScreen(page).whole()
    per_pixel = SIDE_MM / film.side()
    page.keys("l")
    film.drag((0, 0), (1, 0))
    film.drag((-150, -150), (-90, -70))
    assert millimetres(film.labels) == pytest.approx(100 * per_pixel, abs=0.3)
    film.drag((-90, -70), (-30, 10))  # by its end
    expect(film.labels).to_have_count(1)
    assert millimetres(film.labels) == pytest.approx(200 * per_pixel, abs=0.3)
    film.drag((100, -200), (100, -150))
    page.keys("t")
    film.drag((0, 60), (1, 60))
    film.drag((0, 60), (12, 60))  # more than a slip, and no heart
    film.drag((-60, 60), (60, 75))
    expect(page("#viewer-note")).to_contain_text("across the chest")
    film.drag((-150, 130), (150, 130))
    expect(film.labels.last).to_have_text("CTR 0.40")
    page("#measurement-in-report").check()
    assert page.violations() == []
    film.labels.nth(1).click()
    page("#measurement-delete").click()
    film.labels.first.click()
    page("#impression").click()
    page.keys("Escape", "Backspace")  # meant for the text
    film.labels.first.click()
    page.keys("r")  # which once took the measurements with it

    page.tab.context.set_offline(True)
    page("#measurement-sign").select_option("effusion_sign")
    expect(film.labels.first).to_contain_text("not saved yet")
    page.tab.context.set_offline(False)
    expect(film.labels).to_have_text([re.compile("mm at the detector · in report"), "CTR 0.40 · in report"])
    kept = film.labels.all_inner_texts()
    page(f"[data-study={other}]").click()
    expect(film.labels).to_have_count(0)
    page(f"[data-study={study}]").click()
    expect(film.labels).to_have_text(kept)
    second_tab = FilmOnScreen(visit(f"{url}#study={study}", page.tab.context))
    expect(second_tab.labels).to_have_text(kept)
    second_tab.page.tab.close()

    page.sign("Measured.")
    expect(page("#signed-text")).to_contain_text("0.40")
    (signature,) = room.log.records(Filter(action="sign"))
    assert [f"{each['text']} · in report" for each in signature["measurements"]] == kept
    assert signature["measurements"][0]["concept"] == "effusion_sign"
    film.labels.first.click()
    page.keys("ArrowDown", "Delete")
    expect(page("#measurement-bar")).to_have_text("Signed, and locked", use_inner_text=True)
    page.keys("l")
    film.drag((100, -200), (100, -150))
    expect(film.labels).to_have_text([*kept, re.compile("not kept")])


def test_measuring_needs_no_pointer(room, url, study, visit):
    page = visit(f"{url}#study={study}", size=(1366, 768))
    film = FilmOnScreen(page).whole()
    per_pixel = SIDE_MM / film.side()
    page.keys("l", "Enter", "Enter", "ArrowLeft", "Escape")
    expect(film.labels).to_have_count(0)
    page.keys("Enter", "ArrowUp", "Enter", *["ArrowRight"] * 3, *["ArrowUp"] * 4, "Enter")
    expect(film.labels).to_be_focused()
    assert millimetres(film.labels) == pytest.approx(50 * per_pixel, abs=0.1)
    page.keys("Tab", *["ArrowRight"] * 2, *["Shift+ArrowRight"] * 10, "Space")
    expect(film.labels).to_contain_text("in report")
    assert millimetres(film.labels) == pytest.approx(40 * per_pixel, abs=0.1)

    page.keys("t", "Enter", "Enter", *["ArrowRight"] * 6, "Enter", "ArrowDown", "Enter", *["ArrowLeft"] * 12, "Enter")
    expect(film.labels.last).to_have_text("CTR 0.50")
    page.keys("Escape", *["+"] * 6, *["ArrowDown"] * 12)
    film.zoom()
    expect(film.labels.first).not_to_be_in_viewport()
    page.keys("Tab")
    expect(film.labels.first).to_be_focused()
    expect(film.labels.first).to_be_in_viewport()
    with page.stored("delete_measurement"):
        page.keys("Delete")
    expect(film.canvas).to_be_focused()
    page.tab.reload()
    expect(film.labels).to_have_text(["CTR 0.50"])
