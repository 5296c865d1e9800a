"""Take a study off the worklist, by removing it or by pairing it into another. Both touch every reader's work."""

from collections.abc import Sequence

import sqlalchemy as sa

from core.audit.details import Action, Pairing, Removal
from core.audit.erasure import erase_texts, searches_for, texts_of_study
from core.audit.events import Entry, Filter
from core.audit.log import AuditLog
from core.documents import Document
from core.errors import HilumError, Stale
from core.imaging.identity import identity_conflict
from core.imaging.limits import MAX_STUDY_IMAGES
from core.reading.drafts import Drafts
from core.reading.signed_text import Section
from core.store.database import Row
from core.store.schema import drafts, readings, ticks
from core.studies.archive import Archive
from core.studies.cases import is_case
from core.studies.study import StoredStudy, delete_study, get_study, load_studies, save_study


class WorkAtStake(Document):
    """The readers who have worked on a study."""

    signed: list[str] = []
    unsigned: list[str] = []  # with edits, findings, measurements or a draft


def _drafts(connection: sa.Connection, study_id: str) -> list[Row]:
    return [row for row in connection.execute(sa.select(drafts).where(drafts.c.study == study_id)) if row.text.strip()]


def work_at_stake(connection: sa.Connection, study_id: str) -> WorkAtStake:
    rows = connection.execute(sa.select(readings).where(readings.c.study == study_id, readings.c.current)).all()
    unsigned = {row.reader for row in rows if row.has_work and not row.signed}
    unsigned |= {row.reader for row in _drafts(connection, study_id)}
    unsigned |= set(connection.scalars(sa.select(ticks.c.reader).where(ticks.c.study == study_id)))
    return WorkAtStake(signed=sorted(row.reader for row in rows if row.signed), unsigned=sorted(unsigned))


def _require_warned(connection: sa.Connection, reader: str, study_id: str, warned: WorkAtStake) -> None:
    now = work_at_stake(connection, study_id)
    if others := (set(now.signed) - set(warned.signed) | set(now.unsigned) - set(warned.unsigned)) - {reader}:
        raise Stale(f"Nothing was changed, because you were not warned of the work of {', '.join(sorted(others))}.")


def _searches_for(log: AuditLog, connection: sa.Connection, study: StoredStudy) -> list[int]:
    """Also under identifiers that it had earlier. Those for its patient stay while the patient has another study."""
    kinds = ["accession", "study_uid"] if study.others else ["accession", "study_uid", "patient_id"]
    identifiers = {getattr(film.header, kind) for film in study.films for kind in kinds}
    for record in log.records(Filter(study=study.id), with_text=True):
        identifiers |= {record.get("text", {}).get(kind, "") for kind in kinds}
    return searches_for(connection, identifiers, "" if study.others else study.header.patient_name)


def remove_in(
    connection: sa.Connection, archive: Archive, reader: str, study: StoredStudy, searches: Sequence[int] = ()
) -> None:
    """The part of a removal that is one transaction. `Archive.purge` then deletes the files."""
    erased = []
    if study.signed:
        released = (film.model_copy(update={"held": False}) for film in study.films)
        save_study(connection, archive.log, study.with_films(released))
    else:
        delete_study(connection, study.id)
        erased = sorted({*searches, *texts_of_study(connection, study.id)})
    removal = Removal(images=study.stored_hashes, erased=erased)
    erase_texts(archive.log, connection, Entry(reader, Action.REMOVE, study.id, detail=removal))
    archive.discard(connection, study.stored_hashes)


def _require_clinical(*study_ids: str) -> None:
    if any(map(is_case, study_ids)):
        raise HilumError("A case stays as it is until its whole set is removed.")


def remove_study(archive: Archive, reader: str, study_id: str, warned: WorkAtStake) -> str:
    """Delete the images. Unless someone has signed, the patient's details, all drafts and its events' text go too.

    Returns what keeps the files from being deleted at once, if anything does. The study is removed either way.
    """
    _require_clinical(study_id)
    with archive.database.reading() as connection:  # this reads many events, so not under the write lock
        study = load_studies(connection, [study_id]).get(study_id)
        searches = _searches_for(archive.log, connection, study) if study and not study.signed else []
    with archive.database.writing() as connection:
        study = load_studies(connection, [study_id]).get(study_id)
        if study is None or study.removed:
            return ""
        _require_warned(connection, reader, study_id, warned)
        remove_in(connection, archive, reader, study, searches)
    return archive.purge()


def pair_studies(archive: Archive, reader: str, study_id: str, other_id: str, warned: WorkAtStake) -> StoredStudy:
    """Join two loose pictures, which only a reader can know to be of one chest. Drafts move with the pictures."""
    _require_clinical(study_id, other_id)
    with archive.database.writing() as connection:
        study, history = get_study(connection, study_id), archive.log.events_in(connection, study_id)
        if any(isinstance(event.detail, Pairing) and event.detail.absorbed == other_id for event in history):
            return study
        other = get_study(connection, other_id)
        joined = study.with_films(other.films)
        if study_id == other_id or not joined.loose or identity_conflict(film.header for film in joined.films):
            raise HilumError("Only loose pictures can be paired, never files of different studies or patients.")
        if len(joined.films) > MAX_STUDY_IMAGES:
            raise HilumError(f"A study can have {MAX_STUDY_IMAGES} images at most.")
        if study.signed or other.signed:
            raise HilumError("One of these has a signed reading, so it can no longer be paired.")
        _require_warned(connection, reader, other_id, warned)
        for row in _drafts(connection, other_id):
            Drafts(connection, study_id, row.reader).add(Section(row.section), row.text)
        detail = Pairing(absorbed=other_id, images=other.hashes)
        archive.log.append_in(connection, Entry(reader, Action.PAIR, study_id, detail=detail))
        delete_study(connection, other_id)
        return save_study(connection, archive.log, joined)
