"""Fit the anatomy head on the frozen encoder's early features."""

import math
from collections.abc import Sequence

import numpy as np
import torch
from rich.progress import track
from torch import Tensor
from torch.nn import functional

from core.imaging.files import read_file
from core.model import anatomy
from core.model.anatomy import HEART, LEFT_LUNG, RIGHT_LUNG, AnatomyHead
from core.model.description import AnatomySkill
from core.model.encoder import Encoder
from core.model.preprocess import Floats, Preprocessing, framed, squash, to_input
from core.training.data.layouts.anatomy import MaskedFilm, true_ratio
from core.training.data.layouts.tables import patient_fraction
from core.training.encoder import augment
from core.training.encoder.stage import rate_factor
from core.training.precision import fast_precision
from core.training.recipe import AnatomyStage

_PARTS = {"right lung": RIGHT_LUNG, "left lung": LEFT_LUNG, "heart": HEART}
_REACH_WEIGHT = 1.0
_HELD_OUT = 0.12
_BATCH, _RATE, _WARM_UP = 12, 4e-3, 30
_SQUEEZE = (-0.04, 0.11)  # of the film's middle, so that the head meets small hearts also where all are large


def _film_and_masks(film: MaskedFilm, settings: Preprocessing) -> tuple[Floats, Floats]:
    """The film as the encoder gets it, and each class's share of every pixel."""
    planes, crop = framed(read_file(film.path).brightness(), settings)
    return planes, squash(crop.cut(np.eye(4, dtype=np.float32)[film.mask()]), settings.size).clip(0, 1)


def _varied(planes: Floats, masks: Floats, rng: np.random.Generator) -> tuple[Floats, Tensor]:
    stacked = torch.from_numpy(np.concatenate([planes, masks]))[None]
    grid = functional.affine_grid(augment.random_affine(rng)[None], list(stacked.shape), align_corners=False)
    grid[..., 0] += rng.uniform(*_SQUEEZE) * (math.pi * (grid[..., 0] - 0.08)).sin()
    warped = functional.grid_sample(stacked, grid, "bilinear", "border", align_corners=False)[0]
    return augment.vary_processing(warped[: len(planes)].numpy(), rng), warped[len(planes) :]


@torch.no_grad()
def _examples(
    encoder: Encoder, settings: Preprocessing, films: Sequence[MaskedFilm], copies: int, device: torch.device
) -> tuple[Tensor, Tensor]:
    """The early features of varied copies of each film, and their masks at the size of the head's output."""
    rng, features, targets = np.random.default_rng(0), [], []
    for film in track(films, "Anatomy, varying the films", transient=True):
        plain = _film_and_masks(film, settings)
        planes, masks = zip(*(_varied(*plain, rng) for _ in range(copies)), strict=True)
        with fast_precision(device):
            early = encoder.early_features(torch.stack([to_input(each, settings) for each in planes]).to(device))
        features.append(early.bfloat16().cpu())
        side = math.isqrt(early.shape[1]) * anatomy.PIXELS_TO_A_PATCH
        targets.append(functional.adaptive_avg_pool2d(torch.stack(masks), side).half())
    return torch.cat(features), torch.cat(targets)


def _loss(logits: Tensor, masks: Tensor) -> Tensor:
    """The ratio rests on the few outermost pixels of each part, so their columns get a loss of their own."""
    reach, true_reach = (each[:, RIGHT_LUNG:].amax(2) for each in (logits.softmax(1), masks))
    return functional.cross_entropy(logits, masks) + _REACH_WEIGHT * (reach - true_reach).square().mean()


def _fit(features: Tensor, targets: Tensor, steps: int) -> AnatomyHead:
    torch.manual_seed(0)
    head = AnatomyHead(features.shape[-1])
    optimiser = torch.optim.AdamW(head.parameters(), _RATE, weight_decay=0.05, fused=True)
    schedule = torch.optim.lr_scheduler.LambdaLR(optimiser, lambda step: rate_factor(step, steps, _WARM_UP))
    for _ in track(range(steps), "Anatomy", transient=True):
        rows = torch.randint(len(features), (_BATCH,))
        with fast_precision(features.device):
            logits = head(features[rows].float())
        optimiser.zero_grad()
        _loss(logits.float(), targets[rows].float()).backward()
        optimiser.step()
        schedule.step()
    return head.requires_grad_(False)


@torch.no_grad()
def measure_anatomy(
    encoder: Encoder, head: AnatomyHead, settings: Preprocessing, films: Sequence[MaskedFilm]
) -> AnatomySkill:
    dice, errors, device = [], [], next(encoder.parameters()).device
    for film in films:
        planes, masks = _film_and_masks(film, settings)
        pixels = to_input(planes, settings)
        (found,) = anatomy.soft_masks(head(encoder.early_features(pixels[None].to(device)).cpu()))
        ours = functional.interpolate(found[None], masks.shape[1:], mode="bilinear")[0].argmax(0).numpy()
        pairs = [(ours == part, masks.argmax(0) == part) for part in _PARTS.values()]
        dice.append([2 * (one & other).sum() / (one.sum() + other.sum()) for one, other in pairs])
        if (measured := anatomy.measure(found, pixels)) and measured.ratio:
            errors.append(abs(measured.ratio - true_ratio(film.mask())))
    return AnatomySkill(
        films=len(films),
        dice=dict(zip(_PARTS, np.mean(dice, axis=0).round(4).tolist(), strict=True)),
        measured=len(errors),
        ratio_error=round(float(np.mean(errors)), 4) if errors else None,
    )


def validation_films(films: Sequence[MaskedFilm]) -> list[MaskedFilm]:
    """The `val` split or, where there is none, a fixed share of `train`."""
    return [film for film in films if film.split == "val"] or [
        film for film in films if film.split == "train" and patient_fraction(film.path.name, "anatomy") < _HELD_OUT
    ]


def fit_anatomy(
    encoder: Encoder, preprocessing: Preprocessing, films: Sequence[MaskedFilm], settings: AnatomyStage
) -> AnatomyHead:
    held_out = validation_films(films)
    trained = [film for film in films if film.split == "train" and film not in held_out]
    device = next(encoder.parameters()).device
    return _fit(*_examples(encoder, preprocessing, trained, settings.copies, device), settings.steps)
