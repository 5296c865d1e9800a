"""Adding and removing case sets."""

import json

import numpy as np
import pydicom
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from core.audit.verify import verify_log
from core.cases import sets
from core.cases.case import Case, Picture
from core.cases.films import picture_mark, write_film
from core.cases.sources import stored_cases
from core.errors import HilumError
from core.imaging.files import read_file
from core.studies.cases import list_sets
from tests.support.case_sets import add_cases, labelled, next_case, read_case, toy_pixels, write_manifest
from tests.support.films import chest, write
from tests.support.rooms import NEW_TOY, actions, load, open_study, sign, stored_files
from tests.support.tabs import Tab

ROWS = [labelled(1, 0), labelled(0, 1), labelled(0, 0), labelled(1, 1)]


@pytest.fixture
def site(open_room, new_toy):
    return open_room(model=new_toy)


@pytest.fixture
def cases(hilum, site):
    def run(*arguments):
        model = ["--model", NEW_TOY] if arguments[0] == "add" else []
        return hilum("cases", *arguments, "--data-dir", site.folder, *model)

    return run


def test_a_set_is_added_listed_and_removed_with_all_its_files(open_room, new_toy, location, hilum, tmp_path):
    room, manifest = open_room(location, new_toy), write_manifest(tmp_path / "m", ROWS)
    where = ["--data-dir", room.folder, *(["--database", location] if location else [])]
    assert "with 4 cases" in hilum("cases", "add", "Ward 7", manifest, "--use", "study", "--model", NEW_TOY, *where)[1]
    read_case(Tab(room), ["effusion"], ["effusion"], name="Ward 7")
    assert hilum("cases", "list", *where)[1].splitlines()[1].split() == ["Ward", "7", "study", "4", "ann"]
    assert "exists" in hilum("cases", "add", "ward 7", manifest, "--model", NEW_TOY, *where)[2]

    assert "The answers of ann would go too" in hilum("cases", "remove", "Ward 7", *where)[2]
    assert hilum("cases", "remove", "Ward 7", "--with-answers", *where)[0] == 0
    assert stored_files(room) == []
    assert Tab(room).do("worklist")["case_sets"] == []
    assert actions(room)[-1] == "remove_cases"
    assert verify_log(room.log) == len(actions(room))


def test_a_case_keeps_the_picture_and_its_scale_and_no_identifier(room, tmp_path):
    secrets = {"PatientName": "Quaxel^Zora", "PatientID": "ZQ-55012", "AccessionNumber": "ACC77123"}
    tags = {"InstitutionName": "Saint Quaxel", "PatientBirthDate": "19250304", "ViewPosition": "AP", "PatientSex": "F"}
    film = write(tmp_path / "Quaxel.dcm", ImagerPixelSpacing=[0.7, 0.7], **secrets, **tags)
    (manifest := tmp_path / "m.csv").write_text("file,study,patient,effusion\nQuaxel.dcm,ACC77123,ZQ-55012,1\n")
    (case,) = add_cases(room, manifest, use="teaching")

    stored = b"".join(path.read_bytes() for path in room.folder.rglob("*") if path.is_file())
    original = pydicom.dcmread(film)
    for secret in ("Quaxel", "ZQ-55012", "ACC77123", "19250304", "20240131", original.StudyInstanceUID):
        assert secret.encode() not in stored
    header = room.archive.study(case.study).header
    assert (header.age_years, header.sex, header.projection) == (90, "F", "AP")
    assert (header.spacing_mm, header.spacing_kind) == ((0.7, 0.7), "detector")

    as_case = Tab(room, case.study)
    as_case.do("first_read", findings=[])
    clinical = Tab(room, load(room, film).studies[0].id)
    results = [tab.reading["result"]["model_diagnoses"] for tab in (as_case, clinical)]
    assert results[0] == pytest.approx(results[1], abs=1e-3)


@settings(max_examples=12)
@given(centre=st.integers(500, 3500), width=st.integers(800, 6000), inverted=st.booleans())
def test_a_film_and_its_copy_have_one_mark_and_another_film_has_another(tmp_path_factory, centre, width, inverted):
    folder = tmp_path_factory.mktemp("marks")
    window = {"WindowCenter": centre, "WindowWidth": width, "PhotometricInterpretation": f"MONOCHROME{2 - inverted}"}
    original, picture = read_file(write(folder / "a.dcm", **window)), Picture(folder / "a.dcm")
    write_film(folder / "copy", Case("1", "1", "", [picture], {}), picture, original, "Case 1", "2.25.1")
    assert picture_mark(read_file(folder / "copy")) == picture_mark(original)
    assert picture_mark(read_file(write(folder / "b.dcm", np.roll(chest(), 9, 0), **window))) != picture_mark(original)


@pytest.mark.parametrize(
    ("table", "cause"),
    [
        ("file,effusion\n0.png,1\nlost.png,0\n", "missing file"),
        ("file,effusion\n0.png,1\n1.png,perhaps\n", "line 3: effusion is 'perhaps'"),
        ("file,efusion\n0.png,1\n", "Rename it to 'effusion'"),
        ("file,colour\n0.png,1\n", "labels none of the catalogue's diagnoses"),
        ("file,effusion\n0.png,1\ntorn.png,0\n", "torn.png"),
        ("file,effusion\n0.png,1\nct.dcm,0\n", "ct.dcm cannot be a case: it is"),
        ("file,view,effusion\n0.png,PA,1\n1.png,lateral,1\n", "has no frontal"),
        ("file,effusion\n", "no study"),
    ],
)
def test_a_bad_manifest_gets_a_clear_error_and_imports_nothing(site, cases, tmp_path, table, cause):
    manifest = write_manifest(tmp_path / "m", ROWS)
    manifest.write_text(table)
    (manifest.parent / "torn.png").write_bytes((manifest.parent / "0.png").read_bytes()[:200])
    write(manifest.parent / "ct.dcm", Modality="CT")
    code, _, error = cases("add", "Bad", manifest)
    assert code == 1
    assert cause in error
    assert stored_files(site) == []
    assert actions(site) == []


