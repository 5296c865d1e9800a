import sqlite3
from contextlib import closing

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from core.audit.details import Action, Correction
from core.audit.events import Entry, Filter
from core.errors import HilumError, Stale, Unavailable
from core.imaging.radiograph import View
from core.inference.edits import Setting
from core.inference.outcome import Origin
from core.reading.drafts import Draft
from core.reading.replay import replay
from core.reading.settings import ReaderSettings, change_settings
from core.reading.state import Reading
from core.store import database
from core.studies.triage import assess
from core.studies.worklist import note_previews
from tests.support.films import write, write_pair
from tests.support.rooms import actions, add_study, load, open_study, sign, statuses, stored_files, toy_film, type_draft


@pytest.fixture
def editor(toy_room, tmp_path):
    return open_study(toy_room, add_study(toy_room, tmp_path / "a.dcm", StudyInstanceUID="1.2.3"))


@pytest.fixture
def chest_editor(room, tmp_path):
    return open_study(room, load(room, write(tmp_path / "chest.dcm")).studies[0].id)


def test_an_edit_is_logged_with_what_was_shown_and_never_runs_the_encoder(toy_room, editor, monkeypatch):
    monkeypatch.setattr(toy_room.model, "perceive", None)
    reading, before = editor.reading, editor.reading.diagnoses
    editor.edit("effusion_sign", Setting.PRESENT, side="left", reason="Meniscus")
    editor.edit("effusion_sign", Setting.PRESENT, side="left")
    (event,) = toy_room.log.records(Filter(action="edit"), with_text=True)
    assert (event["concept"], event["before"], event["after"]) == (
        "effusion_sign",
        reading.model_concepts["effusion_sign"],
        1,
    )
    assert (event["diagnoses_before"], event["diagnoses_after"]) == (before, reading.diagnoses)
    assert (event["reader"], event["model"], event["images"]) == ("ann", toy_room.model.hash, editor.study.hashes)
    assert event["text"]["reason"] == "Meniscus"
    assert reading.diagnoses["effusion"] > before["effusion"] == reading.model_diagnoses["effusion"]


STEPS = st.one_of(
    st.sampled_from(["undo", "redo", "reset"]),
    st.tuples(st.sampled_from(["pleural_fluid", "hyperinflation", "pleural_line"]), st.sampled_from(Setting)),
)


def test_any_sequence_of_steps_replays_to_the_same_reading(room, chest_editor):
    reading = chest_editor.reading

    @settings(max_examples=20)
    @given(st.lists(STEPS, max_size=10))
    def check(steps):
        for step in steps:
            before = (reading.edits, reading.diagnoses)
            getattr(chest_editor, step)() if isinstance(step, str) else chest_editor.edit(*step, value=0.35)
            if step != "undo" and reading.edits != before[0]:
                after = reading.edits
                chest_editor.undo()
                assert (reading.edits, reading.diagnoses) == before
                chest_editor.redo()
                assert reading.edits == after
        outcome = chest_editor.outcome()
        assert reading.inferred == {
            n: outcome.signs[n] for n, origin in outcome.origins.items() if origin is Origin.INFERRED
        }
        assert Reading(reading.id, reading.study, "ann").catch_up(room.log) == reading

    check()
    assert replay(room.model, room.log, room.folder).from_pixels == 1


def test_pasted_words_are_one_event_and_one_undo(toy_room, editor):
    type_draft(toy_room, editor.study.id, "Pleural effusion. No enlarged heart. Possible pneumonia.")
    editor.follow_words()
    assert {name: edit.value for name, edit in editor.reading.edits.items()} == {
        "effusion_sign": 1,
        "cardiomegaly_sign": 0,
    }
    editor.undo()
    assert (editor.reading.edits, actions(toy_room)[-3:]) == ({}, ["predict", "text", "undo"])


