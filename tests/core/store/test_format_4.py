"""`format_4/` is a data folder that release 0.5.0 wrote under the toy bundle of format 3. Never regenerate it.

Sara's study was read blind, signed and amended. Otto's is open, with an edit and a draft. A third was removed.
"""

from core.audit.verify import verify_log
from core.model.model import Model
from core.reading.replay import replay
from tests.support.old_folders import old_folder
from tests.support.rooms import NEW_TOY, worklist
from tests.support.tabs import Tab


def test_it_opens_whole_under_another_model(open_room, tmp_path):
    room = open_room(folder=old_folder(4, tmp_path / "old"))
    assert verify_log(room.log) == 12
    assert replay(Model(NEW_TOY), room.log, room.folder).from_pixels == 2
    sara, otto = (entry.study.id for entry in worklist(room, order="added").entries)

    signed = Tab(room, sara)
    assert signed.report["Impression"] == "Left effusion."
    assert signed.reading["answers"] == {"effusion": True, "cardiomegaly": True}

    unsigned = Tab(room, otto)
    assert unsigned.texts["impression"] == "Half a thought"
    assert unsigned.found == ["Meniscus"]
