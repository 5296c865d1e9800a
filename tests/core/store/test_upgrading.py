import os
from contextlib import closing

import pytest

from core.errors import HilumError
from core.store.database import REVISION, Database
from core.store.films import FilmFiles
from core.store.scratch import Scratch
from tests.support.old_folders import old_folder
from tests.support.rooms import add_study, remove, statuses

FORMATS = {1: "0001", 3: "0005"}


def contents(folder):
    return {path.relative_to(folder): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def films_in(folder):
    return {name: content for name, content in contents(folder).items() if len(name.name) == 64}


def revision(folder, url=None):
    with closing(Database.open(folder, url, create=False)) as database:
        return database.revision()


@pytest.mark.parametrize("format", FORMATS)
def test_a_backup_of_an_older_site_changes_nothing_and_keeps_its_format(format, hilum, open_room, tmp_path):
    old = old_folder(format, tmp_path / "old")
    before = contents(old)
    assert hilum("backup", tmp_path / "copy", "--data-dir", old)[0] == 0
    assert hilum("audit", "backup", tmp_path / "copy.db", "--data-dir", old)[0] == 0
    assert contents(old) == before
    assert revision(tmp_path, f"sqlite:///{tmp_path / 'copy.db'}") == FORMATS[format]

    assert hilum("restore", tmp_path / "copy", "--data-dir", tmp_path / "new")[0] == 0
    assert revision(tmp_path / "new") == FORMATS[format]
    assert films_in(tmp_path / "new") == films_in(old)
    assert statuses(open_room(folder=tmp_path / "new")) == statuses(open_room(folder=old))


@pytest.mark.parametrize("format", FORMATS)
def test_an_upgrade_keeps_the_way_back(format, location, hilum, open_room, tmp_path):
    old, site = old_folder(format, tmp_path / "old"), tmp_path / "data"
    assert hilum("backup", tmp_path / "copy", "--data-dir", old)[0] == 0
    assert (
        hilum("restore", tmp_path / "copy", "--data-dir", site, *(["--database", location] if location else []))[0] == 0
    )
    upgraded = open_room(location)
    assert revision(site, location) == REVISION

    assert hilum("restore", site / "before-upgrade", "--data-dir", tmp_path / "back")[0] == 0
    assert revision(tmp_path / "back") == FORMATS[format]
    assert films_in(tmp_path / "back") == films_in(old)
    assert statuses(open_room(folder=tmp_path / "back")) == statuses(upgraded)


def test_the_way_back_ends_with_an_erasure_or_after_a_month(open_room, tmp_path):
    erasing, waiting = (open_room(folder=old_folder(3, tmp_path / name)) for name in "ab")
    remove(erasing, add_study(erasing, tmp_path / "a.dcm"))
    assert not (erasing.folder / "before-upgrade").exists()
    waiting.archive.sweep()
    assert (waiting.folder / "before-upgrade" / "backup.json").exists()
    os.utime(waiting.folder / "before-upgrade", (0, 0))
    waiting.archive.sweep()
    assert not (waiting.folder / "before-upgrade").exists()
    assert all(map(waiting.archive.files.is_whole, FilmFiles(waiting.folder).hashes()))


def test_nothing_is_upgraded_under_a_running_server_of_the_earlier_release(hilum, open_room, tmp_path):
    old = old_folder(3, tmp_path / "data")
    with closing(Scratch(old)):
        with pytest.raises(HilumError, match="earlier release is running"):
            open_room()
        assert "earlier release is running" in hilum("user", "list", "--data-dir", old)[2]
    assert revision(old) == "0005"
