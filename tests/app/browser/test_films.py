"""Looking at films, and how they reach the screen."""

import re
from contextlib import closing

import pytest
from playwright.sync_api import expect

from core.audit.events import Filter
from core.imaging.display import first_picture, full_picture
from tests.support.films import write
from tests.support.needs import program
from tests.support.page import Page
from tests.support.rooms import add_study, load
from tests.support.servers import Client
from tests.support.viewer import FilmOnScreen, large_chest, target

TRACKPAD = """(canvas, [count, deltaY]) => {
    const { x, y, width, height } = canvas.getBoundingClientRect();
    const wheel = { deltaY, clientX: x + width / 2, clientY: y + height / 2, bubbles: true, cancelable: true };
    const stroke = Array.from({ length: count }, () => new WheelEvent("wheel", wheel));
    for (const event of stroke) canvas.dispatchEvent(event);
}"""
# The size of each film request that began while the screen was still empty.
BEFORE_A_PICTURE = """
window.early = [];
const plain = fetch;
window.fetch = async (...request) => {
    const isEarly = String(request[0]).includes("/film/") && !document.querySelector("canvas[data-painted]");
    const reply = await plain(...request);
    if (isEarly) early.push(Number(reply.headers.get("content-length")));
    return reply;
};"""
FULL = re.compile(r"/film/[^/]+/\w+\?")


@pytest.fixture
def room(toy_room):
    return toy_room


def two_views(room, folder, make, **tags):
    tags = {"StudyInstanceUID": "1.2.3", "PatientName": "Viewed^Vera", **tags}
    return load(room, *(make(folder / f"{number}.dcm", number, **tags) for number in (0, 1))).studies[0]


def film_requests(page, study):
    return [request for request in page.requests if f"/film/{study}/" in request]


def test_a_reader_enlarges_zooms_pans_and_windows_with_no_request(room, url, visit, tmp_path):
    study = two_views(room, tmp_path, lambda path, number, **tags: target(path, 400 + 20 * number, **tags))
    page = visit(f"{url}#study={study.id}", size=(1366, 768))
    first, second = (FilmOnScreen(page, "#films figure", number).whole() for number in (0, 1))
    assert min(first.side(), second.side()) >= 400
    (x, y, side), plain, small = first.square(), first.grey(0.7, 0.7), first.side()
    page.keys("+", "+")
    assert (first.zoom(), second.zoom()) == (1.6, 1)
    assert first.square()[2] == pytest.approx(side * 1.25**2, abs=2)
    page.keys("r", "ArrowLeft", "ArrowUp", "ArrowUp")
    assert first.square() == pytest.approx([x + 40, y + 80, side], abs=1)
    page.keys("r", "Shift+ArrowDown", "Shift+ArrowDown")
    assert first.grey(0.7, 0.7) == pytest.approx(plain - 25.5, abs=1.5)
    page.keys("r", "d", "d")
    assert first.grey(0.7, 0.7) == pytest.approx((plain / 255 - 0.475) / 0.55 * 255, abs=2)
    page.keys("d", "i")
    assert first.grey(0.7, 0.7) == pytest.approx(255 - plain, abs=1)
    page.keys("r")
    first.drag((0, 0), (0, 40))
    assert first.grey(0.7, 0.7) == pytest.approx(plain - 25.5, abs=1.5)
    page.keys("r")
    first.drag((0, 0), (30, -20), button="middle")
    assert first.square() == pytest.approx([x + 30, y - 20, side], abs=1)

    page.keys("r")
    first.point_at(-small / 10, -small / 10)  # on the square, which a wheel keeps under the pointer
    page.tab.mouse.wheel(0, -120)
    expect(first.canvas).to_have_attribute("aria-label", re.compile(r"×1\.2"))
    assert first.square()[:2] == pytest.approx([x, y], abs=1.5)
    page.keys("r")
    second.canvas.evaluate(TRACKPAD, [20, -6])
    assert second.zoom() == 1.2
    second.canvas.evaluate(TRACKPAD, [20, 6])
    second.canvas.evaluate(TRACKPAD, [200, -60])  # a flick that coasts
    assert second.zoom() == 3
    page.keys("r")

    second.canvas.dblclick()
    expect(first.canvas).to_be_hidden()
    box = second.canvas.bounding_box()
    assert (box["width"], box["height"] > 650) == (1366, True)
    expect(page("#viewer").get_by_text("Viewed Vera")).to_be_in_viewport()
    expect(second.canvas).to_have_attribute("aria-label", re.compile("W 100% L 50%"))
    page.keys("q")
    expect(first.canvas).to_be_focused()
    expect(second.canvas).to_be_hidden()
    page.keys("Escape")
    assert first.side() == second.side() == small
    page.keys("f")
    assert first.canvas.bounding_box()["width"] == 1366
    assert len(film_requests(page, study.id)) == 2
    page.keys("s")  # what the reader types into must be in view
    expect(second.canvas).to_be_visible()
    expect(page("#impression")).to_be_focused()


