"""Ways in which archives differ. Orthanc shows those that it has a setting for, and stand-ins the rest."""

import json
import math
import time
from contextlib import contextmanager
from datetime import date, timedelta

import httpx
import pytest
import sqlalchemy as sa
from pydicom import uid
from pynetdicom import AE, evt

from core.pacs import web
from core.pacs.fetching import Search
from core.pacs.settings import Credentials
from core.store.pacs_tables import outbox
from tests.support.needs import shared
from tests.support.pacs import LinkedTab, Orthanc, dcmtk, drain, free_port, linked, standing_in
from tests.support.rooms import remove, toy_film, worklist

ANNA = {"PatientName": "MULLER^ANNA", "PatientID": "A-1", "PatientBirthDate": "19600102"}


def add(orthanc, folder, number, **tags):
    tags = ANNA | {"StudyInstanceUID": f"1.2.{number}", "StudyDate": f"{2000 + number}0101"} | tags
    return orthanc.add(toy_film(folder / f"{number}-{len(list(folder.iterdir()))}", **tags))[0]


def work(room):
    return sorted(entry.study.header.study_uid for entry in worklist(room).entries)


def without(request, *parameters):
    for name in parameters:
        request.url = request.url.copy_remove_param(name)
    request.url = httpx.URL(str(request.url).replace("%2A", "*"))  # Debian's Orthanc decodes no escapes
    return request


@contextmanager
def linked_to(room, orthanc, behave):
    with standing_in(orthanc, behave) as url, linked(room, pacs=url, send_reports=True) as link:
        yield link


def report_of(link, study_uid="1.2.1"):
    tab = LinkedTab(link, link.fetching.open("ann", study_uid, "")[0])
    assert "error" not in tab.sign()
    drain(link.outbox)
    return tab


@pytest.fixture(scope="module")
def unusual(tmp_path_factory):
    settings = {"SynchronousCMove": False, "DefaultEncoding": "Latin1", "LimitFindResults": 4}
    with Orthanc(tmp_path_factory.mktemp("unusual"), **settings) as orthanc:
        yield orthanc


def test_orthanc_that_delivers_after_its_answer_and_caps_its_matches(toy_room, unusual, tmp_path):
    for number in range(1, 4):
        add(unusual, tmp_path, number)
    with linked(toy_room, **unusual.settings("dimse")) as link:
        study, _ = link.fetching.open("ann", "1.2.3", "A-1")
        drain(link.fetching)
        assert work(toy_room) == ["1.2.3"]
        assert len(LinkedTab(link, study).reading["priors"]) == 2
        for number in range(4, 7):
            add(unusual, tmp_path, number)
        found = link.fetching.search("ann", Search(patient_id="A-1"))
    assert (len(found.studies), found.cut_short) == (4, True)


@pytest.mark.parametrize("folder", ["prior_with_issuer", "prior_described_in_french", "prior_greek_name"])
def test_odd_priors_are_found_in_an_orthanc_that_answers_in_latin_1(toy_room, unusual, protocol, folder):
    _, current = unusual.add(*sorted(shared("odd_studies", folder).glob("*.dcm")))
    with linked(toy_room, **unusual.settings(protocol)) as link:
        unusual.push(current)
        drain(link.fetching)
        tab = LinkedTab(link, worklist(toy_room).entries[0].study.id)
        assert len(tab.reading["priors"]) == 1
        assert tab.do("pacs_status")["priors"] is None
        assert tab.notices == []


def test_orthanc_sends_a_whole_study_past_what_is_no_image(link, orthanc, tmp_path):
    for kind in (uid.GrayscaleSoftcopyPresentationStateStorage, uid.XRayRadiationDoseSRStorage):
        other = add(orthanc, tmp_path, 1, SOPClassUID=kind, Rows=None, Columns=None, PixelData=None)
        orthanc.push(other, add(orthanc, tmp_path, 1))
    assert [len(entry.study.held) for entry in worklist(link.room).entries] == [2]


@pytest.mark.parametrize("status", [404, 500])
def test_a_film_that_cannot_be_retrieved_blocks_no_other_film_or_prior(toy_room, orthanc, tmp_path, status):
    def with_lost_files(request, forward):
        return httpx.Response(status) if "/instances/1.9." in request.url.path else forward(request)

    for number in (2, 3):
        add(orthanc, tmp_path, number, SOPInstanceUID=f"1.9.{number}")
    for number in (1, 3):
        add(orthanc, tmp_path, number)
    with linked_to(toy_room, orthanc, with_lost_files) as link:
        tab = LinkedTab(link, link.fetching.open("ann", "1.2.3", "A-1")[0])
        drain(link.fetching)
    assert [prior["date"] for prior in tab.do("sync")["reading"]["priors"]] == ["2001-01-01"]
    assert "An image of this study was left out: the PACS did not give it." in tab.said
    assert tab.do("pacs_status")["priors"]["text"].startswith("Some earlier films were not fetched.")


