"""A case set in the place of the worklist."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property

import sqlalchemy as sa

from core.errors import Gone
from core.inference.triage import Tier
from core.store.schema import cases, studies
from core.studies.cases import CaseSet, Turn, readable_set, turns
from core.studies.worklist import PAGE_SIZE, Selection, Status, Worklist, WorklistEntry, WorklistPage


@dataclass(frozen=True)
class CaseList(Worklist):
    """Every case of a set, ranked and searched as clinical work is."""

    case_set: CaseSet

    @property
    def _listed(self) -> sa.ColumnElement[bool]:
        return studies.c.id.in_(sa.select(cases.c.study).where(cases.c.case_set == self.case_set.name))

    @property
    def _is_work(self) -> sa.ColumnElement[bool]:
        return self._listed


@dataclass(frozen=True)
class TurnList(CaseList):
    """The cases that this reader has answered, and their next one. It holds nothing of the model or of colleagues."""

    @cached_property
    def turns(self) -> list[Turn]:
        return turns(self.connection, self.case_set, self.reader)

    @cached_property
    def _reached(self) -> dict[str, bool]:
        """Whether each is done."""
        waiting = next((place for place, turn in enumerate(self.turns) if not turn.done), len(self.turns))
        return {turn.study: turn.done for turn in self.turns[: waiting + 1]}

    def counts(self) -> dict[Tier, int]:
        return {}

    def pinned(self) -> list[str]:
        return []

    def page(self, after: str | None = None, before: str | None = None) -> WorklistPage:
        """Without a neighbouring case, the page that ends with the next one."""
        ids = list(self._reached)
        end = ids.index(before) if before in ids[1:] else ids.index(after) + 1 + PAGE_SIZE if after in ids else len(ids)
        end = min(end, len(ids))
        start = max(0, end - PAGE_SIZE)
        return WorklistPage(self.entries(ids[start:end]), start > 0, end < len(ids))

    def neighbour(self, study_id: str | None, forwards: bool) -> str | None:
        ids = list(self._reached)
        place = ids.index(study_id) + (1 if forwards else -1) if study_id in ids else len(ids) - 1
        return ids[place] if 0 <= place < len(ids) else None

    def entries(self, ids: Sequence[str]) -> list[WorklistEntry]:
        return [
            replace(
                entry, triage=None, viewers=(), status=Status.DONE if self._reached[entry.study.id] else entry.status
            )
            for entry in super().entries([each for each in ids if each in self._reached])
        ]


def listing(connection: sa.Connection, reader: str, selection: Selection, set_name: str) -> Worklist:
    """Without a set's name, the clinical worklist."""
    if not set_name:
        return Worklist(connection, reader, selection)
    case_set = readable_set(connection, set_name)
    return (TurnList if case_set.use.is_blind else CaseList)(connection, reader, selection, case_set)


def openable(connection: sa.Connection, reader: str, ids: Iterable[str]) -> list[WorklistEntry]:
    """Those of these studies that the reader can open, whichever list they are on."""
    found = []
    for study_id in ids:
        set_name = connection.scalar(sa.select(cases.c.case_set).where(cases.c.study == study_id)) or ""
        with suppress(Gone):
            found += listing(connection, reader, Selection(), set_name).entries([study_id])
    return found
