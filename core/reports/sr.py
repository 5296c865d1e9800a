"""The signed report as a DICOM Comprehensive SR."""

import io
import re
from collections.abc import Sequence
from datetime import datetime

import highdicom
from highdicom import sr
from pydicom import Dataset
from pydicom.sr.codedict import codes
from pydicom.sr.coding import Code

from core.imaging.radiograph import Header
from core.notices import DISCLAIMER
from core.reports.report import MODEL_CAVEAT, NOT_ASSESSED, Report

_SCHEME = "99HILUM"
_CONTAINS = sr.RelationshipTypeValues.CONTAINS
_ESTIMATES = {"model": "Model alone", "current": "With the reader's signs", "threshold": "Operating point"}
_PERCENT = Code("%", "UCUM", "percent")


def _own(value: str, meaning: str) -> Code:
    return Code(value, _SCHEME, meaning[:64])


def _text(name: Code, value: str) -> sr.ContentItem:
    return sr.TextContentItem(name, re.sub(r"[\x00-\x09\x0b\x0e-\x1f]", " ", value), _CONTAINS)


def _section(name: Code, items: Sequence[sr.ContentItem], root: bool = False) -> sr.ContainerContentItem:
    container = sr.ContainerContentItem(
        name, is_content_continuous=False, relationship_type=None if root else _CONTAINS
    )
    container.ContentSequence = sr.ContentSequence(items)
    return container


def _evidence(image: Header, patient: Header) -> Dataset:
    """The image's identity, from which highdicom copies the patient and study."""
    tags = {
        "SOPClassUID": image.class_uid,
        "SOPInstanceUID": image.instance_uid,
        "SeriesInstanceUID": image.series_uid,
        "StudyInstanceUID": image.study_uid,
        "PatientName": patient.patient_name,
        "PatientID": patient.patient_id,
        "PatientBirthDate": patient.birth_date.replace("-", ""),
        "PatientSex": patient.sex if patient.sex in ("M", "F", "O") else "",
        "StudyDate": patient.study_date.replace("-", ""),
        "StudyTime": patient.study_time
        if re.fullmatch(r"([01]\d|2[0-3])([0-5]\d){0,2}(\.\d{1,6})?", patient.study_time)
        else "",
        "StudyID": patient.study_id,
        "AccessionNumber": patient.accession,
        "ReferringPhysicianName": "",
    }
    dataset = Dataset()
    for keyword, value in tags.items():
        setattr(dataset, keyword, value)
    return dataset


def _model_output(report: Report) -> list[sr.ContentItem]:
    items = [_text(codes.DCM.Comment, MODEL_CAVEAT)]
    for row in report.model_rows:
        values = [_text(_own("DIAGNOSIS", "Diagnosis"), row.name)]
        if row.threshold is None:
            values.append(_text(codes.DCM.Comment, NOT_ASSESSED))
        values += [
            sr.NumContentItem(_own(key.upper(), meaning), round(100 * value, 1), _PERCENT, relationship_type=_CONTAINS)
            for key, meaning in _ESTIMATES.items()
            if (value := getattr(row, key)) is not None
        ]
        items.append(_section(_own("ESTIMATE", "Model estimate"), values))
    return items


def render_sr(report: Report) -> bytes:
    signed = report.signature
    findings = [_text(codes.DCM.Finding, f"{name}: {state}") for name, state in report.findings + report.signs]
    findings += [_text(codes.DCM.Comment, remark) for remark in report.remarks]
    images = [
        sr.ImageContentItem(codes.DCM.SourceOfMeasurement, i.class_uid, i.instance_uid, relationship_type=_CONTAINS)
        for i in report.images
    ]
    content = [
        _text(codes.DCM.Comment, DISCLAIMER),
        _section(Code("19005-8", "LN", "Impressions"), [_text(codes.DCM.Impression, report.impression)]),
        *(
            _section(
                Code("55107-7", "LN", "Addendum"),
                [_text(codes.DCM.Comment, f"{event.minute}: {event.text['addendum']}")],
            )
            for event in report.addenda
        ),
        _section(Code("59776-5", "LN", "Findings"), findings),
        _section(_own("MODEL_OUTPUT", "Model output, not verified"), _model_output(report)),
        _section(codes.DCM.ImageLibrary, images),
        _section(
            _own("RECORD", "Record"),
            [_text(codes.DCM.Comment, f"{name}: {value}") for name, value in report.provenance],
        ),
    ]
    document = sr.ComprehensiveSR(
        evidence=[_evidence(image, report.patient) for image in report.images],
        content=_section(Code("18748-4", "LN", "Diagnostic imaging report"), content, root=True),
        series_instance_uid=highdicom.UID(),
        series_number=900,
        sop_instance_uid=highdicom.UID(),
        instance_number=1,
        manufacturer="Hilum",
        is_complete=True,
        is_final=True,
        is_verified=True,
        verifying_observer_name=f"{signed.reader}^",
        verifying_organization="Not recorded",
        specific_character_set="ISO_IR 192",
        coding_schemes=[highdicom.coding_schemes.CodingSchemeIdentificationItem(_SCHEME, name="Hilum")],
    )
    document.VerifyingObserverSequence[0].VerificationDateTime = f"{datetime.fromisoformat(signed.time):%Y%m%d%H%M%S%z}"
    buffer = io.BytesIO()
    document.save_as(buffer, enforce_file_format=True)
    return buffer.getvalue()
