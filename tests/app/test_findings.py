"""One list of findings behind the words, the codes and the counts, through the page's commands."""

import subprocess
from contextlib import closing
from io import BytesIO
from itertools import count

import highdicom
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from core.audit.events import Filter
from core.findings import Finding
from core.language.parsing import parse_report
from core.language.vocabulary import Vocabulary
from core.monitoring.agreement import agreement_by_cell
from core.monitoring.ledger import tally_all
from core.monitoring.tally import Count, Tally
from core.reading.clearance import earlier_reports
from core.reading.drafts import SEPARATOR
from core.reading.replay import replay
from core.reading.room import ReadingRoom
from core.reading.state import Reading
from core.reports.pdf import render_pdf
from core.reports.report import load_report
from core.reports.sr import render_sr
from core.store.monitoring_tables import tallies
from tests.support.films import chest, write, write_pair
from tests.support.needs import program
from tests.support.rooms import load
from tests.support.tabs import Tab

READERS = map("reader{}".format, count())
TOLD = {"who": "Dr Ward", "when": "2024-01-31T10:15Z"}
RULER = {"id": "a", "kind": "ruler", "lines": [[10, 10, 40, 50]], "in_report": True}
RATIO = {"id": "r", "kind": "ratio", "lines": [[0, 9, 60, 9], [0, 20, 100, 20]], "in_report": True}


@pytest.fixture(scope="module")
def room(model, tmp_path_factory):
    with closing(ReadingRoom(model, tmp_path_factory.mktemp("data"))) as opened:
        yield opened


@pytest.fixture(scope="module")
def study(room, tmp_path_factory):
    film = write(tmp_path_factory.mktemp("films") / "a.dcm", ViewPosition="AP", PixelSpacing=[0.8, 0.8])
    return load(room, film).studies[0].id


@pytest.fixture
def tab(room, study):
    """Each test is another reader of the same study."""
    return Tab(room, study, next(READERS))


def sign(tab, **answers):
    with tab.caller.room.database.reading() as connection:
        colleagues = [each.reader for each in earlier_reports(connection, tab.reading["study"], tab.caller.name)]
    tab.do("sign", **tab.signing(after=colleagues, **answers))


def report_of(tab, upto=None):
    return load_report(tab.caller.room.archive, tab.reading["study"], tab.reading["reading"], upto)


def sr_codes(report):
    """For each of the reader's groups: its name, its side, and its values."""
    groups = highdicom.sr.srread(BytesIO(render_sr(report))).content.get_image_measurement_groups()
    return [
        (
            group.tracking_identifier.removeprefix("Reader: "),
            "".join(site.laterality.meaning for site in group.finding_sites if site.laterality),
            *(each.value.meaning for each in group.get_qualitative_evaluations()[2:]),
        )
        for group in groups
        if group.tracking_identifier.startswith("Reader")
    ]


def row_of(tab):
    return next(row["remark"] for row in tab.do("worklist")["rows"] if row["id"] == tab.reading["study"])


def counted(tab, diagnosis):
    """True or false if monitoring counts the diagnosis as found or as absent."""
    tally = Tally.sum(agreement_by_cell(tab.caller.room.log, Filter(reader=tab.caller.name)).values())
    found = tally.total([Count.AGREED_PRESENT, Count.MISSED], diagnosis)
    absent = tally.total([Count.AGREED_ABSENT, Count.FALSE_FLAG], diagnosis)
    return {(1, 0): True, (0, 1): False, (0, 0): None}[found, absent]


def cautions(tab):
    return "\n".join(tab.reading["cautions"])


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


def test_one_sign_has_several_findings(tab):
    tab.type("findings", "Large left pleural effusion. 4 cm RUL mass.")
    tab.append("findings", "Small right pleural effusion. 8 mm nodule left lower lobe.")
    assert sorted(tab.found) == [
        "4 cm right upper lobe lung mass",
        "8 mm left lower lobe pulmonary nodule",
        "Large left pleural effusion",
        "Small right pleural effusion",
    ]
    edits = {name: (edit["setting"], edit["side"], edit["places"]) for name, edit in tab.reading["edits"].items()}
    assert edits == {
        "pleural_fluid": ("present", "bilateral", []),
        "large_fluid_level": ("present", "left", []),
        "nodule_or_mass": ("present", "bilateral", ["left_lower", "right_upper"]),
        "large_mass": ("present", "right", ["right_upper"]),
    }


