"""Open-i as the U.S. National Library of Medicine publishes it: XML reports, and PNGs with no view labels."""

import csv
import tarfile
from pathlib import Path, PurePosixPath
from xml.etree import ElementTree

import httpx
from rich.progress import track

from core.cases.case import Case, Picture
from core.errors import HilumError
from core.folders import SHIPPED_MODEL, replacing
from core.imaging.files import read_file
from core.imaging.radiograph import View
from core.model.model import Model
from core.training.data.labels import matches
from core.training.data.layouts.tables import read_rows, split_by_patient
from core.training.data.layouts.vocabulary import OPENI_CODES
from core.training.data.shipped_split import shipped_split

PUBLISHER = "https://openi.nlm.nih.gov/imgs/collections"
_ARCHIVES = {"NLMCXR_reports.tgz": ("ecgen-radiology", ".xml"), "NLMCXR_png.tgz": ("NLMCXR_png", ".png")}


def download_openi(folder: Path, base_url: str = PUBLISHER) -> None:
    for name, (target, suffix) in _ARCHIVES.items():
        (folder / target).mkdir(parents=True, exist_ok=True)
        try:
            if not (folder / name).exists():
                with (
                    httpx.stream("GET", f"{base_url.rstrip('/')}/{name}", follow_redirects=True, timeout=60) as reply,
                    replacing(folder / name) as file,
                ):
                    reply.raise_for_status()
                    megabytes = int(reply.headers.get("content-length", 0)) // 2**20 + 1
                    file.writelines(track(reply.iter_bytes(2**20), name, total=megabytes))
            with tarfile.open(folder / name) as archive:
                for member in archive:
                    # Only the last part of a member's name is used, so that none can land outside the folder.
                    if member.isfile() and member.name.endswith(suffix) and (content := archive.extractfile(member)):
                        (folder / target / PurePosixPath(member.name.replace("\\", "/")).name).write_bytes(
                            content.read()
                        )
        except httpx.HTTPError as error:
            raise HilumError(f"{name} could not be downloaded: {error}") from error
        except (tarfile.TarError, EOFError) as error:
            raise HilumError(f"{folder / name} is damaged. Delete it and run the command again.") from error


def openi_diagnoses(codes: tuple[str, ...]) -> dict[str, int]:
    return {
        name: int(any(matches(code, pattern) for code in codes for pattern in patterns))
        for name, patterns in OPENI_CODES.items()
    }


def _views(folder: Path, pictures: list[Path]) -> dict[str, View]:
    """The shipped model labels the views once. They are kept in views.csv, where they can be corrected."""
    table = folder / "views.csv"
    views = (
        {row["file"]: View(row["view"].lower()) for row in read_rows(table, "file", "view")} if table.exists() else {}
    )
    if pending := [path for path in pictures if path.name not in views and path.is_file()]:
        model = Model(SHIPPED_MODEL)
        for path in track(pending, "Telling frontal from lateral"):
            views[path.name] = model.perceive([read_file(path).brightness()])[0].verdict.view
        with table.open("w", newline="", encoding="utf-8") as file:
            csv.writer(file).writerows([("file", "view"), *views.items()])
    return views


def _read_report(path: Path, pictures: Path) -> Case:
    try:
        root = ElementTree.parse(path).getroot()
    except ElementTree.ParseError as error:
        raise HilumError(f"{path} is not valid XML: {error}") from error
    codes = tuple(code.text.strip() for code in root.findall("MeSH/major") if code.text)
    report = " ".join(
        root.findtext(f".//AbstractText[@Label='{section}']") or "" for section in ("FINDINGS", "IMPRESSION")
    )
    films = [Picture(pictures / f"{image.get('id')}.png") for image in root.findall("parentImage")]
    return Case(
        path.stem,
        path.stem,
        shipped_split("openi").get(path.stem) or split_by_patient(path.stem),
        films,
        openi_diagnoses(codes),
        codes=codes,
        report=report.strip(),
    )


def read_openi(folder: Path) -> list[Case]:
    cases = [_read_report(path, folder / "NLMCXR_png") for path in sorted((folder / "ecgen-radiology").glob("*.xml"))]
    if not cases:
        raise HilumError(f"{folder} has no ecgen-radiology/*.xml. `hilum download openi {folder}` fetches Open-i.")
    views = _views(folder, [picture.path for case in cases for picture in case.pictures])
    for case in cases:
        case.pictures = [picture._replace(view=views.get(picture.path.name, View.FRONTAL)) for picture in case.pictures]
    return cases
