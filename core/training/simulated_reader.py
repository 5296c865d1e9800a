"""Partial corrections, drawn from studies' labels as a reader would make them."""

from typing import NamedTuple

import torch
from torch import Tensor

from core.model.corrections import Corrections

# Coders leave out many signs of a diagnosis that they record, and many are really absent. Nothing says which.
_UNCODED_IS_ABSENT = 0.5
_MORE_FOUND = (0.0, 0.0, 0.5, 1.0)  # the chance of setting each further sign that is present
_DENIES = 0.25  # the share of readings that start from a sign that the model saw and that is not there
_MORE_DENIED = 0.3  # times the model's value


class Readings(NamedTuple):
    studies: Tensor
    corrections: Corrections


class SimulatedReader:
    def __init__(self, model_values: Tensor, signs: Tensor, coded: Tensor, settable: Tensor) -> None:
        """`coded` marks the signs that the study's source can label at all, and `settable` those worth setting."""
        self.model_values = model_values
        self.present = (signs >= 0.5) & settable
        self.absent = ((signs < 0.5) + _UNCODED_IS_ABSENT * (signs.isnan() & coded)) * settable
        self.found, self.false = self.present.flatten().float(), (self.absent * model_values).flatten()

    def read(self, count: int) -> Readings:
        """Each reading starts from one sign, so that a study counts once for every sign that it shows."""
        width, denied = self.present.shape[1], round(count * _DENIES)
        kinds = [(self.found, count - denied), (self.false, denied)]
        starts = [weights.multinomial(draws, True) for weights, draws in kinds if weights.any() and draws]
        first = torch.cat([torch.zeros(0, dtype=torch.long), *starts])
        studies, concepts = first // width, first % width
        present, more = self.present[studies], torch.tensor(_MORE_FOUND)[torch.randint(4, (len(first), 1))]
        denial = self.absent[studies] * self.model_values[studies] * _MORE_DENIED * (more > 0)
        said = torch.rand(present.shape) < torch.where(present, more, denial)
        said[torch.arange(len(first)), concepts] = True
        return Readings(studies, Corrections.of(torch.where(said, present.float(), torch.nan)))


def sign_targets(signs: Tensor, coded: Tensor) -> tuple[Tensor, Tensor]:
    """Labels and their weights for the signs that a correction leaves open."""
    uncoded = signs.isnan() & coded
    return signs.masked_fill(uncoded, 0), torch.where(uncoded, _UNCODED_IS_ABSENT, 1.0)
