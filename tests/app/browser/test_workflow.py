import re

import pydicom
import pytest
from playwright.sync_api import expect
from pydicom.data import get_testdata_file

from core.audit.events import Filter
from tests.support.films import chest, openi_pair, write
from tests.support.servers import answer_of, command_of


def events(room, *actions):
    return [event for event in room.log.records(with_text=True) if event["action"] in actions]


@pytest.fixture
def reading(page, tmp_path):
    page.upload(write(tmp_path / "a.dcm", PixelSpacing=[0.7, 0.7], ViewPosition="AP", PatientAge="064Y"))
    page.drawn()
    return page


def test_from_worklist_to_signed_report(page, room, tmp_path):
    page.upload(
        *(write(tmp_path / f"{n}.dcm", chest()[n:], PatientID=f"P{n}", PatientName=f"Case^{n}") for n in (1, 2))
    )
    expect(page("#messages li")).to_have_text([re.compile("2 studies are on the worklist")])
    expect(page("[data-diagnosis]")).to_have_count(0)
    page("#order").select_option("added")
    page.open("Case 1")
    page.drawn()
    page("#findings").fill("Small effusion, no pneumothorax. Rule out pneumonia.")
    expect(page("#finding-rows")).to_have_text(
        re.compile("Pneumonia.*Not taken.*Small pleural effusion.*No pneumothorax")
    )
    page.type_draft("Unfinished thought")
    page.tab.reload()
    expect(page("#impression")).to_have_value("Unfinished thought")
    expect(page("[data-concept=pleural_fluid] [data-set=present]")).to_have_attribute("aria-pressed", "true")
    page.sign("Small left effusion.")
    expect(page("[data-concept=pleural_fluid] [data-set=absent]")).to_be_disabled()
    page.sign("Compared with the CT.")
    assert page.download("#export-pdf").read_bytes().startswith(b"%PDF")
    assert pydicom.dcmread(page.download("#export-sr")).PatientID == "P1"
    page("#next-study").click()
    expect(page("#banner")).to_contain_text("Case 2")
    expect(page("#studies li").first).to_have_attribute("data-status", "signed")
    (signature,) = events(room, "sign")
    timeline = ["open", "predict", "text", "open", "text", "sign", "addendum", "export_report", "export_report"]
    assert [event["action"] for event in room.log.records(Filter(reading=signature["reading"]))] == timeline


def test_one_deliberate_edit_is_one_event_however_it_was_made(reading, room):
    row, keys = reading("[data-concept=pleural_fluid]"), reading.tab.keyboard

    def slide_with_keys():
        reading("#grade").focus()
        for key in ("Home", "ArrowRight", "ArrowRight"):
            keys.press(key)

    ways = [
        (row.locator("[data-set=present]").dblclick, "present"),
        (lambda: [keys.down("a"), keys.down("a"), keys.up("a")], "absent"),
        (lambda: reading.drag("#grade", (0.05, 0.5), (0.5, 0.5)), "set 50%"),
        (slide_with_keys, "set 10%"),
        (reading("#cannot-assess").click, "cannot assess"),
        (lambda: [reading("#reason").fill("Meniscus"), reading("#side").select_option("left")], "left"),
    ]
    for count, (act, shown) in enumerate(ways, 1):
        act()
        expect(row.locator(".value")).to_have_text(shown)
        assert len(events(room, "edit")) == count
    assert events(room, "edit")[-1]["text"]["reason"] == "Meniscus"
    row.locator(".name").click()
    for key, shown in (("Control+z", "cannot assess"), ("Control+Shift+z", "left")):
        keys.press(key)
        expect(row.locator(".value")).to_have_text(shown)
    keys.press("x")
    expect(row.locator("[data-set=model]")).to_have_attribute("aria-pressed", "true")
    assert [len(events(room, action)) for action in ("edit", "undo", "redo", "reset")] == [6, 1, 1, 1]


def test_the_page_fits_and_is_honest(reading, model):
    for width, height in ((1920, 1080), (1366, 768)):
        reading.tab.set_viewport_size({"width": width, "height": height})
        for part in ("#films", "#figure", "#diagnosis-list", "#concept-list", "#sign", "#disclaimer"):
            expect(reading(part)).to_be_in_viewport(ratio=0.99)
    for part in ("#diagnoses", "#concepts", "#graph", "#report-body"):  # only the reader calls a study normal
        said = reading(part).text_content().replace("The rest is normal", "")
        assert not re.search(r"\bnormal\b", said, re.IGNORECASE)
    expect(reading("#not-looked-for")).to_contain_text("tuberculosis")
    expect(reading("#banner")).to_contain_text("Age 64Date 2024-01-31Projection AP")
    expect(reading("[data-diagnosis=cardiomegaly]")).to_contain_text("AP film magnifies")
    for name, skill in model.description.validation.diagnoses.items():
        shown = reading(f"[data-diagnosis={name}]").inner_text()
        assert ("%" in shown, "not assessed by the model" in shown) == (
            skill.assessed or reading.probability(name) >= 0.25,
            not skill.assessed,
        )
    skills = dict(model.description.validation.concepts)
    assert skills.pop("cardiothoracic_ratio").assessed
    expect(reading("[data-concept=cardiothoracic_ratio] .value")).to_have_text(re.compile(r"^0\.\d\d$"))
    for name, skill in skills.items():
        row = reading(f"[data-concept={name}]")
        high, shown = float(row.get_attribute("data-value")) >= 0.25, row.locator(".value").text_content()
        assert ("%" in shown, "unvalidated" in shown) == (skill.assessed or high, high and not skill.assessed)


