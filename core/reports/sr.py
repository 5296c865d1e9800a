"""The signed report as a DICOM Comprehensive SR."""

import io

import highdicom
from pydicom import Dataset, uid

from core.imaging.radiograph import Header
from core.imaging.tags import assign
from core.reports.identity import local_time, predecessors, referenced_images, shared_tags
from core.reports.report import Report
from core.reports.sr_content import SCHEME, measurement_report, person_name

_KIND = "SR"
_IDENTITY = (
    "PatientName", "PatientID", "PatientBirthDate", "PatientSex", "StudyDate", "StudyTime", "StudyID",
    "AccessionNumber",
)  # fmt: skip


def _evidence(image: Header) -> Dataset:
    """Without the patient, whose tags highdicom would refuse or print where they are not quite valid."""
    dataset = assign(Dataset(), dict.fromkeys(_IDENTITY))
    dataset.SOPClassUID, dataset.SOPInstanceUID = image.class_uid, image.instance_uid
    dataset.SeriesInstanceUID, dataset.StudyInstanceUID = image.series_uid, image.study_uid
    return dataset


def sr_document(report: Report) -> Dataset:
    tags = shared_tags(report, _KIND)
    document = highdicom.sr.ComprehensiveSR(
        evidence=list(map(_evidence, referenced_images(report))),
        content=measurement_report(report)[0],
        series_instance_uid=str(tags["SeriesInstanceUID"]),
        series_number=900,
        sop_instance_uid=str(tags["SOPInstanceUID"]),
        instance_number=1,
        is_complete=True,
        is_final=True,
        is_verified=True,
        verifying_observer_name=person_name(report.signature.reader),
        verifying_organization="Not recorded",
        coding_schemes=[highdicom.coding_schemes.CodingSchemeIdentificationItem(SCHEME, name="Hilum")],
    )
    assign(document, tags)
    document.pop("ContributingEquipmentSequence", None)  # it holds the time of rendering
    document.VerifyingObserverSequence[0].VerificationDateTime = f"{local_time(report.versions[-1]):%Y%m%d%H%M%S%z}"
    if report.addenda:
        document.PredecessorDocumentsSequence = predecessors(report, uid.ComprehensiveSRStorage, _KIND)
    return document


def render_sr(report: Report) -> bytes:
    buffer = io.BytesIO()
    sr_document(report).save_as(buffer, enforce_file_format=True)
    return buffer.getvalue()
