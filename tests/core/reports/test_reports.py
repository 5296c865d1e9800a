import subprocess

import pydicom
import pytest

from core.audit.details import SignedDiagnosis
from core.errors import HilumError
from core.inference.edits import Setting
from core.reading.drafts import Draft
from core.reading.settings import ReaderSettings, change_settings
from core.reports import pdf
from core.reports.manifest import export_manifest
from core.reports.pdf import render_pdf
from core.reports.report import export_report
from core.reports.sr import render_sr
from core.training.readers.manifest import read_manifest
from tests.support.needs import program
from tests.support.rooms import add_study, open_study, sign

NAME = "<b>Łukasz</b>^{{7*7}}"
IMPRESSION = "Effusion <font size=40> & ≥ 2 cm.\nСправа, 右."


@pytest.fixture
def signed(toy_room, tmp_path):
    editor = open_study(toy_room, add_study(toy_room, tmp_path / "a", PatientName=NAME, SOPInstanceUID="1.2.3.4"))
    editor.edit("effusion_sign", Setting.PRESENT, side="right")
    editor.edit("cardiomegaly_sign", Setting.CANNOT_ASSESS)
    editor.decide("effusion", True)
    sign(editor, IMPRESSION).add_addendum(Draft(text="Discussed by phone."))
    return lambda format, reader="ann": export_report(
        toy_room.archive, reader, editor.study.id, editor.reading.id, format
    )


def output_of(*command):
    done = subprocess.run([program(command[0]), *command[1:]], capture_output=True, text=True, check=True)
    return done.stdout + done.stderr


def test_the_pdf_keeps_markup_as_text_and_the_model_apart(signed, tmp_path):
    report = signed("pdf")
    (tmp_path / "r.pdf").write_bytes(render_pdf(report))
    text = " ".join(output_of("pdftotext", "-layout", tmp_path / "r.pdf", "-").split())
    readers, models = text.split("Model output")
    for expected in (
        "<b>Łukasz</b> {{7*7}}",
        "<font size=40> & ≥ 2 cm. Справа",
        "Effusion Present",
        "Present, right",
        "Discussed by phone.",
    ):
        assert expected in readers
    assert "%" not in readers
    assert report.checkpoint.head in models
    assert "not a medical device" in models


def test_the_structured_report_is_valid_and_references_the_image(signed, tmp_path):
    (tmp_path / "r.dcm").write_bytes(render_sr(signed("sr")))
    dump, verdict = output_of("dsrdump", "+Pl", tmp_path / "r.dcm"), output_of("dciodvfy", tmp_path / "r.dcm")
    assert "ComprehensiveSR" in verdict
    assert [line for line in (dump + verdict).splitlines() if line.startswith(("Error", "E:"))] == []
    readers, models = dump.split("Model output, not verified")
    assert "Effusion: Present" in readers
    assert "NUM" not in readers
    assert "NUM" in models
    document = pydicom.dcmread(tmp_path / "r.dcm")
    image = document.CurrentRequestedProcedureEvidenceSequence[0].ReferencedSeriesSequence[0].ReferencedSOPSequence[0]
    assert (image.ReferencedSOPInstanceUID, document.PatientName) == ("1.2.3.4", NAME)
    assert document.ContentSequence[1].ContentSequence[0].TextValue == IMPRESSION


def test_only_the_signer_gets_the_report(signed):
    with pytest.raises(HilumError, match="Sign the reading"):
        signed("pdf", "bob")


def test_a_diagnosis_without_skill_shows_only_high_values(signed, tmp_path):
    report = signed("pdf")
    report.signature.detail.diagnoses[:] = [
        SignedDiagnosis(id="nodule", name="Nodule", finding=None, model=0.012, current=0.876, threshold=None),
        SignedDiagnosis(id="edema", name="Edema", finding=None, model=0.034, current=0.034, threshold=0.05),
    ]
    (tmp_path / "r.pdf").write_bytes(render_pdf(report))
    text = " ".join(output_of("pdftotext", "-layout", tmp_path / "r.pdf", "-").split())
    assert "Nodule 87.6% Not assessed by the model Edema 3.4% 3.4% 5.0%" in text
    (tmp_path / "r.dcm").write_bytes(render_sr(report))
    numbers = [item.value for item in pydicom.dcmread(tmp_path / "r.dcm").iterall() if item.keyword == "NumericValue"]
    assert numbers == [87.6, 3.4, 3.4, 5.0]


def test_a_long_impression_is_laid_out_once(signed, tmp_path, monkeypatch):
    report = signed("pdf")
    report.signature.text["impression"] = "\n".join(f"L{number}" for number in range(1000))
    break_lines, lines = pdf.Paragraph.breakLines, []
    monkeypatch.setattr(pdf.Paragraph, "breakLines", lambda *given: lines.append(break_lines(*given)) or lines[-1])
    (tmp_path / "r.pdf").write_bytes(render_pdf(report))
    assert sum(len(broken.lines) for broken in lines) < 1500
    assert {f"L{number}" for number in range(1000)} <= set(output_of("pdftotext", tmp_path / "r.pdf", "-").split())


def test_the_first_read_is_in_the_report(toy_room, tmp_path):
    with toy_room.database.writing() as connection:
        change_settings(connection, "ann", ReaderSettings(read_first=True))
    editor = open_study(toy_room, add_study(toy_room, tmp_path / "a"))
    editor.commit_first_read(["effusion"])
    editor.refresh()
    assert export_report(toy_room.archive, "ann", editor.study.id, sign(editor).reading.id, "pdf").remarks == [
        "First read, before the model was shown: Effusion.",
        "The reader made no finding on: Cardiomegaly.",
    ]


def test_signed_readings_export_as_a_manifest_that_training_reads(toy_room, signed, tmp_path):
    assert export_manifest(toy_room.archive, "ann", tmp_path / "out") == 1
    (case,) = read_manifest(tmp_path / "out" / "manifest.csv", toy_room.model.catalogue)
    assert (case.diagnoses, case.signs, case.pictures[0].path.is_file()) == (
        {"effusion": 1},
        {"effusion_sign": 1},
        True,
    )
    assert b"4711" not in (tmp_path / "out" / "manifest.csv").read_bytes()
