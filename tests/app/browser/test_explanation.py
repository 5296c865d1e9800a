"""The graph, the glow on the film and the model's ratio, with real studies on a laptop's screen."""

import re

import pytest
from playwright.sync_api import expect

from core.audit.events import Filter
from core.inference.edits import Setting, with_edit
from core.inference.explain import Explainer
from tests.support.films import write
from tests.support.needs import shared


def logged(room, action):
    return list(room.log.records(Filter(action=action)))


def opened(page, *films):
    page.tab.set_viewport_size({"width": 1366, "height": 768})
    page.upload(*films)
    page.drawn()
    return page


@pytest.fixture
def plain(page, tmp_path):
    return opened(page, write(tmp_path / "a.dcm"))


@pytest.fixture
def whited_out(page):
    return opened(page, *shared("openi", "images").glob("124_*-4004.jpg"))


def test_the_edges_are_as_wide_as_the_shares_that_made_the_diagnosis(plain, room):
    plain("[data-diagnosis=effusion] .name").click()
    plain.set("blunted_angle", "present")
    expect(plain("#figure")).to_have_attribute("data-revision", str(logged(room, "edit")[0]["seq"]))
    edits = with_edit(room.model, {}, "blunted_angle", Setting.PRESENT)
    shares = Explainer(room.model, logged(room, "predict")[0]["concepts"], edits).attention()["effusion"]
    widths = "paths => paths.map(path => [path.dataset.edge.split(' ')[0], path.getAttribute('stroke-width') / 14])"
    drawn = dict(plain("[data-edge$=' effusion']").evaluate_all(widths))
    assert sum(drawn.values()) > 0.9
    assert drawn == pytest.approx({sign: shares[sign] for sign in drawn}, abs=1e-3)
    expect(plain("#check-next button")).to_have_count(3)


def test_selecting_a_diagnosis_shows_where_it_is_and_what_it_rests_on(whited_out):
    film = whited_out("#films canvas")
    expect(film).to_have_attribute("data-glow", "")
    whited_out("[data-diagnosis=effusion] .name").click()
    expect(film).to_have_attribute("data-glow", re.compile(r"Pleural effusion \d+%"))
    expect(whited_out("#figure-note")).to_have_text(
        re.compile(r"Pleural effusion: Pleural fluid, .* Without (it|them): ")
    )
    whited_out("[data-node=pleural_fluid]").hover()
    expect(film).to_have_attribute("data-glow", re.compile(r"Pleural fluid: model \d+%"))
    whited_out("#overlay").click()
    expect(film).to_have_attribute("data-glow", "")
    expect(whited_out("[data-tool=ratio]")).to_have_text("CTR")


def test_a_click_on_a_node_toggles_it_and_a_double_click_counts_once(whited_out, room):
    whited_out("[data-diagnosis=effusion] .name").click()
    node, before = whited_out("[data-node=pleural_fluid]"), whited_out.probability("effusion")
    node.dblclick()
    expect(node.locator(".value")).to_have_text("absent")
    assert whited_out.probability("effusion") <= 0.02
    assert len(logged(room, "edit")) == 1
    node.click()
    expect(node).to_have_attribute("data-kind", "model")
    assert whited_out.probability("effusion") == before


def test_the_models_ratio_is_offered_and_moving_it_runs_the_model_again(page, room, tmp_path):
    plain = opened(page, write(tmp_path / "a.dcm", ViewPosition="AP"))
    expect(plain("[data-tool=ratio]")).to_have_text(re.compile(r"CTR 0\.\d\d"))
    offered = plain("[data-measurement=model-ratio]")
    expect(offered).to_have_count(0)
    plain("[data-tool=ratio]").click()
    expect(offered).to_contain_text("(magnified: AP film) · the model's")
    assert not logged(room, "measure")
    before = plain.probability("cardiomegaly")
    offered.locator("[data-part=value]").click()
    grip = offered.locator("[data-end='1']").bounding_box()
    plain.tab.mouse.move(grip["x"] + grip["width"] / 2, grip["y"] + grip["height"] / 2)
    plain.tab.mouse.down()
    plain.tab.mouse.move(grip["x"] + 70, grip["y"] + grip["height"] / 2, steps=3)
    plain.tab.mouse.up()
    expect(plain("[data-concept=cardiothoracic_ratio]")).to_have_attribute("data-origin", "reader")
    assert plain.probability("cardiomegaly") > before + 0.1
    expect(plain("#findings")).to_have_value("")
    plain("#measurement-in-report").check()
    expect(plain("#findings")).to_have_value(re.compile(r"The cardiothoracic ratio is 0\.\d\d on an AP film"))


def test_the_research_tables_and_the_legend(plain, room):
    plain("[data-diagnosis=effusion] .name").click()
    plain("#research").check()
    firsts = {"heads": "Pleural fluid", "layers": "Pleural fluid", "experts": "Pleural effusion", "question": "Which"}
    for view, first in firsts.items():
        plain(f"[data-figure={view}]").click()
        expect(plain("#figure tbody th").filter(has_text=first).first).to_be_attached()
    plain("#show-help").click()
    expect(plain("#help-legend")).to_contain_text("as wide as the sign's share")
