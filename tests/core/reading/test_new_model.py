import pytest

from app.server.views.reading import reading_view
from core.errors import HilumError
from core.inference.edits import Setting
from core.reading.drafts import Draft
from core.reading.models import keep_model
from core.reading.replay import replay
from core.reading.settings import ReaderSettings, change_settings
from core.reports.report import export_report
from tests.support.rooms import add_study, next_model, open_study, sign, statuses, type_draft, worklist


@pytest.fixture
def editor(toy_room, tmp_path):
    opened = open_study(toy_room, add_study(toy_room, tmp_path / "a.dcm"))
    opened.edit("effusion_sign", Setting.PRESENT, side="left")
    opened.decide("effusion", True)
    return opened


@pytest.mark.parametrize("kept", [True, False])
def test_a_signed_reading_stays_signed_exportable_and_open_to_addenda(toy_room, open_room, editor, tmp_path, kept):
    sign(editor, "Left effusion.")
    if kept:
        keep_model(toy_room.model, toy_room.folder)
    room = open_room(model=next_model(tmp_path / "next"))
    with room.database.writing() as connection:
        change_settings(connection, "ann", ReaderSettings(read_first=True))
    again = open_study(room, editor.study.id)
    with pytest.raises(HilumError, match="no longer a first read"):
        again.commit_first_read([])
    again.add_addendum(Draft(text="Seen again."))
    report, shown = export_report(room.archive, "ann", again.study.id, again.reading.id, "pdf"), reading_view(again)
    assert (list(statuses(room).values()), report.impression, len(report.addenda)) == (["signed"], "Left effusion.", 1)
    assert (report.signature.detail.model, shown.hidden, bool(shown.result)) == (toy_room.model.hash, False, kept)
    assert "Left pleural effusion" in [line.value for line in shown.report]


def test_an_open_reading_keeps_its_edits_findings_draft_and_undo(toy_room, open_room, editor, tmp_path):
    type_draft(toy_room, editor.study.id, "Half a thought")
    room = open_room(model=next_model(tmp_path / "next"))
    again = open_study(room, editor.study.id)
    assert (again.reading.id, again.reading.model) == (editor.reading.id, room.model.hash)
    assert (again.reading.edits, again.reading.findings) == (editor.reading.edits, editor.reading.findings)
    assert again.draft().text == "Half a thought"
    again.undo()
    assert (again.reading.edits, again.reading.findings) == ({}, [])


def test_what_the_new_model_lacks_is_still_signed(open_room, editor, tmp_path):
    room = open_room(model=next_model(tmp_path / "next", {"effusion_sign": "fluid_sign", "effusion": "fluid"}))
    again = sign(open_study(room, editor.study.id))
    report = export_report(room.archive, "ann", again.study.id, again.reading.id, "pdf")
    assert [(row.name, row.finding.side) for row in report.signed.findings] == [("Effusion sign", "left")]


def test_unsigned_studies_are_triaged_again_once(toy_room, open_room, editor, tmp_path):
    sign(open_study(toy_room, add_study(toy_room, tmp_path / "b.dcm")))
    assert [toy_room.triage.work() for _ in range(3)] == [True, True, False]
    room = open_room(model=next_model(tmp_path / "next"))
    assert [each.triage.work() for each in (room, room, toy_room)] == [True, False, False]
    assert all(entry.triage for entry in worklist(room).entries)


def test_each_result_replays_with_its_own_model(toy_room, open_room, editor, tmp_path):
    keep_model(toy_room.model, toy_room.folder)
    room = open_room(model=next_model(tmp_path / "next"))
    open_study(room, editor.study.id).reset()
    assert replay(room.model, room.log, room.folder) == (4, 2)
    with (room.folder / "models" / toy_room.model.hash / "model.json").open("a") as description:
        description.write(" ")
    with pytest.raises(HilumError, match="Give that bundle with --model"):
        replay(room.model, room.log, room.folder)
