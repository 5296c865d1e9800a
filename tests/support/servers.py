"""Real servers on loopback: in a thread for speed, or as the command that users run."""

import json
import os
import subprocess
import sys
import threading
import time
from contextlib import closing, contextmanager

import httpx

from app.server.exposure import Exposure
from app.server.run import build_server
from core.access.accounts import os_user
from tests.support.needs import ROOT

HILUM = [sys.executable, str(ROOT / "launch.py")]
PASSWORD = "correct horse battery"
COMMAND_ROUTE = "**/hilum/command"


def command_of(request):
    """The name of the command that a browser's request carries, or None. A closing tab's beacon is left out."""
    return json.loads(request.post_data)["command"] if request.url.endswith("/hilum/command") else None


def answer_of(reply):
    """What the server answered to a browser's command."""
    return reply.json()


def wait_until(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "it never came true"
        time.sleep(0.05)
    return result


@contextmanager
def serving(served, **exposure):
    settings = Exposure(**{"port": 0, **exposure})
    with closing(served), settings.listen() as listener:
        server, url = build_server(served, settings, listener)
        thread = threading.Thread(target=server.run, args=[[listener]])
        thread.start()
        while not server.started and thread.is_alive():
            time.sleep(0.02)
        try:
            yield url
        finally:
            server.should_exit = True
            thread.join()


@contextmanager
def launched(*arguments, command=HILUM, stderr=None, cwd=None, **environment):
    """Yields the URL that the command prints."""
    full = [*command, *map(str, arguments), "--port", "0", "--no-browser"]
    with subprocess.Popen(
        full, stdout=subprocess.PIPE, stderr=stderr, text=True, cwd=cwd, env=os.environ | environment
    ) as process:
        try:
            yield process.stdout.readline().strip()
        finally:
            process.terminate()


class Client(httpx.Client):
    """Speaks to the server as the page does."""

    def __init__(self, url, **options):
        super().__init__(base_url=url.split("?")[0], timeout=120, trust_env=False, **options)
        if "token=" in url:
            self.get(url)
        self.reader = os_user()

    @property
    def reader(self):
        return self.params["reader"]

    @reader.setter
    def reader(self, name):
        self.params = {"reader": name}

    def log_in(self, name, password=PASSWORD):
        self.reader = name.casefold()
        self.status = self.post("/login", data={"name": name, "password": password}).status_code
        return self

    def command(self, name, /, **arguments):
        answer = self.ask(name, **arguments)
        assert "error" not in answer, answer
        return answer["result"]

    def refusal(self, name, /, **arguments):
        return self.ask(name, **arguments)["error"]

    def ask(self, name, /, **arguments):
        message = {"command": name, "reader": self.reader, "arguments": arguments}
        return self.post("/hilum/command", json=message).raise_for_status().json()

    def upload(self, *paths):
        listing = json.dumps([[path.name, path.stat().st_size] for path in paths]).encode()
        return self.post("/hilum/upload", content=b"".join([listing, b"\n", *(path.read_bytes() for path in paths)]))
