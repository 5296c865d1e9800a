"""dcmtk's echoscu and storescu against Hilum's DICOM port."""

import errno
import re
import shutil
import socket
import tracemalloc
from concurrent.futures import ThreadPoolExecutor
from subprocess import PIPE, Popen

import imagecodecs
import numpy as np
import pydicom
import pytest
from PIL import Image
from pydicom import uid
from pydicom.encaps import encapsulate
from pynetdicom import AE, build_context

from core.errors import HilumError
from core.imaging import limits
from core.imaging.files import read_file
from core.imaging.pixel_data import TRANSFER_SYNTAXES
from core.pacs.arrivals import Arrivals, Errand, Purpose
from core.pacs.link import PacsLink
from core.pacs.settings import AllowedCaller, PacsSettings
from core.store import films as film_files
from tests.support.films import chest, convert, save, write
from tests.support.needs import shared
from tests.support.pacs import dcmtk, dcmtk_command, linked
from tests.support.rooms import TOY, stored_files, toy_film, worklist
from tests.support.servers import HILUM


@pytest.fixture
def port(toy_room):
    with linked(toy_room, port=0) as link:
        yield link.port


def store(port, *arguments):
    """The status of each file, as storescu names it."""
    _, output = dcmtk("storescu", "-d", "--no-halt", "-aet", "XRAY1", "127.0.0.1", port, *arguments)
    return [line.split(": ", 2)[2][:6] for line in output.splitlines() if "DIMSE Status" in line]


def films_by_patient(room):
    return {entry.study.label: len(entry.study.held) for entry in worklist(room).entries}


def events(room, action):
    return [record for record in room.log.records() if record["action"] == action]


def test_films_come_apart_in_any_order_and_twice(toy_room, port, tmp_path):
    one, other = ({"StudyInstanceUID": f"1.2.{n}", "PatientName": f"P{n}", "PatientID": f"ID{n}"} for n in (1, 2))
    a, b, c = toy_film(tmp_path / "a", **one), toy_film(tmp_path / "b", **one), toy_film(tmp_path / "c", **other)
    assert dcmtk("echoscu", "127.0.0.1", port)[0] == 0
    assert store(port, b) + store(port, c, b) + store(port, a) == ["0x0000"] * 4
    assert store(port, "--propose-implicit", a) == ["0x0000"]
    assert films_by_patient(toy_room) == {"P1": 2, "P2": 1}
    assert [record["reader"] for record in events(toy_room, "import")] == ["dicom:XRAY1"] * 3
    while toy_room.triage.work():
        pass
    assert all(entry.triage for entry in worklist(toy_room).entries)
    assert store(port, toy_film(tmp_path / "d", **one | {"PatientID": "someone else"})) == ["0xc002"]
    assert films_by_patient(toy_room) == {"P1": 2, "P2": 1}


def test_a_film_that_is_pushed_while_it_is_fetched_as_a_prior_is_still_work(toy_room, port, tmp_path):
    film = toy_film(tmp_path / "a", SOPInstanceUID="1.2.3")
    with Arrivals(toy_room, wants_priors=False).awaiting("1.2.3", Errand("ann", Purpose.PRIORS)) as arrived:
        assert (store(port, film), films_by_patient(toy_room)) == (["0x0000"], {})
        assert store(port, film) == ["0x0000"]
        assert [entry.study.id for entry in worklist(toy_room).entries] == [arrived().study]


def test_senders_at_once_lose_nothing(open_room, location, tmp_path):
    room = open_room(location)
    paths = [toy_film(tmp_path / f"{n}", StudyInstanceUID="1.2.3") for n in range(4)]
    with linked(room, port=0) as first, linked(open_room(location), port=0) as second, ThreadPoolExecutor(8) as pool:
        statuses = pool.map(store, [first.port] * 4 + [second.port] * 4, paths + paths)
        assert list(statuses) == [["0x0000"]] * 8
    assert list(films_by_patient(room).values()) == [4]


