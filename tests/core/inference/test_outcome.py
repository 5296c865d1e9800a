"""Corrections with the shipped weights."""

import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from core.catalogue import Catalogue
from core.errors import HilumError
from core.folders import ASSETS
from core.inference.edits import Edit, Setting, with_edit, with_ratio
from core.inference.explain import Explainer
from core.inference.outcome import infer
from core.inference.ranking import ranked, same_opacity
from core.inference.triage import triage
from core.language.hint_edits import with_hint
from core.language.hints import HintReader
from core.model.places import ZONES
from core.training.data.layouts.compact import read_openi_compact
from core.training.evaluation.predictions import predict_cases
from tests.support.films import write
from tests.support.needs import shared

CATALOGUE = Catalogue.read(ASSETS / "catalogue.yaml")


@pytest.fixture(scope="module")
def typical(model):
    """A study in which the model sees nothing."""
    return {name: round(rate / 4, 6) for name, rate in model.description.base_rates.items()}


@pytest.fixture(scope="module")
def normals(model):
    cases = [case for case in read_openi_compact(shared("openi")) if case.split == "val" and case.normal]
    cases = [case for case in cases if any(picture.view == "frontal" for picture in case.pictures)][:21]
    signs = predict_cases(model, cases, "Normals").signs
    return [model.named_signs(signs.take(row)) for row in range(len(cases))]


def edits(model, *present, absent=()):
    made = {}
    for names, setting in ((present, Setting.PRESENT), (absent, Setting.ABSENT)):
        for name in names:
            made = with_edit(model, made, name, setting)
    return made


