"""A server on loopback with the demo's studies in the publisher's layout, made from the compact copy of Open-i."""

import csv
import io
import tarfile
import threading
from contextlib import contextmanager
from functools import cache
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from unittest import mock
from xml.etree import ElementTree

from PIL import Image

from app.server.demo_cases import NUMBERS
from tests.support.needs import shared

REPORTS = "/imgs/collections/NLMCXR_reports.tgz"


def _rows(name):
    with (shared("openi") / name).open(encoding="utf-8", newline="") as file:
        return [row for row in csv.DictReader(file) if row["study"] in (*NUMBERS, "1")]


@cache
def studies():
    return {row["study"]: row for row in _rows("studies.csv")}


def _report(study, picture_ids):
    root = ElementTree.Element("eCitation")
    abstract = root
    for tag in ("MedlineCitation", "Article", "Abstract"):
        abstract = ElementTree.SubElement(abstract, tag)
    for label in ("comparison", "indication", "findings", "impression"):
        ElementTree.SubElement(abstract, "AbstractText", Label=label.upper()).text = study.get(label)
    mesh = ElementTree.SubElement(root, "MeSH")
    for code in study["codes"].split(";"):
        ElementTree.SubElement(mesh, "major").text = code
    for each in picture_ids:
        ElementTree.SubElement(root, "parentImage", id=each)
    return ElementTree.tostring(root, "utf-8")


@cache
def _files():
    files, archive, images = {}, io.BytesIO(), _rows("images.csv")
    with tarfile.open(fileobj=archive, mode="w:gz") as tar:
        for number, study in studies().items():
            ids = {f"CXR{row['file'].removesuffix('.jpg')}": row for row in images if row["study"] == number}
            for name, row in ids.items():
                # As published: 512 wide, in the film's own shape, with three equal channels.
                picture, png = Image.open(shared("openi") / "images" / row["file"]), io.BytesIO()
                size = (512, 512 * int(row["rows"]) // int(row["columns"]))
                picture.resize(size, Image.Resampling.BICUBIC).convert("RGB").save(png, "PNG", compress_level=1)
                files[f"/imgs/512/{int(number) % 401}/{number}/{name}.png"] = png.getvalue()
            member, xml = tarfile.TarInfo(f"ecgen-radiology/{number}.xml"), _report(study, ids)
            member.size = len(xml)
            tar.addfile(member, io.BytesIO(xml))
    return files | {REPORTS: archive.getvalue()}


class Mirror(ThreadingHTTPServer):
    """`files` can be changed. A path in `cut` breaks off half way, and one in `held` waits there for `release`."""

    def __init__(self):
        self.files, self.asked, self.cut, self.held = dict(_files()), [], set(), set()
        self.holding, self.release = threading.Event(), threading.Event()
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"

    def pictures(self, number):
        return [path for path in _files() if f"/{number}/CXR" in path]

    def mend(self):
        self.files, self.asked, self.cut = dict(_files()), [], set()


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        mirror = self.server
        mirror.asked.append(self.path)
        if (content := mirror.files.get(self.path)) is None:
            return self.send_error(404)
        self.send_response(200)
        self.send_header("Content-Length", str(len(content)))
        self.end_headers()
        self.wfile.write(content[: len(content) // 2])
        if self.path in mirror.held:
            mirror.holding.set()
            mirror.release.wait()
        if self.path not in mirror.cut:
            self.wfile.write(content[len(content) // 2 :])

    def log_message(self, *_):
        pass


@contextmanager
def openi_mirror(cache):
    """Meanwhile the demo keeps its studies under `cache`, and waits for a held file however long that takes."""
    settings = {"user_cache_path": lambda *_, **__: cache, "_TIMEOUT_SECONDS": None}
    with Mirror() as mirror, mock.patch.multiple("app.server.demo_cases", **settings):
        threading.Thread(target=mirror.serve_forever, args=[0.02]).start()
        try:
            yield mirror
        finally:
            mirror.release.set()
            mirror.shutdown()
