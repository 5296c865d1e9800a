"""Signed reports reach Orthanc once, whatever happens on the way."""

from concurrent.futures import ThreadPoolExecutor

import pytest
import sqlalchemy as sa
from PIL import Image

from core.errors import Unavailable
from core.imaging.files import read_file
from core.pacs import outbox
from core.pacs.peer import PacsError
from core.reading.drafts import Draft
from core.store import pacs_tables
from tests.support.pacs import drain, free_port, linked
from tests.support.rooms import add_study, load, open_study, sign, toy_film


def received(link, orthanc, path):
    orthanc.add(toy_film(path, StudyInstanceUID=(study_uid := f"1.2.{ord(path.name)}")))
    return link.fetching.open("ann", study_uid, "")[0]


def states(room):
    return [row.state for row in room.database.fetch(sa.select(pacs_tables.outbox).order_by("seq"))]


def sends(room):
    return [record for record in room.log.records() if record["action"] == "send"]


def forget_that_it_was_sent(room):
    with room.database.writing() as connection:
        connection.execute(pacs_tables.outbox.update(), {"state": "waiting", "due": 0})


def test_a_report_and_its_addendum_are_stored_once_each(link, toy_room, orthanc, tmp_path):
    editor = sign(open_study(toy_room, received(link, orthanc, tmp_path / "a")))
    editor.add_addendum(Draft(text="Also a rib fracture."))
    assert (states(toy_room), orthanc.reports()) == (["waiting", "waiting"], [])
    drain(link.outbox)
    pdf, added_pdf, sr, added_sr = orthanc.reports()
    assert {each.StudyInstanceUID for each in (pdf, added_pdf, sr, added_sr)} == {"1.2.97"}
    assert len(orthanc.api.get("/studies").json()) == 1
    for first, second in ((pdf, added_pdf), (sr, added_sr)):
        (named,) = second.PredecessorDocumentsSequence[0].ReferencedSeriesSequence[0].ReferencedSOPSequence
        assert named.ReferencedSOPInstanceUID == first.SOPInstanceUID
    assert ["rib fracture" in each.to_json() for each in (sr, added_sr)] == [False, True]
    assert [(each["objects"], each["failure"]) for each in sends(toy_room)] == [
        ([sr.SOPInstanceUID, pdf.SOPInstanceUID], ""),
        ([added_sr.SOPInstanceUID, added_pdf.SOPInstanceUID], ""),
    ]
    forget_that_it_was_sent(toy_room)
    drain(link.outbox)
    assert (states(toy_room), len(orthanc.reports())) == (["done", "done"], 4)


def test_it_waits_through_an_outage_and_wrong_credentials_and_restarts(open_room, orthanc, protocol, tmp_path):
    settings = orthanc.settings(protocol, send_reports=True)
    with linked(room := open_room(), **settings) as link:
        editor = sign(open_study(room, received(link, orthanc, tmp_path / "a")))
        editor.add_addendum(Draft(text="More."))
    stopped = {"web": "http://127.0.0.1:{}", "dimse": "dicom://ORTHANC@127.0.0.1:{}"}[protocol].format(free_port())
    wrong = {"credentials": None} if protocol == "web" else {"pacs": orthanc.dimse.replace("ORTHANC", "OTHER")}
    for change, state in (
        ({"pacs": stopped}, "waiting"),
        ({"pacs": stopped}, "waiting"),
        (wrong, "failed"),
        ({}, "done"),
    ):
        with linked(room := open_room(), **settings | change) as link:
            link.outbox.jobs.resume()
            drain(link.outbox)
        assert states(room) == [state, "done" if state == "done" else "waiting"]
    assert len(orthanc.reports()) == 4
    assert [bool(each["failure"]) for each in sends(room)] == [True, True, False, False]


def test_servers_that_share_a_database_send_each_report_once(open_room, location, orthanc, tmp_path):
    settings = orthanc.settings("web", send_reports=True, port=None)
    with linked(room := open_room(location), **settings) as first, linked(open_room(location), **settings) as second:
        for name in "abc":
            sign(open_study(room, received(first, orthanc, tmp_path / name)))
        with ThreadPoolExecutor(4) as pool:
            list(pool.map(drain, [first.outbox, second.outbox] * 2))
    rows = room.database.fetch(sa.select(pacs_tables.outbox))
    assert [(row.state, row.attempts) for row in rows] == [("done", 1)] * 3
    assert (len(orthanc.reports()), len(sends(room))) == (6, 3)


def test_nothing_is_queued_unless_the_site_sends(toy_room, orthanc, tmp_path):
    with linked(toy_room, **orthanc.settings("web")) as link:
        sign(open_study(toy_room, received(link, orthanc, tmp_path / "a")))
    assert (link.outbox, states(toy_room)) == (None, [])


def test_a_study_from_files_is_sent_only_if_the_pacs_holds_it_or_the_reader_insists(link, toy_room, orthanc, tmp_path):
    orthanc.add(
        known := toy_film(tmp_path / "known"), toy_film(tmp_path / "x", StudyInstanceUID="1.2.3", PatientID="X")
    )
    Image.fromarray(read_file(known).levels.astype("uint8")).save(tmp_path / "loose.png")
    ids = [load(toy_room, known).studies[0].id, load(toy_room, tmp_path / "loose.png").studies[0].id]
    ids += [
        add_study(toy_room, tmp_path / "same uid", StudyInstanceUID="1.2.3"),
        add_study(toy_room, tmp_path / "disc"),
    ]
    *_, same_uid, disc = [sign(open_study(toy_room, each)) for each in ids]
    drain(link.outbox)
    assert (states(toy_room), len(orthanc.reports())) == (["done", "withheld", "withheld"], 2)
    with toy_room.database.writing() as connection:
        assert outbox.count_unsent(connection) == {"withheld": 2}
        for editor in (same_uid, disc):
            outbox.send_again(connection, editor.reading.id, insist=True)
    drain(link.outbox)
    assert (states(toy_room), len(orthanc.reports())) == (["done", "withheld", "done"], 4)


def test_a_pacs_that_refuses_what_it_holds_has_still_got_it(link, toy_room, orthanc, tmp_path, monkeypatch):
    def refuse(_):
        raise PacsError("The PACS refused the request (HTTP 409).")

    sign(open_study(toy_room, received(link, orthanc, tmp_path / "a")))
    drain(link.outbox)
    forget_that_it_was_sent(toy_room)
    sign(open_study(toy_room, received(link, orthanc, tmp_path / "b")))
    monkeypatch.setattr(link.outbox._remote.peer, "store", refuse)
    drain(link.outbox)
    assert states(toy_room) == ["done", "failed"]


def test_the_signature_and_its_place_in_the_outbox_stand_or_fall_together(toy_room, orthanc, tmp_path):
    def fail(*_):
        raise Unavailable("The disk is full.")

    with linked(toy_room, **orthanc.settings("web", send_reports=True)) as link:
        editor = open_study(toy_room, received(link, orthanc, tmp_path / "a"))
        toy_room.when_signed.append(fail)
        with pytest.raises(Unavailable):
            sign(editor)
    assert (states(toy_room), toy_room.archive.study(editor.study.id).signed) == ([], False)
