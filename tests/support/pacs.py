"""A real Orthanc on loopback, dcmtk's tools, and certificates from a hospital's own CA."""

import json
import os
import socket
import subprocess
import threading
from collections import defaultdict
from contextlib import closing, contextmanager, suppress
from dataclasses import replace
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from io import BytesIO
from pathlib import Path
from types import SimpleNamespace

import httpx
import pydicom
from pydicom import Dataset, uid

from app.server.site import Site
from core.pacs.link import PacsLink
from core.pacs.settings import PacsAddress, PacsSettings
from tests.support.films import dataset, save
from tests.support.needs import program, unavailable
from tests.support.servers import serving, wait_until
from tests.support.tabs import Tab

PLUGIN = Path("/usr/share/orthanc/plugins/libOrthancDicomWeb.so")
USER, PASSWORD = "hilum", "pacs-secret-4711"
_NO_DELAY = {"TCP_NODELAY": "1"}


def free_port():
    """Below the range from which the system gives ports to other tests, since it stays unbound for a while."""
    for port in _PORTS:
        with suppress(OSError), socket.create_server(("127.0.0.1", port)):
            return port
    raise AssertionError("no port is free")


_PORTS = (20_000 + (40 * os.getpid() + step) % 12_000 for step in range(12_000))


def dcmtk_command(name, *arguments):
    """pynetdicom installs programs of the same names, so dcmtk's are found beside one that only it has."""
    return [Path(program("dcmcjpeg")).with_name(name), *map(str, arguments)]


def dcmtk(*command):
    done = subprocess.run(dcmtk_command(*command), capture_output=True, text=True, errors="replace", env=_NO_DELAY)
    return done.returncode, done.stdout + done.stderr


def certificates(folder):
    """A CA, and a certificate from it that is good for either end on loopback. Gives their three files."""
    ca, ca_key, certificate, key = (folder / name for name in ("ca.pem", "ca.key", "host.pem", "host.key"))
    new = [program("openssl"), "req", "-x509", "-newkey", "rsa:2048", "-nodes", "-days", "2"]
    authority = ["-subj", "/CN=Hospital CA", "-addext", "keyUsage=critical,keyCertSign"]
    host = ["-subj", "/CN=127.0.0.1", "-addext", "subjectAltName=IP:127.0.0.1", "-addext", "basicConstraints=CA:FALSE"]
    subprocess.run([*new, *authority, "-out", ca, "-keyout", ca_key], check=True, capture_output=True)
    signed = ["-CA", ca, "-CAkey", ca_key, "-out", certificate, "-keyout", key]
    subprocess.run([*new, *host, *signed], check=True, capture_output=True)
    return ca, certificate, key


