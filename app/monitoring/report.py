"""One period as a single HTML file, for a governance meeting. It holds counts only, and asks no host for anything."""

from collections.abc import Iterable, Iterator
from html import escape
from string import Template

from plotly.offline import get_plotlyjs

from app.monitoring import headlines
from app.monitoring.sections import DRIFT, SECTIONS, Section, Shown, Table
from core.audit.details import Action, ReportExport
from core.audit.events import Entry
from core.audit.log import AuditLog
from core.catalogue import Catalogue
from core.folders import ASSETS
from core.monitoring.ledger import tally_all
from core.monitoring.period import Selection, overview
from core.notices import DISCLAIMER


def _cells(tag: str, cells: Iterable[object]) -> str:
    return "<tr>" + "".join(f"<{tag}>{escape(str(cell))}</{tag}>" for cell in cells) + "</tr>"


def _table(table: Table, shown: Shown) -> str:
    rows = "".join(_cells("td", row) for row in table.rows(shown))
    body = f"<table id='{table.id}'><thead>{_cells('th', table.columns)}</thead><tbody>{rows}</tbody></table>"
    return f"<h3>{escape(table.title)}</h3>{body if rows else '<p>Nothing to count.</p>'}"


def _section(section: Section, shown: Shown) -> Iterator[str]:
    yield f"<h2>{escape(section.title)}</h2><p class='note'>{escape(section.note)}</p>"
    for chart in section.charts:
        figure = chart.draw(shown).update_layout(font_color="#1c232c", width=700)
        options = {"displayModeBar": False}
        yield f"<figure>{figure.to_html(options, include_plotlyjs=False, full_html=False, div_id=chart.id)}</figure>"
    yield from (_table(table, shown) for table in section.tables)


def governance_report(log: AuditLog, reader: str, selection: Selection, catalogue: Catalogue, reads: bool) -> str:
    """The export is logged, and the report names that event. `reads` says that `reader` can also read studies."""
    record = log.append(Entry(reader, Action.EXPORT_MONITORING, detail=ReportExport(format="html")))
    tally_all(log)
    shown = Shown(overview(log, selection, reader if reads else None), catalogue)
    sections = [DRIFT, *(section for section in SECTIONS if section is not DRIFT)]
    texts = {
        "scope": headlines.scope(shown.overview, shown.diagnoses),
        "verdict": "warning" if headlines.has_warning(shown.overview.drift) else "",
        "headline": headlines.drift_headline(shown.overview.drift),
        "summary": f"{headlines.summary(shown.overview)} {headlines.baseline(shown.overview.drift)}",
        "disclaimer": DISCLAIMER,
        "origin": f"Exported by {reader} on {record['time'][:10]}, as event {record['seq']:,} of log {log.id}.",
    }
    return Template((ASSETS / "governance.html").read_text(encoding="utf-8")).substitute(
        {name: escape(text) for name, text in texts.items()},
        plotly=get_plotlyjs(),
        sections="".join(part for section in sections for part in _section(section, shown)),
    )
