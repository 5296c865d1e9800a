"""Bring a format 1 data folder, whose studies and drafts were files under `studies/`, into the database.

The old files are only read until the transaction has committed, so a kill at any moment loses nothing.
"""

import secrets
import shutil
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

import sqlalchemy as sa

from core.audit.details import Action, Detail, Images
from core.audit.events import Event
from core.errors import HilumError
from core.folders import replacing, sync_folder
from core.imaging.files import File
from core.imaging.radiograph import Header, Refusal
from core.reading.drafts import Drafts
from core.reading.signed_text import Section
from core.reading.state import Reading, save_reading
from core.store.database import FILE_NAME
from core.store.films import SHA256, StagedFile, stage
from core.store.schema import adopted_folders, events, readings
from core.studies.archive import Archive
from core.studies.study import StoredFilm, StoredStudy, load_studies, save_study, stored_version

_FOLDER, _INDEX, _TOKEN = "studies", "study.json", ".adoption"
_STRAYS = "stray reports"
Events = Sequence[Event[Detail]]


def adopt_folder(connection: sa.Connection, archive: Archive, shared: bool) -> None:
    old = archive.folder / _FOLDER
    if not (found := sorted(_read_studies(old), key=lambda study: study.added)):
        return _adopt_stray_reports(connection, archive)
    if not (old / _TOKEN).exists():
        with replacing(old / _TOKEN) as file:
            file.write(secrets.token_hex(16).encode())
        sync_folder(old)
    if _first_time(connection, (old / _TOKEN).read_text(encoding="ascii")):
        histories = (archive.log.events_in(connection, study.id) for study in found)
        if shared and (archive.folder / FILE_NAME).exists() and not any(histories):
            raise HilumError(f"The studies in {archive.folder} belong to its {FILE_NAME}, not to the given database.")
        for study in found:
            _adopt_study(connection, archive, old / study.id, study)
    _adopt_stray_reports(connection, archive)


def delete_adopted_folder(archive: Archive) -> None:
    """After the commit. The token goes last: without it, what is left would be adopted again."""
    old = archive.folder / _FOLDER
    with suppress(OSError):
        for folder in old.glob("S-*"):
            shutil.rmtree(folder)
        for path in (*old.glob(".*.partial"), old / _TOKEN):
            path.unlink(missing_ok=True)
        old.rmdir()


def _first_time(connection: sa.Connection, token: str) -> bool:
    if connection.scalar(sa.select(sa.exists().where(adopted_folders.c.token == token))):
        return False
    connection.execute(adopted_folders.insert(), {"token": token})
    return True


def _read_studies(old: Path) -> Iterator[StoredStudy]:
    """A folder without an index was left by a removal or an upload that was killed."""
    for index in old.glob(f"S-*/{_INDEX}"):
        try:
            study = StoredStudy.model_validate_json(index.read_bytes())
        except ValueError:
            study = StoredStudy(id="", films=tuple(_read_films(index.parent)))
        if study.films:
            yield study.model_copy(update={"id": index.parent.name, "source": "" if study.loose else index.parent.name})


def _read_films(folder: Path) -> Iterator[StoredFilm]:
    """For a study whose index is damaged."""
    paths = [path for path in folder.iterdir() if SHA256.fullmatch(path.name)]
    for number, path in enumerate(sorted(paths, key=lambda path: path.stat().st_mtime), 1):
        film = StoredFilm(sha256=path.name, name=f"Image {number}", header=Header())
        with suppress(Refusal):
            radiograph = File(path.name, path).read()
            film = film.model_copy(update={"header": radiograph.header, "notes": radiograph.notes})
        yield film


def _copy_film(archive: Archive, original: Path) -> None:
    """A missing or damaged film stays so, until it is loaded again."""
    if not original.is_file() or archive.files.is_whole(original.name):
        return
    with archive.scratch.folder() as scratch, original.open("rb") as file:
        archive.files.place(StagedFile(stage(file, scratch).path, original.name))