def test_a_locked_database_leaves_the_reading_as_it_was(open_room, tmp_path, monkeypatch):
    monkeypatch.setattr(database, "LOCK_WAIT_SECONDS", 0.05)
    room = open_room()
    editor = open_study(room, add_study(room, tmp_path / "a"))
    files = stored_files(room)
    with closing(sqlite3.connect(room.folder / "audit.db")) as other:
        other.execute("BEGIN IMMEDIATE")
        with pytest.raises(Unavailable, match=r"database is locked.*nothing was changed"):
            editor.edit("effusion_sign", Setting.PRESENT)
        with pytest.raises(Unavailable, match="nothing was changed"):
            add_study(room, tmp_path / "b")
    assert (editor.reading.edits, editor.reading.diagnoses) == ({}, editor.reading.model_diagnoses)
    assert stored_files(room) == files


def test_a_full_disk_leaves_the_reading_as_it_was(toy_room, editor):
    with toy_room.database.reading() as connection:
        connection.exec_driver_sql("PRAGMA max_page_count = 1")
    with pytest.raises(Unavailable, match="disk is full"):
        editor.edit("effusion_sign", Setting.PRESENT, reason="x" * 19000)
    assert editor.reading.edits == {}


def test_readers_stale_tabs_and_other_servers_are_kept_apart(open_room, location, tmp_path):
    here, there = open_room(location), open_room(location)
    editor = open_study(here, add_study(here, tmp_path / "a"))
    seen, elsewhere = editor.reading.revision, open_study(there, editor.study.id)
    editor.edit("effusion_sign", Setting.PRESENT)
    assert open_study(here, editor.study.id, "bob").reading.edits == {}
    with pytest.raises(Stale):
        elsewhere.edit("effusion_sign", Setting.ABSENT)
    with pytest.raises(Stale), there.editing("ann", editor.study.id, seen) as outdated:
        outdated.edit("effusion_sign", Setting.ABSENT)
    assert open_study(there, editor.study.id).reading.edits == editor.reading.edits


def test_a_finding_is_held_against_the_unedited_model(toy_room, editor):
    editor.edit("effusion_sign", Setting.GRADED, 0.99)
    assert editor.outcome().flags == {"effusion": "possible"}
    editor.decide("effusion", True)
    editor.decide("effusion", False)
    editor.decide("effusion", None)
    missed = next(toy_room.log.records(Filter(action="overrule")))
    assert actions(toy_room)[-3:] == ["overrule", "accept", "decide"]
    assert (missed["flag"], missed["probability"] < 0.2, missed["current"] > 0.8) == (None, True, True)


def test_signing_locks_the_reading_and_records_only_the_readers_findings(editor):
    with pytest.raises(HilumError, match="impression"):
        sign(editor, " ")
    with pytest.raises(HilumError, match="limit is 20,000"):
        sign(editor, "x" * 20_001)
    editor.edit("effusion_sign", Setting.PRESENT)
    editor.decide("cardiomegaly", False)
    signature = sign(editor).reading.signature.detail
    assert {row.id: row.finding for row in signature.diagnoses} == {"effusion": True, "cardiomegaly": False}
    assert (signature.model_flags, signature.found) == ({}, ["Pleural effusion"])
    for change in (
        editor.undo,
        editor.reset,
        lambda: editor.declare_critical(True),
        lambda: editor.decide("effusion", True),
        lambda: sign(editor, "Other words."),
        editor.mark_normal,
        lambda: editor.delete_measurement("a"),
    ):
        with pytest.raises(HilumError, match="signed and locked"):
            change()


@pytest.mark.parametrize(
    ("name", "typed", "logged_reason"),
    [
        ("SMALL^MARY^A", "There is a small left pleural effusion", "There is a small left pleural effusion"),
        ("DOE^JANE^S", "It does not move", "It does not move"),
        ("SMALL^A", "A small effusion", "A small effusion"),
        ("DOE^JANE^S", "  Jane Doe; DOE, JANE S\r\n\0右 😀\n", "  [patient]; [patient]\r\n\0右 😀\n"),
        ("Yamada^Tarou=山田^太郎", "山田太郎さん", "[patient]さん"),
    ],
)
def test_signed_words_are_exactly_as_typed(open_room, location, tmp_path, name, typed, logged_reason):
    room = open_room(location)
    editor = open_study(room, add_study(room, tmp_path / "a", PatientName=name))
    editor.edit("effusion_sign", Setting.PRESENT, reason=typed)
    sign(editor, typed).add_addendum(Draft(text=typed))
    stored = [event.text for event in room.log.events()][-3:]
    assert [stored[0]["reason"], stored[1]["impression"], stored[2]["addendum"]] == [logged_reason, typed, typed]


