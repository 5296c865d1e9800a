"""Corrections, flags and typed words, as a reader meets them."""

import re

import pytest
from playwright.sync_api import expect

from core.audit.events import Filter
from tests.support.films import write
from tests.support.needs import shared


@pytest.fixture
def reading(page, tmp_path):
    page.upload(write(tmp_path / "a.dcm"))
    page.drawn()
    return page


def logged(room, action):
    return list(room.log.records(Filter(action=action)))


def test_inferred_signs_look_different_are_logged_and_are_no_finding(reading, room):
    reading("[data-diagnosis=effusion] .name").click()
    reading.set("blunted_angle", "present")
    fluid = reading("[data-concept=pleural_fluid]")
    expect(fluid.locator(".value")).to_have_text(re.compile(r"inferred \d+%"))
    expect(fluid.locator("[data-set=model]")).to_have_attribute("aria-pressed", "true")
    assert logged(room, "edit")[0]["inferred"]["pleural_fluid"] == float(fluid.get_attribute("data-value"))
    expect(reading("[data-node=pleural_fluid]")).to_have_attribute("data-kind", "inferred")
    expect(reading("[data-hub=effusion]")).to_contain_text("→")
    expect(reading("#figure .arcs [data-kind=inferred]").first).to_be_attached()
    expect(reading("#findings")).to_have_value("Costophrenic angle blunting.")
    reading.set("large_fluid_level", "present")
    expect(fluid.locator(".value")).to_have_text("present")
    assert reading.probability("effusion") >= 0.95
    reading.sign("Effusion.")
    (signature,) = logged(room, "sign")
    assert {sign["id"] for sign in signature["signs"]} == {"blunted_angle", "large_fluid_level", "pleural_fluid"}
    assert signature["answers"] == {"effusion": True}


def test_a_contradiction_shows_at_once_and_again_before_signing(reading):
    reading("#findings").fill("Right pneumothorax.")
    reading.set("mediastinal_shift", "present")
    expect(reading("#prompts")).to_contain_text("Tension pneumothorax?")
    reading("[data-diagnosis=pneumothorax] [data-finding=absent]").click()
    contradiction = "Opposite findings: “no pneumothorax” and “right pneumothorax”."
    expect(reading("#prompts .warning")).to_contain_text(contradiction)
    reading("#sign").click()
    expect(reading("#confirm")).to_contain_text(contradiction)


def test_words_are_read_while_typed_and_a_typo_takes_a_click(reading, room):
    reading("#findings").press_sequentially("Small left effusion. Atelectsis.")
    lines = reading("#finding-rows li")
    expect(lines.first.locator("mark")).to_have_text("Atelectsis")
    expect(lines.last.locator(".finding")).to_contain_text("Small left pleural effusion")
    expect(reading("[data-concept=pleural_fluid] .value")).to_have_text("left")
    expect(reading("#figure")).to_have_attribute("data-focus", "effusion")
    reading("[data-offer]").dblclick()
    expect(reading("[data-concept=atelectatic_opacity] .value")).to_have_text("present")
    assert len(logged(room, "edit")) == 1
    reading("#undo").click()
    expect(reading("#findings")).to_have_value("Small left effusion. Atelectsis.")
    reading("#undo").click()
    expect(reading("#findings")).to_have_value("")
    expect(lines).to_have_count(0)


def test_the_keys_stay_on_the_chosen_diagnosis_while_the_graph_follows_the_largest_move(reading):
    reading("[data-diagnosis=pneumonia] .name").click()
    marks = reading("[data-concept] .name small:not(:empty)")
    expect(marks).to_have_count(1)
    expect(reading("[data-concept=infective_pattern]")).to_contain_text("= diagnosis")
    reading("[data-concept=airspace_opacity] .name").click()
    reading.keys("p")
    expect(reading("#figure")).to_have_attribute("data-focus", "consolidation")
    reading.keys("y")
    expect(reading("#impression")).to_have_value("Pneumonia.\nConsolidation.")


def test_the_research_views_wait_behind_a_switch_that_is_remembered(reading):
    expect(reading("[data-figure=experts]")).to_be_hidden()
    with reading.stored("choose"):
        reading("#research").check()
    reading.tab.reload()
    reading("[data-figure=experts]").click()
    reading("#research").uncheck()
    expect(reading("#figure [data-node]").first).to_be_visible()


def test_a_flag_gives_its_record_until_the_reader_moves_it(page, model):
    page.upload(*shared("openi", "images").glob("124_*-4004.jpg"))
    page.drawn()
    row, record = (
        page("[data-diagnosis=effusion]"),
        model.description.validation.diagnoses["effusion"].records["likely"],
    )
    expect(row.locator(".flag")).to_have_text(f"likely, {record.right} of {record.flagged} true")
    expect(page("#studies [data-flag=likely]").first).to_contain_text("▲")
    page.set("blunted_angle", "present")
    expect(row.locator(".flag")).to_have_text("likely")
    page.set("pleural_fluid", "present")
    expect(row.locator(".flag")).to_have_text("model: likely")
    page.set("pleural_fluid", "absent")
    expect(row).to_have_attribute("data-flag", "")
