"""A site whose readers sign public films with their published labels."""

import csv
from collections import Counter
from pathlib import Path
from typing import NamedTuple

import numpy as np
from PIL import Image

from core.monitoring.ledger import tally_all
from core.store.monitoring_tables import study_results
from tests.support.films import write
from tests.support.needs import shared
from tests.support.rooms import load, open_study, sign


class LabelledFilm(NamedTuple):
    picture: Path
    labels: dict[str, bool]  # a diagnosis without a label is left undecided
    tags: dict[str, str]


def _rows(path):
    with path.open(encoding="utf-8") as file:
        return list(csv.DictReader(file))


def nih_films(split="val", part="nih"):
    """In the order of the table, which keeps a patient's films together."""
    folder, films = shared(part), []
    for row in _rows(folder / "images.csv"):
        if row["split"] == split:
            names = list(row)
            diagnoses = names[names.index("atelectasis") : names.index("pneumothorax") + 1]
            tags = {"PatientID": f"NIH-{row['patient'] or row['file']}", "ViewPosition": row["view_position"]}
            if row["age"].isdigit():
                tags["PatientAge"] = f"{int(row['age']):03}Y"
            labels = {name: row[name] == "1" for name in diagnoses if row[name]}
            films.append(LabelledFilm(folder / "images" / row["file"], labels, tags))
    return films


def openi_frontals(*splits):
    folder = shared("openi")
    studies = {row["study"] for row in _rows(folder / "studies.csv") if row["split"] in splits}
    files = {row["study"]: row["file"] for row in _rows(folder / "images.csv") if row["view"] == "frontal"}
    return [
        LabelledFilm(folder / "images" / file, {}, {"PatientID": f"OPENI-{study}"})
        for study, file in files.items()
        if study in studies
    ]


def hannover_films():
    folder = shared("outside")
    return [
        LabelledFilm(folder / "images" / row["file"], {}, {"PatientID": row["patient"]})
        for row in _rows(folder / "images.csv")
        if row["source"] == "hannover"
    ]


def as_dicom(film, folder, **tags):
    pixels = np.asarray(Image.open(film.picture).convert("L"))
    return write(folder / f"{film.picture.stem}.dcm", pixels, **film.tags | tags)


def sign_with_labels(room, films, folder, readers=("ann", "bob"), **tags):
    """The readers take turns. The DICOMs are written to `folder`. Gives what each reader saw on opening."""
    seen = []
    for number, film in enumerate(films):
        (study,) = load(room, as_dicom(film, folder, **tags)).studies
        editor = open_study(room, study.id, readers[number % len(readers)])
        seen.append((editor.reading.reader, editor.outcome() if editor.reading.model_concepts else None))
        for diagnosis, present in film.labels.items():
            editor.decide(diagnosis, present)
        sign(editor, "Signed with the published labels.")
    return seen


def count_by_hand(films, seen):
    """From the labels and the flags on each reader's screen, without the log."""
    names = {(1, 1): "agreed_present", (0, 0): "agreed_absent", (0, 1): "false_flag", (1, 0): "missed"}
    counts = Counter()
    for film, (reader, shown) in zip(films, seen, strict=True):
        if shown:
            for diagnosis in shown.diagnoses:
                outcome = names.get((film.labels.get(diagnosis), diagnosis in shown.flags), "undecided")
                counts[reader, diagnosis, outcome] += 1
    return counts


def count_in_csv(text):
    counts = Counter()
    for row in csv.DictReader(text.splitlines()):
        for outcome in ("agreed_present", "agreed_absent", "false_flag", "missed", "undecided"):
            counts[row["reader"], row["diagnosis"], outcome] += int(row[outcome])
    return +counts


def let_arrive(room, films, folder, **tags):
    """Load and triage, as the server does before anyone reads. Gives each study's scores as monitoring has them."""
    studies = [load(room, as_dicom(film, folder, **tags)).studies[0].id for film in films]
    while room.triage.work():
        pass
    tally_all(room.log)
    scores = {row.study: row.scores for row in room.database.fetch(study_results.select())}
    return [scores[study] for study in studies]
