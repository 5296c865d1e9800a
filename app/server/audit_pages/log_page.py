"""The audit log: filter and page it, follow one reading, reveal a step's text, verify and export."""

import json
import re
from collections.abc import Callable
from contextlib import suppress
from datetime import date
from functools import partial
from typing import Any
from urllib.parse import parse_qsl, urlencode

import gradio as gr
from gradio.events import Dependency
from pydantic import ValidationError

from app.monitoring.figures import signs_chart
from app.monitoring.sections import diagnosis_names, sign_names
from app.server.audit_pages.frame import AuditorPage, Updates, script, text_table
from app.server.commands.registry import Caller
from core.audit.details import Action, LogView
from core.audit.events import Entry, Filter, Record
from core.audit.formats import Format
from core.audit.log import PAGE_SIZE, AuditLog
from core.audit.patients import looks_at, resolved
from core.audit.reveal import find_record, reveal_text
from core.audit.summary import summarise
from core.audit.verify import verify_log
from core.documents import Document
from core.errors import Damaged, HilumError
from core.monitoring.ledger import WHILE_ONE_WAITS, tally_all
from core.monitoring.period import choices, period_tally

_COLUMNS = {
    "No.": "7%",
    "Time (UTC)": "15%",
    "Reader": "10%",
    "Action": "12%",
    "Study": "16%",
    "What happened": "35%",
    "Text": "5%",
}
_EXPORTS = {Format.CSV: "CSV", Format.JSONL: "JSON Lines", Format.FHIR: "FHIR"}
_ANY = "Any"
_FIELDS = ("reader", "study", "reading", "action", "since", "until")
_NO_PATIENT = "**No study has that pseudonym, patient id or accession number.** An erased study has none."
_LOOKS = {
    Action.OPEN: "opened a study",
    Action.VIEW_PRIOR: "opened one as a prior",
    Action.FETCH_AHEAD: "had films fetched ahead, unseen",
    Action.EXPORT_REPORT: "exported a report",
}


class Listing(Document):
    """What the table shows. A reading's timeline runs forwards, and any other list backwards."""

    where: Filter = Filter()
    starts: list[int] = []  # the last event of each page before this one
    last: int = 0


def _day(text: str) -> date | None:
    with suppress(ValueError):
        return date.fromisoformat(text) if text else None
    raise HilumError(f"{text[:30]} is not a date. Write it as year-month-day, such as 2025-03-31.")


def _filter(caller: Caller, *fields: str | None) -> Filter:
    reader, study, reading, action, since, until = ((field or "").strip() for field in fields)
    days = {"since": _day(since), "until": _day(until)}
    where = Filter.model_validate(
        {"reader": reader, "study": study, "reading": reading, "action": "" if action == _ANY else action, **days}
    )
    if where.since and where.until and where.since > where.until:
        raise HilumError("The period ends before it begins.")
    return resolved(caller.room.log, where)


def _event_number(text: str) -> int:
    if not re.fullmatch("[0-9]{1,18}", text.strip()):
        raise HilumError("Click a row of the table, or type an event's number.")
    return int(text)


def _rows(caller: Caller, records: list[Record]) -> list[list[Any]]:
    catalogue = caller.room.model.catalogue
    signs, diagnoses = sign_names(catalogue), diagnosis_names(catalogue)
    return [
        [
            record["seq"],
            record["time"][:19].replace("T", " "),
            *(record[name] for name in ("reader", "action", "study")),
            summarise(record, signs, diagnoses),
            "yes" if record["private"] else "",
        ]
        for record in records
    ]


def _looks(log: AuditLog, studies: list[str]) -> str:
    lines = [
        f"{look.reader} {_LOOKS[Action(look.action)]} (times: {look.times:,}, last: {look.last[:16].replace('T', ' ')})"
        for look in (looks_at(log, studies) if studies else [])
    ]
    return "\n".join([*(lines or ["Nobody."]), f"Studies found: {len(studies):,}."])


def _export_address(format: Format, caller: Caller, identified: bool, *fields: str) -> str:
    query = {"where": _filter(caller, *fields).model_dump_json(), "identified": identified, "reader": caller.name}
    return f"/hilum/export/{format}?{urlencode(query)}"


