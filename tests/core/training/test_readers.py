import gzip
import shutil
import tarfile
from functools import partial
from http.server import SimpleHTTPRequestHandler

import pytest
from PIL import Image

from core.cases.case import Box
from core.catalogue import Catalogue
from core.errors import HilumError
from core.folders import ASSETS
from core.training.data.layouts.compact import read_openi_compact
from core.training.data.layouts.openi import openi_diagnoses
from core.training.data.sources import read_source
from core.training.recipe import Source
from tests.support.llm_server import http_server
from tests.support.needs import shared

CHEXPERT = (
    "No Finding,Enlarged Cardiomediastinum,Cardiomegaly,Lung Opacity,Lung Lesion,Edema,Consolidation,Pneumonia,"
    "Atelectasis,Pneumothorax,Pleural Effusion,Pleural Other,Fracture,Support Devices"
)
UNCERTAIN_HEART_AND_EFFUSION = ",,-1.0,,,0.0,,,,,1.0,,,"


def read(folder, layout, files, path=".", catalogue=None):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        content = content if isinstance(content, bytes) else content.encode()
        (folder / name).write_bytes(gzip.compress(content) if name.endswith(".gz") else content)
    return read_source(Source(name="data", layout=layout, path=path), folder, catalogue)


def positives(case):
    return [name for name, value in case.diagnoses.items() if value]


def test_mimic(tmp_path):
    (case,) = read(
        tmp_path,
        "mimic",
        {
            "mimic-cxr-2.0.0-split.csv.gz": "dicom_id,study_id,subject_id,split\n"
            + "".join(f"{i},501,1002,validate\n" for i in "abc"),
            "mimic-cxr-2.0.0-metadata.csv.gz": "dicom_id,subject_id,study_id,ViewPosition\n"
            "a,1002,501,PA\nb,1002,501,LATERAL\nc,1002,501,\n",
            "mimic-cxr-2.0.0-chexpert.csv.gz": f"subject_id,study_id,{CHEXPERT}\n"
            f"1002,501,{UNCERTAIN_HEART_AND_EFFUSION}\n",
            "files/p10/p1002/s501/a.jpg": "",
            "files/p10/p1002/s501/b.jpg": "",
            "files/p10/p1002/s501.txt": "INDICATION: Cough.\n FINDINGS: Small\n effusion.",
        },
    )
    assert (case.split, positives(case), case.report) == ("val", ["effusion"], "Small effusion.")
    assert [picture.view for picture in case.pictures] == ["frontal", "lateral"]


def test_chexpert(tmp_path):
    header, image = f"Path,Sex,Age,Frontal/Lateral,AP/PA,{CHEXPERT}\n", "{}/patient0000{}/study1/view1_frontal.jpg"
    files = {}
    for number, part in enumerate(("train", "valid")):
        files[image.format(part, number)] = ""
        files[f"{part}.csv"] = (
            f"{header}CheXpert-v1.0-small/{image.format(part, number)},"
            f"Female,68,Frontal,AP,{UNCERTAIN_HEART_AND_EFFUSION}\n"
        )
    trained, tested = read(tmp_path, "chexpert", files)
    assert (trained.split != "test", tested.split, positives(tested)) == (True, "test", ["effusion"])
    assert tested.age == 68
    assert tested.groups == {"sex": "Female", "age": "60 and over", "projection": "AP"}


def test_nih(tmp_path):
    (case,) = read(
        tmp_path,
        "nih",
        {
            "Data_Entry_2017_v2020.csv": "Image Index,Finding Labels,Follow-up #,Patient ID,Patient Age,"
            "Patient Gender,View Position,"
            "OriginalImage[Width,Height],OriginalImagePixelSpacing[x,y]\n1_0.png,Mass|Effusion,0,1,018M,M,PA,2682,2749,0.1,0.1\n",
            "BBox_List_2017.csv": "Image Index,Finding Label,Bbox [x,y,w,h],,,\n1_0.png,Mass,512,256,128,64,,,\n",
            "test_list.txt": "1_0.png\n",
            "images_001/images/1_0.png": "",
        },
    )
    assert (case.split, positives(case), "fracture" in case.diagnoses) == ("test", ["lung_lesion", "effusion"], False)
    assert case.pictures[0].boxes == (Box("Mass", 0.5, 0.25, 0.125, 0.0625),)
    assert case.age == 1.5


