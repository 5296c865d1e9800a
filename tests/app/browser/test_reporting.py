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
    findings, update = page("#findings"), page("[data-section=findings] button")
    page("#indication").fill("Stabbed.")
    page.set("pleural_fluid", "present")
    page("#side").select_option("left")
    expect(findings).to_have_value("There is pleural fluid on the left.")
    findings.press("Control+End")
    with page.stored("save_draft"):
        findings.press_sequentially(" A drain is in place.")
    page.set("pleural_line", "present")
    page("[data-diagnosis=pneumothorax] [data-finding=present]").click()
    expect(page("#impression")).to_have_value(re.compile("neumothorax"))
    expect(update).to_be_visible()
    assert "pleural air" not in findings.input_value()
    update.click()
    expect(findings).to_have_value(re.compile("pleural air"))
    expect(findings).to_have_value(re.compile("fluid on the left. A drain is in place."))
    expect(update).to_be_hidden()
    page("#rest-absent").click()
    expect(page("#report-state")).to_have_text("12 of 13 decided, unsigned")  # not the effusion, whose sign is set
    page("#normal").click()
    expect(page("#messages")).to_contain_text("Pneumothorax")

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
