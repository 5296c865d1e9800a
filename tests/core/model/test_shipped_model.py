import json
import shutil

import pytest
import torch

from core.catalogue import Catalogue
from core.errors import HilumError
from core.folders import ASSETS, SHIPPED_MODEL
from core.imaging.radiograph import View
from core.inference.explain import shown_traces
from core.model.corrections import Corrections
from core.model.model import Model
from core.model.preprocess import squash
from tests.support.films import chest

FILM = (chest() / 4095).astype("float32")


def concepts_of(model, film):
    return model.fuse([model.perceive([film])[0].logits], [View.FRONTAL])


@pytest.fixture(scope="module")
def concepts(model):
    return concepts_of(model, FILM)


def test_the_bundle_is_small_has_no_pickle_and_holds_the_current_catalogue(model):
    files = [path for path in SHIPPED_MODEL.rglob("*") if path.is_file()]
    assert {path.suffix for path in files} == {".json", ".safetensors"}
    assert sum(path.stat().st_size for path in files) < 50e6
    assert model.catalogue.model_dump() == Catalogue.read(ASSETS / "catalogue.yaml").model_dump()
    assert 40 <= len(model.catalogue.concepts) <= 80


def test_each_diagnosis_has_a_sign_that_raises_it_to_95_percent(model):
    typical = torch.tensor(list(model.description.base_rates.values()))
    assert model.effects(typical)[:, 0].amax(0).min() >= 0.95


def marked(model, concepts, *signs):
    said = torch.full((1, len(concepts)), torch.nan)
    said[0, [model.catalogue.concept_index(sign) for sign in signs]] = 1
    return model.reason(concepts[None], Corrections.of(said))


def test_attention_is_a_distribution_that_follows_a_correction(model, concepts):
    before, after = (
        shown_traces(marked(model, concepts, *signs)[1])[-1].attention for signs in ([], ["blunted_angle"])
    )
    assert torch.allclose(before.sum(-1), torch.tensor(1.0), atol=1e-5)
    assert (after - before).abs().max() > 0.05


@pytest.mark.parametrize(
    ("parts", "signs", "logits"),
    [(["classifier"], [], 0.01), (["concept_gain.weight", "answer_gain.weight"], ["basal_opacity"], 0.1)],
)
def test_the_graphs_shape_both_the_models_result_and_a_correction(model, concepts, parts, signs, logits):
    silenced = Model(SHIPPED_MODEL)
    for part in parts:
        silenced.network.reasoner.get_parameter(part).zero_()
    whole, without = (marked(each, concepts, *signs)[1].logits for each in (model, silenced))
    assert (whole - without).abs().max() > logits


def largest_move(model, concepts, film):
    return (model.diagnose(concepts_of(model, film)) - model.diagnose(concepts)).abs().max()


@pytest.mark.parametrize(
    "change", [lambda f: f**0.6, lambda f: f**1.6, lambda f: 0.2 + 0.5 * f, lambda f: squash(f, 1500)[0]]
)
def test_gamma_window_and_resolution_move_no_diagnosis_by_3_points(model, concepts, change):
    assert largest_move(model, concepts, change(FILM)) < 0.03


def test_that_measure_does_tell_an_upside_down_film_apart(model, concepts):
    assert largest_move(model, concepts, FILM[::-1, ::-1].copy()) > 0.03


def test_a_later_or_damaged_bundle_gets_a_clear_error(tmp_path):
    with pytest.raises(HilumError, match="not a model bundle"):
        Model(tmp_path)
    shutil.copy(SHIPPED_MODEL / "model.json", tmp_path)
    (tmp_path / "weights.safetensors").write_bytes(b"damaged")
    with pytest.raises(HilumError, match="missing, damaged"):
        Model(tmp_path)
    (tmp_path / "model.json").write_text(json.dumps({"format": 99}))
    with pytest.raises(HilumError, match="format 99"):
        Model(tmp_path)
