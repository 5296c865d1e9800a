"""What comes with a film: raw twins, other DICOM objects and zips."""

import zipfile
from pathlib import Path

import numpy as np
import pytest
from pydicom import uid

from core.imaging.files import find_files
from core.imaging.studies import group_files, load_study
from tests.support.films import write

PIXELS = np.array([[0, 1], [2, 3]], np.uint8)
NO_PICTURE = dict.fromkeys(["Rows", "Columns", "PixelData"])


def load(*paths):
    """The names of the films, and each problem's name, code and whether it is only a note."""
    groups, problems = group_files(find_files(paths))
    studies = [load_study(files) for files in groups]
    problems += [problem for study in studies for problem in study.problems]
    films = [Path(film.file.name).name for study in studies for film in study.films]
    return films, [(Path(problem.name).name, problem.code, problem.skipped) for problem in problems]


@pytest.mark.parametrize("order", [1, -1])
def test_a_raw_image_is_skipped_beside_its_twin(order, tmp_path):
    raw = write(tmp_path / "raw", 3 - PIXELS, StudyInstanceUID="1.2.3", PresentationIntentType="FOR PROCESSING")
    film = write(tmp_path / "film", PIXELS, StudyInstanceUID="1.2.3")
    assert load(*[raw, film][::order]) == (["film"], [("raw", "for_processing", True)])
    assert load(raw) == (["raw"], [])


@pytest.mark.parametrize(
    "tags",
    [
        {"SOPClassUID": uid.GrayscaleSoftcopyPresentationStateStorage, **NO_PICTURE},
        {"SOPClassUID": uid.XRayRadiationDoseSRStorage, **NO_PICTURE},
        {"SOPClassUID": uid.RawDataStorage, "PixelData": None},
        {"SOPClassUID": "1.3.12.2.1107.5.9.1", **NO_PICTURE},
        {"SOPClassUID": "1.2.3.4.5", **NO_PICTURE},
        {"SOPClassUID": "1.2.3.4.5", "PixelData": None},
    ],
)
def test_another_object_is_skipped_beside_a_film_and_refused_alone(tags, tmp_path):
    other = write(tmp_path / "other.dcm", PIXELS, StudyInstanceUID="1.2.3", **tags)
    film = write(tmp_path / "film", PIXELS, StudyInstanceUID="1.2.3")
    assert load(other, film) == load(tmp_path) == (["film"], [("other.dcm", "other_dicom_object", True)])
    assert load(other) == ([], [("other.dcm", "other_dicom_object", False)])


def test_an_image_without_its_picture_is_never_skipped(tmp_path):
    write(tmp_path / "cut", PIXELS, **NO_PICTURE)
    write(tmp_path / "film", PIXELS)
    assert load(tmp_path) == (["film"], [("cut", "damaged", False)])


@pytest.mark.parametrize("folders", [[], ["study"]])
def test_an_empty_zip_says_so(folders, tmp_path):
    with zipfile.ZipFile(tmp_path / "a.zip", "w") as archive:
        for folder in folders:
            archive.mkdir(folder)
    assert list(find_files([tmp_path / "a.zip"])) == [
        (str(tmp_path / "a.zip"), "the zip file is empty", False, "empty_zip", None)
    ]
    assert load(tmp_path) == ([], [("a.zip", "empty_zip", True)])


@pytest.mark.parametrize("method", [zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED, zipfile.ZIP_BZIP2, zipfile.ZIP_LZMA])
def test_a_zip_s_directory_is_read_once(method, tmp_path, monkeypatch):
    with zipfile.ZipFile(tmp_path / "a.zip", "w", method) as archive:
        for name in ("a", "é", "c"):
            with archive.open(name, "w", force_zip64=name == "c") as entry:
                entry.write(write(tmp_path / "source", PIXELS).read_bytes())
    opened, original = [], zipfile.ZipFile
    monkeypatch.setattr(zipfile, "ZipFile", lambda path: opened.append(path) or original(path))
    assert load(tmp_path / "a.zip") == (["a", "c", "é"], [])
    assert opened == [tmp_path / "a.zip"]


@pytest.mark.parametrize(
    "spoil", [lambda content: content.rindex(b"PK\x03\x04"), lambda content: content.index(b"PK\x01\x02") - 1]
)
def test_a_damaged_entry_is_refused_and_the_others_are_read(spoil, tmp_path):
    with zipfile.ZipFile(tmp_path / "a.zip", "w") as archive:
        for name in "ab":
            archive.write(write(tmp_path / name, PIXELS), name)
    content = bytearray((tmp_path / "a.zip").read_bytes())
    content[spoil(content)] ^= 1
    (tmp_path / "a.zip").write_bytes(content)
    assert load(tmp_path / "a.zip") == (["a"], [("b", "damaged", False)])


def test_a_zip_in_a_zip_is_refused_by_name(tmp_path):
    with zipfile.ZipFile(tmp_path / "inner.zip", "w") as inner:
        inner.write(write(tmp_path / "film", PIXELS), "film")
    with zipfile.ZipFile(tmp_path / "outer.zip", "w") as outer:
        outer.write(tmp_path / "inner.zip", "inner.zip")
    assert load(tmp_path / "outer.zip") == ([], [("inner.zip", "unsupported", False)])


def test_a_ct_series_is_refused_once_and_no_slice_is_kept(tmp_path):
    for number in range(40):
        write(tmp_path / f"{number:02}", PIXELS + number, StudyInstanceUID="1.2.3", Modality="CT")
    assert load(tmp_path) == ([], [("00", "other_modality", False)])
    write(tmp_path / "film", PIXELS, StudyInstanceUID="1.2.3")
    assert load(tmp_path) == (["film"], [("00", "other_modality", False)])
