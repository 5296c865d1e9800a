"""Manifests of pictures that the toy bundle of format 3 reads, and case sets made from them."""

import csv

import numpy as np
from PIL import Image

from core.cases.sets import add_set
from core.studies.cases import Use, cases_of
from core.training.data.sources import read_case_manifest


def toy_pixels(effusion=0, cardiomegaly=0, drain=0, seed=0):
    """A drain is upright stripes in the upper left, which the toy was never trained on."""
    pixels = np.random.default_rng(seed).integers(60, size=(56, 56), dtype=np.uint8)
    pixels[28:, :28] += np.uint8(190 * effusion)
    pixels[:28:2, 28:] += np.uint8(190 * cardiomegaly)
    pixels[:14, :14:2] += np.uint8(190 * drain)
    return pixels


def write_manifest(folder, rows, first_seed=0):
    """A row's `shows` are arguments of `toy_pixels`, and all else in it are cells."""
    folder.mkdir(exist_ok=True)
    table = []
    for number, row in enumerate(rows):
        cells = dict(row)
        Image.fromarray(toy_pixels(*cells.pop("shows", ()), seed=first_seed + number)).save(folder / f"{number}.png")
        table.append({"file": f"{number}.png", **cells})
    with (folder / "manifest.csv").open("w", newline="", encoding="utf-8") as file:
        writer = csv.DictWriter(file, list(dict.fromkeys(column for row in table for column in row)))
        writer.writeheader()
        writer.writerows(table)
    return folder / "manifest.csv"


def labelled(effusion, cardiomegaly, shows=None, **cells):
    """Unless `shows` says otherwise, the picture has what the key has."""
    return {"shows": shows or (effusion, cardiomegaly), "effusion": effusion, "cardiomegaly": cardiomegaly, **cells}


def add_cases(room, manifest, name="Trial", use="study", seed=0):
    """Gives its cases in the manifest's order."""
    add_set(room.archive, "admin", name, Use(use), read_case_manifest(manifest, room.model.catalogue), seed)
    with room.database.reading() as connection:
        return cases_of(connection, name)


def next_case(tab, name="Trial"):
    return tab.do("neighbour", case_set=name, study=None, forwards=True)["study"]


def read_case(tab, blind, aided=None, confidence=(3, 4), name="Trial"):
    """Open the reader's next case and answer it. Without `aided`, only blind."""
    tab.do("open", study=next_case(tab, name))
    tab.do("first_read", findings=blind, confidence=confidence[0])
    if aided is not None:
        for diagnosis in {*blind} ^ {*aided}:
            tab.do("decide", diagnosis=diagnosis, present=diagnosis in aided)
        tab.do("finish_case", confidence=confidence[1])
    return tab.reading["study"]
