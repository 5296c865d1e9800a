import os
import shutil
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest
import sqlalchemy as sa

from core.audit.details import Action
from core.audit.events import Entry
from core.audit.log import AuditLog
from core.audit.verify import verify_log
from core.errors import HilumError
from core.store.database import Database
from tests.support.databases import new_postgresql
from tests.support.rooms import add_study, open_study, sign, statuses, stored_files, type_draft


def test_appends_from_two_threads_succeed_under_repeatable_read():
    with new_postgresql() as url:
        with closing(Database(url)) as database, database.writing() as connection:
            name = sa.make_url(url).database
            connection.exec_driver_sql(f"ALTER DATABASE {name} SET default_transaction_isolation = 'repeatable read'")
        with closing(AuditLog(Database(url).migrate())) as log, ThreadPoolExecutor(2) as threads:
            list(threads.map(log.append, [Entry("x", Action.LOGIN)] * 100))
            assert verify_log(log) == 100


@pytest.mark.parametrize("encoding", ["SQL_ASCII", "LATIN1"])
def test_postgres_urls_and_any_encoding_work(open_room, tmp_path, encoding):
    with new_postgresql(f"ENCODING '{encoding}' LOCALE 'C' TEMPLATE template0") as url:
        room = open_room(url.replace("postgresql+psycopg://", "postgres://"))
        study = add_study(room, tmp_path / "a.dcm", PatientName="山田^Łukasz")
        assert type_draft(room, study, "右").text == open_study(room, study).draft().text
        sign(open_study(room, study), "右")
        assert (statuses(room, search="łukasz"), verify_log(room.log)) == ({"山田 Łukasz": "signed"}, 5)


def test_sqlite_syncs_fully_also_on_macos(toy_room):
    with toy_room.database.reading() as connection:
        assert [connection.exec_driver_sql(f"PRAGMA {name}").scalar() for name in ("synchronous", "fullfsync")] == [
            2,
            1,
        ]


def test_a_read_only_folder_verifies_and_stays_as_it_is(toy_room, hilum, monkeypatch):
    toy_room.log.append(Entry("x", Action.LOGIN))
    toy_room.close()
    before = toy_room.folder.stat().st_mtime_ns
    monkeypatch.setattr(os, "access", lambda path, mode: mode != os.W_OK)  # root ignores a folder's mode
    assert hilum("audit", "verify", "--data-dir", toy_room.folder)[1].startswith("1 events verified")
    assert toy_room.folder.stat().st_mtime_ns == before


def test_a_start_sets_aside_what_no_row_names_and_deletes_only_a_killed_upload(toy_room, open_room, tmp_path):
    add_study(toy_room, tmp_path / "a.dcm")
    kept, orphan = stored_files(toy_room), toy_room.archive.files.path("f" * 64)
    for path in (orphan, orphan.with_suffix(".cache"), toy_room.folder / "incoming" / "killed" / "upload"):
        path.parent.mkdir(exist_ok=True)
        path.write_text("identified")
    (toy_room.folder / "incoming" / "killed.lock").touch()
    with toy_room.archive.scratch.folder() as scratch:
        (scratch / "uploading").touch()
        assert stored_files(open_room()) == sorted([*kept, "uploading"])
    assert toy_room.archive.files.set_aside_path("f" * 64).read_text() == "identified"


def test_a_folder_and_a_database_that_do_not_match_are_refused(toy_room, open_room, database, tmp_path):
    add_study(toy_room, tmp_path / "a.dcm")
    with pytest.raises(HilumError, match="belong to another database"):
        open_room(database)
    assert len(stored_files(toy_room)) == 1
    add_study(open_room(database, folder=tmp_path / "shared"), tmp_path / "b.dcm")
    with pytest.raises(HilumError, match="must share one --data-dir"):
        open_room(database, folder=tmp_path / "own")
    shutil.move(tmp_path / "shared", tmp_path / "moved")
    assert len(statuses(open_room(database, folder=tmp_path / "moved"))) == 1
