"""Labels, boxes and outlines that radiologists gave to a source's pictures later."""

import json
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from core.cases.case import Box, Case
from core.training.data.layouts.compact import BOX_COLUMNS, box_of
from core.training.data.layouts.tables import read_rows

Outline = tuple[tuple[float, float], ...]
_SAME_BOUNDS = 0.02  # of the picture, summed over the sides


def _outlines(path: Path) -> dict[tuple[str, str], list[Outline]]:
    outlines = defaultdict(list)
    for line in path.read_bytes().splitlines() if path.exists() else ():
        traced = json.loads(line)
        outlines[traced["file"], traced["label"]].append(tuple(map(tuple, traced["points"])))
    return outlines


def _with_outline(box: Box, outlines: Sequence[Outline]) -> Box:
    for outline in outlines:
        xs, ys = zip(*outline, strict=True)
        apart = min(xs) - box.x, min(ys) - box.y, max(xs) - box.x - box.width, max(ys) - box.y - box.height
        if sum(map(abs, apart)) < _SAME_BOUNDS:
            return box._replace(outline=outline)
    return box


def with_reads(cases: Sequence[Case], folder: Path) -> list[Case]:
    """The cases, with what the folder's tables say of their pictures."""
    labels: dict[str, dict[str, dict[str, int]]] = defaultdict(lambda: defaultdict(dict))
    for row in read_rows(folder / "labels.csv", "file", "source", "label", "present"):
        labels[row["file"]][row["source"]][row["label"]] = int(row["present"])
    boxes, outlines, table = defaultdict(list), _outlines(folder / "outlines.jsonl"), folder / "boxes.csv"
    for row in read_rows(table, *BOX_COLUMNS, "source") if table.exists() else ():
        boxes[row["file"]].append(_with_outline(box_of(row), outlines[row["file"], row["label"]]))
    return [
        replace(
            case,
            reads={name: read for picture in case.pictures for name, read in labels[picture.path.name].items()},
            pictures=[each._replace(boxes=(*each.boxes, *boxes[each.path.name])) for each in case.pictures],
        )
        for case in cases
    ]
