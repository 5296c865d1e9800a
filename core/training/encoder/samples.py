"""What a run sees at each step: augmented films, or features cached on disk."""

import math
from collections.abc import Iterator, Sequence
from itertools import count
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.utils.data import Dataset

from core.imaging.files import read_file
from core.imaging.radiograph import View
from core.model.framing import Crop
from core.model.preprocess import Floats, Preprocessing, framed, to_input
from core.training.data.corpus import Corpus, trains
from core.training.data.places import coded_places
from core.training.encoder import augment
from core.training.recipe import Recipe

_REGION_WEIGHT = 0.5  # beside a drawn box
_SMALL_BOX = 0.02  # of the picture's area. Dropping a few patches could hide such a finding altogether


class Draw(NamedTuple):
    picture: int
    step: int
    seed: int


class Places(NamedTuple):
    firmness: Tensor  # (patches, signs): how firmly each sign is put there
    cores: Tensor  # (patches, signs): how much of a drawn finding lies there
    needed: Tensor  # (patches,): those that must not be dropped


def load_planes(path: Path, settings: Preprocessing, size: int | None = None) -> tuple[Floats, Crop]:
    return framed(read_file(path).brightness(), settings, size)


def picture_weights(recipe: Recipe, corpus: Corpus, fold: int) -> Tensor:
    """How often each picture is drawn. Steps are spent where the signal is: on frontals, the sick and boxes."""
    settings = recipe.concepts
    by_source = {source.name: source.weight for source in recipe.sources}
    sick = torch.cat([corpus.diagnoses, *corpus.reads.values()], dim=1).eq(1).any(1).tolist()
    weights = []
    for index, picture in corpus.pictures:
        case = corpus.cases[index]
        factors = [
            (0.0, not trains(recipe, case, fold)),
            (settings.healthy_weight, not sick[index]),
            (settings.lateral_weight, picture.view is View.LATERAL),
            (settings.boxed_weight, bool(picture.boxes)),
            (settings.one_label_weight, len(case.diagnoses) == 1),
            (settings.small.read_weight if settings.small else 1.0, case.small and bool(case.reads)),
        ]
        weights.append(by_source[case.source] * math.prod(factor for factor, applies in factors if applies))
    return torch.tensor(weights)


def draws(weights: Tensor, batch: int, seed: Sequence[int]) -> Iterator[list[Draw]]:
    """Endless batches. Each pass takes a picture about `weight` times, which is steadier than independent draws."""
    rng, pending = np.random.default_rng(seed), np.empty(0, dtype=int)
    for step in count():
        while len(pending) < batch:
            counts = np.floor(weights.numpy() + rng.random(len(weights))).astype(int)
            pending = np.concatenate([pending, rng.permutation(np.repeat(np.arange(len(weights)), counts))])
        yield [Draw(index, step, int(rng.integers(2**32))) for index in pending[:batch].tolist()]
        pending = pending[batch:]


class Samples(Dataset[dict[str, Any]]):
    """The labels of a drawn picture. Subclasses add its pixels or features."""

    def __init__(self, recipe: Recipe, corpus: Corpus) -> None:
        self.recipe, self.corpus = recipe, corpus
        self.source_names = [source.name for source in recipe.sources]

    def labels(self, draw: Draw) -> dict[str, Any]:
        """`signs` has a row for each labeller: the sources, and then those of later reads."""
        index, picture = self.corpus.pictures[draw.picture]
        case, sources = self.corpus.cases[index], self.source_names
        signs = torch.full((len(sources) + len(self.corpus.reads), self.corpus.signs.shape[1]), torch.nan)
        signs[sources.index(case.source)] = self.corpus.signs[index]
        for row, read in enumerate(self.corpus.reads.values(), len(sources)):
            signs[row] = read[index]
        return {"case": index, "lateral": picture.view is View.LATERAL, "signs": signs}

    def places(self, draw: Draw, crop: Crop, grid: int, affine: Tensor) -> Places:
        case, picture = self.corpus.pictures[draw.picture]
        catalogue = self.corpus.catalogue
        codes = self.corpus.cases[case].codes if self.recipe.concepts.coded_places else ()
        firmness, cores = torch.zeros(2, grid * grid, len(catalogue.concepts))
        needed = torch.zeros(grid * grid, dtype=torch.bool)
        for column, (concept, label) in enumerate(
            zip(catalogue.concepts, self.corpus.signs[case].tolist(), strict=True)
        ):
            boxes = [box.within(crop) for box in picture.boxes if box.label in concept.rule.boxes]
            for box in boxes:
                core = augment.box_core(box, grid, affine)
                firmness[core > 0, column] = 1
                cores[:, column] += core
                if box.width * box.height < _SMALL_BOX:
                    needed |= core > 0
            if not boxes and picture.view is View.FRONTAL and label == 1:
                for place in coded_places(catalogue, concept, codes or ()):
                    firmness[augment.patches_in_box(place, grid, affine), column] = _REGION_WEIGHT
        return Places(firmness, cores, needed)


