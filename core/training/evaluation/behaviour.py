"""How the model answers a reader: toggles and corrections."""

from typing import Any

import numpy as np
import torch
from rich.progress import track
from torch import Tensor

from core.model.corrections import Corrections, link_signs
from core.model.model import Model, expected_change
from core.model.signs import Signs
from core.training import metrics
from core.training.evaluation.predictions import Predicted

Json = dict[str, Any]
WRONG_WAY_POINTS = 0.1
_CORRECTIONS = (0, 1, 2, 3, 5, 8, 13, 21, 34)
_OTHER_EDITS = 6


def _effects(model: Model, signs: Signs, corrections: Corrections) -> Tensor:
    rows = (slice(study, study + 1) for study in track(range(len(signs.values)), "Toggles", transient=True))
    contextualise = model.reasoner.contextualise
    return torch.stack([model.effects(contextualise(signs.take(row)), corrections.take(row)) for row in rows])


def toggle_effects(model: Model, predicted: Predicted) -> Tensor:
    """(studies, concepts, present or absent, diagnoses)."""
    if predicted.effects is None:
        predicted.effects = _effects(model, predicted.signs, Corrections.none(predicted.signs.values))
    return predicted.effects


def random_edits(shape: torch.Size, most: int) -> Tensor:
    """Each study with 1 to `most` concepts set at random, whether or not that is true of it. NaN is not set."""
    generator = torch.Generator().manual_seed(0)
    rank = torch.rand(shape, generator=generator).argsort(1).argsort(1)
    edited = rank < torch.randint(1, most + 1, (shape[0], 1), generator=generator)
    return torch.where(edited, torch.rand(shape, generator=generator).round(), torch.nan)


def reachable(model: Model) -> Tensor:
    """(concepts, diagnoses): whether a link, an inferred sign or a grade leads from the one to the other."""
    reasoner = model.network.reasoner
    family = (reasoner.logic.parents[:, None] == reasoner.logic.parents).float()
    return family @ (reasoner.pushes.relations.abs() + family) @ family @ reasoner.links.abs().T > 0


def toggles(model: Model, predicted: Predicted) -> Json:
    """Changes are in percentage points."""
    catalogue, signs = model.catalogue, link_signs(model.catalogue, inherited=True).T
    alone = 100 * (toggle_effects(model, predicted) - predicted.diagnoses[:, None, None])
    said = Corrections.of(random_edits(predicted.signs.values.shape, _OTHER_EDITS))
    on_top = _effects(model, predicted.signs, said)
    stacked = 100 * (on_top - model.reasoner.diagnose(predicted.signs, said)[:, None, None])
    direction = signs[:, None] * torch.tensor([1.0, -1.0])[:, None]
    wrong = torch.cat([-(changes * direction)[:, direction != 0] for changes in (alone, stacked)])
    rises = alone[:, :, 0].median(0).values * (signs > 0)
    unlinked = alone.abs() * (direction == 0)
    spills, worst = unlinked[:, direction == 0], unlinked.amax((0, 2))
    return {
        "linked_checks": wrong.numel(),
        "wrong_way": int((wrong > WRONG_WAY_POINTS).sum()),
        "worst_wrong_way": float(wrong.max().clamp(min=0)) if wrong.numel() else 0.0,
        "strongest_sign": {
            name: [catalogue.concept_ids[int(rises[:, d].argmax())], float(rises[:, d].max())]
            for d, name in enumerate(catalogue.diagnosis_ids)
        },
        "largest_move_with_no_path": float((alone.abs().amax((0, 2)) * ~reachable(model)).max()),
        "unlinked_median": float(spills.median()),
        "unlinked_p99": float(np.percentile(spills.numpy(), 99)) if spills.numel() else 0.0,
        "unlinked_worst": [
            [
                catalogue.concept_ids[place // worst.shape[1]],
                catalogue.diagnosis_ids[place % worst.shape[1]],
                float(worst.flatten()[place]),
            ]
            for place in worst.flatten().argsort(descending=True)[:5].tolist()
        ],
    }


def intervention_curves(model: Model, predicted: Predicted) -> Json | None:
    """Macro AUROC as concepts are set to their labels. Signs whose label holds the answer are kept apart."""
    labels, concepts = predicted.labels.numpy(), predicted.signs.values
    if not metrics.scored_columns(labels):
        return None
    effects = toggle_effects(model, predicted)
    orders = {
        "random": torch.rand(concepts.shape, generator=torch.Generator().manual_seed(0)),
        "suggested": expected_change(concepts, predicted.diagnoses[:, None, None], effects),
    }
    holds_answer = torch.tensor([concept.rule.holds_answer for concept in model.catalogue.concepts])
    known, found = ~predicted.sign_labels.isnan(), predicted.sign_labels == 1
    # An uncoded sign is masked only beside a linked diagnosis, so setting "absent" from the codes would leak too.
    kinds = {"entailed": known & holds_answer, "independent, present only": found & ~holds_answer}
    kinds["independent, uncoded as absent"] = (
        ~holds_answer & torch.tensor([case.codes is not None for case in predicted.cases])[:, None]
    )
    curves = {}
    for kind, correctable in kinds.items():
        askable = holds_answer if kind == "entailed" else ~holds_answer
        counts = [count for count in _CORRECTIONS if count < askable.sum()] + [int(askable.sum())]
        for order, priority in orders.items() if correctable.any() else ():
            rank = priority.where(askable, -1).argsort(1, descending=True).argsort(1)
            corrected = (
                Corrections.of(torch.where((rank < count) & correctable, predicted.sign_labels.nan_to_num(), torch.nan))
                for count in counts
            )
            curves[f"{kind}, {order} order"] = [
                counts,
                [
                    metrics.macro_auroc(labels, model.reasoner.diagnose(predicted.signs, said).numpy())
                    for said in corrected
                ],
            ]
    return curves
