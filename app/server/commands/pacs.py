"""Searching the PACS, and how its priors and reports are getting on."""

from typing import TYPE_CHECKING, Annotated, Literal

import sqlalchemy as sa
from pydantic import Field

from app.server.commands.notices import OneReport
from app.server.commands.registry import Caller, Id, Nothing, command
from app.server.commands.worklist import OneStudy
from app.server.views.notices import MISFILED, whose
from core.access.accounts import Role
from core.documents import Document
from core.errors import HilumError
from core.pacs import outbox
from core.pacs.fetching import NONE_FOUND, Fetching, Search
from core.pacs.jobs import State
from core.pacs.remote import UID_PATTERN, Matches
from core.pacs.sending import can_insist, outdated
from core.reports.report import can_reference
from core.store.pacs_tables import prior_searches
from core.store.schema import readings
from core.studies.cases import is_case
from core.studies.patients import readable_name
from core.studies.priors import find_priors
from core.studies.study import StoredStudy, get_study, load_studies

if TYPE_CHECKING:
    from core.pacs.link import PacsLink

_LISTED = 500
_PRIORS_CHECKED = 10
_COUNTED = {State.FAILED: "failed", State.WITHHELD: "not sent", State.WAITING: "waiting", State.STOPPED: "stopped"}


class Watch(Document):
    study: Id | None = None  # the open one
    opened: bool = False  # just now


class Progress(Document):
    state: Literal["waiting", "sent", "done", "failed", "withheld", "stopped"]
    text: str
    action: str = ""  # the label of the button that tries again


class PacsStatus(Document):
    connected: bool  # false where the page need not ask again
    searchable: bool
    outbox: Progress | None  # of every reader's reports
    priors: Progress | None
    delivery: Progress | None


class Found(Document):
    study_uid: str
    name: str
    patient_id: str
    birth_date: str
    date: str
    accession: str
    description: str


class SearchReply(Document):
    studies: list[Found]
    note: str


class Chosen(Document):
    study_uid: Annotated[str, Field(pattern=UID_PATTERN)]
    patient_id: Annotated[str, Field(max_length=256)] = ""


class Fetched(Document):
    study: str
    notes: list[str]  # the study shows these too


class Unsent(Document):
    study: str
    reading: str
    label: str
    reader: str
    can_open: bool
    can_stop: bool
    is_task: bool  # it has gone, under the wrong patient
    progress: Progress


class OutboxReply(Document):
    reports: list[Unsent]
    more: int


def _link(caller: Caller) -> "PacsLink | None":
    return caller.served.pacs


def _fetching(caller: Caller) -> Fetching:
    if (link := _link(caller)) and link.fetching:
        return link.fetching
    raise HilumError("This server is not connected to a PACS that answers queries. Serve with --pacs.")


def _sends(caller: Caller) -> bool:
    return bool((link := _link(caller)) and link.outbox)


def _require_sending(caller: Caller) -> None:
    if not _sends(caller):
        raise HilumError("This server does not send reports. Serve with --send-reports.")


def _is_only_unknown(found: outbox.Delivery, study: StoredStudy) -> bool:
    return can_insist(study) and not outdated(study, found.seq)


def _delivery(found: outbox.Delivery, study: StoredStudy, sends: bool) -> Progress:
    match found.state:
        case State.DONE if study.details_changed_since(found.seq):
            return Progress(state="withheld", text="It went to the PACS under the former details.")
        case State.DONE:
            return Progress(state="sent", text=f"Sent to the PACS. {found.note}".strip())
        case State.WAITING if not sends:
            return Progress(state="waiting", text="Waiting to go to the PACS. This server does not send.")
        case State.WAITING:
            cause = f" {found.note} Hilum keeps trying." if found.note else ""
            return Progress(state="waiting", text=f"Waiting to go to the PACS.{cause}")
        case State.FAILED:
            progress = Progress(state="failed", text=f"Sending failed. {found.note}", action="Send again")
        case State.STOPPED:
            progress = Progress(state="stopped", text=f"Not sent. {found.note}", action="Send")
        case _:
            action = "" if outdated(study, found.seq) else "Send anyway" if can_insist(study) else "Ask again"
            progress = Progress(state="withheld", text=f"Not sent. {found.note}", action=action)
    return progress if sends else progress.model_copy(update={"action": ""})


