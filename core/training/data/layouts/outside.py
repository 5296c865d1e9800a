"""Pictures with no diagnoses, which teach and test the gate: other hospitals' chests, children, other body parts."""

from pathlib import Path
from typing import NamedTuple

from core.errors import HilumError
from core.model.gate import Subject
from core.training.data.layouts.tables import read_rows


class OutsidePicture(NamedTuple):
    path: Path
    subject: Subject
    source: str
    patient: str
    split: str


def read_outside(folder: Path) -> list[OutsidePicture]:
    rows = list(read_rows(folder / "images.csv", "file", "kind", "source", "patient", "split"))
    if unknown := {row["kind"] for row in rows} - set(Subject):
        raise HilumError(f"{folder / 'images.csv'} has the kind '{min(unknown)}'. Use {', '.join(Subject)}.")
    return [
        OutsidePicture(
            folder / "images" / row["file"], Subject(row["kind"]), row["source"], row["patient"], row["split"]
        )
        for row in rows
    ]
