"""Drafting and signing the report."""

from pydantic import Field

from app.server.commands.registry import Caller, Id, Text, command
from app.server.commands.steps import Step, StepReply, take_step
from app.server.commands.worklist import OneStudy
from core.access.accounts import Role
from core.reading import drafts
from core.reading.drafts import Draft
from core.reading.signature import Telling
from core.reading.signed_text import Section
from core.studies.study import get_study


class SaveDraft(OneStudy):
    section: Section = Section.IMPRESSION
    text: Text
    basis: Text = ""  # Hilum's own text, which was in the box at the first keystroke
    revision: int
    tab: Id
    turn: int = Field(ge=0, lt=2**53)


class Redraft(Step):
    section: Section


class Addendum(Step):
    text: Text
    draft_revision: int = -1

    @property
    def words(self) -> Draft:
        return Draft(revision=self.draft_revision, text=self.text)


class Sign(Addendum):
    """`text` is the impression."""

    films: list[Id]  # those on the screen
    sections: dict[Section, Draft] = Field(default_factory=dict)
    told: Telling = None


@command(Role.READER, deliberate=False)
def save_draft(caller: Caller, request: SaveDraft) -> Draft:
    """Not deliberate, because a tab retries it by itself."""
    typed = Draft(revision=request.revision, text=request.text)
    with caller.room.database.writing() as connection:
        get_study(connection, request.study)
        own = drafts.Drafts(connection, request.study, caller.name)
        return own.save(request.section, typed, request.basis, request.tab, request.turn)


@command(Role.READER)
def redraft(caller: Caller, request: Redraft) -> StepReply:
    return take_step(caller, request, lambda editor: editor.redraft(request.section))


@command(Role.READER)
def sign(caller: Caller, request: Sign) -> StepReply:
    asked = (request.words, request.films, request.sections, request.told)
    return take_step(caller, request, lambda editor: editor.sign(*asked))


@command(Role.READER)
def addendum(caller: Caller, request: Addendum) -> StepReply:
    return take_step(caller, request, lambda editor: editor.add_addendum(request.words))
