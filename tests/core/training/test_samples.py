"""What the concept stage is shown: changed films, their twins, and where each sign lies."""

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from pydantic import ValidationError

from core.catalogue import Catalogue
from core.model.preprocess import Preprocessing
from core.training.data.cases import Box, Case, Picture
from core.training.data.corpus import Corpus, validates
from core.training.data.places import coded_places
from core.training.encoder import augment
from core.training.encoder.samples import AugmentedFilms, Draw, draws, picture_weights
from core.training.recipe import ConceptStage, Recipe
from tests.support.needs import ROOT
from tests.support.toy_training import toy_picture

CATALOGUE = Catalogue.read(ROOT / "assets" / "catalogue.yaml")
FLUID = CATALOGUE.concept_index("pleural_fluid")
UNMOVED = torch.eye(2, 3)


def bounds(*codes):
    places = coded_places(CATALOGUE, CATALOGUE.concepts[FLUID], codes)
    return np.round([(box.x, box.y, box.x + box.width, box.y + box.height) for box in places], 2).tolist()


@pytest.mark.parametrize(
    ("codes", "expected"),
    [
        ((), [[0.04, 0.35, 0.96, 0.98]]),
        (("Opacity/lung/left",), [[0.04, 0.35, 0.96, 0.98]]),
        (("Pleural Effusion/bilateral",), [[0.04, 0.35, 0.96, 0.98]]),
        (("Pleural Effusion/right/small",), [[0.04, 0.35, 0.55, 0.98]]),
        (("pleural effusion/ Base /LEFT",), [[0.45, 0.42, 0.96, 0.98]]),
        (("Pleural Effusion/left", "Pleural Effusion/right"), [[0.45, 0.35, 0.96, 0.98], [0.04, 0.35, 0.55, 0.98]]),
    ],
)
def test_a_signs_own_codes_narrow_its_region(codes, expected):
    assert bounds(*codes) == expected


def test_a_level_outside_the_region_says_nothing():
    concept = CATALOGUE.concepts[FLUID].model_copy(update={"region": "bases"})
    assert coded_places(CATALOGUE, concept, ["Pleural Effusion/apex"]) == coded_places(CATALOGUE, concept, [])


@given(*[st.floats(0, 0.5)] * 2, *[st.floats(0.01, 0.5)] * 2)
def test_a_boxs_core_lies_in_the_box_and_peaks_at_its_centre(x, y, width, height):
    box = Box("", x, y, width, height)
    core = augment.box_core(box, 20, UNMOVED)
    assert torch.equal(core > 0, augment.patches_in_box(box, 20, UNMOVED))
    peak = (augment.patch_centres(20)[core.argmax()] + 1) / 2
    assert peak.tolist() == pytest.approx([x + width / 2, y + height / 2], abs=0.026)


@given(st.integers(0, 2**32 - 1))
def test_coarsening_loses_fine_detail_and_moves_nothing(seed):
    rng, ramp = np.random.default_rng(seed), np.add.outer(*[np.linspace(0, 0.5, 56)] * 2)[None].astype("float32")
    noise = rng.normal(size=ramp.shape).astype("float32")
    half_a_pixel = ramp[0, 0, 1] / 2
    assert np.abs(augment.coarsen(ramp, rng) - ramp)[:, 4:-4, 4:-4].max() < half_a_pixel
    assert np.abs(augment.coarsen(noise, rng) - noise).mean() > 0.1


def test_twins_repeat_the_first_films_of_each_full_size_batch():
    settings = ConceptStage(steps=3, batch=4, twins=2, small={"size": 28, "batch": 3, "every": 3})
    batches = draws(torch.ones(20), torch.arange(20) < 8, settings, [0])
    small, full = next(batches), next(batches)
    assert [draw.twin for draw in small] == [False] * 3
    assert full[4:] == [draw._replace(twin=True) for draw in full[:2]]
    with pytest.raises(ValidationError, match="twins"):
        ConceptStage(batch=4, twins=5)


def boxed_film(folder, **settings):
    """One film whose bright corner is a boxed effusion."""
    picture = Picture(toy_picture(folder / "film.png", 1, 0), boxes=(Box("Effusion", 0.1, 0.6, 0.3, 0.3),))
    corpus = Corpus(CATALOGUE, [Case("1", "1", "train", [picture], {"effusion": 1}, source="toy")])
    recipe = Recipe(
        name="toy",
        catalogue="",
        sources=[{"name": "toy", "layout": "manifest", "path": ""}],
        concepts=settings,
    )
    return AugmentedFilms(recipe, corpus, Preprocessing(size=112, grey_scale="standardise"), 14)


def test_a_twin_is_the_same_film_with_the_same_patches_and_labels(tmp_path):
    films = boxed_film(tmp_path, kept_patches=0.6)
    film, twin = films[Draw(0, 0, 7)], films[Draw(0, 0, 7, twin=True)]
    assert film["cores"][:, FLUID].any()
    for name in ("keep", "places", "cores", "signs"):
        torch.testing.assert_close(twin[name], film[name], equal_nan=True)
    assert 0.9 < np.corrcoef(film["pixels"].flatten(), twin["pixels"].flatten())[0, 1] < 0.9999


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize(("mirrored", "side"), [(0.0, 0), (1.0, 1)])
def test_a_box_is_mirrored_with_its_film(tmp_path, mirrored, side, seed):
    film = boxed_film(tmp_path, mirrored=mirrored)[Draw(0, 0, seed)]
    brightness = [half.mean() for half in film["pixels"].chunk(2, dim=-1)]
    columns = film["keep"][film["places"][:, FLUID] > 0] % 8
    assert (np.argmax(brightness), int(columns.float().mean() > 3.5)) == (side, side)


def test_the_last_steps_keep_every_patch(tmp_path):
    films = boxed_film(tmp_path, kept_patches=0.5, steps=10, whole_steps=2)
    assert [len(films[Draw(0, step, 7)]["keep"]) for step in (0, 7, 8, 9)] == [32, 32, 64, 64]


def test_a_shared_round_sees_no_study_that_any_fold_validates_on():
    sources = [{"name": name, "layout": "manifest", "path": "", "cross_validated": 0.5} for name in ("first", "later")]
    recipe = Recipe(name="toy", catalogue="", sources=sources, folds=2, concepts={"shared": True}, refinement={})
    labels = {"effusion": 1, "pneumonia": 0}
    cases = [
        Case(str(n), str(n), ("train", "val")[n % 3 == 0], [Picture(ROOT)], labels, source=sources[n % 2]["name"])
        for n in range(60)
    ]
    first, second = (picture_weights(recipe, Corpus(CATALOGUE, cases), fold) > 0 for fold in range(2))
    validating = [any(validates(recipe, case, fold) for fold in range(2)) for case in cases]
    assert first.any()
    assert first.tolist() == second.tolist() == [not each for each in validating]
    with pytest.raises(ValidationError, match="last round"):
        Recipe(name="toy", catalogue="", sources=sources, concepts={"shared": True})
