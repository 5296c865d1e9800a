"""The worklist as a paged query. Each order is an index's, so a page costs the same however many studies there are."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from enum import StrEnum
from typing import Annotated, NamedTuple

import sqlalchemy as sa
from pydantic import Field

from core.documents import Document
from core.inference.triage import Tier
from core.store.database import Query
from core.store.schema import CLINICAL, drafts, previews, readings, studies
from core.studies.colleagues import other_viewers, unseen_second_reports
from core.studies.study import StoredStudy, load_studies, searchable
from core.studies.triage import TriageResult

PAGE_SIZE = 50
Search = Annotated[str, Field(max_length=200)]


class Order(StrEnum):
    ADDED = "added"
    URGENCY = "urgency"


class Scope(StrEnum):
    CURRENT = "current"
    UNSIGNED = "unsigned"
    SIGNED = "signed"


class Status(StrEnum):
    NEW = "new"
    OPENED = "opened"
    SIGNED = "signed"
    REFUSED = "refused"
    DONE = "done"  # a case that the reader has answered


class Selection(Document):
    order: Order = Order.ADDED
    scope: Scope = Scope.CURRENT
    tier: Tier | None = None
    search: Search = ""


@dataclass(frozen=True)
class WorklistEntry:
    study: StoredStudy
    status: Status
    triage: TriageResult | None
    revision: int  # of this reader's reading
    draft_revision: int
    found: Mapping[str, Sequence[str]]  # by each reader who has signed it: what they found
    previewed: bool
    viewers: Sequence[str]  # colleagues who have it open
    followed_by: Sequence[str]  # colleagues whose second report this reader has not seen


class WorklistPage(NamedTuple):
    entries: list[WorklistEntry]
    has_earlier: bool
    has_later: bool


@dataclass(frozen=True)
class Worklist:
    """One reader's view of the shared studies."""

    connection: sa.Connection
    reader: str
    selection: Selection

    @property
    def _listed(self) -> sa.ColumnElement[bool]:
        return CLINICAL

    @property
    def _is_work(self) -> sa.ColumnElement[bool]:
        return studies.c.prior_only == sa.false()

    @property
    def _waiting(self) -> sa.ColumnElement[bool]:
        return (studies.c.removed == sa.false()) & (studies.c.settled == sa.false()) & self._is_work

    @property
    def _own(self) -> sa.ColumnElement[bool]:
        return (readings.c.study == studies.c.id) & (readings.c.reader == self.reader)

    @property
    def _key(self) -> list[sa.Column[object]]:
        by_urgency = self.selection.order is Order.URGENCY
        return [studies.c.settled, studies.c.rank, studies.c.number] if by_urgency else [studies.c.number]

    def _selected(self) -> Query:
        scope, words = self.selection.scope, self.selection.search.replace("^", " ").replace(",", " ").split()
        signed, present = sa.exists().where(self._own, readings.c.signed), studies.c.removed == sa.false()
        # A search also finds priors that were only fetched, and the reader's reports whose images are gone.
        present = present if words else present & self._is_work
        scopes = {
            Scope.CURRENT: present | signed if words else present,
            Scope.UNSIGNED: present & ~(signed & studies.c.settled),
            Scope.SIGNED: signed,
        }
        matches = (studies.c.search.contains(searchable(word), autoescape=True) for word in words)
        query = sa.select(studies.c.id).where(self._listed, scopes[scope], *matches)
        tier = None if words or scope is Scope.SIGNED else self.selection.tier
        return query.where(self._waiting, studies.c.tier == tier) if tier else query

    def counts(self) -> dict[Tier, int]:
        """Of the studies that nobody has signed, or that a change has reopened."""
        rows = self.connection.execute(
            sa.select(studies.c.tier, sa.func.count()).where(self._waiting).group_by(studies.c.tier)
        )
        return dict.fromkeys(Tier, 0) | {Tier(tier): count for tier, count in rows}

    def _beyond(self, study_id: str | None, forwards: bool, count: int) -> list[str]:
        """The nearest studies on one side of this one, or from that end of the list."""
        key, query = self._key, self._selected()
        if place := self.connection.execute(sa.select(*key).where(studies.c.id == (study_id or ""))).first():
            edge = sa.tuple_(*(sa.literal(value, column.type) for column, value in zip(key, place, strict=True)))
            query = query.where(sa.tuple_(*key) > edge if forwards else sa.tuple_(*key) < edge)
        ordered = query.order_by(*(column if forwards else column.desc() for column in key))
        return list(self.connection.scalars(ordered.limit(count)))

    def page(self, after: str | None = None, before: str | None = None) -> WorklistPage:
        """Without a neighbouring study, the page of the most urgent or of the newest."""
        if not self.connection.scalar(sa.select(sa.exists().where(studies.c.id == (after or before or "")))):
            after = before = None
        forwards = bool(after) or (not before and self.selection.order is Order.URGENCY)
        found = self._beyond(after or before, forwards, PAGE_SIZE + 1)
        if not found and (after or before):
            return self.page()
        ids, more, anchored = found[:PAGE_SIZE], len(found) > PAGE_SIZE, bool(after or before)
        behind = anchored and bool(self._beyond(ids[0], not forwards, 1))
        return (
            WorklistPage(self.entries(ids), behind, more)
            if forwards
            else WorklistPage(self.entries(ids[::-1]), more, behind)
        )

    def pinned(self) -> list[str]:
        """Signed studies that need this reader again, and that the list's order would leave out of sight."""
        if self.selection.search.strip():
            return []
        ids = list(unseen_second_reports(self.connection, self.reader))
        if self.selection.order is Order.ADDED:
            reopened = sa.select(studies.c.id).where(self._waiting, studies.c.signed).limit(PAGE_SIZE)
            ids += self.connection.scalars(reopened)
        return list(dict.fromkeys(ids))

    def neighbour(self, study_id: str | None, forwards: bool) -> str | None:
        signed = sa.select(studies.c.settled).where(
            studies.c.id == (study_id or ""), sa.exists().where(self._own, readings.c.signed)
        )
        if forwards and self.selection.order is Order.URGENCY and self.connection.scalar(signed):
            # A study sinks once it is signed, so the next one is the most urgent that is left.
            left = replace(self, selection=self.selection.model_copy(update={"scope": Scope.UNSIGNED}))
            if self.selection.scope is not Scope.SIGNED and (first := left.neighbour(None, forwards)):
                return first
        return next(iter(self._beyond(study_id, forwards, 1)), None)

    def entries(self, ids: Sequence[str]) -> list[WorklistEntry]:
        """Those that the reader can open, in the given order."""
        previewed = sa.exists().where(previews.c.study == studies.c.id, previews.c.reader == self.reader)
        own_draft = (drafts.c.study == studies.c.id) & (drafts.c.reader == self.reader)
        drafted = sa.select(sa.func.sum(drafts.c.revision)).where(own_draft).scalar_subquery()
        own = [readings.c[name] for name in ("revision", "has_result", "signed")]
        query = sa.select(studies.c.id, studies.c.triage, previewed.label("previewed"), drafted.label("draft"), *own)
        query = query.outerjoin(readings, self._own & readings.c.current).where(self._listed, studies.c.id.in_(ids))
        loaded, entries = load_studies(self.connection, ids), {}
        found: dict[str, dict[str, Sequence[str]]] = {}
        if signed := [study.id for study in loaded.values() if study.signed]:
            reports = sa.select(readings).where(readings.c.study.in_(signed), readings.c.signed, readings.c.current)
            for report in self.connection.execute(reports.order_by(readings.c.revision)):
                found.setdefault(report.study, {})[report.reader] = report.found
        viewers = other_viewers(self.connection, self.reader, ids)
        followed = unseen_second_reports(self.connection, self.reader)
        for row in self.connection.execute(query):
            if (study := loaded.get(row.id)) and (row.signed or not study.removed):
                triage = row.triage and TriageResult.model_validate(row.triage)
                status = Status.NEW if row.revision is None else Status.SIGNED if row.signed else Status.OPENED
                if triage and triage.urgency is None and not row.has_result and not row.signed:
                    status = Status.REFUSED
                entries[row.id] = WorklistEntry(
                    study=study,
                    status=status,
                    triage=triage,
                    revision=row.revision or 0,
                    draft_revision=int(row.draft or 0),
                    found=found.get(row.id, {}),
                    previewed=row.previewed,
                    viewers=viewers.get(row.id, []),
                    followed_by=followed.get(row.id, []),
                )
        return [entries[study_id] for study_id in ids if study_id in entries]


def was_previewed(connection: sa.Connection, reader: str, study_id: str) -> bool:
    return bool(
        connection.scalar(sa.select(sa.exists().where(previews.c.study == study_id, previews.c.reader == reader)))
    )


def note_previews(connection: sa.Connection, reader: str, ids: Sequence[str]) -> None:
    noted = sa.exists().where(previews.c.study == studies.c.id, previews.c.reader == reader)
    fresh = sa.select(studies.c.id, sa.literal(reader)).where(studies.c.id.in_(ids), ~noted)
    connection.execute(previews.insert().from_select(["study", "reader"], fresh))
