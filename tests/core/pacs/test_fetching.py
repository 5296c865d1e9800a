"""Search, open and priors against Orthanc, by DICOMweb and by C-FIND and C-MOVE."""

from datetime import date
from subprocess import Popen

import numpy as np
import pytest
import sqlalchemy as sa
from hypothesis import given
from hypothesis import strategies as st
from pydicom import uid

from core.errors import HilumError
from core.pacs import remote, web
from core.pacs.fetching import Search
from core.store.pacs_tables import awaited_films, prior_searches
from core.store.schema import studies
from tests.support.films import write
from tests.support.pacs import PASSWORD, LinkedTab, dcmtk, dcmtk_command, free_port, linked
from tests.support.rooms import add_study, toy_film, worklist
from tests.support.servers import wait_until

ANN = {"PatientName": "Müller^Anna", "PatientID": "A-1", "PatientBirthDate": "19600102"}


def study(folder, number, day, views=1, **tags):
    tags = ANN | {"StudyInstanceUID": f"1.2.{number}", "StudyDate": day, "AccessionNumber": f"N{number}"} | tags
    return [toy_film(folder / f"{number}-{view}", **tags) for view in range(views)]


def found(link, **search):
    return [each.header.accession for each in link.fetching.search("ann", Search(**search)).studies]


def held(room):
    """By accession number: how many films, and whether it is there only as a prior."""
    rows = room.database.fetch(sa.select(studies.c.id, studies.c.prior_only))
    stored = [(room.archive.study(row.id), row.prior_only) for row in rows]
    return {each.header.accession: (len(each.held), prior_only) for each, prior_only in stored}


def exchanges(room):
    records = room.log.records(with_text=True)
    return [record for record in records if record["action"] in ("query", "retrieve")]


def test_a_reader_searches_by_name_id_accession_or_date(link, protocol, toy_room, orthanc, tmp_path):
    orthanc.add(
        *study(tmp_path, 1, "20240105"),
        *study(tmp_path, 2, "20240301"),
        *study(tmp_path, 3, "20240301", PatientName="O'Neil^Bo & Co", PatientID="B&2=3 #"),
        *study(tmp_path, 4, "20240302", Modality="CT", SOPClassUID=uid.CTImageStorage),
    )
    assert found(link, name="müll, an") == found(link, patient_id=" A-1") == ["N2", "N1"]
    assert found(link, name="o'neil") == found(link, patient_id="B&2=3 #") == found(link, accession="N3") == ["N3"]
    assert sorted(found(link, since=date(2024, 3, 1), until=date(2024, 3, 1))) == ["N2", "N3"]
    assert found(link, until=date(2024, 2, 1)) == ["N1"]
    assert found(link, patient_id="Müller") == found(link, name="Nobody") == []
    matches = link.fetching.search("ann", Search(since=date(2024, 3, 2)))
    assert (matches.studies, len(matches.others)) == ([], 1)
    logged = exchanges(toy_room)
    searches = {"dimse": 11, "web": 13}[protocol]  # Nobody is also asked for in capitals, and then without wildcards
    assert [(each["reader"], each["purpose"]) for each in logged] == [("ann", "search")] * searches
    assert (logged[1]["filtered"], logged[1]["count"], logged[1]["text"]["patient_id"]) == (["PatientID"], 3, "A-1")
    assert not any(secret in str(logged).casefold() for secret in ("müll", "neil", "nobody", PASSWORD))


def test_long_answers_are_paged_and_then_cut_short(link, orthanc, tmp_path, monkeypatch):
    orthanc.add(*(study(tmp_path, number, f"2024010{number}")[0] for number in range(1, 6)))
    monkeypatch.setattr(web, "PAGE_SIZE", 2)
    assert found(link, patient_id="A-1") == ["N5", "N4", "N3", "N2", "N1"]
    monkeypatch.setattr(remote, "MAX_MATCHES", 3)
    matches = link.fetching.search("ann", Search(patient_id="A-1"))
    assert (len(matches.studies), matches.cut_short) == (3, True)


