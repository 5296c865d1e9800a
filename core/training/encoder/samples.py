"""What the concept stage sees at each step: augmented films, or features cached on disk."""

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
from core.model.encoders import Features
from core.model.framing import Crop
from core.model.preprocess import Floats, Preprocessing, framed, to_input
from core.training.data.corpus import Corpus, cross_validated, trains
from core.training.data.places import coded_places
from core.training.encoder import augment
from core.training.recipe import ConceptStage, Recipe

_LEAST_LABELLED = 0.4
_REGION_WEIGHT = 0.5  # beside a drawn box


class Draw(NamedTuple):
    picture: int
    step: int
    seed: int
    twin: bool = False  # repeats the draw with the same seed, at the start of its batch


def load_planes(path: Path, settings: Preprocessing, size: int | None = None) -> tuple[Floats, Crop]:
    return framed(read_file(path).brightness(), settings, size)


def picture_weights(recipe: Recipe, corpus: Corpus, fold: int) -> Tensor:
    """Spend steps where the signal is: on frontals, on the sick, on rare diagnoses, and on boxes."""
    settings = recipe.concepts
    positive = corpus.diagnoses.nan_to_num()
    rarity = (positive.sum(0).max() / positive.sum(0).clamp(min=1)).pow(0.25).clamp(max=1.8)
    labelled = (~corpus.diagnoses.isnan()).float().mean(1).clamp(min=_LEAST_LABELLED)
    by_case = (positive * rarity).amax(1).maximum(settings.healthy_weight * labelled).tolist()
    by_source = {source.name: source.weight for source in recipe.sources}
    return torch.tensor(
        [
            trains(recipe, corpus.cases[index], fold)
            * (not (settings.shared and cross_validated(recipe, corpus.cases[index])))
            * by_case[index]
            * by_source[corpus.cases[index].source]
            * (settings.lateral_weight if picture.view is View.LATERAL else 1.0)
            * (settings.boxed_weight if picture.boxes else 1.0)
            * (settings.one_label_weight if len(corpus.cases[index].diagnoses) == 1 else 1.0)
            for index, picture in corpus.pictures
        ]
    )


def _batches(weights: Tensor, batch: int, rng: np.random.Generator) -> Iterator[list[int]]:
    """Each pass takes a picture about `weight` times, which is steadier than independent draws."""
    pending = np.empty(0, dtype=int)
    while True:
        while len(pending) < batch:
            counts = np.floor(weights.numpy() + rng.random(len(weights))).astype(int)
            pending = np.concatenate([pending, rng.permutation(np.repeat(np.arange(len(weights)), counts))])
        yield pending[:batch].tolist()
        pending = pending[batch:]


def draws(weights: Tensor, small: Tensor, settings: ConceptStage, seed: Sequence[int]) -> Iterator[list[Draw]]:
    """Endless batches, each of full pictures or of small ones."""
    rng = np.random.default_rng(seed)
    full = _batches(weights * ~small, settings.batch, rng)
    reduced = _batches(weights * small, settings.small.batch, rng) if settings.small else full
    for step in count():
        batch = next(reduced if settings.is_small(step) else full)
        drawn = [Draw(index, step, int(rng.integers(2**32))) for index in batch]
        twins = 0 if settings.is_small(step) else settings.twins
        yield drawn + [draw._replace(twin=True) for draw in drawn[:twins]]


class Samples(Dataset[dict[str, Any]]):
    """The labels of a drawn picture. Subclasses add its pixels or features."""

    def __init__(self, recipe: Recipe, corpus: Corpus) -> None:
        self.recipe, self.corpus = recipe, corpus
        self.source_names = [source.name for source in recipe.sources]
        self.teacher_logits = torch.tensor(torch.nan).expand(len(corpus.pictures), len(corpus.catalogue.concepts))

    def labels(self, draw: Draw) -> dict[str, Any]:
        case, picture = self.corpus.pictures[draw.picture]
        source, small = self.source_names.index(self.corpus.cases[case].source), self.corpus.cases[case].small
        return {
            "case": case,
            "source": source,
            "small": small,
            "twin": draw.twin,
            "lateral": picture.view is View.LATERAL,
            "signs": self.corpus.signs[case].clone(),
            "taught": self.teacher_logits[draw.picture].clone(),
        }

    def places(self, draw: Draw, frame: Crop, grid: int, affine: Tensor) -> tuple[Tensor, Tensor]:
        """Two (patches, concepts): how firmly each concept is put there, and how near the core of a drawn box it is."""
        case, picture = self.corpus.pictures[draw.picture]
        catalogue = self.corpus.catalogue
        codes = self.corpus.cases[case].codes if self.recipe.concepts.coded_places else ()
        places, cores = torch.zeros(2, grid * grid, len(catalogue.concepts))
        for column, concept in enumerate(catalogue.concepts):
            boxes = [box.within(frame) for box in picture.boxes if box.label in concept.rule.boxes]
            for box in boxes:
                places[augment.patches_in_box(box, grid, affine), column] = 1
                cores[:, column] += augment.box_core(box, grid, affine)
            if not boxes and picture.view is View.FRONTAL and self.corpus.signs[case, column] == 1:
                for place in coded_places(catalogue, concept, codes or ()):
                    places[augment.patches_in_box(place, grid, affine), column] = _REGION_WEIGHT
        return places, cores


