"""Orthanc corrects, moves, splits and deletes studies, and no report goes under the wrong patient."""

import pydicom
import pytest

from core.reports.report import load_report
from core.reports.sr import sr_document
from tests.support.films import save
from tests.support.needs import shared
from tests.support.pacs import LinkedTab, dcmtk, drain, linked, rejection_note
from tests.support.rooms import remove, toy_film, worklist
from tests.support.servers import wait_until

UID = "1.2.3"
WRONG = {"PatientName": "Wrong^Wanda", "PatientID": "W-1", "PatientBirthDate": "19600102", "AccessionNumber": "N1"}
RIGHT = {"PatientName": "Right^Rita", "PatientID": "R-2", "PatientBirthDate": "19710304"}
CONFIRM, AMEND = "Confirm the new details", "Amend my report"
BY_EITHER_PROTOCOL = pytest.mark.parametrize("protocol", ["web", "dimse"])


@pytest.fixture
def protocol():
    return "web"


@pytest.fixture
def arrive(link, orthanc, tmp_path):
    """Orthanc gets a film and pushes it. Gives Orthanc's id of it."""

    def push(name, **tags):
        (instance,) = orthanc.add(toy_film(tmp_path / name, **{"StudyInstanceUID": UID} | WRONG | tags))
        orthanc.push(instance)
        return instance

    return push


def studies(room):
    return [entry.study for entry in worklist(room).entries]


def opened(link, place=0):
    return LinkedTab(link, studies(link.room)[place].id)


def filed(orthanc):
    """Under whom Orthanc has SRs."""
    return [(each.PatientID, str(each.PatientName)) for each in orthanc.reports() if each.Modality == "SR"]


def signed(tab):
    assert "error" not in tab.sign()
    tab.do("sync")
    drain(tab.link.outbox)
    return tab


def referenced(sr):
    (study,) = sr.CurrentRequestedProcedureEvidenceSequence
    return {
        i.ReferencedSOPInstanceUID for series in study.ReferencedSeriesSequence for i in series.ReferencedSOPSequence
    }


@pytest.mark.parametrize(("resent", "protocol"), [(True, "web"), (False, "dimse")])
@pytest.mark.parametrize("new_uids", [True, False])
def test_a_study_moved_before_signing_keeps_the_work_and_is_filed_right(link, orthanc, arrive, new_uids, resent):
    arrive("a")
    tab = opened(link)
    tab.type("impression", "Half a thought.")
    moved, study_uid = orthanc.refile(UID, new_uids, **RIGHT)
    if resent:
        orthanc.push(moved)
        drain(link.reconciler)
    assert tab.sign()["error"]["code"] == "stale"
    tab.do("sync")
    assert [study.label for study in studies(link.room)] == ["Right Rita"]
    assert tab.texts["impression"] == "Half a thought."
    assert tab.rows()["Right Rita"]["warnings"] == ["Details changed. Was Wrong Wanda, W-1"]
    assert [(each["before"], each["now"]) for each in tab.notices[0]["details"]] == [
        ("Wrong Wanda", "Right Rita"),
        ("W-1", "R-2"),
        ("1960-01-02", "1971-03-04"),
    ]
    tab.answer(CONFIRM)
    signed(tab)
    assert filed(orthanc) == [("R-2", "Right^Rita")]
    sr = orthanc.reports()[-1]
    assert sr.StudyInstanceUID == study_uid
    assert all(orthanc.find("Instance", SOPInstanceUID=each) for each in referenced(sr))
    assert tab.notices == []
    assert "Wanda" not in str(list(link.room.log.records()))


@pytest.mark.parametrize("change", [RIGHT, {"PatientName": "Right^Rita"}, {"AccessionNumber": "N2"}])
def test_a_waiting_report_needs_an_amendment_and_its_signed_version_stays(link, orthanc, arrive, change):
    arrive("a")
    tab = opened(link)
    assert "error" not in tab.sign()
    orthanc.refile(UID, **change)
    drain(link.outbox)
    tab.do("sync")
    assert filed(orthanc) == []
    assert tab.delivery["text"].startswith("Not sent. It was signed under details that the PACS no longer has.")
    tab.do("pacs_send")
    drain(link.outbox)
    assert filed(orthanc) == []
    as_signed = load_report(link.room.archive, tab.reading["study"], tab.reading["reading"])
    assert (as_signed.patient.patient_name, as_signed.patient.accession) == ("Wrong^Wanda", "N1")
    tab.answer(CONFIRM)
    tab.answer(AMEND)
    drain(link.outbox)
    (_, sr), now = orthanc.reports(), WRONG | change
    assert {keyword: str(sr[keyword].value) for keyword in now} == now
    assert "The PACS has corrected this study's details" in sr.to_json()
    assert tab.delivery["state"] == "sent"
    assert tab.do("pacs_status")["outbox"] is None


