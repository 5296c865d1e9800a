"""Publishers' CSV files, which have one fixed dialect. Users' own tables go through `manifest`."""

import csv
import gzip
import hashlib
from collections.abc import Iterator
from pathlib import Path

from core.errors import HilumError


def read_rows(path: Path, *required: str) -> Iterator[dict[str, str]]:
    if not path.is_file():
        raise HilumError(f"{path} is missing. docs/training.md shows the layout that each reader expects.")
    with (gzip.open if path.suffix == ".gz" else open)(path, "rt", encoding="utf-8-sig", newline="") as file:
        reader = csv.DictReader(file)
        if missing := [column for column in required if column not in (reader.fieldnames or ())]:
            raise HilumError(f"{path} has no column {', '.join(missing)}.")
        yield from reader


def patient_fraction(patient: str, purpose: str) -> float:
    """A number in 0..1 that depends on the patient alone, so that splits survive added data."""
    return int.from_bytes(hashlib.sha256(f"{purpose}:{patient}".encode()).digest()[:6]) / 2**48


def split_by_patient(patient: str) -> str:
    """For data with no official split: 70% train, 10% val, 20% test."""
    fraction = patient_fraction(patient, "split")
    return "train" if fraction < 0.7 else "val" if fraction < 0.8 else "test"


def train_or_val(patient: str) -> str:
    """For data whose publisher gives no validation split."""
    return "train" if patient_fraction(patient, "split") < 0.9 else "val"
