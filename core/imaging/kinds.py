"""What kind of picture a header describes: a film as it was taken, a special view, or something made from a film."""

import re

from pydicom import Dataset, uid

from core.imaging.radiograph import PictureKind, clock_of
from core.imaging.tags import day, items, text, values

_CHEST = re.compile(r"CHEST|THORA|TORA[XC]|CXR|LUNG|PULMON|POLMON|POUMON")
_RIBS = re.compile(r"\b(RIBS?|RIPPEN?|COSTAL|COSTILLAS)\b(?! SUPPRESS)")
_OBLIQUE = re.compile(r"\b([LR][AP]O|[LR]LO|OBL|OBLIQUE)\b")
_DECUBITUS = re.compile(r"\b([LR]LD|DECUB[A-Z]*)\b")
# A supine film is "décubitus dorsal" in French.
_ON_THE_BACK = re.compile(r"\b(DORSAL|SUPIN[EO])\b")
_PROCESSED = re.compile(r"\b(BONE|SOFT TISSUE|SUPPRESS[A-Z]*|SUBTRACT[A-Z]*|EDGE|ENHANCED?)\b")
# The ConversionType of a capture that was a film once, and was scanned or taken from a detector's cable.
_SCANNED = ("DF", "DI", "SI")


def _words(*texts: str) -> str:
    return " ".join(re.findall("[A-Z]+", " ".join(texts).upper()))


def names_the_chest(description: str) -> bool:
    return bool(_CHEST.search(description.upper()))


def _view_words(dataset: Dataset) -> str:
    """The study's description is left out, because it covers every film of the study."""
    coded = [text(item, "CodeMeaning") for item in items(dataset, "ViewCodeSequence")]
    return _words(text(dataset, "ViewPosition"), text(dataset, "SeriesDescription"), *coded)


def picture_kind(dataset: Dataset) -> PictureKind:
    view, image_type = _view_words(dataset), [str(each).upper() for each in values(dataset, "ImageType")]
    if _RIBS.search(_words(view, text(dataset, "BodyPartExamined"))) and not names_the_chest(view):
        return PictureKind.RIBS
    if _OBLIQUE.search(view):
        return PictureKind.OBLIQUE
    is_capture = text(dataset, "SOPClassUID") == uid.SecondaryCaptureImageStorage
    if is_capture and text(dataset, "ConversionType").upper() not in _SCANNED:
        return PictureKind.CAPTURE
    if "DERIVED" not in image_type[:1]:
        return PictureKind.ORIGINAL
    if "SECONDARY" in image_type or _PROCESSED.search(_words(view, *image_type)):
        return PictureKind.REPROCESSED
    return PictureKind.DERIVED


def is_decubitus(dataset: Dataset) -> bool:
    view = _view_words(dataset)
    return bool(_DECUBITUS.search(view)) and not _ON_THE_BACK.search(view)


def source_uid(dataset: Dataset) -> str:
    """The SOPInstanceUID of the picture that this one was made from, if the header names one."""
    return next((text(item, "ReferencedSOPInstanceUID") for item in items(dataset, "SourceImageSequence")), "")


def acquisition_time(dataset: Dataset) -> str:
    """When the film was taken, such as `2024-01-31 09:12`. Without a date it is `09:12`, and without a time empty."""
    if len(clock := clock_of(text(dataset, "AcquisitionDateTime")[8:])) >= 4:
        date = day(dataset, "AcquisitionDateTime")
    else:
        clock = clock_of(text(dataset, "AcquisitionTime"))
        date = day(dataset, "AcquisitionDate") or day(dataset, "StudyDate")
    if len(clock) < 4:
        return ""
    return f"{date or ''} {clock[:2]}:{clock[2:4]}".strip()
