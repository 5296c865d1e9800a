"""The list of findings: describing one, declaring the report critical, and carrying over a prior's."""

import sqlalchemy as sa

from app.server.commands.registry import Caller, Id, command
from app.server.commands.steps import Step, StepReply, take_step
from app.server.commands.worklist import OneStudy
from app.server.views.findings import FindingView, VocabularyView, finding_view, vocabulary_view
from core.access.accounts import Role
from core.documents import Document
from core.errors import HilumError
from core.findings import Change, Finding
from core.language.template import load_template
from core.language.vocabulary import Vocabulary
from core.reading.amendment import signed_findings
from core.reading.state import Reading
from core.store.schema import readings


class Describe(Step):
    old: Finding | None = None  # None adds the new one
    new: Finding | None = None  # None withdraws the old one


class CarryOver(Step):
    finding: Finding
    change: Change


class DeclareCritical(Step):
    critical: bool


class OfModel(Document):
    hash: Id


class OfPrior(OneStudy):
    prior: Id


class PriorFindings(Document):
    findings: list[FindingView]


@command(Role.READER)
def describe(caller: Caller, request: Describe) -> StepReply:
    return take_step(caller, request, lambda editor: editor.describe(request.old, request.new))


@command(Role.READER)
def carry_over(caller: Caller, request: CarryOver) -> StepReply:
    return take_step(caller, request, lambda editor: editor.carry_over(request.finding, request.change))


@command(Role.READER)
def declare_critical(caller: Caller, request: DeclareCritical) -> StepReply:
    return take_step(caller, request, lambda editor: editor.declare_critical(request.critical))


@command(Role.READER, deliberate=False)
def vocabulary(caller: Caller, request: OfModel) -> VocabularyView:
    model = caller.room.models.find(request.hash) or caller.room.model
    return vocabulary_view(Vocabulary.of(model), load_template(caller.room.folder))


@command(Role.READER, deliberate=False)
def prior_findings(caller: Caller, request: OfPrior) -> PriorFindings:
    """What the prior's last report found. Opening the prior is what logs the look."""
    with caller.room.editing(caller.name, request.study) as editor:
        if request.prior not in editor.reading.compared or all(each.study != request.prior for each in editor.priors):
            raise HilumError("Open that prior first, so that the log records who saw it.")
        words = editor.vocabulary
    signed = sa.select(readings).where(readings.c.study == request.prior, readings.c.signed)
    rows = caller.room.database.fetch(signed.order_by(readings.c.revision.desc()).limit(1))
    reports = (Reading(row.id, row.study, row.reader).catch_up(caller.room.log).signed for row in rows)
    found = [each for report in reports if report for each in signed_findings(words, report)]
    return PriorFindings(findings=[finding_view(words, each) for each in found if each.seen and each.id in words.signs])
