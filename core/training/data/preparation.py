"""Rebuild the shipped recipe's folders from Open-i and NIH ChestX-ray14 as they are published."""

import csv
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

import numpy as np
from PIL import Image
from rich.progress import track

from core.cases.case import Case, Picture
from core.errors import HilumError
from core.folders import ASSETS
from core.imaging.files import read_file
from core.model.preprocess import squash
from core.training.data.layouts.chest_sets import read_nih
from core.training.data.layouts.compact import BOX_COLUMNS
from core.training.data.layouts.openi import read_openi
from core.training.data.shipped_split import shipped_split
from core.training.recipe import Recipe

RECIPE = "recipe.yaml"
_OPENI_SIZE = 256
_NIH_SIZES = {"nih": 336, "nih_extra": 336, "nih_small": 128}


def _write_table(path: Path, columns: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    with path.open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows([columns, *rows])


def _name(picture: Picture) -> str:
    return f"{picture.path.stem}.jpg"


def _write_pictures(cases: Sequence[Case], folder: Path, size: int) -> None:
    (folder / "images").mkdir(parents=True, exist_ok=True)
    for picture in track([picture for case in cases for picture in case.pictures], folder.name):
        if not (target := folder / "images" / _name(picture)).exists():
            grey = squash(read_file(picture.path).brightness(), size).mean(0)
            Image.fromarray(np.rint(255 * grey.clip(0, 1)).astype(np.uint8)).save(target, quality=92)


def _present(cases: Iterable[Case], folder: Path) -> list[Case]:
    """The cases of the folder's shipped split whose pictures are all there, with that split."""
    split, found = shipped_split(folder.name), []
    for case in cases:
        if (name := Path(case.id).stem) in split and all(picture.path.is_file() for picture in case.pictures):
            case.split = split[name]
            found.append(case)
    if not found:
        raise HilumError(f"None of the {len(split):,} studies that belong in {folder} was found.")
    return found


def _write_openi(cases: Sequence[Case], folder: Path) -> None:
    _write_pictures(cases, folder, _OPENI_SIZE)
    pictures = ((_name(picture), case.id, picture.view) for case in cases for picture in case.pictures)
    _write_table(folder / "images.csv", ["file", "study", "view"], pictures)
    _write_table(
        folder / "studies.csv",
        ["study", "split", *cases[0].diagnoses, "codes", "findings", "impression"],
        (
            [case.id, case.split, *case.diagnoses.values(), ";".join(case.codes or ()), case.report, ""]
            for case in cases
        ),
    )


def _write_nih(cases: Sequence[Case], folder: Path) -> None:
    _write_pictures(cases, folder, _NIH_SIZES[folder.name])
    rows, boxes = [], []
    for case in cases:
        (picture,), groups = case.pictures, case.subgroups
        about = [_name(picture), case.patient, case.split, groups["projection"], case.age, groups["sex"]]
        rows.append([*about, *case.diagnoses.values(), "|".join(case.tags or ())])
        boxes += [[_name(picture), *box[: len(BOX_COLUMNS) - 1]] for box in picture.boxes]
    columns = ["file", "patient", "split", "view_position", "age", "sex", *cases[0].diagnoses, "labels"]
    _write_table(folder / "images.csv", columns, rows)
    _write_table(folder / "boxes.csv", BOX_COLUMNS, boxes)


def _write_recipe(output: Path) -> list[str]:
    """The shipped recipe, without the folders that `output` lacks. Gives their names."""
    shipped, missing = Recipe.read(ASSETS / "recipes" / "default.yaml"), []

    def kept(path: Path | None) -> Path | None:
        if path and not (output / path).exists():
            missing.append(str(path))
            return None
        return path

    sources = [
        each.model_copy(update={"reads": kept(each.reads), "peer_predictions": None}) for each in shipped.sources
    ]
    changes = {"catalogue": ASSETS / "catalogue.yaml", "data": Path(), "sources": tuple(sources)}
    changes |= {"outside": kept(shipped.outside), "anatomy": kept(shipped.anatomy)}
    shipped.model_copy(update=changes).write_yaml(output / RECIPE)
    return missing


def prepare_data(openi: Path, nih: Path, output: Path) -> Iterator[str]:
    """Yields a line on each folder. Running it again keeps the pictures, and takes in folders that were added."""
    published = read_nih(nih)
    parts = [("openi", read_openi(openi), _write_openi), *((name, published, _write_nih) for name in _NIH_SIZES)]
    for name, cases, write in parts:
        found = _present(cases, output / name)
        write(found, output / name)
        yield f"{name}: {len(found):,} of the {len(shipped_split(name)):,} studies of the shipped split."
    if missing := _write_recipe(output):
        yield f"The recipe leaves out {', '.join(missing)}. docs/training.md says what that costs."
