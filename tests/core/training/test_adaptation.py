import json

import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from core.audit.events import Filter
from core.cases.sources import signed_cases
from core.errors import Damaged, HilumError
from core.folders import SHIPPED_MODEL
from core.inference.edits import Setting, with_edit
from core.inference.outcome import infer
from core.model.model import Model
from core.model.network import ViewLogits
from core.model.signs import log_odds
from core.reading.signed_labels import labelled_studies
from core.reading.site_model import site_model
from core.training.adaptation import propose
from core.training.adaptation.judgement import judge
from core.training.adaptation.refit import calibrated_logits
from core.training.adaptation.site_studies import SiteStudies, encode_studies
from tests.support.case_sets import labelled, write_manifest
from tests.support.films import write
from tests.support.rooms import NEW_TOY, TOY, add_study, load, next_model, open_study, sign


def ward(model, count=240, shift=0.0, patients=None):
    """Studies whose findings are as common as the model says, but for `shift` logits."""
    torch.manual_seed(0)
    catalogue, width = model.catalogue, model.network.head.whole.in_features
    logits, summaries = 1.5 * torch.randn(count, 2, len(catalogue.concepts)) - 2.5, torch.randn(count, 2, width)
    logits[:, 1] = summaries[:, 1] = torch.nan
    places = torch.full((count, len(catalogue.concepts), 6), 1 / 6)
    diagnoses = (calibrated_logits(model.network, ViewLogits(*logits.unbind(1), places)) + shift).sigmoid().bernoulli()
    signs = torch.full_like(logits[:, 0], torch.nan)
    return SiteStudies(
        patients or [f"P{number}" for number in range(count)], logits, places, summaries, signs, diagnoses
    )


def first_signs(model, studies, row=0):
    return model.named_signs(model.network.signs(studies.views(studies.logits)).take(row))


def mean_probability(network, studies):
    return float(calibrated_logits(network, studies.views(studies.logits)).sigmoid().mean())


@pytest.fixture(scope="module")
def adapted(model, tmp_path_factory):
    """The shipped model, at a sicker site whose readers see fluid in something that the head does not yet use."""
    studies, fluid = ward(model, shift=1.2), model.catalogue.concept_index("pleural_fluid")
    studies.summaries[:, 0, :200] += 2 * torch.randn(len(studies.patients), 1)
    studies.signs[:, fluid] = (studies.summaries[:, 0, :200].mean(1) > 1).float()
    studies.diagnoses[:, model.catalogue.diagnosis_index("effusion")] = studies.signs[:, fluid]  # they are one answer
    proposal, folder = propose(model, studies), tmp_path_factory.mktemp("adapted")
    proposal.save(model, folder)
    return proposal, Model(folder), studies


def test_a_sicker_site_gets_a_better_bundle_that_names_its_parent(model, adapted):
    (refitted, fitted, judgement, *_), bundle, studies = adapted
    assert (fitted, judgement.studies, judgement.objection) == (180, 60, "")
    assert judgement.adapted.log_loss < judgement.present.log_loss
    assert (bundle.description.parent, bundle.description.name) == (model.hash, "hilum-chest-adapted")
    reread = studies._replace(logits=refitted.shift.applied(studies))
    assert mean_probability(bundle.network, reread) == pytest.approx(float(studies.diagnoses.mean()), abs=0.02)
    records = bundle.description.validation.diagnoses["cardiomegaly"].records
    assert 0 < sum(record.flagged for record in records.values()) <= fitted


def test_with_too_few_normals_to_set_thresholds_the_same_studies_are_flagged(model):
    studies = ward(model, 120, shift=1.5)
    judgement = propose(model, studies).judgement
    assert (judgement.objection, studies.normal.sum() < 50) == ("", True)
    (before, findings), (after, _) = (each.findings_flagged for each in (judgement.present, judgement.adapted))
    assert before < 0.8 * findings
    assert after == pytest.approx(before, abs=0.1 * findings)


def test_a_bundle_that_flags_fewer_findings_is_recommended_only_to_a_site_that_asks(model):
    studies = ward(model, shift=1.2)
    adapted = propose(model, studies).adapted
    validation = adapted.description.validation
    silent = {name: skill.model_copy(update={"threshold": 0.99}) for name, skill in validation.diagnoses.items()}
    description = adapted.description.model_copy(
        update={"validation": validation.model_copy(update={"diagnoses": silent})}
    )
    assert "fewer" in judge(model, adapted._replace(description=description), studies).objection
    assert judge(model, adapted._replace(description=description), studies, may_catch_fewer=True).objection == ""


