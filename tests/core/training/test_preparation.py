"""`hilum prepare`, on a few real pictures in the publishers' layouts."""

import tarfile

import numpy as np
import pytest
from PIL import Image

from core.training.data.corpus import load_corpus
from core.training.data.layouts.compact import read_nih_compact, read_openi_compact
from core.training.data.layouts.openi import read_openi
from core.training.data.layouts.tables import read_rows
from core.training.data.shipped_split import shipped_split
from core.training.recipe import load_recipe
from tests.support.needs import shared

NIH_FOLDERS = ("nih", "nih_extra", "nih_small")


@pytest.fixture(scope="module")
def openi(tmp_path_factory):
    folder = tmp_path_factory.mktemp("openi")
    with tarfile.open(shared("openi", "NLMCXR_reports_sample.tgz")) as archive:
        archive.extractall(folder, filter="data")
    (folder / "NLMCXR_png").mkdir()
    studies, views = {path.stem for path in (folder / "ecgen-radiology").iterdir()}, ["file,view"]
    for row in read_rows(shared("openi", "images.csv")):
        if row["study"] in studies:
            name = f"CXR{row['file'].removesuffix('.jpg')}.png"
            for spelling in (name, name.replace("CXR", f"CXR{row['study']}_")):
                Image.open(shared("openi", "images", row["file"])).save(folder / "NLMCXR_png" / spelling)
                views.append(f"{spelling},{row['view']}")
    (folder / "views.csv").write_text("\n".join(views))
    return folder


def published_nih(folder):
    (folder / "images").mkdir(parents=True)
    rows = ["Image Index,Finding Labels,Patient ID,Patient Age,Patient Gender,View Position"]
    for name in NIH_FOLDERS:
        for row in list(read_rows(shared(name, "images.csv")))[:4]:
            picture = row["file"].replace(".jpg", ".png")
            Image.open(shared(name, "images", row["file"])).save(folder / "images" / picture)
            rows.append(
                ",".join([picture, *(row[key] for key in ("labels", "patient", "age", "sex", "view_position"))])
            )
    (folder / "Data_Entry_2017_v2020.csv").write_text("\n".join(rows))
    (folder / "test_list.txt").write_text("")
    return folder


def facts(cases):
    return {case.id: (case.patient, case.split, case.diagnoses, case.codes, case.tags) for case in cases}


def test_a_downloaded_openi_has_the_shipped_split(openi):
    shipped = {case.id: case.split for case in read_openi_compact(shared("openi"))}
    downloaded = {case.id: case.split for case in read_openi(openi) if case.id in shipped}
    assert len(downloaded) > 20
    assert downloaded.items() <= shipped.items()


@pytest.mark.parametrize("name", NIH_FOLDERS)
def test_the_shipped_split_is_that_of_the_data(name):
    cases = [case for case in read_nih_compact(shared(name)) if not case.id.startswith(("siim", "rsna"))]
    assert shipped_split(name) == {case.id.removesuffix(".jpg"): case.split for case in cases}


def test_the_prepared_data_is_what_the_shipped_model_was_trained_on(openi, tmp_path, hilum):
    output = tmp_path / "data"
    code, _, said = hilum("prepare", output, "--openi", openi, "--nih", published_nih(tmp_path / "nih"))
    assert code == 0
    assert "leaves out nih_reads, outside, anatomy" in said
    for name, read in {"openi": read_openi_compact, **dict.fromkeys(NIH_FOLDERS, read_nih_compact)}.items():
        prepared = facts(read(output / name))
        assert len(prepared) >= 4
        assert prepared == {key: value for key, value in facts(read(shared(name))).items() if key in prepared}
    picture = next((output / "nih" / "images").iterdir())
    ours, theirs = (np.asarray(Image.open(path), float) for path in (picture, shared("nih", "images", picture.name)))
    assert np.abs(ours - theirs).mean() < 1.5
    assert {case.source for case in load_corpus(load_recipe(output / "recipe.yaml")).cases} == {"Open-i", "NIH"}
