import csv

from playwright.sync_api import expect

from app.server.site import Site
from core.model.model import Model
from core.reading.room import ReadingRoom
from tests.support.films import write_pair
from tests.support.llm_server import llm_server
from tests.support.servers import launched, serving, wait_until
from tests.support.toy_training import toy_picture, toy_recipe


def toggle_and_export(page, concept, diagnosis):
    before = page.probability(diagnosis)
    page.set(concept, "present")
    after = page.probability(diagnosis)
    assert after > before
    assert float(page(f"[data-diagnosis={diagnosis}]").get_attribute("data-original")) == before
    (edit,) = [event for event in page.exported_events() if event["action"] == "edit"]
    assert (edit["concept"], edit["after"]) == (concept, 1)
    assert (edit["diagnoses_before"][diagnosis], edit["diagnoses_after"][diagnosis]) == (before, after)
    return after - before


def test_an_openi_pair_from_upload_to_export(page, tmp_path):
    page.upload(*reversed(write_pair(tmp_path)))
    page.drawn()
    expect(page("#films canvas[data-painted]")).to_have_count(2)
    assert [figure.get_attribute("data-view") for figure in page("#films figure").all()] == ["frontal", "lateral"]
    assert toggle_and_export(page, "pleural_fluid", "effusion") > 0.25
    page("#tab-audit").click()
    page.charted()
    rows = csv.DictReader(page.download("#export-csv").read_text(encoding="utf-8-sig").splitlines())
    assert [row["concept"] for row in rows if row["action"] == "edit"] == ["pleural_fluid"]


def test_the_demo_study_from_launch_to_export_and_restart(visit, tmp_path):
    with launched("--data-dir", tmp_path) as url:
        page = visit(url)
        page.demo_study()
        assert toggle_and_export(page, "pleural_line", "pneumothorax") > 0.25
        shown = page.probability("pneumothorax")
    with launched("serve", "--data-dir", tmp_path) as url:
        assert visit(url).probability("pneumothorax") == shown


def open_with_own_model(bundle, tmp_path):
    served = Site(ReadingRoom(Model(bundle), tmp_path / "data"))
    served.preload([toy_picture(tmp_path / "new.png", 0, 1, seed=999)])
    return serving(served)


def test_from_reports_to_pool_to_bundle_to_a_toggle(visit, hilum, tmp_path):
    recipe = toy_recipe(tmp_path, catalogue="pool.yaml")

    def answer(request):
        return f"<think>Perhaps edema.</think>{request['messages'][-1]['content'].splitlines()[-1]}, pneumonia"

    with llm_server(answer) as server:
        code, _, said = hilum("concepts", recipe, "--output", tmp_path / "pool.yaml", "--llm", "r1", "--server", server)
    assert (code, "Wrote 2 concepts" in said) == (0, True)
    (tmp_path / "pool.yaml").write_text("domain: general\n" + (tmp_path / "pool.yaml").read_text())
    assert hilum("train", recipe, "--output", tmp_path / "bundle")[0] == 0
    with open_with_own_model(tmp_path / "bundle", tmp_path) as url:
        assert toggle_and_export(visit(url), "pleural_effusion", "effusion") > 0.02


def test_a_bundle_with_1024_concepts_trains_and_opens(visit, hilum, tmp_path):
    recipe = toy_recipe(tmp_path, extra_concepts=1022, graph={"steps": 2, "batch": 3})
    assert hilum("train", recipe, "--output", tmp_path / "bundle")[0] == 0
    with open_with_own_model(tmp_path / "bundle", tmp_path) as url:
        page = visit(url)
        page.drawn()
        expect(page("[data-concept]")).to_have_count(1024)
        assert toggle_and_export(page, "effusion_sign", "effusion") > 0.25


def test_an_idle_tab_asks_for_no_frames(page):
    """Each request takes the next number, so two of the test's own lie one apart only if nothing else asks."""
    between = """async () => {
        const first = requestAnimationFrame(() => {});
        await new Promise((done) => setTimeout(done, 300));
        return requestAnimationFrame(() => {}) - first - 1;
    }"""
    wait_until(lambda: page.tab.evaluate(between) == 0, 10)
