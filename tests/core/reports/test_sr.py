"""The SR and the encapsulated PDF, as dicom3tools, dcmtk, highdicom and poppler see them."""

import subprocess
from dataclasses import replace
from datetime import datetime
from io import BytesIO

import highdicom
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pydicom import dcmread
from pydicom.sr.codedict import codes
from pydicom.valuerep import TM

from core.audit.details import Measurement, Signature, SignedDiagnosis, SignedSign
from core.reading.drafts import Draft
from core.reports.encapsulated import pdf_document
from core.reports.identity import shared_tags
from core.reports.report import export_report, load_report
from core.reports.sr import render_sr
from tests.support.needs import program
from tests.support.rooms import add_study, open_study, sign

TAGS = {
    "PatientName": "Ødegård^Åse=山田^太郎",
    "IssuerOfPatientID": "Site A",
    "ReferringPhysicianName": "Referrer^Rita",
    "AccessionNumber": "A77",
    "StudyTime": "1015.5",
    "SOPInstanceUID": "1.2.3.4",
}
EFFUSION = {"scheme": "SCT", "value": "60046008", "meaning": "Pleural effusion"}
IMPRESSION = "Small left effusion → ≤ 2 cm.\nNo\tpneumothorax."


def output_of(name, *arguments):
    done = subprocess.run([program(name), *arguments], capture_output=True, text=True, errors="replace")
    return done.stdout + done.stderr


def measured(film, **fields):
    return Measurement(film=film, lines=[], in_report=True, unit="mm", scale="detector", **fields)


@pytest.fixture
def editor(toy_room, tmp_path):
    return sign(open_study(toy_room, add_study(toy_room, tmp_path / "a", **TAGS)), IMPRESSION)


@pytest.fixture
def report(editor):
    """With everything that a signature could hold before it had a list of findings."""
    editor.add_addendum(Draft(text="Also a rib fracture."))
    loaded, (film,) = load_report(editor.archive, editor.study.id, editor.reading.id), editor.study.hashes
    numbers = {"model": 0.034, "current": 0.876, "threshold": 0.05}
    detail = {
        "diagnoses": [
            SignedDiagnosis(id="effusion", name="Effusion", code=EFFUSION, finding=True, side="left", **numbers),
            SignedDiagnosis(id="edema", name="Edema", finding=False, **numbers | {"model": 0.9}),
            SignedDiagnosis(id="nodule", name="Nodule", finding=None, model=0.012, current=0.6, threshold=None),
        ],
        "signs": [
            SignedSign(
                id="a_sign_with_a_very_long_id", name="Long " * 20, setting="present", value=1, side="bilateral"
            ),
            SignedSign(id="mass", name="Mass", setting="graded", value=0.4, side="right"),
            SignedSign(id="line", name="Line", setting="cannot_assess", value=0.1),
        ],
        "model_flags": {"edema": "likely"},
        "critical": ["Effusion"],
        "measurements": [
            measured(film, id="m1", kind="ruler", concept="", lengths=[23.14], ratio=None, text="23.1 mm"),
            measured(film, id="m2", kind="ratio", concept="", lengths=[140, 260], ratio=0.538, text="CTR 0.54"),
        ],
    }
    old = Signature(**loaded.signature.detail.model_dump(exclude={"findings"}) | detail)
    return replace(loaded, signature=replace(loaded.signature, detail=old))


def test_dciodvfy_and_dcmtk_find_no_error_in_either_object(report, tmp_path):
    for version in (report, replace(report, addenda=[])):
        (sr := tmp_path / "sr.dcm").write_bytes(render_sr(version))
        pdf_document(version).save_as(pdf := tmp_path / "pdf.dcm")
        verdicts = output_of("dciodvfy", sr) + output_of("dciodvfy", pdf) + output_of("dsrdump", "+Pl", sr)
        assert all(kind in verdicts for kind in ("ComprehensiveSR", "EncapsulatedPDF", "Imaging Measurement Report"))
        assert [line for line in verdicts.splitlines() if line.startswith(("Error", "E:", "F:"))] == []
        assert output_of("dcm2pdf", pdf, tmp_path / "r.pdf") == ""
        text = output_of("pdftotext", tmp_path / "r.pdf", "-")
        assert ("Small left effusion" in text, "rib fracture" in text) == (True, bool(version.addenda))