def test_large_films_show_within_1_mb_gain_depth_and_stay_off_the_disk(room, url, browser, tmp_path):
    # The file's window hides the brighter half of the values.
    window = {"WindowCenter": 1024, "WindowWidth": 2048}
    study = two_views(room, tmp_path, lambda path, number, **tags: large_chest(path, seed=number, **tags), **window)
    profile, executable = tmp_path / "profile", program("chromium", "chromium-browser", "google-chrome")
    launch = browser.browser_type.launch_persistent_context
    with closing(launch(profile, executable_path=executable, args=["--disable-gpu"])) as context:
        context.add_init_script(BEFORE_A_PICTURE)
        page = Page(context.new_page(), f"{url}#study={study.id}")
        film = FilmOnScreen(page).whole()
        FilmOnScreen(page, number=1).whole()
        assert page.tab.evaluate("early") == [600 * 600] * 2
        assert film.grey() == 255
        page.keys(*["Shift+ArrowRight"] * 12)
        assert 170 < film.grey() < 250  # a preview would give the 160 of its clipped white
    on_disk = b"".join(path.read_bytes() for path in profile.rglob("*") if path.is_file())
    radiograph = room.archive.radiograph(study.hashes[0])
    cache = b"".join(path.read_bytes() for path in profile.rglob("Cache_Data/*") if path.is_file())
    assert (b"/assets/" in cache, b"/hilum/film/" in cache) == (True, False)
    for picture in (first_picture(radiograph), full_picture(radiograph)):
        assert picture.values[len(picture.values) // 3].tobytes() not in on_disk


def test_a_film_that_fails_says_so_stops_a_signature_and_can_be_retried(room, url, visit, tmp_path):
    (study,) = load(room, target(tmp_path / "large.dcm", 1500)).studies
    page = visit(url)
    line = "dead"

    # One route throughout. The page retries by itself, and must find no whole film between two faults.
    def deliver(route):
        if line == "dead":
            route.abort()
        elif line == "cuts" and FULL.search(route.request.url):
            route.fulfill(response=route.fetch(), body=b"cut short!")
        else:
            route.fallback()

    page.tab.route("**/hilum/film/**", deliver)
    page(f"[data-study={study.id}]").click()
    film, failure = FilmOnScreen(page), page("#films [role=alert]")
    expect(failure).to_contain_text("This film could not be shown. The connection to the server broke")
    assert page.violations() == []

    line = "cuts"
    failure.get_by_role("button", name="Try again").click()
    expect(failure).to_contain_text("Only a preview has arrived")
    expect(film.canvas).to_have_attribute("data-painted", "first")
    page.keys("+", "ArrowLeft")
    preview = film.square()
    page("#impression").fill("Seen in a preview.")
    page("#sign").click()
    expect(page("#messages")).to_contain_text("cannot be signed")

    page.tab.context.set_offline(True)
    line = "sound"
    with page.tab.expect_event("requestfailed", lambda request: "/film/" in request.url):
        failure.get_by_role("button", name="Try again").click()
    expect(failure).to_be_visible()
    page.tab.context.set_offline(False)
    assert film.whole().square() == pytest.approx(preview, abs=3)
    expect(failure).to_be_hidden()
    expect(film.figure).not_to_contain_text("Preview")
    page.sign("Seen at full depth.")


def test_the_next_study_is_fetched_ahead_but_not_opened_and_stays_blind(room, url, visit, tmp_path):
    one, two, three = (add_study(room, tmp_path / f"{number}.dcm", PatientID=number) for number in "123")
    client = Client(url)
    client.command("choose", read_first=True)

    def logged(study):
        return [record["action"] for record in room.log.records(Filter(study=study, reader=client.reader))]

    def film_status(study):
        return client.get(f"/hilum/film/{study}/{room.archive.study(study).hashes[0]}/first").status_code

    page = visit(url)
    with page.tab.expect_event("requestfinished", lambda request: f"/film/{two}/" in request.url):
        page(f"[data-study={one}]").click()
    assert client.command("ahead", study=one) == {"study": two, "films": room.archive.study(two).hashes}
    assert (logged(two), logged(three), film_status(two), film_status(three)) == (["fetch_ahead"], [], 200, 400)
    assert "Open the study first" in client.refusal("sync", study=two)["message"]
    expect(page(f"[data-study={two}]")).to_have_attribute("data-status", "new")

    with page.tab.expect_event("requestfinished", lambda request: f"/film/{three}/" in request.url):
        page.keys(".")
    FilmOnScreen(page).whole()
    assert len(film_requests(page, two)) == 1
    reading = client.command("sync", study=two)["reading"]
    client.command("first_read", study=two, revision=reading["revision"], findings=[])
    assert next(room.log.records(Filter(study=two, action="first_read")))["blind"] is True
    assert client.command("ahead", study=three) == {"study": None, "films": []}


def test_a_header_in_any_script_does_not_stop_a_film(room, url, tmp_path):
    (study,) = load(room, write(tmp_path / "odd.dcm", ViewPosition="É\r\nX: 1")).studies
    client = Client(url)
    client.command("open", study=study.id)
    reply = client.get(f"/hilum/film/{study.id}/{study.hashes[0]}")
    assert (len(reply.content), reply.headers["cache-control"], "x" in reply.headers) == (
        520 * 490 * 2,
        "no-store",
        False,
    )
