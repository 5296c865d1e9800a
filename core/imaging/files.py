"""Find the files among paths, folders and zips, and recognise each by its content."""

import hashlib
import lzma
import os
import struct
import zipfile
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import BinaryIO, NamedTuple, cast

from core.errors import HilumError
from core.imaging import limits
from core.imaging.dicom import decode_dicom, looks_like_dicom, peek_dicom, peek_objection, pixel_digest
from core.imaging.pictures import JPEG_SIGNATURE, PNG_SIGNATURE, decode_picture
from core.imaging.radiograph import Header, Radiograph, Refusal, RefusalCode
from core.imaging.rejections import Rejection, RejectionNote

_IMAGE_SUFFIXES = {".dcm", ".dicom", ".png", ".jpg", ".jpeg"}
_ZIP_ERRORS = (zipfile.BadZipFile, zlib.error, lzma.LZMAError, NotImplementedError, EOFError, UnicodeDecodeError)
_ZIP_ENTRY = b"PK\x03\x04"
_EMPTY_ZIP = b"PK\x05\x06"
_LOCAL_HEADER = struct.Struct("<26xHH")  # it ends with the lengths of the name and the extra field


class Problem(NamedTuple):
    """A file that gave no picture. A skipped one is only worth a note."""

    name: str
    reason: str
    skipped: bool = False
    code: RefusalCode | None = None
    rejection: Rejection | None = None  # what the file withdraws, if it is a rejection note


@dataclass(frozen=True, slots=True)
class File:
    """A file on disk or inside a zip. Zips are read in place, so no entry name ever becomes a path."""

    name: str
    path: Path
    entry: zipfile.ZipInfo | None = None
    chosen: bool = False  # named by the user, not found in a folder

    @contextmanager
    def open(self) -> Iterator[BinaryIO]:
        try:
            if self.entry is None:
                if self.path.exists() and not self.path.is_file():
                    raise Refusal(RefusalCode.NOT_AN_IMAGE, "it is not a regular file")
                limits.check_file_size(self.path.stat().st_size)
                with self.path.open("rb") as file:
                    yield file
            else:
                limits.check_file_size(self.entry.file_size)
                if self.entry.flag_bits & 1:
                    raise Refusal(RefusalCode.CANNOT_OPEN, "it is protected by a password; unpack the zip first")
                with self.path.open("rb") as archive, _open_entry(archive, self.entry) as member:
                    yield cast(BinaryIO, member)
        except OSError as error:
            cause = f"it cannot be opened: {(error.strerror or 'read error').lower()}"
            raise Refusal(RefusalCode.CANNOT_OPEN, cause) from error
        except _ZIP_ERRORS as error:
            raise Refusal(RefusalCode.DAMAGED, "its zip entry is damaged or uses an unsupported compression") from error

    def peek(self) -> Header:
        """The header alone, which is enough to group and to refuse oversized files."""
        with self.open() as file:
            return peek_dicom(file) if _is_dicom(file) else Header()

    def objection(self) -> Refusal | None:
        """What the header holds against an adult chest radiograph."""
        with self.open() as file:
            return peek_objection(file) if _is_dicom(file) else None

    def pixel_digest(self) -> str:
        with self.open() as file:
            return pixel_digest(file)

    def read(self) -> Radiograph:
        with self.open() as file:
            return decode_dicom(file) if _is_dicom(file) else decode_picture(file)

    def sha256(self) -> str:
        with self.open() as file:
            return hashlib.file_digest(file, "sha256").hexdigest()  # type: ignore[call-overload]

    def problem(self, refusal: Refusal, alone: bool = False) -> Problem:
        """`alone` says that no image came with the file, so that skipping it would leave nothing."""
        if isinstance(refusal, RejectionNote):
            return Problem(self.name, refusal.cause, True, refusal.code, refusal.rejection)
        name = PurePosixPath(self.name)
        expected = self.chosen or (name.suffix.lower() in _IMAGE_SUFFIXES and not name.name.startswith("._"))
        skipped = {
            RefusalCode.NOT_AN_IMAGE: not expected,
            RefusalCode.EMPTY_ZIP: not self.chosen,
            RefusalCode.OTHER_DICOM_OBJECT: not (self.chosen and alone) or name.name.upper() == "DICOMDIR",
        }
        return Problem(self.name, refusal.cause, skipped.get(refusal.code, False), refusal.code)


