"""A loaded bundle: films to signs once for each study, and signs to diagnoses after each edit."""

import math
from collections.abc import Sequence
from functools import cached_property, lru_cache
from pathlib import Path

import torch
from torch import Tensor

from core.errors import HilumError
from core.imaging.radiograph import View
from core.model import bundle
from core.model.corrections import Corrections
from core.model.encoder import Encoder, Features
from core.model.encoders import load_encoder
from core.model.framing import Crop
from core.model.network import Perception
from core.model.places import ZONES
from core.model.preprocess import Floats, framed, to_input
from core.model.reasoner import Context, Reasoning
from core.model.signs import Signs

DIGITS = 6
_REMEMBERED_STUDIES = 64
_WHAT_IFS_AT_ONCE = 256


def named(names: Sequence[str], values: Tensor) -> dict[str, float]:
    return dict(zip(names, values.double().round(decimals=DIGITS).tolist(), strict=True))


class Model:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.description = bundle.read_description(folder)
        self.catalogue = self.description.catalogue
        self.network = bundle.read_network(folder, self.description)
        self.reasoner = self.network.reasoner
        self.hash = bundle.bundle_hash(folder)
        self._focal = torch.tensor([each.focal for each in self.catalogue.concepts])
        self._place_ids = [f"{each.id}:{zone}" for each in self.catalogue.concepts if each.focal for zone in ZONES]
        self._contexts = lru_cache(_REMEMBERED_STUDIES)(self._contextualise)
        self.last_reasoning: tuple[Context, object, Reasoning] | None = None  # with the edits that it was for

    @cached_property
    def encoder(self) -> Encoder:
        folder = self.folder / bundle.ENCODER
        # A missing folder must not be taken for a hub name.
        if not folder.is_dir():
            raise HilumError(f"{self.folder} is not a whole model bundle: it has no {bundle.ENCODER} folder.")
        return load_encoder(self.description.encoder_library, str(folder), for_reading=True)

    def encode(self, pictures: Sequence[Floats]) -> tuple[Features, Tensor, Sequence[Crop]]:
        """Pictures of any size, with brightness in 0..1, to their features, the encoder's input and their crops."""
        settings = self.description.preprocessing
        planes, crops = zip(*(framed(picture, settings) for picture in pictures), strict=True)
        pixels = torch.stack([to_input(each, settings) for each in planes])
        return self.encoder(pixels), pixels, crops

    def perceive(self, pictures: Sequence[Floats]) -> list[Perception]:
        return self.network.perceive(*self.encode(pictures))

    def fuse(self, films: Sequence[Perception], views: Sequence[View]) -> Signs:
        """A study's signs. At least one of its films is a frontal."""
        return self.network.signs(self.network.by_view(films, views))

    def named_signs(self, signs: Signs) -> dict[str, float]:
        """As the log holds them: each sign's value by its id, and each zone's share of a focal one by `ID:ZONE`."""
        places = named(self._place_ids, signs.places[self._focal].flatten())
        return named(self.catalogue.concept_ids, signs.values) | places

    def has_measured(self, sign: str, value: float) -> bool:
        """Whether the model's value for a measured sign is a measurement, and not the one that stands in for none."""
        return not math.isclose(
            value, self.network.fusion.unseen[self.catalogue.concept_index(sign)].sigmoid(), abs_tol=1e-6
        )

    def _contextualise(self, values: tuple[float, ...], shares: tuple[float, ...]) -> Context:
        signs = Signs.unplaced(torch.tensor([values]))
        signs.places[0, self._focal] = torch.tensor(shares).view(-1, len(ZONES))
        return self.reasoner.contextualise(signs)

    def context(self, named_signs: dict[str, float]) -> Context:
        """Every click asks about the same study again, so the graphs run only for the first."""
        values = tuple(map(named_signs.__getitem__, self.catalogue.concept_ids))
        return self._contexts(values, tuple(named_signs.get(name, 1 / len(ZONES)) for name in self._place_ids))

    def effects(self, context: Context, corrections: Corrections) -> Tensor:
        """(signs, 2, diagnoses): one study's diagnoses with that sign also set present, and absent."""
        every_sign = torch.arange(len(self.catalogue.concepts))
        results = []
        for toggled in every_sign.split(_WHAT_IFS_AT_ONCE // 2):
            chosen = toggled[:, None] == every_sign
            toggles = Corrections.cat([corrections.also(chosen, value) for value in (1.0, 0.0)])
            results.append(torch.stack(self.reasoner(context, toggles).diagnoses.chunk(2), dim=1))
        return torch.cat(results)


def expected_change(values: Tensor, diagnoses: Tensor, effects: Tensor) -> Tensor:
    """For each concept, how far the diagnoses are expected to move once the reader has answered it."""
    if_present, if_absent = (effects - diagnoses).abs().sum(-1).unbind(-1)
    return values * if_present + (1 - values) * if_absent
