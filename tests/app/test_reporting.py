"""From an open study to a signed report, through the page's commands."""

import json
from datetime import UTC, datetime, timedelta

import numpy as np
import pytest

from app.server.commands.registry import COMMANDS
from app.server.commands.steps import Step
from core.audit.events import Filter
from core.reading.drafts import SEPARATOR
from core.reading.replay import replay
from core.reports.report import export_report
from tests.support.films import chest, write
from tests.support.rooms import actions, add_study, load, toy_film
from tests.support.tabs import Tab

RULER = {"id": "a", "kind": "ruler", "lines": [[10, 10, 40, 50]]}


@pytest.fixture
def tab(toy_room, tmp_path):
    tags = {"ViewPosition": "PA", "PixelSpacing": [0.5, 0.5], "ReasonForStudy": "Cough"}
    return Tab(toy_room, add_study(toy_room, tmp_path / "a.dcm", effusion=1, **tags))


def signature(room):
    *_, event = room.log.events(Filter(action="sign"))
    return event


def test_a_normal_is_one_step_and_a_signature(room, tmp_path):
    tab = Tab(room, load(room, write(tmp_path / "a.dcm", ViewPosition="PA", ReasonForStudy="Cough")).studies[0].id)
    untouched = {"indication": "Cough", "technique": "PA chest radiograph.", "comparison": "None."}
    assert tab.texts == untouched | {"findings": "", "impression": "", "recommendation": ""}
    tab.do("decide", diagnosis="fracture", present=False)
    tab.do("normal")
    tab.do("undo")
    assert (tab.reading["answers"], tab.texts["impression"]) == ({"fracture": False}, "No fracture.")
    tab.do("redo")
    assert tab.reading["answers"] == dict.fromkeys(room.model.catalogue.diagnosis_ids, False)
    tab.do("sign", **tab.signing())
    assert (tab.report["Impression"], tab.report["Indication"]) == ("Normal chest radiograph.", "Cough")
    assert (signature(room).detail.normal, set(tab.texts.values())) == (True, {""})
    assert [(row["remark"], row["tier"], row["flags"]) for row in tab.rows().values()] == [("Normal", None, [])]


def test_neither_the_normal_nor_the_rest_overrides_the_reader(toy_room, tab):
    tab.do("edit", concept="effusion_sign", setting="present", side="left")
    assert "left pleural effusion" in tab.refusal("normal")
    tab.do("decide", diagnosis="effusion", present=True)
    tab.do("rest_absent")
    assert tab.reading["answers"] == {"effusion": True, "cardiomegaly": False}
    for _ in range(2):
        tab.do("undo")
    assert (tab.reading["answers"], tab.reading["edits"], tab.reading["can_undo"]) == ({}, {}, False)
    tab.do("normal")
    assert "You call this study normal. The model flagged: " in tab.reading["cautions"][0]
    assert next(toy_room.log.records(Filter(action="normal")))["overrules"] == ["effusion"]
    tab.do("decide", diagnosis="effusion", present=True)
    assert (tab.reading["normal"], "Normal" in tab.texts["impression"]) == (False, False)


def test_a_side_never_sets_a_sign_and_a_grade_keeps_it(tab):
    tab.do("edit", concept="effusion_sign", setting="absent")
    assert "has a side" in tab.refusal("set_side", concept="effusion_sign", side="left")
    tab.do("edit", concept="effusion_sign", setting="present")
    tab.do("set_side", concept="effusion_sign", side="left")
    tab.do("edit", concept="effusion_sign", setting="graded", value=0.6)
    assert tab.reading["edits"] == {"effusion_sign": {"setting": "graded", "value": 0.6, "side": "left", "places": []}}


