"""Listing, pairing and removing studies."""

from contextlib import suppress

import sqlalchemy as sa

from app.server.commands.registry import Caller, Id, Nothing, command
from app.server.views.case_list import in_turn
from app.server.views.notices import StudyNotices, study_notices
from app.server.views.worklist import WorklistRow, removal_warning, worklist_row
from core.access.accounts import Role
from core.cases.lists import TurnList, listing
from core.documents import Document
from core.errors import Unavailable
from core.inference.triage import Tier
from core.pacs.outbox import unsent
from core.reading.removal import WorkAtStake, pair_studies, remove_study, work_at_stake
from core.reading.settings import ReaderSettings, load_settings
from core.studies.cases import Use, readable_sets
from core.studies.colleagues import note_viewer
from core.studies.study import get_study
from core.studies.worklist import Scope, Search, Selection, Worklist, note_previews


class Listing(Document):
    scope: Scope | None = None  # None for the one in the settings
    search: Search = ""
    study: Id | None = None  # the open one
    case_set: Search = ""  # empty for clinical work

    def listed(self, connection: sa.Connection, reader: str, settings: ReaderSettings) -> Worklist:
        """The order of urgency, or a tier, would give the model away."""
        selection = Selection(scope=self.scope or settings.scope, search=self.search)
        if not settings.read_first:
            selection = selection.model_copy(update={"order": settings.order, "tier": settings.tier})
        return listing(connection, reader, selection, self.case_set)


class ListPage(Listing):
    after: Id | None = None
    before: Id | None = None


class Move(Listing):
    forwards: bool


class SetChoice(Document):
    name: str
    use: Use


class WorklistReply(Document):
    case_sets: list[SetChoice]  # that can be listed instead
    standing: str  # in a set that is read in turn
    rows: list[WorklistRow]
    pinned: list[WorklistRow]  # to list before those
    open: WorklistRow | None  # the open study, if it is not on this page
    notices: StudyNotices | None  # on the open study
    counts: dict[Tier, int]  # of the studies that nobody has signed
    has_earlier: bool
    has_later: bool
    settings: ReaderSettings


class MaybeStudy(Document):
    study: str | None


class OneStudy(Document):
    study: Id


class Stakes(Document):
    work: WorkAtStake
    if_removed: str
    if_paired: str


class Remove(OneStudy):
    warned: WorkAtStake = WorkAtStake()


class Pair(Remove):
    other: Id


class Removed(Document):
    note: str


@command(Role.READER, deliberate=False)
def worklist(caller: Caller, request: ListPage) -> WorklistReply:
    room, failures = caller.room, caller.room.triage.failures
    with room.database.reading() as connection:
        settings = load_settings(connection, caller.name)
        listed = request.listed(connection, caller.name, settings)
        page = listed.page(request.after, request.before)
        counts = {} if settings.read_first else listed.counts()
        pinned, entries = listed.pinned(), {entry.study.id: entry for entry in page.entries}
        if elsewhere := [each for each in (*pinned, request.study) if each and each not in entries]:
            entries |= {entry.study.id: entry for entry in listed.entries(elsewhere)}
        opened = entries.get(request.study or "")
        is_turn = isinstance(listed, TurnList)
        notices = study_notices(connection, room.log, caller.name, opened) if opened and not is_turn else None
        rows = {
            each: worklist_row(entries[each], caller.name, settings.read_first, failures.get(each)) for each in entries
        }
        rows, standing = in_turn(listed, rows) if isinstance(listed, TurnList) else (rows, "")
        sets = [SetChoice(name=each.name, use=each.use) for each in readable_sets(connection)]
    if opened and not is_turn:
        with suppress(Unavailable):  # a full disk must not take the list away
            note_viewer(room.database, caller.name, opened.study.id)
    fresh = [entry.study.id for entry in entries.values() if entry.triage and not entry.previewed]
    if fresh and not settings.read_first:
        with room.database.writing() as connection:
            note_previews(connection, caller.name, fresh)
    return WorklistReply(
        case_sets=sets,
        standing=standing,
        rows=[rows[entry.study.id] for entry in page.entries],
        pinned=[rows[each] for each in pinned if each in rows],
        open=rows[opened.study.id] if opened and opened not in page.entries else None,
        notices=notices,
        counts=counts,
        has_earlier=page.has_earlier,
        has_later=page.has_later,
        settings=settings,
    )


@command(Role.READER)
def neighbour(caller: Caller, request: Move) -> MaybeStudy:
    with caller.room.database.reading() as connection:
        listed = request.listed(connection, caller.name, load_settings(connection, caller.name))
        return MaybeStudy(study=listed.neighbour(request.study, request.forwards))


@command(Role.READER)
def stakes(caller: Caller, request: OneStudy) -> Stakes:
    """What to warn of before a study leaves the worklist."""
    with caller.room.database.reading() as connection:
        study, work = get_study(connection, request.study), work_at_stake(connection, request.study)
        warning = removal_warning(study, work, bool(unsent(connection, request.study)))
    losers = f" The edits and findings of {', '.join(work.unsigned)} on it will be dropped. Drafts are kept."
    return Stakes(work=work, if_removed=warning, if_paired=losers if work.unsigned else "")


@command(Role.READER)
def remove(caller: Caller, request: Remove) -> Removed:
    obstacle = remove_study(caller.room.archive, caller.name, request.study, request.warned)
    return Removed(
        note=obstacle and f"The study is removed, but not yet erased from the disk: {obstacle}. Hilum keeps trying."
    )


@command(Role.READER)
def pair(caller: Caller, request: Pair) -> Nothing:
    pair_studies(caller.room.archive, caller.name, request.study, request.other, request.warned)
    caller.room.background.wake()
    return Nothing()
