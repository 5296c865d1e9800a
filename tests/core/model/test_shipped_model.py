import json
import shutil

import pytest
import torch

from core.catalogue import Catalogue
from core.errors import HilumError
from core.folders import ASSETS, SHIPPED_MODEL
from core.imaging.radiograph import View
from core.inference.edits import Setting, as_corrections, with_edit
from core.inference.explain import Explainer
from core.inference.outcome import infer
from core.model.model import Model
from core.model.preprocess import squash
from core.training import metrics
from core.training.anatomy.stage import measure_anatomy
from core.training.data.layouts.anatomy import read_masked_films
from core.training.data.layouts.compact import read_nih_compact, read_openi_compact
from core.training.data.patients import unseen
from core.training.evaluation import graphs
from core.training.evaluation.predictions import predict_cases
from core.training.recipe import Source
from tests.support.films import chest
from tests.support.needs import shared

FILM = (chest() / 4095).astype("float32")


def concepts_of(model, film):
    return model.fuse(model.perceive([film]), [View.FRONTAL]).take(None)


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
    effects = model.effects(model.context(model.description.base_rates), as_corrections(model, {}))
    assert effects[:, 0].amax(0).min() >= 0.95


@pytest.fixture(scope="module")
def tested(model):
    """Open-i's test studies with a diagnosis, and a third of the others, on their frontals."""
    cases = [case for case in read_openi_compact(shared("openi")) if case.split == "test"]
    for case in cases:
        case.pictures = [picture for picture in case.pictures if picture.view is View.FRONTAL][:1]
    chosen = [case for n, case in enumerate(cases) if case.pictures and (any(case.diagnoses.values()) or n % 3 == 0)]
    return predict_cases(model, chosen, "Open-i test")


def test_it_ranks_unseen_studies_well(tested):
    """Sick studies make up half of this sample, and are harder to tell from one another."""
    assert metrics.macro_auroc(tested.labels.numpy(), tested.diagnoses.numpy()) >= 0.79


def test_its_attention_is_on_signs_that_it_sees_in_that_patient(model, tested):
    measured = graphs.attention(model, tested)
    assert measured["top_sign_is_seen"] >= 0.9
    assert measured["median_share_unlike_the_average_patient"] >= 0.2
    assert measured["largest_gap_to_the_measured_share"] < 0.01


def test_it_measures_the_cardiothoracic_ratio(model):
    films = [film for film in read_masked_films(shared("anatomy")) if film.split == "test"]
    skill = measure_anatomy(model.encoder, model.network.anatomy, model.description.preprocessing, films)
    assert skill.measured >= 0.8 * len(films)
    assert skill.ratio_error <= 0.02


@pytest.mark.parametrize(("name", "layout"), [("openi", "openi"), ("nih", "nih")])
def test_it_knows_its_training_patients_in_the_publishers_layouts_too(model, name, layout):
    cases = (read_openi_compact if name == "openi" else read_nih_compact)(shared(name))
    left = unseen(model.description.trained_patients, Source(name="mine", layout=layout, path=""), cases)
    with_frontal = [case for case in left if any(picture.view is View.FRONTAL for picture in case.pictures)]
    assert {case.split for case in with_frontal} == {"test"}
    assert sum(case.split == "test" for case in left) == sum(case.split == "test" for case in cases)


def test_a_second_frontal_averages_no_sign_away(model):
    films = model.perceive([FILM, FILM[::-1].copy()])
    both, *alone = (model.fuse(some, [View.FRONTAL] * len(some)).values for some in (films, films[:1], films[1:]))
    learned = [concept.is_learned for concept in model.catalogue.concepts]
    assert (both >= torch.maximum(*alone) - 1e-6)[learned].all()


def test_a_sign_that_is_added_to_the_bundle_takes_part_without_training(model, tmp_path):
    folder = shutil.copytree(SHIPPED_MODEL, tmp_path / "bundle", ignore=shutil.ignore_patterns("encoder"))
    description = json.loads((folder / "model.json").read_bytes())
    added = {"id": "air_bronchogram", "name": "Air bronchogram", "reader_only": True, "links": {"consolidation": 1}}
    description["catalogue"]["concepts"].append(added)
    (folder / "model.json").write_text(json.dumps(description))
    extended = Model(folder)
    signs, said = extended.description.base_rates, with_edit(extended, {}, "air_bronchogram", Setting.PRESENT)
    before = infer(extended, signs, {}).diagnoses
    assert before == pytest.approx(infer(model, signs, {}).diagnoses, abs=0.005)
    assert infer(extended, signs, said).diagnoses["consolidation"] > 3 * before["consolidation"]
    assert Explainer(extended, signs, said).attention()["consolidation"]["air_bronchogram"] > 0.15


def largest_move(model, concepts, film):
    return (model.reasoner.diagnose(concepts_of(model, film)) - model.reasoner.diagnose(concepts)).abs().max()


@pytest.mark.parametrize(
    "change", [lambda f: f**0.6, lambda f: f**1.6, lambda f: 0.2 + 0.5 * f, lambda f: squash(f, 1500)[0]]
)
def test_gamma_a_wider_window_and_more_pixels_move_no_diagnosis_by_3_points(model, concepts, change):
    assert largest_move(model, concepts, change(FILM)) < 0.03


@pytest.mark.parametrize("change", [lambda f: ((f - 0.1) / 0.8).clip(0, 1), lambda f: squash(f, 200)[0]])
def test_a_window_that_clips_and_fewer_pixels_move_no_diagnosis_by_5_points(model, concepts, change):
    assert largest_move(model, concepts, change(FILM)) < 0.05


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
