"""One set of frozen features of Open-i frontals, which every row of the tables uses."""

from copy import copy
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from core.folders import ASSETS
from core.imaging.radiograph import View
from core.training import metrics
from core.training.data.corpus import Corpus
from core.training.data.sources import read_source
from core.training.encoder.runs import averaged_learner
from core.training.encoder.stage import fit_run
from core.training.job import TrainingJob
from core.training.recipe import ConceptStage, EncoderSettings, load_recipe


@dataclass
class Data:
    job: TrainingJob
    features: Tensor  # standardised on the train split
    signs: Tensor
    diagnoses: Tensor
    splits: dict[str, Tensor]
    box_features: Tensor  # NIH train films that have a box or no finding
    box_labels: Tensor


def _frontals(job: TrainingJob, source: int) -> Corpus:
    cases = read_source(job.recipe.sources[source], job.recipe.data, job.corpus.catalogue)
    for case in cases:
        case.pictures = [picture for picture in case.pictures if picture.view is View.FRONTAL][:1]
    return Corpus(job.corpus.catalogue, cases)


def _box_data(job: TrainingJob) -> tuple[Tensor, Tensor]:
    path, nih = job.folder / "boxes.pt", _frontals(job, 1)
    trained = [case for case in nih.cases if case.split == "train"]
    cases = [case for case in trained if case.pictures[0].boxes] + [
        case for case in trained if case.tags == ("No Finding",)
    ][:150]
    names = sorted({box.label for case in cases for box in case.pictures[0].boxes})
    if not path.exists():
        job.corpus = Corpus(nih.catalogue, cases)
        torch.save(
            torch.cat([part.features.summary for part in job.encode(job.encoder, range(len(cases)), "NIH")]), path
        )
    return torch.load(path), torch.tensor(
        [[any(box.label == name for box in case.pictures[0].boxes) for name in names] for case in cases]
    ).float()


def load(data: Path, work: Path) -> Data:
    recipe = load_recipe(ASSETS / "recipes" / "default.yaml", data)
    changes = {
        "encoder": EncoderSettings(size=224, grey_scale="equalise", blocks=8),
        "sources": tuple(
            source.model_copy(update={"more": (), "small": (), "reads": None}) for source in recipe.sources
        ),
        "concepts": ConceptStage(),
        "folds": 1,
    }
    job = TrainingJob(recipe.model_copy(update=changes), work)
    box_features, box_labels = _box_data(job)
    # The test studies are encoded here too. With one fold, only the train split is ever drawn for fitting.
    corpus = job.corpus = job.whole_corpus = _frontals(job, 0)
    splits = {split: torch.tensor([case.split == split for case in corpus.cases]) for split in ("train", "val", "test")}
    features = torch.tensor(np.array(job.samples.summaries)).float()
    mean, deviation = features[splits["train"]].mean(0), features[splits["train"]].std(0)
    box_features = (box_features - box_features.mean(0)) / box_features.std(0)
    return Data(job, (features - mean) / deviation, corpus.signs, corpus.diagnoses, splits, box_features, box_labels)


def with_supervision(data: Data, supervision: str, seed: int) -> tuple[float, Tensor | None]:
    """Train the product's concept stage. Gives its mean concept AUROC on val, and every study's prior logits."""
    samples, reports = data.job.samples, data.job.reports
    job, stage = copy(data.job), ConceptStage(supervision=supervision, steps=250, batch=32)
    job.recipe = samples.recipe = job.recipe.model_copy(update={"concepts": stage, "seed": seed})
    job.folder, job.reports = job.folder / f"{supervision}-{seed}", reports
    job.folder.mkdir(exist_ok=True)
    fit_run(job, 0)
    learner, val = averaged_learner(job, [0]), data.splits["val"]
    logits = torch.cat(
        [learner.head(batch)[0] for batch in job.features(learner.encoder, val.nonzero()[:, 0].tolist())]
    )
    summaries = torch.tensor(np.array(samples.summaries)).float()
    prior = learner.prior_loss.prior(summaries) if learner.prior_loss else None
    return metrics.macro_auroc(data.signs[val].numpy(), logits.numpy()), prior
