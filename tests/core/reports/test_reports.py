import io
import re
import subprocess
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from PIL import Image
from scipy import ndimage

from core.audit.details import Measurement, SignedDiagnosis
from core.audit.verify import verify_log
from core.errors import HilumError
from core.inference.edits import Setting
from core.reading.drafts import Draft
from core.reading.settings import ReaderSettings, change_settings
from core.reports.manifest import export_manifest
from core.reports.pdf import render_pdf
from core.reports.report import export_report, load_report
from core.training.data.layouts.manifest import read_manifest
from tests.support.needs import program
from tests.support.rooms import actions, add_study, open_study, sign

NAME = "<b>Łukasz</b>^{{7*7}}^#panic()"
IMPRESSION = 'Effusion <font size=40> & ≥ 2 cm -- $x$ *y* "z" #read("/a").\nСправа, 右.'


@pytest.fixture
def editor(toy_room, tmp_path):
    tags = {"PatientName": NAME, "AccessionNumber": "A77", "StudyDate": "20240601", "StudyTime": "1015.5"}
    editor = open_study(toy_room, add_study(toy_room, tmp_path / "a", **tags))
    editor.edit("effusion_sign", Setting.PRESENT, side="right")
    editor.edit("cardiomegaly_sign", Setting.CANNOT_ASSESS)
    editor.decide("effusion", True)
    sign(editor, IMPRESSION).add_addendum(Draft(text="Discussed by phone."))
    return editor


@pytest.fixture
def report(toy_room, editor):
    return export_report(toy_room.archive, "ann", editor.study.id, editor.reading.id, "pdf")


def changed(report, text=None, **detail):
    signature = report.signature
    text = signature.text if text is None else text
    return replace(report, signature=replace(signature, text=text, detail=signature.detail.model_copy(update=detail)))


def poppler(tool, pdf, *options):
    done = subprocess.run([program(tool), *map(str, options)], input=pdf, capture_output=True, check=True)
    assert done.stderr == b""
    return done.stdout


def pages(report, **options):
    text = poppler("pdftotext", render_pdf(report, **options), "-layout", "-", "-").decode()
    return [" ".join(re.sub("[\u202a-\u202e]", "", page).split()) for page in text.split("\f")[:-1]]


def words(report):
    """Each word's left, top, right and bottom, in points."""
    boxes = poppler("pdftotext", render_pdf(report), "-bbox", "-", "-").decode()
    found = re.findall(r'<word xMin="(.*?)" yMin="(.*?)" xMax="(.*?)" yMax="(.*?)">(.*?)</word>', boxes)
    return {word: tuple(map(float, edges)) for *edges, word in found}


def test_the_pdf_is_a_clinical_report_with_no_model_output(report):
    ratio = Measurement(
        id="m", film=report.films[0].sha256, kind="ratio", lines=[], concept="", in_report=True,
        lengths=[54, 100], unit="px", scale="unknown", ratio=0.54, text="CTR 0.54",
    )  # fmt: skip
    ruler = ratio.model_copy(update={"kind": "ruler", "concept": "effusion_sign", "text": "23.1 mm at the detector"})
    text = {
        "indication": "Cough.",
        "technique": "One PA view.",
        "findings": "Fluid on the right.",
        "impression": IMPRESSION,
        "told": "Dr Okafor",
    }
    (page,) = pages(
        changed(
            report,
            text,
            measurements=[ratio, ruler],
            critical=["Effusion"],
            told_at="2024-06-01T11:00+02:00",
            overruled_refusals={ratio.film: "it does not look like a chest"},
        )
    )
    in_order = [
        "<b>Łukasz</b> {{7*7}} #panic() Patient ID",
        "Examined 2024-06-01 10:15 Accession A77",
        "by ann Discussed by phone.",
        "Indication Cough. Technique One PA view. Comparison Not recorded. Findings Fluid on the right.",
        "Measurements Cardiothoracic ratio: 0.54 Pleural effusion: 23.1 mm at the detector",
        f"Impression {' '.join(IMPRESSION.split())} Critical result Effusion.",
        "Dr Okafor",
        "Overruled refusal",
        "it does not look like a chest",
        f"Electronically signed on {report.signature.minute} by ann",
        report.checkpoint.head,
        "not a medical device",
    ]
    assert re.search(".*".join(map(re.escape, in_order)), page), page
    assert "2024-06-01 11:00" in page
    assert "%" not in page


def test_only_an_old_reading_signed_without_sentences_lists_what_was_marked(report):
    assert "Findings Not recorded. Impression" in pages(changed(report, {"impression": "As before."}))[0]
    old = changed(report, {"impression": "As before."}, marks_only=True)
    (page,) = pages(replace(old, first_read=["Cardiomegaly"]))
    assert "Findings Effusion: present. " in page
    assert "Pleural effusion: present, right." in page
    assert "First read, before the model was shown: Cardiomegaly. Impression As before." in page


def test_the_appendix_shows_only_high_values_of_a_diagnosis_without_skill(report):
    rows = [
        SignedDiagnosis(id="nodule", name="Nodule", finding=None, model=0.012, current=0.876, threshold=None),
        SignedDiagnosis(id="edema", name="Edema", finding=False, model=0.034, current=0.034, threshold=0.05),
    ]
    body, appendix = pages(changed(report, diagnoses=rows), appendix=True)
    assert "%" not in body
    assert "model estimates, not findings" in appendix
    assert "Nodule 87.6% Not assessed by the model Edema Absent 3.4% 3.4% 5.0%" in appendix


