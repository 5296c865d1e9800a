"""A row of the worklist, and the warning before a removal."""

from core.documents import Document
from core.model.description import Flag
from core.reading.removal import WorkAtStake
from core.studies.study import StoredStudy
from core.studies.triage import TriageFailure
from core.studies.worklist import Status, WorklistEntry


class WorklistRow(Document):
    id: str
    label: str
    date: str
    images: int
    pairable: bool
    status: Status
    pending: bool
    leading: str  # the model's most urgent flag, until the reader has signed
    flag: Flag | None  # its tier
    remark: str
    stamp: str  # differs from the open reading's once that is out of date


def stamp(study: StoredStudy, revision: int, draft_revision: int) -> str:
    return f"{study.version}.{revision}.{draft_revision}"


def worklist_row(entry: WorklistEntry, hide_model: bool, failure: TriageFailure | None) -> WorklistRow:
    study, triage, signed = entry.study, entry.triage, entry.status is Status.SIGNED
    pending = triage is None and not signed
    remark = ""
    if signed:
        remark = "; ".join(entry.found) or "No finding marked present"
    elif pending:
        remark = f"Not read yet. {failure.cause}" if failure else "Preparing…"
    elif triage and entry.status is Status.REFUSED:
        reason = next(iter(triage.refusals.values()), "")
        remark = reason[:1].upper() + reason[1:]
    shown = None if hide_model or signed else triage
    return WorklistRow(
        id=study.id,
        label=study.label,
        date=study.header.study_date,
        images=len(study.held),
        pairable=study.loose and not study.signed,
        status=entry.status,
        pending=pending,
        leading=shown.leading if shown else "",
        flag=shown.leading_flag if shown else None,
        remark=remark,
        stamp=stamp(study, entry.revision, entry.draft_revision),
    )


def removal_warning(study: StoredStudy, work: WorkAtStake) -> str:
    signers, workers = ", ".join(work.signed), ", ".join(work.unsigned)
    fate = "cannot go on with it unless its files are loaded again" if signers else "will lose it"
    sentences = [
        f"Delete the images of {study.label} from Hilum, for every reader?",
        workers and f"It has unsigned edits or a draft by {workers}, who {fate}.",
        f"It is signed by {signers}. Signed reports and the patient's details stay, under Signed by me."
        if signers
        else "Nobody has signed it, so the patient's details are erased too.",
        "Its audit events stay.",
    ]
    return " ".join(filter(None, sentences))
