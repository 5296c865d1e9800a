import numpy as np
import pytest
import torch

from core.imaging.radiograph import View
from core.inference.evidence import evidence_maps, locate
from core.inference.place_words import place_words
from core.model.anatomy import Anatomy
from core.model.framing import Crop
from core.model.gate import GateVerdict
from core.model.network import Perception
from core.model.places import ZONES, Layout

EVERYWHERE = torch.ones(20, 20, dtype=torch.bool)


def film_with(model, *patches, layout=None, logit=0.0):
    scores = torch.zeros(len(model.catalogue.concepts), 20, 20)
    for rows, columns, score in patches:
        scores[:, rows, columns] = score
    layout = layout or Layout(EVERYWHERE, EVERYWHERE, None)
    return Perception(torch.full((len(scores),), logit), scores, layout, GateVerdict(View.FRONTAL), Crop())


def test_the_ring_goes_to_the_bulk_of_the_evidence_and_not_to_one_stray_patch(model):
    found = locate(model, film_with(model, (slice(13, 16), slice(4, 7), 8), (10, 15, 9)), "pleural_fluid")
    assert found.peak == pytest.approx((5.5 / 20, 14.5 / 20))
    assert np.argwhere(np.array(found.weights) == 1).tolist() == [[14, 5]]


def test_evidence_stays_in_the_part_of_that_patient_where_the_sign_can_lie(model):
    low_in_the_film = Layout(EVERYWHERE, EVERYWHERE, Anatomy(Crop(0.1, 0.5, 0.9, 0.95), 0.5))
    film = film_with(model, (12, 5, 12), (17, 14, 8), layout=low_in_the_film)
    assert locate(model, film, "upper_zone_opacity").peak == pytest.approx((5.5 / 20, 12.5 / 20))
    assert locate(model, film, "basal_opacity").peak == pytest.approx((14.5 / 20, 17.5 / 20))


@pytest.mark.parametrize(
    ("columns", "words"), [([5], "right lower zone"), ([15], "left lower zone"), ([5, 15], "both lower zones")]
)
def test_a_place_is_the_patients(model, columns, words):
    signs = model.fuse([film_with(model, (14, columns, 12))], [View.FRONTAL])
    assert place_words(signs.places[model.catalogue.concept_index("pleural_fluid")].tolist()) == words


def test_a_signs_likeliest_zone_has_its_own_value(model):
    signs, fluid = (
        model.fuse([film_with(model, (14, 15, 12))], [View.FRONTAL]),
        model.catalogue.concept_index("pleural_fluid"),
    )
    by_zone = dict(zip(ZONES, signs.by_zone()[fluid].tolist(), strict=True))
    assert by_zone.pop("left_lower") == pytest.approx(signs.values[fluid])
    assert max(by_zone.values()) < 0.01


def test_no_evidence_is_drawn_for_a_sign_that_the_model_does_not_see(model):
    signs = dict.fromkeys(model.catalogue.concept_ids, 0.01) | {"pleural_line": 0.9, "free_air": 0.9}
    (maps,) = evidence_maps(model, [film_with(model)], signs)
    assert list(maps) == ["pleural_line"]


def test_a_frontal_that_shows_a_sign_less_glows_less(model):
    signs = dict.fromkeys(model.catalogue.concept_ids, 0.01) | {"pleural_line": 0.9}
    maps = evidence_maps(model, [film_with(model, logit=2.0), film_with(model, logit=-1.0)], signs)
    assert [np.max(each["pleural_line"].weights) for each in maps] == [1, 0.05]