def test_none_found_is_not_said_beside_a_prior(link, orthanc, tmp_path):
    orthanc.push(add(orthanc, tmp_path, 2))
    drain(link.fetching)
    tab = LinkedTab(link, worklist(link.room).entries[0].study.id)
    assert tab.do("pacs_status")["priors"]["text"].startswith("No earlier chest")
    orthanc.push(add(orthanc, tmp_path, 1))
    assert tab.do("pacs_status")["priors"] is None


@pytest.mark.parametrize("days", [2, math.inf])
def test_catching_up_fetches_what_is_new_once_and_nothing_from_before(toy_room, orthanc, protocol, tmp_path, days):
    today, last_week = (f"{date.today() - timedelta(days=ago):%Y%m%d}" for ago in (0, 7))
    add(orthanc, tmp_path, 1, StudyDate=today)
    with linked(toy_room, **orthanc.settings(protocol, catch_up_days=days)) as link:
        link.catch_up.run()
        orthanc.push(add(orthanc, tmp_path, 2, StudyDate=today), add(orthanc, tmp_path, 3, StudyDate=today))
        remove(toy_room, worklist(toy_room).entries[1].study.id)
    add(orthanc, tmp_path, 2, StudyDate=today)
    add(orthanc, tmp_path, 4, StudyDate=today)
    add(orthanc, tmp_path, 5, StudyDate=today, StudyDescription="XR knee")
    add(orthanc, tmp_path, 6, StudyDate=last_week)
    with linked(toy_room, **orthanc.settings(protocol, catch_up_days=days)) as link:
        for _ in range(2):
            link.catch_up.run()
            drain(link.reconciler)
    assert work(toy_room) == ["1.2.2", "1.2.4"] + ["1.2.6"] * (days > 7)
    assert len(worklist(toy_room).entries[0].study.held) == 2


@pytest.mark.parametrize("name", ["muller anna", "mull"])
def test_a_store_without_wildcards_is_asked_exactly_and_fuzzily(toy_room, orthanc, tmp_path, name):
    def as_microsoft_documents(request, forward):
        asked = request.url.params["PatientName"]
        if request.url.params.get("fuzzymatching") == "true":
            asked = f"{asked.replace(' ', '*')}*"
        elif "*" in asked or asked.upper() != "MULLER^ANNA":
            return httpx.Response(204)
        request.url = request.url.copy_set_param("PatientName", asked.replace("^", "*"))
        return forward(without(request, "fuzzymatching"))

    add(orthanc, tmp_path, 1)
    with linked_to(toy_room, orthanc, as_microsoft_documents) as link:
        assert len(link.fetching.search("ann", Search(name=name)).studies) == 1


def test_a_server_that_ignores_the_offset_is_said_to_have_more(toy_room, orthanc, tmp_path, monkeypatch):
    monkeypatch.setattr(web, "PAGE_SIZE", 10)
    for number in range(1, 13):
        add(orthanc, tmp_path, number)
    with linked_to(toy_room, orthanc, lambda request, forward: forward(without(request, "offset"))) as link:
        found = LinkedTab(link).do("pacs_search", patient_id="A-1")
    assert found["note"] == "10 studies. There may be more, perhaps newer ones. Narrow the search."


@pytest.mark.parametrize("search", [{"name": "other"}, {"patient_id": "B"}, {"since": date(2002, 1, 1)}])
def test_a_server_that_ignores_filters_does_not_list_everything(toy_room, orthanc, tmp_path, search):
    add(orthanc, tmp_path, 1)
    add(orthanc, tmp_path, 2, PatientName="Other^One", PatientID="B")
    filters = ("PatientName", "PatientID", "StudyDate", "StudyInstanceUID")
    with linked_to(toy_room, orthanc, lambda request, forward: forward(without(request, *filters))) as link:
        assert [each.header.study_uid for each in link.fetching.search("ann", Search(**search)).studies] == ["1.2.2"]
        assert report_of(link).delivery["state"] == "sent"


