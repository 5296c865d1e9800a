"""Signed readings as a training manifest, so that readers' corrections can train the next model."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import sqlalchemy as sa
from PIL import Image

from core.audit.details import Action, ManifestExport, Signature
from core.audit.events import Entry
from core.errors import HilumError
from core.folders import make_private_folder, replacing
from core.imaging.radiograph import Radiograph
from core.inference.edits import Setting
from core.reading.state import Reading
from core.spreadsheet import BYTE_ORDER_MARK, csv_line
from core.store.schema import readings, studies
from core.studies.archive import Archive


def _last_signed(archive: Archive) -> Iterator[tuple[Reading, Signature]]:
    query = sa.select(readings).join(studies).where(readings.c.signed, ~studies.c.removed).order_by(studies.c.number)
    by_study: dict[str, list[tuple[int, Reading, Signature]]] = {}
    for row in archive.database.fetch(query):
        reading = Reading(row.id, row.study, row.reader).catch_up(archive.log)
        if signature := reading.signature:
            by_study.setdefault(row.study, []).append((signature.seq, reading, signature.detail))
    return (max(signed, key=lambda each: each[0])[1:] for signed in by_study.values())


def _write_picture(path: Path, radiograph: Radiograph) -> None:
    brightness = radiograph.brightness()
    depth = np.uint8 if brightness.ndim == 3 else np.uint16
    with replacing(path) as file:
        Image.fromarray(np.rint(brightness * np.iinfo(depth).max).astype(depth)).save(file, "PNG")


def export_manifest(archive: Archive, reader: str, folder: Path) -> int:
    """Only what a reader decided becomes a label. Returns the number of studies; the last signature of each counts."""
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise HilumError(f"{folder} is not empty. Choose a new folder.")
    if not (signed := list(_last_signed(archive))):
        raise HilumError("No study on the worklist has a signed reading.")
    detail = ManifestExport(studies=[reading.study for reading, _ in signed])
    archive.log.append(Entry(reader, Action.EXPORT_MANIFEST, detail=detail))
    make_private_folder(folder)
    rows: list[dict[str, object]] = []
    for reading, signature in signed:
        study = archive.study(reading.study)
        labels: dict[str, object] = {
            row.id: "" if row.finding is None else int(row.finding) for row in signature.diagnoses
        }
        labels |= {f"sign:{sign.id}": sign.value for sign in signature.signs if sign.setting != Setting.CANNOT_ASSESS}
        patient = archive.log.pseudonym("P", study.header.patient_id or study.id)
        used = (film for film in reading.films if film.sha256 in signature.images and film.sha256 in study.hashes)
        for number, film in enumerate(used, 1):
            name = f"{study.id}-{number}.png"
            _write_picture(folder / name, archive.radiograph(film.sha256))
            rows.append({"file": name, "study": study.id, "patient": patient, "view": film.view} | labels)
    columns = list(dict.fromkeys(column for row in rows for column in row))
    with replacing(folder / "manifest.csv") as file:
        lines = [csv_line(columns), *(csv_line(row.get(column, "") for column in columns) for row in rows)]
        file.write((BYTE_ORDER_MARK + "".join(lines)).encode())
    return len(signed)
