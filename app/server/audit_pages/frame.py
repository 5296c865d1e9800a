"""What both pages share: the reading room's look, its top bar and lock, and the check of who is asking.

A page keeps its state in the browser's components, never on the server, so any server can answer any click.
"""

import json
from collections.abc import Callable, Sequence
from string import Template
from typing import Any

import gradio as gr
from fastapi import FastAPI
from gradio.components import Component
from gradio.events import Dependency
from pydantic import ValidationError

from app.server.commands.registry import Caller
from app.server.gradio_app import mount, new_blocks
from app.server.site import Site
from core.access.accounts import Role
from core.errors import HilumError, explain_invalid
from core.failures import log_failure
from core.folders import ASSETS
from core.notices import DISCLAIMER

Updates = dict[Component, Any]
_SCRIPT = "import('/hilum/web/shell/auditor.js')"
_STYLES = "".join(f'<link rel="stylesheet" href="/hilum/web/shell/{name}.css">' for name in ("page", "auditor"))
_LINKS = {"reading": ("/", "Reading"), "audit": ("/audit/", "Audit"), "monitoring": ("/monitoring/", "Monitoring")}
_COLOURS = {
    "var(--bg)": ["body_background_fill", "background_fill_primary"],
    "var(--panel)": [
        "background_fill_secondary",
        "block_background_fill",
        "panel_background_fill",
        "table_even_background_fill",
        "table_odd_background_fill",
    ],
    "var(--raised)": [
        "input_background_fill",
        "button_secondary_background_fill",
        "checkbox_background_color",
        "error_background_fill",
    ],
    "var(--hover)": ["button_secondary_background_fill_hover", "table_row_focus", "color_accent_soft"],
    "var(--line)": [
        "border_color_primary",
        "input_border_color",
        "table_border_color",
        "button_secondary_border_color",
    ],
    "var(--text)": ["body_text_color", "button_secondary_text_color", "table_text_color"],
    "var(--dim)": [
        "body_text_color_subdued",
        "block_title_text_color",
        "block_label_text_color",
        "input_placeholder_color",
        "checkbox_border_color",
    ],
    "var(--model)": ["border_color_accent", "input_border_color_focus"],
    "#2273ba": ["button_primary_background_fill_hover"],
    "#1c68ab": ["button_primary_background_fill", "button_primary_border_color"],
}


def _theme() -> gr.themes.Base:
    """Dark whatever the system prefers, as a reading room is."""
    colours = {name + mode: colour for colour, names in _COLOURS.items() for name in names for mode in ("", "_dark")}
    base = gr.themes.Base(
        font=["Plex", "system-ui"], font_mono=["Plex", "system-ui"], text_size="sm", spacing_size="sm", radius_size="sm"
    )
    return base.set(
        color_accent="var(--model)",
        block_padding="6px 8px",
        input_padding="4px 8px",
        layout_gap="8px",
        block_border_width="0",
        input_border_width="1px",
        button_border_width="1px",
        **colours,
    )


def _in_words(error: Exception) -> str:
    """Gradio would print an unexpected error's text, and shows none of its own without the queue."""
    if isinstance(error, ValidationError):
        error = explain_invalid("That is not valid", error)
    if isinstance(error, HilumError):
        return str(error)
    log_failure(error)
    return "Hilum met an internal error. The server's output says where."


def script(function: str) -> str:
    """A call of a function of auditor.js, for an event's `js`."""
    return f"(...values) => {_SCRIPT}.then((page) => page.{function}(...values))"


def _top_bar(current: str) -> str:
    links = "".join(
        f'<a id="tab-{name}" href="{path}"{" aria-current=page" if name == current else ""}>{label}</a>'
        for name, (path, label) in _LINKS.items()
    )
    markup = Template((ASSETS / "top-bar.html").read_text(encoding="utf-8"))
    return markup.substitute(links=links, disclaimer=DISCLAIMER)


class AuditorPage:
    """A subclass lays out its components, and wires them with `on`."""

    name: str
    title: str

    def __init__(self, served: Site) -> None:
        self.served = served
        with new_blocks(f"Hilum: {self.title}") as self.blocks:
            gr.HTML(
                _top_bar(self.name),
                js_on_load="document.body.classList.add('dark');",
                apply_default_css=False,
                head=_STYLES,
                elem_id="top-bar",
            )
            self._shown = gr.Textbox(visible=False)
            login = gr.Textbox(visible=False)
            greeted = self.blocks.load(self._greet, None, [self._shown, login], queue=False, api_visibility="private")
            greeted.success(None, login, js=script("start"))
            # The part of the page's address after #, which keeps its choices over a reload, a link or a login.
            self.address = gr.Textbox(visible=False)
            with gr.Column(elem_id="content"):
                self.lay_out()
            addressed = greeted.success(None, None, self.address, js=script("address"))
            self.wire(addressed.then).then(None, js="() => { document.body.dataset.ready = 'true'; }")

    def app(self) -> FastAPI:
        return mount(FastAPI(openapi_url=None), self.blocks, _theme())

    def lay_out(self) -> None:
        raise NotImplementedError

    def wire(self, opened: Callable[..., Dependency]) -> Dependency:
        """Gives the event that fills the page."""
        raise NotImplementedError

    def _greet(self, request: gr.Request) -> tuple[str, str]:
        caller = Caller.of(self.served, request.state)
        idle_seconds = None if caller.logins.token else caller.logins.idle_seconds
        return caller.name, json.dumps({"name": caller.name, "reads": caller.reads, "idleSeconds": idle_seconds})

    def on(
        self,
        trigger: Callable[..., Dependency],
        handler: Callable[..., Updates],
        inputs: Sequence[Component],
        outputs: Sequence[Component],
        **options: Any,
    ) -> Dependency:
        """The handler gets the caller, and then the inputs."""

        problem = gr.Textbox(visible=False)

        def answer(request: gr.Request, shown: str, *values: Any) -> Any:
            try:
                caller = Caller.of(self.served, request.state).admit(shown, Role.AUDITOR, deliberate=True)
                return handler(caller, *values) | {problem: ""}
            except Exception as error:
                return {problem: _in_words(error)}

        settings = {"api_name": handler.__name__.strip("_"), "api_visibility": "private", "show_progress": "hidden"}
        asked = trigger(answer, [self._shown, *inputs], [*outputs, problem], queue=False, **settings | options)
        asked.failure(None, js=script("unanswered"))
        if self.address in outputs:
            asked.success(None, self.address, js=script("listed"))
        return asked.success(None, problem, js=script("answered"))

    def on_download(
        self, button: gr.Button, address: Callable[..., str], inputs: Sequence[Component], afterwards: Updates
    ) -> None:
        """Gradio's downloads pass through its cache. Here a handler checks the choices, and a link streams the file."""
        link = gr.Textbox(visible=False)

        def prepare_download(caller: Caller, *values: Any) -> Updates:
            return {link: address(caller, *values)} | afterwards

        self.on(button.click, prepare_download, inputs, [link, *afterwards]).then(None, link, link, js=script("save"))


def text_table(id: str, columns: list[str], **options: Any) -> gr.Dataframe:
    """Its cells are never read as markup."""
    return gr.Dataframe(
        [],
        headers=columns,
        datatype="str",
        type="array",
        interactive=False,
        wrap=True,
        buttons=[],
        latex_delimiters=[],
        elem_id=id,
        **options,
    )