def test_typed_words_outlast_steps_tabs_and_the_signature(toy_room, tab):
    tab.do("decide", diagnosis="effusion", present=False)
    other = Tab(toy_room, tab.reading["study"])
    tab.type("findings", tab.texts["findings"] + "\nOld clips.")
    tab.do("decide", diagnosis="effusion", present=True)
    assert tab.texts["findings"] == "Pleural effusion.\nOld clips."
    other.type("findings", "From an old tab.")
    assert other.texts["findings"] == f"{tab.texts['findings']}{SEPARATOR}From an old tab."
    tab.type("indication", "  Testname \0右\r\n")
    request = tab.signing()
    other.type("comparison", "Last year's CT.")
    tab.do("sign", **request)
    other.type("technique", "Rotated.")
    signed = signature(toy_room).text
    assert (signed["indication"], signed["technique"]) == ("  Testname \0右\r\n", "PA chest radiograph.")
    assert other.texts["impression"] == f"Last year's CT.{SEPARATOR}Rotated."
    assert "clips" not in json.dumps(list(toy_room.log.records()))


def test_a_critical_finding_asks_who_was_told(room, tmp_path):
    study = load(room, write(tmp_path / "a.dcm")).studies[0].id
    ann, bob = Tab(room, study), Tab(room, study, "bob")
    for tab in (ann, bob):
        tab.do("edit", concept="pleural_line", setting="present", side="right")
    assert (ann.reading["critical"], ann.texts["impression"]) == (["Pneumothorax"], "Right pneumothorax.")
    assert ann.ask("sign", **ann.signing())["error"]["code"] == "tell_someone"
    tomorrow = (datetime.now(UTC) + timedelta(days=1)).isoformat()
    assert "future" in ann.refusal("sign", **ann.signing(told={"who": "Dr Ward", "when": tomorrow}))
    assert "not valid" in ann.refusal("sign", **ann.signing(told={"who": " ", "when": "2024-01-31T10:15Z"}))
    ann.do("sign", **ann.signing(told={"who": "Dr Ward", "when": "2024-01-31T10:15+01:00"}))
    assert ann.report["Critical result"] == "Pneumothorax. Told on 2024-01-31 10:15 UTC+01:00 to Dr Ward."
    assert [row["remark"] for row in bob.rows().values()] == ["Signed by ann: Right pneumothorax"]
    bob.do("sign", **bob.signing(told="nobody", after=["ann"]))
    assert "Nobody had been told" in bob.report["Critical result"]
    assert "Ward" not in json.dumps(list(room.log.records()))


def test_measurements_are_kept_changed_and_deleted_singly(toy_room, open_room, tab):
    (film,) = tab.films
    tab.do("edit", concept="effusion_sign", setting="present")
    tab.do("measure", film=film, **RULER)
    tab.do("measure", film=film, id="b", kind="ratio", lines=[[0, 9, 60, 9], [0, 20, 100, 20]], in_report=True)
    tab.do("measure", film=film, **RULER | {"id": "c"})
    tab.do("measure", film=film, **RULER | {"concept": "effusion_sign", "in_report": True})
    tab.do("delete_measurement", id="b")
    assert "not part of the study" in tab.refusal("measure", film="0" * 64, **RULER)
    assert "not valid" in tab.refusal("measure", film=film, **RULER | {"lines": [[0, 0, float("nan"), 9]]})
    again = Tab(open_room(), tab.reading["study"])
    assert [(each["id"], each["text"]) for each in again.reading["measurements"]] == [
        ("a", "25.0 mm"),
        ("c", "25.0 mm"),
    ]
    assert again.texts["findings"] == "2.5 cm pleural effusion."
    again.do("sign", **again.signing())
    assert [each.id for each in signature(toy_room).detail.measurements] == ["a"]
    assert "signed and locked" in again.refusal("delete_measurement", id="a")
    assert replay(toy_room.model, toy_room.log, toy_room.folder) == (7, 1)


