"""When another header's details count as a correction."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from core.imaging.patient_details import differing_details, with_details
from core.imaging.radiograph import Header

HEADERS = st.builds(
    Header,
    patient_name=st.sampled_from(["", "^", "??", "DOE^JANE", "Doe^Jane", "Müller^A", "M?LLER^A", "山田^太郎"])
    | st.text(),
    patient_id=st.sampled_from(["", "1", "2"]),
    patient_id_issuer=st.sampled_from(["", "a", "A", "B"]),
    birth_date=st.sampled_from(["", "1960-01-02", "2020-01-02"]),
    sex=st.sampled_from(["", "M", "F"]),
    accession=st.sampled_from(["", "N1", "N2"]),
    study_date=st.sampled_from(["", "2024-01-31"]),
)


@given(own=HEADERS, theirs=HEADERS)
def test_once_details_are_taken_over_no_difference_is_left(own, theirs):
    assert differing_details(with_details(own, theirs), theirs) == []
    assert with_details(own, own) == own


@pytest.mark.parametrize(
    ("own", "theirs", "differs"),
    [
        ("Müller^Anna", "MULLER^ANNA", False),
        ("Müller^Anna", "Möller^Anna", True),
        ("Łapa^Ewa", "apa^Ewa", False),
        ("Łapa^Ewa", "Łapa^Ewa".encode("iso8859_2").decode("latin-1"), False),
        ("山田^太郎", "??^??", False),
        ("TRAUMA^ALPHA", "山田^太郎", True),
        ("TRAUMA^ALPHA", "DOE^JANE", True),
    ],
)
def test_a_garbled_name_is_no_correction(own, theirs, differs):
    assert bool(differing_details(Header(patient_name=own), Header(patient_name=theirs))) == differs


def test_another_patient_keeps_nothing_of_the_former_and_gets_their_own_age():
    former = Header(patient_id="1", sex="M", birth_date="1960-01-02", age_years=64, study_date="2024-01-31")
    assert with_details(former, Header(patient_id="2")) == Header(patient_id="2", study_date="2024-01-31")
    assert with_details(former, Header(birth_date="2020-01-02")).age_years == 4
