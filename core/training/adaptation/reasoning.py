"""Refit the diagnoses' attention over the signs, shrunk towards the present model.

Whatever its weights, the attention rises with each sign along its link, so the guarantees on corrections still hold.
"""

from typing import NamedTuple

import torch
from torch import Tensor

from core.model.bundle import with_concepts
from core.model.description import Description
from core.model.network import Network
from core.model.reasoner import Reasoner
from core.model.signs import Signs
from core.training.adaptation.head import with_present_opinion
from core.training.adaptation.links import Link, find_links, with_links
from core.training.adaptation.site_studies import SiteStudies
from core.training.data.labels import masked_bce
from core.training.reasoner.fitting import minimise

# How far each prior may be expected to move from its present value. Refitting the graphs' context too gains nothing.
_SPREADS = {"link_prior": 2.5, "zone_prior": 0.3, "both_sides": 0.5, "mix_prior": 1.5, "slope": 0.5, "bias": 3.0}
_STEPS = 50
_BATCH = 256


class Refitted(NamedTuple):
    description: Description
    network: Network
    links: list[Link]


def _fit_attention(reasoner: Reasoner, signs: Signs, targets: Tensor) -> None:
    attention, starts = reasoner.attention, range(0, len(targets), _BATCH)
    batches = (attention.context_terms(reasoner.graphs(signs.take(slice(at, at + _BATCH)))) for at in starts)
    context = list(map(torch.cat, zip(*batches, strict=True)))
    priors = [attention.get_parameter(name).requires_grad_() for name in _SPREADS]
    present = [prior.detach().clone() for prior in priors]

    def objective() -> Tensor:
        logits = attention(signs.values, attention.place_terms(signs.places), attention.weights(*context)).logits
        moves = ((now - was) / spread for now, was, spread in zip(priors, present, _SPREADS.values(), strict=True))
        shrinkage = sum(move.square().sum() for move in moves) / 2
        return masked_bce(reasoner.calibrated(logits), targets) + shrinkage / len(targets)

    minimise(priors, objective, _STEPS)
    attention.requires_grad_(False)


def refit_reasoning(description: Description, network: Network, signs: Signs, studies: SiteStudies) -> Refitted:
    """Gives a copy. Where no reader spoke, it is held to the present model."""
    logits = network.reasoner.calibrated(network.reasoner.logits(signs))
    links = list(find_links(description, signs.values, logits, studies))
    description, network = with_concepts(description, network, with_links(description.catalogue, links))
    assert isinstance(network.reasoner, Reasoner)
    _fit_attention(network.reasoner, signs, with_present_opinion(studies.diagnoses, logits.sigmoid()))
    return Refitted(description, network, links)
