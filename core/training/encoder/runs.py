"""Several short runs from the same start, each without one fold, and the average of their weights."""

import multiprocessing
from collections.abc import Sequence
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import torch

from core.training.encoder.loss import ConceptLearner
from core.training.encoder.stage import fit_run
from core.training.job import TrainingJob
from core.training.recipe import Recipe


def _fit_in_own_process(recipe: Recipe, folder: Path, fold: int, threads: int) -> None:
    torch.set_num_threads(threads)
    fit_run(TrainingJob(recipe, folder, quiet=True), fold)


def fit_runs(job: TrainingJob, folds: Sequence[int]) -> None:
    """On a CPU, fine-tuning runs go side by side, since each makes poor use of a second core."""
    waiting, cores = [fold for fold in folds if not job.run_path(fold).exists()], torch.get_num_threads()
    alone_on_a_cpu = job.accelerator.device.type == "cpu" and job.accelerator.num_processes == 1
    at_once = min(len(waiting), cores) if alone_on_a_cpu and job.recipe.encoder.trained_blocks else 1
    if at_once <= 1:
        for fold in waiting:
            fit_run(job, fold)
        return
    print(f"Training {len(waiting)} runs, {at_once} at a time. Their logs are in {job.folder}.", flush=True)
    with ProcessPoolExecutor(at_once, multiprocessing.get_context("spawn")) as pool:
        runs = [pool.submit(_fit_in_own_process, job.recipe, job.folder, fold, cores // at_once) for fold in waiting]
        for run in runs:
            run.result()


def averaged_learner(job: TrainingJob, folds: Sequence[int]) -> ConceptLearner:
    """A frozen learner with the mean weights of these finished runs."""
    states = [torch.load(job.run_path(fold), map_location="cpu", weights_only=True) for fold in folds]
    mean = {name: torch.stack([state[name] for state in states]).mean(0) for name in states[0]}
    learner = job.new_learner()
    learner.load_state_dict(mean, strict=False)
    return learner.requires_grad_(False).eval()
