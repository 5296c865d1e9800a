"""Debian's nginx, with the configuration that the manual gives."""

import os
import re
import subprocess
from contextlib import contextmanager
from unittest.mock import patch

from app.server.exposure import Exposure
from tests.support.needs import ROOT, program
from tests.support.servers import serving


def certificate(folder):
    """Self-signed, for this machine. Gives it and its key."""
    paths = folder / "cert.pem", folder / "key.pem"
    request = "req -x509 -newkey rsa:2048 -nodes -subj /CN=test -addext subjectAltName=IP:127.0.0.1,DNS:localhost"
    command = [program("openssl"), *request.split(), "-out", paths[0], "-keyout", paths[1]]
    subprocess.run(command, check=True, capture_output=True)
    return paths


@contextmanager
def serving_behind(served, proxy_url, **exposure):
    """Yields Hilum's own port, which the URL that it prints does not hold."""
    listener = Exposure(port=0).listen()
    with patch.object(Exposure, "listen", return_value=listener), serving(served, proxy_url=proxy_url, **exposure):
        yield listener.getsockname()[1]


@contextmanager
def nginx(folder, listener, upstream_port):
    """It inherits a socket that is already listening, so there is no port to race for and no start to wait for."""
    certificate(folder)
    (server,) = re.findall(r"```nginx\n(.*?)```", (ROOT / "docs" / "access.md").read_text(encoding="utf-8"), re.DOTALL)
    here = {
        "listen 443": f"listen 127.0.0.1:{listener.getsockname()[1]}",
        "/etc/ssl/hilum": str(folder),
        ":7860": f":{upstream_port}",
    }
    for manual, own in here.items():
        assert manual in server
        server = server.replace(manual, own)
    temp = "".join(
        f"{kind}_temp_path {folder / kind};" for kind in ("client_body", "proxy", "fastcgi", "scgi", "uwsgi")
    )
    main = f"daemon off; pid {folder / 'pid'}; error_log {folder / 'errors'} warn; events {{}}"
    (folder / "nginx.conf").write_text(f"{main} http {{ access_log {folder / 'access'}; {temp} {server} }}")
    listener.setblocking(False)
    with subprocess.Popen(
        [program("nginx", "/usr/sbin/nginx"), "-c", folder / "nginx.conf"],
        pass_fds=[listener.fileno()],
        env=os.environ | {"NGINX": f"{listener.fileno()};"},
    ) as process:
        try:
            yield
        finally:
            process.terminate()
