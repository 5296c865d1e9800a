"""One use of `hilum train`: its work folder, and the encoder, texts and caches that its stages share."""

import copy
import hashlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, nullcontext
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch
from accelerate import Accelerator, DistributedDataParallelKwargs
from filelock import FileLock
from numpy.lib.format import write_array_header_1_0
from rich.progress import track
from torch import Tensor

from core.cases.case import Case
from core.errors import HilumError
from core.folders import replacing
from core.language.clauses import asserted_text
from core.model.bundle import ENCODER
from core.model.dinov2 import Dinov2
from core.model.encoder import Encoder, Features
from core.model.encoders import load_encoder
from core.model.framing import Crop
from core.model.model import Model
from core.model.preprocess import Preprocessing, to_input
from core.model.text_encoder import TextEncoder, load_sentence_encoder
from core.training.data.corpus import Corpus, load_corpus
from core.training.encoder.loss import ConceptLearner, TextTargets
from core.training.encoder.samples import AugmentedFilms, CachedFeatures, Samples, load_planes
from core.training.precision import fast_precision, keep_freed_memory
from core.training.recipe import Recipe

_BATCH = 8


class Encoded(NamedTuple):
    features: Features
    pixels: Tensor
    crops: Sequence[Crop]


def save_state(state: object, path: Path) -> None:
    with replacing(path) as file:
        torch.save(state, file)


@contextmanager
def _array_file(path: Path, dtype: str, shape: tuple[int, ...]) -> Iterator[Callable[[Tensor], object]]:
    """A .npy file that is written in order. It is not mapped, since Windows cannot rename a mapped file."""
    with replacing(path) as file:
        write_array_header_1_0(file, {"descr": dtype, "fortran_order": False, "shape": shape})
        yield lambda rows: file.write(rows.cpu().numpy().astype(dtype).tobytes())