def test_image_folder_without_a_test_split_tests_on_val(tmp_path):
    cases = read(tmp_path, "image_folder", {"train/n01/a.JPEG": "", "train/n01/._a.JPEG": "", "val/Sea Lion/b.png": ""})
    assert [(case.split == "test", case.diagnoses) for case in cases] == [(False, {"n01": 1}), (True, {"sea_lion": 1})]


def test_cub(tmp_path):
    files = {
        "images.txt": "1 001.Black_Tern/a.jpg\n",
        "classes.txt": "1 001.Black_Tern\n",
        "image_class_labels.txt": "1 1\n",
        "train_test_split.txt": "1 0\n",
        "images/001.Black_Tern/a.jpg": "",
        "attributes/image_attribute_labels.txt": "1 1 1 3 27.7\n1 2 0 1 0  1.5\n",
    }
    files = {f"CUB/{name}": text for name, text in files.items()} | {
        "attributes.txt": "1 has_bill_shape::dagger\n2 has_eye_color::red\n"
    }
    (case,) = read(tmp_path, "cub", files, "CUB")
    assert (case.split, case.diagnoses, case.signs) == ("test", {"black_tern": 1}, {"has_bill_shape_dagger": 1})


def test_openi_codes_give_the_labels_that_the_model_was_trained_on():
    cases = [case for case in read_openi_compact(shared("openi")) if case.split != "test"]
    assert [openi_diagnoses(case.codes) for case in cases] == [case.diagnoses for case in cases]


def test_openi_downloads_and_reads_as_published(tmp_path, hilum):
    mirror = tmp_path / "mirror"
    mirror.mkdir()
    shutil.copy(shared("openi", "NLMCXR_reports_sample.tgz"), mirror / "NLMCXR_reports.tgz")
    with tarfile.open(mirror / "NLMCXR_png.tgz", "w:gz") as archive:
        for name in ("1_IM-0001-3001", "1_IM-0001-4001"):
            Image.open(shared("openi", "images", f"{name}.jpg")).save(tmp_path / "film.png")
            archive.add(tmp_path / "film.png", f"../../CXR1_{name}.png")
    with http_server(partial(SimpleHTTPRequestHandler, directory=mirror)) as url:
        assert hilum("download", "openi", tmp_path / "openi", "--mirror", url)[0] == 0
        assert "404" in hilum("download", "openi", tmp_path / "other", "--mirror", f"{url}/nothing")[2]
    with pytest.raises(HilumError, match="missing file"):
        read(tmp_path, "openi", {}, "openi")
    for report in (tmp_path / "openi" / "ecgen-radiology").iterdir():
        if report.name != "1.xml":
            report.unlink()
    (case,) = read(tmp_path, "openi", {}, "openi")
    assert ([picture.view for picture in case.pictures], case.codes) == (["lateral", "frontal"], ("normal",))
    assert case.report.startswith("The cardiac silhouette")


MANIFEST = (
    "file,study,patient,split,view,effusion,sign:pleural_fluid,report\n"
    'pics/a.png,1,007,train,PA,1,0.5,"Épanchement à gauche, très léger; régression"\n'
    "pics/b.png,1,007,train,lateral,,,\n"
    "pics/c.png,2,8,test,frontal,-1,,\n"
)
SEMICOLONS = (
    "file;study;patient;split;view;effusion;sign:pleural_fluid;report\r\n"
    'pics\\a.png;1;7;train;PA;WAHR;0,5;"Épanchement à gauche, très léger; régression"\r\n'
    "pics\\b.png;1,0;007;train;lateral;;;\r\n;;;;;;;\r\n"
    "pics\\c.png;2;8;test;frontal;-1,00;;\r\n"
)
PICTURES = {f"pics/{name}.png": "" for name in "abc"}


def read_table(folder, content):
    return read(folder, "manifest", PICTURES | {"m.csv": content}, "m.csv", Catalogue.read(ASSETS / "catalogue.yaml"))


@pytest.mark.parametrize(
    "content",
    [
        MANIFEST,
        MANIFEST.encode("utf-8-sig"),
        SEMICOLONS,
        "sep=;\r\n" + SEMICOLONS,
        SEMICOLONS.replace(";", "\t").replace("léger\t", "léger;").encode("utf-16"),
        "Chest studies, 2024\n\n" + MANIFEST.replace("file,study", " File ,Study ID").replace("train", "Train"),
        MANIFEST.replace("effusion", "Pleural effusion").replace("\n", "\r"),
    ],
    ids=range(7),
)
def test_a_manifest_reads_the_same_however_excel_saved_it(tmp_path, content):
    first, second = read_table(tmp_path, content)
    assert (first.patient, first.split, first.diagnoses, first.signs) == (
        "7",
        "train",
        {"effusion": 1},
        {"pleural_fluid": 0.5},
    )
    assert first.report == "Épanchement à gauche, très léger; régression"
    assert [(picture.path.name, picture.view) for picture in first.pictures] == [
        ("a.png", "frontal"),
        ("b.png", "lateral"),
    ]
    assert (second.split, second.diagnoses, second.signs) == ("test", {"effusion": 0}, {})


