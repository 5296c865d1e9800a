"""The PDF, the SR, the worklist and monitoring follow the findings and their addenda."""

import subprocess

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from core.language.parsing import parse_report
from core.language.vocabulary import Vocabulary
from core.model.model import Model
from core.monitoring.ledger import tally_all
from core.monitoring.tally import Count, Tally
from core.reading.replay import replay
from core.reading.state import Reading
from core.reports.pdf import render_pdf
from core.reports.sr import render_sr
from core.store.monitoring_tables import tallies
from tests.support.case_sets import toy_pixels
from tests.support.films import write
from tests.support.needs import program
from tests.support.reporting import READERS, TOLD, counted, report_of, row_of, sign, sr_codes
from tests.support.rooms import load
from tests.support.tabs import Tab


def test_an_addendum_amends_the_sr_the_worklist_and_monitoring(tab, room):
    tab.type("impression", "Right pneumothorax. Left pleural effusion.")
    sign(tab, told=TOLD)
    original = report_of(tab)
    tally_all(room.log)
    words = "No pneumothorax. The effusion is on the right, not the left."
    tab.type("impression", words)
    assert "It withdraws: left pleural effusion; right pneumothorax." in tab.reading["cautions"]
    tab.do("addendum", text=words)
    assert sr_codes(report_of(tab)) == [
        ("Pleural effusion", "Right", "Present"),
        ("Pleural effusion", "Left", "Absent at this site, or of this kind"),
        ("Pneumothorax", "", "Absent"),
    ]
    assert row_of(tab) == "Right pleural effusion"
    assert counted(tab, "pneumothorax") is False
    tally_all(room.log)
    (stored,) = room.database.fetch(tallies.select().where(tallies.c.name == tab.caller.name))
    assert Tally(stored.counts).total([Count.MISSED, Count.AGREED_PRESENT], "pneumothorax") == 0
    assert Tally(stored.counts).get(Count.SIGNED) == 1
    assert render_sr(report_of(tab, original.signature.seq)) == render_sr(original)


@pytest.mark.parametrize(
    ("words", "row"),
    [
        ("The pneumothorax is a skin fold.", "No finding marked present"),
        ("Discussed with Dr Okoye at 10:15.", "Right pneumothorax"),
        ("Having zoomed, no pneumothorax.", "No finding marked present"),
        ("The pneumothorax that I discussed with Dr Lee is a skin fold.", "No finding marked present"),
        ("No tension pneumothorax.", "Right pneumothorax"),
        ("The pneumothorax is small.", "Small right pneumothorax"),
        ("Correction: left pneumothorax.", "Left pneumothorax"),
        ("There is also a left pneumothorax.", "Left pneumothorax; Right pneumothorax"),
    ],
)
def test_what_an_addendum_does_to_a_finding(tab, words, row):
    tab.type("impression", "Right pneumothorax.")
    sign(tab, told=TOLD)
    tab.do("addendum", text=words, told=TOLD)
    assert row_of(tab) == row


def test_an_addendum_about_one_side_leaves_the_other_and_what_it_does_not_mention(tab):
    tab.type("impression", "Large left effusion. Small right effusion. 8 mm right upper lobe nodule.")
    sign(tab)
    tab.do("addendum", text="The left effusion is moderate. The nodule measures 11 mm.")
    assert sorted(tab.found) == [
        "1.1 cm right upper lobe pulmonary nodule",
        "Moderate left pleural effusion",
        "Small right pleural effusion",
    ]


def test_an_addendum_that_adds_a_critical_finding_asks_who_was_told(tab):
    tab.do("normal")
    sign(tab)
    assert tab.ask("addendum", text="Small left pneumothorax.")["error"]["code"] == "tell_someone"
    tab.do("addendum", text="Small left pneumothorax.", told=TOLD)
    assert not report_of(tab).signed.normal
    assert counted(tab, "pneumothorax") is True
    assert any("to Dr Ward" in text for text in tab.report.values())


def test_the_sr_has_every_attribute_and_no_diagnosis_that_the_reader_left_open(tab, tmp_path):
    tab.type(
        "findings",
        "New 12 mm left lower lobe nodule. Possible mild to moderate lingular scarring. Multiple old right rib "
        "fractures. ETT with its tip in the right main bronchus. Heart size cannot be assessed. The right pneumothorax "
        "has resolved.",
    )
    tab.type("recommendation", "Chest CT.")
    sign(tab, told=TOLD)
    assert sr_codes(report_of(tab)) == [
        ("Lung nodule or mass", "Left", "Present", "New"),
        ("Scarring or fibrosis", "", "Possible", "Mild to moderate"),
        ("Fracture, acute or healed", "Right", "Present", "Old", "Multiple"),
        ("Catheter or tube", "", "Present", "Endotracheal tube", "Right main bronchus", "Malpositioned"),
        ("Pneumothorax", "Right", "Absent at this site, or of this kind", "Resolved"),
        ("Cardiomegaly", "", "Cannot assess"),
    ]
    (path := tmp_path / "sr.dcm").write_bytes(render_sr(report_of(tab)))
    checked = subprocess.run([program("dciodvfy"), path], capture_output=True, text=True).stderr
    assert "ComprehensiveSR" in checked
    assert [line for line in checked.splitlines() if line.startswith("Error")] == []
    dump = subprocess.run([program("dsrdump"), "+Pl", path], capture_output=True, text=True).stdout
    for said in ("Lower lobe of lung", '"12.0"', "Lingula", "Chest CT."):
        assert said in dump
    assert "Pulmonary edema" not in dump


