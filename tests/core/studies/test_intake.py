import errno
import json
import re
import zipfile
from concurrent.futures import ThreadPoolExecutor

import pytest
import sqlalchemy as sa

from core.errors import Damaged, Unavailable
from core.store import schema
from core.studies import intake, triage
from core.studies.analyses import film_analyses
from tests.support.rooms import actions, add_study, load, open_study, remove, statuses, stored_files, toy_film, worklist


def test_a_later_file_of_another_patient_does_not_join(toy_room, tmp_path):
    study = add_study(toy_room, tmp_path / "a", StudyInstanceUID="1.2.3")
    later = load(toy_room, toy_film(tmp_path / "b", StudyInstanceUID="1.2.3", PatientID="other"))
    assert (later.studies, later.problems[0].code) == ([], "different_patient")
    assert len(toy_room.archive.study(study).films) == 1


def test_the_limit_of_12_holds_across_uploads(toy_room, tmp_path):
    films = [toy_film(tmp_path / f"{number}.dcm", StudyInstanceUID="1.2.3") for number in range(24)]
    (study,) = load(toy_room, *films[:12]).studies
    assert [problem.code for problem in load(toy_room, *films[12:]).problems] == ["over_limit"] * 12
    assert len(toy_room.archive.study(study.id).films) == len(stored_files(toy_room)) == 12


def test_two_servers_lose_neither_of_two_films_uploaded_together(open_room, location, tmp_path):
    rooms = [open_room(location), open_room(location)]
    with ThreadPoolExecutor(2) as servers:
        for number in range(6):
            films = [toy_film(tmp_path / f"{number}{view}", StudyInstanceUID=f"1.{number}") for view in "fl"]
            assert [len(done.studies) for done in servers.map(load, rooms, films)] == [1, 1]
    assert [[len(entry.study.films) for entry in worklist(room).entries] for room in rooms] == [[2] * 6] * 2
    for entry in worklist(rooms[0]).entries:
        remove(rooms[1], entry.study.id)
    assert (statuses(rooms[0]), stored_files(rooms[0])) == ({}, [])


@pytest.mark.parametrize(
    "damage", [lambda path: path.write_bytes(path.read_bytes()[:-99] + bytes(99)), lambda path: path.unlink()]
)
def test_a_damaged_film_is_never_served_and_loading_it_again_repairs_it(toy_room, tmp_path, damage):
    film = toy_film(tmp_path / "a.dcm")
    (study,), healthy = load(toy_room, film).studies, add_study(toy_room, tmp_path / "b.dcm", PatientName="Other^One")
    damage(toy_room.archive.files.path(study.hashes[0]))
    with pytest.raises(Damaged, match="Load its file again"):
        toy_room.archive.radiograph(study.hashes[0])
    assert [toy_room.triage.work() for _ in range(3)] == [True, True, False]
    assert (list(toy_room.triage.failures), bool(open_study(toy_room, healthy).reading.diagnoses)) == ([study.id], True)
    assert "repaired" in load(toy_room, film).problems[0].reason
    assert (actions(toy_room)[-1], bool(open_study(toy_room, study.id).reading.diagnoses)) == ("repair", True)


def test_a_damaged_cache_is_computed_again(toy_room, tmp_path):
    study = toy_room.archive.study(add_study(toy_room, tmp_path / "a.dcm"))
    (before,) = film_analyses(toy_room.archive, toy_room.model, study.hashes)
    (cache,) = toy_room.folder.glob("films/*/*.*")
    whole = cache.read_bytes()
    cache.write_bytes(whole[:-40] + bytes(40))
    (after,) = film_analyses(toy_room.archive, toy_room.model, study.hashes)
    assert (after.perception.logits.tolist(), cache.read_bytes()) == (before.perception.logits.tolist(), whole)


def full_disk(*_):
    raise OSError(errno.ENOSPC, "No space left on device")