def test_ticks_outlast_a_restart_and_committed_ones_reach_the_report(open_room, location, tmp_path):
    room = open_room(location)
    first, second = (add_study(room, tmp_path / name, ViewPosition="PA") for name in "ab")
    Tab(room).do("choose", read_first=True)
    tab = Tab(room, first)
    for diagnosis, ticked in [("effusion", True), ("cardiomegaly", True), ("effusion", True), ("cardiomegaly", False)]:
        tab.do("tick", diagnosis=diagnosis, ticked=ticked)
    assert tab.reading["blind"]
    assert "first read" in tab.refusal("sign", **tab.signing(text="Too soon."))
    assert "ticked" in tab.refusal("normal")
    assert tab.texts["technique"] == "PA view."
    tab = Tab(open_room(location), first)
    assert (tab.reading["ticks"], tab.reading["result"], tab.reading["cautions"]) == (["effusion"], None, [])
    tab.do("first_read", findings=tab.reading["ticks"])
    tab.do("sign", **tab.signing())
    assert (tab.report["Impression"], tab.report["Coded as found"]) == ("Pleural effusion.", "Pleural effusion")
    assert (signature(room).detail.blind, signature(room).detail.first_read) == (True, ["effusion"])
    tab = Tab(room, second)
    tab.do("normal")
    assert (actions(room)[-3:], tab.reading["hidden"]) == (["first_read", "predict", "normal"], False)


def test_a_study_without_a_result_is_reported_and_signed(toy_room, tmp_path):
    ct, child = (
        add_study(toy_room, tmp_path / n, **tags)
        for n, tags in [("a", {"Modality": "CT"}), ("b", {"PatientAge": "005Y"})]
    )
    tab = Tab(toy_room, ct)
    assert "can be overruled" in tab.refusal("overrule_refusal", film=tab.films[0])
    tab.do("normal")
    assert (tab.reading["answers"], tab.texts["technique"], tab.texts["impression"]) == (
        {},
        "1 image.",
        "Normal study.",
    )
    tab = Tab(toy_room, child)
    tab.do("edit", concept="effusion_sign", setting="present", side="left")
    tab.do("reset")
    tab.do("undo")
    tab.do("decide", diagnosis="effusion", present=True)
    tab.do("sign", **tab.signing())
    signed = export_report(toy_room.archive, "ann", child, tab.reading["reading"], "pdf").signature
    assert (signed.detail.has_result, signed.detail.images, signed.detail.model_flags) == (False, [], {})
    assert ("Pleural effusion" in signed.text["findings"].replace("pleural", "Pleural"), tab.reading["result"]) == (
        True,
        None,
    )
    assert "overrule" not in actions(toy_room)
    replay(toy_room.model, toy_room.log, toy_room.folder)


def test_a_refusal_names_the_file_and_not_the_servers_folders(toy_room, tmp_path):
    tab = Tab(toy_room, add_study(toy_room, tmp_path / "hip.dcm", BodyPartExamined="HIP"))
    assert [film["name"] for film in tab.reading["films"]] == ["hip.dcm"]
    assert [problem.partition(": ")[0] for problem in tab.reading["problems"]] == ["hip.dcm"]


def test_a_study_that_the_model_fails_on_is_still_signed(toy_room, tmp_path, monkeypatch):
    def fail(_pictures):
        raise MemoryError

    monkeypatch.setattr(toy_room.model, "perceive", fail)
    tab = Tab(toy_room, add_study(toy_room, tmp_path / "a"))
    assert tab.reading["problems"] == ["The model has not read every film. It could not be run (MemoryError)."]
    tab.do("decide", diagnosis="effusion", present=True)
    tab.do("sign", **tab.signing())
    assert (signature(toy_room).detail.shown, tab.reading["films"][0]["notes"]) == (tab.films, [])


def test_a_refusal_for_the_pixels_or_the_body_part_can_be_overruled(room, tmp_path):
    inputs = {
        "Tagged": (chest(), {"BodyPartExamined": "ABDOMEN"}),
        "Negative": (4095 - chest(), {}),
        "Child": (chest(), {"BodyPartExamined": "ABDOMEN", "PatientAge": "009Y"}),
        "Hand": (
            np.random.default_rng(0).integers(4096, size=(300, 300), dtype=np.uint16),
            {"BodyPartExamined": "HAND"},
        ),
    }
    load(room, *(write(tmp_path / name, pixels, PatientName=name, **tags) for name, (pixels, tags) in inputs.items()))
    while room.triage.work():
        pass
    rows = Tab(room).rows()
    assert {name: row["tier"] for name, row in rows.items()} == dict.fromkeys(inputs, "urgent") | {"Hand": "routine"}
    tabs = {name: Tab(room, row["id"]) for name, row in rows.items()}
    assert [name for name in inputs if not tabs[name].reading["films"][0]["can_overrule"]] == ["Child"]
    tab = tabs["Negative"]
    tab.do("overrule_refusal", film=tab.films[0])
    assert "inverted" in tab.reading["overruled"]
    tab.do("overrule_refusal", film=tab.films[0], overrule=False)
    assert (tab.reading["result"], tab.reading["overruled"]) == (None, "")
    tab = tabs["Tagged"]
    tab.do("overrule_refusal", film=tab.films[0])
    assert tab.do("evidence")["maps"]
    tab.do("sign", **tab.signing(text="Mis-tagged chest."))
    assert "ABDOMEN" in tab.report["Overruled refusal"]
    assert list(signature(room).detail.overruled_refusals) == signature(room).detail.images == tab.films
    assert replay(room.model, room.log, room.folder, tab.reading["reading"]).from_pixels == 1
    assert Tab(room, tab.reading["study"], "bob").reading["result"] is None


