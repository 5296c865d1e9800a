"""The page as a whole: what is in sight at each size, the panels, the keyboard, and accessibility."""

import pytest
from playwright.sync_api import expect
from pydicom.uid import generate_uid

from core.audit.events import Filter
from tests.support.films import chest, write

NAME = "Wolfeschlegelsteinhausen Maria Isabel"
# Whether a click on the middle of it would reach it, so that neither a fold nor a bar hides it.
IN_SIGHT = """element => {
    const { x, y, width, height } = element.getBoundingClientRect();
    return element.contains(document.elementFromPoint(x + width / 2, y + height / 2));
}"""
CUT_OFF = "elements => elements.filter(each => each.scrollWidth > each.clientWidth).map(each => each.textContent)"


@pytest.fixture
def reading(page, tmp_path):
    tags = {"StudyInstanceUID": generate_uid(), "PatientName": NAME.replace(" ", "^")}
    twin = chest().copy()
    twin[0, 0] ^= 1  # no duplicate, and yet so alike that no note of a disagreement takes the films' room
    page.upload(write(tmp_path / "a.dcm", **tags), write(tmp_path / "b.dcm", twin, **tags))
    expect(page("#films canvas[data-painted]")).to_have_count(2)
    page.drawn()
    return page


def in_sight(page, selector):
    return page(selector).evaluate_all(f"elements => elements.filter({IN_SIGHT}).length")


def size(page, selector):
    box = page(selector).first.bounding_box()
    return box["width"], box["height"]


def test_films_come_first_and_the_rest_is_one_glance_away(reading, model):
    for width, height, film in (
        (1920, 1080, 600),
        (1366, 768, 400),
        (960, 1080, 400),
        (1366, 660, 400),
        (800, 900, 390),
    ):
        reading.tab.set_viewport_size({"width": width, "height": height})
        for canvas in reading("#films canvas").all():
            expect(canvas).to_be_in_viewport(ratio=0.99)
            box = canvas.bounding_box()
            assert box["width"] >= film
            # A 14 by 17 inch film must also have the height to be drawn that wide.
            assert box["height"] >= (film * 17 / 14 if height in (768, 1080) else 350)
        for part in ("#banner strong", "#disclaimer", "#sign", "#impression", "#rest-absent", "#studies li"):
            assert in_sight(reading, part) == 1, (width, part)
        assert reading("#banner strong, .lead [data-concept] .name").evaluate_all(CUT_OFF) == []
        assert 2 <= in_sight(reading, "[data-concept] .name") <= 20
        assert 2 <= in_sight(reading, "[data-diagnosis] .name") <= 8
        assert in_sight(reading, "[data-node]") == reading("[data-node]").count() >= 2
    reading.tab.set_viewport_size({"width": 1366, "height": 660})
    # A script needs no unfolding.
    last_sign = reading("[data-concept]").last.get_attribute("data-concept")
    assert (reading("[data-concept]").count(), in_sight(reading, f"[data-concept={last_sign}]")) == (
        len(model.catalogue.concepts),
        0,
    )
    for setting in ("absent", "model"):
        reading.set(last_sign, setting)
    reading("[data-diagnosis]").last.locator("[data-finding=absent]").click()
    expect(reading("#findings")).not_to_have_value("")
    reading.sign("Two masses.")
    assert size(reading, "#signed-text")[1] >= 80

    reading.tab.set_viewport_size({"width": 1920, "height": 1080})
    film, _ = size(reading, "#films canvas")
    with reading.stored("choose"):
        reading("#worklist [data-fold]").click()
    expect(reading("#studies")).to_be_hidden()
    assert size(reading, "#films canvas")[0] > film + 100
    side, dock = size(reading, "#aside")[0], size(reading, "#dock")[1]
    with reading.stored("choose"):
        reading.drag("[data-resize=side]", (0.5, 0.3), (-49.5, 0.3))
    with reading.stored("choose"):
        reading("[data-resize=dock]").press("ArrowUp")
    with reading.stored("choose"):
        reading.keys("Shift+G")
    reading.tab.reload()
    reading.ready()
    assert (size(reading, "#aside")[0], size(reading, "#dock")[1]) == pytest.approx((side + 100, dock + 24), abs=2)
    for folded in ("#worklist", "#graph"):
        expect(reading(f"{folded} [data-fold]")).to_have_attribute("aria-expanded", "false")
    assert "fold" not in reading.tab.evaluate("JSON.stringify([{...localStorage}, {...sessionStorage}])")
    reading.keys("?")
    reading("#reset-layout").click()
    assert size(reading, "#films canvas")[0] == film


