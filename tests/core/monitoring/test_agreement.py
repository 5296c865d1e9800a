import csv
import sqlite3
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from core.audit.details import Action, FirstRead, Prediction, Signature, SignedDiagnosis
from core.audit.details.old import flags_shown
from core.audit.events import Entry
from core.audit.log import AuditLog
from core.inference.edits import Setting
from core.monitoring.rates import Rate
from core.reading.settings import ReaderSettings, change_settings
from core.store.schema import previews
from tests.support import scripted_site as site
from tests.support.films import write
from tests.support.old_folders import old_folder
from tests.support.rooms import add_study, load, open_study, sign

FIRST_RELEASE = "29071816a0d38ec0362aff8591859630e42d65fa408188690fc48a6985149375"


@pytest.fixture
def counts(hilum):
    """The command's rows by reader and subject, each with its counts that are not zero."""

    def run(folder, *options):
        code, out, _ = hilum("audit", "agreement", "--data-dir", folder, *options)
        assert code == 0
        found = {}
        for row in csv.DictReader(out.splitlines()):
            key = row.pop("reader"), row.pop("diagnosis", None) or row.pop("sign")
            assert key not in found
            counted = {name: value for name, value in row.items() if name not in ("month", "model")}
            rates = tuple(name.removesuffix("_of") for name in counted if name.endswith("_of"))
            found[key] = {
                name: int(value) for name, value in counted.items() if not name.startswith(rates) and int(value)
            }
        return found

    return run


def read(room, path, effusion=0, reader="ann"):
    editor = open_study(room, add_study(room, path, effusion=effusion), reader)
    assert editor.is_hidden() or list(editor.outcome().flags) == ["effusion"] * effusion
    return editor


def test_a_finding_is_held_against_the_unedited_model(toy_room, tmp_path, counts, hilum):
    for number, (effusion, finding) in enumerate([(0, True), (0, False), (1, True), (1, False), (1, False), (1, None)]):
        editor = read(toy_room, tmp_path / f"{number}.dcm", effusion)
        editor.edit("effusion_sign", Setting.PRESENT if finding else Setting.ABSENT)
        editor.decide("effusion", not finding)
        editor.decide("effusion", finding)
        sign(editor)
    read(toy_room, tmp_path / "unsigned.dcm").decide("effusion", True)
    signed = {"missed": 1, "agreed_absent": 1, "agreed_present": 1, "false_flag": 2, "undecided": 1}
    assert counts(toy_room.folder) == {
        ("ann", "effusion"): signed | {"undecided_flagged": 1},
        ("ann", "cardiomegaly"): {"undecided": 6},
    }
    assert counts(toy_room.folder, "--until", "2001-01-01") == {}
    _, effusion = csv.DictReader(hilum("audit", "agreement", "--data-dir", toy_room.folder)[1].splitlines())
    assert (effusion["model"], len(effusion["month"])) == (toy_room.model.hash, 7)
    assert [effusion[f"agreement{part}"] for part in ("", "_of", "_low", "_high")] == ["0.4", "5", "0.1176", "0.7693"]
    assert [effusion[name] for name in ("miss_rate", "false_flag_rate", "flag_precision")] == [
        "0.5",
        "0.6667",
        "0.3333",
    ]


def test_a_normal_decides_everything_and_a_reading_without_a_result_is_apart(toy_room, tmp_path, counts):
    editor = read(toy_room, tmp_path / "a.dcm", effusion=1)
    editor.mark_normal()
    sign(editor)
    (blank,) = load(toy_room, write(tmp_path / "blank.dcm", np.zeros((200, 200), np.uint8))).studies
    editor = open_study(toy_room, blank.id, "bob")
    editor.edit("effusion_sign", Setting.PRESENT)
    editor.decide("effusion", True)
    sign(editor)
    assert counts(toy_room.folder) == {
        ("ann", "effusion"): {"false_flag": 1},
        ("ann", "cardiomegaly"): {"agreed_absent": 1},
        ("bob", "effusion"): {"no_result": 1},
        ("bob", "cardiomegaly"): {"no_result": 1},
    }
    assert counts(toy_room.folder, "--signs") == {
        ("ann", "effusion_sign"): {"removed": 1},
        ("ann", "cardiomegaly_sign"): {"confirmed": 1},
    }


