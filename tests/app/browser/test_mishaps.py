"""What a reader sees while the server is not well."""

from playwright.sync_api import expect

from app.server import health
from app.server.site import Site
from core.audit.events import Filter
from tests.support.databases import saved_state
from tests.support.rooms import add_study
from tests.support.servers import serving

LAPTOP = (1366, 768)


def test_the_page_says_when_triage_is_behind_and_when_it_has_caught_up(toy_room, visit, tmp_path, monkeypatch):
    monkeypatch.setattr(health, "_NOTICE_SECONDS", -1)
    monkeypatch.setattr(toy_room.triage, "work", lambda: 1 / 0)
    add_study(toy_room, tmp_path / "a.dcm")
    with serving(Site(toy_room)) as url:
        page = visit(url, size=LAPTOP)
        expect(page("#notices")).to_contain_text("Triage is behind: 1 study has not been ranked")
        monkeypatch.undo()
        expect(page("#server-notices")).to_be_empty()


def test_an_open_tab_signs_again_after_the_database_has_lost_its_signature(toy_room, visit, tmp_path):
    study = add_study(toy_room, tmp_path / "a.dcm")
    with serving(Site(toy_room)) as url:
        page = visit(f"{url}#study={study}", size=LAPTOP)
        page.drawn()
        with saved_state(toy_room.database) as step_back:
            page.sign("Lost.")
            step_back()
        expect(page("#notices")).to_contain_text("The database has stepped back")
        expect(page("#report-state")).not_to_contain_text("Signed by")
        page.sign("Again.")
    assert [event.text["impression"] for event in toy_room.log.events(Filter(action="sign"))] == ["Again."]
