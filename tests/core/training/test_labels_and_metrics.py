import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import roc_auc_score

from core.cases.case import Case
from core.catalogue import Catalogue
from core.errors import HilumError
from core.folders import ASSETS
from core.resampling import resample_weights
from core.training import metrics
from core.training.data.corpus import cross_validated, load_corpus, trains, validates
from core.training.data.labels import concept_labels
from core.training.recipe import ConceptStage, load_recipe
from tests.support.needs import shared

CATALOGUE = Catalogue.read(ASSETS / "catalogue.yaml")


def labels(diagnoses, **annotations):
    case = Case("1", "1", "train", [], dict.fromkeys(CATALOGUE.diagnosis_ids, 0) | diagnoses, **annotations)
    values = concept_labels(CATALOGUE, [case])[0].tolist()
    return {name: None if np.isnan(value) else value for name, value in zip(CATALOGUE.concept_ids, values, strict=True)}


def test_a_diagnosis_entails_its_sign_and_masks_its_other_linked_signs():
    found = labels({"effusion": 1}, codes=("Pleural Effusion/left/small", "Opacity/lung/base/left/streaky"))
    expected = {"pleural_fluid": 1, "blunted_angle": None, "large_fluid_level": 0, "streaky_opacity": 1, "scoliosis": 0}
    assert expected.items() <= found.items()


@pytest.mark.parametrize(
    ("report", "label"), [("Nodule.", 1), ("No nodule.", 0), ("", np.nan), ("Possible nodule.", np.nan)]
)
def test_a_report_labels_a_sign_only_where_a_hint_would_be_sure(report, label):
    sign = {"id": "nodule", "name": "Nodule", "rule": {"mentioned": True}}
    catalogue = Catalogue.model_validate({"diagnoses": [{"id": "d", "name": "D"}], "concepts": [sign]})
    np.testing.assert_equal(concept_labels(catalogue, [Case("1", "1", "train", [], {}, report=report)]).item(), label)


def test_without_codes_only_entailed_and_tagged_signs_are_known():
    found = labels({"lung_lesion": 1}, tags=("Mass",))
    assert {
        "nodule_or_mass": 1,
        "large_mass": 1,
        "pleural_fluid": 0,
        "ill_defined_infiltrate": 0,
        "scoliosis": None,
    }.items() <= found.items()


@given(st.lists(st.tuples(st.sampled_from([0, 1]), st.integers(0, 5), st.integers(1, 3)), max_size=20))
def test_weighted_auroc_agrees_with_scikit_learn(rows):
    truth, scores, weights = np.array([(0, 2, 1), (1, 3, 1), *rows], float).T
    assert metrics.weighted_auroc(truth, scores, weights[None])[0] == pytest.approx(
        roc_auc_score(truth, scores, sample_weight=weights)
    )


def test_calibration_error():
    assert metrics.calibration_error(
        np.array([0, 0, 1, 1, np.nan]), np.array([0.25, 0.25, 0.95, 0.85, 0.5])
    ) == pytest.approx(0.175)


@pytest.mark.parametrize(("positives", "signal", "assessed"), [(40, 3, True), (40, 0, False), (5, 3, False)])
def test_skill_needs_a_clear_interval_and_enough_positives(positives, signal, assessed):
    truth = (np.arange(300) < positives).astype(float)
    scores = signal * truth + np.random.default_rng(0).normal(size=300)
    assert metrics.measure_skill(truth, scores, resample_weights(list(map(str, range(300))))).assessed is assessed


def test_the_shipped_recipe_keeps_test_studies_out_and_validates_out_of_fold():
    recipe = load_recipe(ASSETS / "recipes" / "default.yaml", shared())
    cases = load_corpus(recipe).cases
    assert {case.split for case in cases} == {"train", "val"}
    roles = {
        tuple((trains(recipe, case, fold), validates(recipe, case, fold)) for fold in range(4))
        for case in cases
        if case.source == "Open-i"
    }
    assert roles == {tuple((fold != held, fold == held) for fold in range(4)) for held in range(4)}


@pytest.mark.parametrize("path", sorted((ASSETS / "recipes").glob("*.yaml")), ids=lambda path: path.stem)
def test_shipped_recipes_are_valid(path):
    assert load_recipe(path).sources


def test_a_typo_in_a_recipe_is_named(tmp_path):
    (tmp_path / "r.yaml").write_text((ASSETS / "recipes" / "default.yaml").read_text().replace("batch:", "bacth:"))
    with pytest.raises(HilumError, match=r"concepts\.bacth"):
        load_recipe(tmp_path / "r.yaml")


@pytest.mark.parametrize(
    ("source", "split", "expected"),
    [
        ("NIH", "train", [True, True]),
        ("NIH", "val", [False, True]),
        ("NIH", "test", [False, False]),
        ("Open-i", "val", [False, False]),
    ],
)
def test_only_a_later_sources_val_split_can_be_trained_on(source, split, expected):
    recipe = load_recipe(ASSETS / "recipes" / "default.yaml")
    stages = ConceptStage(), ConceptStage(later_val_trains=True)
    recipes = [recipe.model_copy(update={"folds": 1, "concepts": stage}) for stage in stages]
    assert [trains(each, Case("1", "1", split, [], {}, source=source), 0) for each in recipes] == expected


def test_the_shipped_recipe_keeps_nih_val_out_of_every_run():
    recipe = load_recipe(ASSETS / "recipes" / "default.yaml")
    cases = {
        split: [Case(str(n), str(n), split, [], {"effusion": 0, "edema": 0}, source="NIH") for n in range(400)]
        for split in ("train", "val")
    }
    assert not any(trains(recipe, case, fold) for case in cases["val"] for fold in range(4))
    held_out = [case for case in cases["train"] if cross_validated(recipe, case)]
    assert 90 < len(held_out) < 150
    assert {sum(trains(recipe, case, fold) for fold in range(4)) for case in held_out} == {3}


def test_a_key_that_stands_twice_in_a_recipe_is_named(tmp_path):
    (tmp_path / "r.yaml").write_text("name: a\ncatalogue: c\nsources: []\nseed: 1\nsources: []\n")
    with pytest.raises(HilumError, match="line 5 repeats the key `sources`"):
        load_recipe(tmp_path / "r.yaml")
