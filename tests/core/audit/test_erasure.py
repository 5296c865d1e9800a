import json

import pytest
import sqlalchemy as sa

from core.audit.details import Action, Exchange, Images, LogView
from core.audit.events import Entry, Filter
from core.audit.reveal import reveal_text
from core.audit.verify import verify_export, verify_log
from core.errors import Damaged, HilumError, Unavailable
from core.store.schema import private_texts
from core.studies.study import delete_study
from tests.support.databases import everything_stored
from tests.support.rooms import add_study, open_study, remove, sign

TAGS = {
    "PatientName": "Zzyzx^Ida",
    "PatientID": "QQ-4711",
    "AccessionNumber": "QQ-ACC",
    "StudyInstanceUID": "1.9.8.7.6",
}
SECRETS = [b"zzyzx", b"qq-4711", b"qq-acc", b"1.9.8.7.6"]


@pytest.fixture
def room(open_room, location):
    return open_room(location)


def left_of(room):
    stored = everything_stored(room)
    return [secret for secret in SECRETS if secret in stored]


def search(room, action, **typed):
    detail = Exchange(peer="", purpose="") if action is Action.QUERY else LogView(filtered=[], below=None)
    room.log.append(Entry("aud", action, detail=detail, private=typed))


def test_remove_erases_every_identifier_and_the_chain_still_verifies(room, hilum, location, tmp_path):
    other = add_study(room, tmp_path / "b.dcm", PatientName="Other", PatientID="X-1")
    study = add_study(room, tmp_path / "a.dcm", **TAGS)
    open_study(room, study)
    search(room, Action.QUERY, patient_id="QQ-4711")
    search(room, Action.QUERY, patient_id="X-1")
    search(room, Action.VIEW_LOG, study="Mrs ZZYZX")
    checkpoint = room.log.checkpoint()
    assert left_of(room) == SECRETS
    assert remove(room, study) == ""
    assert left_of(room) == []
    assert verify_log(room.log, checkpoint) == checkpoint.count + 1
    assert len(room.database.fetch(sa.select(private_texts))) == 2
    assert reveal_text(room.log, "aud", room.log.page(Filter(study=other))[0]["seq"])["patient_id"] == "X-1"
    with pytest.raises(HilumError, match=f"erased by event {checkpoint.count + 1}"):
        reveal_text(room.log, "aud", 2)

    here = ["--data-dir", room.folder, *(["--database", location] if location else [])]
    assert hilum("audit", "export", "--format", "jsonl", "--identified", "--output", tmp_path / "log", *here)[0] == 0
    assert verify_export(tmp_path / "log")[1]


def test_a_search_for_a_patient_stays_while_they_have_another_study(toy_room, tmp_path):
    first = add_study(toy_room, tmp_path / "a.dcm", **TAGS)
    add_study(toy_room, tmp_path / "b.dcm", PatientName="Zzyzx^Ida", PatientID="QQ-4711")
    search(toy_room, Action.QUERY, patient_id="QQ-4711")
    remove(toy_room, first)
    assert toy_room.log.record(3)["text"]["patient_id"] == "QQ-4711"
    assert left_of(toy_room) == [b"zzyzx", b"qq-4711"]


def test_a_signed_study_keeps_its_text(toy_room, tmp_path):
    study = add_study(toy_room, tmp_path / "a.dcm", **TAGS)
    sign(open_study(toy_room, study), "Clear.")
    remove(toy_room, study)
    assert toy_room.log.page(Filter(action="remove"))[0]["erased"] == []
    assert left_of(toy_room) == SECRETS


def test_text_that_no_event_lists_cannot_be_deleted_unnoticed(room, tmp_path):
    add_study(room, tmp_path / "a.dcm", **TAGS)
    with pytest.raises(Unavailable, match="append-only"), room.database.writing() as connection:
        connection.execute(private_texts.delete())
    remove(room, add_study(room, tmp_path / "b.dcm", PatientName="Other"))
    with room.database.writing() as connection:
        connection.execute(private_texts.delete())
    with pytest.raises(Damaged, match="text of event 1 was changed or removed"):
        verify_log(room.log)


def test_erase_finishes_what_an_earlier_release_left(toy_room, hilum, tmp_path):
    study = add_study(toy_room, tmp_path / "a.dcm", **TAGS)
    add_study(toy_room, tmp_path / "b.dcm", PatientName="Other", PatientID="X-1")
    search(toy_room, Action.VIEW_LOG, study="Zzyzx")
    search(toy_room, Action.VIEW_LOG, study=study, reader="ann")
    hashes = toy_room.archive.study(study).hashes
    with toy_room.database.writing() as connection:
        toy_room.log.append_in(connection, Entry("ann", Action.REMOVE, study, detail=Images(images=hashes)))
        delete_study(connection, study)
        toy_room.archive.discard(connection, hashes)
    assert hilum("audit", "erase", "--data-dir", toy_room.folder)[1] == "Erased the text of 2 events.\n"
    assert left_of(toy_room) == []
    assert toy_room.log.page(Filter(action="erase"))[0]["erased"] == [1, 3]
    assert verify_log(toy_room.log) == 6


def test_a_name_typed_as_a_filter_is_never_stored(toy_room, hilum, tmp_path):
    add_study(toy_room, tmp_path / "a.dcm")
    typed = ["--study", "Zzyzx", "--reader", "Ann", "--identified", "--format", "jsonl"]
    own = json.loads(hilum("audit", "export", *typed, "--data-dir", toy_room.folder)[1])
    assert own["filtered"] == ["patient", "reader"]
    assert own["text"]["reader"] == "Ann"
    assert left_of(toy_room) == []