def _readings(history: Events) -> list[Reading]:
    found: dict[str, Reading] = {}
    for event in history:
        if event.reading:
            found.setdefault(event.reading, Reading(event.reading, event.study, event.reader)).apply(event)
    return list(found.values())


def _adopt_study(connection: sa.Connection, archive: Archive, folder: Path, study: StoredStudy) -> None:
    for sha256 in study.hashes:
        _copy_film(archive, folder / sha256)
    # Servers on one PostgreSQL each had their own folder, and may both have loaded it.
    known = load_studies(connection, [study.id]).get(study.id)
    study = save_study(connection, archive.log, known.with_films(study.films) if known else study)
    everyone = _readings(archive.log.events_in(connection, study.id))
    # A UID may have been used again after a removal. Readings of other films are not this patient's.
    own = [reading for reading in everyone if not reading.films or set(reading.hashes) & set(study.hashes)]
    _attach(connection, own, study.id)
    for reading in everyone:
        with suppress(FileNotFoundError):
            text = (folder / f"{reading.id}.draft").read_bytes().decode(errors="replace")
            Drafts(connection, study.id, reading.reader).add(Section.IMPRESSION, text)


def _attach(connection: sa.Connection, found: Sequence[Reading], study_id: str) -> None:
    """Format 1 began a reading for each model. A reader goes on with the one that holds most, and keeps all reports."""

    def worth(reading: Reading) -> tuple[bool, bool, int]:
        return bool(reading.signature), bool(reading.edits or reading.findings), reading.revision

    served = set(connection.scalars(sa.select(readings.c.reader).where(readings.c.study == study_id)))
    for reading in sorted(found, key=worth, reverse=True):
        reading.study = study_id
        save_reading(connection, reading, current=reading.reader not in served)
        served.add(reading.reader)


def _adopt_stray_reports(connection: sa.Connection, archive: Archive) -> None:
    """Signed readings whose study was removed, or is not in this folder. The log kept at least the patient's id."""
    if not _first_time(connection, _STRAYS):
        return
    unattached = (events.c.action == Action.SIGN) & ~sa.exists().where(readings.c.id == events.c.reading)
    strays = connection.execute(
        sa.select(events.c.study, events.c.reading).where(unattached).order_by(events.c.seq)
    ).all()
    wanted = {row.reading for row in strays}
    for study_id in dict.fromkeys(row.study for row in strays):
        history = archive.log.events_in(connection, study_id)
        by_import: dict[int, list[Reading]] = {}
        for reading in _readings(history):
            if reading.id in wanted:
                by_import.setdefault(_import_of(history, reading), []).append(reading)
        for place, signed in by_import.items():
            study = _without_images(connection, archive, history[place:], signed)
            _attach(connection, signed, save_study(connection, archive.log, study).id)


def _without_images(
    connection: sa.Connection, archive: Archive, history: Events, signed: Sequence[Reading]
) -> StoredStudy:
    """`history` starts with the study's import. The study keeps its id, unless something else has had it since."""
    imported, actions = history[0], [event.action for event in history]
    reused = Action.REMOVE in actions and Action.IMPORT in actions[actions.index(Action.REMOVE) :]
    study_id = imported.study
    if reused or stored_version(connection, study_id):
        study_id = archive.log.pseudonym("S", study_id, str(imported.seq))
    patient_id, accession, uid = (imported.text.get(tag, "") for tag in ("patient_id", "accession", "study_uid"))
    header = Header(patient_id=patient_id, accession=accession, study_uid=uid)
    hashes = dict.fromkeys(sha256 for reading in signed for sha256 in reading.hashes)
    films = tuple(StoredFilm(sha256=each, name=imported.study, header=header, held=False) for each in hashes)
    return StoredStudy(id=study_id, source=imported.study, added=imported.time, films=films)


def _import_of(history: Events, reading: Reading) -> int:
    """The place of the first event that brought in one of the reading's films."""
    for place, event in enumerate(history):
        images = event.detail.images if isinstance(event.detail, Images) else []
        if event.action is Action.IMPORT and set(images) & set(reading.hashes):
            return place
    return 0