@pytest.mark.parametrize(
    ("signs", "diagnosis", "least"),
    [
        (["hyperinflation", "flat_diaphragm"], "emphysema", 0.4),
        (["enlarged_heart", "vascular_congestion", "interstitial_markings"], "edema", 0.35),
        (["basal_opacity", "streaky_opacity"], "atelectasis", 0.4),
        (["blunted_angle"], "effusion", 0.15),
        (["large_fluid_level"], "effusion", 0.95),
        (["pleural_line"], "pneumothorax", 0.95),
    ],
)
def test_supporting_signs_raise_their_diagnosis_on_a_normal_study(model, normals, signs, diagnosis, least):
    results = sorted(infer(model, study, edits(model, *signs)).diagnoses[diagnosis] for study in normals)
    assert results[len(results) // 2] >= least


settings_of = st.sampled_from([Setting.PRESENT, Setting.ABSENT, Setting.GRADED, Setting.CANNOT_ASSESS])


@settings(max_examples=60)
@given(
    said=st.dictionaries(st.sampled_from(CATALOGUE.concept_ids), st.tuples(settings_of, st.floats(0, 1)), max_size=12),
    link=st.sampled_from(CATALOGUE.links(inherited=True)),
    scale=st.sampled_from([1, 4, 20]),
)
def test_logic_and_direction_hold_for_any_edits(model, typical, said, link, scale):
    study, made = {name: min(0.9, scale * value) for name, value in typical.items()}, {}
    for name, (setting, value) in said.items():
        made = with_edit(model, made, name, setting, value)
    concept, diagnosis, sign = CATALOGUE.concepts[link[0]], CATALOGUE.diagnosis_ids[link[1]], link[2]
    before = infer(model, study, made)
    present, absent = (infer(model, study, with_edit(model, made, concept.id, s)) for s in ("present", "absent"))
    assert sign * absent.diagnoses[diagnosis] - 1e-5 <= sign * before.diagnoses[diagnosis]
    assert sign * before.diagnoses[diagnosis] <= sign * present.diagnoses[diagnosis] + 1e-5
    assert {name: before.signs[name] for name in made} == {name: edit.value for name, edit in made.items()}
    assert {name for name, origin in before.origins.items() if origin == "reader"} == set(made)
    if concept.defines == diagnosis:
        assert present.diagnoses[diagnosis] >= 0.95
        assert absent.diagnoses[diagnosis] <= 0.02
    if concept.parent and concept.parent not in made:
        assert (present.signs[concept.parent], present.origins[concept.parent]) == (1, "inferred")


def test_a_correction_moves_related_signs_and_nothing_else(model, typical):
    before, after = infer(model, typical, {}), infer(model, typical, edits(model, "hyperinflation"))
    assert before.origins == {}
    assert after.origins["emphysematous_lungs"] == "inferred"
    assert 2 * before.signs["emphysematous_lungs"] < after.signs["emphysematous_lungs"] < 1
    assert "cortical_break" not in after.origins
    assert after.diagnoses["fracture"] == before.diagnoses["fracture"]
    assert infer(model, typical, edits(model, "scoliosis", "surgical_clips")).diagnoses == before.diagnoses


def test_a_sign_that_cannot_be_assessed_decides_nothing(model, typical):
    made = with_edit(model, edits(model, "blunted_angle"), "pleural_fluid", Setting.CANNOT_ASSESS)
    outcome = infer(model, typical, made)
    assert outcome.signs["pleural_fluid"] == round(model.description.base_rates["pleural_fluid"], 6)
    assert 0.02 < outcome.diagnoses["effusion"] < 0.95


def test_contradictions_are_named_and_both_values_stand(model, typical):
    made = edits(model, "large_fluid_level", absent=["pleural_fluid"])
    outcome = infer(model, typical, made)
    assert outcome.conflicts == ["Fluid above the dome is set present, but Pleural fluid is set absent."]
    assert (outcome.signs["large_fluid_level"], outcome.signs["pleural_fluid"]) == (1, 0)


def hinted(model, made, *hints):
    for hint in hints:
        made = with_hint(model, made, HintReader(model.catalogue, {}).read(hint))
    return made


@pytest.mark.parametrize(("correction", "fluid"), [("no effusion", 0), ("small effusion", 1)])
def test_a_later_hint_takes_back_a_size(model, typical, correction, fluid):
    outcome = infer(model, typical, hinted(model, {}, "large effusion", correction))
    assert (outcome.signs["large_fluid_level"], outcome.signs["pleural_fluid"], outcome.conflicts) == (0, fluid, [])


@pytest.mark.parametrize(("hint", "side"), [("small left effusion", "left"), ("effusion", "right")])
def test_a_hint_keeps_its_own_side_or_else_the_one_that_was_set(model, hint, side):
    made = with_edit(model, {}, "pleural_fluid", Setting.PRESENT, side="right")
    assert hinted(model, made, hint)["pleural_fluid"].side == side


def test_a_grade_outside_0_to_1_is_refused(model):
    with pytest.raises(HilumError, match="between 0 and 1"):
        with_edit(model, {}, "pleural_fluid", Setting.GRADED, float("nan"))


def test_an_edit_of_a_sign_that_this_model_lacks_is_ignored(model, typical):
    assert infer(model, typical, {"gone": Edit(setting="present", value=1)}) == infer(model, typical, {})


def test_patterns_prompt_and_urgent_signs_lead_the_worklist(model, typical):
    assert infer(model, typical, edits(model, "pleural_line")).patterns == []
    assert infer(model, typical, edits(model, "pleural_line", "mediastinal_shift")).patterns == ["tension_pneumothorax"]
    quiet, plate, fluid, air = (
        triage(model, infer(model, typical, edits(model, *signs)))
        for signs in ([], ["atelectatic_opacity"], ["pleural_fluid"], ["pleural_line", "pleural_fluid"])
    )
    assert [each.tier for each in (quiet, plate, fluid, air)] == ["likely_normal", "routine", "urgent", "critical"]
    assert [(each.name, each.critical) for each in air.flags[:2]] == [
        ("Pneumothorax", True),
        ("Pleural effusion", False),
    ]


def test_the_explanation_follows_a_correction_to_its_diagnosis(model, typical):
    made = edits(model, "blunted_angle", "scoliosis")
    before, after = infer(model, typical, {}), infer(model, typical, made)
    explanation = Explainer(model, typical, made).explanation(["effusion"])
    (path,) = explanation.paths
    assert path.sign == "blunted_angle"
    assert path.followed["pleural_fluid"] == pytest.approx(
        after.signs["pleural_fluid"] - before.signs["pleural_fluid"], abs=1e-3
    )
    assert set(explanation.grounds["effusion"].nodes[:2]) == {"blunted_angle", "pleural_fluid"}


def placed(sign, value, **shares):
    return {sign: value} | {f"{sign}:{zone}": shares.get(zone, 0.0) for zone in ZONES}


def test_the_sentence_names_the_signs_their_places_and_what_is_left_without_them(model, typical):
    study = typical | placed("pleural_fluid", 0.8, right_lower=0.9, right_middle=0.1)
    (grounds,) = Explainer(model, study, {}).grounds(["effusion"]).values()
    assert infer(model, study, edits(model, absent=["pleural_fluid"])).diagnoses["effusion"] < 0.005
    assert grounds.sentence == "Pleural fluid, right lower zone. Without it: under 1%."
    assert list(grounds.glow) == ["pleural_fluid"]
    assert grounds.zones["right_lower"] == 0.9


def test_a_readers_side_replaces_the_models_and_takes_its_map_away(model, typical):
    study = typical | placed("pleural_fluid", 0.8, right_lower=1.0)
    made = with_edit(model, {}, "pleural_fluid", Setting.PRESENT, side="left")
    explainer = Explainer(model, study, made)
    (grounds,) = explainer.grounds(["effusion"]).values()
    assert grounds.sentence.startswith("Pleural fluid, left side.")
    assert grounds.glow == {}
    assert explainer.by_zone()["pleural_fluid"]["right_lower"] == 0


def test_a_quiet_diagnosis_says_that_nothing_stands_out(model, typical):
    (grounds,) = Explainer(model, typical, {}).grounds(["pneumothorax"]).values()
    assert grounds.sentence.startswith("No sign of it stands out.")
    assert grounds.glow == {}


def test_a_readers_ratio_moves_cardiomegaly(model, typical):
    small, wide = (
        infer(model, typical, with_ratio(model, {}, ratio)).diagnoses["cardiomegaly"] for ratio in (0.42, 0.62)
    )
    assert small < 0.05
    assert wide > 0.3


def test_flags_are_one_group_only_where_they_lie_in_the_same_zones(model, typical):
    study = (
        typical | placed("airspace_opacity", 0.6, left_lower=1.0) | placed("atelectatic_opacity", 0.4, left_lower=1.0)
    )
    study |= placed("scar_lines", 0.4, right_upper=1.0) | placed("pleural_fluid", 0.5, left_lower=1.0)
    flagged = ["consolidation", "effusion", "atelectasis", "fibrosis"]
    assert same_opacity(model, flagged, Explainer(model, study, {}).grounds(flagged)) == {
        "consolidation": ["atelectasis"]
    }


def test_an_urgent_flag_ranks_above_a_likelier_one_that_can_wait(model):
    skills = model.description.validation.diagnoses
    diagnoses = dict.fromkeys(skills, 0.001) | {"pneumonia": 0.12, "fibrosis": 0.3}
    assert [skills[name].flag(diagnoses[name]) for name in ("pneumonia", "fibrosis")] == ["possible"] * 2
    assert ranked(model, diagnoses)[:2] == ["pneumonia", "fibrosis"]


def test_a_clear_sign_that_no_flag_explains_still_raises_the_study(model, typical):
    clear = max(0.05, model.description.validation.concepts["upper_zone_opacity"].likely_threshold)
    quiet, outcome = (infer(model, typical | changes, {}) for changes in ({}, {"upper_zone_opacity": clear}))
    assert outcome.flags == {}
    assert outcome.unexplained == ["upper_zone_opacity"]
    assert outcome.abnormal > quiet.abnormal
    assert triage(model, outcome).tier == "routine"
    assert [flag.name for flag in triage(model, outcome).flags] == ["Upper-zone opacity"]


def test_check_next_starts_with_the_sign_of_a_flagged_critical_finding(model, typical):
    study = typical | {"pleural_line": 0.2, "enlarged_heart": 0.5, "atelectatic_opacity": 0.5}
    assert "pneumothorax" in infer(model, study, {}).flags
    assert Explainer(model, study, {}).explanation([]).check_next[0] == "pleural_line"


def test_set_beats_a_hint_also_through_logic(hilum, tmp_path):
    said = ["--hint", "no effusion", "--set", "large_fluid_level=present"]
    record = json.loads(hilum("predict", write(tmp_path / "a.dcm"), "--json", *said)[1])
    assert (record["concepts"]["pleural_fluid"], record["conflicts"]) == (1, [])


def test_predict_reports_flags_origins_and_conflicts(hilum, tmp_path):
    settings = ["--set", "large_mass=present", "--set", "apical_cap=present", "--set", "pleural_band=absent"]
    record = json.loads(hilum("predict", write(tmp_path / "a.dcm"), "--json", *settings)[1])
    assert record["flags"]["lung_lesion"] == "likely"
    assert (record["origins"]["large_mass"], record["origins"]["nodule_or_mass"]) == ("reader", "inferred")
    assert record["conflicts"] == ["Apical cap is set present, but Thickened pleural stripe is set absent."]
    assert record["abnormal"] == 1
    certain = {name for name, value in record["concepts"].items() if value in (0, 1)}
    assert certain == {"large_mass", "nodule_or_mass", "apical_cap", "pleural_band"}
