"""Read DICOM tags leniently: an absent, empty or invalid one has no value."""

import math
import re
from collections.abc import Mapping
from contextlib import suppress
from datetime import date
from typing import Any

from pydicom import Dataset, Sequence, uid
from pydicom.multival import MultiValue


def values(dataset: Dataset, tag: str | int) -> list[Any]:
    try:
        value = dataset[tag].value
    except Exception:  # pydicom converts lazily, and an invalid value raises whatever its parser does
        return []
    items = list(value) if isinstance(value, MultiValue | Sequence | list) else [value]
    return [item for item in items if item is not None and item != ""]


def items(dataset: Dataset, keyword: str) -> list[Dataset]:
    """Of a sequence."""
    return [item for item in values(dataset, keyword) if isinstance(item, Dataset)]


def text(dataset: Dataset, keyword: str) -> str:
    joined = "\\".join(map(str, values(dataset, keyword)))
    # UTF-8 that SpecificCharacterSet does not declare was read as Latin-1. Real Latin-1 is hardly ever valid UTF-8.
    with suppress(UnicodeError):
        joined = joined.encode("latin-1").decode()
    return re.sub(r"[\x00-\x1f\ud800-\udfff]", "", joined).strip()[:256]


def numbers(dataset: Dataset, tag: str | int) -> list[float]:
    try:
        return [number for value in values(dataset, tag) if math.isfinite(number := float(value))]
    except (TypeError, ValueError):
        return []


def number(dataset: Dataset, tag: str | int) -> float:
    """The first value, or else 0."""
    return next(iter(numbers(dataset, tag)), 0)


def day(dataset: Dataset, keyword: str) -> date | None:
    try:
        return date.fromisoformat(re.sub(r"[-./]", "", text(dataset, keyword))[:8])
    except ValueError:
        return None


def assign(dataset: Dataset, tags: Mapping[str, object]) -> Dataset:
    for keyword, value in tags.items():
        setattr(dataset, keyword, value)
    return dataset


def little_endian(dataset: Dataset) -> bool:
    return text(dataset.file_meta, "TransferSyntaxUID") != uid.ExplicitVRBigEndian
