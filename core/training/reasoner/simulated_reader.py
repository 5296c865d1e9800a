"""Partial corrections, drawn from studies' labels as a reader would make them."""

from typing import NamedTuple

import torch
from torch import Tensor

from core.model.corrections import Corrections

# Coders leave out many signs of a diagnosis that they record, and many are really absent. Nothing says which.
_UNCODED_IS_ABSENT = 0.5
_MORE_CHECKED = (0.0, 0.0, 0.4, 0.9)  # the chance of looking at each further sign
_DENIES = 0.2  # the share of readings that start from a sign that the model saw and that is not there


class Readings(NamedTuple):
    studies: Tensor
    corrections: Corrections
    seen: Tensor  # the study whose model values the reading starts from
    checked: Tensor  # the signs that the reader looked at. Scoring these would drop only the ones that are present.


class SimulatedReader:
    def __init__(self, model_values: Tensor, signs: Tensor, coded: Tensor, interest: Tensor) -> None:
        """`coded` marks the signs that a study's source can label at all. `interest` scales how often each is set."""
        self.model_values, self.interest = model_values, interest
        self.present = signs >= 0.5
        self.absent = (signs < 0.5) + _UNCODED_IS_ABSENT * (signs.isnan() & coded)
        self.found, self.false = ((part * interest).flatten() for part in (self.present, self.absent * model_values))
        findings = self.present.sum(1)
        self.quiet = (findings == findings.min()).nonzero()[:, 0]

    def read(self, count: int, missed: float) -> Readings:
        """Each reading starts from one sign, so that a study counts once for every sign that it shows.

        In the `missed` share of those that start from a present sign, the model has seen nothing, as it may on
        another hospital's films. Its own data has too few such cases to learn from, and they are what readers correct.
        """
        width, denied = self.present.shape[1], round(count * _DENIES)
        kinds = [(self.found, count - denied), (self.false, denied)]
        starts = [weights.multinomial(draws, True) for weights, draws in kinds if weights.any() and draws]
        first = torch.cat([torch.zeros(0, dtype=torch.long), *starts])
        studies, rows = first // width, torch.arange(len(first))
        present = self.present[studies]
        blind = (torch.rand(len(first)) < missed) & present[rows, first % width]
        seen = torch.where(blind, self.quiet[torch.randint(len(self.quiet), blind.shape)], studies)
        thoroughness = torch.tensor(_MORE_CHECKED)[torch.randint(len(_MORE_CHECKED), (len(first), 1))]
        checked = torch.rand(present.shape) < thoroughness * self.interest
        # Nobody troubles to deny a sign that the model does not see.
        said = checked & (present | (torch.rand(present.shape) < self.absent[studies] * self.model_values[seen]))
        said[rows, first % width] = checked[rows, first % width] = True
        return Readings(studies, Corrections.of(torch.where(said, present.float(), torch.nan)), seen, checked)


def sign_targets(signs: Tensor, coded: Tensor) -> tuple[Tensor, Tensor]:
    """Labels and their weights for the signs that a correction leaves open."""
    uncoded = signs.isnan() & coded
    return signs.masked_fill(uncoded, 0), torch.where(uncoded, _UNCODED_IS_ABSENT, 1.0)
