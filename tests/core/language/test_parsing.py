"""Report text to findings: strict in what it takes, and generous in what it doubts."""

import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from benchmarks.findings import figures
from core.catalogue import Catalogue, Concept, Diagnosis
from core.folders import ASSETS
from core.language.drafting import phrase
from core.language.parsing import parse_report
from core.language.vocabulary import Vocabulary
from core.training.data.layouts.compact import read_openi_compact
from tests.support.needs import shared

VOCABULARY = Vocabulary(Catalogue.read(ASSETS / "catalogue.yaml"))


def taken(text, vocabulary=VOCABULARY):
    return "; ".join(phrase(vocabulary, each) for each in vocabulary.findings(parse_report(vocabulary, text).findings))


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("effusion on the left, none on the right", "left pleural effusion; no right pleural effusion"),
        ("Calcified pulmonary nodules", "multiple calcified granulomas"),
        ("- effusion\n- no pneumothorax\n- cardiomegaly", "pleural effusion; no pneumothorax; cardiomegaly"),
        ("Large right and small left effusions", "small left pleural effusion; large right pleural effusion"),
        ("Right middle and lower lobe pneumonia", "right middle lobe pneumonia; right lower lobe pneumonia"),
        ("Effusion. The left effusion is small.", "small left pleural effusion"),
        ("2.5 x 3.4 cm mass in the LUL", "3.4 cm left upper lobe lung mass"),
        ("Edema superimposed on chronic interstitial changes", "pulmonary edema"),
        ("2 cm mass", "2 cm pulmonary nodule"),
        ("Atelectasis or scar", "possible atelectasis; possible scarring"),
        ("Pneumothorax cannot be excluded", "possible pneumothorax"),
        ("No change in the large pneumothorax", "unchanged large pneumothorax"),
        ("The pneumothorax has almost resolved", "improved pneumothorax"),
        ("The left pneumothorax has resolved", "the left pneumothorax has resolved"),
        ("Heart size cannot be assessed", "cardiomegaly cannot be assessed"),
        ("Lungs are clear. Left basal atelectasis.", "left basal atelectasis"),
        ("Free air under the right hemidiaphragm", "right pneumoperitoneum"),
        ("Right pneumothorax, discussed with Dr Smith at 10:15.", "right pneumothorax"),
        ("There is a small perifissural nodule on the left.", "small left pulmonary nodule"),
        ("ETT 4 cm above the carina", "endotracheal tube with its tip 4 cm above the carina"),
        ("ETT ends 1 cm above the carina", "malpositioned endotracheal tube with its tip 1 cm above the carina"),
        ("NG tube tip in the right lung", "malpositioned enteric tube with its tip in the lung"),
        ("Right PICC. Its tip is in the SVC.", "right PICC with its tip in the superior vena cava"),
        ("Interval removal of the right chest tube", "the right chest tube has been removed"),
    ],
)
def test_what_is_taken(text, expected):
    assert taken(text) == expected
    assert [doubt for doubt in parse_report(VOCABULARY, text).doubts if doubt.finding] == []


@pytest.mark.parametrize(
    "text",
    [
        "Kein Pneumothorax.", "No hay duda: derrame pleural.", "Neumotórax: sí", "Rule out pneumonia", "Pneumothorax?",
        "History of pneumothorax", "Comparison: none.\nLarge right pneumothorax.", "Effusion. No effusion.",
        "Heart size is normal. Cardiomegaly.", "No lung markings at the right apex.", "Not a normal study.",
        "The left hemidiaphragm is not seen.", "No improvement.", "Except on the left.",
        "Discussed with the ward: derrame.",
        "The large left pleural effusion has vanished.", "Successful drainage of the large left pleural effusion.",
    ],
)  # fmt: skip
def test_what_is_only_doubted(text):
    assert taken(text) == ""
    assert parse_report(VOCABULARY, text).doubts


@pytest.mark.parametrize(
    "text",
    ["No acute cardiopulmonary abnormality.", "No displaced fracture.", "Discussed with Dr Okoye at 10:15.", "", " . "],
)
def test_what_says_nothing_of_any_sign(text):
    assert taken(text) == ""
    assert parse_report(VOCABULARY, text).doubts == []


def test_a_diagnosis_without_a_sign_of_its_own_is_a_finding():
    catalogue = Catalogue(
        domain="general", diagnoses=(Diagnosis(id="ship", name="Ship"),), concepts=(Concept(id="mast", name="Mast"),)
    )
    vocabulary = Vocabulary(catalogue)
    assert taken("Ship. No mast.", vocabulary) == "no mast; ship"
    assert vocabulary.answers(parse_report(vocabulary, "Ship.").findings) == {"ship": True}


SCRAPS = [
    "no",
    "not",
    "effusion",
    "ett",
    "tip",
    "carina",
    "0cm",
    "9999cm",
    "heart",
    "normal",
    "left",
    "none",
    "or",
    "with",
    "is",
    "xxxx",
    "discussed",
    "under",
]


@settings(max_examples=300)
@given(st.text() | st.lists(st.sampled_from([*SCRAPS, *",.:?-(/;\n"]), max_size=14).map(" ".join))
def test_any_text_gives_only_findings_that_can_be_stored(text):
    report = parse_report(VOCABULARY, text)
    for finding in [*report.findings, *(doubt.finding for doubt in report.doubts if doubt.finding)]:
        assert VOCABULARY.checked(type(finding).model_validate(finding.model_dump())) == finding
    assert all(0 <= each.start < each.end <= len(text) for each in report.sentences)


def test_the_validation_reports_of_openi():
    cases = [case for case in read_openi_compact(shared("openi")) if case.split == "val"]
    either, _, wrong, _, held = (share for _, share, _ in figures(VOCABULARY, cases))
    assert either >= 0.88
    assert wrong <= 0.01
    assert held >= 0.85


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_the_command_reads_text_files_as_editors_save_them(hilum, tmp_path, encoding):
    (tmp_path / "a.txt").write_bytes("New 4 cm RUL mass.\r\nPossible pneumothorax.\r\nFür später.".encode(encoding))
    (tmp_path / "empty.txt").touch()
    code, out, _ = hilum("findings", tmp_path / "a.txt", tmp_path / "empty.txt", "--json")
    first, second = map(json.loads, out.splitlines())
    mass = {
        "state": "present",
        "critical": False,
        "side": "right",
        "place": "upper lobe",
        "size_mm": 40,
        "change": "new",
    }
    assert first["findings"] == [
        {"id": "large_mass", **mass},
        {"id": "nodule_or_mass", **mass},
        {"id": "pleural_line", "state": "possible", "critical": True},
    ]
    assert first["not_understood"] == ["Für später."]
    assert (code, second["findings"], second["not_understood"]) == (0, [], [])


def test_the_command_names_a_file_that_it_cannot_read_and_goes_on(hilum, tmp_path):
    (tmp_path / "a.pdf").write_bytes(b"%PDF-1.7")
    (tmp_path / "b.txt").write_text("Left pneumothorax.")
    code, out, err = hilum("findings", tmp_path / "a.pdf", tmp_path / "missing.txt", tmp_path / "b.txt")
    assert code == 1
    assert "a.pdf: It is not plain text." in err
    assert "missing.txt: No such file" in err
    assert "Left pneumothorax (critical)" in out
