"""A recipe to a bundle. Each stage leaves its result in the work folder, so a killed job goes on where it stopped."""

from functools import partial
from pathlib import Path
from typing import Any

from core.errors import HilumError
from core.language.similar_words import find_similar_words
from core.model.anatomy import AnatomyHead
from core.model.bundle import check_writable, save_bundle
from core.model.description import AnatomySkill, Description, Refusals
from core.model.encoder import Encoder
from core.model.gate import Gate
from core.model.graphs import GraphText
from core.model.network import Network
from core.training.anatomy.stage import fit_anatomy, measure_anatomy, validation_films
from core.training.data.layouts.anatomy import read_masked_films
from core.training.data.patients import patient_record
from core.training.encoder.held_out import head_for, held_out_views
from core.training.encoder.runs import averaged_learner, fit_runs
from core.training.encoder.spread import spread_of_runs, widen
from core.training.gate.examples import GateExamples, gate_examples
from core.training.gate.stage import fit_gate
from core.training.job import TrainingJob
from core.training.reasoner import validation
from core.training.recipe import Recipe

_PATHS: Any = {
    "catalogue": True,
    "data": True,
    "start_from": True,
    "outside": True,
    "anatomy": True,
    "sources": {"__all__": {"path", "more", "small", "reads", "peer_predictions"}},
}


def graph_text(job: TrainingJob) -> GraphText:
    catalogue, encode = job.whole_corpus.catalogue, job.sentence_encoder
    concepts, answers = [c.name for c in catalogue.concepts], [d.name for d in catalogue.diagnoses]
    return GraphText(encode(concepts), encode(answers), encode(catalogue.question.split()))


def trained_anatomy(job: TrainingJob, encoder: Encoder) -> tuple[AnatomyHead | None, AnatomySkill | None]:
    recipe = job.recipe
    if recipe.anatomy is None:
        return None, None
    films, head = read_masked_films(recipe.data / recipe.anatomy), AnatomyHead(job.probe.early.shape[-1])
    head.load_state_dict(
        job.kept(
            "anatomy",
            (recipe.anatomy, recipe.anatomy_head),
            lambda: fit_anatomy(encoder, job.preprocessing, films, recipe.anatomy_head).state_dict(),
        )
    )
    held_out = validation_films(films)
    return head.requires_grad_(False), measure_anatomy(encoder, head, job.preprocessing, held_out) if held_out else None


def _trained_gate(job: TrainingJob, encoder: Encoder) -> tuple[Gate | None, dict[str, Refusals]]:
    if job.corpus.catalogue.domain != "chest":
        return None, {}
    basis = job.recipe.gate_pictures, job.recipe.outside
    return fit_gate(GateExamples(*job.kept("gate", basis, lambda: tuple(gate_examples(job, encoder)))))


def _write_bundle(job: TrainingJob, output: Path) -> Description:
    recipe, corpus, catalogue = job.recipe, job.whole_corpus, job.whole_corpus.catalogue
    learner = averaged_learner(job, range(recipe.folds))
    anatomy, anatomy_skill = trained_anatomy(job, learner.encoder)
    cases, views = held_out_views(job, anatomy)
    gate, refusals = _trained_gate(job, learner.encoder)

    studies, text = validation.labelled_views(recipe, corpus, cases, views), graph_text(job)
    fitted, results = validation.cross_validate(
        recipe,
        [corpus.cases[index] for index in cases],
        studies,
        lambda some, task: validation.fit(recipe, catalogue, text, some, task),
    )
    validated, base_rates = validation.describe_validation(recipe, corpus, cases, studies, results)

    earlier_patients = job.parent.description.trained_patients if job.parent else {}
    description = Description(
        name=recipe.name,
        parent=job.parent.hash if job.parent else None,
        licence=recipe.licence,
        catalogue=catalogue,
        encoder_library=recipe.encoder.library,
        preprocessing=job.preprocessing,
        architecture=recipe.architecture,
        validation=validated.model_copy(update={"gate": refusals, "anatomy": anatomy_skill}),
        base_rates=dict(zip(catalogue.concept_ids, base_rates.tolist(), strict=True)),
        similar_words=find_similar_words(catalogue, (case.report for case in corpus.cases), job.sentence_encoder),
        recipe=recipe.model_dump(mode="json", exclude=_PATHS),
        trained_patients=patient_record(recipe.sources, corpus.cases, earlier_patients),
    )
    network = Network(catalogue, head_for(catalogue, learner.head), anatomy, gate, *fitted)
    if recipe.folds > 1:
        measure_spread = partial(spread_of_runs, job, learner.encoder, network, cases, views.frontal)
        widen(network.fusion, *job.kept("spread", catalogue, measure_spread))
    save_bundle(output, description, learner.encoder.save, network)
    return description


def train(recipe: Recipe, output: Path, work: Path, only_fold: int | None = None) -> Description | None:
    """Returns the bundle's description, or None from a process that does not write the bundle."""
    check_writable(output)
    if only_fold is not None and not 0 <= only_fold < recipe.folds:
        raise HilumError(f"--fold must lie between 0 and {recipe.folds - 1}.")
    job = TrainingJob(recipe, work)
    fit_runs(job, range(recipe.folds) if only_fold is None else [only_fold])
    return _write_bundle(job, output) if only_fold is None and job.accelerator.is_main_process else None
