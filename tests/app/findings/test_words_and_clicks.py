"""How words, clicks and measurements change the findings and the draft."""

from core.findings import Finding
from core.reading.drafts import SEPARATOR
from tests.support.films import chest, write, write_pair
from tests.support.reporting import RATIO, READERS, RULER, cautions, report_of, row_of, sign
from tests.support.rooms import load
from tests.support.tabs import Tab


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