def test_a_whole_reading_by_keyboard_keeps_the_selection_in_sight(reading, room, model):
    reading.tab.set_viewport_size({"width": 1366, "height": 660})
    diagnosis, sign = "[data-diagnosis][aria-current=true]", "[data-concept][aria-current=true]"
    seen = {reading(diagnosis).get_attribute("data-diagnosis")}
    reading.keys("Shift+D")
    for _ in model.catalogue.diagnoses[1:]:
        reading.keys("]")
        assert in_sight(reading, f"{diagnosis} .name") == 1
        seen.add(reading(diagnosis).get_attribute("data-diagnosis"))
    for part in ("#side", "#grade", "#detail-text"):
        expect(reading(part)).to_be_in_viewport(ratio=0.99)
    assert seen == set(model.catalogue.diagnosis_ids)
    reading("#diagnosis-list").evaluate("list => list.scrollTo(0, 0)")
    reading.keys("n")
    expect(reading(f"{diagnosis} [data-finding=absent]")).to_have_attribute("aria-pressed", "true")
    assert in_sight(reading, f"{diagnosis} .name") == 1

    for _ in range(25):
        reading.keys("j")
        assert in_sight(reading, f"{sign} .name") == 1
    reading.keys("[", "j")
    expect(reading("[data-concept]").first).to_have_attribute("aria-current", "true")

    reading.keys("/", *"deep", "Enter")
    expect(reading("#search")).to_have_value("")
    expect(reading(f"{sign} .name")).to_have_text("Deep sulcus")
    assert in_sight(reading, f"{sign} .name") == 1
    reading.keys("p")
    expect(reading("#figure")).to_have_attribute("data-focus", "pneumothorax")
    assert in_sight(reading, "[data-diagnosis=pneumothorax] .name") == 1
    for keys, shown in ((["Shift+L"], "left"), (["7"], "set 70% left"), (["a", "Shift+R"], "absent")):
        reading.keys(*keys)
        expect(reading(f"{sign} .value")).to_have_text(shown)
    expect(reading("#messages")).to_contain_text("An absent sign has no side")
    assert [edit["after"] for edit in room.log.records(Filter(action="edit"))][-1] == 0

    reading("#show-help").focus()
    stops = []
    while "next-study" not in stops:
        reading.keys("Tab")
        stops.append(reading.tab.evaluate("document.activeElement.id"))
        assert len(stops) < 90
    assert {"find-study", "rest-absent", "search", "grade", "sign"} <= set(stops)

    reading.keys("Shift+T", "s", *"Masses.", "Control+Enter")
    expect(reading("#confirm")).to_contain_text("Masses.")
    reading.keys("Enter")
    expect(reading("#report-state")).to_contain_text("Signed by")


def test_axe_finds_nothing_in_any_state(page, tmp_path):
    assert page.violations() == []
    page.upload(write(tmp_path / "a.dcm", ViewPosition="AP"))
    page.drawn()
    page.set("blunted_angle", "present")
    page.set("pleural_line", "present")
    page("[data-diagnosis=pneumothorax] [data-finding=absent]").click()
    expect(page("[data-diagnosis=pneumothorax] [data-finding=absent]")).to_have_attribute("aria-pressed", "true")
    page("#findings").fill("Small left effusion. Right pneumothorax. Atelectsis.")
    expect(page("#finding-rows q")).to_have_count(3)
    assert page.violations() == []
    page("#impression").fill("Unsure.")
    page("#sign").click()
    page("#told-who").fill("The ward")
    assert page.violations() == []
    page.confirm()
    expect(page("#report-state")).to_contain_text("Signed by")
    page.tab.set_viewport_size({"width": 1366, "height": 768})
    page("#research").check()
    page("[data-figure=experts]").click()
    page.keys("Shift+W")
    assert page.violations() == []
    page.keys("Shift+W", "?")
    assert page.violations() == []
    page.keys("Escape")
    page.upload(write(tmp_path / "b.dcm", chest()[2:], BodyPartExamined="ABDOMEN", PatientName="Refused"))
    page.open("Refused")
    expect(page("#no-result")).to_be_visible()
    assert page.violations() == []
    page("#read-first").check()
    page.upload(write(tmp_path / "c.dcm", chest()[4:], PatientName="Blind"))
    expect(page("#first-read")).to_be_visible()
    assert page.violations() == []
