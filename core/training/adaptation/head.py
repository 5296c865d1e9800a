"""Move the concept head's whole-film weights towards a site's labels. The evidence maps stay as they are."""

from typing import NamedTuple

import torch
from torch import Tensor

from core.model.network import Network
from core.training.adaptation.site_studies import SiteStudies, fewer_of_each
from core.training.data.labels import masked_bce
from core.training.reasoner.fitting import minimise

FEWEST_LABELS = 15  # of each kind, for one sign
# How far, in logits, the change may be expected to move a typical film. Cross-validation chooses one.
_SPREADS = (0.0, 0.15, 0.4, 1.0)


class HeadShift(NamedTuple):
    weight: Tensor  # (concepts, width)
    bias: Tensor

    def applied(self, studies: SiteStudies) -> Tensor:
        """(studies, views, concepts) logits."""
        return studies.logits + studies.summaries.nan_to_num() @ self.weight.T + self.bias


def with_present_opinion(labels: Tensor, probabilities: Tensor) -> Tensor:
    """Where no reader spoke, a fit is held to the present model.

    Readers mostly touch what is wrong or present. Fitted on that alone, a model would learn to invert or inflate.
    """
    return labels.where(~labels.isnan(), probabilities)


def _sign_loss(network: Network, studies: SiteStudies, logits: Tensor) -> Tensor:
    targets = with_present_opinion(studies.signs, network.fusion(*studies.logits.unbind(1)).sigmoid())
    return masked_bce(network.fusion(*logits.unbind(1)), targets) * len(targets)


def _fit(network: Network, studies: SiteStudies, refitted: Tensor, spread: float) -> HeadShift:
    width = studies.summaries.shape[-1]
    weight, bias = (torch.zeros(len(refitted), *shape, requires_grad=True) for shape in ((width,), ()))

    def shift() -> HeadShift:
        return HeadShift(weight * refitted[:, None] * spread / width**0.5, bias * refitted)

    def objective() -> Tensor:
        shrinkage = (weight.square().sum() + bias.square().sum()) / 2
        return _sign_loss(network, studies, shift().applied(studies)) + shrinkage

    minimise([weight, bias], objective)
    return HeadShift(*(part.detach() for part in shift()))


def _out_of_fold(network: Network, studies: SiteStudies, refitted: Tensor, spread: float) -> Tensor:
    logits = studies.logits.clone()
    for held in studies.folds:
        logits[held] = _fit(network, studies.take(~held), refitted, spread).applied(studies.take(held))
    return logits


def well_labelled(studies: SiteStudies) -> Tensor:
    return fewer_of_each(studies.signs) >= FEWEST_LABELS


def fit_head(network: Network, studies: SiteStudies) -> tuple[HeadShift, Tensor]:
    """The change, and the logits that it gives each study when its patient is left out of the fit."""
    refitted = well_labelled(studies)
    candidates = {spread: _out_of_fold(network, studies, refitted, spread) for spread in _SPREADS}
    best = min(candidates, key=lambda spread: float(_sign_loss(network, studies, candidates[spread])))
    return _fit(network, studies, refitted, best), candidates[best]