def test_signing_covers_exactly_the_films_that_were_shown(toy_room, editor, tmp_path):
    first = editor.study.hashes
    load(toy_room, toy_film(tmp_path / "late.dcm", StudyInstanceUID="1.2.3"))
    with pytest.raises(Stale, match="films have changed"):
        editor.sign(Draft(text="Arrived as I signed."), first)
    editor = open_study(toy_room, editor.study.id)
    with pytest.raises(Stale, match="films have changed"):
        editor.sign(Draft(text="Not yet on my screen."), first)
    assert len(sign(editor).reading.signature.detail.shown) == 2
    load(toy_room, toy_film(tmp_path / "later.dcm", StudyInstanceUID="1.2.3"))
    after = open_study(toy_room, editor.study.id)
    assert (len(after.study.hashes), after.reading.hashes) == (3, editor.study.hashes)


def test_a_late_lateral_joins_its_study_and_views_can_be_corrected(room, tmp_path):
    frontal, lateral = write_pair(tmp_path)
    study = load(room, frontal).studies[0].id
    open_study(room, study).edit("pleural_line", Setting.PRESENT)
    assert load(room, lateral).studies[0].id == study
    editor = open_study(room, study)
    reading, two_views = editor.reading, editor.reading.model_concepts
    assert ([film.view for film in reading.films], list(reading.edits)) == (["frontal", "lateral"], ["pleural_line"])
    editor.correct_view(editor.study.hashes[0], View.LATERAL)
    assert reading.diagnoses == {}
    editor.correct_view(editor.study.hashes[0], View.FRONTAL)
    assert (reading.model_concepts, actions(room)[-1]) == (two_views, "correct_view")


def test_a_corrected_view_takes_the_row_out_of_refused(room, tmp_path):
    (study,) = load(room, write_pair(tmp_path)[1]).studies
    assess(room.archive, room.model, study)
    open_study(room, study.id).correct_view(study.hashes[0], View.FRONTAL)
    assert [list(statuses(room, reader).values()) for reader in ("ann", "bob")] == [["opened"], ["refused"]]


def test_a_first_read_is_blind_only_if_nothing_of_the_model_was_shown(open_room, tmp_path):
    room = open_room()
    blind, previewed = (add_study(room, tmp_path / name) for name in "ab")
    with room.database.writing() as connection:
        note_previews(connection, "ann", [previewed])
        change_settings(connection, "ann", ReaderSettings(read_first=True))
    restarted = open_room()
    for study in (blind, previewed):
        editor = open_study(restarted, study)
        assert (editor.is_hidden(), editor.reading.model_concepts) == (True, {})
        editor.commit_first_read(["effusion"])
    assert [event.detail.model_hidden for event in room.log.events(Filter(action="open"))] == [True, False]
    assert [event.detail.blind for event in room.log.events(Filter(action="first_read"))] == [True, False]
    assert not open_study(restarted, blind, "bob").is_hidden()


def test_replay_catches_a_number_that_the_model_did_not_give(toy_room, editor):
    forged = Correction(model=toy_room.model.hash, changes={}, diagnoses_before={}, diagnoses_after={"effusion": 0.99})
    toy_room.log.append(Entry("ann", Action.EDIT, editor.study.id, editor.reading.id, forged))
    with pytest.raises(HilumError, match=r"Event 4 logged 0\.99 for effusion"):
        replay(toy_room.model, toy_room.log, toy_room.folder, editor.reading.id)