def test_every_transfer_syntax_that_is_decoded_is_received_as_it_is(toy_room, port, tmp_path):
    small = chest()[::3, ::3].copy()
    commands = [
        "dcmconv +te", "dcmconv +ti", "dcmconv +tb", "dcmconv +td", "dcmcrle", "dcmcjpeg", "dcmcjpeg +el",
        "dcmcjpeg +eb", "dcmcjpeg +ee", "dcmcjpeg +es", "dcmcjpeg +ep", "dcmcjpls", "dcmcjpls +en",
    ]  # fmt: skip
    paths = [convert(write(tmp_path / f"{n}", small), command) for n, command in enumerate(commands)]
    for syntax in (uid.JPEG2000Lossless, uid.JPEG2000, uid.HTJ2KLossless, uid.HTJ2KLosslessRPCL, uid.HTJ2K):
        data = pydicom.dcmread(write(tmp_path / syntax, small))
        encode = imagecodecs.htj2k_encode if "High" in syntax.name else imagecodecs.jpeg2k_encode
        data.PixelData, data.file_meta.TransferSyntaxUID = encapsulate([bytes(encode(small))]), syntax
        data["PixelData"].VR = "OB"
        paths.append(save(tmp_path / syntax, data))
    sent = {pydicom.dcmread(path).file_meta.TransferSyntaxUID: path for path in paths}
    assert sorted(sent) == sorted(TRANSFER_SYNTAXES)
    # storescu 3.6 knows no HTJ2K, and would turn some of the others into the default.
    contexts = [build_context(uid.ComputedRadiographyImageStorage, syntax) for syntax in sent]
    association = AE().associate("127.0.0.1", port, contexts)
    assert [association.send_c_store(path).Status for path in paths] == [0] * len(paths)
    association.release()
    stored = [toy_room.archive.files.path(entry.study.hashes[0]) for entry in worklist(toy_room).entries]
    assert len(stored) == len(paths)
    for path in stored:
        original = sent.pop(pydicom.dcmread(path).file_meta.TransferSyntaxUID)
        assert np.array_equal(read_file(path).levels, read_file(original).levels)


def test_storescu_sends_compressed_films(toy_room, port, tmp_path):
    for option, command in {"-xs": "dcmcjpeg", "-xt": "dcmcjpls", "-xr": "dcmcrle", "-xd": "dcmconv +td"}.items():
        assert store(port, option, convert(toy_film(tmp_path / option), command)) == ["0x0000"]
    assert len(worklist(toy_room).entries) == 4


def test_other_objects_are_declined_and_leave_nothing(toy_room, port, tmp_path):
    capture, raw = uid.SecondaryCaptureImageStorage, uid.DigitalXRayImageStorageForProcessing
    code, output = dcmtk("storescu", "127.0.0.1", port, toy_film(tmp_path / "a", SOPClassUID=uid.CTImageStorage))
    assert code and "No presentation context" in output
    for kind in (uid.GrayscaleSoftcopyPresentationStateStorage, raw):
        assert store(port, toy_film(tmp_path / "a", SOPClassUID=kind)) == ["0xb006"]
    assert store(
        port,
        toy_film(tmp_path / "ct", SOPClassUID=capture, Modality="CT"),
        toy_film(tmp_path / "dog", PatientSpeciesDescription="Canis"),
        toy_film(tmp_path / "cut", PixelData=bytes(100)),
    ) == ["0xc001"] * 2 + ["0xc000"]
    assert (stored_files(toy_room), len(events(toy_room, "refuse"))) == ([], 3)
    assert "Testname" not in str(list(toy_room.log.records(with_text=True)))


def test_the_pixels_decide_on_a_capture_or_a_film_tagged_as_another_part(room, tmp_path):
    capture = {"SOPClassUID": uid.SecondaryCaptureImageStorage, "Modality": "OT"}
    form = np.full((400, 300), 255, np.uint8)
    form[20:380:20, 20:280] = 0
    limb = np.asarray(Image.open(shared("outside", "images", "limbs_17778479.jpg")).convert("L"))
    chests = write(tmp_path / "scanned", **capture), write(tmp_path / "mistagged", BodyPartExamined="ABDOMEN")
    others = write(tmp_path / "form", form, **capture), write(tmp_path / "hand", limb, BodyPartExamined="HAND")
    with linked(room, port=0) as link:
        assert store(link.port, *chests, *others) == ["0x0000"] * 2 + ["0xc001"] * 2
    assert len(stored_files(room)) == 2


