"""The worked example of docs/pacs.md, with its ports changed."""

import json
import re

from core.pacs.settings import parse_catch_up
from tests.support.needs import ROOT
from tests.support.pacs import Orthanc, linked
from tests.support.rooms import open_study, sign, toy_film, worklist
from tests.support.servers import wait_until


def test_the_worked_example(toy_room, tmp_path):
    manual = (ROOT / "docs" / "pacs.md").read_text()
    blocks = dict(re.findall(r"```(json|lua)\n(.*?)```", manual, re.DOTALL))
    (days,) = re.findall(r"hilum serve .*8042.* --catch-up (\w+)", manual)
    (tmp_path / "route.lua").write_text(blocks["lua"])
    own = ("HttpPort", "DicomPort", "DicomModalities", "RegisteredUsers")
    configuration = {name: value for name, value in json.loads(blocks["json"]).items() if name not in own}
    with Orthanc(tmp_path, **configuration) as orthanc:
        settings = orthanc.settings("web", send_reports=True, catch_up_days=parse_catch_up(days))
        with linked(toy_room, **settings) as link:
            link.catch_up.work()
            orthanc.add(toy_film(tmp_path / "chest.dcm"))
            (entry,) = wait_until(lambda: worklist(toy_room).entries)
            sign(open_study(toy_room, entry.study.id))
            assert link.outbox.work()
            assert [each.Modality for each in orthanc.reports()] == ["DOC", "SR"]

        orthanc.add(toy_film(tmp_path / "while Hilum is down.dcm"))
        with linked(toy_room, **settings | {"port": None}) as link:  # so that the route cannot bring it after all
            link.catch_up.work()
    assert len(worklist(toy_room).entries) == 2
