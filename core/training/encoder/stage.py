"""One run: fit the concept head and, if the recipe says so, the encoder, without one fold. Resumes after a kill."""

from collections.abc import Iterator
from copy import deepcopy
from itertools import islice, repeat
from typing import Any

import numpy as np
import torch
from rich.progress import track
from torch import Tensor
from torch.utils.data import DataLoader

from core.imaging.radiograph import View
from core.model.dinov2 import Dinov2
from core.training import metrics
from core.training.data.corpus import validates
from core.training.encoder.loss import Batch, ConceptLearner
from core.training.encoder.samples import draws, picture_weights
from core.training.job import TrainingJob, save_state
from core.training.recipe import ConceptStage

State = dict[str, Tensor]

_CHECKPOINT_STEPS = 50
_VALIDATIONS = 4  # in a run
_VALIDATION_PICTURES = 400  # of each source, at most
_FLAT_UNTIL, _LAST_RATE = 0.4, 0.05
_HEAD_WARM_UP = 10  # the head must mean something before the encoder follows it
_CLIP = 3.0


def rate_factor(step: int, steps: int, warm_up: int) -> float:
    """Warm up, hold, and then fall in a straight line."""
    fallen = max(0.0, step / steps - _FLAT_UNTIL) / (1 - _FLAT_UNTIL)
    return min((step + 1) / min(warm_up, steps), 1 - (1 - _LAST_RATE) * fallen)


def _optimiser(learner: ConceptLearner, settings: ConceptStage) -> torch.optim.Optimizer:
    prior = learner.prior_loss.parameters() if learner.prior_loss else ()
    head = [*learner.head.parameters(), learner.labeller_habit, *prior]
    groups: list[dict[str, Any]] = [
        {"params": head, "peak": settings.head_rate, "warm_up": _HEAD_WARM_UP},
        {"params": [learner.labeller_bias], "peak": 10 * settings.head_rate, "warm_up": _HEAD_WARM_UP},
    ]
    if isinstance(encoder := learner.encoder, Dinov2):
        parts = [(encoder.embedding_weights(), settings.embedding_rate)]
        for depth, block in enumerate(reversed(encoder.blocks)):
            parts.append((list(block.parameters()), settings.encoder_rate * settings.rate_decay**depth))
        groups += [
            {"params": weights, "peak": rate, "warm_up": settings.warm_up}
            for weights, rate in parts
            if weights[0].requires_grad
        ]
    return torch.optim.AdamW(groups, betas=(0.9, 0.98), weight_decay=0.02, fused=True)


def learned_state(learner: ConceptLearner) -> State:
    frozen = {name for name, weight in learner.named_parameters() if not weight.requires_grad}
    return {
        name: value for name, value in learner.state_dict().items() if name not in frozen and value.is_floating_point()
    }


def _batches(job: TrainingJob, fold: int, first: int, small: bool) -> Iterator[Batch | None]:
    recipe, corpus, device = job.recipe, job.corpus, job.accelerator.device
    settings = recipe.concepts.small if small else recipe.concepts
    if settings is None:
        yield from repeat(None)
        return
    of_this_size = torch.tensor([corpus.cases[case].small == small for case, _ in corpus.pictures])
    seed = [recipe.seed, fold, small, job.accelerator.process_index]
    drawn = islice(draws(picture_weights(recipe, corpus, fold) * of_this_size, settings.batch, seed), first, None)
    for batch in DataLoader(job.samples, batch_sampler=drawn, num_workers=4 if device.type == "cuda" else 0):
        if recipe.concepts.supervision != "ground_truth":
            batch["report"] = torch.tensor(job.reports[batch["case"].numpy()])
        yield {name: value.to(device) for name, value in batch.items()}


@torch.no_grad()
def _validate(job: TrainingJob, learner: ConceptLearner, fold: int) -> str:
    """For the log: each source's macro AUROC of the signs that restate a diagnosis, on held-out frontals."""
    recipe, corpus, figures = job.recipe, job.corpus, []
    restating = learner.sign_weights.cpu() == 1
    for source in recipe.sources:
        held_out = [
            (number, case)
            for number, (case, picture) in enumerate(corpus.pictures)
            if corpus.cases[case].source == source.name and validates(recipe, corpus.cases[case], fold)
            if picture.view is View.FRONTAL and not corpus.cases[case].small
        ][:_VALIDATION_PICTURES]
        if held_out:
            pictures, cases = map(list, zip(*held_out, strict=True))
            logits = torch.cat([learner.head(batch)[0].cpu() for batch in job.features(learner.encoder, pictures)])
            score = metrics.macro_auroc(corpus.signs[cases][:, restating].numpy(), logits[:, restating].numpy())
            figures.append(f", {source.name} AUROC {score:.3f}")
    return "".join(figures)


def fit_run(job: TrainingJob, fold: int) -> None:
    """Leaves the moving average of the run's weights at `job.run_path(fold)`."""
    settings, accelerator, result = job.recipe.concepts, job.accelerator, job.run_path(fold)
    if result.exists():
        return
    learner, checkpoint, first = job.new_learner(), result.with_suffix(".checkpoint"), 0
    averaged, optimiser = deepcopy(learner).eval(), _optimiser(learner, settings)
    if checkpoint.exists():
        saved = torch.load(checkpoint, map_location="cpu", weights_only=True)
        learner.load_state_dict(saved["weights"], strict=False)
        averaged.load_state_dict(saved["averaged"], strict=False)
        optimiser.load_state_dict(saved["optimiser"])
        first = saved["step"]
    model, optimiser = accelerator.prepare(learner.train(), optimiser)
    steps = track(range(first, settings.steps), f"Run {fold}", disable=not job.shows_progress)
    losses = []
    for step, full, small in zip(steps, *(_batches(job, fold, first, small) for small in (False, True)), strict=False):
        for group in optimiser.param_groups:
            group["lr"] = group["peak"] * rate_factor(step, settings.steps, group["warm_up"])
        loss = model(full, small)
        accelerator.backward(loss)
        accelerator.clip_grad_norm_(model.parameters(), _CLIP)
        optimiser.step()
        optimiser.zero_grad()
        losses.append(loss.item())
        weights, average, done = learned_state(learner), learned_state(averaged), step + 1
        # An early average would otherwise be mostly the untrained start.
        torch._foreach_lerp_(list(average.values()), list(weights.values()), max(settings.averaging, 1 / done))
        validating = done * _VALIDATIONS % settings.steps < _VALIDATIONS
        if accelerator.is_main_process and (validating or done % _CHECKPOINT_STEPS == 0):
            line = f"step {done}, loss {np.mean(losses):.4f}, {accelerator.num_processes} processes"
            with result.with_suffix(".log").open("a") as log:
                print(line + (_validate(job, averaged, fold) if validating else ""), file=log)
            state = {"weights": weights, "averaged": average, "optimiser": optimiser.state_dict(), "step": done}
            save_state(state, checkpoint)
            losses.clear()
    if accelerator.is_main_process:
        save_state(learned_state(averaged), result)
        checkpoint.unlink()
    accelerator.wait_for_everyone()
