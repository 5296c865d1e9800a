"""The demo's Open-i studies. Hilum ships only their numbers: pictures and reports come from the publisher."""

import gzip
import io
import re
import tarfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple
from xml.etree import ElementTree

import httpx
import numpy as np
from platformdirs import user_cache_path
from pydicom import Dataset
from pydicom.uid import SecondaryCaptureImageStorage, generate_uid

from core.errors import Damaged, HilumError
from core.folders import replacing
from core.imaging.files import File, read_file

PUBLISHER = "https://openi.nlm.nih.gov"
CREDIT = (
    "Indiana University chest X-ray collection (Demner-Fushman et al., JAMIA 2016), "
    "published in Open-i by the U.S. National Library of Medicine. Licence: CC BY-NC-ND 4.0."
)
# All are of the test split, so the shipped model has not seen them.
TITLES = {
    "117": "normal",
    "2183": "heart failure",
    "202": "small effusions",
    "124": "large effusion",
    "288": "hiatal hernia",
    "7": "atelectasis",
}
_REPORTS = "imgs/collections/NLMCXR_reports.tgz"
_PICTURE_FOLDERS = 401  # the publisher spreads its studies over this many
_PICTURE_ID = re.compile(r"CXR[\w-]{1,64}", re.ASCII)
_LARGEST_FILE = 32 * 2**20  # the reports have about 1 MB, and a picture less
_TIMEOUT_SECONDS = 20


class DemoCase(NamedTuple):
    number: str
    pictures: list[Path]
    report: dict[str, str]  # by heading
    codes: tuple[str, ...]  # the collection's own, for what the report describes

    @property
    def diagnoses(self) -> list[str]:
        """The ids of those that its codes name."""
        from core.training.data.layouts.openi import openi_diagnoses

        return [diagnosis for diagnosis, present in openi_diagnoses(self.codes).items() if present]

    @property
    def label(self) -> str:
        """Without what the study shows, which would spoil a first read."""
        return f"Open-i {self.number}"

    def as_dicom(self, folder: Path) -> Iterator[File]:
        """As files of one study the pictures need no pairing, and their report can be exported as an SR."""
        study, series = generate_uid(None), generate_uid(None)
        for number, path in enumerate(self.pictures, 1):
            grey = np.atleast_3d(read_file(path).brightness()).mean(axis=2)
            film = Dataset()
            film.SOPClassUID, film.Modality = SecondaryCaptureImageStorage, "OT"
            film.StudyInstanceUID, film.SeriesInstanceUID, film.InstanceNumber = study, series, number
            film.SpecificCharacterSet, film.PatientName = "ISO_IR 192", self.label
            film.set_pixel_data(np.rint(255 * grey).astype(np.uint8), "MONOCHROME2", 8)
            film.SOPInstanceUID = generate_uid(None)
            film.save_as(folder / str(number), enforce_file_format=True)
            yield File(path.name, folder / str(number))


class Unreachable(HilumError):
    """No other file would come either."""


def cases_in(folder: Path) -> list[DemoCase]:
    """The demo's studies from a copy of the collection. For each that it lacks, a test study chosen by label."""
    from core.training.data.layouts.compact import read_openi_compact
    from core.training.data.layouts.openi import read_openi

    cases = (read_openi_compact if (folder / "studies.csv").exists() else read_openi)(folder)
    paired = {case.id: case for case in cases if len(case.pictures) == 2}
    chosen = [paired[number] for number in TITLES if number in paired]
    for diagnosis in (None, "cardiomegaly", "effusion", "emphysema", "consolidation", "atelectasis"):
        chosen += [
            case
            for case in paired.values()
            if case.split == "test"
            and (case.diagnoses.get(diagnosis) if diagnosis else not any(case.diagnoses.values()))
            and case not in chosen
        ][:1]
    return [
        DemoCase(case.id, [picture.path for picture in case.pictures], {"Report": case.report}, case.codes or ())
        for case in chosen[: len(TITLES)]
    ]