class AugmentedFilms(Samples):
    def __init__(self, recipe: Recipe, corpus: Corpus, preprocessing: Preprocessing, patch_size: int) -> None:
        super().__init__(recipe, corpus)
        self.preprocessing, self.patch_size = preprocessing, patch_size

    def __getitem__(self, draw: Draw) -> dict[str, Any]:
        index, step, seed, twin = draw
        rng, settings = np.random.default_rng(seed), self.recipe.concepts
        size = (
            (settings.early_size if step < settings.early_steps else None) or settings.size or self.preprocessing.size
        )
        if settings.small and settings.is_small(step):
            size = settings.small.size
        grid, picture = size // self.patch_size, self.corpus.pictures[index][1]
        sample, affine = self.labels(draw), augment.random_affine(rng)
        if settings.mirrored and rng.random() < settings.mirrored:
            affine[:, 0] *= -1
        planes, frame = load_planes(picture.path, self.preprocessing, size)
        places, cores = self.places(draw, frame, grid, affine)
        needed = torch.zeros(grid * grid, dtype=torch.bool)
        for concept, chance in {}.items() if sample["small"] else settings.synthetic_nodules.items():
            column = self.corpus.catalogue.concept_index(concept)
            if picture.view is View.FRONTAL and sample["signs"][column] == 0 and rng.random() < chance:
                planes, box = augment.paste_nodule(planes, rng)
                sample["signs"][column] = 1
                sample["taught"].fill_(torch.nan)  # the teacher saw the film without it
                places[:, column] = augment.patches_in_box(box, grid, affine)
                cores[:, column] = augment.box_core(box, grid, affine)
                centre = box._replace(x=box.x + box.width / 2, y=box.y + box.height / 2, width=0, height=0)
                needed |= augment.patches_in_box(centre, grid, affine)
        planes = augment.vary_processing(augment.warp(planes, affine, rng), rng)
        keep = augment.choose_patches(grid, settings.kept_at(step) ** (0.5 if sample["small"] else 1), needed, rng)
        if not sample["small"] and (rng.random() < settings.coarsened or twin):
            planes = augment.coarsen(planes, rng)
        pixels = to_input(augment.nudge(planes, rng) if twin else planes, self.preprocessing)
        return sample | {"pixels": pixels, "keep": keep, "places": places[keep], "cores": cores[keep]}


class CachedFeatures(Samples):
    def __init__(
        self, recipe: Recipe, corpus: Corpus, summaries: np.ndarray, patches: np.ndarray, frames: np.ndarray
    ) -> None:
        super().__init__(recipe, corpus)
        self.summaries, self.patches, self.frames = summaries, patches, frames

    def __getitem__(self, draw: Draw) -> dict[str, Any]:
        index = draw.picture
        grid, frame = math.isqrt(self.patches.shape[1]), Crop(*self.frames[index].tolist())
        places, cores = self.places(draw, frame, grid, torch.eye(2, 3))
        return self.labels(draw) | {
            "summary": torch.tensor(self.summaries[index]).float(),
            "patches": torch.tensor(self.patches[index]).float(),
            "places": places,
            "cores": cores,
        }

    def features(self, pictures: Sequence[int]) -> Iterator[Features]:
        for start in range(0, len(pictures), 64):
            rows = list(pictures[start : start + 64])
            yield Features(torch.tensor(self.summaries[rows]).float(), torch.tensor(self.patches[rows]).float())
