"""Open-i and NIH ChestX-ray14 as small pictures beside CSV tables: the layout the shipped model was trained from."""

from collections import defaultdict
from pathlib import Path

from core.cases.case import Box, Case, Picture
from core.imaging.radiograph import View
from core.training.data.layouts.tables import read_rows

_NOT_DIAGNOSES = {"study", "file", "patient", "age", "sex", "codes", "labels", "indication", "findings", "impression"}
BOX_COLUMNS = ("file", "label", "x", "y", "width", "height")


def box_of(row: dict[str, str]) -> Box:
    x, y, width, height = (float(row[side]) for side in BOX_COLUMNS[2:])
    return Box(row["label"], x, y, width, height, labeller=row.get("source", ""))


def _diagnoses(row: dict[str, str]) -> dict[str, int]:
    """Every other column that holds 0 or 1. The catalogue decides which of them are diagnoses."""
    return {name: int(cell) for name, cell in row.items() if name not in _NOT_DIAGNOSES and cell in ("0", "1")}


def read_openi_compact(folder: Path) -> list[Case]:
    pictures = defaultdict(list)
    for row in read_rows(folder / "images.csv", "file", "study", "view"):
        pictures[row["study"]].append(Picture(folder / "images" / row["file"], View(row["view"])))
    return [
        Case(
            id=row["study"],
            patient=row["study"],
            split=row["split"],
            pictures=pictures[row["study"]],
            diagnoses=_diagnoses(row),
            codes=tuple(map(str.strip, row["codes"].split(";"))),
            report=f"{row['findings']} {row['impression']}".strip(),
        )
        for row in read_rows(folder / "studies.csv", "study", "split", "codes", "findings", "impression")
    ]


def read_nih_compact(folder: Path) -> list[Case]:
    boxes = defaultdict(list)
    table = folder / "boxes.csv"
    for row in read_rows(table, *BOX_COLUMNS) if table.exists() else ():
        boxes[row["file"]].append(box_of(row))
    return [
        Case(
            id=row["file"],
            patient=row["patient"],
            split=row["split"],
            pictures=[Picture(folder / "images" / row["file"], boxes=tuple(boxes[row["file"]]))],
            diagnoses=_diagnoses(row),
            tags=tuple(row["labels"].split("|")) if row["labels"] else None,
            subgroups={"projection": row["view_position"], "sex": row["sex"]},
            age=float(row["age"]) if row["age"] else None,
        )
        for row in read_rows(folder / "images.csv", "file", "patient", "split", "view_position", "age", "sex", "labels")
    ]
