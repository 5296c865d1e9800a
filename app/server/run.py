"""Start and stop the server."""

import logging
import os
import secrets
import signal
import socket
import sys
import threading
import warnings
import webbrowser
from contextlib import closing, suppress
from pathlib import Path

import numpy as np
import uvicorn

from app.server.exposure import Exposure
from app.server.guard import Guard
from app.server.site import Site
from app.server.startup import lasting_objects
from core.audit.log import AuditLog
from core.errors import HilumError
from core.failures import LOGGER
from core.folders import SHIPPED_MODEL
from core.inference.encoder_thread import leave_cores_to_the_encoder, on_encoder_thread
from core.model.model import Model
from core.reading.site_model import site_model
from core.store.database import Database


def load_model(folder: Path) -> Model:
    """Loaded and run once, so that the first study is as quick as the rest."""
    model = Model(folder)
    on_encoder_thread(lambda: model.perceive([np.zeros((32, 32), np.float32)]))
    return model


def default_model(data_folder: Path, database: str | None) -> Path:
    """The bundle that the site has switched to, if it has a log yet, or else the shipped one."""
    with closing(Database.open(data_folder, database)) as stored:
        return site_model(AuditLog(stored), data_folder) if stored.revision() else SHIPPED_MODEL


def build_server(served: Site, exposure: Exposure, listener: socket.socket) -> tuple[uvicorn.Server, str]:
    """The server, and the URL that opens it."""
    # Gradio reads this when it is imported.
    os.environ["GRADIO_ANALYTICS_ENABLED"] = "False"
    from app.server.page import build_app

    port, token = listener.getsockname()[1], "" if exposure.accounts else secrets.token_urlsafe(32)
    config = uvicorn.Config(
        Guard(build_app(served), served, exposure, token),
        log_level="warning",
        access_log=False,
        proxy_headers=bool(exposure.proxy_url),
        forwarded_allow_ips="*",
        ssl_certfile=exposure.tls_cert,
        ssl_keyfile=exposure.tls_key,
        timeout_graceful_shutdown=3,
    )
    try:
        config.load()
    except OSError as error:
        raise HilumError(f"The TLS certificate or key cannot be used: {error}") from error
    return uvicorn.Server(config), exposure.url(port) + (f"?token={token}" if token else "")


def exit_on_signals() -> None:
    """As an exception, a closed terminal or a `kill` lets the demo's folder be deleted. Uvicorn passes them on."""
    for stop in {signal.SIGTERM, getattr(signal, "SIGHUP", signal.SIGTERM)}:
        if signal.getsignal(stop) is not signal.SIG_IGN:  # as under nohup
            signal.signal(stop, lambda *_: sys.exit(0))


def log_to_standard_error() -> None:
    """With the time, unless the program that runs Hilum has set up logging itself."""
    if not LOGGER.hasHandlers():
        handler = logging.StreamHandler()
        handler.setFormatter(logging.Formatter("%(asctime)s %(levelname)s %(message)s"))
        LOGGER.addHandler(handler)


def run(served: Site, exposure: Exposure, open_browser: bool) -> None:
    with exposure.listen() as listener, suppress(KeyboardInterrupt):
        with lasting_objects():
            server, url = build_server(served, exposure, listener)
        if hasattr(signal, "SIGHUP") and signal.getsignal(signal.SIGHUP) is not signal.SIG_IGN:
            signal.signal(signal.SIGHUP, lambda *_: server.handle_exit(signal.SIGTERM, None))
        leave_cores_to_the_encoder()
        # Libraries quote tags in their warnings, and a service's output is its log.
        warnings.simplefilter("ignore")
        log_to_standard_error()
        print(url, flush=True)
        if open_browser:
            threading.Thread(target=webbrowser.open, args=[url], daemon=True).start()
        server.run([listener])
