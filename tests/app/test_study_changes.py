"""Late, missing, left-out and shuttered films, and colleagues, as the page is told of them."""

import pydicom
import pytest

from core.reading.replay import replay
from core.studies.triage import assess
from tests.support.films import write
from tests.support.needs import shared
from tests.support.pacs import LinkedTab, drain, linked, rejection_note
from tests.support.rooms import add_study, load, remove, stored_files, toy_film

STUDY = {"StudyInstanceUID": "1.2.3"}
NAME = "Testname Sample"


@pytest.fixture
def link(open_room, location):
    with linked(open_room(location)) as unconnected:
        yield unconnected


def full_size(path, **tags):
    """The usual toy film is so small that it gets a caution."""
    return write(path, pydicom.dcmread(toy_film(path)).pixel_array.repeat(2, 0).repeat(2, 1), **tags)


def signed(tab, **more):
    assert "error" not in tab.sign(**more)
    tab.do("sync")
    return tab


@pytest.mark.parametrize("answer", ["addendum", "dismissal"])
def test_a_late_film_puts_a_signed_study_back_in_its_tier(link, tmp_path, answer):
    room = link.room
    add_study(room, tmp_path / "other", PatientName="Other^One")
    tab = signed(LinkedTab(link, add_study(room, tmp_path / "a", **STUDY)))
    add_study(room, tmp_path / "late", effusion=1, **STUDY)
    drain(room.triage)
    first, _ = tab.rows(scope="unsigned").values()
    assert first["warnings"] == ["Film arrived after signing"]
    assert [flag["name"] for flag in first["flags"]] == ["Effusion"]
    assert "With it, the model flags: Effusion." in tab.said
    assert sum(tab.do("worklist")["counts"].values()) == 2
    tab.do("choose", read_first=True)
    assert [row["label"] for row in tab.do("worklist")["pinned"]] == [NAME]
    tab.do("choose", read_first=False)
    tab.do("sync")
    if answer == "addendum":
        tab.do("addendum", text="The later film shows an effusion.")
    else:
        tab.answer("Dismiss")
    assert list(tab.rows(scope="unsigned")) == ["Other One"]
    assert tab.rows()[NAME]["tier"] is None


def test_the_reader_leaves_a_film_out_and_puts_it_back(toy_room, tmp_path):
    for name, effusion, time in (("late", 1, "1345"), ("early", 0, "0912")):
        study = add_study(toy_room, tmp_path / name, effusion=effusion, AcquisitionTime=time, **STUDY)
    with linked(toy_room) as link:
        tab = LinkedTab(link, study)
    assert [film["time"] for film in tab.reading["films"]] == ["09:12", "13:45"]
    both = tab.reading["result"]["model_diagnoses"]["effusion"]
    tab.do("leave_out", film=tab.films[1])
    assert tab.reading["result"]["model_diagnoses"]["effusion"] < both
    assert [film["refusal"] for film in tab.reading["films"]] == ["", "the reader left it out"]
    tab.do("leave_out", film=tab.films[1], leave=False)
    assert tab.reading["result"]["model_diagnoses"]["effusion"] == both
    assert replay(toy_room.model, toy_room.log, toy_room.folder).from_pixels == 3


def test_a_shutter_is_lifted_and_lowered(room):
    study = load(room, shared("odd_studies", "shutter_over_lung")).studies[0].id
    with linked(room) as link:
        tab = LinkedTab(link, study)
    (shuttered,), hidden = tab.films, tab.reading["result"]["model_diagnoses"]["effusion"]
    assert assess(room.archive, room.model, room.archive.study(study)).tier != "likely_normal"
    for _ in range(2):
        tab.do("move_shutter", film=shuttered)
    (lifted,) = tab.films
    assert [room.archive.radiograph(each).levels.shape for each in (shuttered, lifted)] == [(189, 368), (302, 368)]
    assert tab.reading["result"]["model_diagnoses"]["effusion"] != hidden
    load(room, shared("odd_studies", "shutter_over_lung"))
    tab.do("move_shutter", film=lifted, lift=False)
    assert tab.films == [shuttered]
    assert replay(room.model, room.log, room.folder).from_pixels == 3
    remove(room, study)
    assert stored_files(room) == []


@pytest.mark.parametrize("flaw", [{"PatientName": "Testnane^Sample"}, {"PixelData": bytes(100)}])
def test_a_study_with_a_refused_view_says_so_and_is_never_likely_normal(toy_room, tmp_path, monkeypatch, flaw):
    validation = toy_room.model.description.validation.model_copy(update={"likely_normal_below": 1})
    description = toy_room.model.description.model_copy(update={"validation": validation})
    monkeypatch.setattr(toy_room.model, "description", description)
    lateral = STUDY | {"SOPInstanceUID": "1.9"}
    with linked(toy_room) as link:
        tab = LinkedTab(link, load(toy_room, full_size(tmp_path / "a", **STUDY)).studies[0].id)

    def tier():
        drain(toy_room.triage)
        return tab.rows()[NAME]["tier"]

    assert tier() == "likely_normal"
    load(toy_room, write(tmp_path / "lateral", **lateral, **flaw))
    assert tier() == "routine"
    assert "An image of this study was left out" in tab.said
    load(toy_room, full_size(tmp_path / "corrected", **lateral))
    assert tier() == "likely_normal"
    assert tab.said == ""


def test_a_study_whose_only_film_is_rejected_cannot_be_signed(link, tmp_path):
    tab = LinkedTab(link, add_study(link.room, tmp_path / "a"))
    load(link.room, rejection_note(tmp_path / "note", tmp_path / "a"))
    drain(link.room.triage)
    assert tab.do("sync")["reading"]["result"] is None
    assert "Every film of this study is withdrawn" in tab.sign()["error"]["message"]
    assert link.room.triage.failures == {}


def test_a_limb_jpeg_is_not_urgent(room):
    (study,) = load(room, shared("outside", "images", "limbs_17778479.jpg")).studies
    assert assess(room.archive, room.model, study).tier == "routine"


def test_a_second_report_is_a_choice_names_the_first_and_tells_its_author(link, tmp_path):
    study = add_study(link.room, tmp_path / "a")
    ann, bob = LinkedTab(link, study), LinkedTab(link, study, "bob")
    assert ann.said == ""
    assert bob.said == "Also open now with ann."
    assert ann.rows()[NAME]["viewers"] == ["bob"]
    signed(ann, text="Clear lungs.")
    assert bob.sign()["error"]["message"].startswith("ann has signed this study already")
    assert "Yours would be a second report." in bob.said
    assert "Clear lungs" not in bob.said
    signed(bob, text="Rib fracture.", after=bob.do("worklist")["notices"]["signed_by"])
    assert bob.report["Second report"].startswith("This study was already reported by ann")
    assert [row["warnings"] for row in ann.do("worklist", study=None)["pinned"]] == [["Second report by bob"]]
    assert "Impression: Rib fracture." in ann.said
    ann.answer("I have seen it")
    assert ann.do("worklist")["pinned"] == []
