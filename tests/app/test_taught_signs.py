"""A lead reader teaches the site a sign, and `adapt` learns to see it."""

import errno

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from core.access.accounts import Role
from core.audit.events import Filter
from core.inference.edits import Setting, with_edit
from core.inference.outcome import infer
from core.model.model import Model
from core.reading.models import keep_model
from core.reading.replay import replay
from core.reading.room import ReadingRoom
from core.reading.site_model import site_model
from core.reports.report import load_report
from core.reports.sr import sr_document
from tests.support.case_sets import labelled, toy_pixels, write_manifest
from tests.support.films import write
from tests.support.rooms import NEW_TOY, load
from tests.support.tabs import Tab

DRAIN = {"name": "chest drain", "definition": "A tube in the pleural space.", "links": {"pneumothorax": 1}}
CUFFING = {"name": "Bronchial beading", "definition": "Beads.", "links": {"pneumonia": 1, "cardiomegaly": -1}}
TOY_SIGN = {"name": "Pigtail", "definition": "Stripes in the upper left.", "links": {"effusion": 1}}


@pytest.fixture
def study(room, tmp_path):
    return load(room, write(tmp_path / "chest.dcm")).studies[0].id


def diagnoses(tab):
    return tab.reading["result"]["outcome"]["diagnoses"]


def test_a_taught_sign_works_at_once_and_moves_nothing_until_it_is_set(room, study):
    tab = Tab(room, study)
    before = diagnoses(tab)
    assert tab.do("teach_sign", **CUFFING)["version"] == 1
    tab.do("open", study=study)
    assert diagnoses(tab) == pytest.approx(before, rel=0.05)

    tab.do("edit", concept="bronchial_beading", setting="present", side="left")
    assert diagnoses(tab)["pneumonia"] > 2 * before["pneumonia"]
    assert diagnoses(tab)["cardiomegaly"] < 0.9 * before["cardiomegaly"]
    assert "bronchial_beading" in str(tab.reading["result"]["explanation"]["grounds"]["pneumonia"])
    assert "bronchial beading" in tab.texts["findings"].lower()
    tab.do("sign", **tab.signing())
    assert "Bronchial beading" in str(sr_document(load_report(room.archive, study, tab.reading["reading"])))

    typist = Tab(room, study, "bob")
    typist.type("findings", "No bronchial beading.")
    assert typist.reading["edits"]["bronchial_beading"]["setting"] == "absent"


@pytest.mark.parametrize(
    ("name", "implied"), [("Chest drain", "line_or_tube"), ("Loculated effusion", "pleural_fluid")]
)
def test_words_that_named_a_sign_before_still_state_it(room, study, name, implied):
    tab = Tab(room)
    taught = tab.do("teach_sign", **DRAIN | {"name": name})
    tab.do("open", study=study)
    tab.type("findings", f"Left {name.lower()}.")
    assert [tab.reading["edits"][sign]["setting"] for sign in (taught["id"], implied)] == ["present", "present"]


@pytest.mark.parametrize(
    ("changed", "cause"),
    [
        ({"name": "pleural EFFUSION"}, "already has Pleural effusion"),
        ({"name": "No effusion"}, "Name only the sign"),
        ({"name": "Left"}, "Name only the sign"),
        ({"name": "Possible widget"}, "Name only the sign"),
        ({"name": "One. Two"}, "Name only the sign"),
        ({"name": "Wid\x00get"}, "cannot be printed"),
        ({"name": "x" * 61}, "at most 60"),
        ({"definition": "  "}, "at least 1"),
        ({"links": {"gout": 1}}, "no diagnosis 'gout'"),
        ({"name": "Loculated effusion", "links": {"effusion": -1}}, "the other way"),
    ],
)
def test_a_sign_that_would_change_what_reports_say_is_refused(room, changed, cause):
    assert cause in Tab(room).refusal("teach_sign", **DRAIN | changed)
    assert list(room.log.records()) == []


