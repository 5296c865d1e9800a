from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from core.imaging.files import find_files
from core.imaging.identity import has_real_id, identity_conflict
from core.imaging.radiograph import Header, RefusalCode
from core.imaging.studies import group_files
from tests.support.films import write

PIXELS = np.array([[0, 1], [2, 3]], np.uint8)
ANONYMOUS = Header(
    patient_name="Anonymous",
    patient_id="Anonymous",
    patient_id_issuer="NORTH",
    birth_date="1950-01-02",
    sex="M",
    age_years=71,
    study_date="2021-02-01",
    accession="A1",
    study_uid="1.2.3",
)


@pytest.mark.parametrize(
    ("change", "tag"),
    [
        ({"patient_id": "7"}, "PatientID"),
        ({"patient_id_issuer": "SOUTH"}, "IssuerOfPatientID"),
        ({"patient_name": "Doe^Jo"}, "PatientName"),
        ({"birth_date": "1950-01-03"}, "PatientBirthDate"),
        ({"sex": "F"}, "PatientSex"),
        ({"age_years": 72}, "PatientAge"),
        ({"age_years": 34, "study_date": ""}, "PatientAge"),
        ({"study_date": "2021-02-03"}, "StudyDate"),
        ({"accession": "A2"}, "AccessionNumber"),
        ({"study_uid": "1.2.4", "study_date": "2023-02-01", "age_years": 34}, "PatientAge"),
        ({"study_uid": "1.2.4", "study_date": "2023-02-01", "age_years": 73, "accession": "A2"}, ""),
        ({"sex": "O"}, ""),
        ({"age_years": 71.9}, ""),
        ({"study_date": "2021-02-02"}, ""),
        ({"patient_name": "ANONYMOUS^^^", "patient_id_issuer": "north"}, ""),
    ],
)
def test_which_tag_says_that_they_are_two_people(change, tag):
    other = replace(ANONYMOUS, **change)
    assert identity_conflict([ANONYMOUS, other]) == tag
    # A header that says nothing neither conflicts nor bridges the two.
    assert identity_conflict([other, Header(study_uid="1.2.3"), ANONYMOUS]) == tag


def test_a_known_patient_s_study_may_serve_two_orders():
    assert identity_conflict([Header(patient_id="7", accession=number) for number in ("A1", "A2")]) == ""


def test_placeholder_ids():
    ids = ["", "Anonymous", "ANON", "anonymized", "UNKNOWN", "n/a", "0000", "7", "ANON0012"]
    assert [each for each in ids if has_real_id(each)] == ["7", "ANON0012"]


def name_conflict(first, second, patient_id="7"):
    return identity_conflict(Header(patient_name=name, patient_id=patient_id) for name in (first, second))


@pytest.mark.parametrize(
    "names",
    [
        ("Müller^Jörg", "Mu\u0308ller^Jo\u0308rg"),
        ("Müller^Jörg", "MULLER^JORG"),
        ("Müller^Jörg", "MUELLER^JOERG"),
        ("Müller^Jörg", "M??ller^J?rg"),
        ("Müller^Jörg", "M\ufffdller^J\ufffdrg"),
        ("Weiß^Søren", "WEISS^SOREN"),
        ("Işık^İpek", "ISIK^IPEK"),
        ("Yamada^Tarou=山田^太郎=やまだ^たろう", "YAMADA^TAROU"),
        ("Yamada^Tarou=山田^太郎", "=山田^太郎"),
        ("ﾔﾏﾀﾞ^ﾀﾛｳ", "ヤマダ^タロウ"),
    ],
)
def test_one_name_in_two_character_sets(names):
    assert name_conflict(*names, patient_id="") == ""


@pytest.mark.parametrize(
    "names",
    [
        ("Müller^Jörg", "Möller^Jörg"),
        ("Doe^Michael", "Doe^Michal"),
        ("Doe^John", "Doe^John^^^Jr"),
        ("Case^1", "Case^2"),
        ("王^明", "李^华"),
        ("Иванов", "Петров"),
        ("Yamada^Tarou=山田^太郎", "Yamada^Tarou=山田^太朗"),
    ],
)
def test_two_names(names):
    assert name_conflict(*names) == "PatientName"


def test_names_in_two_scripts_need_an_id_to_vouch_for_them():
    assert [name_conflict("Иванов", "IVANOV", patient_id) for patient_id in ("7", "ANON")] == ["", "PatientName"]


@given(first=st.text(max_size=12), second=st.text(max_size=12))
def test_a_name_agrees_with_itself_and_order_does_not_matter(first, second):
    assert name_conflict(first, first) == ""
    assert name_conflict(first, second) == name_conflict(second, first)


@pytest.mark.parametrize(
    ("declared", "encoding"),
    [("ISO_IR 100", "latin-1"), (None, "utf-8"), ("ISO_IR 100", "utf-8"), ("ISO_IR 192", "latin-1")],
)
def test_character_sets_do_not_split_a_study(declared, encoding, tmp_path):
    name = "Müller^Niccolà"
    write(tmp_path / "a", PIXELS, StudyInstanceUID="1.2.3", PatientName=name)
    write(
        tmp_path / "b",
        PIXELS,
        StudyInstanceUID="1.2.3",
        PatientName=name.encode(encoding),
        SpecificCharacterSet=declared,
    )
    groups, problems = group_files(find_files([tmp_path]))
    assert ([len(files) for files in groups], problems) == ([2], [])


def test_anonymised_patients_with_one_uid_are_refused_by_tag_and_not_by_value(tmp_path):
    for age in ("071Y", "034Y"):
        write(tmp_path / age, PIXELS, StudyInstanceUID="1.2.3", PatientID="Anonymous", PatientAge=age)
    groups, problems = group_files(find_files([tmp_path]))
    reason = "it shares its StudyInstanceUID with a file of a different patient or visit: their PatientAge differs"
    assert groups == []
    assert [(problem.reason, problem.code) for problem in problems] == [(reason, RefusalCode.DIFFERENT_PATIENT)] * 2
