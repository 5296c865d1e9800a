from types import SimpleNamespace

from core.inference.triage import Tier, triage
from core.model.description import Flag


def test_within_a_tier_every_flag_adds_to_the_rank(model):
    def ranked(**flagged):
        return triage(model, SimpleNamespace(diagnoses=flagged, flags=dict.fromkeys(flagged, Flag.POSSIBLE)))

    studies = [ranked(effusion=0.7), ranked(effusion=0.8), ranked(effusion=0.7, consolidation=0.4, edema=0.2)]
    assert {study.tier for study in studies} == {Tier.URGENT}
    assert 0 < studies[0].urgency < studies[1].urgency < studies[2].urgency < 1