def test_the_verdict_does_not_depend_on_the_patients_pseudonyms(toy):
    studies = ward(toy, 120, 1.0)
    renamed = studies._replace(patients=studies.patients[::-1])
    assert repr(propose(toy, studies).judgement) == repr(propose(toy, renamed).judgement)  # an AUROC may be NaN


def test_the_saved_head_is_the_one_that_was_judged_and_only_labelled_signs_move(model, adapted):
    proposal, bundle, _ = adapted
    features = model.encode([torch.rand(64, 64).numpy()])[0]
    (before, evidence), (after, evidence_after) = (each.network.head(features) for each in (model, bundle))
    weight, bias = proposal.adapted.shift
    torch.testing.assert_close(after - before, model.network.head.centring.summary(features.summary) @ weight.T + bias)
    fluid = model.catalogue.concept_index("pleural_fluid")
    assert (proposal.adapted.refitted_signs, (after != before).nonzero()[:, 1].tolist()) == (["pleural_fluid"], [fluid])
    assert weight[fluid, :200].min() > 0
    assert torch.equal(evidence, evidence_after)


@pytest.fixture(scope="module")
def relinked(model, tmp_path_factory):
    """A site at which a large heart goes with atelectasis, and emphysematous lungs speak against an effusion."""
    studies, catalogue = ward(model, 600), model.catalogue
    odds = log_odds(model.network.signs(studies.views(studies.logits)).values)
    logits = calibrated_logits(model.network, studies.views(studies.logits))
    for concept, diagnosis, weight in (
        ("enlarged_heart", "atelectasis", 1.2),
        ("emphysematous_lungs", "effusion", -1.2),
    ):
        own, column = odds[:, catalogue.concept_index(concept)], catalogue.diagnosis_index(diagnosis)
        studies.diagnoses[:, column] = (logits[:, column] + 1 + weight * (own - own.mean())).sigmoid().bernoulli()
    proposal, folder = propose(model, studies), tmp_path_factory.mktemp("relinked")
    proposal.save(model, folder)
    return proposal, Model(folder), studies


def test_links_that_the_catalogue_lacks_are_found_listed_and_used(model, relinked):
    proposal, bundle, studies = relinked
    assert sorted(proposal.adapted.links) == [
        ("emphysematous_lungs", "effusion", -1),
        ("enlarged_heart", "atelectasis", 1),
    ]
    assert proposal.objection == ""
    assert proposal.judgement.adapted.auroc > proposal.judgement.present.auroc + 0.015
    assert bundle.catalogue.concepts[bundle.catalogue.concept_index("enlarged_heart")].learned_links == ("atelectasis",)

    def rise(of):
        signs = first_signs(of, studies)
        present, absent = (
            infer(of, signs, with_edit(of, {}, "enlarged_heart", Setting(s))) for s in ("present", "absent")
        )
        return present.diagnoses["atelectasis"] - absent.diagnoses["atelectasis"]

    assert rise(bundle) > 0.2 > 0.02 > abs(rise(model))


def test_one_patients_many_films_make_no_link(model):
    studies, heart = ward(model, 300), model.catalogue.concept_index("enlarged_heart")
    studies.logits[:40, 0, heart], studies.diagnoses[:40, model.catalogue.diagnosis_index("fracture")] = 4, 1
    assert ("enlarged_heart", "fracture", 1) in propose(model, studies).adapted.links
    assert not propose(model, studies._replace(patients=["one"] * 40 + studies.patients[40:])).adapted.links


