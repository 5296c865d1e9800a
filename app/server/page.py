"""The Gradio page. One `gr.HTML` with a server function answers a click ten times sooner than wired components."""

from importlib.resources import files

import gradio as gr
from fastapi import FastAPI, Request
from gradio.context import Context
from starlette.responses import FileResponse, JSONResponse, Response
from starlette.staticfiles import StaticFiles

from app.server.commands import answer
from app.server.commands.registry import Caller, Failure
from app.server.site import ServedRoom
from app.server.transfers import transfer_routes
from core.errors import HilumError
from core.folders import ASSETS

_WEB = ASSETS / "web"


def _markup() -> str:
    """A component may keep its templates in a file of its own."""
    parts = {path.stem: path.read_text(encoding="utf-8") for path in sorted(_WEB.glob("*.html"))}
    del parts["login"]
    return parts.pop("page").replace("<!-- components -->", "".join(parts.values()))


def build_app(served: ServedRoom) -> FastAPI:
    app = FastAPI(openapi_url=None)
    app.include_router(transfer_routes(served))

    @app.exception_handler(HilumError)
    def refuse(_request: Request, error: HilumError) -> Response:
        return JSONResponse(Failure.of(error).model_dump(), 400)

    @app.get("/hilum/plotly.js")
    def plotly() -> Response:
        return FileResponse(str(files("plotly") / "package_data" / "plotly.min.js"), media_type="text/javascript")

    app.mount("/hilum/web", StaticFiles(directory=_WEB))

    def call(message: object, request: gr.Request) -> str:
        return answer(Caller.of(served, request.state), message)

    # A tab names the component by its number, which must be the same on every server that it may reach.
    Context.id = 0
    with gr.Blocks(title="Hilum", analytics_enabled=False, fill_width=True) as blocks:
        gr.HTML(
            _markup(),
            js_on_load="import('/hilum/web/main.js').then((page) => page.start(element, server));",
            server_functions=[call],
            apply_default_css=False,
            head='<link rel="stylesheet" href="/hilum/web/page.css">',
        )
    return gr.mount_gradio_app(
        app,
        blocks,
        "/",
        favicon_path=str(_WEB / "icon.svg"),
        footer_links=[],
        run_history=False,
        ssr_mode=False,
        pwa=False,
        mcp_server=False,
        enable_monitoring=False,
        show_error=False,
        # The default theme fetches its fonts from Google.
        theme=gr.themes.Base(font=["system-ui"], font_mono=["monospace"]),
    )
