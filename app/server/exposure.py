"""Where the server listens, and the conditions for listening beyond this machine."""

import ipaddress
import socket
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import urlsplit

from core.access.accounts import list_users
from core.access.logins import TOKEN_IDLE_SECONDS
from core.audit.log import AuditLog
from core.errors import HilumError
from core.store.database import Database

DEFAULT_PORT = 7860
_EVERY_ADDRESS = ("0.0.0.0", "::")


@dataclass(frozen=True)
class Exposure:
    host: str = "127.0.0.1"
    port: int | None = None
    ask_for_login: bool = False
    tls_cert: Path | None = None
    tls_key: Path | None = None
    proxy_url: str | None = None
    other_names: tuple[str, ...] = ()
    idle_seconds: float = 900

    @property
    def loopback(self) -> bool:
        try:
            return ipaddress.ip_address(self.host).is_loopback
        except ValueError:
            return self.host == "localhost"

    @property
    def accounts(self) -> bool:
        return self.ask_for_login or not self.loopback or bool(self.proxy_url or self.other_names)

    @property
    def login_seconds(self) -> float:
        """How long a login lasts without use."""
        return self.idle_seconds if self.accounts else TOKEN_IDLE_SECONDS

    @property
    def https(self) -> bool:
        return bool(self.tls_cert or self.proxy_url)

    @property
    def names(self) -> set[str]:
        """The host names that a request may carry. Any other is DNS rebinding, or a mistake."""
        names = {"localhost", "127.0.0.1", "::1", self._own_name, *self.other_names}
        if self.proxy_url:
            names.add(urlsplit(self.proxy_url).hostname or "localhost")
        return {name.lower() for name in names}

    @property
    def _own_name(self) -> str:
        return socket.gethostname() if self.host in _EVERY_ADDRESS else self.host

    def check(self, data_folder: Path, database: str | None) -> None:
        if bool(self.tls_cert) != bool(self.tls_key):
            raise HilumError("Give both --tls-cert and --tls-key.")
        if self.proxy_url and (not self.proxy_url.startswith("https://") or urlsplit(self.proxy_url).path.strip("/")):
            raise HilumError("--proxy-url must be an https:// address with no path.")
        missing = []
        if self.accounts:
            with closing(Database.open(data_folder, database)) as stored:
                if not (stored.revision() and list_users(AuditLog(stored))):
                    missing.append("accounts (`hilum user add NAME`)")
        if not self.loopback and not self.https:
            missing.append("TLS (--tls-cert and --tls-key) or a declared proxy (--proxy-url)")
        if missing:
            raise HilumError(f"Serving on {self.host} in this way needs {', and '.join(missing)}.")

    def listen(self) -> socket.socket:
        family = socket.AF_INET6 if ":" in self.host else socket.AF_INET
        for port in [DEFAULT_PORT, 0] if self.port is None else [self.port]:
            try:
                listener = socket.create_server((self.host, port), family=family)
            except OSError as error:
                failure = error
            else:
                # Without this, each reply waits 40 ms for an acknowledgement.
                listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                return listener
        raise HilumError(f"Cannot listen on {self.host} port {port}: {failure.strerror}.")

    def url(self, port: int) -> str:
        name = f"[{self._own_name}]" if ":" in self._own_name else self._own_name
        return (self.proxy_url or f"{'https' if self.tls_cert else 'http'}://{name}:{port}").rstrip("/") + "/"
