"""Rejection notes, by which a PACS withdraws pictures (IHE Imaging Object Change Management)."""

from typing import NamedTuple

from pydicom import Dataset, uid

from core.imaging.radiograph import Refusal, RefusalCode
from core.imaging.tags import items, text

_EXPIRED = "113039"
_REASONS = {
    "113001": "it was rejected for its quality",
    "113037": "it was rejected for patient safety",
    "113038": "it was taken under the wrong worklist entry",
    _EXPIRED: "its retention period has ended",
}


class Rejection(NamedTuple):
    study_uid: str
    instance_uids: frozenset[str]
    reason: str
    lasting: bool  # whether the pictures stay rejected if they are sent again


class RejectionNote(Refusal):
    """A file that is no picture, but withdraws some."""

    def __init__(self, rejection: Rejection) -> None:
        super().__init__(RefusalCode.OTHER_DICOM_OBJECT, "it is a rejection note, not an image")
        self.rejection = rejection


def read_rejection(dataset: Dataset) -> Rejection | None:
    """None for any other object, such as a note that marks key images."""
    if text(dataset, "SOPClassUID") != uid.KeyObjectSelectionDocumentStorage:
        return None
    titles = items(dataset, "ConceptNameCodeSequence")
    code = next((text(title, "CodeValue") for title in titles if text(title, "CodingSchemeDesignator") == "DCM"), "")
    if code not in _REASONS:
        return None
    named = frozenset(
        text(picture, "ReferencedSOPInstanceUID")
        for item in items(dataset, "ContentSequence")
        for picture in items(item, "ReferencedSOPSequence")
    )
    return Rejection(text(dataset, "StudyInstanceUID"), named - {""}, _REASONS[code], code != _EXPIRED)
