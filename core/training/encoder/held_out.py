"""Each study's signs from a run that did not train on it, which is what the reasoner learns from."""

from collections import defaultdict
from functools import partial
from itertools import chain

import torch
from torch import Tensor

from core.catalogue import Catalogue
from core.model.anatomy import AnatomyHead
from core.model.bottleneck import ConceptHead
from core.model.network import FilmNetwork, Perception, ViewLogits
from core.training.data.corpus import fold_of, validates
from core.training.encoder.runs import averaged_learner
from core.training.job import TrainingJob


@torch.no_grad()
def head_for(catalogue: Catalogue, learned: ConceptHead) -> ConceptHead:
    """The trained head with a row for every sign of the catalogue. Those of the signs that it never saw are zero."""
    head = ConceptHead(learned.whole.in_features, learned.patch.in_features, len(catalogue.concepts))
    head.centring.load_state_dict(learned.centring.state_dict())
    rows = [concept.is_learned for concept in catalogue.concepts]
    for weight, trained in zip(head.parameters(), learned.parameters(), strict=True):
        weight[rows] = trained.cpu()
    return head.requires_grad_(False).eval()


def _cases_of_run(job: TrainingJob, fold: int) -> list[int]:
    """With one fold nothing else can train the reasoner, so the first source's training studies are read too."""
    recipe = job.recipe
    return [
        index
        for index, case in enumerate(job.corpus.cases)
        if not case.small and fold_of(recipe, case) == fold
        if case.source == recipe.sources[0].name or validates(recipe, case, fold)
    ]


@torch.no_grad()
def perceptions_of_run(
    job: TrainingJob, fold: int, anatomy: AnatomyHead | None
) -> tuple[FilmNetwork, dict[int, list[Perception]]]:
    """The run's network, and what it makes of the films of each of its cases."""
    learner, catalogue = averaged_learner(job, [fold]), job.whole_corpus.catalogue
    network, cases = FilmNetwork(catalogue, head_for(catalogue, learner.head), anatomy, None), _cases_of_run(job, fold)
    wanted = set(cases)
    pictures = [number for number, (case, _) in enumerate(job.corpus.pictures) if case in wanted]
    seen = chain.from_iterable(
        network.perceive(features.on("cpu"), pixels.cpu(), crops)
        for features, pixels, crops in job.encode(learner.encoder, pictures, f"Held-out films of run {fold}")
    )
    by_case = defaultdict(list)
    for number, perception in zip(pictures, seen, strict=True):
        by_case[job.corpus.pictures[number][0]].append(perception)
    return network, by_case


def _read_run(job: TrainingJob, fold: int, anatomy: AnatomyHead | None) -> list[Tensor]:
    network, by_case = perceptions_of_run(job, fold, anatomy)
    views = [
        network.by_view(films, [picture.view for picture in job.corpus.cases[case].pictures])
        for case, films in by_case.items()
    ]
    return [torch.tensor(list(by_case)), *map(torch.stack, zip(*views, strict=True))]


def held_out_views(job: TrainingJob, anatomy: AnatomyHead | None) -> tuple[Tensor, ViewLogits]:
    """The indices of the corpus's cases that were read, and their logits."""
    basis = job.whole_corpus.catalogue, job.recipe.anatomy, job.recipe.anatomy_head
    runs = [
        job.kept(f"fold-{fold}-signs", basis, partial(_read_run, job, fold, anatomy))
        for fold in range(job.recipe.folds)
    ]
    cases, *views = map(torch.cat, zip(*runs, strict=True))
    return cases, ViewLogits(*views)