class LogPage(AuditorPage):
    name, title = "audit", "audit log"

    def lay_out(self) -> None:
        box = partial(
            gr.Textbox,
            max_lines=1,
            max_length=200,
            min_width=110,
            html_attributes=gr.InputHTMLAttributes(autocomplete="off", spellcheck=False),
        )
        with gr.Row(elem_classes="filters"):
            self.fields = [
                box(label="Reader", elem_id="filter-reader"),
                box(label="Study, patient id or accession no.", min_width=220, max_length=4000, elem_id="filter-study"),
                box(label="Reading", elem_id="filter-reading"),
                gr.Dropdown([_ANY, *sorted(map(str, Action))], label="Action", min_width=110, elem_id="filter-action"),
                box(label="From (UTC day)", placeholder="YYYY-MM-DD", elem_id="filter-since"),
                box(label="To (UTC day)", placeholder="YYYY-MM-DD", elem_id="filter-until"),
            ]
            self.apply = gr.Button("Filter", variant="primary", scale=0, min_width=80, elem_id="apply")
            self.clear = gr.Button("Clear", scale=0, min_width=80, elem_id="clear")
        self.listing = gr.Textbox(Listing().model_dump_json(), visible=False)
        with gr.Row():
            with gr.Column(scale=5, min_width=640, variant="panel"):
                with gr.Row(elem_classes="heading"):
                    self.heading = gr.Markdown(elem_id="log-title")
                    self.back = gr.Button("Newer", interactive=False, scale=0, min_width=80, elem_id="page-back")
                    self.onward = gr.Button("Older", interactive=False, scale=0, min_width=80, elem_id="page-on")
                self.table = text_table(
                    "events", list(_COLUMNS), column_widths=list(_COLUMNS.values()), max_height=2000
                )
            with gr.Column(scale=2, min_width=320):
                self._lay_out_side()

    def _lay_out_side(self) -> None:
        self.looks = gr.Textbox(
            label="Who has opened this patient's studies",
            visible=False,
            interactive=False,
            lines=2,
            max_lines=12,
            elem_id="looks",
        )
        with gr.Column(variant="panel"):
            with gr.Row(elem_classes="filters"):
                self.number = gr.Textbox(
                    label="Event", placeholder="Click a row", max_lines=1, min_width=80, elem_id="event-number"
                )
                self.follow = gr.Button("Timeline", scale=0, min_width=80, elem_id="timeline")
                self.reveal = gr.Button("Reveal text", scale=0, min_width=100, elem_id="reveal")
            self.text = gr.Textbox(
                label="Its reason or text",
                placeholder="Revealing it is logged.",
                interactive=False,
                lines=2,
                max_lines=10,
                elem_id="revealed",
            )
            self.revealed = gr.Textbox(visible=False)  # an event's number and its text
        with gr.Column(variant="panel"):
            gr.Markdown("**Export what the filter selects**")
            with gr.Row():
                self.exports = {
                    format: gr.Button(label, min_width=70, elem_id=f"export-{format}")
                    for format, label in _EXPORTS.items()
                }
            self.identified = gr.Checkbox(
                label="Include patient ids, UIDs and free text. This is logged.", container=False, elem_id="identified"
            )
        with gr.Column(variant="panel"):
            self.verify = gr.Button("Verify the chain", elem_id="verify")
            self.integrity = gr.Textbox(
                label="Integrity", container=False, visible=False, interactive=False, max_lines=8, elem_id="verified"
            )
        self.chart = gr.Plot(show_label=False, elem_id="overruled")

    def wire(self, opened: Callable[..., Dependency]) -> Dependency:
        listed = [self.address, self.listing, self.heading, self.table, self.back, self.onward, self.looks]
        picked = [self.number, self.revealed, self.text]
        typed = [field.submit for field in self.fields if isinstance(field, gr.Textbox)]
        self.on(
            partial(gr.on, [self.apply.click, *typed]), self._apply, self.fields, listed, trigger_mode="always_last"
        )
        self.on(self.clear.click, self._clear, [], [*listed, *self.fields, *picked])
        self.on(self.onward.click, self._page_on, [self.listing], listed)
        self.on(self.back.click, self._page_back, [self.listing], listed)
        self.on(self.follow.click, self._timeline, [self.number], [*listed, *self.fields])
        # The browser fills in the number and matches the text to it, so neither can lag behind a click.
        revealed = self.on(self.reveal.click, self._reveal, [self.number], [self.revealed])
        for changed in (revealed.then, self.number.change):
            changed(None, [self.number, self.revealed], self.text, js=script("textOf"))
        self.verify.click(
            None, None, self.integrity, js="() => ({ __type__: 'update', value: 'Verifying…', visible: true })"
        )
        self.on(self.verify.click, self._verify, [], [self.integrity])
        for format, button in self.exports.items():
            chosen = [self.identified, *self.fields]
            self.on_download(button, partial(_export_address, format), chosen, afterwards={self.identified: False})
        self.on(opened, self._draw_signs, [], [self.chart])
        return self.on(opened, self._follow_link, [self.address], [*listed, *self.fields])

    def _show(self, caller: Caller, where: Filter, starts: list[int]) -> Updates:
        log, start, forwards = caller.room.log, next(reversed(starts), None), bool(where.reading)
        kept = log.safe_to_keep(where.chosen)
        detail = LogView(filtered=sorted(where.chosen), below=None if forwards else start)
        if where.patient is not None:
            detail = detail.model_copy(update={"found": where.patient})
        log.append(Entry(caller.name, Action.VIEW_LOG, detail=detail, private=kept))
        records = log.page_after(where, start or 0) if forwards else log.page(where, start)
        last = records[-1]["seq"] if records else 0
        more = len(records) == PAGE_SIZE and (log.page_after(where, last) if forwards else log.page(where, last))
        heading = "Timeline of this reading, oldest first" if forwards else "Events, newest first"
        nothing = _NO_PATIENT if where.patient == [] else "**No event matches**"
        return {
            self.address: urlencode(kept | ({"study": " ".join(where.patient)} if where.patient else {})),
            self.looks: gr.update(value=_looks(log, where.patient or []), visible=bool(where.patient)),
            self.listing: Listing(where=where, starts=starts, last=last).model_dump_json(),
            self.heading: f"**{heading}**, page {len(starts) + 1}" if records else nothing,
            self.table: _rows(caller, records),
            self.back: gr.update(value="Earlier" if forwards else "Newer", interactive=bool(starts)),
            self.onward: gr.update(value="Later" if forwards else "Older", interactive=bool(more)),
        }

    def _refilled(self, **values: str) -> Updates:
        blank = {name: _ANY if name == "action" else "" for name in _FIELDS}
        return {field: values.get(name, blank[name]) for field, name in zip(self.fields, _FIELDS, strict=True)}

    def _follow_link(self, caller: Caller, address: str) -> Updates:
        linked = {name: value for name, value in parse_qsl(address) if name in _FIELDS}
        try:
            where = _filter(caller, *map(linked.get, _FIELDS))
        except (ValidationError, HilumError):  # a link that was cut
            where, linked = Filter(), {}
        return self._show(caller, where, []) | self._refilled(**linked)

    def _apply(self, caller: Caller, *fields: str) -> Updates:
        return self._show(caller, _filter(caller, *fields), [])

    def _clear(self, caller: Caller) -> Updates:
        return self._show(caller, Filter(), []) | self._refilled() | {self.number: "", self.revealed: "", self.text: ""}

    def _page_on(self, caller: Caller, shown: str) -> Updates:
        listing = Listing.model_validate_json(shown)
        return self._show(caller, listing.where, [*listing.starts, listing.last])

    def _page_back(self, caller: Caller, shown: str) -> Updates:
        listing = Listing.model_validate_json(shown)
        return self._show(caller, listing.where, listing.starts[:-1])

    def _timeline(self, caller: Caller, number: str) -> Updates:
        record = find_record(caller.room.log, _event_number(number))
        if not record["reading"]:
            raise HilumError(f"Event {record['seq']} is not a step of a reading.")
        return self._show(caller, Filter(reading=record["reading"]), []) | self._refilled(reading=record["reading"])

    def _reveal(self, caller: Caller, number: str) -> Updates:
        texts = reveal_text(caller.room.log, caller.name, _event_number(number))
        lines = [f"{name.replace('_', ' ').capitalize()}: {text}" for name, text in texts.items()]
        return {self.revealed: json.dumps([number, "\n".join(lines)])}

    def _verify(self, caller: Caller) -> Updates:
        log = caller.room.log
        try:
            checkpoint = log.checkpoint()
            count = verify_log(log, checkpoint)
            told = f"✓ {count:,} events verified. Keep this checkpoint elsewhere: {checkpoint.model_dump_json()}"
        except Damaged as error:
            told = f"✕ {error}"
        return {self.integrity: gr.update(value=told, visible=True)}

    def _draw_signs(self, caller: Caller) -> Updates:
        log = caller.room.log
        tally_all(log, WHILE_ONE_WAITS)
        tally = period_tally(log, choices(log).period())
        return {
            self.chart: signs_chart(
                "Signs corrected in the latest year", tally, sign_names(caller.room.model.catalogue)
            )
        }
