"""What the reader typed, signed or saw, under second tabs, second users, network cuts and restarts."""

import re
import time

import pytest
from playwright.sync_api import expect

from app.server.site import Site
from core.access import accounts
from core.audit.events import Filter
from core.reading.drafts import SEPARATOR
from core.reading.models import keep_model
from core.studies import worklist
from tests.support.rooms import actions, add_study, load, next_model, open_study, remove, sign, toy_film, type_draft
from tests.support.servers import PASSWORD, serving

LAPTOP = (1366, 768)


@pytest.fixture
def room(toy_room):
    return toy_room


@pytest.fixture
def study(room, tmp_path):
    return add_study(room, tmp_path / "a.dcm", PatientName="SMALL^MARY^A", StudyInstanceUID="1.2.3")


@pytest.fixture
def reading(url, visit, study):
    page = visit(f"{url}#study={study}", size=LAPTOP)
    page.drawn()
    return page


@pytest.fixture
def staffed(room, study):
    for name in ("ann", "bob"):
        accounts.add_user(room.log, name, accounts.Role.READER, PASSWORD)
    open_study(room, study)
    return Site(room)


def stored_draft(room, study, reader=None):
    with room.editing(reader or accounts.os_user(), study) as editor:
        return editor.draft().text


def test_the_impression_is_signed_as_typed_and_once(reading, room):
    typed = " There is a small left effusion.\n\n  Mary Small was told. "
    reading("#impression").fill(typed)
    reading("#sign").dblclick()
    reading("#confirm-yes").dblclick()
    expect(reading("#report-state")).to_contain_text("Signed by")
    expect(reading("#impression")).to_have_value("")
    expect(reading("#studies li")).to_contain_text("No finding marked present")
    assert [event.text["impression"] for event in room.log.events(Filter(action="sign"))] == [typed]


def test_an_idle_tab_follows_the_draft_and_an_outdated_one_keeps_both_texts(reading, visit, url, room, study):
    other = visit(url, reading.tab.context)
    reading.type_draft("Effusion.")
    expect(other("#impression")).to_have_value("Effusion.")
    other.hold("worklist"), other.hold("sync")
    reading.type_draft("Effusion, left and large.")
    other("#impression").press("End")
    other("#impression").press("x")
    both = f"Effusion, left and large.{SEPARATOR}Effusion.x"
    expect(other("#impression")).to_have_value(both)
    expect(other("#messages")).to_contain_text("Both texts are kept")
    other("#impression").press("y")
    expect(reading("#impression")).to_have_value(both + "y")
    assert stored_draft(room, study) == both + "y"


def test_text_typed_during_a_network_cut_is_saved_afterwards(reading, room, study, tmp_path):
    other = add_study(room, tmp_path / "b.dcm", PatientName="Other^One")
    expect(reading("#studies li")).to_have_count(2)
    reading.tab.context.set_offline(True)
    reading("#impression").fill("Typed in the dark")
    expect(reading("#draft-trouble")).to_contain_text("Not saved yet")
    expect(reading("#offline")).to_contain_text("No connection")
    assert "reload" not in reading("#hilum").inner_text().lower()
    reading(f"[data-study={other}]").click()
    expect(reading("#messages")).to_contain_text("did not answer")
    with reading.tab.expect_response(lambda reply: "save_draft" in (reply.request.post_data or "")):
        reading.tab.context.set_offline(False)
    assert (stored_draft(room, study), stored_draft(room, other)) == ("Typed in the dark", "")
    expect(reading("#banner")).to_contain_text("Other One")
    reading.keys("Escape")
    expect(reading("#messages li")).to_have_count(0)


def test_the_last_keys_before_a_reload_are_saved(reading):
    reading.hold("save_draft")
    reading("#impression").fill("Last words")
    reading.tab.reload()
    expect(reading("#impression")).to_have_value("Last words")


def test_an_open_tab_rides_out_a_restart_with_a_new_model(room, open_room, visit, study, tmp_path):
    with serving(Site(room)) as url:
        page = visit(f"{url}#study={study}")
        page.set("effusion_sign", "present")
    page("#impression").fill("Typed while it was down")
    expect(page("#draft-trouble")).to_contain_text("Not saved yet")
    restarted = open_room(model=next_model(tmp_path / "next"))
    with serving(Site(restarted), port=int(re.search(r":(\d+)/", url)[1])):
        expect(page("#draft-trouble")).to_be_hidden()
        page.tab.reload()
        expect(page("#impression")).to_have_value("Typed while it was down")
        expect(page("[data-concept=effusion_sign] [data-set=present]")).to_have_attribute("aria-pressed", "true")
        page.sign("Done.")
        assert next(restarted.log.records(Filter(action="sign")))["model"] == restarted.model.hash


