"""Fit one fold's concept head and, if the recipe says so, the top of the encoder. Resumes after a kill."""

from itertools import islice
from pathlib import Path

import numpy as np
import torch
from accelerate import Accelerator
from rich.progress import track
from torch import Tensor
from torch.utils.data import DataLoader

from core.training.encoder.loss import ConceptLearner
from core.training.encoder.samples import Samples, draws, picture_weights
from core.training.recipe import ConceptStage

_CHECKPOINT_STEPS = 25
# The head must mean something before the encoder follows it.
_ENCODER_WARM_UP = 40


def rate_factor(step: int, steps: int, warm_up: int = 10) -> float:
    """Warm up, hold, then fall to zero over the last 40% of the run."""
    return min((step + 1) / min(warm_up, steps), 1.0, (steps - step) / (0.4 * steps))


def _optimiser(learner: ConceptLearner, settings: ConceptStage) -> torch.optim.Optimizer:
    encoder = [weight for weight in learner.encoder.parameters() if weight.requires_grad]
    groups = [
        {"params": encoder, "peak": settings.encoder_rate, "warm_up": _ENCODER_WARM_UP},
        {
            "params": [*learner.head.parameters(), *learner.prior.parameters()],
            "peak": settings.head_rate,
            "warm_up": 10,
        },
        {"params": [learner.domain_bias, learner.teacher_bias], "peak": 10 * settings.head_rate, "warm_up": 10},
    ]
    return torch.optim.AdamW(groups, betas=(0.9, 0.98), weight_decay=0.02, fused=True)


def learned_state(learner: ConceptLearner) -> dict[str, Tensor]:
    frozen = {name for name, weight in learner.named_parameters() if not weight.requires_grad}
    return {name: value for name, value in learner.state_dict().items() if name not in frozen}


def save_atomically(state: object, path: Path) -> None:
    partial = path.with_suffix(".partial")
    torch.save(state, partial)
    partial.replace(path)


def fit_fold(
    learner: ConceptLearner, samples: Samples, reports: np.ndarray, fold: int, work: Path, accelerator: Accelerator
) -> None:
    recipe, settings, first = samples.recipe, samples.recipe.concepts, 0
    name = "shared" if settings.shared else f"fold-{fold}"
    checkpoint = work / f"{name}.checkpoint"
    learner.settings = settings
    work.mkdir(exist_ok=True)
    learner.to(accelerator.device)
    optimiser = _optimiser(learner, settings)
    if checkpoint.exists():
        saved = torch.load(checkpoint, map_location="cpu", weights_only=True)
        learner.load_state_dict(saved["weights"], strict=False)
        optimiser.load_state_dict(saved["optimiser"])
        first = saved["step"]
    corpus, seed = samples.corpus, [recipe.seed, 0 if settings.shared else fold, accelerator.process_index]
    small = torch.tensor([corpus.cases[case].small for case, _ in corpus.pictures])
    batches = draws(picture_weights(recipe, corpus, fold), small, settings, seed)
    workers = 4 if accelerator.device.type == "cuda" else 0
    loader = DataLoader(samples, batch_sampler=islice(batches, first, settings.steps), num_workers=workers)
    model, optimiser = accelerator.prepare(learner.train(), optimiser)
    progress = track(
        loader,
        f"Concepts, {name}",
        total=settings.steps - first,
        disable=not accelerator.is_main_process or first == settings.steps,
    )
    losses = []
    for step, batch in enumerate(progress, first):
        for group in optimiser.param_groups:
            group["lr"] = group["peak"] * rate_factor(step, settings.steps, group["warm_up"])
        batch["report"] = torch.tensor(reports[batch["case"].numpy()])
        loss = model({name: value.to(accelerator.device) for name, value in batch.items()})
        accelerator.backward(loss)
        accelerator.clip_grad_norm_(model.parameters(), 5.0)
        optimiser.step()
        optimiser.zero_grad()
        losses.append(loss.item())
        done = step + 1
        if accelerator.is_main_process and (done % _CHECKPOINT_STEPS == 0 or done == settings.steps):
            save_atomically(
                {"weights": learned_state(learner), "optimiser": optimiser.state_dict(), "step": done}, checkpoint
            )
            with (work / f"{name}.log").open("a") as log:
                print(f"step {done}, loss {np.mean(losses):.4f}, {accelerator.num_processes} processes", file=log)
            losses.clear()
    accelerator.wait_for_everyone()
    learner.eval()