def test_a_suggestion_adds_to_the_other_side(tab):
    tab.type("findings", "Large left pleural effusion. Small right efusion.")
    (offer,) = tab.reading["sentences"][1]["offered"]
    tab.do("describe", new=offer["finding"])
    assert tab.found == ["Large left pleural effusion", "Small right pleural effusion"]


def test_one_click_puts_a_sentence_right_and_the_words_stay(tab):
    tab.type("findings", "Left basal atelectasis.")
    tab.do("describe", old=tab.finding("Left basal atelectasis"))
    tab.append("findings", "Scoliosis.")
    assert tab.found == ["Scoliosis"]
    assert tab.texts["findings"] == "Left basal atelectasis.\nScoliosis."
    assert "not coded: left basal atelectasis" in cautions(tab)


def test_no_free_text_enters_a_finding(tab):
    finding = {"id": "pleural_fluid", "state": "present", "place": "Jane Doe"}
    assert tab.refusal("describe", new=finding) == "Pleural effusion cannot have that place."


def test_findings_replace_the_lines_of_the_template(tab):
    tab.do("describe", new={"id": "pleural_fluid", "state": "present", "side": "right", "severity": "small"})
    tab.do("rest_absent")
    assert tab.texts["findings"].splitlines() == [
        "The lungs are clear.",
        "Small right pleural effusion.",
        "No pneumothorax.",
        "Heart size is normal.",
        "The mediastinal contours are normal.",
        "No acute fracture.",
    ]
    assert tab.texts["impression"] == "Small right pleural effusion."


def test_a_hidden_heart_is_not_called_normal(tab):
    tab.do("edit", concept="opaque_hemithorax", setting="present", side="left")
    tab.do("rest_absent")
    assert "Heart" not in tab.texts["findings"]
    assert tab.reading["answers"] == {"pneumothorax": False}


def test_a_site_has_its_own_template(tab, room):
    template = room.folder / "report_template.yaml"
    template.write_text(
        "organs: [{name: All, normal: [{text: Pleural spaces are clear.}, {text: Soft tissues fine.}]}]"
    )
    try:
        tab.do("rest_absent")
    finally:
        template.unlink()
    assert tab.texts["findings"] == "Pleural spaces are clear.\nSoft tissues fine."
    assert tab.reading["answers"] == {"effusion": False, "pneumothorax": False}


def test_the_impression_is_ranked_and_leaves_out_only_what_is_incidental(tab):
    for concept in ("enlarged_heart", "spinal_degeneration", "hilar_enlargement", "wide_mediastinum", "free_air"):
        tab.do("edit", concept=concept, setting="present")
    assert tab.texts["impression"] == "Pneumoperitoneum.\nMediastinal widening.\nHilar enlargement.\nCardiomegaly."


def test_the_impression_keeps_the_readers_words(tab):
    sentences = [
        "Almost resolved right pneumothorax.",
        "Old, unchanged left rib fractures.",
        "ETT, NG tube and right chest tube.",
    ]
    tab.type("findings", " ".join(sentences))
    assert tab.texts["impression"].splitlines() == sentences
    assert tab.found[:2] == ["Improved right pneumothorax", "Unchanged multiple old left rib fractures"]
    assert sorted(tab.found[2:]) == ["Endotracheal tube", "Enteric tube", "Right chest tube"]


def test_the_impression_repeats_a_sentence_with_the_one_that_it_needs(tab):
    sentences = [
        "There is a right PICC.",
        "Its tip is in the right ventricle.",
        "The apex is dense.",
        "This may be a scar.",
    ]
    tab.type("findings", " ".join(sentences))
    assert tab.texts["impression"].splitlines() == sentences


def test_words_typed_before_the_model_is_shown_belong_to_the_first_read(room, study):
    reader = next(READERS)
    Tab(room, reader=reader).do("choose", read_first=True)
    tab = Tab(room, study, reader)
    tab.type("findings", "Left effusion.")
    assert "typed" in tab.refusal("normal")
    tab.do("first_read", findings=["edema"])
    assert tab.report == {"First read": "Pulmonary edema; Pleural effusion"}
    assert tab.found == ["Pulmonary edema", "Left pleural effusion"]


def test_rewording_or_deleting_a_drafted_sentence_changes_its_finding(tab):
    tab.do("edit", concept="pleural_fluid", setting="present", side="left")
    tab.do("edit", concept="scoliosis", setting="present")
    tab.type("findings", tab.texts["findings"].replace("Left", "Small right"))
    assert tab.found == ["Small right pleural effusion", "Scoliosis"]
    tab.type("findings", "Small right pleural effusion.")
    assert tab.found == ["Small right pleural effusion"]