def test_a_failure_while_storing_takes_the_stored_cases_back(site, tmp_path, monkeypatch):
    store, stored = sets._store, []

    def failing(*arguments):
        if len(stored) == 2:
            raise KeyboardInterrupt
        stored.append(store(*arguments))

    monkeypatch.setattr(sets, "_store", failing)
    with pytest.raises(KeyboardInterrupt):
        add_cases(site, write_manifest(tmp_path / "m", ROWS))
    assert stored_files(site) == []
    with site.database.reading() as connection:
        assert list_sets(connection) == []


def test_a_table_from_another_locale_gives_the_same_set(site, cases, tmp_path):
    manifest = write_manifest(tmp_path / "m", ROWS)
    cases("add", "Clean", manifest)
    text = manifest.read_text().replace(",1", ";WAHR").replace(",0", ";FALSCH").replace(",", ";").upper()
    manifest.write_text(f"Fälle für Station 7\n\n{text.replace('.PNG', '.png')};;\n", encoding="windows-1252")
    assert "is not utf-8 text" in cases("add", "Excel", manifest)[2]
    assert cases("add", "Excel", manifest, "--encoding", "windows-1252")[0] == 0
    clean, excel = ([case.diagnoses for case in stored_cases(site.archive, name)] for name in ("Clean", "Excel"))
    assert clean == excel == [{"effusion": row["effusion"], "cardiomegaly": row["cardiomegaly"]} for row in ROWS]


def test_the_numbers_do_not_follow_a_manifest_that_is_sorted_by_its_labels(site, tmp_path):
    added = add_cases(site, write_manifest(tmp_path / "m", [labelled(1, 0)] * 6 + [labelled(0, 0)] * 6))
    assert sorted(case.number for case in added) == list(range(1, 13))
    assert max(case.number for case in added[:6]) > 6


def test_a_reader_studys_picture_cannot_be_in_another_set_that_readers_see(site, tmp_path):
    manifest = write_manifest(tmp_path / "m", ROWS)
    add_cases(site, manifest, "Trial", "study")
    add_cases(site, manifest, "Accuracy", "measure")
    with pytest.raises(HilumError, match="also in the set 'Trial'"):
        add_cases(site, manifest, "Lessons", "teaching")


def test_signed_readings_become_cases_without_their_words_and_not_for_their_reader(site, cases, tmp_path):
    for number, reader in enumerate(["ann", "bob"]):
        film = write(tmp_path / f"{number}.dcm", toy_pixels(number, seed=number), PatientID=f"P-{number}")
        editor = open_study(site, load(site, film).studies[0].id, reader)
        editor.decide("effusion", bool(number))
        sign(editor, "Phoned Mrs Quaxel.")
    assert cases("add", "Trial", "--signed", 50, "--use", "study")[0] == 0
    first, second = stored_cases(site.archive, "Trial")
    assert (first.diagnoses, second.diagnoses) == ({"effusion": 0}, {"effusion": 1})
    assert second.report == "Pleural effusion"

    ann = Tab(site)
    assert ann.do("worklist", case_set="Trial")["standing"] == "0 of 1 read."
    assert ann.do("open", study=next_case(ann))["reading"]["label"] == f"Case {second.id}"
    assert Tab(site, reader="cy").do("worklist", case_set="Trial")["standing"] == "0 of 2 read."


def test_a_backup_holds_the_set_and_its_answers(site, cases, hilum, tmp_path):
    add_cases(site, write_manifest(tmp_path / "m", ROWS))
    read_case(Tab(site), ["effusion"], [])
    assert hilum("backup", tmp_path / "copy", "--data-dir", site.folder)[0] == 0
    assert hilum("restore", tmp_path / "copy", "--data-dir", tmp_path / "again")[0] == 0
    restored = hilum("cases", "results", "Trial", "--json", "--data-dir", tmp_path / "again")[1]
    assert json.loads(restored) == json.loads(cases("results", "Trial", "--json")[1])


def test_evaluate_measures_a_stored_set_as_it_does_its_manifest(site, hilum, tmp_path):
    rows = [labelled(n % 2, n // 2 % 2, shows=(n % 2 and n > 8, n // 2 % 2)) for n in range(40)]
    manifest = write_manifest(tmp_path / "m", rows)
    add_cases(site, manifest, "Ours", "measure")
    measured = {}
    for cases, folder in ((manifest, tmp_path / "nowhere"), ("Ours", site.folder)):
        options = ("--model", NEW_TOY, "--data-dir", folder, "--output", tmp_path / "out")
        assert "test, 40 studies" in hilum("evaluate", "--cases", cases, *options)[1]
        (source,) = json.loads((tmp_path / "out" / "metrics.json").read_text())["sources"].values()
        measured[cases] = source["accuracy"]["diagnoses"]["effusion"]
    assert not (tmp_path / "nowhere").exists()
    for effusion in measured.values():
        assert (effusion["positives"], effusion["sensitivity"], effusion["specificity"]) == (20, 0.8, 1.0)
        assert 0.5 < effusion["sensitivity_interval"][0] < 0.7
    assert "no case set 'Theirs'" in hilum("evaluate", "--cases", "Theirs", "--data-dir", site.folder)[2]
