"""A PACS over the DICOM protocol: C-FIND, C-MOVE and C-STORE."""

import socket
from collections.abc import Generator, Iterator, Mapping
from contextlib import contextmanager

from pydicom import Dataset, uid
from pynetdicom import AE, Association, _config, build_context, evt
from pynetdicom.pdu import A_ASSOCIATE_RJ
from pynetdicom.status import STATUS_PENDING, STATUS_SUCCESS, STATUS_WARNING, code_to_category

from core.imaging.tags import assign
from core.pacs.peer import (
    Busy,
    CutShort,
    Instance,
    Level,
    Moving,
    NotAccepted,
    PacsError,
    Unreachable,
    explain_connection,
)
from core.pacs.settings import PacsAddress, PacsSettings

# pynetdicom would format every message for a log that is switched off.
_config.LOG_HANDLER_LEVEL = "none"
_config.LOG_REQUEST_IDENTIFIERS = _config.LOG_RESPONSE_IDENTIFIERS = False

_FIND = uid.UID("1.2.840.10008.5.1.4.1.2.2.1")  # both in the study root
_MOVE = uid.UID("1.2.840.10008.5.1.4.1.2.2.2")
_VERIFICATION = uid.UID("1.2.840.10008.1.1")
_UNKNOWN_DESTINATION, _CLASS_NOT_SUPPORTED, _CANCELLED = 0xA801, 0x0122, 0xFE00
_OUT_OF_RESOURCES = range(0xA700, 0xA800)
_TRANSIENT_REJECTION = 2


def _identifier(level: Level, keys: Mapping[str, str]) -> Dataset:
    query = assign(Dataset(), {"QueryRetrieveLevel": level.value, **keys})
    if not "".join(keys.values()).isascii():
        query.SpecificCharacterSet = "ISO_IR 192"
    return query


class DimsePeer(Moving):
    def __init__(self, settings: PacsSettings, address: PacsAddress) -> None:
        self._settings, self._address, self._tls = settings, address, settings.calling_tls()

    @contextmanager
    def _association(self, service: uid.UID) -> Iterator[Association]:
        address, entity = self._address, AE(self._settings.title)
        entity.connection_timeout = entity.acse_timeout = entity.dimse_timeout = self._settings.timeout
        entity.network_timeout = None
        rejections: list[A_ASSOCIATE_RJ] = []

        def note_rejection(event: evt.Event) -> None:
            """`is_rejected` misses one after which the PACS hung up before this thread looked."""
            if isinstance(event.pdu, A_ASSOCIATE_RJ):
                rejections.append(event.pdu)

        try:
            association = entity.associate(
                address.host,
                address.port,
                [build_context(service, [uid.ExplicitVRLittleEndian, uid.ImplicitVRLittleEndian])],
                address.title,
                tls_args=(self._tls, address.host) if self._tls else None,
                evt_handlers=[(evt.EVT_PDU_RECV, note_rejection)],
            )
        except OSError as error:
            raise explain_connection(error, self._settings.timeout) from None
        if not association.is_established:
            raise self._why_not(association, service, rejections)
        try:
            yield association
        except BaseException as error:
            if isinstance(error, RuntimeError) and not association.is_established:
                raise Unreachable("The PACS broke off.") from None
            association.abort()
            raise
        association.release()

    def _why_not(self, association: Association, service: uid.UID, rejections: list[A_ASSOCIATE_RJ]) -> PacsError:
        if rejections:
            if rejections[0].result == _TRANSIENT_REJECTION:
                return Unreachable("The PACS is busy.")
            return PacsError(f"The PACS rejected Hilum. Check its AE title, and that it knows {self._settings.title}.")
        if association.rejected_contexts:
            return NotAccepted(f"The PACS does not offer {service.name}.")
        # pynetdicom only logs why a connection failed, so another is made to find out.
        host, timeout = self._address.host, self._settings.timeout
        try:
            with socket.create_connection((host, self._address.port), timeout) as plain:
                if self._tls:
                    self._tls.wrap_socket(plain, server_hostname=host).close()
        except OSError as error:
            return explain_connection(error, timeout)
        return Unreachable("The PACS took the connection but did not answer in DICOM. Check its port and TLS.")

    def _is_pending(self, status: Dataset, what: str) -> bool:
        """Raises for a failure."""
        if "Status" not in status:
            raise Unreachable(
                f"The PACS broke off, or did not answer within {self._settings.timeout:g} seconds. "
                f"Check that it knows {self._settings.title}."
            )
        if (code := status.Status) == _UNKNOWN_DESTINATION:
            raise PacsError(f"The PACS does not know where {self._settings.title} is. Add it to its destinations.")
        if (category := code_to_category(code)) not in (STATUS_PENDING, STATUS_SUCCESS, STATUS_WARNING):
            kind = Busy if code in _OUT_OF_RESOURCES else NotAccepted if code == _CLASS_NOT_SUPPORTED else PacsError
            raise kind(f"The PACS could not {what} (status {code:04X}).")
        return category == STATUS_PENDING

    def find(self, level: Level, keys: Mapping[str, str], fuzzy: bool = False) -> Generator[Dataset, None, None]:
        with self._association(_FIND) as association:
            for status, match in association.send_c_find(_identifier(level, keys), _FIND):
                if status.get("Status") == _CANCELLED:  # as some say that they have reached their limit of matches
                    raise CutShort
                if self._is_pending(status, "answer the query") and match is not None:
                    yield match

    def move(self, instance: Instance) -> None:
        title = self._settings.title
        if self._settings.port is None:
            raise PacsError("This PACS delivers images by C-MOVE, so Hilum must be served with --dicom-port.")
        wanted = _identifier(Level.IMAGE, dict(zip((level.key for level in Level), instance, strict=True)))
        with self._association(_MOVE) as association:
            for status, _ in association.send_c_move(wanted, title, _MOVE):
                self._is_pending(status, f"deliver an image. Check the address and port that it has for {title}")

    def store(self, dataset: Dataset) -> None:
        with self._association(dataset.SOPClassUID) as association:
            self._is_pending(association.send_c_store(dataset), "store the report")

    def echo(self) -> None:
        with self._association(_VERIFICATION) as association:
            self._is_pending(association.send_c_echo(), "answer an echo")

    def accepts(self, class_uid: uid.UID) -> bool:
        try:
            with self._association(class_uid):
                return True
        except NotAccepted:
            return False
