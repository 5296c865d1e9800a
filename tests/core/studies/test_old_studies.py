"""Studies that were stored before database revision 0007."""

import json
from contextlib import closing
from io import BytesIO

import sqlalchemy as sa

from core.audit.log import AuditLog
from core.store.database import Database, upgrade
from core.store.films import FilmFiles, stage
from core.studies.analyses import stored_signs
from tests.support.rooms import add_study, statuses, toy_film
from tests.support.tabs import Tab

HEADER = {
    "patient_name": "MÜLLER^ANNA",
    "patient_id": "A-1",
    "patient_id_issuer": "NORTH",
    "study_date": "2020-01-05",
    "study_uid": "1.2.3",
}


def store_as_of_old(connection, log, folder, paths):
    def insert(table, **row):
        connection.execute(sa.table(table, *map(sa.column, row)).insert().values(row))

    patient = log.pseudonym("P", "A-1", "NORTH", "müller anna", "")
    insert(
        "patients", id=patient, name=json.dumps("MÜLLER^ANNA"), identifier='"A-1"', issuer='"NORTH"', birth_date='""'
    )
    state = {
        "number": 1,
        "version": 1,
        "removed": False,
        "signed": False,
        "triage_model": "",
        "triage": "null",
        "rank": 1,
    }
    search = json.dumps("müller anna a-1 2020-01-05")[1:-1]
    insert("studies", id="S-1", source="", patient=patient, added="2020-01-05T00:00:00", search=search, **state)
    for position, path in enumerate(paths):
        FilmFiles(folder).place(staged := stage(BytesIO(path.read_bytes()), folder))
        texts = {"name": '"film"', "header": json.dumps(HEADER), "notes": "[]"}
        insert("films", study="S-1", sha256=staged.sha256, position=position, held=True, **texts)


def test_they_are_found_without_accents_are_priors_across_issuers_and_get_labels(open_room, database, tmp_path):
    (folder := tmp_path / "data").mkdir()
    paths = toy_film(tmp_path / "a"), toy_film(tmp_path / "bone", ImageType=["DERIVED", "SECONDARY"])
    with closing(Database(database)) as old, old.writing() as connection:
        upgrade(connection, "0006")
        store_as_of_old(connection, AuditLog(old, connection), folder, paths)
    room = open_room(database)
    assert list(statuses(room, search="muller 20200105")) == ["MÜLLER ANNA"]
    later = Tab(room, add_study(room, tmp_path / "later", PatientName="MÜLLER^ANNA", PatientID="A-1"))
    assert [prior["study"] for prior in later.reading["priors"]] == ["S-1"]
    found = stored_signs(room.archive, room.model, room.archive.study("S-1"))
    assert [film.label for film in found.films] == ["", "Derived picture"]
    assert all(film.fingerprint for film in room.archive.study("S-1").films)
