"""The demo's Open-i studies, fetched from a mirror on loopback. No test contacts the publisher."""

import io
import shutil
import socket
import tempfile
import threading
from contextlib import closing

import pydicom
import pytest

from app.server.demo import DemoRoom
from app.server.demo_cases import NUMBERS, CaseCache, cases_in
from app.server.site import packaged_chest
from core.errors import HilumError
from core.inference.triage import Tier
from core.model.model import Model
from core.reports.report import load_report
from core.reports.sr import render_sr
from core.studies.cases import cases_of
from core.training.data.sources import read_case_manifest
from tests.support.case_sets import labelled, write_manifest
from tests.support.needs import shared
from tests.support.openi_mirror import REPORTS, openi_mirror, studies
from tests.support.rooms import TOY, load, open_study, sign, toy_film
from tests.support.servers import Client, serving
from tests.support.tabs import Tab


@pytest.fixture(autouse=True)
def mirror(tmp_path):
    with openi_mirror(tmp_path / "cache") as running:
        yield running


@pytest.fixture
def cache(tmp_path):
    return tmp_path / "cache" / "demo"


def finish_fetch():
    for thread in threading.enumerate():
        if thread.name == "demo fetch":
            thread.join()


def fetch(demo):
    demo.start_fetch()
    finish_fetch()
    return list(demo.fetch.problems)


def shown(demo):
    """By title."""
    with demo.room.database.reading() as connection:
        return {demo.room.archive.study(case.study).label: case for case in cases_of(connection, "Demo")}


def labels(demo):
    return sorted(shown(demo))


def test_the_story_is_true_of_the_served_model(model, mirror):
    """It holds for any good model, since the story is chosen from that model's results."""
    with closing(DemoRoom(model, None, mirror.url)) as demo:
        assert mirror.asked == []
        assert fetch(demo) == []
        assert demo.missing == []
        archive, cases, story = demo.room.archive, shown(demo), demo.story()
        keys, rows = {case.study: case.key for case in cases.values()}, Tab(demo.room).rows(case_set="Demo")

        caught = Tab(demo.room, story.catch.study).reading["result"]
        assert story.catch.diagnosis in caught["outcome"]["flags"]
        assert keys[story.catch.study].diagnoses[story.catch.diagnosis]

        tab, taught, moved = Tab(demo.room, story.lesson.study), story.lesson.sign, story.lesson.diagnosis
        before = tab.reading["result"]["outcome"]["diagnoses"][moved]
        tab.do("edit", concept=taught, setting="present")
        assert tab.reading["result"]["outcome"]["diagnoses"][moved] >= before + 0.05
        assert moved not in tab.reading["answers"]
        assert keys[story.lesson.study].diagnoses[moved]
        assert keys[story.lesson.study].signs[taught] == 1

        editor = sign(open_study(demo.room, cases["Open-i 117"].study))
        sr = pydicom.dcmread(io.BytesIO(render_sr(load_report(archive, editor.study.id, editor.reading.id))))
    assert sr.PatientName == "Open-i 117"
    assert {studies()[number]["split"] for number in NUMBERS} == {"test"}
    assert {(row["images"], row["status"]) for row in rows.values()} == {(2, "new")}
    assert not any(cases["Open-i 117"].key.diagnoses.values())
    assert rows["Open-i 117"]["tier"] in (Tier.ROUTINE, Tier.LIKELY_NORMAL)
    assert "Cardiomegaly" in [flag["name"] for flag in rows["Open-i 2183"]["flags"]]
    assert "Pleural effusion" in [flag["name"] for flag in rows["Open-i 124"]["flags"]]


def test_any_manifest_is_a_demo_and_a_story_tells_only_what_the_model_does(new_toy, tmp_path):
    def story(*rows):
        own = read_case_manifest(write_manifest(tmp_path, rows), new_toy.catalogue)
        with closing(DemoRoom(new_toy, None, own=own)) as demo:
            assert demo.missing == []
            rows = {case.study: case.source_row for case in shown(demo).values()}
            return [part and (rows[part.study], part.diagnosis) for _, part in demo.story()]

    missed, caught = labelled(1, 0, shows=(0, 0)), labelled(0, 1)
    assert story(missed, labelled(0, 0, shows=(1, 0))) == [None, None]
    assert story(caught, missed | {"sign:meniscus": 1}) == [(1, "cardiomegaly"), (2, "effusion")]


def test_a_bad_download_loses_only_its_study_and_the_rest_is_kept_for_later_runs(mirror, cache):
    cut, lost, damaged, portal = (mirror.pictures(number)[-1] for number in ("117", "202", "124", "288"))
    mirror.cut.add(cut)
    del mirror.files[lost]
    mirror.files[damaged] = mirror.files[damaged][:5000]
    mirror.files[portal] = b"<html>Accept the terms to use this network</html>"
    with closing(DemoRoom(Model(TOY), None, mirror.url)) as demo:
        assert fetch(demo) == [
            f"The connection broke before {cut.split('/')[-1]} was through.",
            f"{lost.split('/')[-1]} was refused with status 404.",
            f"{damaged.split('/')[-1]} arrived damaged.",
            f"{portal.split('/')[-1]} arrived damaged.",
        ]
        assert labels(demo) == ["Open-i 2183", "Open-i 7"]
        mirror.mend()
        assert (fetch(demo), len(labels(demo)), mirror.asked) == ([], 6, [cut, lost, damaged, portal])

    mirror.mend()
    (cache / lost.split("/")[-1]).write_bytes(b"\0" * 100)
    (cache / "7.xml").write_text("<eCitation>")
    with closing(DemoRoom(Model(TOY), None, mirror.url)) as later:
        assert (len(labels(later)), later.missing, mirror.asked) == (4, ["202", "7"], [])
        assert (fetch(later), len(labels(later)), mirror.asked) == ([], 6, [lost, REPORTS])


