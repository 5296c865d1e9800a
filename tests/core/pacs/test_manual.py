"""The worked example of docs/pacs.md, with its ports changed."""

import json
import re

from tests.support.needs import ROOT
from tests.support.pacs import Orthanc, eventually, linked
from tests.support.rooms import open_study, sign, toy_film, worklist


def test_the_worked_example(toy_room, tmp_path):
    blocks = dict(re.findall(r"```(json|lua)\n(.*?)```", (ROOT / "docs" / "pacs.md").read_text(), re.DOTALL))
    (tmp_path / "route.lua").write_text(blocks["lua"])
    own = ("HttpPort", "DicomPort", "DicomModalities", "RegisteredUsers")
    configuration = {name: value for name, value in json.loads(blocks["json"]).items() if name not in own}
    with (
        Orthanc(tmp_path, **configuration) as orthanc,
        linked(toy_room, **orthanc.settings("web", send_reports=True)) as link,
    ):
        orthanc.add(toy_film(tmp_path / "chest.dcm"))
        (entry,) = eventually(lambda: worklist(toy_room).entries)
        sign(open_study(toy_room, entry.study.id))
        assert link.outbox.work()
        assert [each.Modality for each in orthanc.reports()] == ["DOC", "SR"]
