"""A study as the database holds it."""

import json
from collections.abc import Iterable, Sequence
from datetime import UTC, datetime

import sqlalchemy as sa
from pydantic import BaseModel, ConfigDict, Field

from core.audit.log import AuditLog
from core.errors import Gone
from core.imaging.identity import plain_spellings
from core.imaging.patient_details import differing_details
from core.imaging.radiograph import Header
from core.store.schema import films, passed_over, studies
from core.studies.patients import enrol_patient, forget_patient, readable_name
from core.studies.record import Cause, Holding, StudyRecord, Withdrawal

# Until the model has read it, nothing says that a study can wait. It is the last of the urgent ones.
_AWAITING_TRIAGE = {"triage_model": "", "triage": None, "tier": "urgent", "rank": 1.0}
_SIBLINGS = studies.alias("siblings")
_OTHERS = sa.select(
    sa.func.coalesce(sa.func.sum(_SIBLINGS.c.number + _SIBLINGS.c.version + sa.cast(_SIBLINGS.c.signed, sa.Integer)), 0)
).where(_SIBLINGS.c.patient == studies.c.patient, _SIBLINGS.c.id != studies.c.id)
_WITH_FILMS = (
    sa.select(
        *studies.c["id", "source", "added", "version", "signed", "record"],
        _OTHERS.scalar_subquery().label("others"),
        films,
    )
    .join(films)
    .order_by(films.c.position)
)
_ONE = _WITH_FILMS.where(studies.c.id == sa.bindparam("id"))
_SEVERAL = _WITH_FILMS.where(studies.c.id.in_(sa.bindparam("ids", expanding=True)))


class StoredFilm(BaseModel):
    model_config = ConfigDict(frozen=True)

    sha256: str
    name: str
    header: Header
    notes: tuple[str, ...] = ()
    held: bool = True  # a signed study keeps the headers of its removed films
    fingerprint: str = ""  # empty for a film that an early release stored, until it is next read
    networked: bool = False  # it came over the network, or the PACS has listed it
    withdrawal: Withdrawal | None = None

    @property
    def is_retracted(self) -> bool:
        """Whether the PACS has taken it back."""
        return self.withdrawal is not None and self.withdrawal.cause is not Cause.SHUTTER

    @property
    def file_name(self) -> str:
        """Without its folders."""
        return self.name.replace("\\", "/").rsplit("/", 1)[-1]


def patient_header(shown: Iterable[StoredFilm]) -> Header:
    """The header that says most about who the patient is."""
    headers = (film.header for film in shown)
    return max(headers, key=lambda header: bool(header.patient_id) + bool(header.patient_name))


class StoredStudy(BaseModel):
    model_config = ConfigDict(frozen=True)

    id: str
    source: str = ""
    added: str = Field(default_factory=lambda: datetime.now(UTC).isoformat())
    version: int = 0  # 0 until it is stored
    signed: bool = False
    others: int = 0  # changes with the patient's other studies; 0 if there is none
    films: tuple[StoredFilm, ...] = ()
    record: StudyRecord = StudyRecord()

    @property
    def held(self) -> list[StoredFilm]:
        """The films that are shown."""
        return [film for film in self.films if film.held and not film.withdrawal]

    @property
    def stored_hashes(self) -> list[str]:
        """Of every film whose file is kept, also if it is withdrawn."""
        return [film.sha256 for film in self.films if film.held]

    @property
    def is_deleted(self) -> bool:
        """In the PACS."""
        return self.record.holding is Holding.DELETED

    @property
    def is_settled(self) -> bool:
        """Whether it waits for no reader."""
        return self.signed and not self.record.is_reopened

    @property
    def hashes(self) -> list[str]:
        return [film.sha256 for film in self.held]

    @property
    def removed(self) -> bool:
        return not self.stored_hashes

    @property
    def header(self) -> Header:
        return patient_header(self.films)

    @property
    def projections(self) -> str:
        """Empty if no film has one. Otherwise a film without one is listed too, or a pair would read as one lateral."""
        tagged = [film.header.projection for film in self.films if not film.withdrawal]
        return " + ".join(each or "untagged" for each in tagged) if any(tagged) else ""

    @property
    def loose(self) -> bool:
        return not any(film.header.study_uid for film in self.films)

    @property
    def label(self) -> str:
        """A demo names its films `Case 1a2b, image 1` and so on."""
        return readable_name(self.header) or self.header.patient_id or self.films[0].file_name.removesuffix(", image 1")

    def film(self, sha256: str) -> StoredFilm:
        return next(film for film in self.films if film.sha256 == sha256)

    def as_of(self, seq: int) -> "StoredStudy":
        """With the details and the withdrawals that it had at that event. A signed report is rendered from this."""
        headers: dict[str, Header] = {}
        for correction in reversed(self.record.corrections):
            if correction.seq > seq:
                headers |= correction.before
        then = []
        for film in self.films:
            withdrawal = film.withdrawal if film.withdrawal and film.withdrawal.seq <= seq else None
            header = headers.get(film.sha256, film.header)
            then.append(film.model_copy(update={"header": header, "withdrawal": withdrawal}))
        return self.with_films(then)

    def patient_at(self, seq: int) -> Header:
        """The header under which the study was filed at that event."""
        return next((each.patient for each in self.record.corrections if each.seq > seq), self.header)

    def details_changed_since(self, seq: int) -> list[str]:
        """The header fields in which the study was filed otherwise at that event."""
        return differing_details(self.patient_at(seq), self.header)

    def retracted_since(self, seq: int) -> list[StoredFilm]:
        return [film for film in self.films if film.withdrawal and film.is_retracted and film.withdrawal.seq > seq]

    def with_films(self, changed: Iterable[StoredFilm]) -> "StoredStudy":
        """A film that the study has keeps its place."""
        merged = {film.sha256: film for film in (*self.films, *changed)}
        return self.model_copy(update={"films": tuple(merged.values())})


