"""The guarantees hold for any weights, so these use the real catalogue with wild, random ones."""

import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from core.catalogue import Catalogue
from core.folders import ASSETS
from core.model.corrections import Corrections, link_signs, relations
from core.model.graphs import GraphText
from core.model.reasoner import Reasoner
from core.model.sgt import Architecture
from core.model.signs import Signs
from core.training.evaluation.graphs import measured_shares

CATALOGUE = Catalogue.read(ASSETS / "catalogue.yaml")
COUNT = len(CATALOGUE.concepts)


@pytest.fixture(scope="module")
def unruly():
    torch.manual_seed(0)
    text = GraphText(*(torch.randn(rows, 6) for rows in (COUNT, len(CATALOGUE.diagnoses), 3)))
    reasoner = Reasoner(CATALOGUE, text, Architecture(width=8, experts=2)).requires_grad_(False)
    for weight in reasoner.parameters():
        weight.add_(torch.randn_like(weight) * 0.7)
    return reasoner


def placed(values):
    return Signs(values[None], (2 * torch.randn(1, COUNT, 6)).softmax(-1))


def run(reasoner, values, said):
    with torch.random.fork_rng():
        torch.manual_seed(0)
        reasoning = reasoner(reasoner.contextualise(placed(values)), Corrections.of(said))
    return reasoning.signs.values, reasoning.diagnoses


@settings(max_examples=15)
@given(seed=st.integers(0, 2**31))
def test_the_drawn_shares_are_the_measured_effects_of_a_small_change(unruly, seed):
    torch.manual_seed(seed)
    study = placed(unruly.logic.graded((2 * torch.randn(COUNT) - 2).sigmoid().clamp(0.01, 0.9)))
    ((context, reasoning),) = unruly.in_batches(study)
    (drawn,) = unruly.shares(context, reasoning)
    torch.testing.assert_close(drawn, measured_shares(unruly, study, torch.arange(COUNT)), atol=2e-3, rtol=0)


@settings(max_examples=15)
@given(seed=st.integers(0, 2**31))
def test_the_context_cannot_raise_a_diagnosis_whose_signs_are_all_absent(unruly, seed):
    torch.manual_seed(seed)
    studies = Signs.unplaced(torch.rand(2, COUNT) * (unruly.links[CATALOGUE.diagnosis_index("fracture")] == 0))
    one, other = unruly.logits(studies)[:, CATALOGUE.diagnosis_index("fracture")].tolist()
    assert one == pytest.approx(other, abs=1e-4)


@settings(max_examples=25)
@given(seed=st.integers(0, 2**31))
def test_naming_a_place_never_turns_a_toggle_round(unruly, seed):
    torch.manual_seed(seed)
    context = unruly.contextualise(
        placed(unruly.logic.graded((4 * torch.randn(COUNT)).sigmoid().clamp(1e-6, 1 - 1e-6)))
    )
    unsaid, each = Corrections.none(torch.empty(1, COUNT)), torch.eye(COUNT, dtype=torch.bool)
    present = unsaid.also(each, 1.0)._replace(zones=each[..., None] & (torch.rand(COUNT, 1, 6) < 0.3))
    change = unruly(context, present).diagnoses - unruly(context, unsaid).diagnoses
    assert (change * link_signs(CATALOGUE, inherited=True).T).min() > -1e-5


@settings(max_examples=25)
@given(seed=st.integers(0, 2**31), share=st.sampled_from([0, 0.05, 0.2, 0.6]))
def test_raising_a_sign_never_moves_a_linked_diagnosis_against_its_link(unruly, seed, share):
    torch.manual_seed(seed)
    values = unruly.logic.graded((3 * torch.randn(COUNT) - 2).sigmoid())
    said = torch.where(torch.rand(COUNT) < share, (1.6 * torch.rand(COUNT) - 0.3).clamp(0, 1), torch.nan)
    toggled = said.repeat(2, COUNT, 1)
    toggled[:, range(COUNT), range(COUNT)] = torch.tensor([[1.0], [0.0]])
    (before,), after = run(unruly, values, said[None])[1], run(unruly, values, toggled.flatten(0, 1))[1]
    if_present, if_absent = (after - before).unflatten(0, (2, COUNT)) * link_signs(CATALOGUE, inherited=True).T
    assert if_present.min() > -1e-5
    assert if_absent.max() < 1e-5
    assert if_present.max() > 0.01 or if_absent.min() < -0.01


@settings(max_examples=25)
@given(seed=st.integers(0, 2**31), share=st.sampled_from([0.05, 0.2, 0.6]))
def test_logic_holds_and_only_it_gives_a_certain_sign(unruly, seed, share):
    torch.manual_seed(seed)
    said = torch.where(torch.rand(COUNT) < share, torch.rand(COUNT).round(), torch.nan)
    (values,), (diagnoses,) = run(unruly, unruly.logic.graded((3 * torch.randn(COUNT)).sigmoid()), said[None])
    given = {name: int(value) for name, value in zip(CATALOGUE.concept_ids, said, strict=True) if not value.isnan()}
    implied = {c.parent: 1 for c in CATALOGUE.concepts if c.parent and given.get(c.id) == 1}
    implied |= {c.id: 0 for c in CATALOGUE.concepts if given.get(c.parent) == 0}
    certain = {
        name: value for name, value in zip(CATALOGUE.concept_ids, values.tolist(), strict=True) if value in (0, 1)
    }
    assert certain == implied | given
    for concept in CATALOGUE.concepts:
        if concept.defines and concept.id in certain:
            assert abs(diagnoses[CATALOGUE.diagnosis_index(concept.defines)] - certain[concept.id]) <= 0.020001


def test_with_no_correction_every_sign_keeps_the_very_same_value(unruly):
    values = unruly.logic.graded(torch.rand(COUNT))
    assert run(unruly, values, torch.full((1, COUNT), torch.nan))[0].equal(values[None])


def test_signs_are_related_only_where_all_their_shared_diagnoses_agree():
    links = {"a": {"x": 1, "y": -1}, "b": {"x": 1}, "c": {"y": 1}, "d": {"x": 1, "y": 1}, "e": {}}
    catalogue = Catalogue.model_validate(
        {
            "diagnoses": [{"id": name, "name": name} for name in "xy"],
            "concepts": [{"id": name, "name": name, "links": own} for name, own in links.items()],
        }
    )
    assert relations(catalogue)[0].tolist() == [0, 1, -1, 0, 0]


@pytest.mark.parametrize(
    ("concept", "message"),
    [
        ({"parent": "nothing"}, "the parent of b must be a concept"),
        ({"defines": "x", "links": {"x": 1}}, "its only defining sign"),
        ({"region": "moon"}, "unknown region moon"),
        ({"parent": "a", "links": {"x": -1}}, "linked to x in opposite directions"),
    ],
)
def test_a_catalogue_with_broken_logic_is_refused(concept, message):
    concepts = [{"id": "a", "name": "A", "defines": "x", "links": {"x": 1}}, {"id": "b", "name": "B", **concept}]
    with pytest.raises(ValueError, match=message):
        Catalogue.model_validate({"diagnoses": [{"id": "x", "name": "X"}], "concepts": concepts})
