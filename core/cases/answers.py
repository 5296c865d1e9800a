"""Readers' answers beside the key: one row for each reader, case and finding."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import sqlalchemy as sa

from core.audit.details import Action, CaseSetChange
from core.audit.events import Entry
from core.errors import HilumError
from core.studies.archive import Archive
from core.studies.cases import cases_of, get_set, reads_of


class Answer(NamedTuple):
    """What belongs to the read with the model is None until the reader has finished the case."""

    reader: str
    case: int
    study: str  # its id in the audit log
    source_row: int
    patient: int
    finding: str
    key: bool
    blind: bool
    blind_confidence: int | None
    blind_seconds: float
    flagged: bool | None  # also None where the model refused the case
    aided: bool | None
    aided_confidence: int | None
    aided_seconds: float | None
    model: str


class Score(NamedTuple):
    """Of one reader's blind reads."""

    cases: int
    right: int  # cases without a miss or a false call
    findings: int
    found: int
    false_calls: int

    @classmethod
    def of(cls, answers: Iterable[Answer]) -> "Score":
        rows = list(answers)
        cases, wrong = {row.case for row in rows}, {row.case for row in rows if row.blind != row.key}
        present = [row.blind for row in rows if row.key]
        return cls(len(cases), len(cases - wrong), len(present), sum(present), sum(r.blind and not r.key for r in rows))


def answers_to(connection: sa.Connection, name: str, reader: str | None = None) -> Iterator[Answer]:
    """By reader and case. A finding that the key leaves open has no row."""
    reads = {(read.reader, read.study, read.aided): read for read in reads_of(connection, name, reader)}
    by_number = sorted(cases_of(connection, name, reader), key=lambda case: case.number)
    for who in sorted({who for who, _, _ in reads}):
        for case in (each for each in by_number if (who, each.study, False) in reads):
            blind, aided = reads[who, case.study, False], reads.get((who, case.study, True))
            for finding, present in case.key.diagnoses.items():
                yield Answer(
                    reader=who,
                    case=case.number,
                    study=case.study,
                    source_row=case.source_row,
                    patient=case.patient,
                    finding=finding,
                    key=present,
                    blind=finding in blind.findings,
                    blind_confidence=blind.confidence,
                    blind_seconds=round(blind.seconds, 2),
                    flagged=finding in aided.flags if aided and aided.flags is not None else None,
                    aided=finding in aided.findings if aided else None,
                    aided_confidence=aided.confidence if aided else None,
                    aided_seconds=round(aided.seconds, 2) if aided else None,
                    model=aided.model if aided else "",
                )


def export_answers(archive: Archive, user: str, name: str) -> list[Answer]:
    """Every reader's. They show the key, so the look is logged."""
    with archive.database.reading() as connection:
        case_set, answers = get_set(connection, name), list(answers_to(connection, name))
    if not answers:
        raise HilumError(f"No reader has answered a case of '{name}' yet.")
    detail = CaseSetChange(name=name, use=case_set.use, cases=len({answer.case for answer in answers}))
    archive.log.append(Entry(user, Action.EXPORT_CASES, detail=detail))
    return answers
