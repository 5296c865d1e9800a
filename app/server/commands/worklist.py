"""Listing, pairing and removing studies."""

from app.server.commands.registry import Caller, Id, Nothing, command
from app.server.views.worklist import WorklistRow, removal_warning, worklist_row
from core.access.accounts import Role
from core.documents import Document
from core.inference.triage import Tier
from core.reading.removal import WorkAtStake, pair_studies, remove_study, work_at_stake
from core.reading.settings import ReaderSettings, load_settings
from core.studies.study import get_study
from core.studies.worklist import Scope, Search, Selection, Worklist, note_previews


class Listing(Document):
    scope: Scope | None = None  # None for the one in the settings
    search: Search = ""
    study: Id | None = None  # the open one

    def selection(self, settings: ReaderSettings) -> Selection:
        """The order of urgency, or a tier, would give the model away."""
        plain = Selection(scope=self.scope or settings.scope, search=self.search)
        return (
            plain if settings.read_first else plain.model_copy(update={"order": settings.order, "tier": settings.tier})
        )


class ListPage(Listing):
    after: Id | None = None
    before: Id | None = None


class Move(Listing):
    forwards: bool


class WorklistReply(Document):
    rows: list[WorklistRow]
    open: WorklistRow | None  # the open study, if it is not on this page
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
        listed = Worklist(connection, caller.name, request.selection(settings))
        page = listed.page(request.after, request.before)
        counts = {} if settings.read_first else listed.counts()
        elsewhere = request.study and all(entry.study.id != request.study for entry in page.entries)
        entries = page.entries + (listed.entries([request.study]) if request.study and elsewhere else [])
    fresh = [entry.study.id for entry in entries if entry.triage and not entry.previewed]
    if fresh and not settings.read_first:
        with room.database.writing() as connection:
            note_previews(connection, caller.name, fresh)
    rows = [worklist_row(entry, caller.name, settings.read_first, failures.get(entry.study.id)) for entry in entries]
    count = len(page.entries)
    return WorklistReply(
        rows=rows[:count],
        open=next(iter(rows[count:]), None),
        counts=counts,
        has_earlier=page.has_earlier,
        has_later=page.has_later,
        settings=settings,
    )


@command(Role.READER)
def neighbour(caller: Caller, request: Move) -> MaybeStudy:
    with caller.room.database.reading() as connection:
        listed = Worklist(connection, caller.name, request.selection(load_settings(connection, caller.name)))
        return MaybeStudy(study=listed.neighbour(request.study, request.forwards))


@command(Role.READER)
def stakes(caller: Caller, request: OneStudy) -> Stakes:
    """What to warn of before a study leaves the worklist."""
    with caller.room.database.reading() as connection:
        study, work = get_study(connection, request.study), work_at_stake(connection, request.study)
    losers = f" The edits and findings of {', '.join(work.unsigned)} on it will be dropped. Drafts are kept."
    return Stakes(work=work, if_removed=removal_warning(study, work), if_paired=losers if work.unsigned else "")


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
