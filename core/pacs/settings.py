"""What a site tells Hilum about its PACS. Imports no DICOM library, so that a mistake is reported at once."""

import ipaddress
import json
import math
import os
import re
import socket
import ssl
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Self
from urllib.parse import unquote, urlsplit

import yaml
from pydantic import BaseModel, ConfigDict, SecretStr, ValidationError

from core.errors import HilumError

_DEFAULT_PORTS = {"http": 80, "https": 443, "dicom": 104, "dicoms": 2762}
_EXAMPLES = "such as https://pacs.example.org/dicom-web, or dicom://PACS_AE@pacs.example.org:104 without DICOMweb"
_UNQUOTED = re.compile(
    rb"(?P<key>\b(?:user|password|token):[ \t]+)"
    rb"(?P<value>(?:[!&#*@%`,\[\]{}]|[|>][-+]?[^-+\s])[^\r\n]*?)[ \t]*(?=\r?$)",
    re.MULTILINE,
)


def checked_title(title: str) -> str:
    if not re.fullmatch(r"[ -\[\]-~]{1,16}", title.strip()):
        raise HilumError(f"An AE title has 1 to 16 ASCII characters and no backslash, unlike '{title[:40]}'.")
    return title.strip()


@dataclass(frozen=True)
class PacsAddress:
    url: str
    host: str
    port: int
    title: str  # empty for DICOMweb
    tls: bool

    @classmethod
    def parse(cls, url: str) -> Self:
        """No message quotes the URL, which may hold a password."""
        try:
            parts = urlsplit(url)
            port = parts.port or _DEFAULT_PORTS[parts.scheme]
        except (ValueError, KeyError):
            raise HilumError(f"--pacs must be an address {_EXAMPLES}.") from None
        web = parts.scheme.startswith("http")
        if parts.password is not None or parts.query or parts.fragment or (web and parts.username is not None):
            raise HilumError("--pacs must not hold credentials or a query. Use --pacs-credentials or the environment.")
        if not parts.hostname or not (web or parts.username):
            raise HilumError(f"--pacs must be an address {_EXAMPLES}.")
        title = "" if web else checked_title(unquote(parts.username or ""))
        return cls(url.rstrip("/"), parts.hostname, port, title, parts.scheme.endswith("s"))


@dataclass(frozen=True)
class AllowedCaller:
    """An AE title is no secret, so a caller is also held to its address."""

    title: str
    place: str

    @classmethod
    def parse(cls, text: str) -> Self:
        title, _, place = text.rpartition("@")
        if not title or not re.fullmatch(r"[\w.:/-]+", place):
            raise HilumError("--dicom-caller must be AE_TITLE@ADDRESS, such as PACS@10.1.2.3 or PACS@10.1.2.0/24.")
        return cls(checked_title(title), place)

    def is_at(self, address: str) -> bool:
        caller = ipaddress.ip_address(address.partition("%")[0])
        caller = getattr(caller, "ipv4_mapped", None) or caller
        with suppress(ValueError):
            return caller in ipaddress.ip_network(self.place, strict=False)
        with suppress(OSError, UnicodeError):
            return any(found[4][0] == str(caller) for found in socket.getaddrinfo(self.place, None))
        return False


def _quoted(content: bytes) -> bytes:
    """YAML would take a password such as `!abc`, `&abc` or `#abc` for a tag, an anchor or a comment."""

    def quote(line: re.Match[bytes]) -> bytes:
        return line["key"] + json.dumps(line["value"].decode(errors="replace"), ensure_ascii=False).encode()

    return _UNQUOTED.sub(quote, content)


def parse_catch_up(days: str) -> float:
    if days.strip().lower() == "all":
        return math.inf
    if not re.fullmatch(r"[0-9]{1,4}", days.strip()):
        raise HilumError("--catch-up must be a number of days, such as 2, or `all`.")
    return int(days)