class Orthanc:
    """It knows Hilum as the modality `hilum` at `hilum_port`. Its DICOM port takes no caller but that."""

    def __init__(self, folder, tls=None, **configuration):
        self._program, self.folder, self._process = program("Orthanc", "/usr/sbin/Orthanc"), folder, None
        if not PLUGIN.exists():
            unavailable("needs Orthanc's DICOMweb plug-in")
        http_port, self.dicom_port, self.hilum_port = free_port(), free_port(), free_port()
        root = f"http://127.0.0.1:{http_port}"
        self.web, self.dimse = f"{root}/dicom-web", f"dicom{'s' * bool(tls)}://ORTHANC@127.0.0.1:{self.dicom_port}"
        folder.mkdir(exist_ok=True)
        settings = {
            "StorageDirectory": str(folder),
            "IndexDirectory": str(folder),
            "SyncStorageArea": False,
            "OverwriteInstances": True,
            "Plugins": [str(PLUGIN)],
            "HttpPort": http_port,
            "HttpThreadsCount": 4,
            "RemoteAccessAllowed": False,
            "AuthenticationEnabled": True,
            "RegisteredUsers": {USER: PASSWORD},
            "DefaultEncoding": "Utf8",
            "DicomAet": "ORTHANC",
            "DicomPort": self.dicom_port,
            "DicomAlwaysAllowEcho": False,
            "DicomAlwaysAllowStore": False,
            "DicomCheckCalledAet": True,
            "DicomCheckModalityHost": True,
            "DicomModalities": {
                "hilum": {"AET": "HILUM", "Host": "127.0.0.1", "Port": self.hilum_port, "UseDicomTls": bool(tls)}
            },
        }
        if tls:
            ca, certificate, key = tls
            settings |= {
                "DicomTlsEnabled": True,
                "DicomTlsCertificate": str(certificate),
                "DicomTlsPrivateKey": str(key),
                "DicomTlsTrustedCertificates": str(ca),
            }
        (folder / "orthanc.json").write_text(json.dumps(settings | configuration))
        self.credentials = folder / "credentials.yaml"
        self.credentials.write_text(f"user: {USER}\npassword: {PASSWORD}\n")
        self.api = httpx.Client(base_url=root, auth=(USER, PASSWORD), timeout=120, trust_env=False)

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self.stop()
        self.api.close()

    def start(self):
        with (self.folder / "log").open("a") as log:
            command = [self._program, self.folder / "orthanc.json"]
            self._process = subprocess.Popen(command, stdout=log, stderr=log, env=_NO_DELAY)
        wait_until(self._answers)

    def _answers(self):
        assert self._process.poll() is None, (self.folder / "log").read_text()
        with suppress(httpx.TransportError):
            return self.api.get("/system").is_success

    def stop(self):
        self._process.kill()
        self._process.wait()

    def add(self, *paths):
        """Gives Orthanc's ids of the instances."""
        return [
            self.api.post("/instances", content=path.read_bytes()).raise_for_status().json()["ID"] for path in paths
        ]

    def push(self, *instances):
        self.api.post("/modalities/hilum/store", json={"Resources": instances}).raise_for_status()

    def find(self, level, **query):
        return self.api.post("/tools/find", json={"Level": level, "Query": query}).raise_for_status().json()

    def refile(self, study_uid, new_uids=False, **tags):
        """Correct every object of a study. Gives Orthanc's id and the UID of the study as it now is.

        Orthanc 1.10 changes the PatientID of no single study, so the objects are changed one by one, and stored again.
        """
        changed, uids = [], defaultdict(uid.generate_uid)
        for instance in self.find("Instance", StudyInstanceUID=study_uid):
            own = self.api.get(f"/instances/{instance}/simplified-tags").json()
            keys = ("StudyInstanceUID", "SeriesInstanceUID", "SOPInstanceUID")
            change = {"Replace": tags | {key: uids[own[key]] if new_uids else own[key] for key in keys}, "Force": True}
            changed.append(self.api.post(f"/instances/{instance}/modify", json=change).raise_for_status().content)
        self.delete(study_uid)
        stored = [self.api.post("/instances", content=each).raise_for_status().json() for each in changed]
        return stored[0]["ParentStudy"], uids.get(study_uid, study_uid)

    def split(self, instance, **tags):
        """Move a film's series to a new study. Gives Orthanc's id of that."""
        series = self.api.get(f"/instances/{instance}/series").json()
        change = {"Series": [series["ID"]], "Replace": tags, "KeepSource": False}
        return (
            self.api.post(f"/studies/{series['ParentStudy']}/split", json=change)
            .raise_for_status()
            .json()["TargetStudy"]
        )

    def delete(self, study_uid):
        for study in self.find("Study", StudyInstanceUID=study_uid):
            self.api.delete(f"/studies/{study}").raise_for_status()

    def clear(self):
        for patient in self.api.get("/patients").json():
            self.api.delete(f"/patients/{patient}")

    def reports(self):
        """Every SR and PDF, by modality and then in order."""
        found = []
        for modality in ("DOC", "SR"):
            ids = self.api.post("/tools/find", json={"Level": "Instance", "Query": {"Modality": modality}}).json()
            files = (pydicom.dcmread(BytesIO(self.api.get(f"/instances/{each}/file").content)) for each in ids)
            found += sorted(files, key=lambda file: file.InstanceNumber)
        return found

    def settings(self, protocol, **changes):
        """For a Hilum that reaches this Orthanc by `web` or `dimse`."""
        login = {"credentials": self.credentials} if protocol == "web" else {}
        return {"pacs": getattr(self, protocol), "port": self.hilum_port} | login | changes


@contextmanager
def behind_nginx(url, tls, folder):
    """The https:// address of a proxy in front of `url`. Debian's Orthanc exits when it serves HTTPS itself."""
    _, certificate, key = tls
    port, address = free_port(), httpx.URL(url)
    paths = "".join(f"{kind}_temp_path {folder};" for kind in ("client_body", "proxy", "fastcgi", "uwsgi", "scgi"))
    (folder / "nginx.conf").write_text(
        f"daemon off; master_process off; pid {folder}/nginx.pid; events {{}} http {{ access_log off; {paths} server {{"
        f"listen 127.0.0.1:{port} ssl; ssl_certificate {certificate}; ssl_certificate_key {key};"
        f"location / {{ proxy_pass http://127.0.0.1:{address.port}; }} }} }}"
    )
    with subprocess.Popen([program("nginx", "/usr/sbin/nginx"), "-e", "stderr", "-c", folder / "nginx.conf"]) as nginx:
        try:
            wait_until((folder / "nginx.pid").exists)
            yield f"https://127.0.0.1:{port}{address.path}"
        finally:
            nginx.kill()


