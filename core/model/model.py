"""A loaded bundle: films to concepts once for each study, and concepts to diagnoses after each edit."""

import math
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import torch
from torch import Tensor

from core.errors import HilumError
from core.imaging.radiograph import View
from core.model import bundle
from core.model.corrections import Corrections
from core.model.dinov2 import FrozenDinov2
from core.model.encoders import Encoder, Features, lay_out_for_inference, load_encoder
from core.model.framing import Crop
from core.model.gate import FilmKind
from core.model.preprocess import Floats, framed, to_input
from core.model.reasoner import Answers, Reasoning, studies_per_pass

_REMEMBERED_VALUES = 2**19
_WHAT_IFS_AT_ONCE = 128


class Perception(NamedTuple):
    """What the encoder and the concept head made of one film."""

    logits: Tensor  # (concepts,)
    evidence: Tensor  # (concepts, grid, grid) patch scores
    verdict: FilmKind
    frame: Crop  # the part of the film that the patches cover
    brightness: Tensor  # (grid, grid): each patch's rank among the film's grey values, in 0..1


class Model:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.description = bundle.read_description(folder)
        self.catalogue = self.description.catalogue
        self.network = bundle.read_network(folder, self.description)
        self.constants = self.network.reasoner.constants()
        self.hash = bundle.bundle_hash(folder)
        self._answers: Answers = {}

    @cached_property
    def encoder(self) -> Encoder | FrozenDinov2:
        folder = self.folder / bundle.ENCODER
        # A missing folder must not be taken for a hub name.
        if not folder.is_dir():
            raise HilumError(f"{self.folder} is not a whole model bundle: it has no {bundle.ENCODER} folder.")
        if FrozenDinov2.fits(folder):
            return FrozenDinov2(folder)
        return lay_out_for_inference(load_encoder(self.description.encoder_library, str(folder), for_reading=True))

    def _inputs(self, pictures: Sequence[Floats]) -> tuple[Tensor, Sequence[Crop]]:
        settings = self.description.preprocessing
        planes, frames = zip(*(framed(picture, settings) for picture in pictures), strict=True)
        return torch.stack([to_input(each, settings) for each in planes]), frames

    def features(self, pictures: Sequence[Floats]) -> Features:
        return self.encoder(self._inputs(pictures)[0])

    def perceive(self, pictures: Sequence[Floats]) -> list[Perception]:
        """Pictures of any size, with brightness in 0..1."""
        pixels, frames = self._inputs(pictures)
        features = self.encoder(pixels)
        logits, scores = self.network.head(features)
        grid = math.isqrt(scores.shape[1])
        evidence = scores.mT.unflatten(-1, (grid, grid))
        shades = torch.nn.functional.adaptive_avg_pool2d(pixels[:, 0], grid).flatten(1)
        ranks = (shades.argsort(1).argsort(1) / max(1, grid * grid - 1)).unflatten(1, (grid, grid))
        gate = self.network.gate
        verdicts = gate(features.summary) if gate else [FilmKind(View.FRONTAL)] * len(pictures)
        return [Perception(*parts) for parts in zip(logits, evidence, verdicts, frames, ranks, strict=True)]

    def fuse(self, logits: Sequence[Tensor], views: Sequence[View]) -> Tensor:
        """A study's concept vector, from its films' logits."""
        stacked = torch.stack(list(logits))
        frontal, lateral = (stacked[[view is wanted for view in views]].mean(0) for wanted in View)
        return self.network.concept_values(frontal, lateral)

    def reason(
        self, concepts: Tensor, corrections: Corrections, known: Answers | None = None
    ) -> tuple[Tensor, Reasoning]:
        """Diagnoses, with the values, attention and routing behind them. All are (studies, ...)."""
        reasoner = self.network.reasoner
        reasoning = reasoner(concepts, corrections, self.constants, known)
        return reasoner.probabilities(reasoning.logits, corrections), reasoning

    def what_if(self, concepts: Tensor, corrections: Corrections) -> tuple[Tensor, Tensor]:
        """One study's diagnoses and signs under each row of corrections.

        Every click asks about the same study again, so the graphs' answers are remembered.
        """
        if len(self._answers) * len(concepts) > _REMEMBERED_VALUES:
            self._answers = {}  # not cleared, since another thread may be reading it
        diagnoses, reasoning = self.reason(concepts.expand_as(corrections.values), corrections, self._answers)
        return diagnoses, reasoning.values

    def diagnose(self, concepts: Tensor, corrections: Corrections | None = None) -> Tensor:
        """The model's values, (..., concepts), to (..., diagnoses). The corrections broadcast against them."""
        width = concepts.shape[-1]
        parts = torch.broadcast_tensors(concepts, *(corrections or Corrections.of(torch.tensor(torch.nan))))
        batches = zip(*(part.reshape(-1, width).split(2 * studies_per_pass(width)) for part in parts), strict=True)
        diagnoses = torch.cat([self.reason(values, Corrections(*said))[0] for values, *said in batches])
        return diagnoses.reshape(*parts[0].shape[:-1], -1)

    def effects(
        self, concepts: Tensor, corrections: Corrections | None = None, indices: Sequence[int] | None = None
    ) -> Tensor:
        """(toggled concepts, 2, diagnoses): one study's diagnoses with that concept also set present, and absent."""
        toggled = torch.arange(len(concepts)) if indices is None else torch.tensor(indices)
        said = corrections or Corrections.of(torch.full_like(concepts, torch.nan))
        values, firm = (part.repeat(len(toggled), 2, 1) for part in said)
        values[torch.arange(len(toggled)), :, toggled] = torch.tensor([1.0, 0.0])
        firm[torch.arange(len(toggled)), :, toggled] = True
        batches = zip(*(part.flatten(0, 1).split(_WHAT_IFS_AT_ONCE) for part in (values, firm)), strict=True)
        return torch.cat([self.what_if(concepts, Corrections(*said))[0] for said in batches]).unflatten(0, (-1, 2))


def expected_change(values: Tensor, diagnoses: Tensor, effects: Tensor) -> Tensor:
    """For each concept, how far the diagnoses are expected to move once the reader has answered it."""
    if_present, if_absent = (effects - diagnoses).abs().sum(-1).unbind(-1)
    return values * if_present + (1 - values) * if_absent