def test_a_signed_reading_shows_the_model_that_it_was_signed_with(room, open_room, visit, study, tmp_path):
    keep_model(room.model, room.folder)
    sign(open_study(room, study, accounts.os_user()), "Clear.")
    with serving(Site(open_room(model=next_model(tmp_path / "next", {"effusion": "fluid"})))) as url:
        page = visit(url)
        page.drawn()
        expect(page("[data-diagnosis=effusion]")).to_be_visible()
        page.sign("An addendum.")
        assert page.download("#export-pdf").read_bytes().startswith(b"%PDF")


def test_a_film_that_arrives_appears_at_once_and_stops_a_signature_begun_before(reading, room, tmp_path):
    reading.tab.keyboard.press("i")
    reading("#impression").fill("Frontal is clear.")
    reading("#sign").click()
    expect(reading("#confirm")).to_be_visible()
    load(room, toy_film(tmp_path / "late.dcm", PatientName="SMALL^MARY^A", StudyInstanceUID="1.2.3"))
    expect(reading("#films canvas[data-painted]")).to_have_count(2)
    expect(reading("#films canvas").first).to_have_attribute("aria-label", re.compile("inverted"))
    reading.confirm()
    expect(reading("#messages")).to_contain_text("films have changed")
    expect(reading("#impression")).to_have_value("Frontal is clear.")
    assert "sign" not in actions(room)
    reading.sign("Both are clear.")
    assert len(next(room.log.records(Filter(action="sign")))["shown"]) == 2
    expect(reading("#films")).not_to_contain_text("Added after")


def test_a_damaged_film_is_named_cannot_be_signed_and_is_repaired(reading, room, study, tmp_path):
    room.archive.files.path(room.archive.study(study).hashes[0]).write_bytes(bytes(99))
    reading.tab.reload()
    expect(reading("#films")).to_contain_text("missing or damaged")
    reading("#impression").fill("Unseen.")
    reading("#sign").click()
    expect(reading("#messages")).to_contain_text("not on the screen")
    reading.upload(tmp_path / "a.dcm")
    reading.drawn()
    reading.sign("Seen.")


def test_an_upload_never_switches_patient_under_a_typing_reader(reading, tmp_path):
    reading("#impression").press_sequentially("The heart is ")
    reading.upload(toy_film(tmp_path / "b.dcm", PatientName="Other^One"))
    expect(reading("#messages")).to_contain_text("The new study is on the worklist")
    reading.tab.keyboard.type("large.")
    expect(reading("#banner")).to_contain_text("SMALL MARY")
    expect(reading("#impression")).to_have_value("The heart is large.")
    reading("text=Open it").click()
    expect(reading("#banner")).to_contain_text("Other One")
    expect(reading("#impression")).to_have_value("")


def test_remove_warns_of_others_work_and_a_signed_report_stays(reading, room, study):
    type_draft(room, study, "Bob's words", reader="bob")
    reading.sign("Clear.")
    reading("#studies >> text=Remove").click()
    expect(reading("#confirm")).to_contain_text("a draft by bob")
    reading.confirm()
    expect(reading("#studies li")).to_have_count(0)
    reading("#scope").select_option("signed")
    reading("#studies li").click()
    expect(reading("#images-removed")).to_contain_text("No image is left")
    assert reading.download("#export-pdf").read_bytes().startswith(b"%PDF")


def test_a_reader_whose_study_is_removed_gets_their_words_back(reading, room, study):
    reading.type_draft("My unfinished words")
    remove(room, study, "bob")
    expect(reading("#messages")).to_contain_text("My unfinished words")
    expect(reading("#banner")).to_have_text("No study is open.")


def test_read_first_is_kept_for_every_tab(page, visit, url, room, tmp_path):
    page("#read-first").check()
    page.upload(toy_film(tmp_path / "a.dcm", effusion=1))
    expect(page("#first-read")).to_be_visible()
    elsewhere = visit(url)
    expect(elsewhere("#read-first")).to_be_checked()
    expect(elsewhere("#first-read")).to_be_visible()
    expect(elsewhere("#studies")).not_to_contain_text("▲")
    assert "predict" not in actions(room)
    elsewhere("#first-read button").dblclick()
    expect(elsewhere("#signed-text")).to_contain_text("First read: none")
    expect(elsewhere("#messages li")).to_have_count(0)
    assert [record["model_hidden"] for record in room.log.records(Filter(action="open"))] == [True, True]


def test_the_worklist_pages_searches_and_keeps_focus(page, room, tmp_path, monkeypatch):
    monkeypatch.setattr(worklist, "PAGE_SIZE", 2)
    for name in ("Ames", "Bell", "Cole"):
        add_study(room, tmp_path / name, effusion=1, PatientName=name)
    names = page("#studies li strong")
    page("#order").select_option("added")
    expect(names).to_have_text(["Bell", "Cole"])
    page("#studies li").first.focus()
    page.tab.keyboard.press("ArrowDown")
    add_study(room, tmp_path / "Dunn", PatientName="Dunn")
    expect(names).to_have_text(["Cole", "Dunn"])
    expect(page("#studies li").first).to_be_focused()
    page.keys("Tab", "Enter")  # on to Page up
    expect(names).to_have_text(["Ames", "Bell"])
    expect(page("#studies li").first).to_contain_text("△ Effusion?")  # a format 1 bundle has one tier
    page("#find-study").fill("dun")
    expect(names).to_have_text(["Dunn"])
    page("#find-study").fill("")
    page("#read-first").check()
    page("#studies li").first.click()
    expect(page("#first-read")).to_be_visible()
    assert next(room.log.records(Filter(action="open")))["model_hidden"] is False


