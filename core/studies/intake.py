"""The one way in. Uploads, the command line, the demo and the PACS all call `take_in`."""

import secrets
import uuid
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, fields, replace
from itertools import count
from pathlib import Path, PurePosixPath
from typing import Any

import sqlalchemy as sa

from core.audit.details import Action, Images, RefusedFile
from core.audit.events import Entry
from core.audit.log import AuditLog
from core.errors import Gone, Unavailable
from core.imaging.files import File, Problem
from core.imaging.identity import identity_conflict
from core.imaging.patient_details import differing_details, with_details
from core.imaging.radiograph import Header, Refusal, RefusalCode, Shutter
from core.imaging.studies import Film, group_files, load_study
from core.store.films import StagedFile, stage
from core.store.schema import CASE_PREFIX, CLINICAL, films, studies
from core.studies.archive import Archive
from core.studies.changes import StudyChange, note_missing, obey_rejection
from core.studies.passed_over import PassedOver, Passing
from core.studies.patients import identifier_traces
from core.studies.placement import Origin, Placement, Placer, Resend
from core.studies.record import AlertKind, Cause
from core.studies.study import StoredFilm, StoredStudy, get_study

# Any other text in a header is hidden in a demo, so a tag that is added later is hidden too.
_ANONYMOUS_TAGS = {"sex", "projection", "class_uid", "spacing_kind", "kind", "shutter", "modality"}

Enrolment = Callable[[sa.Connection, str], None]


@dataclass
class Intake:
    studies: list[StoredStudy] = field(default_factory=list)
    problems: list[Problem] = field(default_factory=list)

    @property
    def mixes_patients(self) -> bool:
        return bool(identity_conflict(study.header for study in self.studies))


@dataclass(frozen=True)
class _Delivery:
    """Who brings the files, and how."""

    reader: str
    origin: Origin
    anonymous: bool
    as_prior: bool
    enrol: Enrolment | None


def take_in(
    archive: Archive,
    reader: str,
    found: Iterable[File | Problem],
    anonymous: bool = False,
    as_prior: bool = False,
    origin: Origin = Origin.FILES,
    as_case: Enrolment | None = None,
) -> Intake:
    """Each study is on the disk and in the log when this returns, and each rejection note is obeyed.

    `anonymous` stores no identifier but the files. With `as_prior`, a new study is kept for comparison, not as work.
    With `as_case` it is a case of a case set, and that function is given its id in the transaction that stores it.
    """
    groups, problems = group_files(map(_unnamed, found, count(1)) if anonymous else found)
    intake, delivery = Intake(problems=problems), _Delivery(reader, origin, anonymous, as_prior, as_case)
    for rejection in filter(None, (problem.rejection for problem in problems)):
        with archive.database.writing() as connection:
            obey_rejection(connection, archive.log, reader, rejection)
    for files in groups:
        try:
            _take_in_study(archive, delivery, files, intake)
        except (OSError, Unavailable) as error:
            cause = f"The files cannot be stored ({error.strerror})." if isinstance(error, OSError) else str(error)
            if intake.studies:
                cause = f"{len(intake.studies):,} of the studies were loaded before this, and stay. {cause}"
            raise Unavailable(cause) from error
    if refused := [problem for problem in intake.problems if not problem.skipped]:
        with archive.database.writing() as connection:
            for problem in refused:
                detail = RefusedFile(reason=problem.reason, code=problem.code or "")
                archive.log.append_in(connection, Entry(reader, Action.REFUSE, detail=detail))
    return intake


def _take_in_study(archive: Archive, delivery: _Delivery, files: Sequence[File], intake: Intake) -> None:
    loaded = load_study(files)
    intake.problems += loaded.problems
    for file, refusal in loaded.unreadable:
        with suppress(Refusal):
            header = file.peek()
            with archive.database.writing() as connection:
                note_missing(connection, archive.log, header.study_uid, {header.instance_uid: refusal.cause})
    if not loaded.films:
        return
    try:
        placement = _store(archive, delivery, loaded.films)
    except Refusal as refusal:
        intake.problems += [film.file.problem(refusal) for film in loaded.films]
        return
    intake.problems += placement.problems
    if placement.new or placement.recognised:
        intake.studies.append(placement.study)


def put_on_worklist(connection: sa.Connection, study_id: str) -> None:
    """A study that was fetched as a prior becomes work once it is sent or asked for in its own right."""
    connection.execute(studies.update().where(studies.c.id == study_id, studies.c.prior_only), {"prior_only": False})


def _find_home(connection: sa.Connection, source: str, arrivals: Sequence[Film]) -> tuple[str, int] | None:
    """The id and version of the study that these films join.

    A UID is not trusted beyond a removal: a signed report gets its study back only with one of its own files.
    """
    found = sa.select(studies.c.id, studies.c.version).where(CLINICAL)
    found = found.order_by(studies.c.removed, studies.c.number.desc())
    own_file = found.join(films).where(films.c.sha256.in_([film.sha256 for film in arrivals]))
    same_uid = found.where(studies.c.source == source, ~studies.c.removed)
    row = connection.execute(own_file).first() or (connection.execute(same_uid).first() if source else None)
    return (row.id, row.version) if row else None


