"""The reading room. One `gr.HTML` with a server function answers a click far sooner than wired components."""

import gradio as gr
from fastapi import FastAPI, Request
from starlette.responses import JSONResponse, Response
from starlette.staticfiles import StaticFiles

from app.server.audit_pages.routes import add_audit_pages
from app.server.commands.registry import Failure
from app.server.gradio_app import command_function, mount, new_blocks
from app.server.site import Site
from app.server.transfers import transfer_routes
from core.errors import HilumError
from core.folders import ASSETS

_WEB = ASSETS / "web"


def _markup() -> str:
    """A component may keep its templates in a file of its own."""
    parts = {path.stem: path.read_text(encoding="utf-8") for path in sorted(_WEB.glob("*/*.html"))}
    del parts["login"]
    page = parts.pop("page").replace("<!-- worklist -->", parts.pop("worklist"))
    return page.replace("<!-- components -->", "".join(parts.values()))


def build_app(served: Site) -> FastAPI:
    app = FastAPI(openapi_url=None)
    app.include_router(transfer_routes(served))

    @app.exception_handler(HilumError)
    def refuse(_request: Request, error: HilumError) -> Response:
        return JSONResponse(Failure.of(error).model_dump(), 400)

    app.mount("/hilum/web", StaticFiles(directory=_WEB))
    add_audit_pages(app, served)

    with new_blocks("Hilum") as blocks:
        gr.HTML(
            _markup(),
            js_on_load="import('/hilum/web/shell/main.js').then((page) => page.start(element, server));",
            server_functions=[command_function(served)],
            apply_default_css=False,
            head='<link rel="stylesheet" href="/hilum/web/shell/page.css">',
        )
    # The default theme fetches its fonts from Google.
    return mount(app, blocks, gr.themes.Base(font=["system-ui"], font_mono=["monospace"]))
