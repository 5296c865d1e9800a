"""A database of format 2, which had one draft for each reading and no tiers."""

import json
from contextlib import closing

import sqlalchemy as sa

from core.reading.signed_text import Section
from core.store.database import Database, upgrade
from core.store.films import FilmFiles, stage
from core.store.folder import claim_folder
from tests.support.rooms import toy_film
from tests.support.tabs import Tab

DRAFT = "Half a thought \0右"


def test_its_drafts_are_impressions_and_its_studies_get_tiers(open_room, location, tmp_path):
    folder = tmp_path / "data"
    with closing(Database.open(folder, location)) as database, database.writing() as connection:
        upgrade(connection, "0002")
        folder.mkdir(exist_ok=True)
        claim_folder(connection, folder, connection.scalar(sa.text("SELECT id FROM log")), shared=bool(location))
        with toy_film(tmp_path / "a.dcm", effusion=1).open("rb") as file:
            FilmFiles(folder).place(film := stage(file, tmp_path))
        triage = json.dumps({"urgency": 0.4, "leading": "Effusion", "leading_flag": "possible", "flags": {}})
        rows = {
            "patients": {"id": "P", **dict.fromkeys(["name", "identifier", "issuer", "birth_date"], '""')},
            "studies": {"id": "S-1", "patient": "P", "number": 1, "version": 1, "removed": False, "signed": False}
            | {"rank": -0.4, "source": "", "added": "", "search": "", "triage_model": "old", "triage": triage},
            "films": {"study": "S-1", "sha256": film.sha256, "position": 0, "held": True}
            | {"name": '"a.dcm"', "header": "{}", "notes": "[]"},
            "drafts": {"study": "S-1", "reader": "ann", "revision": 3, "turn": 1, "tab": "", "text": json.dumps(DRAFT)},
            "settings": {"reader": "ann", "chosen": '{"read_first": false, "order": "added", "research": true}'},
        }
        for table, row in rows.items():
            connection.execute(sa.table(table, *map(sa.column, row)).insert(), row)
    room = open_room(location)
    room.triage.work()
    tab = Tab(room, "S-1")
    assert [flag["name"] for flag in tab.rows()["a.dcm"]["flags"]] == ["Effusion"]
    assert tab.do("worklist")["settings"]["order"] == "added"
    tab.do("decide", diagnosis="effusion", present=True)
    tab.type(Section.FINDINGS, "Typed since.")
    assert (tab.texts["impression"], tab.texts["findings"]) == (DRAFT, "Typed since.")
    tab.do("remove")
    assert room.database.fetch(sa.select(sa.table("drafts", sa.column("study")))) == []
