import pytest

from app.server.health import check_health
from core.audit.events import Filter
from core.audit.verify import verify_log
from core.errors import HilumError
from tests.support.case_sets import add_cases, labelled, write_manifest
from tests.support.databases import saved_state
from tests.support.rooms import actions, add_study, open_study, remove, sign, statuses


@pytest.fixture
def room(open_room, location):
    return open_room(location)


@pytest.fixture
def here(room, location):
    return ["--data-dir", room.folder, *(["--database", location] if location else [])]


def lose_a_study(room, tmp_path):
    """Gives the hash of the acknowledged film that the database no longer names."""
    add_study(room, tmp_path / "kept.dcm", PatientName="Kept")
    with saved_state(room.database) as step_back:
        lost = add_study(room, tmp_path / "lost.dcm", PatientName="Lost")
        (sha256,) = room.archive.study(lost).hashes
        step_back()
    return sha256


def test_a_start_sets_the_lost_films_aside_and_recover_loads_them(
    room, open_room, location, here, hilum, tmp_path, caplog
):
    sha256 = lose_a_study(room, tmp_path)
    restarted = open_room(location)
    assert restarted.archive.files.set_aside_hashes() == [sha256]
    assert actions(restarted) == ["import", "step_back", "set_aside"]
    assert "stepped back" in check_health(restarted).history.problem
    assert "were set aside" in caplog.text

    assert hilum("recover", *here)[:2] == (0, "Loaded 1 films into 1 studies.\n")
    assert statuses(restarted) == {"Kept": "new", "Lost": "new"}
    assert restarted.archive.files.set_aside_hashes() == []
    assert check_health(restarted).problems == []
    assert verify_log(restarted.log) == 5


def test_recover_does_not_make_clinical_work_of_a_lost_case_set(open_room, new_toy, hilum, tmp_path):
    room = open_room(model=new_toy)
    with saved_state(room.database) as step_back:
        add_study(room, tmp_path / "lost.dcm", PatientName="Lost")
        add_cases(room, write_manifest(tmp_path / "m", [labelled(1, 0), labelled(0, 1)]))
        step_back()
    restarted = open_room(model=new_toy)
    code, output, errors = hilum("recover", "--data-dir", room.folder)
    assert statuses(restarted) == {"Lost": "new"}
    assert (code, output) == (1, "Loaded 1 films into 1 studies.\n")
    assert errors.count("made for a case set") == len(restarted.archive.files.set_aside_hashes()) == 2
    assert hilum("recover", "--delete", "--data-dir", room.folder)[1] == "Deleted 2 films.\n"
    assert check_health(restarted).problems == []


def test_a_backup_keeps_the_lost_films_and_says_that_the_database_is_behind(room, here, hilum, open_room, tmp_path):
    sha256 = lose_a_study(room, tmp_path)
    code, _, errors = hilum("backup", tmp_path / "copy", *here)
    assert code == 1
    assert "has stepped back" in errors
    assert room.archive.files.is_whole(sha256)
    assert hilum("restore", tmp_path / "copy", "--data-dir", tmp_path / "new")[0] == 0
    assert hilum("recover", "--data-dir", tmp_path / "new")[0] == 0
    assert list(statuses(open_room(folder=tmp_path / "new"))) == ["Kept", "Lost"]


@pytest.mark.parametrize("opened_before", [True, False])
def test_a_running_server_signs_again_a_study_whose_signature_was_lost(room, tmp_path, opened_before):
    study = add_study(room, tmp_path / "a.dcm")
    if opened_before:
        open_study(room, study)
    with saved_state(room.database) as step_back:
        open_study(room, study)
        with room.editing("ann", study) as editor:
            sign(editor, "Lost.")
        step_back()
    assert "stepped back" in check_health(room).history.problem
    assert open_study(room, study).reading.signature is None
    sign(open_study(room, study), "Again.")
    assert [event.text["impression"] for event in room.log.events(Filter(action="sign"))] == ["Again."]


def test_films_come_back_with_the_right_database(room, open_room, location, tmp_path):
    with saved_state(room.database) as step_back:
        study = add_study(room, tmp_path / "a.dcm")
        with saved_state(room.database) as step_forward:
            step_back()
            assert len(open_room(location).archive.files.set_aside_hashes()) == 1
            step_forward()
    restarted = open_room(location)
    assert restarted.archive.files.set_aside_hashes() == []
    assert open_study(restarted, study).reading.diagnoses


def test_a_film_that_is_set_aside_is_deleted_only_with_an_event(toy_room, hilum, tmp_path):
    sha256 = lose_a_study(toy_room, tmp_path)
    toy_room.archive.sweep()
    study = add_study(toy_room, tmp_path / "lost.dcm", PatientName="Lost")
    remove(toy_room, add_study(toy_room, tmp_path / "other.dcm"))
    assert toy_room.archive.files.set_aside_hashes() == [sha256]
    assert hilum("recover", "--delete", "--data-dir", toy_room.folder)[1] == "Deleted 1 films.\n"
    assert toy_room.log.page(Filter(action="erase"))[0]["images"] == [sha256]
    assert toy_room.archive.files.set_aside_hashes() == []
    assert toy_room.archive.files.is_whole(*toy_room.archive.study(study).hashes)


def test_films_without_their_database_do_not_become_an_empty_site(toy_room, open_room, tmp_path):
    add_study(toy_room, tmp_path / "a.dcm")
    toy_room.close()
    for name in ("audit.db", "folder.json"):
        (toy_room.folder / name).unlink()
    with pytest.raises(HilumError, match=r"has films but no audit\.db"):
        open_room()
    assert not (toy_room.folder / "audit.db").exists()
