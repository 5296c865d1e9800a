"""The audit tab."""

from app.server.commands.registry import Caller, Nothing, command
from core.audit.accounts import Role
from core.audit.details import Action, Checkpoint, LogView
from core.audit.events import Entry, Filter
from core.audit.log import PAGE_SIZE
from core.audit.summary import summarise
from core.audit.verify import verify_log
from core.documents import Document


class Filtered(Document):
    where: Filter


class EventPage(Filtered):
    before: int | None = None


class EventRow(Document):
    seq: int
    time: str
    reader: str
    action: str
    study: str
    reading: str
    summary: str


class EventsReply(Document):
    events: list[EventRow]
    more: bool


class OverruledReply(Document):
    names: list[str]
    counts: list[int]


class Verified(Document):
    count: int
    checkpoint: Checkpoint


def _sign_names(caller: Caller) -> dict[str, str]:
    return {concept.id: concept.name for concept in caller.room.model.catalogue.concepts}


@command(Role.AUDITOR)
def events(caller: Caller, request: EventPage) -> EventsReply:
    log, chosen = caller.room.log, request.where.chosen
    detail = LogView(filtered=sorted(chosen), below=request.before)
    log.append(Entry(caller.name, Action.VIEW_LOG, detail=detail, private=chosen))
    signs, diagnoses = _sign_names(caller), {each.id: each.name for each in caller.room.model.catalogue.diagnoses}
    columns = EventRow.model_fields.keys() - {"summary"}
    rows = [
        EventRow(summary=summarise(record, signs, diagnoses), **{name: record[name] for name in columns})
        for record in log.page(request.where, request.before)
    ]
    return EventsReply(events=rows, more=len(rows) == PAGE_SIZE)


@command(Role.AUDITOR)
def overruled(caller: Caller, request: Filtered) -> OverruledReply:
    names, counted = _sign_names(caller), caller.room.log.most_overruled(request.where)
    return OverruledReply(names=[names.get(each, each) for each, _ in counted], counts=[count for _, count in counted])


@command(Role.AUDITOR)
def verify(caller: Caller, request: Nothing) -> Verified:
    return Verified(count=verify_log(caller.room.log), checkpoint=caller.room.log.checkpoint())
