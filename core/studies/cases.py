"""A study that is a case of a case set: its key, whose turn it is, and what readers answered."""

import hashlib
from enum import StrEnum
from typing import NamedTuple

import sqlalchemy as sa
from pydantic import BaseModel

from core.documents import Document
from core.errors import Forbidden, Gone, HilumError
from core.store.schema import CASE_PREFIX, case_reads, case_sets, cases

CASE_MAKER = "Hilum case set"  # the ManufacturerModelName of a case's film


class Use(StrEnum):
    MEASURE = "measure"  # no reader sees it
    STUDY = "study"
    TEACHING = "teaching"
    DEMO = "demo"

    @property
    def is_blind(self) -> bool:
        """Whether its cases come in a fixed order, each with the model hidden until the reader has answered."""
        return self is not Use.DEMO


class Key(Document):
    diagnoses: dict[str, bool]  # one that is missing is unknown
    signs: dict[str, float] = {}
    report: str = ""


class CaseSet(BaseModel):
    name: str
    use: Use
    seed: int
    ready: bool


class StoredCase(BaseModel):
    study: str
    case_set: str
    use: Use
    number: int
    source_row: int
    patient: int
    split: str
    key: Key
    marks: list[str]  # of its pictures


class CaseRead(BaseModel):
    study: str
    reader: str
    aided: bool
    findings: list[str]
    confidence: int | None
    seconds: float
    model: str = ""
    flags: list[str] | None = None


class Turn(NamedTuple):
    study: str
    done: bool


_CASES = sa.select(cases, case_sets.c.use).join(case_sets)
_NO_SET = "There is no such case set. It may have been removed."


def is_case(study_id: str) -> bool:
    return study_id.startswith(CASE_PREFIX)


def list_sets(connection: sa.Connection) -> list[CaseSet]:
    return [CaseSet(**row) for row in connection.execute(sa.select(case_sets).order_by(case_sets.c.name)).mappings()]


def get_set(connection: sa.Connection, name: str) -> CaseSet:
    if found := next((each for each in list_sets(connection) if each.name == name), None):
        return found
    raise HilumError(f"There is no case set '{name}'. `hilum cases list` lists them.")


def readable_sets(connection: sa.Connection) -> list[CaseSet]:
    return [each for each in list_sets(connection) if each.ready and each.use is not Use.MEASURE]


def readable_set(connection: sa.Connection, name: str) -> CaseSet:
    if found := next((each for each in readable_sets(connection) if each.name == name), None):
        return found
    raise Gone(_NO_SET)


def cases_of(connection: sa.Connection, name: str, read_by: str | None = None) -> list[StoredCase]:
    """In the order of their source."""
    query = _CASES.where(cases.c.case_set == name).order_by(cases.c.source_row)
    if read_by is not None:
        query = query.where(sa.exists().where(case_reads.c.study == cases.c.study, case_reads.c.reader == read_by))
    return [StoredCase(**row) for row in connection.execute(query).mappings()]


def reads_of(connection: sa.Connection, name: str, reader: str | None = None) -> list[CaseRead]:
    query = sa.select(case_reads).join(cases, cases.c.study == case_reads.c.study).where(cases.c.case_set == name)
    query = query if reader is None else query.where(case_reads.c.reader == reader)
    return [CaseRead(**row) for row in connection.execute(query).mappings()]


def save_read(connection: sa.Connection, read: CaseRead) -> None:
    connection.execute(case_reads.insert(), read.model_dump())


def turns(connection: sa.Connection, case_set: CaseSet, reader: str) -> list[Turn]:
    """This reader's cases, in their own order. A reader study leaves out those that they have read as clinical work."""
    is_study = case_set.use is Use.STUDY
    own = (case_reads.c.study == cases.c.study) & (case_reads.c.reader == reader)
    done = sa.exists().where(own, case_reads.c.aided == is_study).label("done")
    query = sa.select(*cases.c["study", "number", "seen_by"], done).where(cases.c.case_set == case_set.name)
    rows = [row for row in connection.execute(query) if not (is_study and reader in row.seen_by)]
    rows.sort(key=lambda row: hashlib.sha256(f"{case_set.seed} {reader} {row.number}".encode()).digest())
    return [Turn(row.study, row.done) for row in rows]


def admitted_case(connection: sa.Connection, study_id: str, reader: str, begun: bool) -> StoredCase:
    """Raises unless the reader has `begun` this case, or it is their next."""
    if (row := connection.execute(_CASES.where(cases.c.study == study_id)).mappings().first()) is None:
        raise Gone(_NO_SET)
    case = StoredCase(**row)
    case_set = readable_set(connection, case.case_set)
    if case.use.is_blind and not begun:
        waiting = (turn.study for turn in turns(connection, case_set, reader) if not turn.done)
        if next(waiting, None) != study_id:
            raise Forbidden("This is not your next case. The cases of a set are read in order.")
    return case
