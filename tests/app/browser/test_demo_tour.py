import re

from playwright.sync_api import expect

from app.server.demo import DemoRoom
from core.audit.events import Filter
from tests.support.openi_mirror import openi_mirror, studies
from tests.support.servers import serving


def test_the_demo_fetches_its_studies_and_tours_a_catch_and_a_correction_to_the_audit_log(model, visit, tmp_path):
    with openi_mirror(tmp_path) as mirror, serving(demo := DemoRoom(model, None, mirror.url)) as url:
        page = visit(url, size=(1366, 768))
        page.drawn()
        assert not re.search("CompressedSamples|RG1|2004", page("#hilum").text_content())
        page("#start-tour").click()
        page("#tour-fetch").click()
        for said in ("6 chest studies", mirror.url, "Demner-Fushman", "CC BY-NC-ND 4.0"):
            expect(page("#fetch-dialog")).to_contain_text(said)
        assert (mirror.asked, page.violations()) == ([], [])

        mirror.held.add(mirror.pictures("124")[0])
        mirror.cut.add(mirror.pictures("202")[0])
        page("#fetch-yes").dblclick()
        page.tab.wait_for_function("document.querySelector('#fetch-progress').value >= 0.5")
        mirror.release.set()
        expect(page("#fetch-problems")).to_contain_text("The connection broke")
        mirror.mend()
        page("#fetch-yes").click()
        expect(page("#fetch-dialog")).to_be_hidden()
        expect(page("#studies li")).to_have_count(6)
        expect(page("#listed")).to_have_value("Demo")
        expect(page("#fetch-studies")).to_be_hidden()
        catch, lesson = demo.story().catch, demo.story().lesson
        page.tab.reload()
        page.ready()
        page("#start-tour").click()
        expect(page("#tour-text")).to_contain_text("1 of 7")

        page("#tour-next").click()
        expect(page("#tour-text")).to_contain_text("whose answer key is known")
        expect(page("#films canvas[data-painted]")).to_have_count(2)
        number = demo.room.archive.study(catch.study).label.removeprefix("Open-i ")
        page("#published summary").click()
        expect(page("#published")).to_contain_text(f"Impression: {studies()[number]['impression']}")
        page("#tour-next").click()
        expect(page("#tour-text")).to_contain_text("A catch")
        expect(page(f"[data-diagnosis={catch.diagnosis}][aria-current=true]")).to_be_in_viewport()
        page("#tour-next").click()
        expect(page("#tour-next")).to_have_text("Skip")
        before = page.probability(lesson.diagnosis)
        page.set(lesson.sign, "present")
        expect(page("#tour-text")).to_contain_text("You said nothing of")
        assert page.probability(lesson.diagnosis) >= before + 0.05
        assert page.violations() == []
        for _ in range(3):
            page("#tour-next").click()
        page.charted()
        expect(page("#tour-note")).to_be_visible()
        expect(page("[role=gridcell][data-col]").filter(has_text=re.compile("^\\s*edit\\s*$"))).to_be_visible()

        page("#tab-reading").click()
        page.ready()
        first_folder = demo.room.folder
        with page.tab.expect_event("load"):
            page("#reset-demo").dblclick()
        expect(page("#studies li")).to_have_count(6)
        assert (first_folder.exists(), list(demo.room.log.records(Filter(action="edit")))) == (False, [])
        assert [request for request in page.requests if not request.startswith(url.split("?")[0])] == []
    assert not demo.room.folder.exists()
