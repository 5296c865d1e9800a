"""Tiers, filters and loading, as the page is told of them."""

import zipfile

import pytest
import sqlalchemy as sa

from app.server.commands.intake import load_files
from core.imaging.files import find_files
from core.inference.triage import Tier
from core.store.schema import studies
from core.studies.worklist import Order, Selection, Worklist
from tests.support.rooms import add_study, next_model, toy_film
from tests.support.tabs import Tab


@pytest.fixture
def room(open_room, location, tmp_path):
    """With a model for which an effusion is critical."""
    model = next_model(tmp_path / "model")
    effusion, *others = model.catalogue.diagnoses
    model.catalogue = model.catalogue.model_copy(
        update={"diagnoses": (effusion.model_copy(update={"urgency": 1}), *others)}
    )
    opened = open_room(location, model)
    kinds = {"Quiet": {}, "CT": {"Modality": "CT"}, "Child": {"PatientAge": "004Y"}, "Sick": {"effusion": 1}}
    for name, tags in kinds.items():
        add_study(opened, tmp_path / name, PatientName=name, PatientID=f"P-{name}", **tags)
    while opened.triage.work():
        pass
    return opened


def test_tiers_filters_and_what_a_restart_remembers(room, open_room, location, tmp_path):
    add_study(room, tmp_path / "Waiting", PatientName="Waiting")
    fetched = add_study(room, tmp_path / "Fetched", PatientName="Fetched")
    with room.database.writing() as connection:
        connection.execute(studies.update().where(studies.c.id == fetched), {"prior_only": True})
    tab = Tab(room)
    rows = tab.rows()
    assert [(name, row["tier"]) for name, row in rows.items()] == [
        ("Sick", "critical"),
        ("Child", "urgent"),
        ("Waiting", "urgent"),
        ("Quiet", "routine"),
        ("CT", "routine"),
    ]
    assert rows["Sick"]["flags"] == [{"name": "Effusion", "flag": "possible", "critical": True}]
    assert tab.do("worklist")["counts"] == {"critical": 1, "urgent": 2, "routine": 2, "likely_normal": 0}
    tab.do("choose", tier="routine", order="added", layout={"left": 240.5, "folded": True})
    Tab(room).do("choose", layout={"folded": False})
    tab = Tab(open_room(location))
    assert (list(tab.rows()), list(tab.rows(search="fetch"))) == (["Quiet", "CT"], ["Fetched"])
    assert tab.do("neighbour", study=rows["Quiet"]["id"], forwards=True)["study"] == rows["CT"]["id"]
    assert tab.do("worklist")["settings"]["layout"] == {"left": 240.5, "folded": False}

    bob = Tab(room, rows["Sick"]["id"], "bob")
    bob.do("decide", diagnosis="cardiomegaly", present=True)
    bob.do("sign", **bob.signing())
    assert [(row["remark"], row["flags"]) for row in bob.rows(search="sick").values()] == [("Cardiomegaly", [])]
    tab.do("choose", read_first=True)
    blind = tab.do("worklist")
    assert (len(blind["rows"]), blind["counts"], tab.rows()["Sick"]["remark"]) == (5, {}, "Signed by bob")
    assert not any(row["tier"] or row["flags"] for row in blind["rows"])


@pytest.mark.parametrize("order", Order)
@pytest.mark.parametrize("tier", [None, Tier.URGENT])
def test_no_page_reads_every_study(toy_room, tmp_path, order, tier):
    plans = []
    for name in "ab":
        add_study(toy_room, tmp_path / name)

    def explain(_connection, cursor, statement, parameters, *_):
        plans.extend(row[3] for row in cursor.execute(f"EXPLAIN QUERY PLAN {statement}", parameters).fetchall())

    with toy_room.database.reading() as connection:
        sa.event.listen(connection, "before_cursor_execute", explain)
        listed = Worklist(connection, "ann", Selection(order=order, tier=tier))
        listed.page()
        listed.counts()
    assert any("studies_by_tier" in step for step in plans)
    assert not [step for step in plans if step.startswith("SCAN") and "CONSTANT ROW" not in step]


def test_a_days_folder_names_only_what_is_wrong(toy_room, tmp_path):
    kinds = {"a": {}, "b": {}, "ct": {"Modality": "CT"}, "hip": {"BodyPartExamined": "HIP"}}
    for name, tags in kinds.items():
        toy_film(tmp_path / "day" / name, PatientID=name, PatientName=name, **tags)
    zipfile.ZipFile(tmp_path / "empty.zip", "w").close()
    reply = load_files(Tab(toy_room).caller, find_files([tmp_path / "day", tmp_path / "empty.zip"]))
    assert (len(reply.added), reply.open) == (4, None)
    assert sorted(problem.text.rsplit(": ", 1)[1] for problem in reply.problems) == [
        "it is a CT image (Modality CT), not a radiograph.",
        "it shows another body part (BodyPartExamined HIP), not a chest.",
        "the zip file is empty.",
    ]
