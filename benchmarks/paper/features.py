"""One set of frozen features of Open-i frontals, which every row of the tables uses."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from core.folders import ASSETS
from core.imaging.radiograph import View
from core.model.encoders import Features, lay_out_for_inference
from core.training import metrics
from core.training.data.corpus import Corpus
from core.training.data.sources import read_source
from core.training.encoder.stage import fit_fold
from core.training.recipe import ConceptStage, EncoderSettings, load_recipe
from core.training.workshop import Workshop


@dataclass
class Data:
    workshop: Workshop
    features: Tensor  # standardised on the train split
    signs: Tensor
    diagnoses: Tensor
    splits: dict[str, Tensor]
    box_features: Tensor  # NIH train films that have a box or no finding
    box_labels: Tensor


def _frontals(workshop: Workshop, source: int) -> Corpus:
    cases = read_source(workshop.recipe.sources[source], workshop.recipe.data, workshop.corpus.catalogue)
    for case in cases:
        case.pictures = [picture for picture in case.pictures if picture.view is View.FRONTAL][:1]
    return Corpus(workshop.corpus.catalogue, cases)


def _box_data(workshop: Workshop) -> tuple[Tensor, Tensor]:
    path, nih = workshop.folder / "boxes.pt", _frontals(workshop, 1)
    trained = [case for case in nih.cases if case.split == "train"]
    cases = [case for case in trained if case.pictures[0].boxes] + [
        case for case in trained if case.tags == ("No Finding",)
    ][:150]
    names = sorted({box.label for case in cases for box in case.pictures[0].boxes})
    if not path.exists():
        workshop.corpus = Corpus(nih.catalogue, cases)
        torch.save(
            torch.cat([part.summary for part, _ in workshop.encode(workshop.encoder, range(len(cases)), "NIH")]), path
        )
    return torch.load(path), torch.tensor(
        [[any(box.label == name for box in case.pictures[0].boxes) for name in names] for case in cases]
    ).float()


def load(data: Path, work: Path) -> Data:
    recipe = load_recipe(ASSETS / "recipes" / "default.yaml", data)
    changes = {
        "teacher": None,
        "refinement": None,
        "encoder": EncoderSettings(size=224, grey_scale="equalise", blocks=8),
        "sources": tuple(source.model_copy(update={"more": (), "small": ()}) for source in recipe.sources),
        "concepts": ConceptStage(),
        "folds": 1,
    }
    workshop = Workshop(recipe.model_copy(update=changes), work)
    lay_out_for_inference(workshop.encoder)
    box_features, box_labels = _box_data(workshop)
    # The test studies are encoded here too. With one fold, only the train split is ever drawn for fitting.
    corpus = workshop.corpus = _frontals(workshop, 0)
    splits = {split: torch.tensor([case.split == split for case in corpus.cases]) for split in ("train", "val", "test")}
    features = torch.tensor(np.array(workshop.samples.summaries)).float()
    mean, deviation = features[splits["train"]].mean(0), features[splits["train"]].std(0)
    box_features = (box_features - box_features.mean(0)) / box_features.std(0)
    return Data(
        workshop, (features - mean) / deviation, corpus.signs, corpus.diagnoses, splits, box_features, box_labels
    )


def with_supervision(data: Data, supervision: str, seed: int) -> tuple[float, Tensor]:
    """Train the product's concept stage. Gives its mean concept AUROC on val, and every study's prior logits."""
    workshop, samples = data.workshop, data.workshop.samples
    stage = ConceptStage(supervision=supervision, steps=250, batch=32)
    workshop.recipe = samples.recipe = workshop.recipe.model_copy(update={"concepts": stage, "seed": seed})
    learner, folder = workshop.new_learner(), workshop.folder / f"{supervision}-{seed}"
    fit_fold(learner, samples, workshop.reports, 0, folder, workshop.accelerator)
    with torch.no_grad():
        batches: list[Features] = list(samples.features(data.splits["val"].nonzero()[:, 0].tolist()))
        logits = torch.cat([learner.head(batch)[0] for batch in batches])
        prior = learner.prior(torch.tensor(np.array(samples.summaries)).float())
    return metrics.macro_auroc(data.signs[data.splits["val"]].numpy(), logits.numpy()), prior
