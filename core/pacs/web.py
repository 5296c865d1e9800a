"""A PACS over DICOMweb: QIDO-RS, WADO-RS and STOW-RS."""

import re
import ssl
from collections.abc import Callable, Generator, Iterator, Mapping
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from itertools import chain, islice
from typing import Any

import requests
from dicomweb_client.web import DICOMwebClient
from pydicom import Dataset, uid
from pydicom.datadict import tag_for_keyword
from requests.adapters import HTTPAdapter

from core.imaging import limits
from core.imaging.tags import items, number, text
from core.pacs.matching import fits_pattern
from core.pacs.peer import Busy, CutShort, Instance, Level, NotAccepted, PacsError, Returning, explain_connection
from core.pacs.settings import Credentials, PacsAddress, PacsSettings

PAGE_SIZE = 100
_MAX_SIFTED = 2000
_ESCAPED = re.compile(r"[^A-Za-z0-9._~*?/:'@-]+")
_BUSY = {408, 425, 429, 500, 502, 503, 504, 507}
_CONFLICT, _ACCEPTED = 409, 202
# A STOW-RS receipt's FailureReason.
_OUT_OF_RESOURCES, _NOT_SUPPORTED = range(0xA700, 0xA800), (0x0122, 0xC122)
# A first page of studies that is shorter than this is taken for all, also where the PACS cannot give a second.
_LEAST_CAP = 10
_REFUSALS = {
    401: "The PACS did not accept Hilum's credentials",
    403: "The PACS does not allow Hilum to do this",
    404: "The PACS has nothing at that address. Check that --pacs is its DICOMweb root",
}


class _Missing(PacsError):
    pass


class _NotAcceptable(PacsError):
    pass


class _Malformed(PacsError):
    pass


_ERRORS = {400: _Malformed, 404: _Missing, 406: _NotAcceptable, 415: _Malformed}


class _Adapter(HTTPAdapter):
    """Uses the same CA and certificate as the DICOM protocol does, in place of those that requests ships."""

    def __init__(self, context: ssl.SSLContext | None) -> None:
        self._context = context
        super().__init__()

    def init_poolmanager(self, *arguments: Any, **options: Any) -> None:
        super().init_poolmanager(*arguments, **options, ssl_context=self._context)

    def cert_verify(self, *arguments: Any, **options: Any) -> None:
        """The context verifies. This would add the public CAs to it."""

    def request_url(self, *arguments: Any, **options: Any) -> str:
        """Without the escapes that a query does not need, since Orthanc 1.10 on Debian decodes none."""
        path, mark, query = super().request_url(*arguments, **options).partition("?")
        return path + mark + re.sub("%(2A|3F|2F|3A|27|40)", lambda escape: chr(int(escape[1], 16)), query)


def _retry_after(response: requests.Response) -> float:
    """In seconds. The header gives those, or a date."""
    value = response.headers.get("Retry-After", "").strip()
    with suppress(ValueError, TypeError, OverflowError):
        return float(value) if value.isdecimal() else (parsedate_to_datetime(value) - datetime.now(UTC)).total_seconds()
    return 0


def _read_checked(response: requests.Response, **_: object) -> None:
    """A redirect would turn a POST into a GET, and could take a patient's name to another host."""
    if 300 <= (status := response.status_code) < 400:
        raise PacsError(f"The PACS redirects elsewhere (HTTP {status}). Give its final address in --pacs.")
    if status in _BUSY:
        raise Busy(f"The PACS is busy or has a fault (HTTP {status}).", _retry_after(response))
    if response.request.method == "POST":
        # The library reads a receipt only under a bare media type, and never one that says why a store failed.
        response.headers["Content-Type"] = response.headers.get("Content-Type", "").partition(";")[0].strip().lower()
        if status == _CONFLICT:
            status = response.status_code = _ACCEPTED
    if status >= 400:
        kind = _ERRORS.get(status, PacsError)
        raise kind(f"{_REFUSALS.get(status, 'The PACS refused the request')} (HTTP {status}).")
    chunks, size = [], 0
    for chunk in response.iter_content(2**20):
        chunks.append(chunk)
        if (size := size + len(chunk)) > limits.MAX_FILE_BYTES:
            raise PacsError(f"The PACS sent more than the limit of {limits.MAX_FILE_BYTES // 2**20} MB for one image.")
    response._content = b"".join(chunks)


def _only(keys: Mapping[str, str], match: dict[str, Any]) -> Dataset:
    """A malformed attribute must not spoil the match."""
    tags, found = {f"{tag_for_keyword(keyword):08X}" for keyword in keys}, Dataset()
    for tag, value in match.items():
        with suppress(ValueError):
            found.update(Dataset.from_json({tag: value} if tag.upper() in tags else {}))
    return found