def test_bad_input_is_named_and_the_open_study_stays(reading, tmp_path):
    reading.set("pleural_line", "present")
    shown = reading.probability("pneumothorax")
    (tmp_path / "notes.txt").write_text("hello")
    (tmp_path / "cut.dcm").write_bytes(write(tmp_path / "whole").read_bytes()[:9000])
    bad = {
        "notes.txt: it is not a DICOM": [tmp_path / "notes.txt"],
        "cut.dcm: it is cut short": [tmp_path / "cut.dcm"],
        "CT_small.dcm: it is a CT image": [get_testdata_file("CT_small.dcm")],
        "different patient": [write(tmp_path / name, PatientID=name, StudyInstanceUID="1.2") for name in "xy"],
    }
    for message, paths in bad.items():
        reading.upload(*paths)
        expect(reading("#messages")).to_contain_text(message)
        assert reading.probability("pneumothorax") == shown
    reading("#studies [data-status=refused]").click()
    expect(reading("#no-result")).to_contain_text("a CT image")
    expect(reading("#films canvas[data-painted]")).to_have_count(1)
    expect(reading("[data-diagnosis]")).to_have_count(0)


def test_a_failed_write_is_told_and_changes_nothing(reading, room):
    before = reading.probability("effusion")
    with room.database.writing() as connection:
        connection.exec_driver_sql(
            "CREATE TRIGGER full BEFORE INSERT ON events BEGIN SELECT RAISE(ABORT, 'disk is full'); END"
        )
    reading("[data-concept=pleural_fluid] [data-set=present]").click()
    expect(reading("#messages")).to_contain_text("cannot be written (disk is full), so nothing was changed")
    assert reading.probability("effusion") == before


def test_tabs_keep_their_own_study_and_a_stale_one_is_refused(reading, visit, url, room, tmp_path):
    other = visit(url, reading.tab.context)
    other.drawn()
    other.hold("worklist")
    reading.set("pleural_line", "present")
    other("[data-concept=hyperinflation] [data-set=present]").click()
    expect(other("#messages")).to_contain_text("changed in another tab")
    expect(other("[data-concept=pleural_line] [data-set=present]")).to_have_attribute("aria-pressed", "true")
    assert (len(events(room, "edit")), other.probability("pneumothorax")) == (1, reading.probability("pneumothorax"))
    other.upload(write(tmp_path / "b.dcm", PatientName="Second^Case"))
    expect(other("#banner")).to_contain_text("Second Case")
    reading.tab.reload()
    expect(reading("#banner")).to_contain_text("Testname")


def test_a_late_reply_is_not_painted_on_the_next_study(reading, tmp_path):
    release = reading.hold("edit")
    reading("[data-concept=pleural_line] [data-set=present]").click()
    reading.upload(write(tmp_path / "b.dcm", PatientName="Second^Case"))
    expect(reading("#banner")).to_contain_text("Second Case")
    release()
    reading("[data-diagnosis=edema] [data-finding=absent]").click()
    expect(reading("#findings")).to_have_value("No pulmonary edema.")
    expect(reading("#banner")).to_contain_text("Second Case")
    assert reading.probability("pneumothorax") < 0.25


def test_read_first_keeps_the_model_on_the_server(page, room, tmp_path):
    page("#read-first").check()
    replies = []
    page.tab.on("response", lambda reply: replies.append(reply) if command_of(reply.request) else None)
    page.upload(write(tmp_path / "a.dcm"))
    page("#first-read [value=effusion]").wait_for()
    page("#films canvas[data-painted]").wait_for()
    assert replies
    assert not any("effusion" in reply.text().lower() for reply in list(replies))
    # From here on the server names it too, as the reader's own tick.
    with page.tab.expect_response(lambda reply: '"tick"' in (reply.request.post_data or "")) as ticked:
        page("#first-read [value=effusion]").check()
    assert answer_of(ticked.value) == {"result": {"ticks": ["effusion"]}}
    page("#first-read button").click()
    expect(page("#signed-text")).to_contain_text("First read: Pleural effusion")
    assert [event["action"] for event in events(room, "first_read", "predict")] == ["first_read", "predict"]


def test_loose_pictures_pair_only_when_the_reader_pairs_them(page, room):
    page.upload(*openi_pair())
    page.drawn()
    expect(page("#films figure")).to_have_count(1)
    page("text=Pair with open study").click()
    page.confirm()
    expect(page("#films figure")).to_have_count(2)
    page("#films select").last.select_option("frontal")
    expect(page("#films [data-view=frontal]")).to_have_count(2)
    page("#studies button").click()
    page.confirm()
    expect(page("#studies li")).to_have_count(0)
    assert len(events(room, "pair", "correct_view", "remove")) == 3