def test_only_a_lead_teaches_and_only_a_model_of_todays_format_learns(room, open_room, tmp_path):
    assert "needs the lead role" in Tab(room, roles=Role.READER.grants).refusal("teach_sign", **DRAIN)
    assert Tab(room, roles=Role.LEAD.grants).do("teach_sign", **DRAIN)["name"] == "Chest drain"
    old_site = Tab(open_room(folder=tmp_path / "old"))
    assert "earlier format" in old_site.refusal("teach_sign", **TOY_SIGN)


def test_versions_are_logged_and_each_reading_replays_with_its_own(open_room, new_toy, location, tmp_path):
    room, other_server = open_room(location, new_toy), open_room(location, new_toy)
    tab, signed = Tab(room), {}

    def sign_one(name, *signs):
        reading = Tab(
            other_server, load(room, write(tmp_path / f"{name}.dcm", toy_pixels(seed=len(signed)))).studies[0].id
        )
        for sign in signs:
            reading.do("edit", concept=sign, setting="present")
        reading.do("sign", **reading.signing(text="Done.", unread_adds_nothing=True))
        signed[name] = reading.reading["study"], reading.reading["model"], diagnoses(reading)

    sign_one("before")
    assert tab.do("teach_sign", **TOY_SIGN) == tab.do("teach_sign", **TOY_SIGN)
    sign_one("raising", "pigtail")
    assert "already taught" in tab.refusal("teach_sign", **TOY_SIGN | {"links": {}})
    tab.do("teach_sign", **TOY_SIGN | {"links": {"effusion": -1}, "replaces": ["pigtail", 1]})
    assert "just changed" in tab.refusal("teach_sign", **TOY_SIGN | {"links": {}, "replaces": ["pigtail", 1]})
    sign_one("lowering", "pigtail")
    assert room.model.hash == other_server.model.hash
    tab.do("withdraw_sign", id="pigtail")

    assert room.model.hash == new_toy.hash
    assert [each["version"] for each in room.log.records(Filter(action="teach_sign"))] == [1, 2, 3]
    assert len({model for _, model, _ in signed.values()}) == 3
    assert signed["raising"][2]["effusion"] > 100 * signed["lowering"][2]["effusion"]
    restarted = open_room(location, new_toy)
    for study, model, numbers in signed.values():
        reopened = Tab(restarted, study)
        assert (reopened.reading["model"], diagnoses(reopened)) == (model, numbers)
    assert replay(new_toy, room.log, room.folder).from_pixels == 3


