"""Routes that move files: uploads in, and pixels, reports and exports out.

Gradio's upload route is not used, because it keeps files in the system's temp folder under their own names.
"""

import json
from collections.abc import Callable, Iterator
from datetime import date
from itertools import islice
from pathlib import Path

import numpy as np
from fastapi import APIRouter, Request
from pydantic import ValidationError
from starlette.concurrency import run_in_threadpool
from starlette.responses import Response, StreamingResponse

from app.server.commands.intake import IntakeReply, load_files
from app.server.commands.registry import Caller, Id
from app.server.site import Site
from app.server.views.picture import picture_view
from core.access.accounts import Role
from core.audit import export
from core.audit.events import Filter
from core.audit.formats import Format
from core.errors import HilumError, Unavailable, explain_invalid
from core.folders import create_private
from core.imaging import limits
from core.imaging.display import Picture, first_picture, full_picture
from core.imaging.files import File, unpack
from core.imaging.radiograph import Radiograph
from core.reports.pdf import render_pdf
from core.reports.report import ReportFormat, export_report

_MAX_LISTING_BYTES = 4 * 2**20
_EXPORT_FILES = {
    Format.CSV: ("csv", "text/csv; charset=utf-8"),
    Format.JSONL: ("jsonl", "application/jsonl"),
    Format.FHIR: ("fhir.json", "application/fhir+json"),
}


def _attachment(name: str) -> dict[str, str]:
    return {"Content-Disposition": f'attachment; filename="{name}"'}


async def _receive_files(request: Request, folder: Path) -> list[File]:
    """The body is one line of JSON, [[name, size], ...], and then the files' bytes in that order."""
    if int(request.headers.get("content-length", 0)) > limits.MAX_UNPACKED_BYTES:
        raise HilumError(f"One upload can hold {limits.MAX_UNPACKED_BYTES // 2**30} GB at most. Load it in parts.")
    chunks, pending = request.stream(), b""
    while b"\n" not in pending and len(pending) < _MAX_LISTING_BYTES and (chunk := await anext(chunks, b"")):
        pending += chunk
    line, _, pending = pending.partition(b"\n")
    try:
        listing = [(str(name)[:300].encode(errors="replace").decode(), int(size)) for name, size in json.loads(line)]
    except (ValueError, TypeError) as error:
        raise HilumError("The upload is malformed, or lists too many files.") from error
    files = []
    for number, (name, size) in enumerate(listing):
        files.append(File(name, folder / str(number), chosen="/" not in name))
        with create_private(files[-1].path) as file:
            while size > 0:
                if not (pending := pending or await anext(chunks, b"")):
                    raise HilumError(f"The upload ended in the middle of {name}.")
                size, pending = size - file.write(pending[:size]), pending[size:]
    return files


def _batched(lines: Iterator[bytes]) -> Iterator[bytes]:
    while batch := b"".join(islice(lines, 500)):
        yield batch


def transfer_routes(served: Site) -> APIRouter:
    router = APIRouter(prefix="/hilum")

    def admitted(request: Request, role: Role, deliberate: bool = True) -> Caller:
        return Caller.of(served, request.state).admit(request.query_params.get("reader", ""), role, deliberate)

    @router.post("/upload")
    async def upload(request: Request) -> IntakeReply:
        caller = await run_in_threadpool(admitted, request, Role.READER)
        try:
            with caller.room.archive.scratch.folder() as folder:
                files = await _receive_files(request, folder)
                return await run_in_threadpool(load_files, caller, (entry for file in files for entry in unpack(file)))
        except OSError as error:
            raise Unavailable(f"The files cannot be stored ({error.strerror}).") from error

    def send_picture(request: Request, study: str, sha256: str, render: Callable[[Radiograph], Picture]) -> Response:
        """Rows of little-endian values, which the Hilum-Picture header describes."""
        caller = admitted(request, Role.READER, deliberate=False)
        if sha256 not in caller.room.released_study(caller.name, study).hashes:
            raise HilumError("That image is not part of the study.")
        radiograph = caller.room.archive.radiograph(sha256)
        picture = render(radiograph)
        values = np.ascontiguousarray(picture.values, picture.values.dtype.newbyteorder("<"))
        # From the decoded file, so that the spacing fits these pixels whichever release stored the header.
        described = picture_view(picture, radiograph.header).model_dump(mode="json")
        headers = {"Hilum-Picture": json.dumps(described)}  # in ASCII, as a header must be
        return Response(values.data.cast("B"), media_type="application/octet-stream", headers=headers)

    @router.get("/film/{study}/{sha256}")
    def film(request: Request, study: Id, sha256: Id) -> Response:
        return send_picture(request, study, sha256, full_picture)

    @router.get("/film/{study}/{sha256}/first")
    def first_of_film(request: Request, study: Id, sha256: Id) -> Response:
        return send_picture(request, study, sha256, first_picture)

    @router.get("/report/{study}/{reading}/{format}")
    def report(request: Request, study: Id, reading: Id, format: ReportFormat, appendix: bool = False) -> Response:
        caller = admitted(request, Role.READER)
        signed = export_report(caller.room.archive, caller.name, study, reading, format)
        if format == "pdf":
            pdf = render_pdf(signed, appendix)
            return Response(pdf, media_type="application/pdf", headers=_attachment(f"hilum-{study}.pdf"))
        from core.reports.sr import render_sr  # highdicom would slow every start

        return Response(render_sr(signed), media_type="application/dicom", headers=_attachment(f"hilum-{study}.dcm"))

    @router.get("/export/{format}")
    def export_log(request: Request, format: Format, where: str = "{}", identified: bool = False) -> Response:
        caller = admitted(request, Role.AUDITOR)
        try:
            lines = export.export(caller.room.log, caller.name, format, Filter.model_validate_json(where), identified)
        except ValidationError as error:
            raise explain_invalid("That filter is not valid", error) from error
        suffix, media_type = _EXPORT_FILES[format]
        name = f"hilum-audit-{date.today()}{'-identified' if identified else ''}.{suffix}"
        return StreamingResponse(_batched(lines), media_type=media_type, headers=_attachment(name))

    return router
