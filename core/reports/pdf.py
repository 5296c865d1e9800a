"""The signed report as a PDF. This module words it, and `assets/report.typ` lays it out."""

import re
import unicodedata
from datetime import datetime

import typst

from core.documents import Document
from core.folders import ASSETS
from core.imaging.radiograph import Header
from core.notices import DISCLAIMER
from core.reading.signed_text import addendum_text
from core.reports.fonts import fonts, missing_font_notice
from core.reports.report import BEFORE_MEASUREMENTS, MODEL_CAVEAT, NO_RESULT, NOT_ASSESSED, Report

_TEMPLATE = ASSETS / "report.typ"
_UNPRINTABLE = re.compile(r"[\x00-\x1f\x7f-\x9f\ud800-\udfff]")
_ENDLESS_WORD = re.compile(r"(?<!\S)\S{2000,}")  # Typst fails on 64 kB without a break
_LONGEST_TAG = 200  # a name's three spellings have 64 characters each; more would leave no room under the page's head
_SEXES = {"F": "Female", "M": "Male", "O": "Other"}
_MARKED = {True: "Present", False: "Absent", None: ""}
_BOXED = ("Critical result", "Overruled refusal")


class _Line(Document):
    text: str
    rtl: bool


class _Fact(Document):
    name: str
    value: _Line


class _Part(Document):
    heading: str
    lines: list[_Line]
    boxed: bool = False


class _Appendix(Document):
    notes: list[_Line]
    rows: list[list[str]]


class _Content(Document):
    """All that the template prints. It arrives as data, so no text in it can become markup."""

    title: str
    name: _Line
    identity: list[_Fact]
    study: list[_Fact]
    addenda: list[_Part]
    sections: list[_Part]
    signed: _Line
    record: list[_Fact]
    appendix: _Appendix | None
    disclaimer: str
    notice: _Part | None = None


def _line(text: str) -> _Line:
    """A line runs in the direction of its first letter, as it does in the page's text box."""
    first = next((kind for kind in map(unicodedata.bidirectional, text) if kind in ("L", "R", "AL")), "L")
    return _Line(text=_UNPRINTABLE.sub(" ", text), rtl=first != "L")


def _part(heading: str, text: str, boxed: bool = False) -> _Part:
    lines = _ENDLESS_WORD.sub(lambda word: "\n".join(re.findall(".{1,2000}", word[0])), text.strip()).splitlines()
    return _Part(heading=heading, lines=list(map(_line, lines)), boxed=boxed)


def _facts(values: dict[str, str]) -> list[_Fact]:
    return [_Fact(name=name, value=_line(value[:_LONGEST_TAG])) for name, value in values.items() if value]


def _person(name: str) -> str:
    """A DICOM name has up to three spellings, such as in Latin letters, in kanji and in kana."""
    return " / ".join(filter(None, (" ".join(each.replace("^", " ").split()) for each in name.split("="))))


def _examined(patient: Header) -> str:
    return patient.study_date and f"{patient.study_date} {patient.time_of_day}".strip()


def _sections(report: Report) -> list[_Part]:
    """Every standard heading is printed, so that a missing section does not look like a lost one."""
    written = dict(report.sections)
    measurements = ["Measurements"] if report.measurements else []
    headings = dict.fromkeys([*BEFORE_MEASUREMENTS, *measurements, "Impression", *written])
    return [_part(heading, written.get(heading, ""), heading in _BOXED) for heading in headings]


def _appendix(report: Report) -> _Appendix:
    if not report.model_rows:
        return _Appendix(notes=[_line(NO_RESULT)], rows=[])
    rows = [["Diagnosis", "Reader's finding", "Model alone", "With the reader's signs", "Operating point"]]
    for row in report.model_rows:
        model, current, threshold = ("" if p is None else f"{p:.1%}" for p in (row.model, row.current, row.threshold))
        rows.append([row.name, _MARKED[row.finding], model, current, threshold or NOT_ASSESSED])
    signs = "; ".join(f"{name}: {state.lower()}" for name, state in report.signs)
    overruled = dict(report.sections).get("Overruled refusal", "")
    notes = [MODEL_CAVEAT, overruled, signs and f"Signs set by the reader: {signs}.", *report.remarks]
    return _Appendix(notes=[_line(note) for note in (*notes, report.model_limits) if note], rows=rows)


def _content(report: Report, appendix: bool) -> _Content:
    patient, signature = report.patient, report.signature
    age = "" if patient.age_years is None or patient.age_years < 1 else f"{int(patient.age_years)} years"
    return _Content(
        title="Radiology report" + (", with addendum" if report.addenda else ""),
        name=_line(_person(patient.patient_name)[:_LONGEST_TAG] or "No patient name in the files"),
        identity=_facts(
            {
                "Patient ID": patient.patient_id,
                "Born": patient.birth_date,
                "Examined": _examined(patient),
                "Accession": patient.accession,
                # A picture without tags can be told from others only by this.
                "File": "" if patient.patient_name or patient.patient_id else report.films[0].file_name,
            }
        ),
        study=_facts(
            {
                "Sex": _SEXES.get(patient.sex, ""),
                "Age": age,
                "ID issued by": patient.patient_id_issuer,
                "Referred by": _person(patient.referring_physician),
            }
        ),
        addenda=[
            _part(f"Addendum of {event.minute} by {event.reader}", addendum_text(event), boxed=True)
            for event in report.addenda
        ],
        sections=_sections(report),
        signed=_line(f"Electronically signed on {signature.minute} by {signature.reader}"),
        record=_facts(dict(report.provenance)),
        appendix=_appendix(report) if appendix else None,
        disclaimer=DISCLAIMER,
    )


def _owning_up(content: _Content) -> _Content:
    """With a notice at the top if the machine lacks a font for some of it."""
    if notice := missing_font_notice(content.name.text, content.model_dump_json()):
        return content.model_copy(update={"notice": _part("Missing letters", notice, boxed=True)})
    return content


def render_pdf(report: Report, appendix: bool = False) -> bytes:
    """One version of a report always gives the same bytes. `appendix` adds the model's table."""
    return typst.compile(
        _TEMPLATE,
        font_paths=fonts(),
        sys_inputs={"report": _owning_up(_content(report, appendix)).model_dump_json()},
        timestamp=int(datetime.fromisoformat(report.versions[-1].time).timestamp()),
    )
