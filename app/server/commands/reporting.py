"""Drafting and signing the report."""

from pydantic import Field

from app.server.commands.notices import check_before_signing
from app.server.commands.registry import Caller, Id, Text, command
from app.server.commands.steps import Step, StepReply, shown, take_step
from app.server.commands.worklist import OneStudy
from app.server.views.reading import ReadingView
from core.access.accounts import Role
from core.reading.drafting import READ_SECTIONS
from core.reading.drafts import Draft, Drafts
from core.reading.following import is_mid_word
from core.reading.section_text import SectionText
from core.reading.signature import Telling
from core.reading.signed_text import Section
from core.reading.texts import MAX_TEXT_CHARACTERS
from core.studies.study import get_study


class SaveDraft(OneStudy):
    section: Section = Section.IMPRESSION
    text: Text
    lines: list[Text] = Field([], max_length=1000)  # Hilum's sentences in the text that was typed over
    revision: int
    tab: Id
    turn: int = Field(ge=0, lt=2**53)
    caret: int | None = Field(None, ge=0)  # while the typing goes on


class SavedDraft(Draft):
    reading: ReadingView | None  # None if the words have not been read yet


class Addendum(Step):
    text: Text
    draft_revision: int = -1
    told: Telling = None
    unread_adds_nothing: bool = False  # the sentences that were not understood report no finding

    @property
    def words(self) -> Draft:
        return Draft(revision=self.draft_revision, text=self.text)


class Sign(Addendum):
    """`text` is the impression."""

    films: list[Id]  # those on the screen
    sections: dict[Section, Draft] = Field(default_factory=dict)
    after: list[str] = Field(default_factory=list)  # colleagues whose reports the reader has chosen to follow


@command(Role.READER, deliberate=False)
def save_draft(caller: Caller, request: SaveDraft) -> SavedDraft:
    """The words are stored, and then read. Not deliberate, because a tab retries it by itself."""
    typed = Draft(revision=request.revision, text=request.text)
    with caller.room.database.writing() as connection:
        get_study(connection, request.study)
        own = Drafts(connection, request.study, caller.name)
        saved = own.save(request.section, typed, request.lines, request.tab, request.turn)
    with caller.room.editing(caller.name, request.study) as editor:
        words = SectionText(text=request.text, lines=tuple(request.lines))
        is_read = request.section in READ_SECTIONS and len(request.text) <= MAX_TEXT_CHARACTERS
        waits = is_read and is_mid_word(editor.vocabulary, words, request.caret)
        reading = None if waits or not editor.reading.last_seq else shown(editor)
    return SavedDraft(revision=saved.revision, text=saved.text, reading=reading)


@command(Role.READER)
def sign(caller: Caller, request: Sign) -> StepReply:
    check_before_signing(caller, request.study)
    asked = (request.words, request.films, request.sections, request.told, request.unread_adds_nothing)
    return take_step(caller, request, lambda editor: editor.sign(*asked, request.after))


@command(Role.READER)
def addendum(caller: Caller, request: Addendum) -> StepReply:
    check_before_signing(caller, request.study)
    asked = (request.words, request.told, request.unread_adds_nothing)
    return take_step(caller, request, lambda editor: editor.add_addendum(*asked))