def test_an_overruled_refusal_is_counted_with_the_flags_that_it_showed(room, tmp_path, counts):
    (study,) = load(room, write(tmp_path / "a.dcm", BodyPartExamined="ABDOMEN")).studies
    editor = open_study(room, study.id)
    editor.overrule_refusal(study.hashes[0])
    assert "pneumothorax" not in editor.outcome().flags
    editor.decide("pneumothorax", True)
    sign(editor)
    assert counts(room.folder)["ann", "pneumothorax"] == {"missed": 1, "overruled_refusals": 1}


def test_blind_first_reads_are_apart_and_changes_of_mind_are_counted(toy_room, tmp_path, counts):
    stories = {  # whether the model flags it, the first read, and what is signed
        "swayed": (1, False, True),
        "firm": (0, True, True),
        "away": (0, False, True),
        "undecided": (1, False, None),
        "previewed": (1, False, True),
    }
    for reader, (effusion, first, final) in stories.items():
        with toy_room.database.writing() as connection:
            change_settings(connection, reader, ReaderSettings(read_first=True))
        editor = read(toy_room, tmp_path / f"{reader}.dcm", effusion, reader)
        if reader == "previewed":
            with toy_room.database.writing() as connection:
                connection.execute(previews.insert(), {"study": editor.study.id, "reader": reader})
        editor.commit_first_read(["effusion"] * first)
        editor.refresh()
        editor.decide("effusion", final)
        sign(editor)
    assert {reader: row for (reader, name), row in counts(toy_room.folder).items() if name == "effusion"} == {
        "swayed": {"agreed_present": 1, "blind_false_flag": 1, "changed_to_model": 1},
        "firm": {"missed": 1, "blind_missed": 1},
        "away": {"missed": 1, "blind_agreed_absent": 1, "changed_from_model": 1},
        "undecided": {"undecided": 1, "undecided_flagged": 1, "blind_false_flag": 1},
        "previewed": {"agreed_present": 1},
    }


def test_a_sign_counts_once_as_it_stood_at_signing(toy_room, tmp_path, counts):
    editor = read(toy_room, tmp_path / "a.dcm")
    for setting in (Setting.PRESENT, Setting.ABSENT, Setting.PRESENT, Setting.MODEL, Setting.PRESENT):
        editor.edit("effusion_sign", setting)
    editor.edit("cardiomegaly_sign", Setting.PRESENT)
    editor.undo()
    sign(editor)
    editor = read(toy_room, tmp_path / "b.dcm", effusion=1)
    sign(editor, "No pleural effusion. No enlarged heart.")
    editor = read(toy_room, tmp_path / "c.dcm")
    editor.edit("effusion_sign", Setting.CANNOT_ASSESS)
    sign(editor)
    assert counts(toy_room.folder, "--signs") == {
        ("ann", "effusion_sign"): {"added": 1, "removed": 1, "cannot_assess": 1},
        ("ann", "cardiomegaly_sign"): {"confirmed": 1},
    }


def test_the_miss_that_0_2_0_logged_as_accept_is_a_miss(tmp_path, hilum):
    folder = old_folder(1, tmp_path / "data")
    before = (folder / "audit.db").read_bytes()
    rows = list(csv.DictReader(hilum("audit", "agreement", "--data-dir", folder)[1].splitlines()))
    decided = {
        (row["model"][:4], row["reader"], row["diagnosis"], name): row[name]
        for row in rows
        for name in ("agreed_present", "agreed_absent", "false_flag", "missed")
        if row[name] != "0"
    }
    assert decided == {("fc9c", "ann", "effusion", "missed"): "1", ("c345", "bob", "effusion", "agreed_absent"): "1"}
    assert (len(rows), (folder / "audit.db").read_bytes() == before) == (3 * 13, True)


