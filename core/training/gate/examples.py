"""What the gate learns from: adult chests in every pose and state of wear, children, and other things."""

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from rich.progress import track
from scipy.ndimage import gaussian_filter
from torch import Tensor

from core.imaging.files import read_file
from core.imaging.radiograph import ADULT_AGE, View
from core.model.encoder import Encoder
from core.model.framing import Crop
from core.model.gate import CLASSES, Pose, Subject
from core.model.preprocess import Floats, framed, squash, to_input
from core.training.data.layouts.outside import read_outside
from core.training.data.layouts.tables import patient_fraction
from core.training.encoder import augment
from core.training.job import TrainingJob

_CHILD_AGE = 10  # older children's chests look like adults'
_SICK_WEIGHT = 3.0
_COPIES = {Subject.ADULT_CHEST: 4, Subject.CHILD_CHEST: 2, Subject.NOT_A_CHEST: 2}
_FRAGMENTS = 0.04  # of the adult pictures


class GateExamples(NamedTuple):
    summaries: Tensor
    classes: Tensor  # index in CLASSES
    subjects: Tensor  # index in Subject
    plain: Tensor  # whether the picture was left as it is
    patients: Tensor  # a number in 0..1, which all pictures of one patient share
    sources: list[str]


class _Example(NamedTuple):
    path: Path
    source: str
    patient: str
    subject: Subject
    plain: bool
    view: View = View.FRONTAL
    pose: Pose = Pose.UPRIGHT
    fragment: bool = False


def _examples(job: TrainingJob, rng: np.random.Generator) -> Iterator[_Example]:
    recipe, corpus = job.recipe, job.corpus
    pictures = [(corpus.cases[index], picture) for index, picture in corpus.pictures]
    usable = [(case, picture) for case, picture in pictures if not case.small and case.split == "train"]
    adults = [(case, picture) for case, picture in usable if case.age is None or case.age >= ADULT_AGE]
    weights = np.array([_SICK_WEIGHT if any(case.diagnoses.values()) else 1.0 for case, _ in adults])
    chosen = rng.choice(len(adults), min(len(adults), recipe.gate_pictures), replace=False, p=weights / weights.sum())
    for number, index in enumerate(chosen):
        case, picture = adults[index]
        example = _Example(picture.path, case.source, case.patient, Subject.ADULT_CHEST, rng.random() < 0.4)
        yield example._replace(view=picture.view, pose=list(Pose)[max(0, number % 12 - 8)])
        if rng.random() < _FRAGMENTS:
            yield example._replace(subject=Subject.NOT_A_CHEST, source="fragments", plain=False, fragment=True)
    others = [
        (picture.path, case.source, case.patient, Subject.CHILD_CHEST)
        for case, picture in usable
        if case.age is not None and case.age < _CHILD_AGE and picture.view is View.FRONTAL
    ]
    outside = read_outside(recipe.data / recipe.outside) if recipe.outside else []
    others += [(each.path, each.source, each.patient, each.subject) for each in outside if each.split != "test"]
    for path, source, patient, subject in others:
        yield from (_Example(path, source, patient, subject, plain=not copy) for copy in range(_COPIES[subject]))


def _worn(planes: Floats, example: _Example, rng: np.random.Generator) -> Floats:
    """As in a figure or on a ward. All subjects get the same wear, so that it cannot tell them apart."""
    size = planes.shape[-1]
    if example.subject is not Subject.NOT_A_CHEST and example.view is View.FRONTAL and rng.random() < 0.25:
        planes = _whited_out(planes, rng)
    left, top, right, bottom = rng.random(4) ** 2 * (0.12, 0.1, 0.12, 0.22)
    planes = squash(Crop(left, top, 1 - right, 1 - bottom).cut(planes[0]), round(size * rng.uniform(0.45, 1)))
    planes = augment.warp(squash(planes[0], size), augment.random_affine(rng), rng)
    return augment.vary_processing(planes, rng)


def _whited_out(planes: Floats, rng: np.random.Generator) -> Floats:
    """One lung, or the lower part of one or both, as dense as the heart."""
    size = planes.shape[-1]
    rows, columns = np.mgrid[:size, :size] / size
    side = rng.choice([-1, 0, 1])
    dense = (rows > rng.uniform(0.05 if side else 0.35, 0.55)) & (side * (columns - 0.5) >= 0)
    dense &= np.abs(columns - 0.5) < 0.42
    share = gaussian_filter(dense.astype(np.float32), size * rng.uniform(0.02, 0.06)) * rng.uniform(0.6, 0.95)
    return planes + share * (np.quantile(planes, rng.uniform(0.65, 0.85)) - planes).clip(0).astype(np.float32)


def _planes(job: TrainingJob, example: _Example, rng: np.random.Generator) -> Floats:
    picture, settings = read_file(example.path).brightness(), job.preprocessing
    picture = picture if picture.ndim == 2 else picture.mean(-1)
    if example.fragment:
        left, top = rng.choice([0, 0.35, 0.7]), rng.choice([0, 0.7])
        picture = Crop(left, top, left + 0.3, top + 0.3).cut(picture)
    planes, _ = framed(picture, settings)
    if not example.plain:
        planes, _ = framed(_worn(planes, example, rng)[0], settings)
    if example.pose is Pose.NEGATIVE:
        return 1 - planes
    turns = {Pose.UPRIGHT: 0, Pose.SIDEWAYS: rng.choice([1, 3]), Pose.UPSIDE_DOWN: 2}[example.pose]
    return np.rot90(planes, turns, (1, 2)).copy()


@torch.no_grad()
def gate_examples(job: TrainingJob, encoder: Encoder) -> GateExamples:
    rng, summaries = np.random.default_rng(job.recipe.seed), []
    examples = list(_examples(job, rng))
    for example in track(examples, "Gate"):
        pixels = to_input(_planes(job, example, rng), job.preprocessing)
        summaries.append(encoder(pixels[None].to(job.accelerator.device)).summary.cpu())
    return GateExamples(
        torch.cat(summaries),
        torch.tensor([CLASSES.index((example.view, example.pose)) for example in examples]),
        torch.tensor([list(Subject).index(example.subject) for example in examples]),
        torch.tensor([example.plain for example in examples]),
        torch.tensor([patient_fraction(example.patient, "gate") for example in examples]),
        [example.source for example in examples],
    )
