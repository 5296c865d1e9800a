"""Add and remove case sets."""

import random
import re
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import sqlalchemy as sa
from pydicom.uid import generate_uid

from core.audit.details import Action, CaseSetChange
from core.audit.events import Entry
from core.cases.case import Case
from core.cases.films import picture_mark, write_film
from core.errors import HilumError
from core.imaging.files import File, read_file
from core.imaging.limits import MAX_STUDY_IMAGES
from core.reading.removal import remove_in
from core.store.schema import CLINICAL, case_sets, cases, films, readings, studies
from core.studies.archive import Archive
from core.studies.cases import CaseSet, Key, Use, cases_of, get_set, list_sets, reads_of
from core.studies.intake import take_in
from core.studies.study import load_studies

MOST_CASES = 5000
_NAME = re.compile(r"\w([\w .-]{0,58}\w)?")

Progress = Callable[[Sequence[Any], str], Iterable[Any]]


class _Prepared(NamedTuple):
    source: str  # the study's own id, for messages
    files: list[File]
    row: dict[str, Any]


def _quietly(items: Sequence[Any], _task: str) -> Iterable[Any]:
    return items


def _readers_of(archive: Archive, fingerprints: Sequence[str]) -> list[str]:
    """Those who have opened a clinical study with one of these pictures."""
    query = sa.select(readings.c.reader).select_from(readings.join(studies).join(films))
    return sorted(
        {row.reader for row in archive.database.fetch(query.where(CLINICAL, films.c.fingerprint.in_(fingerprints)))}
    )


def _prepare(archive: Archive, folder: Path, case: Case, title: str, place: dict[str, int]) -> _Prepared:
    if len(case.pictures) > MAX_STUDY_IMAGES:
        raise HilumError(f"Study {case.id} has {len(case.pictures)} pictures, and a study can have {MAX_STUDY_IMAGES}.")
    study_uid, files, marks, fingerprints = generate_uid(None), [], [], []
    for number, picture in enumerate(case.pictures, 1):
        radiograph, path = read_file(picture.path), folder / f"{place['number']}-{number}"
        write_film(path, case, picture, radiograph, title, study_uid)
        files.append(File(f"{title}, image {number}", path, chosen=True))
        marks.append(picture_mark(radiograph))
        fingerprints.append(radiograph.fingerprint())
    key = Key(
        diagnoses={name: bool(value) for name, value in case.diagnoses.items()}, signs=case.signs, report=case.report
    )
    row = {"split": case.split, "key": key.model_dump(), "marks": marks, "seen_by": _readers_of(archive, fingerprints)}
    return _Prepared(case.id, files, row | place)


def _store(archive: Archive, user: str, name: str, prepared: _Prepared) -> None:
    def enrol(connection: sa.Connection, study: str) -> None:
        connection.execute(cases.insert(), prepared.row | {"study": study, "case_set": name})

    intake = take_in(archive, user, prepared.files, as_case=enrol)
    if intake.problems:
        raise HilumError(f"Study {prepared.source} cannot be a case: {intake.problems[0].reason}.")
    for file in prepared.files:
        file.path.unlink()


def _require_blind(connection: sa.Connection, new: CaseSet, prepared: Sequence[_Prepared]) -> None:
    """A picture of a reader study must not be open to its readers, with its key or the model, in another set."""
    source_of = {mark: each.source for each in prepared for mark in each.row["marks"]}
    for other in list_sets(connection):
        uses = {new.use, other.use}
        if Use.STUDY in uses and Use.MEASURE not in uses:
            marks = (mark for case in cases_of(connection, other.name) for mark in case.marks)
            if shared := next((source_of[mark] for mark in marks if mark in source_of), None):
                raise HilumError(
                    f"Study {shared} is also in the set '{other.name}', so the reader study would not be blind."
                )


def _require_new(connection: sa.Connection, name: str) -> None:
    if taken := next((each for each in list_sets(connection) if each.name.casefold() == name.casefold()), None):
        state = "exists" if taken.ready else "is incomplete, or is being added now"
        raise HilumError(f"The case set '{taken.name}' {state}. Choose another name, or remove it.")


def add_set(
    archive: Archive, user: str, name: str, use: Use, given: Sequence[Case], seed: int = 0, track: Progress = _quietly
) -> None:
    """Adds every case or none. All pictures are read before the first is stored."""
    if not _NAME.fullmatch(name):
        raise HilumError("A case set's name has up to 60 letters, digits, spaces, dots and dashes.")
    if len(given) > MOST_CASES:
        raise HilumError(f"A case set can hold {MOST_CASES:,} studies, and this has {len(given):,}. Split it.")
    new = CaseSet(name=name, use=use, seed=seed, ready=False)
    with archive.database.reading() as connection:
        _require_new(connection, name)
    # A manifest is often sorted by its labels, so its order must not show in the cases' numbers.
    numbers = random.Random(seed).sample(range(1, len(given) + 1), len(given))
    patients = {patient: number for number, patient in enumerate(dict.fromkeys(case.patient for case in given), 1)}
    with archive.scratch.folder() as folder:
        prepared = []
        for row, (case, number) in enumerate(zip(track(given, "Reading the pictures"), numbers, strict=True), 1):
            place = {"number": number, "source_row": row, "patient": patients[case.patient]}
            prepared.append(_prepare(archive, folder, case, f"Case {number}", place))
        with archive.database.writing() as connection:
            _require_new(connection, name)
            _require_blind(connection, new, prepared)
            connection.execute(case_sets.insert(), new.model_dump())
        try:
            for each in track(sorted(prepared, key=lambda each: each.row["number"]), "Storing the cases"):
                _store(archive, user, name, each)
        except BaseException:
            remove_set(archive, user, name)
            raise
    with archive.database.writing() as connection:
        connection.execute(case_sets.update().where(case_sets.c.name == name), {"ready": True})
        detail = CaseSetChange(name=name, use=use, cases=len(given))
        archive.log.append_in(connection, Entry(user, Action.ADD_CASES, detail=detail))


def add_public_case(archive: Archive, user: str, name: str, case: Case, title: str) -> None:
    """Add one more to a set that is in use. It keeps a title, since its id is no secret."""
    with archive.database.reading() as connection:
        number = len(cases_of(connection, name)) + 1
    place = dict.fromkeys(["number", "source_row", "patient"], number)
    with archive.scratch.folder() as folder:
        _store(archive, user, name, _prepare(archive, folder, case, title, place))


def remove_set(archive: Archive, user: str, name: str, with_reads: bool = False) -> str:
    """Delete its pictures, keys and results. Its events stay. Returns what keeps the files from going at once."""
    this = case_sets.c.name == name
    with archive.database.writing() as connection:
        case_set, reads = get_set(connection, name), reads_of(connection, name)
        if reads and case_set.ready and not with_reads:
            readers = ", ".join(sorted({read.reader for read in reads}))
            raise HilumError(f"The answers of {readers} would go too. Export them, and then give --with-answers.")
        connection.execute(case_sets.update().where(this), {"ready": False})
        ids = [case.study for case in cases_of(connection, name)]
    for study_id in ids:  # one at a time, so that readers never wait long for the lock
        with archive.database.writing() as connection:
            for study in load_studies(connection, [study_id]).values():
                remove_in(connection, archive, user, study)
    with archive.database.writing() as connection:
        connection.execute(case_sets.delete().where(this))
        detail = CaseSetChange(name=name, use=case_set.use, cases=len(ids))
        archive.log.append_in(connection, Entry(user, Action.REMOVE_CASES, detail=detail))
    return archive.purge()
