"""A study as the database holds it."""

import json
from collections.abc import Iterable, Sequence
from datetime import UTC, datetime

import sqlalchemy as sa
from pydantic import BaseModel, ConfigDict, Field

from core.audit.log import AuditLog
from core.errors import Gone
from core.imaging.radiograph import Header
from core.store.schema import films, studies
from core.studies.patients import enrol_patient, forget_patient, readable_name

# Until the model has read it, nothing says that a study can wait. It is the last of the urgent ones.
_AWAITING_TRIAGE = {"triage_model": "", "triage": None, "tier": "urgent", "rank": 1.0}
_SIBLINGS = studies.alias("siblings")
_OTHERS = sa.select(
    sa.func.coalesce(sa.func.sum(_SIBLINGS.c.number + _SIBLINGS.c.version + sa.cast(_SIBLINGS.c.signed, sa.Integer)), 0)
).where(_SIBLINGS.c.patient == studies.c.patient, _SIBLINGS.c.id != studies.c.id)
_WITH_FILMS = (
    sa.select(
        *studies.c["id", "source", "added", "version", "signed"], _OTHERS.scalar_subquery().label("others"), films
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

    @property
    def held(self) -> list[StoredFilm]:
        return [film for film in self.films if film.held]

    @property
    def stored_hashes(self) -> list[str]:
        """Of every film whose file is kept."""
        return [film.sha256 for film in self.films if film.held]

    @property
    def hashes(self) -> list[str]:
        return [film.sha256 for film in self.held]

    @property
    def removed(self) -> bool:
        return not self.held

    @property
    def header(self) -> Header:
        return patient_header(self.films)

    @property
    def projections(self) -> str:
        return " + ".join(filter(None, (film.header.projection for film in self.films)))

    @property
    def loose(self) -> bool:
        return not any(film.header.study_uid for film in self.films)

    @property
    def label(self) -> str:
        return readable_name(self.header) or self.header.patient_id or self.films[0].file_name

    def with_films(self, changed: Iterable[StoredFilm]) -> "StoredStudy":
        """A film that the study has keeps its place."""
        merged = {film.sha256: film for film in (*self.films, *changed)}
        return self.model_copy(update={"films": tuple(merged.values())})


def searchable(text: str) -> str:
    """Lower case and ASCII, so that one query works on every database."""
    return json.dumps(text.casefold())[1:-1]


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


def save_study(connection: sa.Connection, log: AuditLog, study: StoredStudy) -> StoredStudy:
    """Store it with its films, as a new version that awaits triage."""
    header, this = study.header, studies.c.id == study.id
    before = connection.execute(sa.select(studies.c.patient, studies.c.removed).where(this)).first()
    words = (study.label, header.patient_id, header.accession, header.study_date, header.birth_date, study.id)
    row = {
        "patient": enrol_patient(connection, log, header, study.id),
        "version": study.version + 1,
        "removed": study.removed,
        "search": searchable(" ".join(words)),
        **_AWAITING_TRIAGE,
    }
    if before is None or (before.removed and not study.removed):
        row["number"] = (connection.scalar(sa.select(sa.func.max(studies.c.number))) or 0) + 1
    if before is None:
        connection.execute(studies.insert(), row | study.model_dump(include={"id", "source", "added", "signed"}))
    else:
        connection.execute(studies.update().where(this), row)
        connection.execute(films.delete().where(films.c.study == study.id))
        forget_patient(connection, before.patient)
    listed = study.model_dump(mode="json")["films"]
    connection.execute(films.insert(), [film | {"study": study.id, "position": n} for n, film in enumerate(listed)])
    return study.model_copy(update={"version": study.version + 1})


def note_signed(connection: sa.Connection, study_id: str, seq: int) -> None:
    """A reading of the study has got a signature or an addendum, in event `seq`."""
    connection.execute(studies.update().where(studies.c.id == study_id), {"signed": True})


def delete_study(connection: sa.Connection, study_id: str) -> None:
    """With its films' rows, readings and drafts, and its patient if no other study is theirs."""
    patient = connection.execute(sa.select(studies.c.patient).where(studies.c.id == study_id)).scalar_one()
    connection.execute(studies.delete().where(studies.c.id == study_id))
    forget_patient(connection, patient)
