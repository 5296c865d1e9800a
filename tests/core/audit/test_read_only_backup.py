import os
from contextlib import closing

import pytest

from core.audit.log import AuditLog
from core.audit.verify import verify_log
from tests.support.old_folders import old_folder
from tests.support.rooms import add_study


@pytest.fixture
def freeze(monkeypatch):
    """Root ignores a folder's mode. Gives a function that says whether the folder has changed since."""

    def read_only(folder):
        def state():
            return {path: path.stat().st_mtime_ns for path in [folder, *folder.rglob("*")]}

        before, access = state(), os.access
        monkeypatch.setattr(
            os, "access", lambda path, mode: access(path, mode) and not (mode == os.W_OK and str(folder) in str(path))
        )
        return lambda: state() != before

    return read_only


def test_a_read_only_folder_can_be_backed_up_and_restored(toy_room, hilum, freeze, tmp_path):
    add_study(toy_room, tmp_path / "a.dcm")
    toy_room.close()
    changed, here = freeze(toy_room.folder), ["--data-dir", toy_room.folder]
    assert (
        hilum("audit", "backup", tmp_path / "copy.db", *here)[0] == hilum("backup", tmp_path / "whole", *here)[0] == 0
    )
    assert (
        "1 verified events and 1 checked films"
        in hilum("restore", tmp_path / "whole", "--data-dir", tmp_path / "new")[1]
    )
    with closing(AuditLog.inspect(tmp_path, f"sqlite:///{tmp_path / 'copy.db'}")) as copy:
        assert (verify_log(copy), changed()) == (1, False)


def test_a_read_only_folder_of_the_oldest_format_is_backed_up_with_its_films(hilum, freeze, tmp_path):
    changed = freeze(folder := old_folder(1, tmp_path / "old"))
    assert hilum("backup", tmp_path / "whole", "--data-dir", folder)[0] == 0
    assert len(list(tmp_path.glob("whole/studies/*/study.json"))) == 3
    assert not changed()
