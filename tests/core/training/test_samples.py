"""What the concept stage is shown: changed films, their labels, and where each sign lies."""

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from core.cases.case import Box, Case, Picture
from core.catalogue import Catalogue
from core.model.preprocess import Preprocessing
from core.training.data.corpus import Corpus, validates
from core.training.data.places import coded_places
from core.training.encoder import augment
from core.training.encoder.samples import AugmentedFilms, Draw, draws, picture_weights
from core.training.recipe import Recipe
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


def test_an_outline_marks_the_patches_that_it_covers_and_not_its_whole_box():
    triangle = Box("", 0, 0, 0.5, 0.5, outline=((0, 0), (0.5, 0), (0, 0.5)))
    covered = augment.box_core(triangle, 4, UNMOVED).view(4, 4)
    assert covered[0, 0] == 1
    assert covered[1, 1] < 0.2
    assert covered[2:, 2:].sum() == 0


def test_pictures_are_drawn_about_as_often_as_their_weights_say():
    batches = draws(torch.tensor([0.0, 0.5, 2.0]), 5, [0])
    drawn = np.bincount([draw.picture for _ in range(200) for draw in next(batches)], minlength=3)
    assert drawn.tolist() == pytest.approx([0, 200, 800], abs=25)


def boxed_film(folder, size=0.3, reads=(), **settings):
    """One film whose bright corner is a boxed effusion."""
    picture = Picture(toy_picture(folder / "film.png", 1, 0), boxes=(Box("Effusion", 0.1, 0.6, size, size),))
    corpus = Corpus(CATALOGUE, [Case("1", "1", "train", [picture], {"effusion": 1}, reads=dict(reads), source="toy")])
    recipe = Recipe(
        name="toy",
        catalogue="",
        sources=[{"name": "toy", "layout": "manifest", "path": ""}],
        concepts=settings,
    )
    return AugmentedFilms(recipe, corpus, Preprocessing(size=112, grey_scale="standardise"), 14)


def test_each_labeller_keeps_its_own_labels(tmp_path):
    reads = {"panel": {"Effusion": 0, "Nodule": 0, "Mass": 1}, "drains": {"Chest drain": 1}}
    own, panel = boxed_film(tmp_path, reads=reads)[Draw(0, 0, 7)]["signs"]
    assert own[FLUID] == 1
    known = {name: value for name, value in zip(CATALOGUE.concept_ids, panel.tolist(), strict=True) if value == value}
    assert known == {"pleural_fluid": 0, "nodule_or_mass": 1, "large_mass": 1}


@pytest.mark.parametrize("seed", range(5))
def test_the_patches_of_a_small_box_are_never_dropped(tmp_path, seed):
    few, every = (boxed_film(tmp_path, 0.1, kept_patches=share)[Draw(0, 0, seed)] for share in (0.15, 1))
    assert few["cores"][:, FLUID].sum() == pytest.approx(every["cores"][:, FLUID].sum())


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


def test_a_run_never_draws_a_study_that_it_validates_on():
    sources = [{"name": name, "layout": "manifest", "path": "", "cross_validated": 0.5} for name in ("first", "later")]
    recipe = Recipe(name="toy", catalogue="", sources=sources, folds=2)
    labels = {"effusion": 1, "pneumonia": 0}
    cases = [
        Case(str(n), str(n), ("train", "val")[n % 3 == 0], [Picture(ROOT)], labels, source=sources[n % 2]["name"])
        for n in range(60)
    ]
    for fold in range(2):
        weights = picture_weights(recipe, Corpus(CATALOGUE, cases), fold)
        validating = torch.tensor([validates(recipe, case, fold) for case in cases])
        assert validating.sum() > 10
        assert not weights[validating].any()
        assert weights.any()
