"""A recipe to a bundle. Each stage leaves its result in the work folder, so a killed run goes on where it stopped."""

from collections.abc import Callable
from contextlib import nullcontext
from copy import copy, deepcopy
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

from core.errors import HilumError
from core.imaging.radiograph import View
from core.language.similar_words import find_similar_words
from core.model.bundle import Network, check_writable, save_bundle
from core.model.description import Description, Refusals
from core.model.encoders import Features, lay_out_for_inference
from core.model.gate import Gate
from core.model.graphs import GraphText
from core.training.data.corpus import fold_of, validates
from core.training.encoder.loss import ConceptLearner
from core.training.encoder.samples import CachedFeatures
from core.training.encoder.stage import fit_fold, learned_state, save_atomically
from core.training.gate.examples import GateExamples, gate_examples
from core.training.gate.stage import fit_gate
from core.training.reasoner.fitting import StudyLogits
from core.training.reasoner.validation import fit_and_validate, level_sources
from core.training.recipe import Recipe
from core.training.workshop import Workshop

_LEVELLING_PICTURES = 120
_PATHS: Any = {
    "catalogue": True,
    "data": True,
    "start_from": True,
    "teacher": True,
    "outside": True,
    "sources": {"__all__": {"path", "more", "small", "peer_predictions"}},
}


def _kept(path: Path, compute: Callable[[], Any]) -> Any:
    if not path.exists():
        save_atomically(compute(), path)
    return torch.load(path, map_location="cpu", weights_only=True)


def _mixed_state(states: list[dict[str, Tensor]], shares: list[float]) -> dict[str, Tensor]:
    return {
        name: torch.stack([share * state[name] for share, state in zip(shares, states, strict=True)]).sum(0)
        for name, value in states[0].items()
        if value.is_floating_point()
    }


def train_fold(workshop: Workshop, fold: int) -> ConceptLearner:
    learner, states = workshop.new_learner(), []
    for recipe, folder in zip(workshop.recipe.rounds, (workshop.folder, workshop.folder / "refinement"), strict=False):
        samples = copy(workshop.samples)
        samples.recipe, reports = recipe, workshop.reports  # before the lock, which `reports` takes too
        with workshop.alone() if recipe.concepts.shared else nullcontext():
            fit_fold(learner, samples, reports, fold, folder, workshop.accelerator)
        states.append(deepcopy(learned_state(learner)))
    # A mix of the rounds keeps what the refinement learned, and less of what it memorised.
    share = workshop.recipe.refinement_share
    learner.load_state_dict(_mixed_state([states[0], states[-1]], [1 - share, share]), strict=False)
    lay_out_for_inference(learner.encoder)
    if workshop.accelerator.is_main_process:
        _kept(workshop.mixed(f"fold-{fold}.logits"), lambda: _predict_views(workshop, learner, fold))
    workshop.accelerator.wait_for_everyone()
    return learner


@torch.no_grad()
def _predict(workshop: Workshop, learner: ConceptLearner, pictures: list[int], task: str) -> Tensor:
    if isinstance(workshop.samples, CachedFeatures):
        batches = workshop.samples.features(pictures)
    else:
        batches = (each for each, _ in workshop.encode(learner.encoder, pictures, task))
    device = workshop.accelerator.device
    return torch.cat([learner.head(Features(*(part.to(device) for part in batch)))[0].cpu() for batch in batches])


def _predict_views(workshop: Workshop, learner: ConceptLearner, fold: int) -> Tensor:
    """(views, cases, concepts) mean logits for this fold's held-out cases and its share of the first source."""
    recipe, corpus = workshop.recipe, workshop.corpus
    wanted = [
        not case.small
        and fold_of(recipe, case) == fold
        and (case.source == recipe.sources[0].name or validates(recipe, case, fold))
        for case in corpus.cases
    ]
    pictures = [number for number, (case, _) in enumerate(corpus.pictures) if wanted[case]]
    logits = _predict(workshop, learner, pictures, f"Held-out predictions, fold {fold}")
    sums = torch.zeros(len(View), len(corpus.cases), logits.shape[1])
    counts = torch.zeros(len(View), len(corpus.cases), 1)
    for number, row in zip(pictures, logits, strict=True):
        case, picture = corpus.pictures[number]
        sums[list(View).index(picture.view), case] += row
        counts[list(View).index(picture.view), case] += 1
    return sums / counts


