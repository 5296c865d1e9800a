"""A stand-in for an OpenAI-compatible server, on loopback."""

import json
import threading
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple


class Raw(NamedTuple):
    status: int
    body: bytes = b""
    headers: tuple = ()


def completion(text, finish_reason="stop"):
    return Raw(200, json.dumps({"choices": [{"message": {"content": text}, "finish_reason": finish_reason}]}).encode())


@contextmanager
def http_server(handler, tls=None):
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        if tls:
            server.socket = tls.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield f"{'https' if tls else 'http'}://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()


@contextmanager
def llm_server(answer, tls=None):
    """`answer` takes the request, and gives the reply's text or a `Raw`."""

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            reply = answer(request) if self.path == "/v1/chat/completions" else Raw(404)
            status, body, headers = reply if isinstance(reply, Raw) else completion(reply)
            with suppress(ConnectionError):
                self.send_response(status)
                for header in (*headers, ("Content-Length", len(body))):
                    self.send_header(*header)
                self.end_headers()
                self.wfile.write(body)

        def log_message(self, *_):
            pass

    with http_server(Handler, tls) as url:
        yield f"{url}/v1"
