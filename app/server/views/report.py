"""The report as it stands: its sections' drafts, what to check before signing, and what was signed."""

import sqlalchemy as sa

from core.audit.details import Signature
from core.audit.events import Event
from core.documents import Document
from core.language.vocabulary import Vocabulary
from core.reading.drafting import DraftReport
from core.reading.drafts import Drafts
from core.reading.editor import ReadingEditor
from core.reading.signed_text import Section, addendum_text, overruled_notice, signed_sections
from core.reading.state import Reading
from core.reports.report import can_reference, signed_films
from core.store.schema import readings


class Fact(Document):
    name: str
    value: str


class SectionView(Document):
    revision: int
    text: str  # the reader's, or Hilum's until the reader types
    typed: bool
    lines: list[str]  # Hilum's sentences in it


class SignedView(Document):
    by: str
    when: str
    has_sr: bool
    earlier: list[str]  # this reader's other signed readings of the study


def facts(named: dict[str, str]) -> list[Fact]:
    return [Fact(name=name, value=value) for name, value in named.items() if value]


def section_views(report: DraftReport, drafts: Drafts) -> dict[Section, SectionView]:
    views = {}
    for section in Section:
        stored = drafts[section]
        shown = stored.words if report.reading.signature else report.text(section)
        views[section] = SectionView(
            revision=stored.revision, text=shown.text, typed=stored.typed, lines=list(shown.lines)
        )
    return views


def _first_read(reading: Reading, names: dict[str, str]) -> dict[str, str]:
    first = "; ".join(names.get(each, each) for each in reading.first_read or ())
    return {"First read": "" if reading.first_read is None else first or "none"}


def signed_lines(reading: Reading, signature: Event[Signature]) -> list[Fact]:
    """The reader's words, and then what is coded."""
    signed = reading.signed or signature.detail
    addenda = [Fact(name=f"Addendum, {each.minute}", value=addendum_text(each)) for each in reading.addenda]
    names = {each.id: each.name for each in signed.diagnoses}
    coded = {
        "Measurements": "; ".join(each.text for each in signed.measurements),
        **_first_read(reading, names),
        "Coded as found": "; ".join(signed.found) or "nothing",
        "Coded as absent": "; ".join(names.get(name, name) for name, present in signed.answers.items() if not present),
        "Overruled refusal": overruled_notice(signed.overruled_refusals),
    }
    return facts(dict(signed_sections(signature))) + addenda + facts(coded)


def report_lines(reading: Reading, vocabulary: Vocabulary) -> list[Fact]:
    """What is on record so far."""
    if reading.signature:
        return signed_lines(reading, reading.signature)
    return facts(_first_read(reading, {name: each.name for name, each in vocabulary.diagnoses.items()}))


def signed_view(editor: ReadingEditor) -> SignedView | None:
    reading = editor.reading
    if (signature := reading.signature) is None:
        return None
    own = (readings.c.study == reading.study) & (readings.c.reader == reading.reader)
    earlier = editor.archive.database.fetch(sa.select(readings.c.id).where(own, readings.c.signed, ~readings.c.current))
    has_sr = can_reference(signed_films(editor.study, reading))
    return SignedView(by=signature.reader, when=signature.minute, has_sr=has_sr, earlier=[row.id for row in earlier])
