"""`import hilum`, with the shipped model."""

import json
import os
import re
import subprocess
import sys

import numpy as np
import pydicom
import pytest

import hilum as api
from tests.support.films import chest, write
from tests.support.needs import ROOT


@pytest.fixture(scope="module")
def predictor():
    return api.load()


@pytest.fixture(scope="module")
def film(tmp_path_factory):
    return write(tmp_path_factory.mktemp("films") / "a.dcm")


@pytest.fixture(scope="module")
def result(predictor, film):
    return predictor.predict(film)


def test_the_manuals_examples_run_beside_an_app_of_ones_own_and_without_gradio(tmp_path):
    write(tmp_path / "study" / "pa.dcm")
    (tmp_path / "app.py").write_text("raise SystemExit('the wrong app was imported')")
    examples = re.findall(r"```python\n(.*?)```", (ROOT / "docs" / "python.md").read_text(encoding="utf-8"), re.DOTALL)
    (tmp_path / "script.py").write_text("\n".join([*examples, "import sys; assert 'gradio' not in sys.modules"]))
    done = subprocess.run(
        [sys.executable, "script.py"],
        cwd=tmp_path,
        env=os.environ | {"PYTHONPATH": str(ROOT)},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr
    assert len(examples) == 5
    assert (tmp_path / "graph.html").exists()


def test_it_gives_the_commands_record(hilum, film, result):
    printed = json.loads(hilum("predict", film, "--json", "--set", "blunted_angle=present")[1])
    assert json.loads(json.dumps(result.set(blunted_angle="present").as_dict())) == printed


def test_the_record_holds_the_ratio_the_places_and_the_attention(result):
    assert 0.3 < result.ctr < 0.6
    assert list(result.places["pleural_fluid"]) == [
        f"{side}_{level}" for side in ("right", "left") for level in ("upper", "middle", "lower")
    ]
    assert max(result.places["pleural_fluid"].values()) == pytest.approx(result.concepts["pleural_fluid"], abs=1e-6)
    assert [sum(shares.values()) for shares in result.attention.values()] == pytest.approx([1] * 13, abs=1e-4)
    assert {sign for shares in result.attention.values() for sign in shares} <= set(result.concepts)


def test_a_data_set_and_an_array_read_as_the_file_does(predictor, film, result):
    assert predictor.predict(pydicom.dcmread(film)).diagnoses == result.diagnoses
    assert predictor.predict(chest() / 4095).diagnoses == pytest.approx(result.diagnoses, abs=0.01)


def test_setting_a_sign_leaves_the_first_result_and_can_be_taken_back(result):
    corrected = result.set(pleural_fluid="present")
    assert corrected.diagnoses["effusion"] >= 0.98
    assert result.diagnoses["effusion"] < 0.5
    assert corrected.explain("effusion").sentence.startswith("Pleural fluid")
    assert corrected.set(pleural_fluid="model").diagnoses == result.diagnoses


def test_a_later_setting_overrules_what_it_contradicts(result):
    assert result.set(large_fluid_level="present").set(pleural_fluid="absent").concepts["large_fluid_level"] == 0


@pytest.mark.parametrize(
    ("signs", "message"),
    [
        ({"fluid": "present"}, "no concept 'fluid'"),
        ({"pleural_fluid": "yes"}, "not 'yes'"),
        ({"pleural_fluid": 2}, "0 and 1"),
    ],
)
def test_a_wrong_setting_is_named(result, signs, message):
    with pytest.raises(api.HilumError, match=message):
        result.set(**signs)


def test_a_refusal_says_why(predictor, tmp_path):
    with pytest.raises(api.Refused, match="it is blank"):
        predictor.predict(np.zeros((300, 300)))
    with pytest.raises(api.Refused, match="cannot be opened"):
        predictor.predict(tmp_path / "missing.dcm")
    with pytest.raises(api.HilumError, match=r"shape \(2, 3, 4\)"):
        predictor.predict(np.ones((2, 3, 4)))


def test_two_studies_are_never_read_as_one(predictor, film, tmp_path):
    other = write(tmp_path / "b.dcm")
    with pytest.raises(api.HilumError, match="2 studies"):
        predictor.predict(film, other)
    table = predictor.table(film, other, np.zeros((300, 300)))
    assert list(table.status) == ["ok", "ok", "refused"]


def test_a_notebook_gets_names_as_text(predictor, tmp_path):
    (tmp_path / "<b>.dcm").write_text("not a film")
    write(tmp_path / "a.dcm")
    html = predictor.predict(tmp_path)._repr_html_()
    assert "&lt;b&gt;.dcm was not read" in html
    assert "not a medical device" in html


def test_the_graphs_edges_are_as_wide_as_the_shares(result):
    corrected = result.set(blunted_angle="present")
    widths = [trace.line.width for trace in corrected.graph("effusion").data if trace.mode == "lines"]
    shares = list(corrected.explain("effusion").shares.values())
    assert widths == pytest.approx([18 * share for share in shares[: len(widths)]], abs=0.01)
