import json
import shutil
import sqlite3
import stat
from contextlib import closing

import pytest

from core.access.logins import Logins
from core.audit.events import Filter
from core.audit.verify import verify_log
from core.errors import HilumError
from core.reading.models import keep_model
from core.reading.replay import replay
from core.reports.report import export_report
from core.store import backup
from core.store.films import file_hash
from tests.support.rooms import add_study, next_model, open_study, remove, sign, statuses, type_draft, worklist


def fill(room, tmp_path):
    keep_model(room.model, room.folder)
    sign(open_study(room, add_study(room, tmp_path / "a.dcm", PatientName="Signed")), "Clear.")
    type_draft(room, add_study(room, tmp_path / "b.dcm", PatientName="Drafted"), "Half")
    return room


@pytest.fixture
def room(toy_room, tmp_path):
    return fill(toy_room, tmp_path)


@pytest.fixture
def copy(room, hilum, tmp_path):
    assert hilum("backup", tmp_path / "copy", "--data-dir", room.folder)[0] == 0
    return tmp_path / "copy"


def assert_whole(room):
    signed, drafted = (entry.study.id for entry in worklist(room).entries)
    assert export_report(room.archive, "ann", signed, open_study(room, signed).reading.id, "pdf").impression == "Clear."
    assert open_study(room, drafted).draft().text == "Half"
    assert replay(room.model, room.log, room.folder) == (2, 2)


def test_a_backup_of_a_live_room_restores_whole(open_room, location, hilum, tmp_path):
    room, copy, target = fill(open_room(location), tmp_path), tmp_path / "copy", tmp_path / "restored"
    cookie = Logins(room.log, "token", 900).with_token("token", "")
    assert hilum("backup", copy, "--data-dir", room.folder, *(["--database", location] if location else []))[0] == 0
    assert "and 2 checked films" in hilum("restore", copy, "--data-dir", target)[1]
    assert {stat.S_IMODE(path.stat().st_mode) for top in (copy, target) for path in [top, *top.rglob("*")]} == {
        0o700,
        0o600,
    }
    restored = open_room(folder=target, model=next_model(tmp_path / "next"))
    assert_whole(restored)
    assert verify_log(restored.log, room.log.checkpoint())
    assert Logins(restored.log, "token", 900).find(cookie) is None


def test_a_sites_report_template_is_backed_up(room, hilum, tmp_path):
    (room.folder / "report_template.yaml").write_text("# ours")
    assert hilum("backup", tmp_path / "copy", "--data-dir", room.folder)[0] == 0
    assert hilum("restore", tmp_path / "copy", "--data-dir", tmp_path / "new")[0] == 0
    assert (tmp_path / "new" / "report_template.yaml").read_text() == "# ours"


def test_a_backup_restores_into_another_database(copy, hilum, open_room, database, tmp_path):
    assert hilum("restore", copy, "--data-dir", tmp_path / "new", "--database", database)[0] == 0
    assert_whole(open_room(database, folder=tmp_path / "new"))
    assert "already holds a log" in hilum("restore", copy, "--data-dir", tmp_path / "newer", "--database", database)[2]


def test_a_study_removed_during_the_backup_leaves_it_consistent(room, hilum, open_room, tmp_path, monkeypatch):
    snapshot, doomed = backup.snapshot, [add_study(room, tmp_path / "c.dcm", PatientName="Doomed")]

    def snapshot_then_remove(*arguments):
        snapshot(*arguments)
        while doomed:
            remove(room, doomed.pop())

    monkeypatch.setattr(backup, "snapshot", snapshot_then_remove)
    assert hilum("backup", tmp_path / "copy", "--data-dir", room.folder)[0] == 0
    assert hilum("restore", tmp_path / "copy", "--data-dir", tmp_path / "new")[0] == 0
    assert_whole(open_room(folder=tmp_path / "new"))


def test_a_damaged_film_is_reported_and_the_rest_is_backed_up(room, hilum, tmp_path):
    room.archive.files.path(min(room.archive.files.hashes())).write_bytes(b"zeroed")
    code, _, errors = hilum("backup", tmp_path / "copy", "--data-dir", room.folder)
    assert (code, "1 of the films are missing or damaged" in errors) == (1, True)
    assert "1 checked films" in hilum("restore", tmp_path / "copy", "--data-dir", tmp_path / "new")[1]


def test_restore_refuses_a_live_or_used_folder(room, copy, hilum):
    assert "A server is running" in hilum("restore", copy, "--data-dir", room.folder)[2]
    room.close()
    assert "is not empty" in hilum("restore", copy, "--data-dir", room.folder)[2]
    assert "is not empty" in hilum("backup", copy, "--data-dir", room.folder)[2]


