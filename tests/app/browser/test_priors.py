import re

import pytest
from playwright.sync_api import expect

from core.audit.events import Filter
from tests.support.rooms import add_study, load, open_study, remove, sign
from tests.support.servers import Client
from tests.support.viewer import FilmOnScreen, target

PATIENT = {"PatientName": "Prior^Paula", "PatientID": "P-20417", "PatientBirthDate": "19600102"}
TINTED = """canvas => {
    const { data } = canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height);
    return data.some((red, index) => index % 4 == 0 && red > data[index + 2] + 20);
}"""


@pytest.fixture
def room(toy_room):
    return toy_room


def test_a_prior_opens_beside_the_film_dated_and_linked(room, url, visit, tmp_path):
    def add(name, side, date, **tags):
        usual = {"StudyDate": date, "StudyInstanceUID": f"1.2.{side}", "ViewPosition": "PA", **PATIENT}
        return load(room, target(tmp_path / name, side, **usual | tags)).studies[0].id

    current, recent = add("now", 400, "20240131"), add("recent", 600, "20231031")
    for name, date, uid in (("side", "20240131", "1.2.400"), ("earlier side", "20231031", "1.2.600")):
        add(name, 300 + len(name), date, StudyInstanceUID=uid, ViewPosition="LL")
    add("namesake", 420, "20230505", PatientID="P-99999")
    page = visit(f"{url}#study={current}", size=(1366, 768))
    now, earlier = FilmOnScreen(page).whole(), FilmOnScreen(page, "#films figure[data-prior]:visible")
    expect(page("#priors button")).to_have_text(["2023-10-31"])
    page.keys("+", "b")
    earlier.whole()
    expect(earlier.figure).to_contain_text("PRIOR 2023-10-31 · 3 months earlier")
    expect(now.figure).to_contain_text("CURRENT 2024-01-31")
    expect(page("#prior-report")).to_contain_text("no signed report")
    assert now.canvas.bounding_box()["width"] == earlier.canvas.bounding_box()["width"] >= 400
    assert [record["action"] for record in room.log.records(Filter(study=recent))][-1] == "view_prior"

    def together(shift=0):
        x, y, side = now.square()
        return earlier.square() == pytest.approx([x + shift, y, side], abs=1.5)

    assert together()
    start = now.square()
    earlier.drag((0, 0), (25, 15), button="middle")
    page.keys("+")
    assert (now.zoom(), together(), now.square() == pytest.approx(start, abs=5)) == (1.6, True, False)
    page("#link-films").click()
    earlier.drag((0, 0), (30, 0), button="middle")
    page("#link-films").click()
    now.drag((0, 0), (-10, 20), button="middle")
    assert together(shift=30)
    page.keys("r")
    assert together()
    assert page.violations() == []
    for projection in ("LL", "PA"):
        page.keys("q")
        expect(page("#films figure:visible [data-part=projection]")).to_have_text([projection] * 2)
    page("#enlarge-pair").click()
    assert min(now.side(), earlier.side()) > 550
    page.keys("l")
    earlier.drag((0, 0), (50, 0))
    expect(earlier.labels).to_contain_text("not kept")
    assert page.violations() == []
    page.keys("Escape", "Escape")

    # As one that the PACS sends while the study is being read.
    add("morning", 460, "20200131", StudyTime="0815")
    evening = add("evening", 440, "20200131", StudyTime="1930")
    expect(page("#priors button")).to_have_text(["2023-10-31", "2020-01-31 19:30", "2020-01-31 08:15"])
    expect(earlier.figure).to_contain_text("PRIOR 2023-10-31")
    page.keys("<")
    expect(earlier.figure).to_contain_text("PRIOR 2020-01-31 19:30 · 4 years earlier")
    remove(room, evening)
    expect(earlier.figure).to_have_count(0)
    expect(now.figure).not_to_contain_text("CURRENT")
    expect(page("#prior-pane")).to_be_hidden()
    expect(page("#films canvas:visible")).to_have_count(2)


def test_a_prior_shows_its_report_and_after_a_first_read_what_changed_and_its_evidence(room, url, visit, tmp_path):
    earlier = add_study(room, tmp_path / "clear.dcm", StudyDate="20240101", **PATIENT)
    current = add_study(room, tmp_path / "wet.dcm", effusion=1, StudyDate="20240131", **PATIENT)
    sign(open_study(room, earlier), "Clear <b>lungs</b>.")
    client = Client(url)
    client.command("choose", read_first=True)
    page = visit(f"{url}#study={current}")
    page("#priors button").click()
    expect(page("#prior-report")).to_contain_text("Impression: Clear <b>lungs</b>.")
    expect(page("#prior-report")).to_contain_text("Signed by ann")
    expect(page("#prior-note")).to_contain_text("hidden until your first read")
    expect(page("#prior-changes li")).to_have_count(0)
    page("#first-read").get_by_role("button", name=re.compile("Commit")).click()
    change = page("[data-change=effusion_sign]")
    expect(change).to_have_text(re.compile(r"▲ .*% → .*%"))
    change.click()
    expect(page("[data-concept=effusion_sign]")).to_have_attribute("aria-current", "true")
    now, before = page("#films canvas").all()
    page.tab.wait_for_function(TINTED, arg=now.element_handle())
    assert not before.evaluate(TINTED)
    assert page.violations() == []
    page.keys("b")
    expect(page("#films canvas")).to_have_count(1)


def test_a_prior_shows_the_measurements_that_it_was_signed_with(room, url, visit, tmp_path):
    earlier, current = (
        load(room, target(tmp_path / date, side, StudyDate=date, **PATIENT)).studies[0].id
        for date, side in (("20240101", 400), ("20240131", 420))
    )
    page = visit(f"{url}#study={earlier}")
    film = FilmOnScreen(page).whole()
    page.keys("l")
    film.drag((-150, -150), (-90, -70))
    with page.stored("measure"):
        page("#measurement-in-report").check()
    measured = re.match(r"\d+ px", film.labels.inner_text())[0]
    page.sign("Measured.")

    page = visit(f"{url}#study={current}")
    now = FilmOnScreen(page).whole()
    page.keys("b")
    expect(FilmOnScreen(page, "#films figure[data-prior]:visible").labels).to_contain_text(measured)
    expect(now.labels).to_have_count(0)
