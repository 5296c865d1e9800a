"""What the DICOM objects of a report share: its patient, its study, its time and its UIDs."""

import uuid
from datetime import datetime

from pydicom import Dataset

from core.audit.details import Detail
from core.audit.events import Event
from core.imaging.radiograph import Header
from core.reports.report import Report


def derived_uid(*parts: object) -> str:
    return f"2.25.{uuid.uuid5(uuid.NAMESPACE_OID, '/'.join(map(str, ('hilum', *parts)))).int}"


def event_uid(report: Report, event: Event[Detail], *kind: str) -> str:
    """The same whenever and wherever it is made. The time tells apart events whose number a restore has reused."""
    return derived_uid(report.checkpoint.log, event.reading, event.seq, event.time, *kind)


def local_time(event: Event[Detail]) -> datetime:
    """DICOM's dates and times have no zone, and the study's own are local."""
    return datetime.fromisoformat(event.time).astimezone()


def reference(class_uid: str, instance_uid: str) -> Dataset:
    item = Dataset()
    item.ReferencedSOPClassUID, item.ReferencedSOPInstanceUID = class_uid, instance_uid
    return item


def predecessors(report: Report, class_uid: str, kind: str) -> list[Dataset]:
    """The PredecessorDocumentsSequence of an addendum."""
    series, study = Dataset(), Dataset()
    series.SeriesInstanceUID = event_uid(report, report.signature, kind, "series")
    series.ReferencedSOPSequence = [reference(class_uid, event_uid(report, report.versions[-2], kind))]
    study.StudyInstanceUID, study.ReferencedSeriesSequence = report.patient.study_uid, [series]
    return [study]


def referenced_images(report: Report) -> list[Header]:
    """Without those that the PACS had withdrawn by then, unless a measurement needs one, or no other is left."""
    measured = {each.film for each in report.signature.detail.measurements}
    films = [film for film in report.films if not film.is_retracted or film.sha256 in measured] or report.films
    return list({film.header.instance_uid: film.header for film in films}.values())


def shared_tags(report: Report, kind: str) -> dict[str, object]:
    """The patient and study are given as the films give them, so that a PACS files the report with those."""
    patient, version = report.patient, report.versions[-1]
    written = local_time(version)
    signed = local_time(report.signature).astimezone(written.tzinfo)  # an object has one offset for all its times
    return {
        "SpecificCharacterSet": "ISO_IR 192",
        "PatientName": patient.patient_name,
        "PatientID": patient.patient_id,
        **({"IssuerOfPatientID": patient.patient_id_issuer} if patient.patient_id_issuer else {}),
        "PatientBirthDate": patient.birth_date.replace("-", ""),
        "PatientSex": patient.sex if patient.sex in ("M", "F", "O") else "",
        "StudyInstanceUID": patient.study_uid,
        "StudyDate": patient.study_date.replace("-", ""),
        "StudyTime": patient.clock,
        "StudyID": patient.study_id,
        "AccessionNumber": patient.accession,
        "ReferringPhysicianName": patient.referring_physician,
        "SeriesInstanceUID": event_uid(report, report.signature, kind, "series"),
        "SeriesDescription": f"Hilum report ({kind}), research use only",
        "SeriesDate": f"{signed:%Y%m%d}",
        "SeriesTime": f"{signed:%H%M%S}",
        "SOPInstanceUID": event_uid(report, version, kind),
        "InstanceNumber": len(report.versions),
        **dict.fromkeys(["ContentDate", "InstanceCreationDate"], f"{written:%Y%m%d}"),
        **dict.fromkeys(["ContentTime", "InstanceCreationTime"], f"{written:%H%M%S}"),
        "TimezoneOffsetFromUTC": f"{written:%z}"[:5],
        "Manufacturer": "Hilum",
    }
