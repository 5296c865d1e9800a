import csv
import struct
import zlib
from random import Random

import numpy as np
import pydicom
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image
from pydicom import uid
from pydicom.data import get_testdata_file

from core.imaging import limits
from core.imaging.files import File, read_file
from core.imaging.radiograph import Refusal
from core.studies.intake import take_in
from core.studies.triage import assess
from tests.core.imaging.test_same_picture import FORMS
from tests.support.films import chest, dataset, openi_pair, save, write
from tests.support.needs import shared

CHEST = chest()


def test_every_shared_file_gives_its_expected_outcome(predict):
    with shared("dicom_expected.csv").open() as table:
        expected = {row["file"]: {"read": "ok", "refuse": "refused"}[row["expected"]] for row in csv.DictReader(table)}
    records = {name: predict(shared("dicom", name))[0] for name in expected}
    assert {name: record["status"] for name, record in records.items()} == expected
    assert "inverted" in records["chest_mistagged_negative.dcm"]["reason"]


def test_both_test_patterns_render_alike():
    first, second = (read_file(shared("dicom", f"pattern_{kind}_lut.dcm")).brightness() for kind in ("modality", "voi"))
    assert np.abs(first - second).mean() < 0.01


@pytest.mark.parametrize(
    "name", ["hip_jpeg_lossless.dcm", "hip_jpeg_12bit.dcm", "angiogram", "RG3_UNCR.dcm", "693_UNCR.dcm", "MR2_UNCR.dcm"]
)
def test_other_body_parts_are_refused_from_the_pixels_when_tagged_chest(name, tmp_path, predict):
    data = pydicom.dcmread(get_testdata_file(name) if "UNCR" in name else shared("dicom", name))
    data.Modality, data.BodyPartExamined, data.PatientAge = "CR", "CHEST", "050Y"
    data.save_as(tmp_path / "a")
    assert "does not look like an adult chest radiograph" in predict(tmp_path / "a")[0]["reason"]


@pytest.mark.parametrize(
    ("pixels", "tags", "cause"),
    [
        (CHEST, {"Modality": "CT"}, "a CT image"),
        (CHEST, {"BodyPartExamined": "ABDOMEN"}, "another body part"),
        (CHEST, {"PatientSpeciesDescription": "Canine"}, "an animal"),
        (CHEST, {"PatientAge": "017Y"}, "child"),
        (CHEST, {"PatientAge": "030M"}, "child"),
        (CHEST, {"PatientBirthDate": "20060201"}, "child"),
        (CHEST * 0, {}, "blank"),
        (4095 - CHEST, {}, "inverted"),
        (np.rot90(CHEST), {}, "sideways"),
        (np.rot90(CHEST, 2), {}, "upside down"),
        (CHEST[::8, ::8], {}, "only 62 x 65 pixels"),
        (np.random.default_rng(0).integers(4096, size=(300, 300), dtype=np.uint16), {}, "does not look like"),
        (np.tile(np.arange(300, dtype=np.uint16), (300, 1)), {}, "does not look like"),
        (CHEST, {"NumberOfFrames": 5000}, "5,000 frames"),
        (CHEST, {"Rows": 60000, "Columns": 60000}, "the limit is 80 million"),
    ],
)
def test_a_refusal_names_its_cause(pixels, tags, cause, tmp_path, predict):
    (record,) = predict(write(tmp_path / "a.dcm", pixels, **tags))
    assert (record["status"], record["files"]) == ("refused", [str(tmp_path / "a.dcm")])
    assert cause in record["reason"]


@pytest.mark.parametrize(
    "tags",
    [
        {"PatientAge": "018Y"},
        {"PatientAge": "000Y"},
        {"PatientBirthDate": "20060131"},
        {"BodyPartExamined": "EXTREMETY"},
        {"Modality": "OT"},
    ],
)
def test_odd_but_harmless_tags_get_through(tags, tmp_path, predict):
    assert predict(write(tmp_path / "a.dcm", **tags))[0]["status"] == "ok"