def searchable(text: str) -> str:
    """Lower case and ASCII, so that one query works on every database."""
    return json.dumps(plain_spellings(text)[0])[1:-1]


def _search_text(study: StoredStudy) -> str:
    """A name is also found without its accents, and a date without its hyphens."""
    header = study.header
    dates = [header.study_date, header.birth_date]
    words = [*plain_spellings(study.label), header.patient_id, header.accession, *dates, study.id]
    return searchable(" ".join([*words, *(day.replace("-", "") for day in dates)]))


def _from_rows(rows: Sequence[sa.RowMapping]) -> StoredStudy:
    return StoredStudy.model_validate({**rows[0], "films": [dict(row) for row in rows]})


def load_studies(connection: sa.Connection, ids: Sequence[str]) -> dict[str, StoredStudy]:
    grouped: dict[str, list[sa.RowMapping]] = {}
    for row in connection.execute(_SEVERAL, {"ids": ids}).mappings():
        grouped.setdefault(row["id"], []).append(row)
    return {study_id: _from_rows(rows) for study_id, rows in grouped.items()}


def get_study(connection: sa.Connection, study_id: str) -> StoredStudy:
    if rows := connection.execute(_ONE, {"id": study_id}).mappings().all():
        return _from_rows(rows)
    raise Gone("That study is no longer on the worklist.")


def stored_version(connection: sa.Connection, study_id: str) -> int:
    return connection.scalar(sa.select(studies.c.version).where(studies.c.id == study_id)) or 0


def _record_row(study: StoredStudy) -> dict[str, object]:
    return {"record": study.record.model_dump(mode="json", exclude_defaults=True), "settled": study.is_settled}


def _save_films(connection: sa.Connection, study: StoredStudy) -> None:
    connection.execute(films.delete().where(films.c.study == study.id))
    listed = study.model_dump(mode="json", include={"films"})["films"]
    connection.execute(films.insert(), [film | {"study": study.id, "position": n} for n, film in enumerate(listed)])


def save_study(connection: sa.Connection, log: AuditLog, study: StoredStudy, keep_triage: bool = False) -> StoredStudy:
    """Store it with its films, as a new version. It awaits triage again unless `keep_triage` is given."""
    this = studies.c.id == study.id
    before = connection.execute(sa.select(studies.c.patient, studies.c.removed).where(this)).first()
    row = {
        "source": study.source,
        "patient": enrol_patient(connection, log, study.header, study.id),
        "version": study.version + 1,
        "removed": study.removed,
        "search": _search_text(study),
        **_record_row(study),
        **({} if keep_triage and before else _AWAITING_TRIAGE),
    }
    if before is None or (before.removed and not study.removed):
        row["number"] = (connection.scalar(sa.select(sa.func.max(studies.c.number))) or 0) + 1
    if before is None:
        connection.execute(studies.insert(), row | study.model_dump(include={"id", "added", "signed"}))
    else:
        connection.execute(studies.update().where(this), row)
        forget_patient(connection, before.patient)
    _save_films(connection, study)
    return study.model_copy(update={"version": study.version + 1})


def save_record(connection: sa.Connection, study: StoredStudy) -> StoredStudy:
    """Store what is known of it and of its films, without a new version, so that no reader's signature is held up."""
    connection.execute(studies.update().where(studies.c.id == study.id), _record_row(study))
    _save_films(connection, study)
    return study


def note_signed(connection: sa.Connection, study_id: str, seq: int) -> None:
    """A signature or an addendum, in event `seq`, answers the alerts about films before it."""
    this = studies.c.id == study_id
    record = StudyRecord.model_validate(connection.scalar(sa.select(studies.c.record).where(this)) or {})
    left = tuple(alert for alert in record.alerts if alert.seq > seq or alert.kind.holds_up_signing)
    signed = StoredStudy(id=study_id, signed=True, record=record.model_copy(update={"alerts": left}))
    connection.execute(studies.update().where(this), {"signed": True, **_record_row(signed)})


def delete_study(connection: sa.Connection, study_id: str) -> None:
    """With its films' rows, readings and drafts, and its patient if no other study is theirs."""
    row = connection.execute(sa.select(studies.c.patient, studies.c.source).where(studies.c.id == study_id)).one()
    connection.execute(studies.delete().where(studies.c.id == study_id))
    connection.execute(passed_over.delete().where(passed_over.c.source == row.source, passed_over.c.kind != "rejected"))
    forget_patient(connection, row.patient)
