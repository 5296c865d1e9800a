"""The graph stage's losses on corrected studies, and on attention."""

import torch
from torch import Tensor

from core.model.corrections import Corrections
from core.model.reasoner import Constants, GraphPass, Reasoner
from core.training.reasoner.simulated_reader import Readings

_ATTENTION_STUDIES = 3
_ATTENTION_CONCEPTS = 128
_EFFECT_POWER = 0.5  # effects span orders of magnitude, and attention should rank the small ones too


def open_to_inference(reasoner: Reasoner, readings: Readings) -> tuple[Tensor, Tensor, Tensor]:
    """Masks of the signs and diagnoses that a reading's corrections say something about, and of the linked diagnoses.

    Nothing else is scored, since these studies are sicker than most in every other way too.
    """
    logic, said = reasoner.logic, readings.corrections.firm.float()
    checked = logic.least(Corrections.of(readings.checked.float())).bool() | readings.checked[:, logic.parents]
    linked = said @ reasoner.signs.abs().T > 0
    signs = (said @ reasoner.pushes.relations.abs() > 0) & ~checked
    return signs, (linked & (checked.float() @ logic.defining.T == 0)) | reasoner.single_label, linked


def attention_loss(reasoner: Reasoner, unmarked: GraphPass, constants: Constants) -> Tensor:
    """Draw each diagnosis's attention to the signs whose toggles move it most."""
    if not unmarked.concept_traces:
        return torch.zeros(())
    answers, width = reasoner.signs.shape
    toggled, studies = torch.randperm(width)[:_ATTENTION_CONCEPTS], unmarked.values[:_ATTENTION_STUDIES]
    target = _swings(reasoner, studies, toggled, constants) ** _EFFECT_POWER + 1e-4
    layers = [trace.attention[: len(studies), :, :answers, answers + toggled] for trace in unmarked.concept_traces]
    shares = (torch.stack(layers).mean(2) + 1e-12).log().log_softmax(-1)
    return -(target / target.sum(-1, keepdim=True) * shares).sum(-1).mean()


@torch.no_grad()
def _swings(reasoner: Reasoner, studies: Tensor, toggled: Tensor, constants: Constants) -> Tensor:
    """(studies, diagnoses, toggled): present less absent. The graphs' own share is left out, which is much quicker."""
    said = torch.full((len(studies), len(toggled), 2, studies.shape[1]), torch.nan)
    said[:, torch.arange(len(toggled)), :, toggled] = torch.tensor([1.0, 0.0])
    values, corrections = studies[:, None, None].expand_as(said).flatten(0, 2), Corrections.of(said.flatten(0, 2))
    sources = reasoner.pushes.sources(values, corrections, reasoner.logic.least(corrections))
    inferred = reasoner.corrected(values, corrections, sources, torch.zeros(()))
    logits = reasoner.link_logits(inferred, constants.link_weights)
    present, absent = reasoner.probabilities(logits, corrections).unflatten(0, said.shape[:3]).unbind(2)
    return (present - absent).abs().mT