@pytest.mark.parametrize("receipt", ["application/dicom+json", "application/dicom+xml"])
def test_a_406_for_any_transfer_syntax_and_a_receipt_with_a_charset(toy_room, orthanc, tmp_path, receipt):
    def fussy(request, forward):
        if "transfer-syntax=*" in request.headers["accept"].replace('"', ""):
            return httpx.Response(406)
        if request.method == "GET":
            return forward(request)
        request.headers["accept"] = receipt
        return httpx.Response(
            200, content=forward(request).content, headers={"content-type": f"{receipt}; charset=utf-8"}
        )

    add(orthanc, tmp_path, 1)
    with linked_to(toy_room, orthanc, fussy) as link:
        assert report_of(link).delivery["text"] == "Sent to the PACS."
    assert [each["failure"] for each in toy_room.log.records() if each["action"] == "send"] == [""]


def failed(reason):
    receipt = {"00081198": {"vr": "SQ", "Value": [{"00081197": {"vr": "US", "Value": [reason]}}]}}
    return httpx.Response(409, content=json.dumps(receipt), headers={"content-type": "application/dicom+json"})


@pytest.mark.parametrize(
    ("reply", "state", "wait"),
    [
        (failed(0xA700), "waiting", 0),
        (failed(0xC000), "failed", 0),
        (httpx.Response(429, headers={"retry-after": "600"}), "waiting", 600),
    ],
)
def test_a_store_that_is_out_of_resources_is_tried_again_when_it_says(toy_room, orthanc, tmp_path, reply, state, wait):
    add(orthanc, tmp_path, 1)
    with linked_to(
        toy_room, orthanc, lambda asked, forward: reply if asked.method == "POST" else forward(asked)
    ) as link:
        assert report_of(link).delivery["state"] == state
    (job,) = toy_room.database.fetch(sa.select(outbox))
    assert job.due - time.time() == pytest.approx(wait, abs=60)


def test_a_dicomweb_store_that_takes_no_sr_gets_the_pdf(toy_room, orthanc, tmp_path):
    def without_sr(request, forward):
        return failed(0x0122) if uid.ComprehensiveSRStorage.encode() in request.content else forward(request)

    add(orthanc, tmp_path, 1)
    with linked_to(toy_room, orthanc, without_sr) as link:
        assert report_of(link).delivery["text"] == "Sent to the PACS. The PACS took only the PDF."


def test_a_dicom_store_that_takes_only_pdfs_and_no_queries(toy_room, hilum, tmp_path):
    store, stored, port = AE("STORE"), [], free_port()
    for service in (uid.EncapsulatedPDFStorage, "1.2.840.10008.1.1"):
        store.add_supported_context(service)
    keep = (evt.EVT_C_STORE, lambda event: stored.append(event.dataset.Modality) or 0)
    store.start_server(("127.0.0.1", port), block=False, evt_handlers=[keep])
    address = f"dicom://STORE@127.0.0.1:{port}"
    try:
        code, said, _ = hilum("pacs", "check", "--pacs", address)
        assert code == 1
        assert "serve with --pacs-no-queries" in said
        assert "It takes only the PDF" in said
        assert hilum("pacs", "check", "--pacs", address, "--pacs-no-queries")[0] == 0
        with linked(toy_room, pacs=address, port=0, queries=False, send_reports=True) as link:
            dcmtk("storescu", "127.0.0.1", link.port, toy_film(tmp_path / "a"))
            LinkedTab(link, worklist(toy_room).entries[0].study.id).sign()
            drain(link.outbox)
    finally:
        store.shutdown()
    assert stored == ["DOC"]


def test_the_check_passes_on_orthanc_stores_nothing_and_names_nobody(hilum, orthanc, protocol, tmp_path):
    add(orthanc, tmp_path, 1)
    reach = ["--pacs-credentials", orthanc.credentials] if protocol == "web" else ["--dicom-port", orthanc.hilum_port]
    code, said, _ = hilum("pacs", "check", "--pacs", getattr(orthanc, protocol), *reach)
    assert [line.split()[1] for line in said.splitlines()] == ["ok"] * (5 if protocol == "web" else 6)
    assert code == 0
    assert "MULLER" not in said
    assert len(orthanc.find("Instance")) == 1
    code, said, _ = hilum("pacs", "check", "--pacs", getattr(orthanc, protocol))
    assert code == 1
    assert ("credentials" if protocol == "web" else "Give --dicom-port") in said


@pytest.mark.parametrize("password", ["!abc", "&abc", "#abc", "*abc", "%a b", "@abc", "[abc", "|abc", "!", "a#b", "é!"])
@pytest.mark.parametrize(
    "layout", ["user: u\npassword: {}\n", "password:   {} \r\nuser: u", "user: u\npassword: '{}' # a"]
)
def test_a_password_is_taken_as_it_is_typed(tmp_path, layout, password):
    (tmp_path / "login").write_bytes(layout.format(password).encode())
    assert Credentials.load(tmp_path / "login").password.get_secret_value() == password