def test_an_opened_study_brings_the_latest_chest_priors(link, toy_room, orthanc, tmp_path):
    raw = {"SOPClassUID": uid.DigitalXRayImageStorageForProcessing, "Modality": "DX"}
    untagged = ANN | {"StudyInstanceUID": "1.2.6", "StudyDate": "20230601", "AccessionNumber": "N6"}
    orthanc.add(
        *study(tmp_path, 9, "20250101"),
        *study(tmp_path, 1, "20240301", views=2),
        *study(tmp_path / "raw", 1, "20240301", **raw),
        write(tmp_path / "cut", PixelData=bytes(9000), **ANN, StudyInstanceUID="1.2.1", StudyDate="20240301"),
        *study(tmp_path, 2, "20240201", Modality="CT", SOPClassUID=uid.CTImageStorage),
        *study(tmp_path, 3, "20240101", BodyPartExamined="HAND"),
        *study(tmp_path, 4, "20231201", StudyDescription="XR left knee"),
        *study(tmp_path, 5, "20231101", views=2, StudyDescription="Chest and abdomen"),
        write(tmp_path / "blank", np.zeros((150, 150), np.uint8), **untagged),
        *study(tmp_path, 7, "20220101"),
        *study(tmp_path, 8, "20210101"),
        *study(tmp_path, 10, "20240228", PatientID="A-10"),
    )
    opened, refusals = link.fetching.open("ann", "1.2.1", "A-1")
    assert (held(toy_room), [cause[:15] for cause in refusals]) == ({"N1": (2, False)}, ["it is cut short"])
    assert link.fetching.work()
    assert not link.fetching.work()
    assert held(toy_room) == {"N1": (2, False), "N5": (2, True), "N6": (1, True), "N7": (1, True)}
    assert [entry.study.id for entry in worklist(toy_room).entries] == [opened]
    retrieved = [(each["reader"], each["count"]) for each in exchanges(toy_room) if each["action"] == "retrieve"]
    assert retrieved == [("ann", 2), ("hilum:pacs", 2), ("hilum:pacs", 1), ("hilum:pacs", 1)]
    imports = [record["reader"] for record in toy_room.log.records() if record["action"] == "import"]
    assert imports == ["ann"] * 2 + ["hilum:pacs"] * 4
    assert not toy_room.database.fetch(sa.select(awaited_films))

    # A prior becomes work when it is opened or pushed, and nothing is fetched twice.
    link.fetching.open("ann", "1.2.5", "A-1")
    assert len([each for each in exchanges(toy_room) if each["action"] == "retrieve"]) == 4
    orthanc.push(*orthanc.add(tmp_path / "7-0"))
    assert (held(toy_room)["N5"], held(toy_room)["N7"]) == ((2, False), (1, False))
    with pytest.raises(HilumError, match="no radiograph in that study"):
        link.fetching.open("ann", "1.2.2", "A-1")


def test_priors_are_never_another_patients(link, toy_room, orthanc, tmp_path):
    orthanc.add(*study(tmp_path, 2, "20200101", PatientName="Other^Person", PatientBirthDate="19700101"))
    orthanc.add(*study(tmp_path, 3, "20200101", PatientID="Anonymous"))
    for number, patient in enumerate(["A-1", "Anonymous", "A*"]):
        link.fetching.want_priors(add_study(toy_room, tmp_path / f"own{number}", **ANN | {"PatientID": patient}))
        assert link.fetching.work()
    assert len(toy_room.database.fetch(sa.select(studies))) == 3
    assert len(exchanges(toy_room)) == 1
    notes = sorted(row.note for row in toy_room.database.fetch(sa.select(prior_searches)))
    assert ["other patient details" in note for note in notes] == [False, False, True]


def test_a_move_may_be_delivered_to_another_server(open_room, location, orthanc, tmp_path):
    orthanc.add(*study(tmp_path, 1, "20240301"), *study(tmp_path, 2, "20230301"))
    room = open_room(location)
    with (
        linked(room, **orthanc.settings("dimse", port=0)) as asking,
        linked(open_room(location), **orthanc.settings("dimse")),
    ):
        asking.fetching.open("ann", "1.2.1", "A-1")
        assert asking.fetching.work()
    assert held(room) == {"N1": (1, False), "N2": (1, True)}


@pytest.mark.parametrize(
    ("search", "message"),
    [
        ({"name": " * "}, "Give a name"),
        ({"patient_id": "a\\b"}, "backslash"),
        ({"since": date(2024, 2, 1), "until": date(2024, 1, 1)}, "first date is after"),
    ],
)
def test_a_search_that_asks_nothing_sensible_is_refused(search, message):
    with pytest.raises(HilumError, match=message):
        Search(**search).filters()


@given(name=st.text(max_size=64), identifier=st.text(max_size=64))
def test_no_search_asks_for_everything_or_for_a_list(name, identifier):
    try:
        filters = Search(name=name, patient_id=identifier).filters()
    except HilumError:
        return
    assert filters
    assert all(value.strip("* ") and "\\" not in value for value in filters.values())


def test_dcmtks_archive_which_matches_case_and_knows_few_keys(toy_room, hilum, tmp_path):
    port, own_port = free_port(), free_port()
    (tmp_path / "archive").mkdir()
    (tmp_path / "settings").write_text(
        f"NetworkTCPPort = {port}\nMaxPDUSize = 16384\nMaxAssociations = 16\n"
        f"HostTable BEGIN\nhilum = (HILUM, localhost, {own_port})\nHostTable END\n"
        f"AETable BEGIN\nQR {tmp_path / 'archive'} RW (200, 10mb) hilum\nAETable END\n"
    )
    caller = ["-aet", "HILUM", "-aec", "QR", "127.0.0.1", port]
    paths = [study(tmp_path, number, f"202{number}0101", PatientName="DOE^JANE")[0] for number in (1, 2)]
    with Popen(dcmtk_command("dcmqrscp", "-c", tmp_path / "settings")) as archive:
        try:
            wait_until(lambda: dcmtk("storescu", *caller, *paths)[0] == 0)
            address = f"dicom://QR@127.0.0.1:{port}"
            assert hilum("pacs", "check", "--pacs", address, "--dicom-port", own_port)[0] == 0
            with linked(toy_room, pacs=address, port=own_port, send_reports=True) as link:
                assert found(link, name="doe j") == ["N2", "N1"]
                tab = LinkedTab(link, link.fetching.open("ann", "1.2.2", "A-1")[0])
                assert link.fetching.work()
                assert "error" not in tab.sign()
                assert link.outbox.work()
                assert tab.delivery["text"] == "Sent to the PACS."
        finally:
            archive.kill()
    assert held(toy_room) == {"N2": (1, False), "N1": (1, True)}