def study_logits(workshop: Workshop) -> StudyLogits:
    """Out-of-fold where the recipe has folds."""
    recipe, corpus = workshop.recipe, workshop.corpus
    folds = [torch.load(workshop.mixed(f"fold-{fold}.logits"), weights_only=True) for fold in range(recipe.folds)]
    names = [source.name for source in recipe.sources]
    source = torch.tensor([names.index(case.source) for case in corpus.cases])
    frontal, lateral = level_sources(torch.stack(folds), source)
    signs = corpus.signs * (torch.nan if recipe.concepts.supervision == "label_free" else 1)
    return StudyLogits(frontal, lateral, signs, corpus.diagnoses, source)


def graph_text(workshop: Workshop) -> GraphText:
    catalogue, encode = workshop.corpus.catalogue, workshop.sentence_encoder
    concepts, answers = [c.name for c in catalogue.concepts], [d.name for d in catalogue.diagnoses]
    return GraphText(encode(concepts), encode(answers), encode(catalogue.question.split()))


@torch.no_grad()
def average_learners(workshop: Workshop, learners: list[ConceptLearner]) -> ConceptLearner:
    """One learner with the folds' average weights, and with their average logit, on which all that follows is fitted.

    That logit is taken from every fold. The one that held a film out would also count what the others remember of it.
    """
    corpus, first = workshop.corpus, workshop.recipe.sources[0].name
    pictures = [
        number
        for number, (case, picture) in enumerate(corpus.pictures)
        if picture.view is View.FRONTAL and corpus.cases[case].source == first and not corpus.cases[case].small
    ]
    pictures = pictures[:: 1 + len(pictures) // _LEVELLING_PICTURES]
    wanted = torch.stack([_predict(workshop, learner, pictures, "Levelling") for learner in learners]).mean(0)
    states, average = [learned_state(learner) for learner in learners], learners[0]
    average.load_state_dict(_mixed_state(states, [1 / len(states)] * len(states)), strict=False)
    offsets = wanted - _predict(workshop, average, pictures, "Levelling")
    average.head.patch.bias.add_(offsets.mean(0).to(average.head.patch.bias.device))
    return average


def _gate(workshop: Workshop, learner: ConceptLearner) -> tuple[Gate, dict[str, Refusals]]:
    recipe = workshop.recipe
    path = workshop.mixed(f"gate-{recipe.gate_pictures}-{recipe.outside and recipe.outside.name}.examples")
    return fit_gate(GateExamples(*_kept(path, lambda: tuple(gate_examples(workshop, learner.encoder)))))


def train(recipe: Recipe, output: Path, work: Path, only_fold: int | None = None) -> Description | None:
    """Returns the bundle's description, or None from a process that does not write the bundle."""
    check_writable(output)
    if only_fold is not None and not 0 <= only_fold < recipe.folds:
        raise HilumError(f"--fold must lie between 0 and {recipe.folds - 1}.")
    workshop = Workshop(recipe, work)
    learners = [train_fold(workshop, fold) for fold in (range(recipe.folds) if only_fold is None else [only_fold])]
    if only_fold is not None or not workshop.accelerator.is_main_process:
        return None
    learner, catalogue = average_learners(workshop, learners), workshop.corpus.catalogue
    gate, refusals = _gate(workshop, learner) if catalogue.domain == "chest" else (None, {})
    studies = study_logits(workshop)
    fitted = fit_and_validate(recipe, workshop.corpus, studies, graph_text(workshop))
    description = Description(
        name=recipe.name,
        parent=workshop.parent.hash if workshop.parent else None,
        licence=recipe.licence,
        catalogue=catalogue,
        encoder_library=recipe.encoder.library,
        preprocessing=workshop.preprocessing,
        architecture=recipe.architecture,
        validation=fitted.validation.model_copy(update={"gate": refusals}),
        base_rates=dict(zip(catalogue.concept_ids, fitted.base_rates.tolist(), strict=True)),
        similar_words=find_similar_words(
            catalogue, (case.report for case in workshop.corpus.cases), workshop.sentence_encoder
        ),
        recipe=recipe.model_dump(mode="json", exclude=_PATHS) | {"teacher": workshop.teacher and workshop.teacher.hash},
    )
    network = Network(learner.head, fitted.fusion, fitted.reasoner, fitted.abnormality, gate)
    save_bundle(output, description, learner.encoder.save, network)
    return description
