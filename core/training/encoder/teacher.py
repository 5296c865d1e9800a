"""Soft labels from an earlier bundle. They fill in the signs that a source does not label, and those that it missed."""

import torch
from accelerate import Accelerator
from accelerate.utils import gather_object
from rich.progress import track
from torch import Tensor

from core.model.bundle import ENCODER
from core.model.encoders import load_encoder
from core.model.model import Model
from core.model.preprocess import to_input
from core.training.data.corpus import Corpus, trains
from core.training.encoder.samples import load_planes
from core.training.recipe import Recipe


@torch.no_grad()
def teacher_logits(teacher: Model, recipe: Recipe, corpus: Corpus, accelerator: Accelerator) -> Tensor:
    """(pictures, concepts). NaN for a picture that is never trained on, and for a sign that the teacher lacks."""
    settings, device = teacher.description.preprocessing, accelerator.device
    encoder = load_encoder(teacher.description.encoder_library, str(teacher.folder / ENCODER), for_reading=True)
    encoder, head = encoder.to(device), teacher.network.head.to(device)
    small_size = next((each.concepts.small.size for each in recipe.rounds if each.concepts.small), None)
    taught = [
        number
        for number, (case, _) in enumerate(corpus.pictures)
        if any(trains(each, corpus.cases[case], fold) for each in recipe.rounds for fold in range(recipe.folds))
    ]

    def read(number: int) -> tuple[int, list[float]]:
        case, picture = corpus.pictures[number]
        planes, _ = load_planes(picture.path, settings, small_size if corpus.cases[case].small else None)
        with accelerator.autocast():
            features = encoder(to_input(planes, settings)[None].to(device))
        return number, head(features.in_full_precision())[0][0].tolist()

    own_share = taught[accelerator.process_index :: accelerator.num_processes]
    rows = [read(number) for number in track(own_share, "Teacher", disable=not accelerator.is_main_process)]
    numbers, values = zip(*gather_object(rows), strict=True)
    logits = torch.full((len(corpus.pictures), len(corpus.catalogue.concepts)), torch.nan)
    for concept, column in zip(teacher.catalogue.concepts, torch.tensor(values).T, strict=True):
        if concept.id in corpus.catalogue.concept_ids and not concept.reader_only:
            logits[list(numbers), corpus.catalogue.concept_index(concept.id)] = column
    return logits
