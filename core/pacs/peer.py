"""What Hilum asks of a PACS, over either protocol, and the ways in which that fails."""

import logging
import socket
import ssl
from collections.abc import Generator, Mapping
from enum import StrEnum
from typing import NamedTuple, Protocol, runtime_checkable

from pydicom import Dataset, uid

from core.errors import HilumError

# Both libraries log names, identifiers and URLs that hold them.
for _library in ("pynetdicom", "dicomweb_client", "retrying", "urllib3.connection", "urllib3.connectionpool"):
    logging.getLogger(_library).setLevel(logging.CRITICAL + 1)


class PacsError(HilumError):
    """The PACS said no, or is set up wrongly. The text is logged and shown, so it never quotes the PACS."""

    code = "pacs"


class Unreachable(PacsError):
    """It may pass by itself."""

    code = "pacs_unreachable"


class Busy(Unreachable):
    """The PACS has answered that it cannot do this now."""

    def __init__(self, message: str, retry_after: float = 0) -> None:
        super().__init__(message)
        self.retry_after = retry_after  # seconds


class NotAccepted(PacsError):
    """The PACS has no use for this kind of object or request."""


class CutShort(PacsError):
    """The PACS has more matches than it gave. Those that it gave are sound."""

    def __init__(self) -> None:
        super().__init__("The PACS cut its answer short.")


def is_of_one_request(error: PacsError) -> bool:
    """Whether the PACS has answered, so that the next film or study is worth a try."""
    return isinstance(error, Busy) or not isinstance(error, Unreachable)


class Level(StrEnum):
    STUDY = "STUDY"
    SERIES = "SERIES"
    IMAGE = "IMAGE"

    @property
    def key(self) -> str:
        return {"STUDY": "StudyInstanceUID", "SERIES": "SeriesInstanceUID", "IMAGE": "SOPInstanceUID"}[self]


class Instance(NamedTuple):
    study: str
    series: str
    uid: str


class _Archive(Protocol):
    def find(self, level: Level, keys: Mapping[str, str], fuzzy: bool = False) -> Generator[Dataset, None, None]:
        """Every match, for as long as the caller reads on. An empty key is only asked for. May end in `CutShort`."""

    def store(self, dataset: Dataset) -> None: ...


@runtime_checkable
class Returning(_Archive, Protocol):
    def retrieve(self, instance: Instance) -> Dataset: ...

    def store_nothing(self) -> None:
        """Raises if Hilum would not be allowed to store."""


class Moving(_Archive, Protocol):
    def move(self, instance: Instance) -> None:
        """Have it delivered to Hilum's DICOM port."""

    def echo(self) -> None: ...

    def accepts(self, class_uid: uid.UID) -> bool: ...


Peer = Returning | Moving


def no_answer(seconds: float) -> Unreachable:
    return Unreachable(f"The PACS did not answer within {seconds:g} seconds.")


def explain_connection(error: BaseException, timeout: float) -> PacsError:
    """From the error at the bottom, since the libraries' own texts hold the URL with its query."""
    causes = [error]
    while (cause := causes[-1].__cause__ or causes[-1].__context__) and cause not in causes:
        causes.append(cause)
    for cause in reversed(causes):
        match cause:
            case ssl.SSLCertVerificationError():
                return PacsError(
                    f"The PACS's certificate is not trusted ({cause.verify_message.rstrip('.')}). "
                    "If your hospital has its own CA, give it with --pacs-ca."
                )
            case ssl.SSLError() if not isinstance(cause, ssl.SSLEOFError | ssl.SSLWantReadError):
                return PacsError("TLS with the PACS failed. Check that its port speaks TLS, and the certificates.")
            case TimeoutError():
                return no_answer(timeout)
            case ConnectionRefusedError():
                return Unreachable("The PACS refused the connection. It may be stopped, or the port may be wrong.")
            case socket.gaierror():
                return Unreachable("The PACS's host name was not found.")
    return Unreachable("The connection to the PACS failed or broke.")