class WebPeer(Returning):
    def __init__(self, settings: PacsSettings, address: PacsAddress) -> None:
        self._settings, self._url, self._tls = settings, address.url, settings.calling_tls()

    @contextmanager
    def _client(self) -> Iterator[DICOMwebClient]:
        """The credentials are read each time, so that a token can be renewed without a restart."""
        login, timeout = Credentials.load(self._settings.credentials), self._settings.timeout
        with requests.Session() as session:
            session.trust_env = False  # a proxy for the internet must not see patients
            session.adapters = {"": _Adapter(self._tls)}
            if token := login.token.get_secret_value().strip():
                session.headers["Authorization"] = f"Bearer {token}"
            elif login.user:
                session.auth = (login.user.encode(), login.password.get_secret_value().encode())  # type: ignore[assignment]
            client = DICOMwebClient(self._url, session, callback=_read_checked, permissive_uid=True, timeout=timeout)
            client.set_http_retry_params(retry=False)
            try:
                yield client
            except PacsError:
                raise
            except requests.JSONDecodeError:
                raise PacsError("The answer is not DICOMweb. Check that --pacs is the PACS's DICOMweb root.") from None
            except requests.RequestException as error:
                raise explain_connection(error, timeout) from None
            except Exception:  # a malformed reply surfaces as any exception type, from deep in a parser
                raise PacsError("The PACS's answer cannot be read.") from None

    def _page(self, level: Level, keys: Mapping[str, str], offset: int, fuzzy: bool) -> list[Dataset]:
        parents = [each.key for each in list(Level)[: list(Level).index(level)]]
        with self._client() as client:
            searches: dict[Level, Callable[..., list[dict[str, Any]]]] = {
                Level.STUDY: client.search_for_studies,
                Level.SERIES: client.search_for_series,
                Level.IMAGE: client.search_for_instances,
            }
            try:
                matches = searches[level](
                    *(keys[key] for key in parents),
                    limit=PAGE_SIZE,
                    offset=offset,
                    fuzzymatching=fuzzy or None,
                    fields=[key for key, value in keys.items() if not value],
                    search_filters={key: value for key, value in keys.items() if value and key not in parents},
                )
            except _Missing:
                if not parents:
                    raise
                return []  # some say so of a study that they lack
            return [_only(keys, match) for match in matches or ()]

    def find(self, level: Level, keys: Mapping[str, str], fuzzy: bool = False) -> Generator[Dataset, None, None]:
        """If a value that had to be escaped finds nothing, it is tried with wildcards and matched here."""
        matches = self._all_pages(level, keys, fuzzy)
        if first := list(islice(matches, 1)):
            yield from chain(first, matches)
            return
        wider = {key: _ESCAPED.sub("*", value) for key, value in keys.items()}
        if wider != keys and len("".join(wider.values()).replace("*", "")) > 1:
            changed = [key for key in keys if wider[key] != keys[key]]
            for match in islice(self._all_pages(level, wider, fuzzy), _MAX_SIFTED):
                if all(fits_pattern(text(match, key), keys[key]) for key in changed):
                    yield match

    def _all_pages(self, level: Level, keys: Mapping[str, str], fuzzy: bool) -> Iterator[Dataset]:
        """A PACS may give shorter pages than asked for, or ignore the offset. So a page with nothing new ends it."""
        seen: set[tuple[str, str]] = set()
        offset, known, page = 0, -1, list[Dataset]()
        while known < len(seen):
            known, page = len(seen), self._page(level, keys, offset, fuzzy)
            offset += len(page)
            for match in page:
                if (identity := (text(match, level.key), text(match, "PatientID"))) not in seen:
                    seen.add(identity)
                    yield match
        if len(page) >= (_LEAST_CAP if level is Level.STUDY else PAGE_SIZE):
            raise CutShort

    def retrieve(self, instance: Instance) -> Dataset:
        """As it is stored, or else in the transfer syntax that every PACS must offer."""
        try:
            with suppress(_NotAcceptable), self._client() as client:
                return client.retrieve_instance(*instance)
            with self._client() as client:
                return client.retrieve_instance(*instance, (("application/dicom", uid.ExplicitVRLittleEndian),))
        except _Missing:
            raise PacsError("The PACS does not have that image (HTTP 404).") from None

    def store(self, dataset: Dataset) -> None:
        with self._client() as client:
            receipt = client.store_instances([dataset])
        stored = [text(item, "ReferencedSOPInstanceUID") for item in items(receipt, "ReferencedSOPSequence")]
        if dataset.SOPInstanceUID in stored:
            return
        for failure in items(receipt, "FailedSOPSequence"):
            reason = int(number(failure, "FailureReason"))
            kind = Busy if reason in _OUT_OF_RESOURCES else NotAccepted if reason in _NOT_SUPPORTED else PacsError
            raise kind(f"The PACS could not store the report (status {reason:04X}).")
        raise PacsError("The PACS did not confirm that it stored the report.")

    def store_nothing(self) -> None:
        """An empty request is malformed to most, which they only say to a caller who may store."""
        with suppress(_Malformed), self._client() as client:
            client.store_instances([])