def test_every_film_that_the_command_acknowledged_outlives_a_kill(open_room, tmp_path):
    paths, acknowledged = [toy_film(tmp_path / f"P{n}", PatientID=f"P{n}") for n in range(60)], 0
    options = ["--dicom-port", "0", "--ae-title", "WARD_7", "--port", "0", "--no-browser", "--model", TOY]
    with Popen([*HILUM, "serve", *options, "--data-dir", tmp_path / "data"], stderr=PIPE, text=True) as server:
        try:
            port = re.fullmatch(r"Receiving DICOM as WARD_7 on 127.0.0.1 port (\d+)\.\n", server.stderr.readline())[1]
            with Popen(dcmtk_command("storescu", "-v", "127.0.0.1", port, *paths), stderr=PIPE, text=True) as sender:
                for line in sender.stderr:
                    acknowledged += "Received Store Response (Success)" in line
                    if acknowledged == 8:
                        server.kill()
        finally:
            server.kill()
    room = open_room()
    stored = {
        study.header.patient_id: study
        for study in map(room.archive.study, (each["study"] for each in events(room, "import")))
    }
    assert acknowledged >= 8
    for path in paths[:acknowledged]:
        assert np.array_equal(room.archive.radiograph(stored[path.name].hashes[0]).levels, read_file(path).levels)
    assert {name[:64] for name in stored_files(room)} == {study.hashes[0] for study in stored.values()}


def test_an_oversized_object_is_refused_without_being_held(toy_room, port, tmp_path, monkeypatch):
    huge, small = write(tmp_path / "huge", np.zeros((4000, 4000), np.uint16)), toy_film(tmp_path / "small")
    monkeypatch.setattr(limits, "MAX_FILE_BYTES", 2**20)
    tracemalloc.start()
    try:
        assert store(port, huge, small) == ["0xc003", "0x0000"]
        assert tracemalloc.get_traced_memory()[1] < huge.stat().st_size / 2
    finally:
        tracemalloc.stop()
    assert len(stored_files(toy_room)) == 1


def test_a_full_disk_is_never_success(toy_room, port, tmp_path, monkeypatch):
    def full(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    film = toy_film(tmp_path / "a")
    with monkeypatch.context() as patch:
        patch.setattr(film_files, "sync_folder", full)
        assert store(port, film) == ["0xa700"]
    with monkeypatch.context() as patch:
        nearly = shutil.disk_usage(tmp_path)._replace(free=2**20)
        patch.setattr(shutil, "disk_usage", lambda _: nearly)
        assert store(port, film) == ["0xa700"]
        assert "Echo Response (Success)" not in dcmtk("echoscu", "-v", "127.0.0.1", port)[1]
    assert "Echo Response (Success)" in dcmtk("echoscu", "-v", "127.0.0.1", port)[1]
    assert (stored_files(toy_room), events(toy_room, "import")) == ([], [])
    assert store(port, film) == ["0x0000"]


def test_only_named_callers_are_let_in(toy_room):
    callers = tuple(map(AllowedCaller.parse, ["PACS@127.0.0.0/8", "XRAY@localhost", "FAR@192.0.2.1"]))
    with linked(toy_room, port=0, host="127.0.0.1", callers=callers) as link:

        def echo(calling, called="HILUM"):
            return dcmtk("echoscu", "-aet", calling, "-aec", called, "127.0.0.1", link.port)

        assert echo("PACS")[0] == echo("XRAY")[0] == 0
        assert "Calling AE Title Not Recognized" in echo("OTHER")[1]
        assert "Calling AE Title Not Recognized" in echo("FAR")[1]
        assert "Called AE Title Not Recognized" in echo("PACS", "OTHER")[1]
    with linked(toy_room, port=0, host="127.0.0.1", callers=callers[2:]) as link:
        assert dcmtk("echoscu", "-aet", "FAR", "-aec", "HILUM", "127.0.0.1", link.port)[0]


def test_tls_with_callers_certificates(toy_room, tls, tmp_path):
    ca, certificate, key = tls
    with (
        linked(toy_room, port=0, certificate=certificate, key=key, callers_ca=ca) as link,
        socket.create_connection(("127.0.0.1", link.port)),  # a caller that says nothing holds up no other
    ):
        assert store(link.port, toy_film(tmp_path / "plain")) == []
        assert store(link.port, "+tla", "+cf", ca, toy_film(tmp_path / "anonymous")) == []
        assert store(link.port, "+tls", key, certificate, "+cf", ca, toy_film(tmp_path / "known")) == ["0x0000"]
    assert len(worklist(toy_room).entries) == 1


def test_a_port_in_use_and_a_demo_are_refused(open_room, port, tmp_path):
    with pytest.raises(HilumError, match=f"Cannot listen for DICOM on 127.0.0.1 port {port}"):
        PacsLink(open_room(), PacsSettings(port=port)).start()
    with pytest.raises(HilumError, match="A demo is never connected"):
        PacsLink(open_room(folder=tmp_path / "demo", demo=True), PacsSettings(port=0))