def test_a_report_without_a_model_result_says_so(report):
    row = SignedDiagnosis(id="edema", name="Edema", finding=True, model=None, current=None, threshold=None)
    for page in pages(changed(report, diagnoses=[row]), appendix=True):
        assert "The model gave no result for this study." in page
        assert report.signature.detail.model not in page


def test_every_page_of_a_long_report_names_the_patient_and_nothing_is_lost(report):
    lines = [f"L{number}" for number in range(1000)]
    long = changed(report, {"impression": "\n".join(lines)})
    printed = pages(replace(long, addenda=[replace(report.addenda[0], text={"addendum": "A\n" * 80})]), appendix=True)
    for number, page in enumerate(printed, 1):
        assert page.startswith(f"<b>Łukasz</b> {{{{7*7}}}} #panic() Patient ID {report.patient.patient_id} ")
        assert page.endswith(f"Page {number} of {len(printed)}")
    everything = " ".join(printed).split()
    assert ([word for word in everything if re.fullmatch(r"L\d+", word)], everything.count("A")) == (lines, 80)


def test_a_word_longer_than_the_line_stays_on_the_paper(report):
    long = changed(report, {"impression": "x" * 400 + " " + "א" * 400})
    assert max(right for _, _, right, _ in words(long).values()) < 545
    assert sum(len(word) for word in pages(long)[0].split() if set(word) == {"x"}) == 400
    for endless in ("\U00010400" * 20_000, "e" + "\U0001d167" * 19_999):
        pdf = render_pdf(changed(report, {"impression": endless}))  # poppler warns of so long a cluster
        assert 0 < subprocess.run(["pdftotext", "-", "-"], input=pdf, capture_output=True).stdout.count(b"\f") < 20


def named(report, name):
    film = report.films[0]
    return replace(report, films=[film.model_copy(update={"header": replace(film.header, patient_name=name)})])


FONTS = {
    "قاسم^محمد": "NotoSansArabic",
    "כהן^שרה": "NotoSansHebrew",
    "ใจดี^สมชาย": "NotoSansThai",
    "शर्मा^प्रिया": "NotoSansDevanagari",
    "በቀለ^አበበ": "NotoSansEthiopic",
    "Yamada^Tarou=山田^太郎=やまだ^たろう": "NotoSansCJK",
    "홍^길동": "NotoSansCJK",
    "Nguyễn^Παπάς→Жуков": "NotoSans",
}


def test_a_name_in_any_script_prints_in_an_embedded_font(report):
    for name, font in FONTS.items():
        assert pages(named(report, name))[0].startswith(name.replace("^", " ").replace("=", " / "))
        fonts = poppler("pdffonts", render_pdf(named(report, name)), "-").decode().splitlines()[2:]
        assert all("yes yes yes" in line for line in fonts), fonts
        assert any(f"+{font}" in line for line in fonts), fonts


def test_arabic_is_joined_and_runs_from_the_right(report):
    arabic = changed(report, {"impression": "محمد 12 CT"})
    placed = words(arabic)
    left, top, right, bottom = (round(4 * edge) for edge in placed["دمحم"])
    crop = ["-r", "288", "-x", left, "-y", top, "-W", right - left, "-H", bottom - top]
    picture = Image.open(io.BytesIO(poppler("pdftoppm", render_pdf(arabic), "-gray", *crop, "-")))
    assert ndimage.label(np.asarray(picture) < 128)[1] == 1  # four letters in one stroke
    assert 400 < placed["CT"][0] < placed["12"][0] < placed["دمحم"][0]


@settings(max_examples=40, derandomize=True, deadline=None, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.text(st.characters(), min_size=1), st.text(st.characters(), max_size=400))
def test_no_text_stops_the_export(report, text, name):
    assert render_pdf(named(changed(report, {"impression": text}), name), appendix=True).startswith(b"%PDF")


def test_a_version_of_a_report_never_changes(toy_room, editor, report):
    def version(upto):
        return load_report(toy_room.archive, editor.study.id, editor.reading.id, upto)

    sent, logged = render_pdf(report), actions(toy_room)
    assert (version(report.signature.seq).addenda, actions(toy_room)) == ([], logged)
    open_study(toy_room, editor.study.id).add_addendum(Draft(text="And again."))
    assert render_pdf(version(report.addenda[0].seq)) == sent != render_pdf(version(None))
    verify_log(toy_room.log, report.checkpoint)


def test_only_the_signer_gets_the_report(toy_room, editor):
    with pytest.raises(HilumError, match="Sign the reading"):
        export_report(toy_room.archive, "bob", editor.study.id, editor.reading.id, "pdf")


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


def test_signed_readings_export_as_a_manifest_that_training_reads(toy_room, editor, tmp_path):
    assert export_manifest(toy_room.archive, "ann", tmp_path / "out") == 1
    (case,) = read_manifest(tmp_path / "out" / "manifest.csv", toy_room.model.catalogue)
    assert (case.diagnoses, case.signs, case.pictures[0].path.is_file()) == (
        {"effusion": 1},
        {"effusion_sign": 1},
        True,
    )
    assert b"4711" not in (tmp_path / "out" / "manifest.csv").read_bytes()
