"""Hilum's DICOM port: C-ECHO and C-STORE."""

import socket
import socketserver
import ssl
import threading
from collections.abc import Callable
from contextlib import suppress
from io import BytesIO
from typing import Any, BinaryIO, Protocol, cast
from weakref import WeakSet

from pydicom import Dataset, uid
from pynetdicom import AE, AllStoragePresentationContexts, Association, _config, evt
from pynetdicom.dimse_primitives import C_STORE
from pynetdicom.dsutils import encode_file_meta
from pynetdicom.events import Event
from pynetdicom.transport import ThreadedAssociationServer

from core.errors import HilumError
from core.failures import log_failure
from core.imaging import limits
from core.imaging.pixel_data import TRANSFER_SYNTAXES
from core.imaging.radiograph import Refusal, RefusalCode
from core.pacs.arrivals import FILM_CLASSES
from core.pacs.settings import PacsSettings

_config.LOG_HANDLER_LEVEL = "none"

MAX_ASSOCIATIONS = 16
IDLE_SECONDS = 120
_VERIFICATION = uid.UID("1.2.840.10008.1.1")
SUCCESS, OUT_OF_RESOURCES, PROCESSING_FAILURE = 0x0000, 0xA700, 0x0110
CANNOT_UNDERSTAND, NOT_A_CHEST_FILM, OTHER_PATIENT, OVER_LIMIT = 0xC000, 0xC001, 0xC002, 0xC003
DISCARDED = 0xB006  # a warning, after which a sender goes on with the rest of the study
_STATUSES = {
    RefusalCode.OVER_LIMIT: OVER_LIMIT,
    RefusalCode.DIFFERENT_PATIENT: OTHER_PATIENT,
    RefusalCode.OTHER_DICOM_OBJECT: DISCARDED,
    RefusalCode.OTHER_MODALITY: NOT_A_CHEST_FILM,
    RefusalCode.OTHER_BODY_PART: NOT_A_CHEST_FILM,
    RefusalCode.ANIMAL: NOT_A_CHEST_FILM,
    RefusalCode.FOR_PROCESSING: DISCARDED,
}
_PERMANENT_BY_USER = (1, 1)
_UNKNOWN_CALLER, _UNKNOWN_CALLED = 3, 7
_READ_CLASSES = (*FILM_CLASSES, uid.KeyObjectSelectionDocumentStorage)
# What a study of radiographs holds besides them. A sender that cannot store one of these stops there.
_COMPANION_CLASSES = [
    uid.DigitalXRayImageStorageForProcessing,
    *(
        kind
        for context in AllStoragePresentationContexts
        if (kind := context.abstract_syntax) and "Image" not in kind.name and kind not in _READ_CLASSES
    ),
]


class Destination(Protocol):
    def require_ready(self) -> None:
        """Raises if a film could not be stored now."""

    def receive(self, sender: str, instance_uid: str, write: Callable[[BinaryIO], None]) -> None: ...


class _Server(ThreadedAssociationServer):
    """pynetdicom shakes hands on the accepting thread with no time-out, so one silent caller would stop the rest."""

    daemon_threads = True
    request_queue_size = 64
    tls: ssl.SSLContext | None = None
    admits: Callable[[str], bool]

    def finish_request(self, request: Any, client_address: Any) -> None:
        with suppress(OSError):
            if self.admits(client_address[0]):
                request.settimeout(IDLE_SECONDS)
                request.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                secured = self.tls.wrap_socket(request, server_side=True) if self.tls else request
                return super().finish_request(secured, client_address)
        request.close()


def _answer(status: int, comment: str) -> Dataset:
    answer = Dataset()
    answer.Status, answer.ErrorComment = status, comment.encode("ascii", "replace").decode().replace("\\", "/")[:64]
    return answer


