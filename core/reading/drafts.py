"""Unsigned text. It is not yet a statement, so it is not in the log, but no save may destroy another's words."""

import sqlalchemy as sa

from core.documents import Document
from core.store.schema import drafts

SEPARATOR = "\n\n[Also typed elsewhere]\n"


class Draft(Document):
    revision: int = 0
    text: str = ""


def _of(study_id: str, reader: str) -> sa.ColumnElement[bool]:
    return (drafts.c.study == study_id) & (drafts.c.reader == reader)


def load_draft(connection: sa.Connection, study_id: str, reader: str) -> Draft:
    row = connection.execute(sa.select(drafts.c.revision, drafts.c.text).where(_of(study_id, reader))).first()
    return Draft(revision=row.revision, text=row.text) if row else Draft()


def _both(stored: str, typed: str) -> str:
    if typed.strip() in stored:
        return stored
    return typed if stored.strip() in typed else stored + SEPARATOR + typed


def save_draft(
    connection: sa.Connection, study_id: str, reader: str, typed: Draft, tab: str = "", turn: int = 0
) -> Draft:
    """`typed.revision` is the one that the text was typed over. If another is stored by now, both texts are kept.

    A tab numbers its saves. So one that arrives late is dropped, and one whose reply was lost is not a conflict.
    """
    row = connection.execute(sa.select(drafts).where(_of(study_id, reader))).first()
    stored = Draft(revision=row.revision, text=row.text) if row else Draft()
    own = bool(tab and row and row.tab == tab)
    if row and own and turn <= row.turn:
        return stored
    text = typed.text if own or typed.revision == stored.revision else _both(stored.text, typed.text)
    # A tab that has not seen the merged text must not write over it.
    saved = {"revision": stored.revision + 1, "text": text, "tab": tab if text == typed.text else "", "turn": turn}
    if row:
        connection.execute(drafts.update().where(_of(study_id, reader)), saved)
    else:
        connection.execute(drafts.insert(), saved | {"study": study_id, "reader": reader})
    return Draft(revision=stored.revision + 1, text=text)


def add_to_draft(connection: sa.Connection, study_id: str, reader: str, text: str) -> None:
    save_draft(connection, study_id, reader, Draft(revision=-1, text=text))


def clear_signed_draft(connection: sa.Connection, study_id: str, reader: str, signed: Draft) -> None:
    """Words that reached the draft from elsewhere, and are not in what was signed, stay as the next draft."""
    stored = load_draft(connection, study_id, reader)
    if stored.revision == signed.revision or stored.text.strip() in signed.text:
        connection.execute(drafts.update().where(_of(study_id, reader)), {"revision": stored.revision + 1, "text": ""})