class TrainingJob:
    def __init__(self, recipe: Recipe, folder: Path, quiet: bool = False) -> None:
        keep_freed_memory()
        self.recipe, self.folder = recipe, folder
        self.whole_corpus = load_corpus(recipe)
        # The encoder never learns a sign that is measured or that only readers set, so adding one needs no new runs.
        self.corpus = Corpus(self.whole_corpus.catalogue.learned(), self.whole_corpus.cases)
        # Which losses apply depends on the batch, so some weights get no gradient in some steps.
        self.accelerator = Accelerator(kwargs_handlers=[DistributedDataParallelKwargs(find_unused_parameters=True)])
        self.shows_progress = self.accelerator.is_main_process and not quiet
        self.parent = Model(recipe.start_from) if recipe.start_from else None
        with self.accelerator.main_process_first():
            self._claim_folder()
        self.encoder, self.preprocessing = self._first_encoder()
        with torch.no_grad():
            self.probe = self.encoder(torch.zeros(1, 3, self.preprocessing.size, self.preprocessing.size))
        self.encoder.to(self.accelerator.device)

    def _first_encoder(self) -> tuple[Encoder, Preprocessing]:
        settings = self.recipe.encoder
        if self.parent:
            given = self.parent.description.preprocessing
            encoder = load_encoder(self.parent.description.encoder_library, str(self.parent.folder / ENCODER))
            size, mean, std = given.size, given.mean, given.std
        else:
            encoder = load_encoder(settings.library, settings.name)
            size, mean, std = encoder.native_input()
        size = settings.size or size
        if settings.blocks or settings.trained_blocks:
            if not isinstance(encoder, Dinov2):
                raise HilumError(f"`blocks` and `trained_blocks` need a DINOv2 model, and {settings.name} is not one.")
            encoder.adapt(size, settings.blocks, settings.trained_blocks)
            for weight in encoder.embedding_weights():
                weight.requires_grad_(bool(settings.trained_blocks and self.recipe.concepts.embedding_rate))
        return encoder, Preprocessing(
            size=size, grey_scale=settings.grey_scale, mean=mean, std=std, crop_borders=settings.crop_borders
        )

    def _claim_folder(self) -> None:
        """Refuse to resume from another job's checkpoints."""
        settings = self.recipe.model_dump_json(include={"seed", "folds", "encoder", "text_encoder", "concepts"})
        settings += str([(source.weight, source.cross_validated) for source in self.recipe.sources])
        settings += self.parent.hash if self.parent else ""
        pictures = [(self.corpus.cases[index].split, picture.path.name) for index, picture in self.corpus.pictures]
        labels = torch.cat([self.corpus.signs, *self.corpus.reads.values()]).nan_to_num(-1)
        digest = hashlib.sha256(f"{settings}{pictures}".encode() + labels.numpy().tobytes()).hexdigest()
        self.folder.mkdir(parents=True, exist_ok=True)
        stamp = self.folder / "fingerprint"
        if stamp.exists() and stamp.read_text() not in ("", digest):
            raise HilumError(
                f"{self.folder} holds a run with other data or settings. Delete it, or choose another --work-dir."
            )
        stamp.write_text(digest)

    def run_path(self, fold: int) -> Path:
        return self.folder / f"fold-{fold}.weights"

    def kept(self, name: str, basis: object, compute: Callable[[], Any]) -> Any:
        """A later stage's result. It is computed anew only if the settings in `basis` have changed."""
        path = self.folder / f"{name}-{hashlib.sha256(repr(basis).encode()).hexdigest()[:8]}.kept"
        if not path.exists():
            save_state(compute(), path)
        return torch.load(path, map_location="cpu", weights_only=True)

    @contextmanager
    def alone(self) -> Iterator[None]:
        """For work that all folds need. Of the commands that run folds side by side, one does it and the rest wait."""
        with FileLock(self.folder / "lock") if self.accelerator.is_main_process else nullcontext():
            self.accelerator.wait_for_everyone()
            yield

    @cached_property
    def sentence_encoder(self) -> TextEncoder:
        return load_sentence_encoder(self.recipe.text_encoder)

    @cached_property
    def _prior_text_encoder(self) -> TextEncoder:
        return self.encoder.aligned_text_encoder() or self.sentence_encoder

    @cached_property
    def _text_targets(self) -> TextTargets:
        phrases = [", ".join([concept.name, *concept.synonyms[:2]]) for concept in self.corpus.catalogue.concepts]
        return TextTargets(self._prior_text_encoder(phrases), aligned=self.recipe.encoder.library == "open_clip")

    def _caption(self, case: Case) -> str:
        """A study's report or, in a single-label set without reports, its class and the concepts linked to it."""
        catalogue = self.corpus.catalogue
        if case.report:
            return asserted_text(case.report)
        if any(other.report for other in self.corpus.cases[:1]):
            return ""
        found = [diagnosis for diagnosis in catalogue.diagnoses if case.diagnoses.get(diagnosis.id) == 1]
        linked = [c.name for c in catalogue.concepts if any(c.links.get(diagnosis.id) == 1 for diagnosis in found)]
        return ", ".join([diagnosis.name for diagnosis in found] + linked)

    def _embed(self, captions: list[str]) -> torch.Tensor:
        """The sum of each caption's statements. Embedded whole, two findings can be aligned as if they were neither."""
        statements = [(row, part) for row, caption in enumerate(captions) for part in caption.split(". ") if part]
        sums = torch.zeros(len(captions), self._text_targets.concepts.shape[1])
        if statements:
            rows, parts = zip(*statements, strict=True)
            sums.index_add_(0, torch.tensor(rows), self._prior_text_encoder(list(parts)))
        return torch.nn.functional.normalize(sums)

    @cached_property
    def reports(self) -> np.ndarray:
        """One text vector for each case; zero where it has no text."""
        path, cases = self.folder / "reports.npy", self.corpus.cases
        with self.alone(), self.accelerator.main_process_first():
            if not path.exists():
                shape = (len(cases), self._text_targets.concepts.shape[1])
                with _array_file(path, "<f4", shape) as append:
                    for start in range(0, len(cases), 4096):
                        append(self._embed([self._caption(case) for case in cases[start : start + 4096]]))
        return np.load(path, mmap_mode="r")

    @cached_property
    def samples(self) -> Samples:
        if self.recipe.encoder.trained_blocks:
            patch_size = self.preprocessing.size // round(self.probe.patches.shape[1] ** 0.5)
            return AugmentedFilms(self.recipe, self.corpus, self.preprocessing, patch_size)
        paths = [self.folder / f"{name}.npy" for name in ("summary", "patches", "crops")]
        with self.alone(), self.accelerator.main_process_first():
            if not all(path.exists() for path in paths):
                self._cache_features(paths)
        return CachedFeatures(self.recipe, self.corpus, *(np.load(path, mmap_mode="r") for path in paths))

    def _cache_features(self, paths: list[Path]) -> None:
        count = len(self.corpus.pictures)
        with ExitStack() as stack:
            files = [
                stack.enter_context(_array_file(path, "<f2", (count, *probe.shape[1:])))
                for path, probe in zip(paths, (*self.probe[:2], torch.tensor([Crop()])), strict=True)
            ]
            for features, _, crops in self.encode(self.encoder, range(count), "Caching features"):
                for append, values in zip(files, (*features[:2], torch.tensor(crops)), strict=True):
                    append(values)

    @torch.no_grad()
    def encode(self, encoder: Encoder, pictures: Sequence[int], task: str = "") -> Iterator[Encoded]:
        """The corpus's pictures as reading would show them to the encoder, a few at a time."""
        for start in track(range(0, len(pictures), _BATCH), task, disable=not (task and self.shows_progress)):
            paths = [self.corpus.pictures[index][1].path for index in pictures[start : start + _BATCH]]
            planes, crops = zip(*(load_planes(path, self.preprocessing) for path in paths), strict=True)
            pixels = torch.stack([to_input(each, self.preprocessing) for each in planes]).to(self.accelerator.device)
            with fast_precision(pixels.device):
                features = encoder(pixels)
            yield Encoded(features.in_full_precision(), pixels, crops)

    def features(self, encoder: Encoder, pictures: Sequence[int]) -> Iterator[Features]:
        """From the cache where the encoder is frozen."""
        if not isinstance(samples := self.samples, CachedFeatures):
            yield from (batch.features for batch in self.encode(encoder, pictures))
            return
        for start in range(0, len(pictures), _BATCH):
            rows = list(pictures[start : start + _BATCH])
            summary, patches = (torch.tensor(part[rows]).float() for part in (samples.summaries, samples.patches))
            yield Features(summary, patches, patches).on(self.accelerator.device)

    def new_learner(self) -> ConceptLearner:
        """Every run starts from the same weights, which is what lets them be averaged."""
        text = None if self.recipe.concepts.supervision == "ground_truth" else self._text_targets
        torch.manual_seed(self.recipe.seed)
        encoder = copy.deepcopy(self.encoder) if self.recipe.encoder.trained_blocks else self.encoder
        learner = ConceptLearner(self.recipe, self.corpus, encoder, self.probe, text)
        if parent := self.parent:
            learner.start_from(parent.network.head, parent.catalogue.concept_ids, self.corpus.catalogue.concept_ids)
        return learner.to(self.accelerator.device)
