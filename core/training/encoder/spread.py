"""Averaging weights narrows the logits, by a tenth or more. This gives them back the spread that single runs have.

All that follows the head is fitted on single runs' held-out logits, and would otherwise flag too little.
"""

import torch
from torch import Tensor

from core.imaging.radiograph import View
from core.model.bottleneck import ViewFusion
from core.model.encoder import Encoder
from core.model.network import FilmNetwork
from core.training.data.corpus import trains
from core.training.job import TrainingJob

_FEWEST_STUDIES, _MOST_STUDIES = 100, 1000


def _reference_pictures(job: TrainingJob, cases: Tensor) -> dict[int, int]:
    """By its row in `cases`, a study's only frontal. Those that no run trained on are used if there are enough."""
    recipe, corpus = job.recipe, job.corpus
    frontals = {case: number for number, (case, picture) in enumerate(corpus.pictures) if picture.view is View.FRONTAL}
    single = {
        row: frontals[case]
        for row, case in enumerate(cases.tolist())
        if sum(picture.view is View.FRONTAL for picture in corpus.cases[case].pictures) == 1
    }
    runs = range(recipe.folds)
    studies = [corpus.cases[case] for case in cases.tolist()]
    unseen = [row for row in single if not any(trains(recipe, studies[row], fold) for fold in runs)]
    return {row: single[row] for row in (unseen if len(unseen) >= _FEWEST_STUDIES else list(single))[:_MOST_STUDIES]}


@torch.no_grad()
def spread_of_runs(job: TrainingJob, encoder: Encoder, network: FilmNetwork, cases: Tensor, frontal: Tensor) -> Tensor:
    """For each sign, the slope and shift that take the averaged model's logits to those of `frontal`."""
    pictures = _reference_pictures(job, cases)
    batches = job.features(encoder, list(pictures.values()))
    averaged = torch.cat([network.head(batch.on("cpu"))[0] for batch in batches])
    (spread, mean), (own_spread, own_mean) = (
        torch.std_mean(each, dim=0) for each in (frontal[list(pictures)], averaged)
    )
    slope = torch.where(own_spread > 0, spread / own_spread, 1.0)
    return torch.stack([slope, torch.where(own_spread > 0, mean - slope * own_mean, 0.0)])


def widen(fusion: ViewFusion, slope: Tensor, shift: Tensor) -> None:
    """Afterwards the fusion gives for logits `z` what it gave for `slope * z + shift`."""
    frontal_slope, bias, lateral_weight, two_view_bias = fusion.shared + fusion.own
    widened = torch.stack([frontal_slope * slope, bias + frontal_slope * shift, lateral_weight * slope, two_view_bias])
    fusion.own.copy_(widened - fusion.shared)
