"""Lengths and ratios, from the lines that a reader drew on a film."""

import math
from typing import Annotated, Literal

from pydantic import Field

from core.audit.details import Line, Measurement
from core.documents import Document
from core.errors import HilumError
from core.imaging.radiograph import Header, SpacingKind, View
from core.reading.state import Reading
from core.reading.work import Work
from core.studies.study import StoredStudy

MAX_MEASUREMENTS = 100
_LEAST_PIXELS = 5
_LEAST_RATIO = 0.2
_ON_AP = " (magnified: AP film)"
_SCALES = {SpacingKind.DETECTOR: " at the detector", SpacingKind.CALIBRATED: ", calibrated", SpacingKind.UNKNOWN: ""}
Coordinate = Annotated[float, Field(ge=-100_000, le=100_000)]


class Drawing(Document):
    id: Annotated[str, Field(pattern=r"^[\w-]{1,64}$")]  # the page's, so that a repeated request adds nothing
    film: str
    kind: Literal["ruler", "ratio"]
    lines: list[tuple[Coordinate, Coordinate, Coordinate, Coordinate]] = Field(max_length=2)
    concept: str = ""
    in_report: bool = False


def _length(line: Line, across_only: bool, between_rows: float = 1, between_columns: float = 1) -> float:
    x1, y1, x2, y2 = line
    return math.hypot((x2 - x1) * between_columns, 0 if across_only else (y2 - y1) * between_rows)


def measure(drawing: Drawing, header: Header) -> Measurement:
    """A ratio's two lines are widths, of which the shorter is the heart's."""
    is_ratio, spacing = drawing.kind == "ratio", header.spacing_mm
    if len(drawing.lines) != 1 + is_ratio:
        raise HilumError("A length needs one line, and a ratio needs two.")
    if any(_length(line, is_ratio) < _LEAST_PIXELS for line in drawing.lines):
        raise HilumError("That line is too short to be a measurement.")
    lengths = [_length(line, is_ratio, *spacing or ()) for line in drawing.lines]
    ratio = min(lengths) / max(lengths)
    if ratio < _LEAST_RATIO:
        raise HilumError("One line is too short to be the heart's width. Draw the heart's width and the chest's.")
    length = f"{lengths[0]:.1f} mm{_SCALES[header.spacing_kind]}" if spacing else f"{lengths[0]:.0f} px"
    return Measurement(
        id=drawing.id,
        film=drawing.film,
        kind=drawing.kind,
        lines=drawing.lines,
        concept="" if is_ratio else drawing.concept,
        in_report=drawing.in_report,
        lengths=[round(each, 2) for each in lengths],
        unit="mm" if spacing else "px",
        scale=header.spacing_kind,
        ratio=round(ratio, 4) if is_ratio else None,
        text=f"CTR {ratio:.2f}{_ON_AP if header.projection == 'AP' else ''}" if is_ratio else length,
    )


def ratio_sentence(measurement: Measurement) -> str:
    caveat = " on an AP film, which magnifies the heart" if measurement.text.endswith(_ON_AP) else ""
    return f"The cardiothoracic ratio is {measurement.ratio:.2f}{caveat}."


def is_lateral(study: StoredStudy, reading: Reading, sha256: str) -> bool:
    """As the reader or the model has it, and else by its tag."""
    views = {film.sha256: film.header.tagged_view or "" for film in study.films}
    views |= {film.sha256: film.view for film in reading.films if film.view}
    return views.get(sha256) == View.LATERAL


def measured_ratio(study: StoredStudy, reading: Reading, work: Work) -> float | None:
    """The newest cardiothoracic ratio on a frontal film of the study, whether or not it is in the report."""
    drawn = [each for each in work.measurements.values() if each.ratio is not None and each.film in study.hashes]
    return next((each.ratio for each in reversed(drawn) if not is_lateral(study, reading, each.film)), None)


def reported_measurements(study: StoredStudy, reading: Reading, work: Work) -> list[Measurement]:
    """Not those on a film that has left the study, nor a ratio on one that has turned out to be a lateral."""
    chosen = (each for each in work.measurements.values() if each.in_report and each.film in study.hashes)
    return [each for each in chosen if each.ratio is None or not is_lateral(study, reading, each.film)]
