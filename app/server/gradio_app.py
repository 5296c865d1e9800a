"""The settings that every Gradio app of Hilum has."""

import gradio as gr
from fastapi import FastAPI
from gradio.context import Context

from core.folders import ASSETS

_SESSIONS_KEPT = 8


def new_blocks(title: str) -> gr.Blocks:
    # A tab names a component by its number, which must be the same on every server that it may reach.
    Context.id = 0
    blocks = gr.Blocks(title=title, analytics_enabled=False, fill_width=True)
    # Gradio remembers what it last sent to each tab, and nothing here reads that again.
    blocks.state_session_capacity = _SESSIONS_KEPT
    return blocks


def mount(app: FastAPI, blocks: gr.Blocks, theme: gr.themes.Base) -> FastAPI:
    return gr.mount_gradio_app(
        app,
        blocks,
        "/",
        favicon_path=str(ASSETS / "web" / "shell" / "icon.svg"),
        footer_links=[],
        run_history=False,
        ssr_mode=False,
        pwa=False,
        mcp_server=False,
        enable_monitoring=False,
        show_error=False,
        theme=theme,
    )