def _own_delivery(connection: sa.Connection, caller: Caller, study_id: str) -> Progress | None:
    own = (readings.c.study == study_id) & (readings.c.reader == caller.name) & readings.c.current & readings.c.signed
    if (reading := connection.scalar(sa.select(readings.c.id).where(own))) is None:
        return None
    if found := outbox.delivery_of(connection, study_id, reading):
        return _delivery(found, get_study(connection, study_id), _sends(caller))
    if not _sends(caller):
        return None
    if can_reference(get_study(connection, study_id).films):
        return Progress(state="withheld", text="Not sent. It was signed while sending was off.", action="Send")
    return Progress(state="withheld", text="Not sent. These pictures have no DICOM UIDs to file a report under.")


def _priors(caller: Caller, study_id: str) -> Progress | None:
    """A study that was loaded from files has its priors fetched once a reader has it open."""
    if not ((link := _link(caller)) and link.wants_priors):
        return None
    job = next(
        iter(caller.room.database.fetch(sa.select(prior_searches).where(prior_searches.c.study == study_id))), None
    )
    if job is None or (job.state == State.WAITING and not job.attempts and job.due):
        study = caller.room.archive.study(study_id)
        if study.signed or study.loose:
            return None
        _fetching(caller).want_priors(study_id)
    if job is None or job.state == State.WAITING:
        cause = f" {job.note} Hilum keeps trying." if job and job.note else ""
        return Progress(state="waiting", text=f"Fetching priors from the PACS…{cause}")
    if job.state == State.FAILED:
        return Progress(state="failed", text=f"Priors were not fetched. {job.note}", action="Try again")
    if not job.note or (job.note == NONE_FOUND and _prior_ids(caller, study_id)):
        return None
    return Progress(state="done", text=job.note, action="Look again")


def _prior_ids(caller: Caller, study_id: str) -> list[str]:
    with caller.room.database.reading() as connection:
        return [prior.study for prior in find_priors(connection, get_study(connection, study_id))]


def _outbox_badge(connection: sa.Connection) -> Progress | None:
    counts, tasks = outbox.count_unsent(connection), len(outbox.misfiled(connection))
    parts = [f"{tasks} misfiled"] if tasks else []
    parts += [f"{counts[state]} {word}" for state, word in _COUNTED.items() if state in counts]
    if not parts:
        return None
    needs_someone = tasks or State.FAILED in counts or State.WITHHELD in counts
    return Progress(state="failed" if needs_someone else "waiting", text=f"Outbox: {', '.join(parts)}")


@command(Role.READER, deliberate=False)
def pacs_status(caller: Caller, request: Watch) -> PacsStatus:
    link, study = _link(caller), None if is_case(request.study or "") else request.study
    if study and request.opened and link and link.reconciler:
        link.reconciler.want([study, *_prior_ids(caller, study)[:_PRIORS_CHECKED]])
    with caller.room.database.reading() as connection:
        badge = _outbox_badge(connection)
        delivery = _own_delivery(connection, caller, study) if study else None
    return PacsStatus(
        connected=bool((link and link.settings.pacs) or badge),
        searchable=bool(link and link.fetching),
        outbox=badge,
        priors=_priors(caller, study) if study else None,
        delivery=delivery,
    )


def _search_note(found: Matches) -> str:
    count, others = len(found.studies), len(found.others)
    sentences = [
        f"{count} {'study' if count == 1 else 'studies'}." if count else "No radiograph matches.",
        others and f"{others:,} of other modalities {'is' if others == 1 else 'are'} not listed.",
        found.cut_short and "There may be more, perhaps newer ones. Narrow the search.",
    ]
    return " ".join(each for each in sentences if each)


