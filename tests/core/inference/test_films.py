"""The gate, borders and evidence, with the shipped weights."""

from dataclasses import replace

import numpy as np
import pytest
import torch

from app.server.site import packaged_chest
from core.imaging.files import read_file
from core.imaging.radiograph import Header, View
from core.inference import films
from core.inference.evidence import locate, measured_ratio
from core.inference.films import FilmAnalysis, analyse_films
from core.model.preprocess import squash
from core.training.data.layouts.outside import read_outside
from tests.support.films import chest, write
from tests.support.needs import shared

FILM = (chest() / 4095).astype("float32")


def outside(source):
    pictures = [each for each in read_outside(shared("outside")) if (each.source, each.split) == (source, "test")]
    return [read_file(each.path) for each in pictures]


@pytest.mark.parametrize(("source", "least", "most"), [("hannover", 0, 0), ("kermany", 0.9, 1), ("limbs", 1, 1)])
def test_another_hospitals_adults_are_read_and_children_and_limbs_are_not(model, source, least, most):
    refused = [bool(film.refusal) for film in analyse_films(model, outside(source))]
    assert least <= sum(refused) / len(refused) <= most


def test_a_whited_out_lung_is_read(model):
    views = [read_file(path) for path in sorted(shared("openi", "images").glob("124_*"))]
    assert [film.view for film in analyse_films(model, views)] == [View.LATERAL, View.FRONTAL]


def test_an_adults_age_outweighs_the_pixels_guess_at_a_child(model):
    children = outside("kermany")
    untagged = analyse_films(model, children)
    tagged = analyse_films(model, [replace(child, header=Header(age_years=40)) for child in children])
    guessed = ["looks like a child's chest" in film.refusal for film in untagged]
    assert sum(guessed) >= 0.9 * len(children)
    assert [(film.refusal, film.view) for film in tagged] == [("", View.FRONTAL)] * len(children)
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
    (x, y), moved = (locate(model, seen, "enlarged_heart").peak for seen in (plain, bordered))
    assert moved == pytest.approx(((x + 1) / 2, y / 2), abs=0.005)
    assert 0.3 < x < 0.86 and 0.4 < y < 0.86


def test_the_ratios_lines_stay_on_the_same_spots_of_a_bordered_film(model):
    rows, columns = FILM.shape
    plain, bordered = map(measured_ratio, model.perceive([FILM, np.pad(FILM, ((0, rows), (columns, 0)))]))
    assert bordered.value == pytest.approx(plain.value, abs=0.002)
    np.testing.assert_allclose(np.array(bordered.lines) * 2 - [1, 0, 1, 0], plain.lines, atol=0.005)


def test_a_whited_out_lung_gets_no_ratio(predict):
    (record,) = [each for each in predict(*shared("openi", "images").glob("124_*")) if each["status"] == "ok"]
    assert record["ctr"] is None


def test_the_ratio_of_an_ap_film_comes_with_a_caveat(predict, tmp_path):
    (record,) = predict(write(tmp_path / "a.dcm", ViewPosition="AP"))
    assert 0.3 < record["ctr"] < 0.6
    assert any("AP film magnifies the heart" in note for note in record["notes"])


def test_a_stored_analysis_comes_back_whole_or_not_at_all(model, tmp_path):
    (analysis,) = analyse_films(model, [read_file(write(tmp_path / "a.dcm"))])
    stored = analysis.to_bytes()
    seen = FilmAnalysis.from_bytes(stored).perception
    torch.testing.assert_close(seen.logits, analysis.perception.logits, equal_nan=True)
    assert seen.verdict == analysis.perception.verdict
    assert seen.crop == analysis.perception.crop
    assert seen.layout.anatomy == analysis.perception.layout.anatomy
    assert FilmAnalysis.from_bytes(FilmAnalysis("it is blank").to_bytes()) == FilmAnalysis("it is blank")
    with pytest.raises(ValueError, match="damaged"):
        FilmAnalysis.from_bytes(stored[:-9] + bytes(9))


def test_an_analysis_that_other_rules_made_is_not_reused(monkeypatch):
    stored = FilmAnalysis("it is blank").to_bytes()
    monkeypatch.setattr(films, "_rules_version", lambda: b"a later release")
    with pytest.raises(ValueError, match="other rules"):
        FilmAnalysis.from_bytes(stored)
