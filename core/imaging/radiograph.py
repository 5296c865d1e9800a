"""One decoded picture and what is known about it."""

import hashlib
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from enum import StrEnum, auto

import numpy as np
from numpy.typing import NDArray

from core.errors import HilumError

_TIME = re.compile(r"([01]\d|2[0-3])([0-5]\d(([0-5]\d|60)(\.\d{1,6})?)?)?")
ADULT_AGE = 18
A_CHILD = f"the header gives a child's age, and the model is for adults of {ADULT_AGE} and over"
AN_ANIMAL = "the species or breed tag describes an animal"


class View(StrEnum):
    FRONTAL = "frontal"
    LATERAL = "lateral"


class SpacingKind(StrEnum):
    """Where a millimetre of `Header.spacing_mm` lies."""

    DETECTOR = auto()  # on the detector or scanned film, so anatomy is magnified
    CALIBRATED = auto()  # in the patient
    UNKNOWN = auto()


class PictureKind(StrEnum):
    ORIGINAL = auto()
    DERIVED = auto()  # as many devices call a film that they have only prepared for viewing
    REPROCESSED = auto()  # such as a bone image, or a copy with enhanced edges
    CAPTURE = auto()
    RIBS = auto()
    OBLIQUE = auto()


class Shutter(StrEnum):
    """What a display shutter hides."""

    NONE = auto()
    OVER_BORDER = auto()
    OVER_ANATOMY = auto()
    LIFTED = auto()  # Hilum made this file from one that has a shutter


class RefusalCode(StrEnum):
    CANNOT_OPEN = auto()
    NOT_AN_IMAGE = auto()  # such as the viewer program on a CD
    OTHER_DICOM_OBJECT = auto()  # a sound file that holds no picture, such as a report or a DICOMDIR
    EMPTY_ZIP = auto()
    DAMAGED = auto()
    INVALID_TAG = auto()
    UNSUPPORTED = auto()
    OVER_LIMIT = auto()
    DUPLICATE = auto()
    DIFFERENT_PATIENT = auto()
    REJECTED = auto()  # by a rejection note
    # Objections: the picture can be viewed, but is not for the model.
    OTHER_MODALITY = auto()
    OTHER_BODY_PART = auto()
    ANIMAL = auto()
    CHILD = auto()
    FOR_PROCESSING = auto()


class Refusal(HilumError):
    """A file that cannot be read. The text gives the cause; callers add the file's name."""

    code: RefusalCode

    def __init__(self, code: RefusalCode, cause: str) -> None:
        super().__init__(code, cause)
        self.code, self.cause = code, cause

    def __str__(self) -> str:
        return self.cause


@contextmanager
def refusing(cause: str, code: RefusalCode = RefusalCode.DAMAGED) -> Iterator[None]:
    try:
        yield
    except Refusal:
        raise
    except Exception as error:  # damage surfaces as any exception type, from deep in a parser or a codec
        raise Refusal(code, cause) from error


def clock_of(time: str) -> str:
    """The valid start of a time, in DICOM's form, which may stop after the hour or the minute."""
    valid = _TIME.match(time.replace(":", ""))
    return valid[0] if valid else ""


@dataclass(frozen=True)
class Header:
    """The tags that Hilum uses. Absent or invalid ones are empty."""

    patient_name: str = ""
    patient_id: str = ""
    birth_date: str = ""
    sex: str = ""
    age_years: float | None = None
    study_date: str = ""
    study_time: str = ""
    study_id: str = ""
    accession: str = ""
    study_uid: str = ""
    series_uid: str = ""
    instance_uid: str = ""
    class_uid: str = ""
    projection: str = ""
    spacing_mm: tuple[float, float] | None = None  # between rows, between columns
    spacing_kind: SpacingKind = SpacingKind.UNKNOWN
    patient_id_issuer: str = ""
    referring_physician: str = ""
    manufacturer: str = ""
    scanner_model: str = ""
    station: str = ""
    indication: str = ""
    modality: str = ""
    kind: PictureKind = PictureKind.ORIGINAL
    source_uid: str = ""  # of the picture that this one was made from
    acquired: str = ""  # such as `2024-01-31 09:12`
    decubitus: bool = False
    shutter: Shutter = Shutter.NONE  # known once the pixels are decoded

    @property
    def clock(self) -> str:
        return clock_of(self.study_time)

    @property
    def time_of_day(self) -> str:
        """Such as `09:30`, or `09 h` if the time stops before the minute. Empty if there is none."""
        hours, minutes = self.clock[:2], self.clock[2:4]
        return f"{hours}:{minutes}" if minutes else hours and f"{hours} h"

    @property
    def tagged_view(self) -> View | None:
        if self.projection in ("PA", "AP"):
            return View.FRONTAL
        return View.LATERAL if self.projection in ("LL", "RL") or "LAT" in self.projection else None


@dataclass(frozen=True)
class Radiograph:
    """An upright picture. `curve[levels]` is its brightness, bone bright, with 0..1 spanning the file's window.

    The curve is not clipped, so the viewer can still show what the window hides.
    """

    levels: NDArray[np.uint16]  # (H, W), or (H, W, 3) for a colour picture
    curve: NDArray[np.float32]
    header: Header = Header()
    objection: str = ""  # why the header rules out an adult human chest radiograph
    notes: tuple[str, ...] = ()
    objection_code: RefusalCode | None = None
    overlay: NDArray[np.bool_] | None = None  # (H, W): marks for the viewer, which the model never sees
    pixel_aspect: float = 1.0  # a pixel's height over its width

    def brightness(self) -> NDArray[np.float32]:
        return self.curve.clip(0, 1)[self.levels]

    def fingerprint(self) -> str:
        """The same for one exposure in every lossless encoding, under any window, patient and UIDs."""
        digest = hashlib.sha256(repr(self.levels.shape).encode())
        digest.update(np.ascontiguousarray(self.levels, "<u2").data)
        return digest.hexdigest()