def test_a_full_disk_stops_no_start_and_no_reading_and_the_sign_comes_when_there_is_room(
    open_room, new_toy, tmp_path, monkeypatch
):
    def full(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    room = open_room(model=new_toy)
    study = load(room, write(tmp_path / "a.dcm", toy_pixels())).studies[0].id
    with monkeypatch.context() as patched:
        patched.setattr("core.model.bundle.save_bundle", full)
        Tab(room).do("teach_sign", **TOY_SIGN)
        assert Tab(open_room(model=new_toy), study).reading["model"] == new_toy.hash
    assert room.follow_taught_signs()
    monkeypatch.setattr("core.model.bundle.save_bundle", full)
    assert "pigtail" in open_room(model=new_toy).model.catalogue.concept_ids


@pytest.fixture(scope="module")
def taught(model, tmp_path_factory):
    """The shipped model with three taught signs, and its signs for a chest."""
    folder = tmp_path_factory.mktemp("taught")
    room = ReadingRoom(model, folder / "data")
    tab = Tab(room)
    for sign in (DRAIN, CUFFING, {**DRAIN, "name": "Loculated effusion", "links": {"pneumonia": 1, "emphysema": -1}}):
        tab.do("teach_sign", **sign)
    with room.editing("ann", Tab(room, load(room, write(folder / "a.dcm")).studies[0].id).reading["study"]) as editor:
        yield room.model, editor.reading.model_concepts
    room.close()


@settings(max_examples=60)
@given(data=st.data())
def test_no_toggle_goes_the_wrong_way_beside_taught_signs(taught, data):
    model, signs = taught
    catalogue, edits = model.catalogue, {}
    names = st.sampled_from(catalogue.concept_ids) | st.sampled_from(catalogue.concept_ids[-3:])
    for name, setting in data.draw(st.dictionaries(names, st.sampled_from(["present", "absent"]), max_size=5)).items():
        edits = with_edit(model, edits, name, Setting(setting))
    links = catalogue.links(inherited=True)
    index, row, way = data.draw(st.sampled_from(links) | st.sampled_from(links[-8:]))
    absent, before, present = (
        way * infer(model, signs, changed).diagnoses[catalogue.diagnosis_ids[row]]
        for changed in (
            with_edit(model, edits, catalogue.concept_ids[index], Setting.ABSENT),
            edits,
            with_edit(model, edits, catalogue.concept_ids[index], Setting.PRESENT),
        )
    )
    assert absent - 1e-5 <= before <= present + 1e-5


def test_a_sign_is_taught_learned_switched_to_and_switched_back(open_room, new_toy, hilum, tmp_path):
    room, bundle = open_room(model=new_toy), tmp_path / "ours"
    where = ("--data-dir", room.folder)
    keep_model(new_toy, room.folder)
    hilum("switch-model", NEW_TOY, *where)
    Tab(room).do("teach_sign", **TOY_SIGN)

    def opened(server, number, drain):
        pixels = toy_pixels(number % 2, number // 2 % 2, drain, seed=number)
        return Tab(
            server, load(server, write(tmp_path / f"{number}.dcm", pixels, PatientID=f"P{number}")).studies[0].id
        )

    for number in range(100):  # the readers mark the sign where it is, and are silent elsewhere
        tab = opened(room, number, drain := number % 5 == 0)
        tab.do("decide", diagnosis="effusion", present=bool(number % 2))
        if drain:
            tab.do("edit", concept="pigtail", setting="present")
        tab.do("sign", **tab.signing(text="Done.", unread_adds_nothing=True))
    code, output, error = hilum("adapt", "--output", bundle, *where)
    assert (code, error) == (0, "")
    assert "from 20 examples. The model now sees it." in output
    assert next(room.log.records(Filter(action="adapt")))["signs"] == ["pigtail"]

    hilum("switch-model", bundle, *where)
    learned = open_room(model=Model(site_model(room.log, room.folder)))
    assert learned.model.hash == Model(bundle).hash
    with_it, without = opened(learned, 201, 1), opened(learned, 203, 0)
    assert (
        with_it.reading["result"]["model_signs"]["pigtail"] > 0.5 > without.reading["result"]["model_signs"]["pigtail"]
    )
    assert "pigtail" in with_it.reading["result"]["found_signs"]
    assert with_it.reading["result"]["explanation"]["places"]["pigtail"] == "right upper zone"
    assert "pigtail" in with_it.do("evidence")["brightness"]
    with_it.do("sign", **with_it.signing(text="Done.", unread_adds_nothing=True))

    hilum("switch-model", "--undo", *where)
    back = open_room(model=Model(site_model(room.log, room.folder)))
    assert back.model.hash == room.model.hash
    assert "pigtail" in opened(back, 205, 1).reading["result"]["withheld_signs"]
    assert replay(new_toy, room.log, room.folder).from_pixels == 103


def test_a_sign_that_the_pictures_do_not_show_stays_the_readers(open_room, new_toy, hilum, tmp_path):
    room = open_room(model=new_toy)
    Tab(room).do("teach_sign", **TOY_SIGN)
    rows = [labelled(n % 2, n // 2 % 2, **{"sign:pigtail": int(n % 5 == 0)}) for n in range(100)]
    arguments = ("--cases", write_manifest(tmp_path / "m", rows), "--model", NEW_TOY, "--data-dir", room.folder)
    _, output, _ = hilum("adapt", *arguments, "--output", tmp_path / "ours")
    assert "from 20 examples. That does not pass" in output
    assert next(room.log.records(Filter(action="adapt")))["signs"] == []
