import numpy as np
import pytest
from pydantic import TypeAdapter
from pydicom import Dataset, uid

from core.imaging.files import read_file
from core.imaging.radiograph import Header, RefusalCode, SpacingKind
from tests.support.films import write

PIXELS = np.array([[0, 1], [2, 3]], np.uint8)
STUDY_DAY = "20240131"


@pytest.fixture
def read(tmp_path):
    return lambda **tags: read_file(write(tmp_path / "a", PIXELS, **tags))


@pytest.mark.parametrize(
    ("tags", "age", "born"),
    [
        ({"PatientBirthDate": STUDY_DAY}, None, ""),
        ({"PatientBirthDate": STUDY_DAY, "PatientAge": "064Y"}, 64, ""),
        ({"PatientBirthDate": STUDY_DAY, "PatientAge": "000Y"}, None, ""),
        ({"PatientBirthDate": STUDY_DAY, "PatientAge": "000D", "PatientIdentityRemoved": "YES"}, None, ""),
        ({"PatientBirthDate": STUDY_DAY, "PatientAge": "000D", "PatientID": "Anonymous"}, None, ""),
        ({"PatientBirthDate": "20000101", "StudyDate": "20000101", "PatientAge": "000D"}, None, ""),
        ({"PatientAge": "000D"}, None, ""),
        ({"PatientAge": "000W"}, None, ""),
        ({"PatientAge": "000M", "PatientBirthDate": "19600131"}, 64, "1960-01-31"),
        ({"PatientAge": "999Y", "PatientBirthDate": "19600131"}, 64, "1960-01-31"),
        ({"PatientBirthDate": "19000101"}, None, ""),
        ({"PatientBirthDate": "19010101", "StudyDate": "20050101"}, None, ""),
        ({"PatientBirthDate": "18581117"}, None, ""),
        ({"PatientBirthDate": "19200131"}, 104, "1920-01-31"),
    ],
)
def test_a_placeholder_is_no_age(read, tags, age, born):
    film = read(**tags)
    assert (film.header.age_years, film.header.birth_date, film.objection_code) == (age, born, None)


@pytest.mark.parametrize(
    "tags",
    [
        {"PatientAge": "001D"},
        {"PatientAge": "003W", "PatientIdentityRemoved": "YES"},
        {"PatientBirthDate": "20240130"},
        {"PatientBirthDate": "20240121", "PatientAge": "000M"},
        {"PatientBirthDate": "20231021", "PatientAge": "000Y"},
        {"PatientBirthDate": STUDY_DAY, "PatientAge": "000D"},
    ],
)
def test_an_infant_is_still_a_child(read, tags):
    assert read(**tags).objection_code is RefusalCode.CHILD


def test_the_reader_is_told_when_an_age_of_zero_is_set_aside(read):
    assert read(PatientAge="000D").notes == (
        "The header's age of zero was taken for a placeholder. Check that the patient is an adult.",
    )
    assert read(PatientAge="000D", PatientBirthDate="19600131").notes == ()


@pytest.mark.parametrize(
    ("tags", "code"),
    [
        ({"Modality": "CT"}, "other_modality"),
        ({"BodyPartExamined": "HIP"}, "other_body_part"),
        ({"PatientSpeciesDescription": "Canine"}, "animal"),
        ({"PresentationIntentType": "FOR PROCESSING"}, "for_processing"),
        ({"SOPClassUID": uid.DigitalXRayImageStorageForProcessing}, "for_processing"),
        ({"SOPClassUID": uid.DigitalXRayImageStorageForPresentation}, None),
    ],
)
def test_an_objection_has_a_code(read, tags, code):
    film = read(**tags)
    assert (film.objection_code, bool(film.objection)) == (code, bool(code))


@pytest.mark.parametrize(
    ("tags", "spacing", "kind"),
    [
        ({}, None, "unknown"),
        ({"PixelSpacing": [0.2, 0.1]}, (0.2, 0.1), "unknown"),
        ({"ImagerPixelSpacing": [0.143, 0.143]}, (0.143, 0.143), "detector"),
        ({"NominalScannedPixelSpacing": [0.17, 0.17]}, (0.17, 0.17), "detector"),
        ({"PixelSpacing": [0.143, 0.143], "ImagerPixelSpacing": [0.143, 0.143]}, (0.143, 0.143), "detector"),
        ({"PixelSpacing": [0.13, 0.13], "ImagerPixelSpacing": [0.143, 0.143]}, (0.13, 0.13), "calibrated"),
        ({"PixelSpacing": [1, 1], "PixelSpacingCalibrationType": "FIDUCIAL"}, (1, 1), "calibrated"),
        ({"PixelSpacing": [1, 1], "ImagerPixelSpacing": [0.143, 0.143]}, (0.143, 0.143), "detector"),
        ({"PixelSpacing": [1, 1], "NominalScannedPixelSpacing": [0.17, 0.17]}, (0.17, 0.17), "detector"),
        ({"PixelSpacing": [1, 1]}, None, "unknown"),
        ({"PixelSpacing": [1, 1], "ImagerPixelSpacing": [1, 1]}, None, "unknown"),
        ({"PixelSpacing": [0.5, 0.5], "ImagerPixelSpacing": [0.143, 0.143]}, None, "unknown"),
        ({"ImagerPixelSpacing": [0.2, 0.1], "PatientOrientation": ["F", "R"]}, (0.1, 0.2), "detector"),
    ],
)
def test_spacing(read, tags, spacing, kind):
    header = read(**tags).header
    assert (header.spacing_mm, header.spacing_kind) == (spacing, kind)


def test_the_header_holds_what_priors_and_reports_need(read):
    header = read(
        IssuerOfPatientID="NORTH",
        ReferringPhysicianName="Sender^Sam",
        Manufacturer="Maker",
        ManufacturerModelName="Model 5",
        StationName="ROOM2",
    ).header
    assert (header.patient_id_issuer, header.referring_physician) == ("NORTH", "Sender^Sam")
    assert (header.manufacturer, header.scanner_model, header.station) == ("Maker", "Model 5", "ROOM2")


def test_a_header_stored_by_an_earlier_release_loads():
    header = TypeAdapter(Header).validate_json('{"patient_id": "7", "projection": "PA", "spacing_mm": [0.1, 0.1]}')
    assert (header.patient_id, header.patient_id_issuer, header.spacing_kind) == ("7", "", SpacingKind.UNKNOWN)


def test_the_indication_is_the_requests_reason_or_else_the_admitting_diagnoses(tmp_path):
    request = Dataset()
    request.ReasonForTheRequestedProcedure = "Cough"
    admitted = {"AdmittingDiagnosesDescription": ["Fever", "Fall"]}
    assert (
        read_file(write(tmp_path / "a", RequestAttributesSequence=[request], **admitted)).header.indication == "Cough"
    )
    assert read_file(write(tmp_path / "b", **admitted)).header.indication == "Fever; Fall"


def test_a_wrong_body_part_does_not_hide_a_child(tmp_path):
    assert read_file(write(tmp_path / "a", BodyPartExamined="ABDOMEN", PatientAge="004Y")).objection_code == "child"


@pytest.mark.parametrize(
    ("time", "shown"),
    [("093015.5", "09:30"), ("09:30", "09:30"), ("09", "09 h"), ("0975", "09 h"), ("25", ""), ("", "")],
)
def test_a_studys_time_is_shown_as_far_as_it_is_known(time, shown):
    assert Header(study_time=time).time_of_day == shown