class CaseCache:
    """Keeps what was fetched for later runs. A file that does not read is as good as missing, and is fetched again."""

    def __init__(self, mirror: str | None) -> None:
        self.source = (mirror or PUBLISHER).rstrip("/")
        self.folder = user_cache_path("hilum", appauthor=False) / "demo"
        if not re.match(r"https?://[^/\s]", self.source):
            raise HilumError("The mirror must be an http:// or https:// address.")

    def kept(self) -> Iterator[DemoCase]:
        for number in TITLES:
            if (case := self._described(number)) and all(map(_is_picture, case.pictures)):
                yield case

    def fetch(self, number: str, progress: Callable[[float], None]) -> DemoCase:
        """Fetch what this study lacks, and tell `progress` what share of it is here."""
        try:
            self.folder.mkdir(parents=True, exist_ok=True)
            with httpx.Client(base_url=self.source, follow_redirects=True, timeout=_TIMEOUT_SECONDS) as client:
                case = self._described(number) or self._fetch_reports(client, number, lambda share: progress(share / 2))
                for done, path in enumerate(case.pictures, 1):
                    if not _is_picture(path):
                        address = f"imgs/512/{int(number) % _PICTURE_FOLDERS}/{number}/{path.name}"
                        self._keep(path, _download(client, address))
                        if not _is_picture(path):
                            path.unlink(missing_ok=True)
                            raise Damaged(f"{path.name} arrived damaged.")
                    progress((1 + done / len(case.pictures)) / 2)
        except httpx.InvalidURL as error:
            raise Unreachable(f"{self.source} is not a valid address.") from error
        except OSError as error:
            raise Unreachable(f"The studies cannot be kept in the cache folder ({error.strerror}).") from error
        return case

    def _fetch_reports(self, client: httpx.Client, number: str, progress: Callable[[float], None]) -> DemoCase:
        """The publisher has one archive of all its reports, so the other studies' are kept too."""
        wanted = {f"ecgen-radiology/{each}.xml": self.folder / f"{each}.xml" for each in TITLES}
        try:
            # Unpacked whole, because the checksum is at the end.
            content = gzip.decompress(_download(client, _REPORTS, progress))
            with tarfile.open(fileobj=io.BytesIO(content)) as archive:
                for member in archive:
                    if (path := wanted.get(member.name.removeprefix("./"))) and (file := archive.extractfile(member)):
                        self._keep(path, file.read())
        except (gzip.BadGzipFile, EOFError, zlib.error, tarfile.TarError) as error:
            raise Unreachable("The archive of reports arrived damaged.") from error
        except HilumError as error:
            raise Unreachable(str(error)) from error
        if case := self._described(number):
            return case
        raise Damaged(f"The archive of reports has no readable report of study {number}.")

    @staticmethod
    def _keep(path: Path, content: bytes) -> None:
        with replacing(path) as file:
            file.write(content)

    def _described(self, number: str) -> DemoCase | None:
        """The report names the study's pictures."""
        with suppress(OSError, ElementTree.ParseError):
            root = ElementTree.parse(self.folder / f"{number}.xml").getroot()
            names = [image.get("id", "") for image in root.findall("parentImage")]
            report = {each.get("Label", "").capitalize(): each.text or "" for each in root.iter("AbstractText")}
            codes = tuple(code.text.strip() for code in root.findall("MeSH/major") if code.text)
            if names and all(map(_PICTURE_ID.fullmatch, names)):
                return DemoCase(number, [self.folder / f"{name}.png" for name in names], report, codes)
        return None


def _is_picture(path: Path) -> bool:
    try:
        read_file(path)
    except HilumError:
        return False
    return True


def _download(client: httpx.Client, address: str, progress: Callable[[float], None] = lambda _: None) -> bytes:
    name, content = address.rsplit("/", 1)[-1], bytearray()
    try:
        with client.stream("GET", address) as reply:
            if not reply.is_success:
                raise HilumError(f"{name} was refused with status {reply.status_code}.")
            size = int(reply.headers.get("content-length", 0)) or _LARGEST_FILE
            for chunk in reply.iter_bytes():
                content += chunk
                if len(content) > _LARGEST_FILE:
                    raise Damaged(f"{name} is larger than {_LARGEST_FILE // 2**20} MB, so it is not the right file.")
                progress(min(1, reply.num_bytes_downloaded / size))
    except (httpx.ConnectError, httpx.TimeoutException, httpx.ProxyError) as error:
        raise Unreachable(f"{client.base_url.host} cannot be reached.") from error
    except httpx.HTTPError as error:
        raise HilumError(f"The connection broke before {name} was through.") from error
    return bytes(content)