SIGNS = st.sampled_from(["pleural_fluid", "large_fluid_level", "pleural_line", "enlarged_heart", "basal_opacity"])
SENTENCES = [
    "Small left effusion.", "Large right effusion.", "No effusion.", "Right pneumothorax.", "No pneumothorax.",
    "Heart size is normal.", "Mild cardiomegaly.", "Possible pneumothorax.", "Derrame.", "Normal chest.",
]  # fmt: skip
STEPS = st.one_of(
    st.tuples(st.sampled_from(["undo", "redo", "reset", "normal", "rest_absent"]), st.just({})),
    st.tuples(
        st.just("edit"),
        st.fixed_dictionaries(
            {
                "concept": SIGNS,
                "setting": st.sampled_from(["present", "present", "absent", "model", "cannot_assess"]),
                "side": st.sampled_from([None, "left", "right"]),
            }
        ),
    ),
    st.tuples(st.sampled_from(["findings", "impression"]), st.sampled_from([*SENTENCES, 0, -1])),
)


def test_after_any_steps_the_pdf_the_sr_the_worklist_and_agreement_tell_one_story(room, study):
    vocabulary = Vocabulary.of(room.model)

    @settings(max_examples=25)
    @given(st.lists(STEPS, min_size=2, max_size=9))
    def check(steps):
        tab = Tab(room, study, next(READERS))
        for name, what in steps:
            if isinstance(what, dict):
                tab.ask(name, **what)
                tab.do("sync")
            elif isinstance(what, str):
                tab.append(name, what)
                assert tab.texts[name].endswith(what)
            else:
                lines = tab.texts[name].splitlines()
                tab.type(name, "\n".join(lines[1:] if what == 0 else lines[:-1]))
        if not tab.texts["impression"].strip():
            tab.type("impression", "As above.")
        sign(tab, told=TOLD)
        report, reading_id = report_of(tab), tab.reading["reading"]
        printed = subprocess.run([program("pdftotext"), "-", "-"], input=render_pdf(report), capture_output=True).stdout
        text = "\n".join(report.signature.text.get(name, "") for name in ("findings", "impression"))
        assert all(line in " ".join(printed.decode().split()) for line in text.splitlines())
        # Each line is read alone here, so that one cannot take another back.
        said = vocabulary.with_implied(f for line in text.splitlines() for f in parse_report(vocabulary, line).findings)
        codes = sr_codes(report)
        for diagnosis, word in {
            "effusion": "effusion",
            "pneumothorax": "pneumothorax",
            "cardiomegaly": "megaly",
        }.items():
            states = {code[2] for code in codes if code[0] == vocabulary.diagnoses[diagnosis].name}
            own = [each for each in said if each.id == vocabulary.sign_of[diagnosis]]
            assert counted(tab, diagnosis) == (True if "Present" in states else False if "Absent" in states else None)
            assert any(word in part and not part.endswith("?") for part in row_of(tab).lower().split("; ")) == bool(
                states & {"Present", "Possible"}
            )
            if "Absent" in states:
                assert not any(each.seen for each in own)
                assert "Derrame" not in text
            if "Present" in states:
                assert not any(each.rules_out for each in own)
        assert (row_of(tab) == "Normal") == any(code[0] == "Normal study" for code in codes)
        if row_of(tab) == "Normal":
            assert not any(each.seen for each in said)
        if any(each.id == "pleural_line" and each.seen for each in said):
            assert "Critical result" in tab.report
        with room.editing(tab.caller.name, study) as editor:
            assert Reading(reading_id, study, tab.caller.name).catch_up(room.log) == editor.reading
        replay(room.model, room.log, room.folder / "no films", reading_id)

    check()


def test_an_answered_diagnosis_still_shows_what_the_model_made_of_it(open_room, new_toy, tmp_path):
    """Here the model is taken not to assess effusions, whose low numbers are therefore withheld."""
    model = Model(new_toy.folder)
    skills = model.description.validation.diagnoses
    skills["effusion"] = skills["effusion"].model_copy(update={"assessed": False})
    room = open_room(model=model)
    tab = Tab(room, load(room, write(tmp_path / "a.dcm", toy_pixels(effusion=1))).studies[0].id)
    tab.do("decide", diagnosis="effusion", present=False)
    tab.do("decide", diagnosis="cardiomegaly", present=True)
    result = tab.reading["result"]
    assert result["flag_notes"] == {"effusion": "model: likely", "cardiomegaly": "model: not flagged"}
    assert result["withheld_diagnoses"] == result["withheld_originals"] == []
