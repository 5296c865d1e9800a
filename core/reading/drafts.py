"""Unsigned text. It is not yet a statement, so it is not in the log, but no save may destroy another's words."""

from collections.abc import Mapping, Sequence
from typing import Any

import sqlalchemy as sa
from pydantic import field_validator

from core.documents import Document
from core.reading.section_text import SectionText
from core.reading.signed_text import Section
from core.store.schema import drafts, readings

MERGE_MARK = "[Also typed elsewhere]"
SEPARATOR = f"\n\n{MERGE_MARK}\n"
_OWN = (drafts.c.study == sa.bindparam("of_study")) & (drafts.c.reader == sa.bindparam("of_reader"))
_LOAD = sa.select(drafts).where(_OWN)
_IS_SIGNED = sa.select(readings.c.signed).where(
    readings.c.study == sa.bindparam("of_study"), readings.c.reader == sa.bindparam("of_reader"), readings.c.current
)


class Draft(Document):
    revision: int = 0
    text: str = ""


class EarlierText(Document):
    """What an undo puts back. It is kept with the draft, because unsigned words stay out of the log."""

    text: SectionText | None  # None if the reader had not typed there yet
    sentence: int = -1  # where the sentence starts that was then typed


class Basis(Document):
    """What Hilum remembers of a section in which the reader has typed."""

    lines: tuple[str, ...] = ()  # its own sentences in the text
    declined: tuple[str, ...] = ()  # those that the reader took out, and that it does not put back
    followed: SectionText | None = None  # the text from which the findings were last taken
    earlier: dict[int, EarlierText] = {}  # by the event of the step that left it
    inherited: bool = False  # typed before Hilum read the words, so nothing that it had to say by then is added
    given_back: bool = False  # an undo went back to before the first keystroke, so the section is Hilum's again


class StoredDraft(Draft):
    basis: Basis | None = None  # None until the reader types
    tab: str = ""  # the last writer, and its count of saves
    turn: int = 0

    @field_validator("basis", mode="before")
    @classmethod
    def _upgrade(cls, basis: Any) -> Any:
        """Older databases hold Hilum's text of that time. All of such a draft is now the reader's."""
        return {"inherited": True} if isinstance(basis, str) else basis

    @property
    def typed(self) -> bool:
        return bool(self.text) or (self.basis is not None and not self.basis.given_back)

    @property
    def followed(self) -> SectionText | None:
        return self.basis.followed if self.basis else None

    @property
    def words(self) -> SectionText:
        return SectionText(text=self.text, lines=self.basis.lines if self.basis else ())


def _both(stored: str, typed: str) -> str:
    """A version gives way only to one that begins with all of it."""
    versions = stored.split(SEPARATOR)
    if typed.strip() in map(str.strip, versions) or not typed.strip():
        return stored
    if typed.startswith(stored.rstrip()):
        return typed
    return SEPARATOR.join([*(each for each in versions if not typed.startswith(each.rstrip())), typed])


class Drafts:
    """One reader's, of one study, as they stand in this transaction."""

    def __init__(self, connection: sa.Connection, study_id: str, reader: str) -> None:
        self._connection, self._key = connection, {"of_study": study_id, "of_reader": reader}
        self._stored = {
            Section(row["section"]): StoredDraft(**{name: row[name] for name in StoredDraft.model_fields})
            for row in connection.execute(_LOAD, self._key).mappings()
        }

    def __getitem__(self, section: Section) -> StoredDraft:
        return self._stored.get(section) or StoredDraft()

    @property
    def revision(self) -> int:
        return sum(draft.revision for draft in self._stored.values())

    def store(self, section: Section, draft: StoredDraft) -> None:
        row = dict(draft) | {"basis": draft.basis and draft.basis.model_dump(exclude_defaults=True)}
        if section in self._stored:
            self._connection.execute(drafts.update().where(_OWN, drafts.c.section == section).values(row), self._key)
        else:
            identity = {"study": self._key["of_study"], "reader": self._key["of_reader"], "section": section}
            self._connection.execute(drafts.insert(), row | identity)
        self._stored[section] = draft

    def save(self, section: Section, typed: Draft, lines: Sequence[str] = (), tab: str = "", turn: int = 0) -> Draft:
        """`typed.revision` is the one that the text was typed over. If another is stored by now, both texts are kept.

        `lines` are Hilum's sentences in the text that was typed over.
        A tab numbers its saves. So one that arrives late is dropped, and one whose reply was lost is not a conflict.
        """
        stored = self[section]
        if section is not Section.IMPRESSION and self._connection.scalar(_IS_SIGNED, self._key):
            # Another tab has signed, so an addendum is the only place left for these words.
            self.add(Section.IMPRESSION, typed.text)
            return typed
        own = bool(tab) and stored.tab == tab
        if own and turn <= stored.turn:
            return Draft(revision=stored.revision, text=stored.text)
        text = typed.text if own or typed.revision == stored.revision else _both(stored.text, typed.text)
        merged = text != typed.text
        known = tuple(dict.fromkeys([*(stored.words.lines if merged else ()), *lines]))
        basis = (stored.basis or Basis()).model_copy(update={"lines": known, "given_back": False})
        # A tab that has not seen the merged text must not write over it.
        writer = "" if merged else tab
        self.store(section, StoredDraft(revision=stored.revision + 1, text=text, basis=basis, tab=writer, turn=turn))
        return Draft(revision=stored.revision + 1, text=text)

    def add(self, section: Section, text: str) -> None:
        self.save(section, Draft(revision=-1, text=text))

    def clear_signed(self, signed: Mapping[Section, Draft]) -> None:
        """Words that reached a draft from elsewhere, and are not in what was signed, stay as an addendum's draft."""
        left = []
        for section in reversed(Section):
            stored, words = self[section], signed.get(section, Draft(revision=-1))
            if stored.revision != words.revision and stored.text.strip() not in words.text:
                left.append(stored.text)
            # A new revision also where nothing was typed, so that the page lets go of Hilum's own text.
            self.store(section, StoredDraft(revision=stored.revision + 1))
        for text in left:
            self.add(Section.IMPRESSION, text)
