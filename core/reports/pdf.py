"""The signed report as a PDF."""

import io
from collections.abc import Sequence
from functools import cache
from itertools import groupby
from typing import Any
from xml.sax.saxutils import escape

import font_roboto
from reportlab.lib.pagesizes import A4
from reportlab.lib.styles import ParagraphStyle
from reportlab.pdfbase import pdfmetrics
from reportlab.pdfbase.cidfonts import UnicodeCIDFont
from reportlab.pdfbase.ttfonts import TTFont
from reportlab.platypus import Flowable, Paragraph, SimpleDocTemplate, Spacer, Table

from core.audit.details import SignedDiagnosis
from core.notices import DISCLAIMER
from core.reports.report import MODEL_CAVEAT, NOT_ASSESSED, Report

# PDF viewers supply these themselves. Each covers the characters of its encoding.
_ASIAN_FONTS = {"HeiseiKakuGo-W5": "shift_jis", "STSong-Light": "gbk", "HYGothic-Medium": "euc_kr"}
_BODY = ParagraphStyle("body", fontName="Roboto", fontSize=9.5, leading=12.5)
_SMALL = ParagraphStyle("small", _BODY, fontSize=8, leading=10)
_HEADING = ParagraphStyle(
    "heading", _BODY, fontName="RobotoBold", fontSize=11.5, spaceBefore=11, spaceAfter=4, keepWithNext=True
)
_TITLE = ParagraphStyle("title", _HEADING, fontSize=17, leading=22, spaceBefore=0)
_MARGIN = 48


@cache
def _register_fonts() -> frozenset[int]:
    """Returns the code points that Roboto can draw."""
    fonts = [TTFont(name, font_roboto.font_files[name]) for name in ("Roboto", "RobotoBold")]
    for font in (*fonts, *map(UnicodeCIDFont, _ASIAN_FONTS)):
        pdfmetrics.registerFont(font)
    return frozenset(fonts[0].face.charToGlyph)


def _font_for(character: str) -> str | None:
    if ord(character) in _register_fonts() or character.isspace():
        return ""
    return next((font for font, encoding in _ASIAN_FONTS.items() if character.encode(encoding, "ignore")), None)


def _paragraph(text: str, style: ParagraphStyle = _BODY) -> Paragraph:
    """Escaped, since ReportLab reads markup. A character that no font has is spelled out and not dropped."""
    markup = ""
    for font, characters in groupby(text, _font_for):
        run = "".join(f"[U+{ord(character):04X}]" if font is None else character for character in characters)
        markup += f'<font name="{font}">{escape(run)}</font>' if font else escape(run)
    return Paragraph(markup.replace("\n", "<br/>"), style)


def _typed(text: str) -> list[Flowable]:
    """A paragraph for each line, because ReportLab lays a paragraph out again for every page that it spans."""
    return [_paragraph(line) if line.strip() else Spacer(0, _BODY.leading) for line in text.strip().splitlines()]


def _table(rows: Sequence[Sequence[str]], shares: Sequence[float], style: ParagraphStyle = _BODY) -> Table:
    lines = [
        ("LINEBELOW", (0, 0), (-1, -1), 0.25, "#bbbbbb"),
        ("VALIGN", (0, 0), (-1, -1), "TOP"),
        ("LEFTPADDING", (0, 0), (-1, -1), 0),
    ]
    widths = [share * (A4[0] - 2 * _MARGIN - 12) for share in shares]
    return Table([[_paragraph(cell, style) for cell in row] for row in rows], widths, style=lines)


def _model_row(row: SignedDiagnosis) -> list[str]:
    model, current, threshold = ("" if p is None else f"{p:.1%}" for p in (row.model, row.current, row.threshold))
    return [row.name, model, current, threshold or NOT_ASSESSED]


def render_pdf(report: Report) -> bytes:
    _register_fonts()
    patient, signed = report.patient, report.signature
    identity = {
        "Patient": patient.patient_name.replace("^", " "),
        "Patient ID": patient.patient_id,
        "Born": patient.birth_date,
        "Study date": patient.study_date,
        "Accession": patient.accession,
        "Signed": f"by {signed.reader} on {signed.minute}",
    }
    story: list[Any] = [
        _paragraph("Chest radiograph reading", _TITLE),
        _table([row for row in identity.items() if row[1]], (0.2, 0.8)),
        _paragraph("Reader's impression", _HEADING),
        *_typed(report.impression),
    ]
    for addendum in report.addenda:
        story += [
            _paragraph(f"Addendum by {addendum.reader}, {addendum.minute}", _HEADING),
            *_typed(addendum.text["addendum"]),
        ]
    story.append(_paragraph("Reader's findings", _HEADING))
    if report.findings:
        story.append(_table(report.findings, (0.6, 0.4)))
    story += [_paragraph(remark, _SMALL) for remark in report.remarks]
    if report.signs:
        story += [_paragraph("Signs set by the reader", _HEADING), _table(report.signs, (0.6, 0.4))]
    columns = ["Diagnosis", "Model alone", "With the reader's signs", "Operating point"]
    story += [
        _paragraph("Model output", _HEADING),
        _paragraph(MODEL_CAVEAT, _SMALL),
        _table([columns, *map(_model_row, report.model_rows)], (0.36, 0.15, 0.23, 0.26), _SMALL),
        _paragraph("Record", _HEADING),
        _table(report.provenance, (0.24, 0.76), _SMALL),
    ]

    def footer(canvas: Any, document: Any) -> None:
        canvas.setFont("RobotoBold", 8)
        canvas.drawString(_MARGIN + 6, 28, f"Hilum. {DISCLAIMER}  {signed.study}, page {document.page}")

    buffer = io.BytesIO()
    margins = dict.fromkeys(["leftMargin", "rightMargin", "topMargin", "bottomMargin"], _MARGIN)
    SimpleDocTemplate(buffer, pagesize=A4, title="Hilum reading", **margins).build(story, footer, footer)
    return buffer.getvalue()
