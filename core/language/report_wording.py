"""How findings are described and drafted, as data. assets/report_wording.yaml explains each field."""

from functools import cache

from core.catalogue import Code, Concept
from core.documents import Document
from core.findings import Age
from core.folders import ASSETS


class Place(Document):
    say: str = ""
    words: frozenset[str]
    zone: str = ""
    code: Code | None = None


class Kind(Document):
    say: str = ""
    wrong: frozenset[str] = frozenset()
    least_mm: float = 0  # from the tip to the carina


class Definition(Document):
    """A sign that is another sign with certain attributes, as a large effusion is an effusion."""

    of: tuple[str, ...]
    place: tuple[str, ...] = ()
    severity: str = ""  # what a click sets. Moderate or more is enough to imply the sign
    age: Age = ""
    multiple: bool = False


class SignDescription(Document):
    say: str = ""
    several: str = ""
    region: str = ""
    at: str = ""
    scale: str = ""
    sided: bool = True
    urgency: float = 0
    incidental: bool = False
    means: Definition | None = None


class ReportWording(Document):
    scales: dict[str, tuple[str, ...]]
    places: dict[str, Place]
    regions: dict[str, tuple[str, ...]]
    tips: dict[str, str]
    kinds: dict[str, dict[str, Kind]]
    signs: dict[str, SignDescription]
    opposites: tuple[tuple[str, str], ...]
    alarms: dict[str, str]


class _ReaderSigns(Document):
    signs: tuple[Concept, ...]


@cache
def report_wording() -> ReportWording:
    return ReportWording.read(ASSETS / "report_wording.yaml")


@cache
def reader_signs() -> tuple[Concept, ...]:
    listed = _ReaderSigns.read(ASSETS / "reader_signs.yaml").signs
    return tuple(sign.model_copy(update={"reader_only": True}) for sign in listed)