def test_an_emptied_findings_section_stays_empty(tab):
    tab.do("decide", diagnosis="effusion", present=True)
    tab.type("findings", "")
    sign(tab)
    assert "Findings" not in dict(report_of(tab).sections)
    assert row_of(tab) == "Pleural effusion"


def test_one_undo_covers_clicks_sentences_and_measurements(tab):
    def state():
        return tab.found, tab.texts["findings"], len(tab.reading["measurements"])

    states = [state()]
    tab.do("edit", concept="nodule_or_mass", setting="present", side="left")
    states.append(state())
    for sentence in ("Small effusion on the right.", "Scoliosis."):
        start = tab.texts["findings"]
        for length in range(1, len(sentence) + 1):
            tab.type("findings", f"{start} {sentence[:length]}")
        states.append(state())
    tab.do("measure", film=tab.films[0], concept="nodule_or_mass", **RULER)
    assert tab.found[0] == "4 cm left lung mass"
    states.append(state())
    tab.do("delete_measurement", id="a")
    last = state()
    for earlier in reversed(states):
        tab.do("undo")
        assert state() == earlier
    for later in (*states[1:], last):
        tab.do("redo")
        assert state() == later


def test_a_half_typed_word_takes_nothing_back(tab):
    tab.type("findings", "Effusion")
    box = tab.reading["sections"]["findings"]
    typing = {"section": "findings", "text": "Effusion on the ri", "revision": box["revision"], "tab": "t", "turn": 1}
    assert tab.do("save_draft", **typing, caret=18)["reading"] is None


def test_deleting_no_in_a_tab_that_is_behind_is_kept_and_the_mark_is_cautioned(tab, room):
    tab.type("impression", "No pneumothorax.")
    behind = Tab(room, tab.reading["study"], tab.caller.name)
    tab.type("impression", "No pneumothorax. Scoliosis.")
    behind.type("impression", "pneumothorax.")
    assert behind.texts["impression"] == f"No pneumothorax. Scoliosis.{SEPARATOR}pneumothorax."
    assert "two versions" in cautions(behind)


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


def test_a_ratio_has_a_caveat_on_an_ap_film_and_is_refused_on_a_lateral(tab, room, tmp_path):
    tab.do("measure", film=tab.films[0], **RATIO)
    assert tab.texts["findings"] == "The cardiothoracic ratio is 0.60 on an AP film, which magnifies the heart."
    pair = Tab(room, load(room, *write_pair(tmp_path)).studies[0].id, next(READERS))
    assert "lateral" in pair.refusal("measure", film=pair.films[1], **RATIO)


def test_a_priors_findings_enter_only_when_the_reader_says_how_they_changed(room, tmp_path):
    def study_of(date, rows):
        return load(room, write(tmp_path / date, chest()[rows:], PatientID="SERIAL", StudyDate=date)).studies[0].id

    prior = study_of("20230101", 3)
    earlier = Tab(room, prior, next(READERS))
    earlier.type("impression", "Large left pleural effusion. 8 mm right upper lobe nodule. Right chest tube.")
    sign(earlier)
    tab = Tab(room, study_of("20240101", 5), next(READERS))
    assert "Open that prior first" in tab.refusal("prior_findings", prior=prior)
    tab.do("open_prior", prior=prior)
    nodule, effusion, tube = (each["finding"] for each in tab.do("prior_findings", prior=prior)["findings"])
    assert tab.found == []
    for finding, change in ((effusion, "worse"), (effusion, "better"), (nodule, "same"), (tube, "resolved")):
        tab.do("carry_over", finding=finding, change=change)
    assert tab.texts["findings"].splitlines() == [
        "The right chest tube has been removed.",
        "Unchanged 8 mm right upper lobe pulmonary nodule.",
        "Improved left pleural effusion.",
    ]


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


def test_each_finding_that_a_click_drafts_is_in_the_list_once(tab):
    tab.do("edit", concept="pleural_fluid", setting="present", side="left")
    tab.do("decide", diagnosis="effusion", present=True)
    tab.do("edit", concept="large_fluid_level", setting="present")
    assert [Finding(**each["finding"]).attributes for each in tab.reading["findings"]] == [
        {"side": "left", "severity": "moderate to large"}
    ]
    tab.do("edit", concept="large_fluid_level", setting="model")
    assert tab.found == ["Left pleural effusion"]
    tab.do("decide", diagnosis="effusion", present=None)
    assert tab.reading["edits"] == {}
