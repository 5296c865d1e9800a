import pytest

from core.audit.events import Filter
from core.errors import HilumError
from core.imaging.radiograph import Header
from core.studies.priors import is_earlier
from tests.support.rooms import add_study, remove, statuses
from tests.support.tabs import Tab

PATIENT = {"PatientName": "Doe^Jane", "PatientID": "4711", "IssuerOfPatientID": "A", "PatientBirthDate": "19600101"}


@pytest.fixture
def add(toy_room, tmp_path):
    def study(date, **tags):
        path = tmp_path / str(len(list(tmp_path.iterdir())))
        return add_study(toy_room, path, StudyDate=date, **PATIENT | tags)

    return study


@pytest.mark.parametrize(
    ("both", "earlier", "matches"),
    [
        ({}, {"PatientName": "DOE^JANE^^"}, True),
        ({"PatientBirthDate": None}, {}, True),
        ({}, {"PatientID": "4712"}, False),
        ({}, {"IssuerOfPatientID": "B"}, False),
        ({}, {"IssuerOfPatientID": None}, True),
        ({}, {"PatientName": "Doe^Joan"}, False),
        ({}, {"PatientBirthDate": "19600102"}, False),
        ({"PatientSex": "F"}, {"PatientSex": "M"}, False),
        ({"PatientID": ""}, {}, False),
        ({"PatientID": "ANONYMOUS"}, {}, False),
        ({"PatientID": "000000"}, {}, False),
        ({"PatientID": "1", "PatientName": "Anonymous", "PatientBirthDate": None}, {}, False),
    ],
)
def test_a_prior_is_surely_the_same_patients(toy_room, add, both, earlier, matches):
    prior, tab = add("20200101", **both | earlier), Tab(toy_room, add("20240101", **both))
    assert [each["study"] for each in tab.reading["priors"]] == [prior] * matches
    assert ("error" not in tab.ask("open_prior", prior=prior)) == matches


@pytest.mark.parametrize(
    ("other", "current", "earlier"),
    [
        (("2024-01-01", "0930"), ("2024-01-01", "101500.5"), True),
        (("2024-01-01", "1015"), ("2024-01-01", "101500"), False),
        (("2024-01-01", ""), ("2024-01-01", "1015"), False),
        (("", "0930"), ("", "1015"), False),
        (("", ""), ("2024-01-01", ""), False),
        (("2024-01-02", "0100"), ("2024-01-01", "2300"), False),
    ],
)
def test_only_what_is_known_to_be_earlier_is_a_prior(other, current, earlier):
    assert is_earlier(*(Header(study_date=day, study_time=time) for day, time in (other, current))) == earlier


def test_a_prior_shows_its_report_and_the_changes_and_opens_no_reading(open_room, location, tmp_path):
    room = open_room(location)

    def add(date, **tags):
        return add_study(room, tmp_path / date, StudyDate=date, **PATIENT, **tags)

    tab = Tab(room, add("20240301", effusion=1, ViewPosition="AP"))
    add("20250101")
    prior, oldest = add("20230101", ViewPosition="PA", StudyTime="081530"), add("20190101")
    assert tab.do("worklist", search="2024-03-01")["rows"][0]["stamp"] != tab.reading["stamp"]
    bob = Tab(room, prior, "bob")
    bob.do("sign", **bob.signing(text="Clear."))
    bob.do("addendum", text="Still clear.")
    listed = tab.do("sync")["reading"]["priors"]
    assert [(each["study"], each["time"], each["interval"], each["signed"]) for each in listed] == [
        (prior, "08:15", "14 months earlier", True),
        (oldest, "", "5 years earlier", False),
    ]
    with pytest.raises(HilumError, match="Open the study first"):
        room.released_study("ann", prior)
    revision, opened = tab.reading["revision"], tab.do("open_prior", prior=prior)["prior"]
    assert room.released_study("ann", prior).hashes == [film["sha256"] for film in opened["films"]]
    assert [(each["concept"], each["direction"]) for each in opened["changes"]] == [("effusion_sign", "higher")]
    assert "AP and the other PA" in opened["note"]
    assert {"Clear.", "Still clear."} <= {line["value"] for line in opened["reports"][0]["lines"]}
    assert (tab.texts["comparison"], tab.reading["revision"]) == ("Study of 2023-01-01.", revision)
    assert [event.action for event in room.log.events(Filter(study=prior, reader="ann"))] == ["import", "view_prior"]
    assert list(statuses(room, search="2023-01-01").values()) == ["new"]
    remove(room, prior)
    remove(room, oldest)
    kept = tab.do("open_prior", prior=prior)
    assert (kept["prior"]["films"], len(kept["prior"]["reports"]), len(tab.reading["priors"])) == ([], 1, 1)


def test_the_changes_wait_for_a_blind_read_of_either_study(toy_room, add):
    Tab(toy_room).do("choose", read_first=True)
    prior, tab = add("20200101", effusion=1), Tab(toy_room, add("20240101"))
    assert tab.do("open_prior", prior=prior)["prior"]["changes"] == []
    tab.do("first_read", findings=[])
    shown = tab.do("open_prior", prior=prior)["prior"]
    assert shown["changes"] == []
    assert "first read of the earlier study" in shown["note"]
    Tab(toy_room, prior).do("first_read", findings=[])
    assert [each["direction"] for each in tab.do("open_prior", prior=prior)["prior"]["changes"]] == ["lower"]
    assert [event.detail.blind for event in toy_room.log.events(Filter(action="first_read"))] == [True, True]


def test_a_first_read_is_not_blind_after_a_colleagues_report_of_that_study_was_shown(toy_room, add):
    Tab(toy_room).do("choose", read_first=True)
    bob = Tab(toy_room, prior := add("20200101"), "bob")
    bob.do("sign", **bob.signing(text="Clear."))
    Tab(toy_room, add("20240101")).do("open_prior", prior=prior)
    Tab(toy_room, prior).do("first_read", findings=[])
    assert [event.detail.blind for event in toy_room.log.events(Filter(action="first_read"))] == [False]
