"""Tell from the pixels which view a film is, and whether it is an upright, positive chest radiograph of an adult."""

from enum import StrEnum
from itertools import product
from typing import NamedTuple

import torch
from torch import Tensor, nn

from core.imaging.radiograph import View


class Pose(StrEnum):
    UPRIGHT = "upright"
    NEGATIVE = "negative"
    SIDEWAYS = "sideways"
    UPSIDE_DOWN = "upside down"


class Subject(StrEnum):
    ADULT_CHEST = "adult_chest"
    CHILD_CHEST = "child_chest"
    NOT_A_CHEST = "not_a_chest"


CLASSES = list(product(View, Pose))
# The share of its limit that a film gets, by its nearest class's distance over the next one's.
_UNCLEAR_LIMITS = {0.95: 0.8, 0.97: 0.75}


class GateVerdict(NamedTuple):
    view: View
    distance: float = 0.0
    pose: Pose = Pose.UPRIGHT
    subject: Subject = Subject.ADULT_CHEST
    unusual: bool = False


class Gate(nn.Module):
    """Gaussian classes with one covariance name the view and pose, and a classifier names the subject.

    A film that is far from every class is something that neither has seen.
    """

    def __init__(self, width: int) -> None:
        super().__init__()
        self.whitening = nn.Buffer(torch.eye(width))
        self.centres = nn.Buffer(torch.zeros(len(CLASSES), width))
        self.limits = nn.Buffer(torch.zeros(len(CLASSES)))
        self.usual_limit = nn.Buffer(torch.tensor(1.0))  # beyond this share of a limit, a film gets a caution
        self.subject = nn.Linear(width, len(Subject))

    def distances(self, summary: Tensor) -> Tensor:
        """Mahalanobis distance to each class."""
        return torch.cdist(summary @ self.whitening, self.centres @ self.whitening)

    def forward(self, summary: Tensor) -> list[GateVerdict]:
        verdicts, subjects = [], self.subject(summary).argmax(1)
        two_nearest = self.distances(summary).topk(2, largest=False)
        for (distance, runner_up), (index, _), subject in zip(*two_nearest, subjects, strict=True):
            view, pose = CLASSES[index]
            # Nearly every chest has a clear view and pose. Another body part is about as far from every class.
            shares = [share for unclear, share in _UNCLEAR_LIMITS.items() if distance > unclear * runner_up]
            limit = self.limits[index] * min(shares, default=1)
            seen = list(Subject)[subject] if distance <= limit else Subject.NOT_A_CHEST
            verdicts.append(GateVerdict(view, float(distance), pose, seen, bool(distance > self.usual_limit * limit)))
        return verdicts
