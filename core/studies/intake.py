"""The one way in. Uploads, the command line, the demo and the PACS all call `take_in`."""

import secrets
import uuid
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, fields, replace
from itertools import count
from pathlib import Path, PurePosixPath
from typing import Any

import sqlalchemy as sa

from core.audit.details import Action, Images, RefusedFile
from core.audit.events import Entry
from core.audit.log import AuditLog
from core.errors import Damaged, Gone, Unavailable
from core.imaging.files import File, Problem
from core.imaging.identity import identity_conflict
from core.imaging.limits import MAX_STUDY_IMAGES
from core.imaging.radiograph import Header, Radiograph, Refusal, RefusalCode
from core.imaging.studies import Film, group_files, load_study, same_picture
from core.store.films import StagedFile, stage
from core.store.schema import films, studies
from core.studies.archive import Archive
from core.studies.study import StoredFilm, StoredStudy, get_study, save_study

# Any other text in a header is hidden in a demo, so a tag that is added later is hidden too.
_ANONYMOUS_TAGS = {"sex", "projection", "class_uid", "spacing_kind", "kind", "shutter", "modality"}


@dataclass
class Intake:
    studies: list[StoredStudy] = field(default_factory=list)
    problems: list[Problem] = field(default_factory=list)

    @property
    def mixes_patients(self) -> bool:
        return bool(identity_conflict(study.header for study in self.studies))


@dataclass
class _Placement:
    """What becomes of the files of one study."""

    study: StoredStudy
    new: list[Film] = field(default_factory=list)
    repairs: list[Film] = field(default_factory=list)
    problems: list[Problem] = field(default_factory=list)
    recognised: bool = False  # a file was the study's already


def take_in(
    archive: Archive, reader: str, found: Iterable[File | Problem], anonymous: bool = False, as_prior: bool = False
) -> Intake:
    """Each study is on the disk and in the log when this returns.

    `anonymous` stores no identifier but the files. With `as_prior`, a new study is kept for comparison, not as work.
    """
    groups, problems = group_files(map(_unnamed, found, count(1)) if anonymous else found)
    intake = Intake(problems=problems)
    for files in groups:
        loaded = load_study(files)
        intake.problems += loaded.problems
        try:
            placement = _store(archive, reader, loaded.films, anonymous, as_prior) if loaded.films else None
        except Refusal as refusal:
            intake.problems += [film.file.problem(refusal) for film in loaded.films]
        except (OSError, Unavailable) as error:
            cause = f"The files cannot be stored ({error.strerror})." if isinstance(error, OSError) else str(error)
            done = f"{len(intake.studies):,} of the studies were loaded before this, and stay. " * bool(intake.studies)
            raise Unavailable(done + cause) from error
        else:
            if placement:
                intake.problems += placement.problems
                intake.studies += [placement.study] if placement.new or placement.recognised else []
    if refused := [problem for problem in intake.problems if not problem.skipped]:
        with archive.database.writing() as connection:
            for problem in refused:
                detail = RefusedFile(reason=problem.reason, code=problem.code or "")
                archive.log.append_in(connection, Entry(reader, Action.REFUSE, detail=detail))
    return intake


def put_on_worklist(connection: sa.Connection, study_id: str) -> None:
    """A study that was fetched as a prior becomes work once it is sent or asked for in its own right."""
    connection.execute(studies.update().where(studies.c.id == study_id, studies.c.prior_only), {"prior_only": False})


def _find_home(connection: sa.Connection, source: str, arrivals: Sequence[Film]) -> tuple[str, int] | None:
    """The id and version of the study that these films join.

    A UID is not trusted beyond a removal: a signed report gets its study back only with one of its own files.
    """
    found = sa.select(studies.c.id, studies.c.version).order_by(studies.c.removed, studies.c.number.desc())
    own_file = found.join(films).where(films.c.sha256.in_([film.sha256 for film in arrivals]))
    same_uid = found.where(studies.c.source == source, ~studies.c.removed)
    row = connection.execute(own_file).first() or (connection.execute(same_uid).first() if source else None)
    return (row.id, row.version) if row else None


def _store(archive: Archive, reader: str, arrivals: Sequence[Film], anonymous: bool, as_prior: bool) -> _Placement:
    """Files are decoded and copied outside the write lock. If the study changed meanwhile, they are placed afresh."""
    uid = arrivals[0].radiograph.header.study_uid
    source = uid and archive.log.pseudonym("S", uid)
    while True:
        with archive.database.reading() as connection:
            home = _find_home(connection, source, arrivals)
            study = StoredStudy(id=f"S-{secrets.token_hex(8)}", source=source)
            with suppress(Gone):
                study = get_study(connection, home[0]) if home else study
        placement = _place(archive, study, arrivals)
        if not (kept := placement.new + placement.repairs):
            if placement.recognised and not as_prior:
                with archive.database.writing() as connection:
                    put_on_worklist(connection, study.id)
            return placement
        with archive.scratch.folder() as scratch:
            staged = [_stage(film, scratch) for film in kept]
            placed: list[str] = []
            try:
                with archive.database.writing() as connection:
                    if _find_home(connection, source, arrivals) != (
                        (study.id, study.version) if study.version else None
                    ):
                        continue
                    for file in staged:
                        placed.append(file.sha256)
                        archive.files.place(file)
                    _record(connection, archive.log, reader, placement, anonymous)
                    if not as_prior:
                        put_on_worklist(connection, study.id)
                    elif not study.version:
                        connection.execute(studies.update().where(studies.c.id == study.id), {"prior_only": True})
            except BaseException:
                if placed:
                    archive.delete_unheld(placed)
                raise
        for film in kept:
            archive.remember(film.sha256, film.radiograph)
        return placement


