"""Single-label sets: image folders such as CIFAR and ImageNet, and CUB-200 with its attributes."""

from collections.abc import Iterator
from pathlib import Path

from core.cases.case import Case, Picture
from core.catalogue import identifier
from core.errors import HilumError
from core.training.data.layouts.tables import train_or_val

_SUFFIXES = {".jpg", ".jpeg", ".png"}
_CUB_NOT_VISIBLE = "1"


def read_image_folder(folder: Path) -> list[Case]:
    """`train/CLASS/*`, with `test/` or `val/`. Where there is only `val/`, as in ImageNet, it is the test split."""
    parts = [part for part in ("train", "val", "test") if (folder / part).is_dir()]
    if "train" not in parts:
        raise HilumError(f"{folder} has no train/ folder with one folder for each class.")
    cases = []
    for part in parts:
        for path in sorted((folder / part).glob("*/*")):
            if path.suffix.lower() in _SUFFIXES and not path.name.startswith("."):
                name = path.relative_to(folder).as_posix()
                split = part if len(parts) == 3 else train_or_val(name) if part == "train" else "test"
                cases.append(Case(name, name, split, [Picture(path)], {identifier(path.parent.name): 1}))
    return cases


def _fields(path: Path) -> Iterator[list[str]]:
    if not path.is_file():
        raise HilumError(f"{path} is missing. docs/training.md shows the layout that each reader expects.")
    with path.open(encoding="utf-8") as file:
        yield from (line.split() for line in file if line.strip())


def read_cub(folder: Path) -> list[Case]:
    # The archive unpacks attributes.txt beside the folder and not inside it.
    inside = folder / "attributes" / "attributes.txt"
    attributes = {
        number: identifier(name)
        for number, name in _fields(inside if inside.exists() else folder.parent / "attributes.txt")
    }
    classes = {number: identifier(name.split(".", 1)[-1]) for number, name in _fields(folder / "classes.txt")}
    labels = {fields[0]: fields[1] for fields in _fields(folder / "image_class_labels.txt")}
    training = {number for number, flag in _fields(folder / "train_test_split.txt") if flag == "1"}
    cases = {
        number: Case(
            name,
            name,
            train_or_val(name) if number in training else "test",
            [Picture(folder / "images" / name)],
            {classes[labels[number]]: 1},
        )
        for number, name in _fields(folder / "images.txt")
    }
    for image, attribute, present, certainty, *_ in _fields(folder / "attributes" / "image_attribute_labels.txt"):
        if certainty != _CUB_NOT_VISIBLE:
            cases[image].signs[attributes[attribute]] = 1.0 if present == "1" else 0.0
    return list(cases.values())
