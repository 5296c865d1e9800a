"""From the reader's findings to a signed report, with the model's result and without."""

import re
import subprocess
from datetime import datetime, timedelta

from playwright.sync_api import expect

from core.audit.events import Filter
from tests.support.films import chest, write
from tests.support.needs import program


def signatures(room):
    return list(room.log.events(Filter(action="sign")))


def pdf_text(page):
    command = [program("pdftotext"), page.download("#export-pdf"), "-"]
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout


def test_a_normal_study_takes_one_key_and_a_signature(page, room, tmp_path):
    page.upload(write(tmp_path / "a.dcm"))
    page.drawn()
    for section in ("#findings", "#impression"):  # whatever the model has flagged
        expect(page(section)).to_have_value("")
    page("#studies li").focus()
    page.keys("u", "Control+Enter")
    expect(page("#confirm")).to_contain_text(re.compile("Normal chest.*The model flagged"))
    page.keys("Enter")
    expect(page("#signed-text")).to_contain_text("The lungs are clear")
    (signature,) = signatures(room)
    assert (signature.detail.normal, {row.finding for row in signature.detail.diagnoses}) == (True, {False})
    expect(page("#studies li")).not_to_contain_text(re.compile("▲|△"))
    assert "%" not in pdf_text(page)
    with page.stored("choose"):
        page("#appendix").check()
    page.tab.reload()
    expect(page("#appendix")).to_be_checked()
    assert "%" in pdf_text(page)


def test_the_draft_follows_the_reader_and_a_critical_finding_asks_who_was_told(url, visit, browser, room, tmp_path):
    page = visit(url, browser.new_context(timezone_id="Asia/Kolkata", viewport={"width": 1366, "height": 768}))
    page.upload(write(tmp_path / "a.dcm"))
    page.drawn()
    findings = page("#findings")
    page("#indication").fill("Stabbed.")
    page.set("pleural_fluid", "present")
    page("#side").select_option("left")
    expect(findings).to_have_value("Left pleural effusion.")
    findings.press("Control+End")
    findings.press_sequentially(" A drain is in place.")
    page.set("pleural_line", "present")
    expect(page("[data-diagnosis=pneumothorax] [data-finding=present]")).to_have_attribute("aria-pressed", "true")
    expect(findings).to_have_value("Left pleural effusion.\nPneumothorax. A drain is in place.")
    page("#rest-absent").click()
    expect(findings).to_have_value(re.compile("Heart size is normal"))
    page("#normal").click()
    expect(page("#messages")).to_contain_text("pneumothorax")

    typed = {name: page(f"#{name}").input_value() for name in ("indication", "findings", "impression")}
    page("#sign").click()
    expect(page("#critical")).to_have_text("Critical: Pneumothorax")
    page.confirm()
    expect(page("#told-who")).to_be_focused()
    page("#told-who").fill("Dr Okoye, by phone")
    page("#confirm >> text=Cancel").click()
    page("#sign").click()
    expect(page("#told-who")).to_have_value("Dr Okoye, by phone")
    page("#told-when").fill("2024-01-31T14:05")
    page.confirm()
    expect(page("#signed-text")).to_contain_text("14:05 UTC+05:30 to Dr Okoye, by phone")
    (signature,) = signatures(room)
    assert {name: signature.text[name] for name in typed} == typed
    told = datetime.fromisoformat(signature.detail.told_at)
    assert (told.hour, told.minute, told.utcoffset()) == (14, 5, timedelta(hours=5, minutes=30))
    expect(page("#studies li")).to_contain_text("Pneumothorax")


def test_a_refused_study_is_reported_without_the_model_or_overruled(page, room, tmp_path):
    for place, name in enumerate(("Ames", "Bell")):
        page.upload(write(tmp_path / name, chest()[place:], BodyPartExamined="ABDOMEN", PatientName=name))
    page.open("Ames")
    expect(page("#no-result")).to_contain_text("another body part")
    expect(page("[data-diagnosis]")).to_have_count(0)
    page("[data-unrated=pneumothorax] [data-finding=present]").click()
    page.set("pleural_line", "present")
    page("#side").select_option("right")
    expect(page("#impression")).to_have_value(re.compile("right pneumothorax", re.IGNORECASE))
    assert "%" not in page("#diagnoses").inner_text() + page("#concept-list").inner_text()
    page("#sign").click()
    page("#told-nobody").check()
    page.confirm()
    expect(page("#signed-text")).to_contain_text(re.compile("nobody", re.IGNORECASE))
    assert "ight pneumothorax" in pdf_text(page)
    assert not signatures(room)[0].detail.has_result

    page.open("Bell")
    page("[data-overrule]").dblclick()
    page.drawn()
    expect(page("#no-result")).to_contain_text("ABDOMEN")
    assert 0 < page.probability("effusion") < 1
    page("[data-refuse]").click()
    expect(page("[data-diagnosis]")).to_have_count(0)
    assert len(list(room.log.records(Filter(action="overrule_refusal")))) == 2


