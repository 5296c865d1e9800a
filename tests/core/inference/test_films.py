"""The gate, borders and evidence, with the shipped weights."""

import hashlib
import json
from dataclasses import replace

import numpy as np
import pytest
import torch
from safetensors.torch import load, save

from app.server.site import packaged_chest
from core.imaging.files import read_file
from core.imaging.radiograph import Header, View
from core.inference.evidence import evidence, locate
from core.inference.films import FilmAnalysis, analyse_films
from core.model.preprocess import squash
from core.training.data.layouts.outside import read_outside
from tests.support.films import chest, write
from tests.support.needs import shared

FILM = (chest() / 4095).astype("float32")


def outside(source, count):
    pictures = [each for each in read_outside(shared("outside")) if (each.source, each.split) == (source, "test")]
    return [read_file(each.path) for each in pictures[:count]]


@pytest.mark.parametrize(("source", "least", "most"), [("hannover", 0, 0), ("kermany", 9, 10), ("limbs", 10, 10)])
def test_another_hospitals_adults_are_read_and_children_and_limbs_are_not(model, source, least, most):
    assert least <= sum(bool(film.refusal) for film in analyse_films(model, outside(source, 10))) <= most


def test_a_whited_out_lung_is_read(model):
    films = [read_file(path) for path in sorted(shared("openi", "images").glob("124_*"))]
    assert [film.view for film in analyse_films(model, films)] == [View.LATERAL, View.FRONTAL]


def test_an_adults_age_outweighs_the_pixels_guess_at_a_child(model):
    children = outside("kermany", 10)
    untagged = analyse_films(model, children)
    tagged = analyse_films(model, [replace(child, header=Header(age_years=40)) for child in children])
    guessed = ["looks like a child's chest" in film.refusal for film in untagged]
    assert sum(guessed) >= 9
    assert [(film.refusal, film.view) for film in tagged] == [("", View.FRONTAL)] * 10
    assert ["Check the patient" in film.caution for film in tagged] == guessed


@pytest.mark.parametrize("name", ["black_border.dcm", "wide_white_border.dcm"])
def test_a_border_leaves_every_diagnosis_within_a_point(predict, name):
    (plain,), (bordered,) = (predict(shared("odd_files", each)) for each in ("plain.dcm", name))
    assert bordered["diagnoses"] == pytest.approx(plain["diagnoses"], abs=0.01)


@pytest.mark.parametrize("height", [2, 3])
def test_a_full_size_film_with_tall_pixels_reads_as_the_square_one(predict, tmp_path, height):
    pixels = np.rint(4095 * squash(packaged_chest().read().brightness(), 1800)[0].clip(0, 1)).astype("uint16")
    (square,) = predict(write(tmp_path / "square.dcm", pixels))
    (tall,) = predict(write(tmp_path / "tall.dcm", pixels[::height].copy(), PixelAspectRatio=[height, 1]))
    assert tall["diagnoses"] == pytest.approx(square["diagnoses"], abs=0.02)


def test_a_film_of_150_rows_is_read_with_a_caution(model):
    plain, tall = analyse_films(model, [read_file(shared("odd_files", n)) for n in ("plain.dcm", "tall_pixels.dcm")])
    assert (tall.refusal, tall.view) == ("", View.FRONTAL)
    assert ["so few rows" in FilmAnalysis.from_bytes(film.to_bytes()).caution for film in (plain, tall)] == [
        False,
        True,
    ]


def test_evidence_stays_on_the_same_spot_of_a_bordered_film(model):
    rows, columns = FILM.shape
    plain, bordered = model.perceive([FILM, np.pad(FILM, ((0, rows), (columns, 0)))])
    (x, y), moved = (locate(model, seen, "enlarged_heart", View.FRONTAL).peak for seen in (plain, bordered))
    assert moved == pytest.approx(((x + 1) / 2, y / 2), abs=0.005)
    assert 0.3 < x < 0.86 and 0.4 < y < 0.86


def test_no_evidence_is_drawn_for_a_sign_that_the_model_does_not_see(model):
    (seen,) = model.perceive([FILM])
    assert evidence(model, seen, "pleural_line", View.FRONTAL, 0.01) is None
    assert evidence(model, seen, "free_air", View.FRONTAL, 0.9) is None
    assert evidence(model, seen, "pleural_line", View.FRONTAL, 0.9) is not None


@pytest.mark.parametrize(
    ("concept", "columns", "side"),
    [
        ("pleural_fluid", [0.25], "right"),
        ("pleural_fluid", [0.75], "left"),
        ("pleural_fluid", [0.25, 0.75], ""),
        ("enlarged_heart", [0.75], ""),
    ],
)
def test_a_one_sided_map_suggests_the_patients_side(model, concept, columns, side):
    (seen,) = model.perceive([FILM])
    scores = torch.zeros_like(seen.evidence)
    grid = scores.shape[-1]
    scores[:, int(0.7 * grid), [int(column * grid) for column in columns]] = 12
    assert locate(model, seen._replace(evidence=scores), concept, View.FRONTAL).side == side


def test_a_stored_analysis_comes_back_whole_or_not_at_all(model, tmp_path):
    (analysis,) = analyse_films(model, [read_file(write(tmp_path / "a.dcm"))])
    stored = analysis.to_bytes()
    seen = FilmAnalysis.from_bytes(stored).perception
    assert seen.logits.equal(analysis.perception.logits)
    assert (seen.verdict, seen.frame) == (analysis.perception.verdict, analysis.perception.frame)
    assert FilmAnalysis.from_bytes(FilmAnalysis("it is blank").to_bytes()) == FilmAnalysis("it is blank")
    with pytest.raises(ValueError, match="damaged"):
        FilmAnalysis.from_bytes(stored[:-9] + bytes(9))


def test_an_analysis_stored_without_the_check_of_resolution_is_not_reused(model, tmp_path):
    (analysis,) = analyse_films(model, [read_file(write(tmp_path / "a.dcm"))])
    parts = load(analysis.to_bytes()[32:])
    earlier = json.dumps(json.loads(bytes(parts["rest"].tolist()))[:3]).encode()
    body = save(parts | {"rest": torch.tensor(list(earlier), dtype=torch.uint8)})
    with pytest.raises(ValueError, match="required"):
        FilmAnalysis.from_bytes(hashlib.sha256(body).digest() + body)