def test_a_log_of_0_1_0(tmp_path, counts):
    with closing(sqlite3.connect(tmp_path / "audit.db")) as connection:
        connection.executescript((Path(__file__).parents[1] / "audit" / "format_1.sql").read_text(encoding="utf-8"))
    found = counts(tmp_path)
    assert found["reader1", "effusion"] == {"agreed_present": 1}  # 8% against a threshold of 5%
    assert [name for (_, name), row in found.items() if "undecided_flagged" in row] == ["cardiomegaly", "lung_lesion"]
    assert counts(tmp_path, "--signs") == {("reader1", "pleural_fluid"): {"added": 1}}


def old_signature(model, *rows):
    diagnoses = [
        SignedDiagnosis(id=name, name=name, finding=True, model=score, current=0.99, threshold=threshold)
        for name, score, threshold in rows
    ]
    return Signature(model=model, model_name="", not_looked_for=[], diagnoses=diagnoses, signs=[])


def test_each_old_release_is_held_to_the_flags_that_it_showed():
    rows = [("at", 0.1, 0.1), ("below", 0.09, 0.1), ("high", 0.25, None), ("low", 0.24, None)]
    assert flags_shown(old_signature("any", *rows)) == {"at", "high"}
    assert flags_shown(old_signature(FIRST_RELEASE, *rows)) == {"at"}


@pytest.mark.parametrize(
    ("sign_id", "setting", "value", "outcome"),
    [
        ("nodule_or_mass", "present", 1, "missed"),
        ("large_mass", "present", 1, "missed"),
        ("nodule_or_mass", "absent", 0, "agreed_absent"),
        ("large_mass", "absent", 0, "undecided"),
        ("nodule_or_mass", "graded", 0.6, "undecided"),
    ],
)
def test_an_old_signature_is_answered_by_its_signs(tmp_path, counts, sign_id, setting, value, outcome):
    row = {"id": "lung_lesion", "name": "Lesion", "finding": None, "model": 0.01, "current": 0.99, "threshold": 0.1}
    signs = [{"id": sign_id, "name": "Sign", "setting": setting, "value": value}]
    old = Signature(model="old", model_name="", not_looked_for=[], diagnoses=[row], signs=signs)
    stored = old.model_dump(include={"model", "model_name", "not_looked_for", "diagnoses", "signs"})
    with closing(AuditLog.open(tmp_path)) as log:
        log.append(Entry("ann", Action.SIGN, "S-1", "R-1", Signature.model_construct(set(stored), **dict(old))))
        assert "findings" not in next(log.records())
    assert counts(tmp_path) == {("ann", "lung_lesion"): {outcome: 1}}


def test_an_old_first_read_of_films_that_another_model_had_shown_is_not_blind(tmp_path, counts):
    empty = {"concepts": {}, "model_diagnoses": {}, "diagnoses_before": {}, "diagnoses_after": {}}
    with closing(AuditLog.open(tmp_path)) as log:
        log.append(Entry("ann", Action.PREDICT, "S-1", "R-old", Prediction(images=["film"], films=[], **empty)))
        for reader in ("ann", "bob"):
            log.append(Entry(reader, Action.FIRST_READ, "S-1", reader, FirstRead(images=["film"], findings=["edema"])))
            log.append(Entry(reader, Action.SIGN, "S-1", reader, old_signature("new", ("edema", 0.01, 0.1))))
    assert counts(tmp_path) == {("ann", "edema"): {"missed": 1}, ("bob", "edema"): {"missed": 1, "blind_missed": 1}}


def test_a_site_that_signs_nih_films_with_their_labels(room, tmp_path, hilum):
    films = site.nih_films("val")[::40]
    expected = site.count_by_hand(films, site.sign_with_labels(room, films, tmp_path))
    assert len({outcome for _, _, outcome in expected}) == 5
    assert site.count_in_csv(hilum("audit", "agreement", "--data-dir", room.folder)[1]) == expected


@given(st.integers(1, 10**6).flatmap(lambda of: st.tuples(st.integers(0, of), st.just(of))))
def test_intervals_are_wilsons(share):
    assert Rate(*share).interval == pytest.approx(tuple(stats.binomtest(*share).proportion_ci(method="wilson")))


def test_findings_pooled_from_few_readings_are_too_few():
    assert (Rate(100, 130).too_few, Rate(100, 130, independent=10).too_few) == (False, True)
    assert Rate(65, 130, independent=10).interval == Rate(5, 10).interval