@command(Role.READER)
def pacs_search(caller: Caller, request: Search) -> SearchReply:
    found = _fetching(caller).search(caller.name, request)
    rows = [
        Found(
            study_uid=header.study_uid,
            name=readable_name(header),
            patient_id=header.patient_id,
            birth_date=header.birth_date,
            date=header.study_date,
            accession=header.accession,
            description=description or ", ".join(modalities),
        )
        for header, description, modalities, _ in found.studies
    ]
    return SearchReply(studies=rows, note=_search_note(found))


@command(Role.READER)
def pacs_fetch(caller: Caller, request: Chosen) -> Fetched:
    study, refusals = _fetching(caller).open(caller.name, request.study_uid, request.patient_id)
    return Fetched(study=study, notes=[f"An image of this study was left out: {cause}." for cause in refusals])


@command(Role.READER)
def pacs_priors(caller: Caller, request: OneStudy) -> Nothing:
    if is_case(request.study):
        raise HilumError("A case has no patient, and so no priors.")
    _fetching(caller).want_priors(request.study)
    return Nothing()


@command(Role.READER)
def pacs_send(caller: Caller, request: OneStudy) -> Nothing:
    """The caller's own report. One of a study from files now goes although the PACS lacks that study."""
    _require_sending(caller)
    with caller.room.editing(caller.name, request.study) as editor, caller.room.database.writing() as connection:
        found = outbox.delivery_of(connection, request.study, editor.reading.id)
        insist = bool(found and found.state is State.WITHHELD and _is_only_unknown(found, editor.study))
        outbox.send_again(connection, editor.reading.id, insist)
        outbox.queue_report(connection, editor.study, editor.reading)
    return Nothing()


@command(Role.READER)
def pacs_retry(caller: Caller, request: Nothing) -> Nothing:
    """Every report that is not stopped."""
    _require_sending(caller)
    if (link := _link(caller)) and link.outbox:
        link.outbox.jobs.resume()
    with caller.room.database.writing() as connection:
        outbox.retry_withheld(connection)
    return Nothing()


@command(Role.READER)
def pacs_stop(caller: Caller, request: OneReport) -> Nothing:
    """Any reader's report, since its author may have gone home."""
    with caller.room.database.writing() as connection:
        outbox.stop(connection, caller.room.log, caller.name, request.study, request.reading)
    return Nothing()


def _outbox_row(caller: Caller, found: outbox.Delivery, study: StoredStudy, is_task: bool) -> Unsent:
    if is_task:
        text = MISFILED.format(reader=found.reader, former=whose(study.patient_at(found.seq)))
        progress = Progress(state="failed", text=text)
    else:
        progress = _delivery(found, study, _sends(caller))
    return Unsent(
        study=study.id,
        reading=found.reading,
        label=", ".join(dict.fromkeys(filter(None, [study.label, study.header.patient_id, study.header.study_date]))),
        reader=found.reader,
        can_open=not study.removed or found.reader == caller.name,
        can_stop=not is_task and found.state is not State.STOPPED,
        is_task=is_task,
        progress=progress,
    )


@command(Role.READER, deliberate=False)
def pacs_outbox(caller: Caller, request: Nothing) -> OutboxReply:
    """The tasks come first, and what was stopped last."""
    with caller.room.database.reading() as connection:
        unsent = sorted(outbox.unsent(connection), key=lambda each: each.state is State.STOPPED)
        found = [(each, True) for each in outbox.misfiled(connection)] + [(each, False) for each in unsent]
        studies = load_studies(connection, [each.study for each, _ in found[:_LISTED]])
    rows = [_outbox_row(caller, each, studies[each.study], is_task) for each, is_task in found[:_LISTED]]
    return OutboxReply(reports=rows, more=len(found) - len(rows))
