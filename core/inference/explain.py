"""Why the model says what it says: real attention and routing, beside the measured effect of each toggle."""

from typing import Any

import torch
from torch import Tensor

from core.model.model import Model, expected_change
from core.review.desk import concept_vector
from core.review.reading import Reading

GRAPH_CONCEPTS = 11
# Each effect costs two passes, so a larger catalogue measures only the concepts that the graph shows.
_ALL_EFFECTS_UP_TO = 128


def _rounded(values: Tensor) -> Any:
    return values.double().round(decimals=4).tolist()


def graph_concepts(model: Model, reading: Reading, diagnosis: int) -> list[int]:
    """Linked concepts, then the most attended. Chosen from the unedited reading, so that nodes stay put."""
    _, reasoning = model.reason(concept_vector(model, reading.model_concepts))
    answers = len(model.catalogue.diagnoses)
    attention = reasoning.concept_traces[-1].attention[0, :, diagnosis, answers:].mean(0)
    defining = torch.tensor(
        [c.rule.entailed_by == model.catalogue.diagnosis_ids[diagnosis] for c in model.catalogue.concepts]
    )
    rank = attention + model.network.reasoner.signs[diagnosis].abs() + defining
    return rank.topk(min(GRAPH_CONCEPTS, len(rank))).indices.tolist()


def explain(model: Model, reading: Reading, diagnosis: int, selected: int | None) -> dict[str, Any]:
    catalogue, concepts = model.catalogue, concept_vector(model, reading.concepts())
    answers, shown = len(catalogue.diagnoses), graph_concepts(model, reading, diagnosis)
    if selected is not None and selected not in shown:
        shown.append(selected)
    diagnoses, reasoning = model.reason(concepts)
    measured = list(range(len(concepts))) if len(concepts) <= _ALL_EFFECTS_UP_TO else shown
    effects = model.effects(concepts, measured)
    worth = expected_change(concepts[measured], diagnoses, effects)
    ranked = (catalogue.concept_ids[measured[place]] for place in worth.argsort(descending=True))
    nodes = torch.tensor(shown) + answers
    routing = reasoning.concept_traces[0].routing[0]
    return {
        "diagnosis": catalogue.diagnosis_ids[diagnosis],
        "nodes": [catalogue.concept_ids[index] for index in shown],
        "layers": [
            {
                "to_diagnosis": _rounded(trace.attention[0, :, diagnosis, nodes]),
                "between": _rounded(trace.attention[0][:, nodes][:, :, nodes])
                if trace.attention.shape[2] > answers
                else None,
            }
            for trace in reasoning.concept_traces
        ],
        "effects": dict(
            zip(
                (catalogue.concept_ids[i] for i in measured),
                _rounded(effects[..., diagnosis] - diagnoses[diagnosis]),
                strict=True,
            )
        ),
        "check_next": [concept for concept in ranked if concept not in reading.edits][:3],
        "routing": _rounded(routing[[node for node in (diagnosis, *nodes.tolist()) if node < len(routing)]]),
        "question": [_rounded(trace.attention[0, :, diagnosis, answers:]) for trace in model.constants.question_traces],
    }