@contextmanager
def linked(room, pacs=None, **settings):
    """A link whose port is open. Its background work is left to the test, step by step."""
    with closing(PacsLink(room, PacsSettings(pacs=pacs and PacsAddress.parse(pacs), **settings))) as link:
        link.listen()
        yield link


@contextmanager
def beside(room, pacs=None, **settings):
    """A whole server, with its link at work. Yields its URL and the link."""
    served = Site(room)
    chosen = PacsSettings(pacs=pacs and PacsAddress.parse(pacs), send_reports=bool(pacs), **settings)
    with serving(served) as url, closing(PacsLink(room, chosen)) as served.pacs:
        served.pacs.start()
        yield url, served.pacs


def drain(*services):
    """Do every job that is due."""
    for service in services:
        while service.work():
            pass


def rejection_note(path, film, code="113037"):
    """An IOCM note that rejects the film in that file."""
    rejected, title, item, named = pydicom.dcmread(film), Dataset(), Dataset(), Dataset()
    title.CodeValue, title.CodingSchemeDesignator, title.CodeMeaning = code, "DCM", "Rejected"
    named.ReferencedSOPClassUID, named.ReferencedSOPInstanceUID = rejected.SOPClassUID, rejected.SOPInstanceUID
    item.RelationshipType, item.ValueType, item.ReferencedSOPSequence = "CONTAINS", "IMAGE", [named]
    tags = {keyword: rejected.get(keyword) for keyword in ("StudyInstanceUID", "PatientID", "PatientName")}
    tags |= dict.fromkeys(["Rows", "Columns", "PixelData"])
    tags |= {"SOPClassUID": uid.KeyObjectSelectionDocumentStorage, "Modality": "KO"}
    return save(path, dataset(ConceptNameCodeSequence=[title], ContentSequence=[item], **tags))


class LinkedTab(Tab):
    """A reader's tab on a server that has this link."""

    def __init__(self, link, study=None, reader="ann"):
        super().__init__(link.room, reader=reader)
        self.caller, self.link = replace(self.caller, served=SimpleNamespace(pacs=link)), link
        if study:
            self.open(study)

    def open(self, study):
        """As the page does it, and then as far as the server's workers would take it."""
        self.do("open", study=study)
        self.do("pacs_status", opened=True)
        if self.link.reconciler:
            drain(self.link.reconciler)
        self.do("sync")

    @property
    def notices(self):
        return self.do("worklist")["notices"]["notices"]

    @property
    def said(self):
        return " ".join(notice["text"] for notice in self.notices)

    def answer(self, label):
        """Press the button of a notice."""
        (answer,) = (each["answer"] for each in self.notices if each["answer"] and each["answer"]["label"] == label)
        about, upto = answer["about"], answer["upto"]
        command, arguments = {
            "alert": ("answer_alert", {"kind": about, "upto": upto}),
            "amend": ("amend", {"version": upto}),
            "second_report": ("second_report_seen", {"signer": about}),
            "close_task": ("close_task", {"reading": about}),
        }[answer["kind"]]
        self.do(command, **arguments)
        self.do("sync")

    def sign(self, text="Clear.", **more):
        return self.ask("sign", **self.signing(text=text, told="nobody", **more))

    @property
    def delivery(self):
        return self.do("pacs_status")["delivery"]


@contextmanager
def standing_in(orthanc, behave):
    """The address of a DICOMweb server that differs from Orthanc as `behave(request, forward)` says.

    `behave` gives the reply, and `forward(request)` gives Orthanc's.
    """

    def forward(request):
        headers = {name: value for name, value in request.headers.items() if name in ("accept", "content-type")}
        return orthanc.api.request(
            request.method, request.url.raw_path.decode(), headers=headers, content=request.content
        )

    class Handler(BaseHTTPRequestHandler):
        def answer(self):
            body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            reply = behave(httpx.Request(self.command, self.path, headers=self.headers.items(), content=body), forward)
            with suppress(OSError):
                self.send_response(reply.status_code)
                for name in {"content-type", "retry-after"} & set(reply.headers):
                    self.send_header(name, reply.headers[name])
                self.end_headers()
                self.wfile.write(reply.content)

        do_GET = do_POST = answer

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}/dicom-web"
        finally:
            server.shutdown()