def test_a_report_sent_under_the_wrong_patient_is_a_task_until_someone_closes_it(link, orthanc, arrive):
    arrive("a")
    tab = signed(opened(link))
    orthanc.push(orthanc.refile(UID, **RIGHT)[0])
    bob = LinkedTab(link, tab.reading["study"], "bob")
    assert bob.do("pacs_status")["outbox"]["text"] == "Outbox: 1 misfiled"
    (task,) = bob.do("pacs_outbox")["reports"]
    assert "went to the PACS for Wrong Wanda, W-1." in task["progress"]["text"]
    assert tab.delivery["text"] == "It went to the PACS under the former details."
    assert bob.rows()["Right Rita"]["tier"] is not None
    bob.answer(CONFIRM)
    bob.answer("Close the task")
    assert bob.do("pacs_outbox")["reports"] == []
    assert [each["reader"] for each in link.room.log.records() if each["action"] == "close_task"] == ["bob"]


@BY_EITHER_PROTOCOL
def test_a_deleted_study_is_not_made_again(link, orthanc, arrive, tmp_path):
    arrive("a")
    tab = opened(link)
    orthanc.delete(UID)
    signed(tab)
    for command in ("pacs_send", "pacs_retry"):
        tab.do(command)
        drain(link.outbox)
    assert orthanc.find("Study") == []
    assert tab.delivery["text"] == "Not sent. The PACS no longer has this study."
    assert tab.rows()["Wrong Wanda"]["warnings"] == ["No longer in the PACS"]
    orthanc.add(tmp_path / "a")
    tab.open(tab.reading["study"])
    drain(link.outbox)
    assert filed(orthanc) == [("W-1", "Wrong^Wanda")]


@BY_EITHER_PROTOCOL
def test_a_study_under_two_patients_gets_no_report(link, orthanc, arrive, tmp_path):
    arrive("a")
    copy = pydicom.dcmread(tmp_path / "a")
    copy.update(RIGHT)
    orthanc.add(save(tmp_path / "copy", copy))
    tab = signed(opened(link))
    assert tab.delivery["text"] == "Not sent. The PACS has this study under two patients."


def test_a_film_that_was_split_off_is_under_one_patient_only(link, orthanc, arrive):
    arrive("a", SOPInstanceUID="1.9")
    orthanc.push(orthanc.split(arrive("b", effusion=1), **RIGHT))
    drain(link.reconciler)
    assert {study.label: len(study.held) for study in studies(link.room)} == {"Wrong Wanda": 1, "Right Rita": 1}
    tab = signed(opened(link))
    assert "no longer shown or read" in tab.said
    assert referenced(orthanc.reports()[-1]) == {"1.9"}


def test_a_film_that_is_deleted_after_signing_holds_the_report_back_until_it_is_amended(link, orthanc, arrive):
    arrive("a", SOPInstanceUID="1.9")
    second, tab = arrive("b"), opened(link)
    assert "error" not in tab.sign()
    orthanc.api.delete(f"/instances/{second}")
    drain(link.outbox)
    tab.do("sync")
    assert (filed(orthanc), len(tab.films)) == ([], 1)
    tab.answer(AMEND)
    drain(link.outbox)
    assert referenced(orthanc.reports()[-1]) == {"1.9"}
    assert tab.rows()["Wrong Wanda"]["warnings"] == []


def test_a_late_film_that_was_never_pushed_is_found_before_the_signature(link, orthanc, arrive, tmp_path):
    arrive("a")
    tab = opened(link)
    orthanc.add(toy_film(tmp_path / "late", StudyInstanceUID=UID, **WRONG))
    assert "films have changed" in tab.sign()["error"]["message"]
    assert len(tab.do("sync")["reading"]["films"]) == 2


def test_a_late_film_under_corrected_details_joins_the_study(link, orthanc, arrive, tmp_path):
    arrive("a")
    orthanc.refile(UID, **RIGHT)
    orthanc.add(late := toy_film(tmp_path / "late", StudyInstanceUID=UID, **WRONG | RIGHT))
    assert dcmtk("storescu", "127.0.0.1", link.port, late)[0]
    drain(link.reconciler)
    assert [(study.label, len(study.held)) for study in studies(link.room)] == [("Right Rita", 2)]
    assert "left out" not in opened(link).said


@pytest.mark.parametrize("pushed", [True, False])
@BY_EITHER_PROTOCOL
def test_a_rejection_note_is_obeyed_although_orthanc_keeps_the_film(link, orthanc, arrive, tmp_path, pushed):
    rejected = arrive("a", effusion=1)
    arrive("b", SOPInstanceUID="1.9")
    notes = orthanc.add(rejection_note(tmp_path / "note", tmp_path / "a"))
    if pushed:
        orthanc.push(*notes)
        assert len(studies(link.room)[0].held) == 1
    tab = opened(link)
    orthanc.push(rejected)
    tab.open(tab.reading["study"])
    assert "rejected for patient safety" in tab.said
    signed(tab)
    assert referenced(orthanc.reports()[-1]) == {"1.9"}


def test_a_film_that_comes_after_its_rejection_is_not_kept(link, orthanc, tmp_path):
    film = toy_film(tmp_path / "a")
    orthanc.push(*orthanc.add(rejection_note(tmp_path / "note", film)))
    orthanc.push(*orthanc.add(film))
    assert studies(link.room) == []


