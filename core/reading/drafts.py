"""Unsigned text. It is not yet a statement, so it is not in the log, but no save may destroy another's words."""

from collections.abc import Mapping

import sqlalchemy as sa

from core.documents import Document
from core.reading.signed_text import Section
from core.store.schema import drafts, readings

SEPARATOR = "\n\n[Also typed elsewhere]\n"
_OWN = (drafts.c.study == sa.bindparam("of_study")) & (drafts.c.reader == sa.bindparam("of_reader"))
_LOAD = sa.select(drafts).where(_OWN)
_IS_SIGNED = sa.select(readings.c.signed).where(
    readings.c.study == sa.bindparam("of_study"), readings.c.reader == sa.bindparam("of_reader"), readings.c.current
)


class Draft(Document):
    revision: int = 0
    text: str = ""


class StoredDraft(Draft):
    basis: str | None = None  # Hilum's own text when the reader began to type over it; None until then
    tab: str = ""  # the last writer, and its count of saves
    turn: int = 0

    @property
    def typed(self) -> bool:
        return self.basis is not None or bool(self.text)


def _both(stored: str, typed: str) -> str:
    if typed.strip() in stored:
        return stored
    return typed if stored.strip() in typed else stored + SEPARATOR + typed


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

    def replace(self, section: Section, text: str, basis: str | None, tab: str = "", turn: int = 0) -> Draft:
        draft = StoredDraft(revision=self[section].revision + 1, text=text, basis=basis, tab=tab, turn=turn)
        if section in self._stored:
            change = drafts.update().where(_OWN, drafts.c.section == section).values(draft.model_dump())
            self._connection.execute(change, self._key)
        else:
            identity = {"study": self._key["of_study"], "reader": self._key["of_reader"], "section": section}
            self._connection.execute(drafts.insert(), draft.model_dump() | identity)
        self._stored[section] = draft
        return Draft(revision=draft.revision, text=text)

    def save(self, section: Section, typed: Draft, basis: str = "", tab: str = "", turn: int = 0) -> Draft:
        """`typed.revision` is the one that the text was typed over. If another is stored by now, both texts are kept.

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
        # A tab that has not seen the merged text must not write over it.
        writer = tab if text == typed.text else ""
        return self.replace(section, text, (stored.basis or "") if stored.typed else basis, writer, turn)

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
            self.replace(section, "", None)
        for text in left:
            self.add(Section.IMPRESSION, text)