class AugmentedFilms(Samples):
    def __init__(self, recipe: Recipe, corpus: Corpus, preprocessing: Preprocessing, patch_size: int) -> None:
        super().__init__(recipe, corpus)
        self.preprocessing, self.patch_size = preprocessing, patch_size

    def _size_and_kept_share(self, small: bool, step: int) -> tuple[int, float]:
        settings = self.recipe.concepts
        if small and settings.small:
            return settings.small.size, settings.small.kept_patches
        early_size = settings.early_size if step < settings.early_steps else None
        return early_size or settings.size or self.preprocessing.size, settings.kept_at(step)

    def _with_nodules(
        self, planes: Floats, signs: Tensor, places: Places, affine: Tensor, rng: np.random.Generator
    ) -> Floats:
        """The film, perhaps with a pasted nodule. Its labels and places are changed to match."""
        grid = planes.shape[-1] // self.patch_size
        for concept, chance in self.recipe.concepts.synthetic_nodules.items():
            column = self.corpus.catalogue.concept_index(concept)
            denied = signs[:, column] == 0
            if denied.any() and not signs[:, column].gt(0).any() and rng.random() < chance:
                planes, box = augment.paste_nodule(planes, rng)
                signs[denied, column] = 1
                places.cores[:, column] = augment.box_core(box, grid, affine)
                places.firmness[:, column] = places.cores[:, column] > 0
                places.needed[places.cores[:, column] > 0] = True
        return planes

    def __getitem__(self, draw: Draw) -> dict[str, Any]:
        rng, settings = np.random.default_rng(draw.seed), self.recipe.concepts
        index, picture = self.corpus.pictures[draw.picture]
        small = self.corpus.cases[index].small
        size, kept_share = self._size_and_kept_share(small, draw.step)
        grid, sample, affine = size // self.patch_size, self.labels(draw), augment.random_affine(rng)
        if rng.random() < settings.mirrored:
            affine[:, 0] *= -1
        planes, crop = load_planes(picture.path, self.preprocessing, size)
        places = self.places(draw, crop, grid, affine)
        if picture.view is View.FRONTAL and not small:
            planes = self._with_nodules(planes, sample["signs"], places, affine, rng)
        planes = augment.vary_processing(augment.warp(planes, affine, rng), rng)
        if not small and rng.random() < settings.coarsened:
            planes = augment.coarsen(planes, rng)
        keep = augment.choose_patches(grid, kept_share, places.needed, rng)
        pixels = to_input(planes, self.preprocessing)
        return sample | {"pixels": pixels, "keep": keep, "places": places.firmness[keep], "cores": places.cores[keep]}


class CachedFeatures(Samples):
    def __init__(
        self, recipe: Recipe, corpus: Corpus, summaries: np.ndarray, patches: np.ndarray, crops: np.ndarray
    ) -> None:
        super().__init__(recipe, corpus)
        self.summaries, self.patches, self.crops = summaries, patches, crops

    def __getitem__(self, draw: Draw) -> dict[str, Any]:
        index = draw.picture
        grid, crop = math.isqrt(self.patches.shape[1]), Crop(*self.crops[index].tolist())
        places = self.places(draw, crop, grid, torch.eye(2, 3))
        return self.labels(draw) | {
            "summary": torch.tensor(self.summaries[index]).float(),
            "patches": torch.tensor(self.patches[index]).float(),
            "places": places.firmness,
            "cores": places.cores,
        }