def test_every_step_is_harmless_from_a_double_click_and_refused_from_an_old_tab(toy_room, tmp_path):
    tags = {"StudyInstanceUID": "1.2"}
    paths = toy_film(tmp_path / "a", **tags), toy_film(tmp_path / "b", BodyPartExamined="HIP", **tags)
    Tab(toy_room).do("choose", read_first=True)
    tab = Tab(toy_room, load(toy_room, *paths).studies[0].id)
    sign = {"concept": "effusion_sign"}
    steps = {
        "first_read": {"findings": []},
        "overrule_refusal": {"film": tab.films[1]},
        "correct_view": {"film": tab.films[1], "view": "lateral"},
        "normal": {},
        "decide": {"diagnosis": "effusion", "present": None},
        "rest_absent": {},
        "edit": sign | {"setting": "present"},
        "set_side": sign | {"side": "left"},
        "undo": {},
        "redo": {},
        "reset": {},
        "describe": {"new": {"id": "effusion_sign", "state": "possible"}},
        "carry_over": {"finding": {"id": "cardiomegaly_sign", "state": "present"}, "change": "same"},
        "declare_critical": {"critical": True},
        "measure": RULER | {"film": tab.films[0]},
        "delete_measurement": {"id": "a"},
        "sign": {"text": "Signed.", "films": tab.films, "told": "nobody"},
        "addendum": {"text": "Added."},
    }
    assert {name for name, each in COMMANDS.items() if issubclass(each.request, Step)} == {
        *steps,
        "finish_case",  # only of a case: test_cases.py
        "leave_out",
        "move_shutter",
    }
    for name, arguments in steps.items():
        seen, before = tab.reading["revision"], toy_room.log.checkpoint()
        if name != "first_read":
            assert tab.ask(name, **arguments, revision=seen - 1)["error"]["code"] == "stale", name
        first, after = tab.do(name, **arguments), toy_room.log.checkpoint()
        second = tab.ask(name, **arguments, revision=seen)
        assert before != after == toy_room.log.checkpoint(), name
        assert second.get("result") == first or (name == "undo" and second["error"]["code"] == "stale"), name
    tab.do("addendum", text="Added.")
    assert actions(toy_room).count("addendum") == 2


def test_pairing_and_removing_twice_is_harmless(toy_room, tmp_path):
    first, second = (add_study(toy_room, tmp_path / name, StudyInstanceUID=None) for name in "ab")
    tab = Tab(toy_room, second)
    tab.type("findings", "On the lateral")
    for _ in range(2):
        tab.do("pair", study=first, other=second)
    assert Tab(toy_room, first).texts["findings"] == "On the lateral"
    for _ in range(2):
        tab.do("remove", study=first)
    assert [action for action in actions(toy_room) if action in ("pair", "remove")] == ["pair", "remove"]


def test_what_a_signing_hook_writes_stands_or_falls_with_the_signature(toy_room, tab):
    def refuse(_connection, _study, reading):
        assert reading.signature.text["impression"] == "Done."
        raise OSError(28, "No space left on device")

    toy_room.when_signed.append(refuse)
    assert "No space" in tab.refusal("sign", **tab.signing(text="Done."))
    assert tab.do("sync")["reading"]["signed"] is None
