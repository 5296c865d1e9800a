"""The studies that the shipped model was trained, validated and tested on."""

from functools import cache

from core.folders import ASSETS
from core.training.data.layouts.tables import read_rows


@cache
def shipped_split(folder: str) -> dict[str, str]:
    """By the id of an Open-i study or an NIH picture, its split in that folder of the shipped recipe."""
    return {row["id"]: row["split"] for row in read_rows(ASSETS / "splits" / f"{folder}.csv")}
