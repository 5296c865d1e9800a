"""The reading room. One `gr.HTML` that posts its commands answers a click far sooner than wired components."""

from functools import partial

import gradio as gr
from fastapi import FastAPI, Request
from starlette.concurrency import run_in_threadpool
from starlette.responses import JSONResponse, Response
from starlette.staticfiles import StaticFiles

from app.server.audit_pages.routes import add_audit_pages
from app.server.commands import answer
from app.server.commands.registry import Caller, Failure
from app.server.gradio_app import mount, new_blocks
from app.server.guard import read_body
from app.server.site import Site
from app.server.transfers import transfer_routes
from core.errors import HilumError, Unavailable
from core.failures import log_failure
from core.folders import ASSETS

_WEB = ASSETS / "web"
_MAX_COMMAND_BYTES = 16 * 2**20


def _markup() -> str:
    """A component may keep its templates in a file of its own."""
    parts = {path.stem: path.read_text(encoding="utf-8") for path in sorted(_WEB.glob("*/*.html"))}
    del parts["login"]
    page = parts.pop("page").replace("<!-- worklist -->", parts.pop("worklist"))
    return page.replace("<!-- components -->", "".join(parts.values()))


async def _answer_command(served: Site, request: Request) -> Response:
    """The one route of every command, also of the beacon that a closing tab sends."""
    if (message := await read_body(request, _MAX_COMMAND_BYTES)) is None:
        raise HilumError("That is too long.")
    reply = await run_in_threadpool(answer, Caller.of(served, request.state), message)
    return Response(reply, media_type="application/json")


def build_app(served: Site) -> FastAPI:
    app = FastAPI(openapi_url=None)
    app.add_route("/hilum/command", partial(_answer_command, served), ["POST"])
    app.include_router(transfer_routes(served))

    @app.exception_handler(HilumError)
    def refuse(_request: Request, error: HilumError) -> Response:
        if isinstance(error, Unavailable):
            log_failure(error)
        return JSONResponse(Failure.of(error).model_dump(), 400)

    app.mount("/hilum/web", StaticFiles(directory=_WEB))
    add_audit_pages(app, served)

    with new_blocks("Hilum") as blocks:
        gr.HTML(
            _markup(),
            js_on_load="import('/hilum/web/shell/main.js').then((page) => page.start(element));",
            apply_default_css=False,
            head='<link rel="stylesheet" href="/hilum/web/shell/page.css">',
        )
    # The default theme fetches its fonts from Google.
    return mount(app, blocks, gr.themes.Base(font=["system-ui"], font_mono=["monospace"]))
