"""A reader's answers to the notices on a study."""

from app.server.commands.registry import Caller, Id, Nothing, command
from app.server.commands.worklist import OneStudy
from core.access.accounts import Role
from core.errors import Stale
from core.pacs import outbox
from core.reading.refiling import amendment_text, last_version
from core.studies.cases import is_case
from core.studies.changes import StudyChange, compared_with
from core.studies.colleagues import see_second_report
from core.studies.record import AlertKind
from core.studies.study import get_study

_SIGNING_WAIT_SECONDS = 2


class AnswerAlert(OneStudy):
    kind: AlertKind
    upto: int  # the last that was shown


class Amend(OneStudy):
    version: int  # of the study, as it was shown


class SeeSecondReport(OneStudy):
    signer: str


class OneReport(OneStudy):
    reading: Id


def check_before_signing(caller: Caller, study_id: str) -> None:
    """Take over what the PACS has changed. One that is slow holds up no signature: it is asked again before sending."""
    link = caller.served and caller.served.pacs
    if link and link.reconciler and not is_case(study_id):
        with caller.room.database.reading() as connection:
            priors = compared_with(connection, study_id)
        link.reconciler.reconcile_within([study_id, *priors], _SIGNING_WAIT_SECONDS)


@command(Role.READER)
def answer_alert(caller: Caller, request: AnswerAlert) -> Nothing:
    with caller.room.editing(caller.name, request.study) as editor, caller.room.database.writing() as connection:
        editor.require_opened()
        change = StudyChange(connection, caller.room.log, caller.name, get_study(connection, request.study))
        change.acknowledge(request.kind, request.upto)
        change.save()
    return Nothing()


@command(Role.READER)
def amend(caller: Caller, request: Amend) -> Nothing:
    """Add to the caller's report what the PACS has changed since. A second click finds nothing left to say."""
    check_before_signing(caller, request.study)
    with caller.room.editing(caller.name, request.study) as editor:
        if editor.study.version != request.version:
            raise Stale("The study has changed again, so nothing was amended. Look at it once more.")
        with caller.room.database.reading() as connection:
            signed = last_version(connection, request.study, caller.name)
            text = amendment_text(connection, editor.study, signed) if signed else ""
        if text:
            editor.amend(text)
    return Nothing()


@command(Role.READER)
def second_report_seen(caller: Caller, request: SeeSecondReport) -> Nothing:
    with caller.room.database.writing() as connection:
        see_second_report(connection, caller.room.log, caller.name, request.study, request.signer)
    return Nothing()


@command(Role.READER)
def close_task(caller: Caller, request: OneReport) -> Nothing:
    with caller.room.database.writing() as connection:
        outbox.close_task(connection, caller.room.log, caller.name, request.study, request.reading)
    return Nothing()