class Receiver:
    def __init__(self, settings: PacsSettings, arrivals: Destination) -> None:
        self._settings, self._arrivals = settings, arrivals
        self._overflowed: WeakSet[BytesIO] = WeakSet()
        self._entity = entity = AE(settings.title)
        entity.maximum_associations, entity.network_timeout = MAX_ASSOCIATIONS, IDLE_SECONDS
        entity.maximum_pdu_size = 2**20
        entity.add_supported_context(_VERIFICATION)
        for kind in (*_READ_CLASSES, *_COMPANION_CLASSES):
            entity.add_supported_context(kind, list(TRANSFER_SYNTAXES))
        handlers: list[Any] = [
            (evt.EVT_REQUESTED, self._check_titles),
            (evt.EVT_PDU_RECV, self._bound_memory),
            (evt.EVT_C_ECHO, self._echo),
            (evt.EVT_C_STORE, self._store),
        ]
        host, port = settings.listen_host, settings.port or 0
        try:
            self._server = cast(_Server, entity.make_server((host, port), evt_handlers=handlers, server_class=_Server))
        except OSError as error:
            raise HilumError(f"Cannot listen for DICOM on {host} port {port}: {error.strerror}.") from error
        self._server.tls, self._server.admits = settings.listening_tls(), self._is_allowed_address
        self.port: int = self._server.server_address[1]
        threading.Thread(target=self._server.serve_forever, args=[0.1], name="dicom", daemon=True).start()

    def close(self) -> None:
        socketserver.BaseServer.shutdown(self._server)
        self._server.server_close()
        self._entity.shutdown()

    def _is_allowed_address(self, address: str) -> bool:
        return not self._settings.callers or any(caller.is_at(address) for caller in self._settings.callers)

    def _check_titles(self, event: Event) -> None:
        """Without named callers, Hilum listens on loopback alone and any title will do."""
        association, callers = event.assoc, self._settings.callers
        request, address = association.requestor.primitive, association.requestor.address
        if not callers or request is None:
            return
        if not any(caller.title == request.calling_ae_title and caller.is_at(address) for caller in callers):
            _reject(association, _UNKNOWN_CALLER)
        elif request.called_ae_title != self._settings.title:
            _reject(association, _UNKNOWN_CALLED)

    def _bound_memory(self, event: Event) -> None:
        """An oversized object is read to its end and forgotten, since a status can only be sent after that."""
        received = (message := event.assoc.dimse.message) and message.data_set
        if received and (received in self._overflowed or received.tell() > limits.MAX_FILE_BYTES):
            self._overflowed.add(received)
            received.seek(0)
            received.truncate()

    def _echo(self, _event: Event) -> Dataset | int:
        """A sender takes an echo to mean that a store would work."""
        try:
            self._arrivals.require_ready()
        except (HilumError, OSError) as error:
            log_failure(error, "A C-ECHO")
            return _answer(OUT_OF_RESOURCES, "Hilum cannot store a film now")
        return SUCCESS

    def _store(self, event: Event) -> Dataset | int:
        request, sender = cast(C_STORE, event.request), f"dicom:{event.assoc.requestor.ae_title}"
        received = request.DataSet or BytesIO()
        if request.AffectedSOPClassUID not in _READ_CLASSES:
            return _answer(DISCARDED, "It is no film for reading, and was not kept")

        def write(file: BinaryIO) -> None:
            if received in self._overflowed:
                raise Refusal(RefusalCode.OVER_LIMIT, f"it exceeds the limit of {limits.MAX_FILE_BYTES // 2**20} MB")
            file.write(bytes(128) + b"DICM" + encode_file_meta(event.file_meta))
            file.write(received.getvalue())

        try:
            self._arrivals.receive(sender, str(request.AffectedSOPInstanceUID), write)
        except Refusal as refusal:
            return _answer(_STATUSES.get(refusal.code, CANNOT_UNDERSTAND), refusal.cause)
        except HilumError as error:
            log_failure(error, "A C-STORE")
            return _answer(OUT_OF_RESOURCES, str(error))
        except Exception as error:
            log_failure(error, "A C-STORE")
            return _answer(PROCESSING_FAILURE, "Hilum met an internal error")
        return SUCCESS


def _reject(association: Association, reason: int) -> None:
    association.acse.send_reject(*_PERMANENT_BY_USER, reason)
    association.kill()
