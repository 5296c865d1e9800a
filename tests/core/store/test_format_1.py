"""`format_1/` is a data folder that release 0.2.0 wrote from the packaged chest. Never regenerate it.

Under one model, ann signed Sara's study and added an addendum. Under a second, she opened it again and typed a draft,
and bob signed it. Otto's study is open, with edits and a draft. Rita's was signed and removed, and Rolf's was then
loaded with the same StudyInstanceUID.
The copies of the two models are left out, and the database is kept as a dump.
"""

import shutil
import sys
from contextlib import closing
from itertools import count
from pathlib import Path

import pytest
import sqlalchemy as sa

from core.access import accounts
from core.audit.log import AuditLog
from core.audit.verify import verify_log
from core.errors import HilumError
from core.reading.drafts import Draft
from core.reports.pdf import render_pdf
from core.reports.report import export_report
from core.store import schema
from core.store.database import REVISION, Database, upgrade
from tests.support.old_folders import old_folder
from tests.support.rooms import open_study, remove, sign, statuses, worklist

FIXTURE = Path(__file__).with_name("format_1")


@pytest.fixture
def folder(tmp_path):
    return old_folder(1, tmp_path / "data")


def old_files(folder):
    return {path.relative_to(folder): path.read_bytes() for path in folder.glob("studies/S-*/*")}


def studies(room, **selection):
    return {entry.study.label: entry.study.id for entry in worklist(room, **selection).entries}


def report(room, reader, study):
    with room.editing(reader, study) as editor:
        return export_report(room.archive, reader, study, editor.reading.id, "pdf")


def assert_whole(room):
    assert statuses(room) == {"Signed Sara": "signed", "Open Otto": "opened", "Reused Rolf": "new"}
    assert statuses(room, "bob") == {"Signed Sara": "signed", "Open Otto": "new", "Reused Rolf": "new"}
    sara, otto, _ = studies(room).values()
    signed = report(room, "ann", sara)
    assert (signed.patient.patient_name, signed.impression) == ("Signed^Sara", "Small left effusion.")
    assert [event.text["addendum"] for event in signed.addenda] == ["Discussed with the ward."]
    assert report(room, "bob", sara).impression == "No effusion."
    removed = report(room, "ann", studies(room, scope="signed")["P-3"])
    assert (removed.patient.patient_id, removed.impression) == ("P-3", "Report of the removed patient.")
    for study, draft in ((sara, "Typed after the upgrade"), (otto, "Right pneumothorax, für später")):
        with room.editing("ann", study) as editor:
            assert editor.draft().text == draft
    assert {name: (edit.value, edit.side) for name, edit in editor.reading.edits.items()} == {
        "pleural_line": (1, "right"),
        "pleural_fluid": (0, ""),
    }
    assert sum(map(room.archive.files.is_whole, room.archive.files.hashes())) == 3
    assert not (room.folder / "studies").exists()


def to_postgresql(folder, url):
    """The same rows in a PostgreSQL database of format 1."""
    with closing(Database.open(folder)) as source, closing(Database(url)) as target, target.writing() as connection:
        upgrade(connection, "0001")
        connection.execute(schema.log.delete())
        for table in (schema.log, schema.events, schema.private_texts, schema.users):
            connection.execute(table.insert(), [row._asdict() for row in source.fetch(sa.select(table))])
    (folder / "audit.db").unlink()


def test_it_opens_whole_under_the_shipped_model(folder, open_room, model, location):
    with closing(AuditLog.inspect(folder)) as log:
        records, checkpoint = list(log.records(with_text=True)), log.checkpoint()
    if location:
        to_postgresql(folder, location)
    room = open_room(location, model)
    assert list(room.log.records(with_text=True)) == records
    assert_whole(room)
    assert [account.name for account in accounts.list_users(room.log)] == ["ann", "aud", "bob"]
    assert accounts.password_matches(accounts.find_user(room.log, "bob"), "format one fixture")
    sara, otto, rolf = studies(room).values()
    open_study(room, sara).add_addendum(Draft(text="After the upgrade."))
    assert render_pdf(report(room, "ann", sara)).startswith(b"%PDF")
    editor = open_study(room, otto)
    assert (editor.reading.model, editor.outcome().signs["pleural_line"]) == (model.hash, 1)
    editor.undo()
    sign(editor)
    assert report(room, "ann", otto).findings == [("Pneumothorax", "Present"), ("Pleural effusion", "Absent")]
    assert open_study(room, rolf).reading.signature is None
    assert verify_log(room.log, checkpoint) > len(records)


@pytest.mark.skipif(sys.platform == "win32", reason="needs fork and SIGKILL")
def test_a_kill_at_any_moment_leaves_it_wholly_old_or_wholly_new(open_room, tmp_path):
    from tests.support.killable import migrate_until

    left = []
    for moment in count(1):
        folder = old_folder(1, tmp_path / str(moment))
        if not migrate_until(folder, moment):
            break
        with closing(Database.open(folder)) as database:
            left.append(database.revision())
        assert left[-1] == REVISION or old_files(folder) == old_files(FIXTURE)
        assert_whole(open_room(folder=folder))
    assert min(left.count("0001"), left.count(REVISION)) > 8


def test_a_damaged_index_loses_no_study_and_a_half_removed_one_is_deleted(folder, open_room):
    for index in folder.glob("studies/*/study.json"):
        index.write_text("") if "Otto" in index.read_text() else None
    (folder / "studies" / "S-0123456789abcdef").mkdir()
    (folder / "studies" / "S-0123456789abcdef" / ("0" * 64)).write_text("identified")
    (folder / "incoming" / "tmpabc").mkdir(parents=True)
    room = open_room()
    assert statuses(room) == {"Signed Sara": "signed", "Reused Rolf": "new", "Open Otto": "opened"}
    assert open_study(room, studies(room)["Open Otto"]).draft().text.startswith("Right pneumothorax")
    assert [(folder / left).exists() for left in ("studies", "incoming/tmpabc")] == [False, False]


def test_old_files_that_could_not_be_deleted_do_not_bring_a_removed_study_back(folder, open_room, monkeypatch):
    with monkeypatch.context() as read_only:
        read_only.setattr("core.reading.opening.delete_adopted_folder", lambda archive: None)
        room = open_room()
    remove(room, studies(room)["Open Otto"])
    assert list(statuses(open_room())) == ["Signed Sara", "Reused Rolf"]


def test_a_database_without_its_studies_keeps_every_report(folder, open_room, tmp_path):
    elsewhere = shutil.move(folder / "studies", tmp_path / "elsewhere")
    room = open_room()
    assert (statuses(room), statuses(room, scope="signed")) == ({}, {"P-1": "signed", "P-3": "signed"})
    assert report(room, "bob", studies(room, scope="signed")["P-1"]).impression == "No effusion."
    shutil.move(elsewhere, folder / "studies")
    assert_whole(open_room())


def test_the_wrong_database_takes_nothing(folder, open_room, database):
    with pytest.raises(HilumError, match=r"belong to its audit\.db"):
        open_room(database)
    assert_whole(open_room())