def test_lock_blanks_every_tab(staffed, visit, room, study):
    with serving(staffed, ask_for_login=True) as url:
        first = visit(url, wait=False).log_in("ann")
        second = visit(url, first.tab.context)
        second.drawn()
        second.hold("worklist"), second.hold("ping")
        first("#impression").fill("Ann's last words")
        first("#logout button").click()
        expect(second("#hilum")).to_have_text("Locked.Log in again")
        first.log_in("bob")
        expect(first("#reader")).to_have_text("bob")
        assert [stored_draft(room, study, reader) for reader in ("ann", "bob")] == ["Ann's last words", ""]


def test_a_tab_that_missed_the_lock_never_acts_for_the_next_login(staffed, visit, room, study):
    with serving(staffed, ask_for_login=True) as url:
        page = visit(url, wait=False).log_in("ann")
        page.drawn()
        page.hold("worklist"), page.hold("ping")

        def log_in_unseen(name):
            page.tab.context.request.post(f"{url}login", form={"name": name, "password": PASSWORD})

        log_in_unseen("bob")
        page("#impression").fill("Ann's words")
        expect(page("#hilum")).to_contain_text("Some text is not saved yet")
        expect(page("#hilum")).not_to_contain_text(re.compile("SMALL|Ann's words"))
        assert stored_draft(room, study, "bob") == ""
        log_in_unseen("ann")
        expect(page("#hilum")).to_contain_text("The text is saved now")
        assert stored_draft(room, study, "ann") == "Ann's words"


RELOAD_WHEN_LOCKED = """(page) =>
    new MutationObserver(() => location.reload()).observe(page, { attributeFilter: ["data-locked"] })"""


def test_a_reload_just_after_the_idle_lock_does_not_get_back_in(staffed, visit, room):
    with serving(staffed, ask_for_login=True) as url:
        page = visit(url, wait=False)
        page.tab.clock.install()
        page.log_in("ann")
        expect(page("#tab-audit")).to_be_hidden()
        page.tab.route(
            "**/logout?*", lambda route: route.abort() if route.request.method == "POST" else route.fallback()
        )
        page("#hilum").evaluate(RELOAD_WHEN_LOCKED)
        page.tab.clock.fast_forward("15:01")
        expect(page("[name=password]")).to_be_visible()
        assert [record["why"] for record in room.log.records(Filter(action="logout"))] == ["idle"]


def test_a_clock_that_steps_back_does_not_put_off_the_tabs_idle_lock(staffed, visit, room):
    with serving(staffed, ask_for_login=True) as url:
        page = visit(url, wait=False)
        page.tab.clock.install()
        page.log_in("ann")
        page.tab.clock.set_system_time(time.time() - 7200)
        page.tab.clock.fast_forward("14:00")
        expect(page("#logout")).to_be_visible()
        page.tab.clock.fast_forward("01:01")
        expect(page("[name=password]")).to_be_visible()
        assert [record["why"] for record in room.log.records(Filter(action="logout"))] == ["idle"]


BESIDE = """async (id) => {
    const modules = ["shell/dom", "shell/study", "viewer/viewer", "report/report"]
      .map((name) => import(`/hilum/web/${name}.js`));
    const [dom, { OpenStudy }, { Tools, Viewer }, { Report }] = await Promise.all(modules);
    const root = document.querySelector("#hilum").appendChild(dom.make("div", { id: "beside" }));
    root.style = "position: fixed; inset: 40px 0 0 70%; display: grid; grid-template-rows: 2fr 1fr";
    const study = await OpenStudy.open(id);
    new Viewer(dom.mount(root, "viewer"), study, new Tools());
    new Report(dom.mount(root, "report"), study, undefined, { macros: {} }, () => {});
}"""


def test_components_of_two_studies_share_nothing(reading, room, study, tmp_path):
    prior = add_study(room, tmp_path / "prior.dcm")
    reading.tab.evaluate(BESIDE, prior)
    expect(reading("canvas[data-painted]")).to_have_count(2)
    reading("#beside [data-part=invert]").click()
    reading("#beside [data-part=impression]").fill("On the prior")
    reading("#beside [data-part=sign]").click()
    reading.confirm()
    expect(reading("#beside")).to_contain_text("Signed by")
    expect(reading("#report-state")).to_have_text("Unsigned")
    assert ["inverted" in canvas.get_attribute("aria-label") for canvas in reading("canvas").all()] == [False, True]
    assert ([record["study"] for record in room.log.records(Filter(action="sign"))], stored_draft(room, study)) == (
        [prior],
        "",
    )