@pytest.mark.parametrize(
    ("cell", "years"), [("7", 7), ("6,5", 6.5), ("007Y", 7), ("18 m", 1.5), ("0", 0), ("000M", 0), ("", None)]
)
def test_a_manifests_age_is_kept_so_that_the_gate_does_not_learn_children_as_adults(tmp_path, cell, years):
    table = f"file;study;age;effusion\npics/a.png;1;;1\npics/b.png;1;{cell};1\n"
    (case,) = read_table(tmp_path, table)
    assert (case.age, case.groups.get("age")) == (years, None if years is None else "under 18")


def test_a_legacy_code_page_is_never_guessed(tmp_path):
    with pytest.raises(HilumError, match="not utf-8 text"):
        read_table(tmp_path, SEMICOLONS.encode("cp1252"))
    source = Source(name="data", layout="manifest", path="m.csv", encoding="windows-1252")
    assert read_source(source, tmp_path, None)[0].report.startswith("Épanchement à gauche")


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("pics/c.png", "pics/gone.png", "missing file .*gone.png"),
        ("2,8,test", "2,7,test", "patient 7 is in test and train"),
        ("pics/c.png", "pics/a.png", "a.png is in test and train"),
        (",-1,", ",maybe,", "line 4: effusion is 'maybe'"),
        ("lateral,,", "lateral,0,", "line 3: effusion differs"),
        ("2,8,test", "2,1.2E+15,test", "Excel has rounded"),
        ("pleural_fluid", "pleural_fluids", "must be a concept of the catalogue"),
        ("file,", "name,", "no header row"),
    ],
)
def test_a_faulty_manifest_is_reported_before_training(tmp_path, old, new, message):
    with pytest.raises(HilumError, match=message):
        read_table(tmp_path, MANIFEST.replace(old, new))


CHEST = Catalogue.read(ASSETS / "catalogue.yaml")


def read_chests(folder, text):
    return read(folder, "manifest", {"m.csv": text, "a.png": "", "b.png": "", "c.png": ""}, "m.csv", CHEST)


@pytest.mark.parametrize("later", ["b.png,0,Clear\n", 'b.png,0,Clear\nc.png,1,"Fluid"\n'])
def test_an_unclosed_quote_never_swallows_the_later_rows(tmp_path, later):
    with pytest.raises(HilumError, match="line 2: a quote is opened here"):
        read_chests(tmp_path, f'file,effusion,report\na.png,1,"Small effusion\n{later}')


def test_a_report_of_several_lines_is_one_cell(tmp_path):
    first, _ = read_chests(tmp_path, 'file,effusion,report\na.png,1,"Fluid.\nNo mass, edema, or air."\nb.png,0,Clear')
    assert first.report == "Fluid. No mass, edema, or air."


def test_a_misspelt_column_is_named(tmp_path):
    with pytest.raises(HilumError, match=r"the column 'pnuemothorax'\. Rename it to 'pneumothorax'"):
        read_chests(tmp_path, "file,effusion,pnuemothorax\na.png,1,0\n")


def test_another_column_is_ignored_with_a_note(tmp_path, capsys):
    read_chests(tmp_path, "file,effusion,ward\na.png,1,7\n")
    assert "are ignored: ward." in capsys.readouterr().err


def test_free_text_under_label_does_not_replace_the_diagnoses(tmp_path):
    (case,) = read_chests(tmp_path, "file,label,effusion,edema\na.png,check again,1,0\n")
    assert case.diagnoses == {"effusion": 1, "edema": 0}


def test_a_new_diagnosis_column_of_a_compact_layout_is_read(tmp_path):
    table = "file,patient,split,view_position,age,sex,effusion,tuberculosis,labels\na.jpg,1,train,PA,1,F,0,1,\n"
    (case,) = read(tmp_path, "nih_compact", {"images.csv": table, "images/a.jpg": ""})
    assert case.diagnoses == {"effusion": 0, "tuberculosis": 1}
