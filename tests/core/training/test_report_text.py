from types import SimpleNamespace

import pytest

from core.cases.case import Case
from core.catalogue import Catalogue
from core.folders import ASSETS
from core.training.data.layouts.chest_sets import mimic_findings
from core.training.evaluation.hints import hint_accuracy

MODEL = SimpleNamespace(
    catalogue=Catalogue.read(ASSETS / "catalogue.yaml"), description=SimpleNamespace(similar_words={})
)


@pytest.mark.parametrize(
    ("report", "findings"),
    [
        ("FINAL REPORT\n INDICATION: Pneumonia.\n \n COMPARISON: None.\n \n Small\n effusion.\n", "Small effusion."),
        ("FINAL REPORT\n HISTORY: Edema.\n \n CONCLUSION: Nodule.\n \n No effusion.", "Nodule. No effusion."),
        ("FINAL REPORT\n Small effusion.", "Small effusion."),
        ("FINAL REPORT\n INDICATION: Pneumonia. Edema.\n", ""),
        ("FINAL REPORT\n INDICATION:\n \n Pneumonia.\n", ""),
        ("", ""),
    ],
)
def test_a_mimic_indication_is_never_taken_for_the_findings(report, findings):
    assert mimic_findings(report) == findings


def case(report, codes=(), **diagnoses):
    return Case("1", "1", "val", [], diagnoses, codes=codes, report=report)


def test_hint_accuracy_counts_mentions_against_the_codes():
    cases = [
        case("Small effusion. No pneumothorax.", effusion=1, pneumothorax=0),
        case("Possible effusion. Normal heart size.", effusion=1, cardiomegaly=0),
        case("No effusion.", effusion=1),
        case("No effusion.", codes=None, effusion=1),
    ]
    figures = {"mentions": 4, "understood": 0.75, "set_wrongly": 0.25, "coded_present": 3, "present_found": 1 / 3}
    figures |= {"other_settings": 1, "other_set_wrongly": 0}
    assert hint_accuracy(MODEL, cases) == dict.fromkeys(["as written", "wrapped", "capitals, wrapped"], figures)
    assert hint_accuracy(MODEL, [case("", effusion=1)]) is None