def _stage(film: Film, scratch: Path) -> StagedFile:
    failure = None
    with film.file.open() as source:
        try:
            staged = stage(source, scratch)
        except OSError as error:  # `open` would take a full disk for a fault of the file
            failure = error
    if failure:
        raise failure
    if staged.sha256 != film.sha256:
        raise Refusal(RefusalCode.DAMAGED, "it changed while it was being read")
    return staged


def _place(archive: Archive, study: StoredStudy, arrivals: Sequence[Film]) -> _Placement:
    placement = _Placement(study)
    known: dict[str, Radiograph] = {}
    for sha256 in study.hashes:
        with suppress(Damaged):
            known[sha256] = archive.radiograph(sha256, fetch=False)
    # A demo's stored headers are blanked, so the files are asked where they can be.
    headers = [known[film.sha256].header if film.sha256 in known else film.header for film in study.films]
    # As within one upload, films that the model will refuse do not crowd out the others.
    objections = [sha256 in known and bool(known[sha256].objection) for sha256 in study.hashes]
    for film in arrivals:
        radiograph, name = film.radiograph, film.file.name
        own = any(film.sha256 == stored.sha256 for stored in study.films)
        if film.sha256 in study.hashes and film.sha256 not in known:
            placement.repairs.append(film)
            problem = Problem(name, "it is already on the worklist, and has repaired the stored copy", True)
        elif not own and (tag := identity_conflict([*headers, radiograph.header])):
            reason = f"it shares its StudyInstanceUID with a loaded study of a different patient or visit ({tag})"
            problem = Problem(name, reason, code=RefusalCode.DIFFERENT_PATIENT)
        elif any(same_picture(radiograph, other) for other in known.values()):
            problem = Problem(name, "it is already on the worklist", True, RefusalCode.DUPLICATE)
        elif objections.count(bool(radiograph.objection)) >= MAX_STUDY_IMAGES:
            reason = f"its study has more than the limit of {MAX_STUDY_IMAGES} images"
            problem = Problem(name, reason, code=RefusalCode.OVER_LIMIT)
        else:
            placement.new.append(film)
            objections.append(bool(radiograph.objection))
            continue
        placement.problems.append(problem)
        placement.recognised |= problem.skipped
    return placement


def _record(connection: sa.Connection, log: AuditLog, reader: str, placement: _Placement, anonymous: bool) -> None:
    study = placement.study
    for film in placement.new:
        name, header = film.file.name.encode(errors="replace").decode(), film.radiograph.header
        if anonymous:
            name, header = f"Case {study.id[2:6]}, image {len(study.films) + 1}", _anonymised(log, header)
        study = study.with_films(
            [StoredFilm(sha256=film.sha256, name=name, header=header, notes=film.radiograph.notes)]
        )
    placement.study = save_study(connection, log, study)
    for action, listed in ((Action.IMPORT, placement.new), (Action.REPAIR, placement.repairs)):
        if listed:
            detail = Images(images=[film.sha256 for film in listed])
            log.append_in(
                connection, Entry(reader, action, study.id, detail=detail, private=identifier_traces(study.header))
            )


def _unnamed(file: File | Problem, number: int) -> File | Problem:
    """Paths often hold the patient's name. Only what decides between a refusal and a note is kept."""
    path = PurePosixPath(file.name)
    suffix = path.suffix if path.suffix.lower() in (".dcm", ".dicom", ".png", ".jpg", ".jpeg", ".zip") else ""
    name = path.name if path.name == "DICOMDIR" else f"{'._' * path.name.startswith('._')}File {number}{suffix}"
    return file._replace(name=name) if isinstance(file, Problem) else replace(file, name=name)


def _anonymised(log: AuditLog, header: Header) -> Header:
    hidden: dict[str, Any] = {}
    for tag in (each.name for each in fields(header) if each.name not in _ANONYMOUS_TAGS):
        if isinstance(value := getattr(header, tag), str) and value:
            stand_in = uuid.uuid5(uuid.NAMESPACE_OID, log.pseudonym("U", value))
            hidden[tag] = f"2.25.{stand_in.int}" if tag.endswith("_uid") else ""
    return replace(header, **hidden)


def identifier_traces(header: Header) -> dict[str, str]:
    """Enough to trace a study after its images are gone. It cannot be erased, so never a value that holds the name."""
    found = {"patient_id": header.patient_id, "accession": header.accession, "study_uid": header.study_uid}
    parts = [part for part in header.patient_name.casefold().replace("^", " ").split() if len(part) > 2]
    return {
        key: value
        for key, value in found.items()
        if value
        and value != header.patient_name
        and not any(part.isalpha() and part in value.casefold() for part in parts)
    }
