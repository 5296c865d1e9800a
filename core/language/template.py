"""The normal report that findings replace line by line. A site may keep its own in the data folder."""

from functools import lru_cache
from pathlib import Path

from pydantic import Field

from core.documents import Document
from core.folders import ASSETS

FILE_NAME = "report_template.yaml"


class NormalLine(Document):
    text: str = Field(pattern=r"^\S[^\n]*$", max_length=500)
    unless: tuple[str, ...] = ()  # signs that it gives way to, besides those that it denies


class Organ(Document):
    name: str
    groups: tuple[str, ...] = ()  # of the catalogue
    normal: tuple[NormalLine, ...] = ()


class Template(Document):
    organs: tuple[Organ, ...]
    normal_impression: str = "Normal chest radiograph."
    other_findings: str = "No abnormality is seen."
    other_impression: str = "Normal study."
    macros: dict[str, str] = {}

    @property
    def lines(self) -> list[NormalLine]:
        return [line for organ in self.organs for line in organ.normal]


@lru_cache(maxsize=8)
def _read(path: Path, _modified: int) -> Template:
    return Template.read(path)


def load_template(data_folder: Path | None = None) -> Template:
    """The site's own if it has one. An edit takes effect at once."""
    path = data_folder / FILE_NAME if data_folder and (data_folder / FILE_NAME).exists() else ASSETS / FILE_NAME
    return _read(path, path.stat().st_mtime_ns)
