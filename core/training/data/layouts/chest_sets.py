"""MIMIC-CXR-JPG, CheXpert and NIH ChestX-ray14, as their publishers lay them out."""

import re
from collections import defaultdict
from pathlib import Path

from core.cases.case import Box, Case, Picture
from core.errors import HilumError
from core.imaging.age import parse_age
from core.imaging.radiograph import Header, View
from core.language.clauses import Caution, split_clauses
from core.training.data.layouts.tables import read_rows, train_or_val

_CHEXPERT_LABELS = (
    "Atelectasis", "Cardiomegaly", "Consolidation", "Edema", "Enlarged Cardiomediastinum", "Fracture", "Lung Lesion",
    "Lung Opacity", "No Finding", "Pleural Effusion", "Pleural Other", "Pneumonia", "Pneumothorax", "Support Devices",
)  # fmt: skip
_NIH_LABELS = {
    "lung_lesion": ("Nodule", "Mass"),
    **{
        label.lower(): (label,)
        for label in (
            "Atelectasis", "Cardiomegaly", "Consolidation", "Edema", "Effusion", "Emphysema", "Fibrosis", "Hernia",
            "Pleural_Thickening", "Pneumonia", "Pneumothorax",
        )
    },
}  # fmt: skip
_NIH_SIZE = 1024
_MIMIC_FINDINGS = re.compile(r"(?:FINDINGS?|IMPRESSIONS?|CONCLUSIONS?|^ *(?:Findings|Impression)) *:", re.MULTILINE)


def _chexpert_diagnoses(row: dict[str, str]) -> dict[str, int]:
    """Uncertain (-1) and unmentioned (empty) count as negative, as in the paper."""
    ids = (label.lower().replace("pleural effusion", "effusion").replace(" ", "_") for label in _CHEXPERT_LABELS)
    return {name: int(float(row[label] or 0) == 1) for name, label in zip(ids, _CHEXPERT_LABELS, strict=True)}


def _mimic_table(folder: Path, name: str) -> Path:
    plain = folder / f"mimic-cxr-2.0.0-{name}.csv"
    return plain if plain.exists() else plain.with_suffix(".csv.gz")


def mimic_findings(text: str) -> str:
    """From the findings on. Without that heading, the last paragraph, as in the publisher's parser."""
    if heading := _MIMIC_FINDINGS.search(text):
        return " ".join(text[heading.end() :].split())
    # A heading stays with its text across a blank line, so that an indication is still known as one.
    paragraph = re.split(r"(?<![:\s])\s*\n\s*\n", text.split("FINAL REPORT")[-1].strip())[-1]
    about_this_film = (clause.caution is not Caution.HISTORY for clause in split_clauses(paragraph))
    return " ".join(paragraph.split()) if any(about_this_film) else ""


def read_mimic(folder: Path) -> list[Case]:
    """Reports are used where MIMIC-CXR's `files/pNN/pSUBJECT/sSTUDY.txt` lie in the same tree."""
    projections = {
        row["dicom_id"]: row["ViewPosition"]
        for row in read_rows(_mimic_table(folder, "metadata"), "dicom_id", "ViewPosition")
    }
    labels = {
        row["study_id"]: _chexpert_diagnoses(row)
        for row in read_rows(_mimic_table(folder, "chexpert"), "study_id", *_CHEXPERT_LABELS)
    }
    cases: dict[str, Case] = {}
    for row in read_rows(_mimic_table(folder, "split"), "dicom_id", "study_id", "subject_id", "split"):
        study, patient, projection = row["study_id"], row["subject_id"], projections.get(row["dicom_id"], "")
        if (view := Header(projection=projection).tagged_view) is None or study not in labels:
            continue
        place = folder / "files" / f"p{patient[:2]}" / f"p{patient}" / f"s{study}"
        if study not in cases:
            split = "val" if row["split"] == "validate" else row["split"]
            text = place.with_suffix(".txt")
            report = mimic_findings(text.read_text(encoding="utf-8")) if text.exists() else ""
            cases[study] = Case(study, patient, split, [], labels[study], report=report)
        cases[study].pictures.append(Picture(place / f"{row['dicom_id']}.jpg", view))
        if view is View.FRONTAL:
            cases[study].subgroups["projection"] = projection
    return list(cases.values())


def read_chexpert(folder: Path) -> list[Case]:
    """The official `valid` set is the test split here, and a tenth of `train`'s patients validate."""
    cases: dict[str, Case] = {}
    for table in ("train", "valid"):
        for row in read_rows(
            folder / f"{table}.csv", "Path", "Sex", "Age", "Frontal/Lateral", "AP/PA", *_CHEXPERT_LABELS
        ):
            # The path starts with the release's own folder name, which users often change.
            *_, part, patient, study, name = row["Path"].split("/")
            split = "test" if table == "valid" else train_or_val(patient)
            subgroups, age = {"sex": row["Sex"]}, float(row["Age"])
            case = cases.setdefault(
                f"{patient}/{study}",
                Case(f"{patient}/{study}", patient, split, [], _chexpert_diagnoses(row), subgroups=subgroups, age=age),
            )
            case.pictures.append(Picture(folder / part / patient / study / name, View(row["Frontal/Lateral"].lower())))
            if row["AP/PA"]:
                case.subgroups["projection"] = row["AP/PA"]
    return list(cases.values())


def _nih_boxes(path: Path) -> dict[str, list[Box]]:
    boxes = defaultdict(list)
    # The publisher's header is `Bbox [x,y,w,h]` without quotes, which splits into four columns.
    columns = ("Bbox [x", "y", "w", "h]")
    for row in read_rows(path, "Image Index", "Finding Label", *columns) if path.exists() else ():
        x, y, width, height = (float(row[column]) / _NIH_SIZE for column in columns)
        boxes[row["Image Index"]].append(Box(row["Finding Label"], x, y, width, height))
    return boxes


def read_nih(folder: Path) -> list[Case]:
    tables = sorted(folder.glob("Data_Entry_2017*.csv"))
    if not tables or not (folder / "test_list.txt").exists():
        raise HilumError(f"{folder} needs Data_Entry_2017_v2020.csv and test_list.txt.")
    tested, boxes = set((folder / "test_list.txt").read_text().split()), _nih_boxes(folder / "BBox_List_2017.csv")
    # The twelve archives unpack into `images/`, or into `images_NNN/images/`.
    places = {path.name: path for path in folder.glob("images*/**/*.png")}
    cases = []
    for row in read_rows(tables[-1], "Image Index", "Finding Labels", "Patient ID", "Patient Age", "View Position"):
        name, patient, tags = row["Image Index"], row["Patient ID"], tuple(row["Finding Labels"].split("|"))
        sex = row.get("Patient Gender") or row.get("Patient Sex", "")
        cases.append(
            Case(
                id=name,
                patient=patient,
                split="test" if name in tested else train_or_val(patient),
                pictures=[Picture(places.get(name, folder / "images" / name), boxes=tuple(boxes.get(name, ())))],
                diagnoses={
                    diagnosis: int(any(label in tags for label in labels)) for diagnosis, labels in _NIH_LABELS.items()
                },
                tags=tags,
                subgroups={"projection": row["View Position"], "sex": sex},
                age=parse_age(row["Patient Age"]),
            )
        )
    return cases
