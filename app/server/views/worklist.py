"""A row of the worklist, and the warning before a removal."""

from app.server.views.notices import whose
from core.documents import Document
from core.inference.triage import NamedFlag, Tier
from core.reading.removal import WorkAtStake
from core.studies.cases import is_case
from core.studies.record import AlertKind, Holding
from core.studies.study import StoredStudy
from core.studies.triage import TriageFailure, TriageResult
from core.studies.worklist import Status, WorklistEntry

_ALERTS = {
    AlertKind.LATE_FILM: "Film arrived after signing",
    AlertKind.WITHDRAWN_FILM: "Film withdrawn after signing",
    AlertKind.MOVED_PRIOR: "Compared with another patient's prior",
}
_HOLDINGS = {Holding.DELETED: "No longer in the PACS", Holding.TWO_PATIENTS: "Under two patients in the PACS"}


class WorklistRow(Document):
    id: str
    label: str
    patient_id: str
    accession: str
    date: str
    images: int
    pairable: bool
    removable: bool
    status: Status
    pending: bool
    tier: Tier | None  # these two are the model's, so they go while it is signed and settled
    flags: list[NamedFlag]
    remark: str
    warnings: list[str]  # what has changed since it arrived or was signed
    viewers: list[str]  # colleagues who have it open
    stamp: str  # differs from the open reading's once that is out of date


def stamp(study: StoredStudy, revision: int, draft_revision: int) -> str:
    return f"{study.version}.{study.others}.{revision}.{draft_revision}"


def _remark(entry: WorklistEntry, reader: str, blind: bool, failure: TriageFailure | None) -> str:
    """A colleague's findings would spoil a blind read as much as the model's."""
    found = {signer: "; ".join(names) or "No finding marked present" for signer, names in entry.found.items()}
    if reader in found:
        return found[reader]
    if found:
        return ". ".join(f"Signed by {signer}" + f": {words}" * (not blind) for signer, words in found.items())
    if entry.triage is None:
        return f"Not read yet. {failure.cause}" if failure else "Preparing…"
    if entry.triage.urgency is not None:
        return ""
    reason = next(iter(entry.triage.refusals.values()), "")
    return reason[:1].upper() + reason[1:] if entry.status is Status.REFUSED else "You had the model read it"


def _warnings(entry: WorklistEntry) -> list[str]:
    study, found = entry.study, []
    if corrected := study.record.alerts_of(AlertKind.DETAILS):
        found.append(f"Details changed. Was {whose(study.patient_at(corrected[0].seq - 1))}")
    found += [text for kind, text in _ALERTS.items() if study.record.alerts_of(kind)]
    if study.record.holding in _HOLDINGS:
        found.append(_HOLDINGS[study.record.holding])
    return found + [f"Second report by {signer}" for signer in entry.followed_by]


def worklist_row(entry: WorklistEntry, reader: str, blind: bool, failure: TriageFailure | None) -> WorklistRow:
    study, triage = entry.study, entry.triage
    shown = None if blind or study.is_settled else triage or TriageResult()
    return WorklistRow(
        id=study.id,
        label=study.label,
        patient_id=study.header.patient_id,
        accession=study.header.accession,
        date=study.header.study_date,
        images=len(study.held),
        pairable=study.loose and not study.signed,
        removable=bool(study.held) and not is_case(study.id),
        status=entry.status,
        pending=triage is None and not study.is_settled,
        tier=shown.tier if shown else None,
        flags=shown.flagged if shown else [],
        remark=_remark(entry, reader, blind, failure),
        warnings=_warnings(entry),
        viewers=list(entry.viewers),
        stamp=stamp(study, entry.revision, entry.draft_revision),
    )


def removal_warning(study: StoredStudy, work: WorkAtStake, has_unsent_report: bool) -> str:
    signers, workers = ", ".join(work.signed), ", ".join(work.unsigned)
    fate = "cannot go on with it unless its files are loaded again" if signers else "will lose it"
    sentences = [
        f"Delete the images of {study.label} from Hilum, for every reader?",
        workers and f"It has unsigned edits or a draft by {workers}, who {fate}.",
        f"It is signed by {signers}. Signed reports and the patient's details stay, under Signed by me."
        if signers
        else "Nobody has signed it, so the patient's details are erased too.",
        "A report of it has not gone to the PACS. It stays in the Outbox, where it can be stopped."
        if has_unsent_report
        else "",
        "Its audit events stay.",
    ]
    return " ".join(filter(None, sentences))