def test_a_bad_archive_of_reports_is_told_once_and_keeps_nothing(mirror, cache):
    whole = mirror.files[REPORTS]
    with closing(DemoRoom(Model(TOY), None, mirror.url)) as demo:
        for content in (whole[:-20], whole[:-8] + bytes(8), b"<html></html>"):
            mirror.files[REPORTS] = content
            assert fetch(demo) == ["The archive of reports arrived damaged."]
        del mirror.files[REPORTS]
        assert (fetch(demo), list(cache.iterdir())) == (["NLMCXR_reports.tgz was refused with status 404."], [])


def test_a_report_cannot_name_a_file_outside_the_cache(cache):
    cache.mkdir(parents=True)
    toy_film(cache.parent / "CXR7.png")
    (cache / "7.xml").write_text('<eCitation><parentImage id="../CXR7"/></eCitation>')
    assert list(CaseCache("http://127.0.0.1").kept()) == []
    with pytest.raises(HilumError, match="must be an http"):
        CaseCache("ftp://127.0.0.1")


def test_a_double_click_and_a_reset_during_the_download_give_each_study_once(mirror):
    mirror.held.add(mirror.pictures("202")[0])
    with serving(DemoRoom(Model(TOY), None, mirror.url)) as url, closing(Client(url)) as client:
        assert [client.command("fetch_demo")["fetching"] for _ in range(2)] == [True, True]
        mirror.holding.wait()
        client.command("reset_demo")
        midway = client.command("demo")
        assert (
            midway["fetching"],
            len(client.command("worklist", case_set="Demo")["rows"]),
            midway["progress"] == 2 / 6,
        ) == (True, 2, True)
        mirror.release.set()
        finish_fetch()
        assert len(mirror.asked) == len(set(mirror.asked)) == 13
        for _ in range(2):
            view, rows = client.command("demo"), client.command("worklist", case_set="Demo")["rows"]
            assert (view["fetching"], view["missing"], len(rows)) == (False, 0, 6)
            assert len(client.command("worklist")["rows"]) == 1
            client.command("reset_demo")
        assert len(mirror.asked) == 13


def test_without_a_network_the_packaged_chest_opens_and_no_export_names_it(model, tmp_path):
    with closing(socket.socket()) as closed:
        closed.bind(("127.0.0.1", 0))  # and does not listen
        demo = DemoRoom(model, None, f"http://127.0.0.1:{closed.getsockname()[1]}")
        with serving(demo) as url, closing(Client(url)) as client:
            assert fetch(demo) == ["127.0.0.1 cannot be reached."]
            reading = client.command("open", study=client.command("start")["study"])["reading"]
            assert reading["result"]
            (tmp_path / "Doe_Jane.dcm").write_bytes(b"broken")
            told = client.upload(tmp_path / "Doe_Jane.dcm", toy_film(tmp_path / "Doe_Jane_2.dcm")).text
            films = [film["sha256"] for film in reading["films"]]
            step = {"study": reading["study"], "revision": reading["revision"]}
            client.command("sign", **step, films=films, text="Clear.", draft_revision=0)
            address = f"/hilum/report/{reading['study']}/{reading['reading']}/sr"
            sr = client.get(address).raise_for_status().content
            log = client.get("/hilum/export/jsonl", params={"reader": client.reader, "identified": True}).text
    real = pydicom.dcmread(packaged_chest().path, stop_before_pixels=True)
    hidden = [real.StudyInstanceUID, real.SeriesInstanceUID, real.SOPInstanceUID, real.PatientID, "Doe", "Samples"]
    assert ("File 1.dcm" in told, '"sign"' in log, pydicom.dcmread(io.BytesIO(sr)).Modality) == (True, True, "SR")
    assert [each for each in hidden if each in told + log or each.encode() in sr] == []


def test_a_folder_gives_the_same_studies_or_others_by_label(tmp_path):
    assert [case.id for case in cases_in(shared("openi"))] == NUMBERS
    for name in ("studies.csv", "images.csv"):
        lines = (shared("openi") / name).read_text(encoding="utf-8").splitlines(keepends=True)
        (tmp_path / name).write_text("".join(line for line in lines if not line.startswith(("7,", "7_"))), "utf-8")
    *same, other = cases_in(tmp_path)
    assert [case.id for case in same] == NUMBERS[:5]
    assert other.split == "test"
    assert other.diagnoses not in [case.diagnoses for case in same]


def test_a_visitors_study_of_two_films_is_called_a_case(open_room, tmp_path):
    films = [toy_film(tmp_path / f"{n}.dcm", effusion=n, StudyInstanceUID="1.2") for n in (0, 1)]
    (study,) = load(open_room(demo=True), *films).studies
    assert len(study.films) == 2
    assert study.label == f"Case {study.id[2:6]}"


def test_a_demo_deletes_what_a_killed_one_left_and_not_a_running_one(tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    with closing(DemoRoom(Model(TOY), None)) as running:
        killed = shutil.copytree(running.room.folder, tmp_path / "hilum-demo-killed")
        with closing(DemoRoom(Model(TOY), None)):
            assert not killed.exists()
            assert len(running.room.archive.files.hashes()) == 1
