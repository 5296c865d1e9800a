"""Signed readings as a training manifest, so that readers' corrections can train the next model."""

from pathlib import Path

import numpy as np
from PIL import Image

from core.audit.details import Action, ManifestExport
from core.audit.events import Entry
from core.errors import HilumError
from core.folders import make_private_folder, replacing
from core.imaging.radiograph import Radiograph
from core.reading.signed_labels import labelled_studies
from core.spreadsheet import BYTE_ORDER_MARK, csv_line
from core.studies.archive import Archive


def _write_picture(path: Path, radiograph: Radiograph) -> None:
    brightness = radiograph.brightness()
    depth = np.uint8 if brightness.ndim == 3 else np.uint16
    with replacing(path) as file:
        Image.fromarray(np.rint(brightness * np.iinfo(depth).max).astype(depth)).save(file, "PNG")


def export_manifest(archive: Archive, reader: str, folder: Path) -> int:
    """Only what a reader decided becomes a label. Returns the number of studies; the last signature of each counts."""
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise HilumError(f"{folder} is not empty. Choose a new folder.")
    if not (signed := list(labelled_studies(archive))):
        raise HilumError("No study on the worklist has a signed reading of films that the model read.")
    detail = ManifestExport(studies=[study.id for study in signed])
    archive.log.append(Entry(reader, Action.EXPORT_MANIFEST, detail=detail))
    make_private_folder(folder)
    rows: list[dict[str, object]] = []
    for study in signed:
        labels: dict[str, object] = {
            name: "" if found is None else int(found) for name, found in study.diagnoses.items()
        }
        labels |= {f"sign:{name}": value for name, value in study.signs.items()}
        for number, film in enumerate(study.films, 1):
            name = f"{study.id}-{number}.png"
            _write_picture(folder / name, archive.radiograph(film.sha256))
            rows.append({"file": name, "study": study.id, "patient": study.patient, "view": film.view} | labels)
    columns = list(dict.fromkeys(column for row in rows for column in row))
    with replacing(folder / "manifest.csv") as file:
        lines = [csv_line(columns), *(csv_line(row.get(column, "") for column in columns) for row in rows)]
        file.write((BYTE_ORDER_MARK + "".join(lines)).encode())
    return len(signed)