def test_typing_into_a_normal_report_and_taking_it_back_in_an_addendum(url, visit, tmp_path):
    page = visit(url, size=(1366, 768))
    page.upload(write(tmp_path / "a.dcm"))
    page.drawn()
    page("#normal").click()
    expect(page("#findings")).to_have_value(re.compile("No pneumothorax"))
    page.keys("Shift+E", "Control+End", "Enter", *"Large right pneumothorax. Quux.")
    expect(page("#findings")).to_have_value(re.compile(r"^(?!.*No pneumo).*\nLarge right pneumothorax\. Quux\.$", re.S))
    page.keys("Control+Enter")
    expect(page("#unread")).to_contain_text("Quux.")
    page("#unread-adds-nothing").check()
    page("#told-who").fill("Dr Okoye")
    page.confirm()
    expect(page("#studies li")).to_contain_text("Large right pneumothorax")
    expect(page("#signed-text")).to_contain_text(re.compile("Coded as absent: .*Pleural effusion"))
    page(".finding[data-sign=pleural_line] button").click()
    expect(page("#impression")).to_have_value("No right pneumothorax.")
    page.keys("Control+Enter")
    expect(page("#confirm")).to_contain_text("It withdraws: large right pneumothorax.")
    page.confirm()
    expect(page("#studies li")).not_to_contain_text("pneumothorax")
    page.tab.reload()
    expect(
        page(
            "#signed-text p",
        ).filter(has_text="Addendum")
    ).to_be_in_viewport(ratio=0.99)


def test_a_tube_is_entered_in_the_form_and_a_macro_is_kept(page, tmp_path):
    page.upload(write(tmp_path / "a.dcm"))
    page.drawn()
    page("#add-finding").click()
    for name, value in {"sign": "line_or_tube", "kind": "enteric tube", "tip": "esophagus"}.items():
        page(f"#finding-form [name={name}]").select_option(value)
    assert page.violations() == []
    page("#finding-save").click()
    expect(page("#impression")).to_have_value("Malpositioned enteric tube with its tip in the esophagus.")
    expect(page("#report-state")).to_have_text("Critical, unsigned")
    page(".finding[data-critical] button").first.click()
    page("#finding-form [name=tip]").select_option("stomach")
    page("#finding-save").click()
    expect(page("#findings")).to_have_value("Enteric tube with its tip in the stomach.")
    page("#recommendation").fill("Safe to feed.")
    page("#recommendation").select_text()
    page("#macros").select_option(" keep")
    page("#confirm input").fill("feed")
    with page.stored("choose"):
        page.confirm()
    page.tab.reload()
    page.drawn()
    page("#impression").fill("")
    page("#impression").press_sequentially(".nad .feed ")
    expect(page("#impression")).to_have_value("No acute disease. Safe to feed. ")


def test_a_key_for_the_next_study_never_reaches_the_one_before(page, room, tmp_path):
    page.upload(
        *(write(tmp_path / f"{n}.dcm", chest()[n:], PatientID=f"P{n}", PatientName=f"Case^{n}") for n in (1, 2))
    )
    page("#order").select_option("added")
    page.open("Case 1")
    page.drawn()
    release = page.hold("neighbour")
    page.keys(".", "u")
    release()
    expect(page("#banner")).to_contain_text("Case 2")
    assert list(room.log.records(Filter(action="normal"))) == []


def test_a_first_read_says_that_it_is_not_blind_and_comes_before_signing(page, room, tmp_path):
    page.upload(
        *(write(tmp_path / f"{n}.dcm", chest()[n:], PatientID=f"P{n}", PatientName=f"Case^{n}") for n in (1, 2))
    )
    expect(page("#studies [data-flag]").nth(1)).to_be_attached()
    with page.stored("choose"):
        page("#read-first").check()
    page.open("Case 1")
    expect(page("#not-blind")).to_be_visible()
    page("#impression").fill("Scoliosis.")
    page.keys("Control+Enter")
    expect(page("#messages")).to_contain_text("Commit your first read before signing.")
    expect(page("#confirm")).to_be_hidden()


def test_one_key_carries_over_each_finding_of_the_prior(page, tmp_path):
    page.upload(write(tmp_path / "a.dcm", StudyDate="20230101"))
    page.drawn()
    page.sign("Small left effusion. Mild cardiomegaly.")
    page.upload(write(tmp_path / "b.dcm", chest()[3:], StudyDate="20240101"))
    expect(page("#priors-count")).to_have_text("1 prior")
    page("#report [data-fold]").focus()
    page.keys("h")
    expect(page("[data-earlier]").first).to_be_focused()
    expect(page("#findings")).to_have_value("")
    page.keys("r", "s")
    expect(page("#findings")).to_have_value("The left pleural effusion has resolved.\nUnchanged mild cardiomegaly.")