def rewrite_event(copy):
    with closing(sqlite3.connect(copy / "audit.db")) as connection:
        connection.executescript("DROP TRIGGER events_no_update; UPDATE events SET reader = 'x' WHERE seq = 4")
    contents = json.loads((copy / "backup.json").read_text())
    contents["files"]["audit.db"] = file_hash(copy / "audit.db")
    (copy / "backup.json").write_text(json.dumps(contents))


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda copy: next(copy.glob("films/*/*")).write_bytes(b"x"), "1 of its films are missing or changed"),
        (lambda copy: next(copy.glob("films/*/*")).unlink(), "1 of its films are missing or changed"),
        (lambda copy: next(copy.glob("models/*/weights*")).write_bytes(b"x"), "weights.safetensors has changed"),
        (lambda copy: (copy / "audit.db").write_bytes(b"x"), "audit.db has changed"),
        (lambda copy: (copy / "backup.json").unlink(), "not a whole backup"),
        (rewrite_event, "Event 4 was changed"),
    ],
)
def test_a_damaged_backup_restores_nothing(copy, hilum, tmp_path, damage, message):
    damage(copy)
    code, _, errors = hilum("restore", copy, "--data-dir", tmp_path / "new")
    assert (code, message in errors, list((tmp_path / "new").iterdir())) == (1, True, [])


def test_a_copy_of_the_database_alone_restores_its_reports(room, hilum, open_room, tmp_path):
    assert hilum("audit", "backup", tmp_path / "copy.db", "--data-dir", room.folder)[0] == 0
    assert "It lacks 2 films" in hilum("restore", tmp_path / "copy.db", "--data-dir", tmp_path / "new")[1]
    assert statuses(open_room(folder=tmp_path / "new")) == {"Signed": "signed", "Drafted": "new"}


def test_verify_sees_a_database_copied_over_a_crashed_one(room, copy, hilum, tmp_path):
    for number in range(12):
        type_draft(room, worklist(room).entries[0].study.id, "x" * 5000, reader=str(number))
    crashed = shutil.copytree(room.folder, tmp_path / "crashed", ignore=shutil.ignore_patterns("*-shm"))
    assert hilum("audit", "verify", "--data-dir", shutil.copytree(crashed, tmp_path / "intact"))[0] == 0
    shutil.copy(copy / "audit.db", crashed)
    code, _, errors = hilum("audit", "verify", "--data-dir", crashed)
    assert (code, "damaged" in errors or "malformed" in errors) == (1, True)


def flip_a_bit(folder, marker, bit):
    content = bytearray((folder / "audit.db").read_bytes())
    content[content.index(marker) + len(marker)] ^= bit
    (folder / "audit.db").write_bytes(content)


@pytest.mark.parametrize(
    ("marker", "bit", "named"),
    [
        (b'"model_diagnoses":{"', 1, "Event 3 was changed"),
        (b'"model_diagnoses":{"', 128, "Event 3 was changed"),
        (b'"impression":"', 1, "The text of event 4 was changed"),
        (b"Zannpredic", 1, "Event 3 was changed"),  # in a column with an index
    ],
)
def test_a_damaged_log_fails_its_backup_and_is_restored_only_by_a_logged_choice(
    room, hilum, open_room, tmp_path, marker, bit, named
):
    room.close()
    flip_a_bit(room.folder, marker, bit)
    code, _, errors = hilum("backup", tmp_path / "copy", "--data-dir", room.folder)
    assert code == 1
    assert named in errors
    new = ["--data-dir", tmp_path / "new"]
    assert "--accept-damage" in hilum("restore", tmp_path / "copy", *new)[2]

    code, _, errors = hilum("restore", tmp_path / "copy", "--accept-damage", *new)
    assert code == 0
    assert named in errors
    restored = open_room(folder=tmp_path / "new")
    assert named in " ".join(restored.log.page(Filter(action="restore"))[0]["damage"])
    assert statuses(restored) == {"Signed": "signed", "Drafted": "new"}
    code, _, errors = hilum("audit", "verify", *new)
    assert code == 1
    assert errors.endswith("accepted that.) Nothing else is wrong.\n")
    assert hilum("backup", tmp_path / "later", *new)[0] == 0
    assert hilum("restore", tmp_path / "later", "--data-dir", tmp_path / "newer")[0] == 0


def test_a_half_restored_folder_is_not_served(copy, hilum, open_room, tmp_path, monkeypatch):
    with monkeypatch.context() as killed, pytest.raises(ZeroDivisionError):
        killed.setattr("core.audit.backup.move_entries", lambda *_, **__: 1 / 0)
        hilum("restore", copy, "--data-dir", tmp_path / "new")
    with pytest.raises(HilumError, match="has not finished"):
        open_room(folder=tmp_path / "new")
    assert hilum("restore", copy, "--data-dir", tmp_path / "new")[0] == 0
    assert_whole(open_room(folder=tmp_path / "new"))
