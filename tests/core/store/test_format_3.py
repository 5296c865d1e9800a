"""`format_3/` is a data folder that release 0.4.0 wrote under the toy bundle. Never regenerate it.

Sara has a prior, and a signed study with a measurement and an addendum that wait in the outbox. Otto's study is open,
with an edit, a ratio and two drafts.
"""

from core.access import accounts
from core.audit.verify import verify_log
from core.model.model import Model
from core.pacs.outbox import unsent
from core.reading.replay import replay
from core.reports.pdf import render_pdf
from core.reports.report import load_report
from core.reports.sr import sr_document
from tests.support.old_folders import old_folder
from tests.support.rooms import TOY, next_model, worklist
from tests.support.tabs import Tab


def test_it_opens_whole_under_another_model(open_room, tmp_path):
    folder = old_folder(3, tmp_path / "old")
    room = open_room(model=next_model(tmp_path / "next"), folder=folder)
    assert verify_log(room.log) == 17
    assert replay(Model(TOY), room.log, room.folder) == (4, 2)
    assert accounts.password_matches(accounts.find_user(room.log, "aud"), "format three fixture")
    prior, sara, otto = (entry.study.id for entry in worklist(room, order="added").entries)

    signed = Tab(room, sara)
    assert [each["study"] for each in signed.reading["priors"]] == [prior]
    assert [each["text"] for each in signed.reading["measurements"]] == ["60.0 mm"]
    said = ["Cough", "Fluid, für später.", "Right effusion.", "Discussed with the ward."]
    assert [text for text in signed.report.values() if text in said] == said
    with room.database.reading() as connection:
        (waiting,) = unsent(connection)
    report = load_report(room.archive, waiting.study, waiting.reading)
    assert render_pdf(report).startswith(b"%PDF")
    assert sr_document(report).SOPInstanceUID == "2.25.312870439840241691567075935670598007404"

    unsigned = Tab(room, otto)
    assert (unsigned.texts["impression"], unsigned.texts["findings"]) == ("Half a thought", "右 meniscus")
    assert (list(unsigned.reading["edits"]), unsigned.reading["measurements"][0]["ratio"]) == (
        ["cardiomegaly_sign"],
        0.5,
    )