def test_a_manifest_adapts_without_a_site_and_then_no_longer_measures(hilum, tmp_path):
    rows = [labelled(n % 2, int(n % 4 == 0), shows=(n % 2, n // 2 % 2), split="train") for n in range(120)]
    rows = sorted(rows, key=lambda row: row["effusion"]) + [labelled(n % 2, 0, split="test") for n in range(20)]
    manifest, bundle = write_manifest(tmp_path / "m", rows), tmp_path / "ours"
    nowhere = ("--data-dir", tmp_path / "none")
    code, output, _ = hilum("adapt", "--cases", manifest, "--model", NEW_TOY, "--output", bundle, *nowhere)
    assert code == 0
    assert "Fitted on 90 studies, and judged on the 30" in output
    assert not (tmp_path / "none").exists()

    evaluate = ("evaluate", "--cases", manifest, "--model", bundle, "--output", tmp_path / "out", *nowhere)
    assert "test, 20 studies:" in hilum(*evaluate)[1]
    manifest.write_text(manifest.read_text().replace("train", "test"))
    assert "90 test studies were left out" in hilum(*evaluate)[1]


@settings(max_examples=40)
@given(data=st.data())
@pytest.mark.parametrize("site", ["adapted", "relinked"])
def test_the_toggles_keep_their_guarantees(adapted, relinked, site, data):
    _, bundle, studies = {"adapted": adapted, "relinked": relinked}[site]
    catalogue, edits = bundle.catalogue, {}
    signs = first_signs(bundle, studies, data.draw(st.integers(0, len(studies.patients) - 1)))
    said = st.dictionaries(st.sampled_from(catalogue.concept_ids), st.sampled_from(["present", "absent"]), max_size=6)
    for name, setting in data.draw(said).items():
        edits = with_edit(bundle, edits, name, Setting(setting))
    links = catalogue.links(inherited=True)
    learned = [link for link in links if catalogue.concepts[link[0]].learned_links]
    index, row, direction = data.draw(st.sampled_from(links) | st.sampled_from(learned or links))
    concept, diagnosis = catalogue.concepts[index], catalogue.diagnosis_ids[row]
    present, absent = (
        infer(bundle, signs, with_edit(bundle, edits, concept.id, setting)).diagnoses[diagnosis]
        for setting in (Setting.PRESENT, Setting.ABSENT)
    )
    before = infer(bundle, signs, edits).diagnoses[diagnosis]
    assert direction * absent - 1e-5 <= direction * before <= direction * present + 1e-5
    assert concept.defines != diagnosis or (present >= 0.95 and absent <= 0.02)


def test_a_site_that_the_model_already_suits_gets_no_recommendation(model):
    assert "not clearly better" in propose(model, ward(model)).judgement.objection


def test_readers_who_mark_only_what_is_present_do_not_teach_that_everything_is(model):
    studies = ward(model)
    proposal = propose(model, studies._replace(diagnoses=studies.diagnoses.where(studies.diagnoses == 1, torch.nan)))
    assert "0 marked absent" in proposal.judgement.objection
    assert mean_probability(proposal.adapted.network, studies) < 2 * studies.diagnoses.mean()


def test_corrections_alone_do_not_turn_a_sign_round(model):
    """Readers touch a sign only where the model is wrong, so those labels say the opposite of the model."""
    studies, fluid = ward(model), model.catalogue.concept_index("pleural_fluid")
    seen = studies.logits[:, 0, fluid] = 3 * studies.summaries[:, 0, :100].sum(1) / 10
    studies.signs[::5, fluid] = (seen[::5] < 0).float()
    refit = propose(model, studies).adapted
    assert refit.refitted_signs == ["pleural_fluid"]
    assert torch.corrcoef(torch.stack([seen, refit.shift.applied(studies)[:, 0, fluid]]))[0, 1] > 0.9


def test_the_latest_patients_are_judged_with_all_their_studies_and_never_fitted(toy):
    patients = [f"P{number}" for number in range(120)]
    patients[0] = patients[-1]
    studies = ward(toy, 120, 1.0, patients)
    changed = studies._replace(diagnoses=studies.diagnoses.clone())
    changed.diagnoses[[0, *range(91, 120)]] = 1 - changed.diagnoses[[0, *range(91, 120)]]
    first, second = propose(toy, studies), propose(toy, changed)
    assert (first.fitted, first.judgement.studies) == (90, 30)
    assert torch.equal(first.adapted.network.reasoner.calibration, second.adapted.network.reasoner.calibration)
    assert first.adapted.description == second.adapted.description
    assert first.judgement != second.judgement
    with pytest.raises(HilumError, match="of only 3 patients"):
        propose(toy, studies._replace(patients=["a", "b", "c"] * 40))


def test_only_what_the_reader_set_or_decided_is_a_label(room, tmp_path):
    (study,) = load(room, write(tmp_path / "chest.dcm")).studies
    editor = open_study(room, study.id)
    editor.edit("hyperinflation", Setting.PRESENT)
    editor.edit("scoliosis", Setting.CANNOT_ASSESS)
    editor.decide("effusion", False)
    assert editor.reading.inferred
    sign(editor)
    site = encode_studies(room.model, signed_cases(room.archive, 10))
    catalogue = room.model.catalogue
    labelled = [
        {name: value for name, value in zip(ids, row.tolist(), strict=True) if value == value}
        for ids, row in ((catalogue.concept_ids, site.signs[0]), (catalogue.diagnosis_ids, site.diagnoses[0]))
    ]
    assert labelled == [{"hyperinflation": 1, "pleural_fluid": 0}, {"effusion": 0}]
    assert first_signs(room.model, site) == pytest.approx(editor.reading.model_concepts, abs=1e-4)


def test_a_film_that_the_model_refused_is_no_example_even_if_it_was_overruled(toy_room, tmp_path):
    hip, chest = (
        open_study(toy_room, add_study(toy_room, tmp_path / f"{part}.dcm", BodyPartExamined=part))
        for part in ("HIP", "CHEST")
    )
    hip.overrule_refusal(*hip.study.hashes)
    assert sign(hip).reading.signature.detail.has_result
    assert [study.id for study in labelled_studies(sign(chest).archive)] == [chest.study.id]


def sign_toy_studies(room, folder, numbers):
    """At this site a bright corner is no effusion, and every other heart is large."""
    for number in numbers:
        study = add_study(room, folder / f"{number}.dcm", effusion=number % 3 == 0, PatientID=f"P{number}")
        editor = open_study(room, study)
        editor.decide("effusion", False)
        editor.decide("cardiomegaly", number % 2 == 0)
        sign(editor)


def test_a_site_adapts_switches_and_goes_back(toy_room, open_room, hilum, tmp_path):
    folder, bundle, log = toy_room.folder, tmp_path / "ours", toy_room.log
    adapt = ("adapt", "--data-dir", folder, "--model", TOY, "--output", bundle)
    sign_toy_studies(toy_room, tmp_path, range(3))
    code, _, error = hilum(*adapt)
    assert (code, bundle.exists()) == (1, False)
    assert "needs 100 labelled studies that the model can read, and there are 3" in error

    sign_toy_studies(toy_room, tmp_path, range(3, 100))
    code, output, _ = hilum(*adapt)
    assert (code, "Fitted on 75 studies, and judged on the 25" in output) == (0, True)
    ours = Model(bundle)
    assert (ours.description.format, ours.description.parent) == (2, toy_room.model.hash)
    assert [(each["model"], each["fitted"]) for each in log.records(Filter(action="adapt"))] == [(ours.hash, 75)]
    assert site_model(log, folder) == SHIPPED_MODEL
    assert "is not empty" in hilum(*adapt)[2]
    before, after = (
        json.loads(hilum("predict", tmp_path / "0.dcm", "--json", "--model", each)[1])["diagnoses"]["effusion"]
        for each in (TOY, bundle)
    )
    assert before > 0.5 > after

    assert hilum("switch-model", bundle, "--data-dir", folder)[0] == 0
    assert Model(site_model(log, folder)).hash == ours.hash
    assert hilum("switch-model", "--undo", "--data-dir", folder)[0] == 0
    assert site_model(log, folder) == SHIPPED_MODEL
    assert hilum("audit", "replay", "--data-dir", folder, "--model", TOY)[0] == 0


def test_switches_are_logged_and_undone_one_by_one(open_room, location, hilum, tmp_path):
    room, other = open_room(location), next_model(tmp_path / "next")
    where = ["--data-dir", room.folder, *(["--database", location] if location else [])]
    toy = room.model.hash

    def switch(*arguments):
        code, output, error = hilum("switch-model", *arguments, *where)
        return error if code else output

    assert "no switch to undo" in switch("--undo")
    assert "is not a model bundle" in switch(tmp_path)
    assert "Give one of" in switch(TOY, "--undo")
    assert "Switched from the shipped model" in switch(TOY)
    assert "already uses" in switch(TOY)
    for step, expected in [(other.folder, other.hash), ("--shipped", "model"), ("--undo", other.hash), ("--undo", toy)]:
        switch(step)
        assert site_model(room.log, room.folder).name == expected
    logged = [
        (each["replaced"], each["model"], each["undo"]) for each in room.log.records(Filter(action="switch_model"))
    ]
    assert logged == [
        ("", toy, False),
        (toy, other.hash, False),
        (other.hash, "", False),
        ("", other.hash, True),
        (other.hash, toy, True),
    ]
    (room.folder / "models" / toy / "model.json").write_text("{}")
    with pytest.raises(Damaged, match="missing or damaged"):
        site_model(room.log, room.folder)
    assert "already uses" in switch(TOY)
    assert Model(site_model(room.log, room.folder)).hash == toy