class Credentials(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)

    user: str = ""
    password: SecretStr = SecretStr("")
    token: SecretStr = SecretStr("")

    @classmethod
    def load(cls, file: Path | None) -> Self:
        """A parser's error would quote the secret, so none is passed on."""
        try:
            if file:
                found = cls.model_validate(
                    yaml.load(_quoted(file.read_bytes()), yaml.BaseLoader)
                )  # every value as text
            else:
                found = cls.model_validate({k: os.environ.get(f"HILUM_PACS_{k.upper()}", "") for k in cls.model_fields})
        except OSError as error:
            raise HilumError(f"The file of PACS credentials cannot be read ({error.strerror}).") from None
        except (yaml.YAMLError, ValidationError):
            raise HilumError("The file of PACS credentials must hold `user:` and `password:`, or `token:`.") from None
        if not re.fullmatch(r"[!-~]*", found.token.get_secret_value().strip()):
            raise HilumError("The PACS token must be one word of ASCII characters.")
        return found


@dataclass(frozen=True)
class PacsSettings:
    title: str = "HILUM"
    port: int | None = None
    host: str | None = None
    callers: tuple[AllowedCaller, ...] = ()
    certificate: Path | None = None
    key: Path | None = field(default=None, repr=False)
    callers_ca: Path | None = None
    pacs: PacsAddress | None = None
    pacs_ca: Path | None = None
    credentials: Path | None = None
    timeout: float = 30
    priors: int = 2
    send_reports: bool = False
    keep_days: float | None = None
    queries: bool = True  # false for a store that answers none
    catch_up_days: float | None = None

    @property
    def wanted(self) -> bool:
        return self.port is not None or self.pacs is not None

    @property
    def listen_host(self) -> str:
        return self.host or ("0.0.0.0" if self.callers else "127.0.0.1")

    def check(self) -> None:
        checked_title(self.title)
        listens, moves, calls_with_tls = (
            self.port is not None,
            self.pacs and self.pacs.title,
            self.pacs and self.pacs.tls,
        )
        catches_up = self.catch_up_days is not None
        needs = [
            (self.callers or self.host, listens, "--dicom-caller and --dicom-host need --dicom-port"),
            (self.certificate or self.key, self.certificate and self.key, "Give --dicom-tls-cert with --dicom-tls-key"),
            (self.callers_ca, self.certificate and listens, "--dicom-tls-ca needs --dicom-tls-cert and --dicom-port"),
            (self.send_reports, self.pacs, "--send-reports needs --pacs"),
            (self.keep_days is not None, self.pacs, "--keep-days needs --pacs, from which images are fetched again"),
            (self.keep_days is not None and moves, listens, "--keep-days needs --dicom-port, to which C-MOVE delivers"),
            (not self.queries, self.pacs, "--pacs-no-queries needs --pacs"),
            (self.keep_days is not None, self.queries, "--keep-days needs a PACS that answers queries"),
            (catches_up, self.pacs and self.queries, "--catch-up needs --pacs, and a PACS that answers queries"),
            (catches_up and moves, listens, "--catch-up needs --dicom-port, to which C-MOVE delivers"),
            (self.pacs_ca, calls_with_tls, "--pacs-ca needs an https:// or dicoms:// address in --pacs"),
            (self.credentials, self.pacs and not moves, "--pacs-credentials needs a DICOMweb address in --pacs"),
            (not _is_loopback(self.listen_host), self.callers, "Listening beyond loopback needs --dicom-caller"),
        ]
        if unmet := next((message for given, met, message in needs if given and not met), None):
            raise HilumError(f"{unmet}.")
        if self.pacs:
            Credentials.load(self.credentials)
            self.calling_tls()
        self.listening_tls()

    def listening_tls(self) -> ssl.SSLContext | None:
        if not self.certificate:
            return None
        context = self._tls(ssl.Purpose.CLIENT_AUTH, self.callers_ca)
        context.verify_mode = ssl.CERT_REQUIRED if self.callers_ca else ssl.CERT_NONE
        return context

    def calling_tls(self) -> ssl.SSLContext | None:
        return self._tls(ssl.Purpose.SERVER_AUTH, self.pacs_ca) if self.pacs and self.pacs.tls else None

    def _tls(self, purpose: ssl.Purpose, authority: Path | None) -> ssl.SSLContext:
        try:
            context = ssl.create_default_context(purpose, cafile=authority)
            if self.certificate:
                context.load_cert_chain(self.certificate, self.key, password="")
        except OSError as error:
            raise HilumError(f"A certificate or key for the PACS cannot be used: {error}") from error
        return context


def _is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"
