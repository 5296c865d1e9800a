"""Monitoring: is the model working here?"""

from collections.abc import Callable
from contextlib import suppress
from functools import partial
from urllib.parse import parse_qsl, urlencode

import gradio as gr
from gradio.components import Component
from gradio.events import Dependency
from pydantic import ValidationError

from app.monitoring import headlines
from app.monitoring.sections import DRIFT, SECTIONS, Section, Shown, diagnosis_names
from app.server.audit_pages.frame import AuditorPage, Updates, text_table
from app.server.commands.registry import Caller
from core.audit.details import Action
from core.audit.events import Entry
from core.errors import HilumError
from core.monitoring.ledger import WHILE_ONE_WAITS, tally_all
from core.monitoring.period import Selection, choices, overview

_FIELDS = {"since": "From (UTC month)", "until": "To", "model": "Model", "scanner": "Scanner", "diagnosis": "Diagnosis"}


def _selection(*values: str | None) -> Selection:
    return Selection.model_validate({name: value or "" for name, value in zip(_FIELDS, values, strict=True)})


def _report_address(caller: Caller, *values: str) -> str:
    return f"/hilum/governance?{urlencode({'selection': _selection(*values).model_dump_json(), 'reader': caller.name})}"


class MonitoringPage(AuditorPage):
    name = title = "monitoring"

    def lay_out(self) -> None:
        with gr.Row(elem_classes="filters"):
            # Gradio would check a value against choices that only the server which sent them knows.
            self.fields = [
                gr.Dropdown(
                    label=label, allow_custom_value=True, min_width=130, interactive=True, elem_id=f"choose-{name}"
                )
                for name, label in _FIELDS.items()
            ]
            self.refresh = gr.Button("Refresh", scale=0, min_width=80, elem_id="refresh")
            self.report = gr.Button("Export report", variant="primary", scale=0, min_width=120, elem_id="export-report")
        with gr.Column(variant="panel"):
            self.headline = gr.Markdown(elem_id="headline")
            self.summary = gr.Markdown(elem_id="summary")
        self.panels: dict[Component, Callable[[Shown], object]] = {}
        with gr.Tabs():
            for section in SECTIONS:
                with gr.Tab(section.title, elem_id=f"section-{section.id}"):
                    self._lay_out_section(section)

    def _lay_out_section(self, section: Section) -> None:
        gr.Markdown(section.note, elem_classes="note")
        with gr.Row():
            for chart in section.charts:
                self.panels[gr.Plot(show_label=False, min_width=400, elem_id=chart.id)] = chart.draw
        for table in section.tables:
            self.panels[text_table(table.id, table.columns, label=table.title, max_height=640)] = table.rows
        if section is DRIFT:
            self.baseline = gr.Markdown(elem_id="baseline", elem_classes="note")
            with gr.Row(elem_classes="heading"):
                self.understood = gr.Checkbox(
                    label="The change is understood: make the studies from now on the baseline. This is logged.",
                    container=False,
                    elem_id="understood",
                )
                self.rebase = gr.Button("Begin a new baseline", scale=0, min_width=170, elem_id="new-baseline")

    def wire(self, opened: Callable[..., Dependency]) -> Dependency:
        drawn = [self.address, self.headline, self.summary, self.baseline, *self.panels]
        chosen = partial(gr.on, [field.input for field in self.fields])
        self.on(chosen, self._choose, self.fields, drawn, trigger_mode="always_last")
        self.on(self.refresh.click, self._open, self.fields, [*drawn, *self.fields])
        self.on(self.rebase.click, self._rebase, [self.understood], [*drawn, *self.fields, self.understood])
        self.on_download(self.report, _report_address, self.fields, afterwards={})
        return self.on(opened, self._follow_link, [self.address], [*drawn, *self.fields])

    def _follow_link(self, caller: Caller, address: str) -> Updates:
        linked = dict(parse_qsl(address))
        with suppress(ValidationError, HilumError):  # a link from another site's log, or one that was cut
            return self._open(caller, *map(linked.get, _FIELDS))
        return self._open(caller)

    def _open(self, caller: Caller, *values: str | None) -> Updates:
        log = caller.room.log
        log.append(Entry(caller.name, Action.VIEW_MONITORING))
        tally_all(log, WHILE_ONE_WAITS)
        found = choices(log)
        selection = _selection(*values) if any(values) else found.period()
        offers = [
            found.months[::-1],
            found.months[::-1],
            [("All models", ""), *((model[:12], model) for model in found.models)],
            [("All scanners", ""), *((scanner, scanner) for scanner in found.scanners)],
            [(name, id) for id, name in diagnosis_names(caller.room.model.catalogue).items()],
        ]
        return self._draw(caller, selection) | {
            field: gr.update(choices=offer, value=getattr(selection, name))
            for field, name, offer in zip(self.fields, _FIELDS, offers, strict=True)
        }

    def _choose(self, caller: Caller, *values: str) -> Updates:
        return self._draw(caller, _selection(*values))

    def _rebase(self, caller: Caller, understood: bool) -> Updates:
        if not understood:
            raise HilumError("Tick the box first. A new baseline ends the present warnings.")
        caller.room.log.append(Entry(caller.name, Action.SET_BASELINE))
        return self._open(caller) | {self.understood: False}

    def _draw(self, caller: Caller, selection: Selection) -> Updates:
        log, found = caller.room.log, choices(caller.room.log)
        for name, known in (("model", found.models), ("scanner", found.scanners)):
            if getattr(selection, name) not in ("", *known):
                raise HilumError(f"There is no such {name}. Choose one from the list.")
        shown = Shown(overview(log, selection, caller.name if caller.reads else None), caller.room.model.catalogue)
        drift = shown.overview.drift
        return {
            self.address: "" if selection == found.period() else urlencode(selection.model_dump(exclude_defaults=True)),
            self.headline: gr.update(
                value=f"**{headlines.drift_headline(drift)}**",
                elem_classes=["alarm"] if headlines.has_warning(drift) else [],
            ),
            self.summary: headlines.summary(shown.overview),
            self.baseline: headlines.baseline(drift),
            **{panel: draw(shown) for panel, draw in self.panels.items()},
        }