def _open_entry(archive: BinaryIO, entry: zipfile.ZipInfo) -> zipfile.ZipExtFile:
    """A new ZipFile would parse the whole directory for each entry, and a shared one would hold the file open."""
    archive.seek(entry.header_offset)
    header = archive.read(_LOCAL_HEADER.size)
    if len(header) < _LOCAL_HEADER.size or not header.startswith(_ZIP_ENTRY):
        raise zipfile.BadZipFile("no entry lies where the directory says")
    archive.seek(sum(_LOCAL_HEADER.unpack(header)), os.SEEK_CUR)
    return zipfile.ZipExtFile(archive, "r", entry)


def _is_dicom(file: BinaryIO) -> bool:
    start = file.read(132)
    file.seek(0)
    if looks_like_dicom(start):
        return True
    if start.startswith((PNG_SIGNATURE, JPEG_SIGNATURE)):
        return False
    raise Refusal(RefusalCode.NOT_AN_IMAGE, "it is not a DICOM, PNG or JPEG image" if start else "it is empty")


def read_file(path: Path) -> Radiograph:
    try:
        return File(str(path), path).read()
    except Refusal as refusal:
        raise HilumError(f"{path}: {refusal}") from refusal


def find_files(paths: Iterable[Path]) -> Iterator[File | Problem]:
    seen: set[str] = set()
    for path in paths:
        # Every image on a CD lies below its DICOMDIR, and the files are more reliable than that index.
        root = path.parent if path.name.upper() == "DICOMDIR" and path.is_file() else path
        for found in _walk(root) if root.is_dir() else [File(str(path), path, chosen=True)]:
            if isinstance(found, Problem):
                yield found
            elif (real := os.path.realpath(found.path)) not in seen:
                seen.add(real)
                if len(seen) > limits.MAX_FILES:
                    raise HilumError(f"There are more than {limits.MAX_FILES:,} files. Give them in parts.")
                yield from unpack(found)


def _walk(folder: Path) -> Iterator[File | Problem]:
    errors: list[OSError] = []
    for parent, folders, names in os.walk(folder, onerror=errors.append):
        folders.sort()
        yield from (File(os.path.join(parent, name), Path(parent, name)) for name in sorted(names))
    yield from (
        Problem(str(error.filename), "the folder cannot be opened", code=RefusalCode.CANNOT_OPEN) for error in errors
    )


def unpack(file: File) -> list[File | Problem]:
    """A zip's entries, or else the file itself."""
    try:
        if not file.path.is_file():
            return [file]
        with file.path.open("rb") as stream:
            if stream.read(4) not in (_ZIP_ENTRY, _EMPTY_ZIP):
                return [file]
        with zipfile.ZipFile(file.path) as archive:
            entries = [entry for entry in archive.infolist() if not entry.is_dir()]
    except OSError:
        return [file]
    except _ZIP_ERRORS:
        return [file.problem(Refusal(RefusalCode.DAMAGED, "the zip file is damaged or cut short"))]
    if not entries:
        return [file.problem(Refusal(RefusalCode.EMPTY_ZIP, "the zip file is empty"))]
    if len(entries) > limits.MAX_ZIP_ENTRIES:
        cause = f"it has {len(entries):,} entries, and the limit is {limits.MAX_ZIP_ENTRIES:,}"
        return [file.problem(Refusal(RefusalCode.OVER_LIMIT, cause))]
    if sum(entry.file_size for entry in entries) > limits.MAX_UNPACKED_BYTES:
        cause = f"it unpacks to more than the limit of {limits.MAX_UNPACKED_BYTES // 2**30} GB"
        return [file.problem(Refusal(RefusalCode.OVER_LIMIT, cause))]
    entries.sort(key=lambda entry: entry.filename)
    return [_member(file, entry) for entry in entries]


def _member(archive: File, entry: zipfile.ZipInfo) -> File | Problem:
    """Known by its name, because documents and programs on a CD are zips too."""
    name, path = f"{archive.name}/{entry.filename}", PurePosixPath(entry.filename)
    if path.suffix.lower() == ".zip" and not path.name.startswith("._"):
        return Problem(name, "it is a zip inside a zip; unpack the outer one first", code=RefusalCode.UNSUPPORTED)
    return File(name, archive.path, entry)
