"""Searching the PACS, and how its priors and reports are getting on."""

from typing import TYPE_CHECKING, Annotated, Literal

import sqlalchemy as sa
from pydantic import Field

from app.server.commands.registry import Caller, Id, Nothing, command
from app.server.commands.worklist import OneStudy
from core.access.accounts import Role
from core.documents import Document
from core.errors import HilumError
from core.pacs import outbox
from core.pacs.fetching import Fetching, Search
from core.pacs.jobs import State
from core.pacs.remote import MAX_MATCHES, UID_PATTERN, Matches
from core.reports.report import can_reference
from core.store.pacs_tables import prior_searches
from core.store.schema import readings
from core.studies.patients import readable_name
from core.studies.study import get_study, load_studies

if TYPE_CHECKING:
    from core.pacs.link import PacsLink

_LISTED = 50


class Watch(Document):
    study: Id | None = None  # the open one


class Progress(Document):
    state: Literal["waiting", "sent", "done", "failed", "withheld"]
    text: str
    action: str = ""  # the label of the button that tries again


class PacsStatus(Document):
    connected: bool  # false where the page need not ask again
    searchable: bool
    waiting: int  # reports, of every reader
    failed: int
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
    notes: list[str]


class Unsent(Document):
    study: str
    label: str
    reader: str
    progress: Progress


class OutboxReply(Document):
    reports: list[Unsent]


def _link(caller: Caller) -> "PacsLink | None":
    return caller.served.pacs


def _fetching(caller: Caller) -> Fetching:
    if (link := _link(caller)) and link.fetching:
        return link.fetching
    raise HilumError("This server is not connected to a PACS. Serve with --pacs.")


def _sends(caller: Caller) -> bool:
    return bool((link := _link(caller)) and link.outbox)


def _require_sending(caller: Caller) -> None:
    if not _sends(caller):
        raise HilumError("This server does not send reports. Serve with --send-reports.")


def _delivery(found: outbox.Delivery, sends: bool) -> Progress:
    match found.state:
        case State.DONE:
            return Progress(state="sent", text="Sent to the PACS.")
        case State.WAITING:
            cause = found.note and f" {found.note} Hilum keeps trying." if sends else " This server does not send."
            return Progress(state="waiting", text=f"Waiting to go to the PACS.{cause}")
        case State.FAILED:
            return Progress(state="failed", text=f"Sending failed. {found.note}", action="Send again" * sends)
    return Progress(state="withheld", text=f"Not sent. {found.note}", action="Send anyway" * sends)


def _own_delivery(connection: sa.Connection, caller: Caller, study_id: str) -> Progress | None:
    own = (readings.c.study == study_id) & (readings.c.reader == caller.name) & readings.c.current & readings.c.signed
    if (reading := connection.scalar(sa.select(readings.c.id).where(own))) is None:
        return None
    if found := outbox.delivery_of(connection, study_id, reading):
        return _delivery(found, _sends(caller))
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
    return Progress(state="done", text=job.note, action="Look again" * bool(job.note))


@command(Role.READER, deliberate=False)
def pacs_status(caller: Caller, request: Watch) -> PacsStatus:
    link = _link(caller)
    with caller.room.database.reading() as connection:
        counts = outbox.count_unsent(connection)
        delivery = _own_delivery(connection, caller, request.study) if request.study else None
    return PacsStatus(
        connected=bool((link and link.fetching) or counts),
        searchable=bool(link and link.fetching),
        waiting=counts.get(State.WAITING, 0),
        failed=counts.get(State.FAILED, 0),
        priors=_priors(caller, request.study) if request.study else None,
        delivery=delivery,
    )


def _search_note(found: Matches) -> str:
    count = len(found.studies)
    sentences = [
        f"{count} {'study' if count == 1 else 'studies'}." if count else "No radiograph matches.",
        found.others and f"{found.others:,} of other modalities {'is' if found.others == 1 else 'are'} not listed.",
        found.cut_short and f"There are more, perhaps newer ones: narrow the search to {MAX_MATCHES} or fewer.",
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
        for header, description, modalities in found.studies
    ]
    return SearchReply(studies=rows, note=_search_note(found))


@command(Role.READER)
def pacs_fetch(caller: Caller, request: Chosen) -> Fetched:
    study, refusals = _fetching(caller).open(caller.name, request.study_uid, request.patient_id)
    return Fetched(study=study, notes=[f"An image of this study was left out: {cause}." for cause in refusals])


@command(Role.READER)
def pacs_priors(caller: Caller, request: OneStudy) -> Nothing:
    _fetching(caller).want_priors(request.study)
    return Nothing()


@command(Role.READER)
def pacs_send(caller: Caller, request: OneStudy) -> Nothing:
    """The caller's own report. One that was withheld now goes whatever the PACS holds."""
    _require_sending(caller)
    with caller.room.editing(caller.name, request.study) as editor, caller.room.database.writing() as connection:
        outbox.insist(connection, editor.reading.id)
        outbox.queue_report(connection, editor.study, editor.reading)
    return Nothing()


@command(Role.READER)
def pacs_retry(caller: Caller, request: Nothing) -> Nothing:
    """Every report that is waiting or has failed."""
    _require_sending(caller)
    if (link := _link(caller)) and link.outbox:
        link.outbox.jobs.resume()
    return Nothing()


@command(Role.READER, deliberate=False)
def pacs_outbox(caller: Caller, request: Nothing) -> OutboxReply:
    with caller.room.database.reading() as connection:
        unsent = outbox.unsent(connection)[:_LISTED]
        studies = load_studies(connection, [each.study for each in unsent])
    return OutboxReply(
        reports=[
            Unsent(
                study=each.study,
                label=studies[each.study].label,
                reader=each.reader,
                progress=_delivery(each, _sends(caller)),
            )
            for each in unsent
        ]
    )
