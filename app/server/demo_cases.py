"""The demo's Open-i studies. Hilum ships only their numbers: pictures and reports come from the publisher."""

import gzip
import io
import re
import tarfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path
from xml.etree import ElementTree

import httpx
from platformdirs import user_cache_path

from core.cases.case import Case, Picture
from core.errors import Damaged, HilumError
from core.folders import ASSETS, replacing
from core.imaging.files import read_file

PUBLISHER = "https://openi.nlm.nih.gov"
CREDIT = (
    "Indiana University chest X-ray collection (Demner-Fushman et al., JAMIA 2016), "
    "published in Open-i by the U.S. National Library of Medicine. Licence: CC BY-NC-ND 4.0."
)
# All are of the test split, so the shipped model has not seen them.
NUMBERS = (ASSETS / "demo_studies.txt").read_text(encoding="ascii").split()
_REPORTS = "imgs/collections/NLMCXR_reports.tgz"
_PICTURE_FOLDERS = 401  # the publisher spreads its studies over this many
_PICTURE_ID = re.compile(r"CXR[\w-]{1,64}", re.ASCII)
_LARGEST_FILE = 32 * 2**20  # the reports have about 1 MB, and a picture less
_TIMEOUT_SECONDS = 20


class Unreachable(HilumError):
    """No other file would come either."""


def cases_in(folder: Path) -> list[Case]:
    """The demo's studies from a copy of the collection. Other test studies stand in for any that it lacks."""
    from core.training.data.layouts.compact import read_openi_compact
    from core.training.data.layouts.openi import read_openi

    cases = (read_openi_compact if (folder / "studies.csv").exists() else read_openi)(folder)
    paired = {case.id: case for case in cases if len(case.pictures) == 2}
    chosen = [paired[number] for number in NUMBERS if number in paired]
    for case in paired.values():
        if case.split == "test" and all(case.diagnoses != other.diagnoses for other in chosen):
            chosen.append(case)
    return chosen[: len(NUMBERS)]


class CaseCache:
    """Keeps what was fetched for later runs. A file that does not read is as good as missing, and is fetched again."""

    def __init__(self, mirror: str | None) -> None:
        self.source = (mirror or PUBLISHER).rstrip("/")
        self.folder = user_cache_path("hilum", appauthor=False) / "demo"
        if not re.match(r"https?://[^/\s]", self.source):
            raise HilumError("The mirror must be an http:// or https:// address.")

    def kept(self) -> Iterator[Case]:
        for number in NUMBERS:
            if (case := self._described(number)) and all(_is_picture(each.path) for each in case.pictures):
                yield case

    def fetch(self, number: str, progress: Callable[[float], None]) -> Case:
        """Fetch what this study lacks, and tell `progress` what share of it is here."""
        try:
            self.folder.mkdir(parents=True, exist_ok=True)
            with httpx.Client(base_url=self.source, follow_redirects=True, timeout=_TIMEOUT_SECONDS) as client:
                case = self._described(number) or self._fetch_reports(client, number, lambda share: progress(share / 2))
                for done, (path, *_) in enumerate(case.pictures, 1):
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

    def _fetch_reports(self, client: httpx.Client, number: str, progress: Callable[[float], None]) -> Case:
        """The publisher has one archive of all its reports, so the other studies' are kept too."""
        wanted = {f"ecgen-radiology/{each}.xml": self.folder / f"{each}.xml" for each in NUMBERS}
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

    def _described(self, number: str) -> Case | None:
        """The report names the study's pictures."""
        from core.training.data.layouts.openi import openi_diagnoses

        with suppress(OSError, ElementTree.ParseError):
            root = ElementTree.parse(self.folder / f"{number}.xml").getroot()
            names = [image.get("id", "") for image in root.findall("parentImage")]
            sections = (each for each in root.iter("AbstractText") if each.text)
            report = "\n".join(f"{each.get('Label', '').capitalize()}: {each.text}" for each in sections)
            codes = tuple(code.text.strip() for code in root.findall("MeSH/major") if code.text)
            if names and all(map(_PICTURE_ID.fullmatch, names)):
                pictures = [Picture(self.folder / f"{name}.png") for name in names]
                return Case(number, number, "test", pictures, openi_diagnoses(codes), codes=codes, report=report)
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
