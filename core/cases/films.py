"""A case's film: the picture and what is needed to read it, and nothing that names the patient."""

import hashlib
from pathlib import Path

import numpy as np
from pydicom import Dataset
from pydicom.uid import DigitalXRayImageStorageForPresentation, generate_uid
from pydicom.valuerep import DSfloat

from core.cases.case import Case, Picture
from core.errors import HilumError
from core.imaging.radiograph import Radiograph, RefusalCode, SpacingKind, View
from core.studies.cases import CASE_MAKER

_OLDEST = 90  # a greater age is rare enough to identify
_MARK_GRID, _MARK_DIGITS = 48, 10
_ASPECT_UNITS = 1000


def picture_mark(radiograph: Radiograph) -> str:
    """A short hash of where the picture grows brighter, which is the same for a film and for its case's copy."""
    rows, columns = (np.linspace(0, side - 1, _MARK_GRID).astype(int) for side in radiograph.levels.shape[:2])
    shades = radiograph.curve.clip(0, 1)[radiograph.levels[np.ix_(rows, columns)]]
    return hashlib.sha256(np.packbits(shades[:, 1:] > shades[:, :-1]).tobytes()).hexdigest()[:_MARK_DIGITS]


def _add_scale(film: Dataset, radiograph: Radiograph) -> None:
    header = radiograph.header
    if header.spacing_mm is None:
        film.PixelAspectRatio = [round(_ASPECT_UNITS * radiograph.pixel_aspect), _ASPECT_UNITS]
        return
    keyword = "ImagerPixelSpacing" if header.spacing_kind is SpacingKind.DETECTOR else "PixelSpacing"
    setattr(film, keyword, [DSfloat(side, auto_format=True) for side in header.spacing_mm])
    if header.spacing_kind is SpacingKind.CALIBRATED:
        film.PixelSpacingCalibrationType = "GEOMETRY"


def _projection(case: Case, picture: Picture, radiograph: Radiograph) -> str:
    """From fixed words, since a tag can hold any text."""
    if picture.view is View.LATERAL:
        return "LATERAL"
    stated = (case.subgroups.get("projection"), radiograph.header.projection)
    return next((each for each in stated if each in ("PA", "AP")), None) or ""


def write_film(path: Path, case: Case, picture: Picture, radiograph: Radiograph, title: str, study_uid: str) -> None:
    """A new file, so that no tag is kept by accident. Text that is burned into the pixels stays."""
    if radiograph.objection and radiograph.objection_code is not RefusalCode.CHILD:
        raise HilumError(f"{picture.path} cannot be a case: {radiograph.objection}.")
    header, film = radiograph.header, Dataset()
    film.SOPClassUID, film.Modality = DigitalXRayImageStorageForPresentation, "DX"
    film.StudyInstanceUID, film.SeriesInstanceUID = study_uid, generate_uid(None)
    film.SpecificCharacterSet, film.PatientName, film.ManufacturerModelName = "ISO_IR 192", title, CASE_MAKER
    film.InstanceNumber, film.ViewPosition = case.pictures.index(picture) + 1, _projection(case, picture, radiograph)
    sex, age = case.subgroups.get("sex", header.sex)[:1], header.age_years if case.age is None else case.age
    film.PatientSex = sex if sex in ("M", "F") else ""
    film.PatientAge = "" if age is None else f"{int(np.clip(age, 0, _OLDEST)):03}Y"
    _add_scale(film, radiograph)
    brightness = radiograph.brightness()
    depth, colours = (np.uint8, "RGB") if brightness.ndim == 3 else (np.uint16, "MONOCHROME2")
    film.set_pixel_data(np.rint(brightness * np.iinfo(depth).max).astype(depth), colours, np.iinfo(depth).bits)
    film.SOPInstanceUID = generate_uid(None)
    film.save_as(path, enforce_file_format=True)