def test_a_resend_under_the_same_uid_supersedes_the_picture_and_can_bring_it_back(link, orthanc, arrive, tmp_path):
    same = {"SOPInstanceUID": "1.9", "SeriesInstanceUID": "1.8"}
    arrive("a", **same)
    first = studies(link.room)[0].hashes
    arrive("b", effusion=1, **same)
    tab = opened(link)
    assert len(tab.films) == 1
    assert tab.films != first
    orthanc.push(*orthanc.add(tmp_path / "a"))
    assert studies(link.room)[0].hashes == first


@pytest.mark.parametrize("new_uids", [True, False])
def test_a_prior_follows_its_patient_and_the_comparison_is_pointed_out(link, orthanc, arrive, tmp_path, new_uids):
    orthanc.add(toy_film(tmp_path / "old", StudyInstanceUID="1.2.1", StudyDate="20200101", **WRONG))
    arrive("a")
    drain(link.fetching)
    tab = opened(link)
    tab.do("open_prior", prior=tab.reading["priors"][0]["study"])
    orthanc.refile("1.2.1", new_uids, **RIGHT)
    assert "may be someone else's" in tab.sign()["error"]["message"]
    assert tab.do("sync")["reading"]["priors"] == []
    assert "no longer filed under this patient" in tab.said
    tab.answer("I have checked it")
    signed(tab)
    arrive("theirs", StudyInstanceUID="1.2.4", **RIGHT)
    assert len(opened(link, 1).reading["priors"]) == 1


def test_a_search_opens_the_study_under_the_name_that_it_listed(link, orthanc, arrive):
    arrive("a")
    orthanc.refile(UID, **RIGHT)
    tab = LinkedTab(link)
    (found,) = tab.do("pacs_search", patient_id="R-2")["studies"]
    tab.open(tab.do("pacs_fetch", study_uid=found["study_uid"], patient_id=found["patient_id"])["study"])
    assert tab.reading["label"] == "Right Rita"


def test_dropped_films_that_come_back_corrected_correct_the_study(link, orthanc, arrive):
    arrive("a")
    signed(opened(link))
    assert link.retention.drop_idle(0) == 1
    orthanc.push(orthanc.refile(UID, **RIGHT)[0])
    assert [(study.label, len(study.films)) for study in studies(link.room)] == [("Right Rita", 1)]


def test_the_report_of_a_removed_study_is_still_checked_and_can_be_stopped(link, orthanc, arrive):
    arrive("a")
    tab = opened(link)
    assert "error" not in tab.sign()
    assert "stays in the Outbox" in tab.do("stakes")["if_removed"]
    LinkedTab(link, reader="bob").do("pacs_stop", study=tab.reading["study"], reading=tab.reading["reading"])
    link.outbox.jobs.resume()
    drain(link.outbox)
    assert (filed(orthanc), tab.delivery["text"]) == ([], "Not sent. bob stopped it.")
    remove(link.room, tab.reading["study"])
    orthanc.refile(UID, **RIGHT)
    tab.do("pacs_send")
    drain(link.outbox)
    assert (filed(orthanc), tab.delivery["state"]) == ([], "withheld")


def test_a_store_without_queries_gets_reports_but_none_under_details_that_a_resend_corrected(toy_room, orthanc):
    wrong, right = sorted(shared("odd_studies", "corrected_patient").glob("*.dcm"))
    with linked(toy_room, **orthanc.settings("web", send_reports=True, queries=False)) as link:
        assert dcmtk("storescu", "127.0.0.1", link.port, wrong)[0] == 0
        tab = opened(link)
        assert "error" not in tab.sign()
        assert dcmtk("storescu", "127.0.0.1", link.port, right)[0] == 0
        drain(link.outbox)
        assert filed(orthanc) == []
        tab.answer(CONFIRM)
        tab.answer(AMEND)
        drain(link.outbox)
    assert filed(orthanc) == [("T831255", "WESTRAY^CORDULA")]
    assert "query" not in [record["action"] for record in toy_room.log.records()]
    sr = sr_document(load_report(toy_room.archive, tab.reading["study"], tab.reading["reading"]))
    assert "ORSKAYA" not in sr.to_json()
    assert len(sr.TimezoneOffsetFromUTC) == 5


def test_a_move_that_deletes_the_original_only_later_is_followed(link, orthanc, arrive, tmp_path):
    arrive("a")
    copy = pydicom.dcmread(tmp_path / "a")
    copy.update(RIGHT | {"StudyInstanceUID": "1.2.4", "SeriesInstanceUID": "1.8", "SOPInstanceUID": "1.9"})
    orthanc.push(*orthanc.add(save(tmp_path / "copy", copy)))
    assert "The same picture is also in another study, of Right Rita, R-2." in opened(link).said
    orthanc.delete(UID)
    wait_until(link.reconciler.work)
    assert [study.label for study in studies(link.room)] == ["Right Rita"]
