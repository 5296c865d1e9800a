"""Which of a study's films the model reads."""

import pytest
from pydicom import Dataset, uid

from core.imaging.files import find_files
from core.imaging.radiograph import Shutter
from core.imaging.studies import group_files, load_study
from core.inference.films import analyse_films
from core.inference.study_signs import FilmChoices, StudyFilm, study_signs
from tests.support.films import chest, write
from tests.support.needs import shared
from tests.support.rooms import toy_film

STUDY = {"StudyInstanceUID": "1.2.3"}
DERIVED, SECONDARY = {"ImageType": ["DERIVED", "PRIMARY"]}, {"ImageType": ["DERIVED", "SECONDARY"]}
CAPTURE = {"SOPClassUID": uid.SecondaryCaptureImageStorage, "Modality": "OT", "ConversionType": "WSD"}


def read(model, *paths, **choices):
    (files,), _ = group_files(find_files(paths))
    films = load_study(files).films
    analyses = analyse_films(model, [film.radiograph for film in films])
    listed = [
        StudyFilm(film.file.path.name, film.radiograph.header, found)
        for film, found in zip(films, analyses, strict=True)
    ]
    return study_signs(model, listed, FilmChoices(**choices))


def made_from(instance_uid):
    source = Dataset()
    source.ReferencedSOPInstanceUID = instance_uid
    return {"SourceImageSequence": [source]}


@pytest.mark.parametrize(
    ("folder", "kept", "labels"),
    [
        ("bone_image", "1_original.dcm", ["", "Derived picture"]),
        ("soft_tissue_image", "1_original.dcm", ["", "Derived picture"]),
        ("edge_enhanced_copy", "1_original.dcm", ["", "Derived picture"]),
        ("other_ai_capture", "1_original.dcm", ["", "Secondary capture"]),
        ("rib_views", "1_chest.dcm", ["", "Rib view", "Rib view"]),
        ("replaced_instance", "2_sent_again.dcm", ["Superseded", ""]),
        ("rejected_film", "2_good.dcm", [""]),
    ],
)
def test_an_odd_study_scores_as_its_true_film_does_alone(model, folder, kept, labels):
    whole = read(model, shared("odd_studies", folder))
    assert [film.label for film in whole.films] == labels
    assert [film.key for film in whole.films if film.is_read] == [kept]
    assert whole.signs == pytest.approx(read(model, shared("odd_studies", folder, kept)).signs, abs=1e-4)


@pytest.mark.parametrize(("folder", "word"), [("decubitus", "decubitus"), ("shutter_over_lung", "shutter")])
def test_a_decubitus_view_and_a_shutter_over_the_lungs_get_a_caution(model, folder, word):
    found = read(model, shared("odd_studies", folder))
    assert word in found.films[0].caution
    assert found.is_doubtful


@pytest.mark.parametrize(
    ("first", "second", "label"),
    [
        ({}, {}, ""),
        (DERIVED, DERIVED, ""),
        ({}, DERIVED, "Derived picture"),
        ({"AcquisitionTime": "0900"}, DERIVED | {"AcquisitionTime": "1300"}, ""),
        (DERIVED, DERIVED | {"SeriesDescription": "PA bone"}, "Derived picture"),
        (DERIVED | {"SOPInstanceUID": "1.9"}, DERIVED | made_from("1.9"), "Derived picture"),
        (DERIVED, SECONDARY, "Derived picture"),
        ({}, CAPTURE, "Secondary capture"),
        (CAPTURE, CAPTURE, ""),
        ({}, CAPTURE | {"ConversionType": "DF"}, ""),
        ({}, {"BodyPartExamined": "RIB", "SeriesDescription": "PA chest"}, ""),
        ({}, {"SeriesDescription": "Ribs, lower"}, "Rib view"),
        ({}, {"ViewPosition": "LAO"}, "Oblique view"),
    ],
)
def test_the_header_says_whether_a_second_picture_is_a_film_of_its_own(toy, tmp_path, first, second, label):
    found = read(toy, toy_film(tmp_path / "a", **STUDY, **first), toy_film(tmp_path / "b", **STUDY, **second))
    assert [film.label for film in found.films] == ["", label]
    assert [film.is_read for film in found.films] == [True, not label]


@pytest.mark.parametrize("tags", [DERIVED, SECONDARY | made_from("1.9"), CAPTURE])
def test_a_derived_film_that_is_alone_is_read(toy, tmp_path, tags):
    assert read(toy, toy_film(tmp_path / "a", **tags)).signs


def test_the_reader_can_leave_a_film_out_or_have_a_derived_one_read(toy, tmp_path):
    quiet, sick = toy_film(tmp_path / "a", **STUDY), toy_film(tmp_path / "b", effusion=1, **STUDY, **SECONDARY)
    swapped = read(toy, quiet, sick, left_out={"a"}, overruled={"b"})
    assert swapped.signs == pytest.approx(read(toy, sick).signs, abs=1e-4)
    assert [film.refusal for film in swapped.films] == ["the reader left it out", ""]
    assert read(toy, quiet, sick, left_out={"a"}).signs == {}


def test_frontals_that_disagree_say_so(toy, tmp_path):
    quiet, sick = toy_film(tmp_path / "a", **STUDY), toy_film(tmp_path / "b", effusion=1, **STUDY)
    first, second = read(toy, quiet, sick).films
    assert "disagree" not in first.caution
    assert "The frontal films disagree. This one is flagged, and another is not" in second.caution


@pytest.mark.parametrize(("behind", "shutter"), [(None, Shutter.OVER_ANATOMY), (4095, Shutter.OVER_BORDER)])
def test_a_shutter_over_an_even_border_hides_no_anatomy(tmp_path, behind, shutter):
    pixels = chest().copy()
    if behind:
        pixels[300:] = behind
    edges = {"LeftVertical": 1, "RightVertical": 490, "UpperHorizontal": 1, "LowerHorizontal": 300}
    tags = {f"Shutter{side}Edge": edge for side, edge in edges.items()}
    (file,) = find_files([write(tmp_path / "a", pixels, ShutterShape="RECTANGULAR", **tags)])
    assert file.read().header.shutter is shutter
