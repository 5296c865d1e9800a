import sqlite3
from contextlib import closing
from pathlib import Path

import pytest
from PIL import Image

from core.errors import Gone, HilumError, Stale
from core.imaging.files import read_file
from core.inference.edits import Setting
from core.reading.drafts import Draft
from core.reading.removal import WorkAtStake, pair_studies, remove_study, work_at_stake
from core.reports.pdf import render_pdf
from core.reports.report import export_report
from core.reports.sr import render_sr
from tests.support.databases import everything_stored
from tests.support.rooms import (
    actions,
    add_study,
    load,
    open_study,
    remove,
    sign,
    statuses,
    stored_files,
    toy_film,
    type_draft,
)


@pytest.fixture
def room(open_room, location):
    return open_room(location)


def test_removing_an_unsigned_study_erases_its_patient_and_keeps_the_events(room, tmp_path):
    study = add_study(room, tmp_path / "Zzyzx.dcm", PatientName="Zzyzx^Ida", PatientID="ZZYZX-7")
    open_study(room, study).edit("effusion_sign", Setting.PRESENT, reason="Ida Zzyzx coughs")
    type_draft(room, study, "Mrs Zzyzx")
    assert b"zzyzx" in everything_stored(room)
    assert remove(room, study) == ""
    assert b"zzyzx" not in everything_stored(room)
    assert (stored_files(room), actions(room)) == ([], ["import", "open", "predict", "edit", "remove"])
    with pytest.raises(Gone):
        open_study(room, study)


def test_erasing_waits_for_a_long_read_and_says_so(toy_room, tmp_path):
    study = add_study(toy_room, tmp_path / "a.dcm", PatientName="Zzyzx")
    with closing(sqlite3.connect(toy_room.folder / "audit.db")) as exporting:
        exporting.execute("BEGIN").execute("SELECT * FROM events").fetchone()
        assert remove(toy_room, study) == "the database is busy"
    assert (toy_room.archive.purge(), b"zzyzx" in everything_stored(toy_room)) == ("", False)


def test_other_readers_work_is_not_removed_without_a_warning(room, tmp_path):
    study = add_study(room, tmp_path / "a.dcm")
    open_study(room, study, "idle")
    open_study(room, study, "bob").decide("effusion", True)
    with room.database.reading() as connection:
        warned = work_at_stake(connection, study)
    assert warned == WorkAtStake(unsigned=["bob"])
    type_draft(room, study, "Begun after the warning", reader="cy")
    sign(open_study(room, study, "di"))
    with pytest.raises(Stale, match="not warned of the work of cy, di"):
        remove_study(room.archive, "ann", study, warned)
    assert "remove" not in actions(room)


def test_a_signed_report_outlives_its_images_and_gets_them_back(room, tmp_path):
    film = toy_film(tmp_path / "a.dcm")
    study = load(room, film).studies[0].id
    reading = sign(open_study(room, study, "bob"), "Clear.").reading.id
    type_draft(room, study, "Unsigned", reader="cy")
    remove(room, study)
    assert (stored_files(room), statuses(room, "bob"), statuses(room, "cy", search="sample")) == ([], {}, {})
    assert (
        statuses(room, "bob", scope="signed") == statuses(room, "bob", search="sample") == {"Testname Sample": "signed"}
    )
    open_study(room, study, "bob").add_addendum(Draft(text="Later."))
    report = export_report(room.archive, "bob", study, reading, "sr")
    assert (report.patient.patient_name, render_pdf(report)[:4], render_sr(report)[128:132]) == (
        "Testname^Sample",
        b"%PDF",
        b"DICM",
    )
    with pytest.raises(Gone):
        open_study(room, study, "cy")
    assert load(room, film).studies[0].id == study
    assert (statuses(room, "bob"), open_study(room, study, "cy").draft().text) == (
        {"Testname Sample": "signed"},
        "Unsigned",
    )


@pytest.mark.parametrize("second", [{"PatientName": "B^B", "PatientID": "B"}, {"PatientName": None, "PatientID": None}])
def test_a_report_belongs_to_its_patient_and_not_to_a_uid(room, tmp_path, second):
    first = add_study(room, tmp_path / "a.dcm", StudyInstanceUID="1.2", PatientName="A^A", PatientID="A")
    reading = sign(open_study(room, first), "A's report").reading.id
    remove(room, first)
    other = add_study(room, tmp_path / "b.dcm", StudyInstanceUID="1.2", **second)
    assert (list(statuses(room).values()), open_study(room, other).reading.signature) == (["new"], None)
    with pytest.raises(HilumError, match="Sign the reading"):
        export_report(room.archive, "ann", other, reading, "pdf")
    assert export_report(room.archive, "ann", first, reading, "pdf").patient.patient_name == "A^A"


def test_a_folder_that_cannot_be_changed_does_not_undo_or_deny_a_commit(toy_room, open_room, tmp_path, monkeypatch):
    study = add_study(toy_room, tmp_path / "a.dcm")
    editor = open_study(toy_room, study)

    def refuse(*_, **__):
        raise OSError(30, "Read-only file system")

    with monkeypatch.context() as read_only:  # root, which CI may be, ignores a folder's mode
        read_only.setattr(Path, "unlink", refuse)
        assert sign(editor).reading.signature
        assert remove(toy_room, study) == "read-only file system"
    assert (statuses(toy_room), len(stored_files(toy_room))) == ({}, 2)
    assert (toy_room.archive.purge(), stored_files(toy_room)) == ("", [])


def test_pairing_joins_only_loose_pictures_and_keeps_their_drafts(room, tmp_path):
    pictures = [tmp_path / name for name in ("a.png", "b.png")]
    for path in pictures:
        Image.fromarray(read_file(toy_film(path.with_suffix(""))).levels).save(path)
    first, second = (study.id for study in load(room, *pictures).studies)
    with pytest.raises(HilumError, match="Only loose pictures"):
        pair_studies(room.archive, "ann", first, add_study(room, tmp_path / "c.dcm"), WorkAtStake())
    type_draft(room, second, "On the lateral", reader="bob")
    with pytest.raises(Stale, match="work of bob"):
        pair_studies(room.archive, "ann", first, second, WorkAtStake())
    assert len(pair_studies(room.archive, "ann", first, second, WorkAtStake(unsigned=["bob"])).hashes) == 2
    assert open_study(room, first, "bob").draft().text == "On the lateral"
    assert [study.id for study in load(room, pictures[1]).studies] == [first]
