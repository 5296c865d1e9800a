"""The report as it stands: its sections' drafts, what to check before signing, and what was signed."""

import sqlalchemy as sa

from core.audit.details import Signature
from core.audit.events import Event
from core.documents import Document
from core.inference.conflicts import finding_conflicts, sign_conflicts
from core.model.model import Model
from core.reading.drafts import Drafts
from core.reading.editor import ReadingEditor
from core.reading.prediction import unedited_flags
from core.reading.signed_text import Section, overruled_notice, signed_sections
from core.reading.state import Reading
from core.reports.report import can_reference, signed_films, signed_findings, signed_signs
from core.store.schema import readings


class Fact(Document):
    name: str
    value: str


class SectionView(Document):
    revision: int
    text: str  # the reader's, or Hilum's until the reader types
    typed: bool
    drafted: str  # Hilum's
    outdated: bool  # typed before the reading last changed


class SignedView(Document):
    by: str
    when: str
    has_sr: bool
    earlier: list[str]  # this reader's other signed readings of the study


def facts(named: dict[str, str]) -> list[Fact]:
    return [Fact(name=name, value=value) for name, value in named.items() if value]


def section_views(editor: ReadingEditor, drafts: Drafts) -> dict[Section, SectionView]:
    views = {}
    for section, drafted in editor.drafted().items():
        stored = drafts[section]
        views[section] = SectionView(
            revision=stored.revision,
            text=stored.text if stored.typed else drafted,
            typed=stored.typed,
            drafted=drafted,
            outdated=stored.typed and drafted not in (stored.basis or "", stored.text),
        )
    return views


def cautions(model: Model, reading: Reading, sections: dict[Section, SectionView]) -> list[str]:
    """Nothing here stops a signature."""
    names, flags = {each.id: each.name for each in model.catalogue.diagnoses}, unedited_flags(model, reading)
    unanswered = "; ".join(names[name] for name in flags if name not in reading.findings)
    swept = "; ".join(f"{names[name]} ({flag})" for name, flag in flags.items()) if reading.normal else ""
    return [
        *sign_conflicts(model, reading.edits),
        *finding_conflicts(model, reading.edits, reading.findings),
        *(f"You have changed the reading since you typed the {name}." for name in sections if sections[name].outdated),
        *[f"The model flagged what you have not decided: {unanswered}."] * bool(unanswered),
        *[f"You call this study normal. The model flagged: {swept}."] * bool(swept),
    ]


def _decisions(first_read: list[str] | None, names: dict[str, str], decided: list[tuple[str, str]]) -> dict[str, str]:
    first = "; ".join(names.get(each, each) for each in first_read or ())
    return {
        "First read": "" if first_read is None else first or "none",
        "Marked present": "; ".join(name for name, state in decided if state == "Present") or "nothing",
        "Marked absent": "; ".join(name for name, state in decided if state == "Absent"),
    }


def signed_lines(reading: Reading, signature: Event[Signature]) -> list[Fact]:
    """The reader's words, and then what they had marked."""
    signed = signature.detail
    addenda = [Fact(name=f"Addendum, {event.minute}", value=event.text["addendum"]) for event in reading.addenda]
    marked = {
        **_decisions(reading.first_read, {each.id: each.name for each in signed.diagnoses}, signed_findings(signed)),
        "Signs set": "; ".join(f"{name}: {state.lower()}" for name, state in signed_signs(signed)),
        "Overruled refusal": overruled_notice(signed.overruled_refusals),
    }
    return facts(dict(signed_sections(signature))) + addenda + facts(marked)


def report_lines(reading: Reading, model: Model | None) -> list[Fact]:
    """What the report says so far."""
    if reading.signature:
        return signed_lines(reading, reading.signature)
    names = {each.id: each.name for each in model.catalogue.diagnoses} if model else {}
    decided = [(names.get(each, each), "Present" if found else "Absent") for each, found in reading.findings.items()]
    return facts(_decisions(reading.first_read, names, decided))


def signed_view(editor: ReadingEditor) -> SignedView | None:
    reading = editor.reading
    if (signature := reading.signature) is None:
        return None
    own = (readings.c.study == reading.study) & (readings.c.reader == reading.reader)
    earlier = editor.archive.database.fetch(sa.select(readings.c.id).where(own, readings.c.signed, ~readings.c.current))
    has_sr = can_reference(signed_films(editor.study, reading))
    return SignedView(by=signature.reader, when=signature.minute, has_sr=has_sr, earlier=[row.id for row in earlier])
