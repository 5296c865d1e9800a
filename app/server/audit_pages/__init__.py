"""The audit log and monitoring: Gradio apps that are built when first asked for, so that a start does not wait."""

from collections.abc import Callable
from threading import Lock

from starlette.concurrency import run_in_threadpool
from starlette.types import ASGIApp, Receive, Scope, Send

# Gradio keeps the app that is being built in a global.
_BUILDING = Lock()


class BuiltOnDemand:
    def __init__(self, build: Callable[[], ASGIApp]) -> None:
        self._build = build
        self._app: ASGIApp | None = None

    def _built(self) -> ASGIApp:
        with _BUILDING:
            self._app = self._app or self._build()
            return self._app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        await (self._app or await run_in_threadpool(self._built))(scope, receive, send)