def test_highdicom_reads_coded_findings_and_tells_the_readers_from_the_models(report):
    content = highdicom.sr.srread(BytesIO(render_sr(report))).content
    assert isinstance(content, highdicom.sr.MeasurementReport)
    found = {}
    for group in content.get_image_measurement_groups():
        observer = group[0].ContentSequence[0]
        assert (observer.name, observer.value) == (
            codes.DCM.ObserverType,
            codes.DCM.Device if group.tracking_identifier.startswith("Model") else codes.DCM.Person,
        )
        # highdicom lists the observer's type and the category first among the evaluations.
        found[group.tracking_identifier[:16].strip()] = (
            group.finding_type and group.finding_type.value,
            [each.value.meaning for each in group.get_qualitative_evaluations()[2:]],
            [site.laterality.meaning for site in group.finding_sites],
            [(each.value, each.unit.value) for each in group.get_measurements()],
        )
    assert found == {
        "Reader: Effusion": ("60046008", ["Present"], ["Left"], []),
        "Reader: Edema": (None, ["Absent"], [], []),
        "Reader: Long Lon": ("sign.a_sign_with_a_very_long_id", ["Present"], ["Bilateral"], []),
        "Reader: Mass": (None, ["Graded"], ["Right"], [(40, "%")]),
        "Reader: Line": (None, ["Cannot assess"], [], []),
        "Reader: 23.1 mm": (None, [], [], [(23.1, "mm")]),
        "Reader: CTR 0.54": (None, [], [], [(0.54, "{ratio}")]),
        "Model: Effusion": (None, ["Not flagged"], [], [(3.4, "%"), (87.6, "%"), (5, "%")]),
        "Model: Edema": (None, ["Flagged as likely"], [], [(90, "%"), (87.6, "%"), (5, "%")]),
        "Model: Nodule": (None, ["Not assessed by the model"], [], [(60, "%")]),  # its low number would reassure
    }
    texts = highdicom.sr.utils.find_content_items(content[0], value_type="TEXT", recursive=True)
    words = {item.name.meaning: item.value for item in texts}
    assert words["Impression"] == "Small left effusion → ≤ 2 cm.\r\nNo pneumothorax."
    assert "Nobody had been told" in words["Communication of Critical Results"]
    assert words["Addendum"].endswith("Also a rib fracture.")


def test_a_report_keeps_its_bytes_and_an_addendum_names_it(editor):
    def export():
        return render_sr(export_report(editor.archive, "ann", editor.study.id, editor.reading.id, "sr"))

    first, signed = export(), editor.reading.signature
    assert export() == first
    editor.add_addendum(Draft(text="More."))
    assert render_sr(load_report(editor.archive, editor.study.id, editor.reading.id, upto=signed.seq)) == first
    original, added = dcmread(BytesIO(first)), dcmread(BytesIO(export()))
    (series,) = added.PredecessorDocumentsSequence[0].ReferencedSeriesSequence
    assert "PredecessorDocumentsSequence" not in original
    assert series.SeriesInstanceUID == original.SeriesInstanceUID
    assert series.ReferencedSOPSequence[0].ReferencedSOPInstanceUID == original.SOPInstanceUID != added.SOPInstanceUID
    assert (
        original.ContentDate + original.ContentTime
        == f"{datetime.fromisoformat(signed.time).astimezone():%Y%m%d%H%M%S}"
    )
    kept = {name: value for name, value in TAGS.items() if name != "SOPInstanceUID"} | {"StudyTime": "1015"}
    assert {name: str(original[name].value) for name in kept} == kept
    (image,) = original.CurrentRequestedProcedureEvidenceSequence[0].ReferencedSeriesSequence[0].ReferencedSOPSequence
    assert image.ReferencedSOPInstanceUID == "1.2.3.4"


def test_a_report_of_words_alone_is_still_a_measurement_report(report):
    nothing = {"findings": [], "diagnoses": [], "signs": [], "measurements": [], "model_flags": {}}
    bare = replace(
        report, signature=replace(report.signature, detail=report.signature.detail.model_copy(update=nothing))
    )
    (group,) = highdicom.sr.srread(BytesIO(render_sr(bare))).content.get_image_measurement_groups()
    assert group.tracking_identifier == "Reader: See the text of the report"


@settings(max_examples=60)
@given(time=st.text("0123456789.: ", max_size=16))
def test_any_study_time_gives_a_valid_one(report, time):
    (film,) = report.films
    changed = replace(report, films=[film.model_copy(update={"header": replace(film.header, study_time=time)})])
    written = shared_tags(changed, "SR")["StudyTime"]
    assert time.replace(":", "").startswith(written)
    TM(written)
