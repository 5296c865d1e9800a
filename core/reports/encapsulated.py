"""The report's PDF as a DICOM encapsulated document."""

from pydicom import Dataset, FileMetaDataset, uid

from core.imaging.tags import assign
from core.reports.identity import predecessors, reference, referenced_images, shared_tags
from core.reports.pdf import render_pdf
from core.reports.report import Report

_KIND = "PDF"


def pdf_document(report: Report) -> Dataset:
    pdf, title, document = render_pdf(report), Dataset(), Dataset()
    title.CodeValue, title.CodingSchemeDesignator, title.CodeMeaning = "18748-4", "LN", "Diagnostic Imaging Report"
    assign(
        document,
        shared_tags(report, _KIND)
        | {
            "SOPClassUID": uid.EncapsulatedPDFStorage,
            "Modality": "DOC",
            "SeriesNumber": 901,
            "ConversionType": "WSD",
            "AcquisitionDateTime": "",
            "BurnedInAnnotation": "YES",
            "DocumentTitle": "Chest radiograph report" + " with addendum" * bool(report.addenda),
            "ConceptNameCodeSequence": [title],
            "VerificationFlag": "VERIFIED",
            "SourceInstanceSequence": [reference(i.class_uid, i.instance_uid) for i in referenced_images(report)],
            "MIMETypeOfEncapsulatedDocument": "application/pdf",
            "EncapsulatedDocument": pdf + bytes(len(pdf) % 2),
            "EncapsulatedDocumentLength": len(pdf),
        },
    )
    if report.addenda:
        document.PredecessorDocumentsSequence = predecessors(report, uid.EncapsulatedPDFStorage, _KIND)
    document.preamble, document.file_meta = bytes(128), FileMetaDataset()
    assign(
        document.file_meta,
        {
            "FileMetaInformationGroupLength": 0,  # pydicom corrects it on writing
            "FileMetaInformationVersion": b"\0\1",
            "MediaStorageSOPClassUID": document.SOPClassUID,
            "MediaStorageSOPInstanceUID": document.SOPInstanceUID,
            "TransferSyntaxUID": uid.ExplicitVRLittleEndian,
            "ImplementationClassUID": uid.PYDICOM_IMPLEMENTATION_UID,
        },
    )
    return document