def test_a_passing_error_does_not_leave_the_row_refused(toy_room, tmp_path, monkeypatch):
    monkeypatch.setattr(triage, "RETRY_SECONDS", 0)
    study = add_study(toy_room, tmp_path / "a.dcm")
    with monkeypatch.context() as failing:
        failing.setattr(toy_room.model, "perceive", full_disk)
        toy_room.triage.work()
    assert (list(statuses(toy_room).values()), list(toy_room.triage.failures)) == (["new"], [study])
    toy_room.triage.work()
    assert (worklist(toy_room).entries[0].triage.urgency is not None, toy_room.triage.failures) == (True, {})


def test_a_full_disk_is_not_blamed_on_the_file(toy_room, tmp_path, monkeypatch):
    monkeypatch.setattr(intake, "stage", full_disk)
    with pytest.raises(Unavailable, match=r"cannot be stored \(No space left"):
        add_study(toy_room, tmp_path / "a.dcm")
    assert (actions(toy_room), stored_files(toy_room)) == ([], [])


def test_a_failed_commit_leaves_no_film(toy_room, tmp_path):
    with toy_room.database.writing() as connection:
        connection.exec_driver_sql("CREATE TRIGGER full BEFORE INSERT ON events BEGIN SELECT RAISE(ABORT, 'full'); END")
    with pytest.raises(Unavailable, match="nothing was changed"):
        add_study(toy_room, tmp_path / "a.dcm")
    assert (statuses(toy_room), stored_files(toy_room)) == ({}, [])


def test_a_zip_is_not_parsed_again_for_each_entry(toy_room, tmp_path, monkeypatch):
    with zipfile.ZipFile(tmp_path / "day.zip", "w") as archive:
        for number in range(20):
            archive.write(toy_film(tmp_path / str(number)), f"{number}.dcm")
    parse, parsed = zipfile.ZipFile._RealGetContents, []
    monkeypatch.setattr(zipfile.ZipFile, "_RealGetContents", lambda archive: parsed.append(parse(archive)))
    assert (len(load(toy_room, tmp_path / "day.zip").studies), len(parsed)) == (20, 1)


def test_studies_share_a_patient_only_when_id_name_and_birth_date_agree(toy_room, tmp_path):
    ida = {"PatientID": "7", "PatientName": "Doe^Ida", "PatientBirthDate": "19600102"}
    others = [{"IssuerOfPatientID": "B"}, {"PatientName": "Doe^Eve"}, {"PatientBirthDate": "19610102"}]
    others += [{"PatientID": placeholder} for placeholder in ("", "", "ANONYMOUS", "ANONYMOUS")]
    for number, tags in enumerate([{}, {"PatientName": "DOE^IDA^^"}, *others]):
        add_study(toy_room, tmp_path / str(number), **ida | tags)
    patients = [row.patient for row in toy_room.database.fetch(sa.select(schema.studies).order_by("number"))]
    assert [patients.count(patient) for patient in patients] == [3, 3, 3] + [1] * 6


def test_a_demo_stores_and_tells_no_identifier(open_room, tmp_path):
    room = open_room(demo=True)
    tags = {"PatientName": "Zzyzx^Ida", "StudyInstanceUID": "1.2.4711", "ReferringPhysicianName": "Zzyzx^Dr"}
    film, broken = toy_film(tmp_path / "Zzyzx" / "a.dcm", **tags), tmp_path / "Zzyzx" / "b.dcm"
    broken.write_text("no")
    (tmp_path / "Zzyzx" / "copy.dcm").write_bytes(film.read_bytes())
    loaded = load(room, tmp_path / "Zzyzx")
    assert len(load(room, toy_film(tmp_path / "lateral.dcm", **tags)).studies[0].films) == 2
    told = json.dumps([loaded.problems, list(room.log.records(with_text=True))])
    stored = room.archive.study(loaded.studies[0].id).model_dump_json()
    stored = re.sub(r"[0-9a-f]{16,}|\d\d:\d\d:\d\d\.\d+", "", stored)  # random digits can spell a year
    assert (len(loaded.problems), [word for word in ("Zzyzx", ".4711", "-4711", "2024") if word in stored]) == (2, [])
    assert not any(word in told for word in ("Zzyzx", "1.2.4711", "PID-"))