def _store(archive: Archive, delivery: _Delivery, arrivals: Sequence[Film]) -> Placement:
    """Files are decoded and copied outside the write lock. If the study changed meanwhile, they are placed afresh."""
    uid = arrivals[0].radiograph.header.study_uid
    source = uid and archive.log.pseudonym("S", uid)
    while True:
        with archive.database.reading() as connection:
            home = _find_home(connection, source, arrivals)
            study = StoredStudy(id=(CASE_PREFIX if delivery.enrol else "S-") + secrets.token_hex(8), source=source)
            with suppress(Gone):
                study = get_study(connection, home[0]) if home else study
        placement = Placer(archive, study, delivery.origin, delivery.anonymous).place(arrivals)
        kept = placement.new + placement.repairs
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
                    if kept or placement.recognised:
                        _record(connection, archive.log, delivery, placement)
                    note_missing(connection, archive.log, uid, placement.missing)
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


def _record(connection: sa.Connection, log: AuditLog, delivery: _Delivery, placement: Placement) -> None:
    known = bool(placement.study.version)
    # Read again under the lock, since an answer to an alert makes no new version.
    study = get_study(connection, placement.study.id) if known else placement.study
    change = StudyChange(connection, log, delivery.reader, study)
    for header in placement.corrections:
        if differing_details(_filed_as(change.study, header), header):
            change.correct(header)
    for resend in placement.resent:
        _take_resend(change, PassedOver(connection, log, resend.header.study_uid), resend)
    for film in placement.new:
        header = film.radiograph.header
        PassedOver(connection, log, header.study_uid).forget(header.instance_uid)
        if delivery.origin is not Origin.FILES:
            _withdraw_replaced(change, header.instance_uid)
        change.add_film(_stored_film(log, delivery, change.study, film))
    for action, listed in ((Action.IMPORT, placement.new), (Action.REPAIR, placement.repairs)):
        if listed:
            detail, traces = Images(images=[film.sha256 for film in listed]), identifier_traces(change.study.header)
            event = log.append_in(connection, Entry(delivery.reader, action, study.id, detail=detail, private=traces))
            if any(film.sha256 not in (each.sha256 for each in study.films) for film in listed):
                change.alert(event["seq"], AlertKind.LATE_FILM)
    placement.study = change.save(read_again=bool(placement.repairs))
    if delivery.enrol:
        delivery.enrol(connection, study.id)
    if not (delivery.as_prior or delivery.enrol):
        put_on_worklist(connection, study.id)
    elif not known:
        connection.execute(studies.update().where(studies.c.id == study.id), {"prior_only": True})


def _filed_as(study: StoredStudy, arrival: Header) -> Header:
    """The film's own header where the study has it, because one study may serve two orders."""
    same = (film.header for film in study.films if film.header.instance_uid == arrival.instance_uid)
    return next(same, study.header)


def _withdraw_replaced(change: StudyChange, instance_uid: str) -> None:
    earlier = [film.sha256 for film in change.study.held if instance_uid and film.header.instance_uid == instance_uid]
    change.withdraw(earlier, Cause.REPLACED, "the PACS sent another picture under its SOPInstanceUID")


def _take_resend(change: StudyChange, passed: PassedOver, resend: Resend) -> None:
    """The study has the picture. The PACS may have given it new UIDs, or taken back its withdrawal."""
    film, instance_uid = change.study.film(resend.sha256), resend.header.instance_uid
    passed.forget(instance_uid)
    if film.header.instance_uid != instance_uid:
        passed.note(film.header.instance_uid, Passing.DUPLICATE)
    for other in change.study.films:
        if other is film or (other.header.shutter is Shutter.LIFTED and other.fingerprint == film.fingerprint):
            change.renumber(other.sha256, resend.header)
    if film.withdrawal and film.withdrawal.cause in (Cause.REPLACED, Cause.UNLISTED):
        _withdraw_replaced(change, instance_uid)
        change.restore([film.sha256])


def _stored_film(log: AuditLog, delivery: _Delivery, study: StoredStudy, film: Film) -> StoredFilm:
    name, header = film.file.name.encode(errors="replace").decode(), film.radiograph.header
    if delivery.anonymous:
        name, header = f"Case {study.id[2:6]}, image {len(study.films) + 1}", _anonymised(log, header)
    elif study.record.corrections:
        header = with_details(header, study.header)
    removed = next((each for each in study.films if each.sha256 == film.sha256), None)
    if removed:  # a signed study gets its own file back
        return removed.model_copy(update={"held": True, "name": name, "header": header, "notes": film.radiograph.notes})
    return StoredFilm(
        sha256=film.sha256,
        name=name,
        header=header,
        notes=film.radiograph.notes,
        fingerprint=film.fingerprint,
        networked=delivery.origin is not Origin.FILES,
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