def test_a_lateral_alone_is_refused(predict):
    assert "lateral view alone" in predict(openi_pair()[1])[0]["reason"]


def test_an_oversized_png_is_refused_from_its_header(tmp_path, predict):
    Image.new("L", (8, 8)).save(tmp_path / "a.png")
    content = bytearray((tmp_path / "a.png").read_bytes())
    content[16:24] = struct.pack(">II", 50000, 50000)
    content[29:33] = struct.pack(">I", zlib.crc32(content[12:29]))
    (tmp_path / "a.png").write_bytes(content)
    assert "50,000 x 50,000 pixels" in predict(tmp_path / "a.png")[0]["reason"]


def test_oversized_files_are_refused_also_when_deflated(tmp_path, predict, monkeypatch):
    monkeypatch.setattr(limits, "MAX_FILE_BYTES", 2**20)
    data = dataset(np.zeros((1024, 1024), np.uint16))
    save(tmp_path / "plain.dcm", data)
    data.file_meta.TransferSyntaxUID = uid.DeflatedExplicitVRLittleEndian
    assert save(tmp_path / "deflated.dcm", data).stat().st_size < 2**14
    assert ["the limit is 1 MB" in record["reason"] for record in predict(tmp_path)] == [True, True]


@pytest.fixture(scope="module")
def originals(tmp_path_factory):
    folder = tmp_path_factory.mktemp("forms")
    for number, build in enumerate(FORMS.values()):
        build(folder / str(number))
    return folder, [(folder / str(number)).read_bytes() for number in range(len(FORMS))]


def read(path, content):
    path.write_bytes(content)
    return File("a", path).read()


@settings(max_examples=100)
@given(form=st.integers(0, len(FORMS) - 1), share=st.floats(0, 0.97))
def test_a_truncated_file_is_always_refused(originals, form, share):
    folder, contents = originals
    with pytest.raises(Refusal, match=r"\w"):
        read(folder / "cut", contents[form][: int(share * len(contents[form]))])


@settings(max_examples=400)
@given(form=st.integers(0, len(FORMS) - 1), seed=st.integers(0, 2**32))
def test_an_altered_file_gives_a_picture_or_a_refusal(originals, form, seed):
    folder, contents = originals
    content, random = bytearray(contents[form]), Random(seed)
    for _ in range(random.randint(1, 6)):
        content[random.randrange(random.choice([1100, 1100, len(content)]))] = random.randrange(256)
    try:
        brightness = read(folder / "altered", content).brightness()
    except Refusal as refusal:
        assert len(str(refusal).split()) >= 3
    else:
        assert brightness.ndim in (2, 3)
        assert 0 <= brightness.min() <= brightness.max() <= 1


@pytest.mark.parametrize(
    ("tags", "cause"), [({"PatientAge": "009Y"}, "child"), ({"PatientSpeciesDescription": "Dog"}, "animal")]
)
def test_what_one_header_says_of_the_patient_refuses_the_whole_study(tags, cause, tmp_path, predict, room):
    silent = write(tmp_path / "a.dcm", StudyInstanceUID="1.2.3")
    telling = write(tmp_path / "b.dcm", CHEST // 2, StudyInstanceUID="1.2.3", **tags)
    assert [cause in record["reason"] for record in predict(silent, telling)] == [True, True]
    (study,) = take_in(room.archive, "ann", [File("a", silent)]).studies
    assert assess(room.archive, room.model, study).urgency is not None
    (study,) = take_in(room.archive, "ann", [File("b", telling)]).studies
    assert [cause in reason for reason in assess(room.archive, room.model, study).refusals.values()] == [True, True]


@pytest.mark.parametrize("name", ["hip_jpeg_lossless.dcm", "hip_jpeg_12bit.dcm"])
def test_a_hip_is_not_taken_for_a_lateral_chest(name, model):
    (seen,) = model.perceive([read_file(shared("dicom", name)).brightness()])
    assert seen.verdict.subject == "not_a_chest"
