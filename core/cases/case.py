"""A study with its labels, as every data reader returns it. Training, measuring and case sets all take these."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from core.imaging.radiograph import View
from core.model.framing import Crop


class Box(NamedTuple):
    """A finding's bounds, as fractions of the picture."""

    label: str
    x: float
    y: float
    width: float
    height: float
    outline: tuple[tuple[float, float], ...] = ()  # x and y of its corners, where it was traced
    labeller: str = ""  # empty for the source's own boxes

    def within(self, crop: Crop) -> "Box":
        """The same bounds, as fractions of the crop."""
        width, height = crop.right - crop.left, crop.bottom - crop.top
        x, y = (self.x - crop.left) / width, (self.y - crop.top) / height
        outline = tuple(((x - crop.left) / width, (y - crop.top) / height) for x, y in self.outline)
        return self._replace(x=x, y=y, width=self.width / width, height=self.height / height, outline=outline)


class Picture(NamedTuple):
    path: Path
    view: View = View.FRONTAL
    boxes: tuple[Box, ...] = ()


@dataclass
class Case:
    id: str
    patient: str
    split: str
    pictures: list[Picture]
    diagnoses: dict[str, int]  # a missing id is unknown, not absent
    signs: dict[str, float] = field(default_factory=dict)
    codes: tuple[str, ...] | None = None  # None where the source has no coding
    tags: tuple[str, ...] | None = None
    reads: dict[str, dict[str, int]] = field(default_factory=dict)  # later labels, by who gave them
    report: str = ""
    subgroups: dict[str, str] = field(default_factory=dict)
    age: float | None = None
    source: str = ""
    small: bool = False

    @property
    def groups(self) -> dict[str, str]:
        """The subgroups, with the band of the age."""
        return self.subgroups | ({} if self.age is None else {"age": _age_band(self.age)})

    @property
    def normal(self) -> bool:
        """Nothing at all was recorded, which is less than having none of the diagnoses."""
        recorded = {name.lower() for name in (*(self.codes or ()), *(self.tags or ()))} - {"normal", "no finding"}
        return not (recorded or any(self.diagnoses.values()) or any(value >= 0.5 for value in self.signs.values()))


def _age_band(years: float) -> str:
    return "under 18" if years < 18 else "18 to 39" if years < 40 else "40 to 59" if years < 60 else "60 and over"
