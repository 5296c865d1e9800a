"""What signing names, asks and leaves uncoded."""

import pytest

from tests.support.reporting import TOLD, cautions, counted, report_of, row_of, sign, sr_codes


@pytest.mark.parametrize("section", ["findings", "impression"])
def test_a_pneumothorax_typed_into_a_normal_report_is_coded_and_critical(tab, section):
    tab.do("normal")
    tab.append(section, "Large right tension pneumothorax")
    assert "No pneumothorax" not in tab.texts["findings"]
    assert "Normal" not in tab.texts["impression"]
    assert tab.reading["result"]["outcome"]["diagnoses"]["pneumothorax"] > 0.9
    assert tab.ask("sign", **tab.signing())["error"]["code"] == "tell_someone"
    sign(tab, told=TOLD)
    codes = sr_codes(report_of(tab))
    assert ("Pneumothorax", "Right", "Present", "Large", "Tension") in codes
    assert [code for code in codes if code[0] == "Normal study" or code[:2] == ("Pneumothorax", "")] == []
    assert row_of(tab) == "Large right tension pneumothorax"
    assert counted(tab, "pneumothorax") is True


def test_words_that_were_never_saved_are_read_at_signing(tab):
    tab.do("normal")
    assert tab.ask("sign", **tab.signing(text="Right pneumothorax."))["error"]["code"] == "tell_someone"


@pytest.mark.parametrize(
    "words",
    ["Derrame pleural izquierdo.", "Stauung: deutlich", "Tuberculosis.", "The heart is not normal.", "胸腔积液"],
)
def test_nothing_is_coded_normal_or_absent_beside_words_that_were_not_understood(tab, words):
    tab.do("normal")
    tab.append("findings", words)
    assert tab.reading["unread"] or "not coded" in cautions(tab)
    sign(tab)
    assert not report_of(tab).signed.normal
    assert counted(tab, "cardiomegaly") is None
    assert row_of(tab) == "No finding marked present"


def test_the_reader_can_vouch_for_words_that_were_not_understood(tab):
    tab.do("normal")
    tab.append("findings", "Thanks for the referral.")
    assert tab.reading["unread"] == ["Thanks for the referral."]
    sign(tab, unread_adds_nothing=True)
    assert row_of(tab) == "Normal"


@pytest.mark.parametrize("words", ["Neumotórax derecho.", "Right pnuemothorax.", "ETT in the right mainstem, yank it"])
def test_a_critical_finding_that_was_not_understood_still_asks(tab, words):
    tab.type("impression", words)
    assert tab.found == []
    assert tab.ask("sign", **tab.signing())["error"]["code"] == "tell_someone"
    sign(tab, told="not_critical")
    assert "Critical result" not in tab.report


def test_a_critical_finding_that_was_understood_cannot_be_waved_away(tab):
    tab.type("impression", "Possible free air under the diaphragm.")
    assert tab.ask("sign", **tab.signing(told="not_critical"))["error"]["code"] == "tell_someone"


def test_any_report_can_be_declared_critical(tab):
    tab.type("impression", "Widened mediastinum.")
    tab.do("declare_critical", critical=True)
    sign(tab, told=TOLD)
    assert tab.report["Critical result"].startswith("Declared critical by the reader. Told on")


def test_a_left_impression_over_right_findings_is_named_and_no_side_is_coded(tab):
    tab.do("edit", concept="pleural_fluid", setting="present", side="right")
    tab.type("impression", "Left pleural effusion.")
    assert "the findings say right, and the impression says left" in cautions(tab)
    assert tab.texts["findings"] == "Right pleural effusion."
    sign(tab)
    assert sr_codes(report_of(tab)) == [("Pleural effusion", "", "Present")]


def test_a_finding_that_the_impression_omits_is_named(tab):
    tab.type("findings", "8 mm right upper lobe nodule. Left basal opacity. Degenerative changes of the spine.")
    tab.type("impression", "Left lower lobe pneumonia.")
    assert "The impression leaves out: 8 mm right upper lobe pulmonary nodule." in tab.reading["cautions"]


def test_opposite_findings_are_named_and_neither_is_coded(tab):
    tab.type("findings", "Small pleural effusion. Hyperinflation. Low lung volumes.")
    tab.do("decide", diagnosis="effusion", present=False)
    assert tab.texts["findings"] == "Small pleural effusion. Hyperinflation. Low lung volumes."
    assert tab.reading["contradictions"] == [
        "Opposite findings: “no pleural effusion” and “small pleural effusion”.",
        "Opposite findings: hyperinflation and low lung volumes.",
    ]
    sign(tab)
    assert counted(tab, "effusion") is None


def test_a_likely_flag_that_the_report_never_answers_is_named(tab, room):
    with room.editing(tab.caller.name, tab.reading["study"]) as editor:
        editor.reading.model_diagnoses = editor.reading.model_diagnoses | {"effusion": 0.999}
    tab.type("impression", "Scoliosis.")
    assert "Pleural effusion (likely)" in cautions(tab).partition("does not answer")[2]
    tab.do("rest_absent")
    assert "Pleural effusion (likely)" in cautions(tab).partition("Only the normal template answers")[2]
    tab.type("impression", "Scoliosis. No effusion.")
    assert "Pleural effusion (likely)" not in cautions(tab)
