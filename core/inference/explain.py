"""Why the model says what it says: real attention and routing, the path of each correction, and measured effects."""

from functools import lru_cache
from typing import Any

import torch
from torch import Tensor

from core.documents import Document
from core.inference.edits import Edits, Values, as_corrections, as_vector
from core.model.corrections import Corrections
from core.model.model import Model, expected_change
from core.model.reasoner import Reasoning
from core.model.sgt import LayerTrace

GRAPH_CONCEPTS = 11
# Each effect costs two passes, so a larger catalogue measures only the concepts that the graph shows.
_ALL_EFFECTS_UP_TO = 128
_CRITICAL = 0.8  # urgency
_WORTH_DRAWING = 0.005
_DRAWN = 3  # paths, and signs on each
_SUGGESTIONS = 3


class LayerAttention(Document):
    to_diagnosis: list[list[float]]  # heads, nodes
    between: list[list[list[float]]] | None  # heads, nodes, nodes; the last layer has none


class CorrectionPath(Document):
    """What one edit does, measured on its own against the unedited model."""

    sign: str
    followed: Values  # the change of each sign that is linked to the diagnosis
    effect: float  # the change of the diagnosis


class Explanation(Document):
    diagnosis: str
    nodes: list[str]
    layers: list[LayerAttention]
    effects: dict[str, tuple[float, float]]  # the change if the sign were set present, and absent
    paths: list[CorrectionPath]
    check_next: list[str]
    routing: list[list[float]]  # the diagnosis and then each node, by expert
    question: list[list[list[float]]]  # layers, heads, words


def _rounded(values: Tensor) -> Any:
    return values.double().round(decimals=4).tolist()


def _reason(model: Model, own: Tensor, corrections: Corrections) -> tuple[Tensor, Reasoning]:
    return model.reason(own[None], Corrections(*(part[None] for part in corrections)))


def shown_traces(reasoning: Reasoning) -> list[LayerTrace]:
    """One study's concept layers: the mean of the passes that its corrections made, or else the unmarked pass."""
    passes = reasoning.passes[reasoning.marked_from :] or reasoning.passes
    return [
        LayerTrace(*(torch.cat(part).mean(0) for part in zip(*layer, strict=True)))
        for layer in zip(*(each.concept_traces for each in passes), strict=True)
    ]


@lru_cache(maxsize=64)
def _graph_concepts(model: Model, own: tuple[float, ...], diagnosis: int) -> list[int]:
    """Linked concepts, then the most attended. Chosen from the unedited reading, so that nodes stay put."""
    _, reasoning = _reason(model, torch.tensor(own), as_corrections(model, {}))
    catalogue = model.catalogue
    attention = shown_traces(reasoning)[-1].attention[:, diagnosis, len(catalogue.diagnoses) :].mean(0)
    defining = torch.tensor([c.settles(catalogue.diagnosis_ids[diagnosis]) for c in catalogue.concepts])
    rank = attention + model.network.reasoner.signs[diagnosis].abs() + defining
    return rank.topk(min(GRAPH_CONCEPTS, len(rank))).indices.tolist()


def _paths(model: Model, own: Tensor, corrections: Corrections, diagnosis: int) -> list[CorrectionPath]:
    ids, unset = model.catalogue.concept_ids, corrections.values.isnan()
    edited = (~unset).nonzero()[:, 0]
    alone = torch.cat([torch.arange(len(own)) == edited[:, None], torch.zeros_like(unset)[None]])
    said = Corrections(corrections.values.where(alone, torch.nan), corrections.firm & alone)
    diagnoses, values = model.what_if(own, said)
    effects = diagnoses[:-1, diagnosis] - diagnoses[-1, diagnosis]
    changes = (values[:-1] - own) * unset * (model.network.reasoner.signs[diagnosis] != 0)
    return [
        CorrectionPath(
            sign=ids[edited[row]],
            followed={ids[other]: _rounded(changes[row, other]) for other in _largest(changes[row])},
            effect=_rounded(effects[row]),
        )
        for row in _largest(effects)
    ]


def _largest(changes: Tensor) -> list[int]:
    sizes, places = changes.abs().sort(descending=True, stable=True)
    return places[sizes >= _WORTH_DRAWING][:_DRAWN].tolist()


def _critical_signs(model: Model, diagnoses: Tensor) -> list[str]:
    """The signs that settle the flagged critical findings, most urgent first."""
    catalogue, skills = model.catalogue, model.description.validation.diagnoses
    flagged = [
        diagnosis
        for diagnosis, probability in zip(catalogue.diagnoses, diagnoses.tolist(), strict=True)
        if diagnosis.urgency >= _CRITICAL and skills[diagnosis.id].flag(probability)
    ]
    return [
        concept.id
        for diagnosis in sorted(flagged, key=lambda each: -each.urgency)
        for concept in catalogue.concepts
        if concept.settles(diagnosis.id)
    ]


@torch.inference_mode()
def explain(model: Model, model_signs: Values, edits: Edits, diagnosis: str, selected: str | None) -> Explanation:
    catalogue, own, corrections = model.catalogue, as_vector(model, model_signs), as_corrections(model, edits)
    ids, answers, row = catalogue.concept_ids, len(catalogue.diagnoses), catalogue.diagnosis_index(diagnosis)
    paths = _paths(model, own, corrections, row)
    on_a_path = [name for path in paths for name in (path.sign, *path.followed)]
    wanted = map(catalogue.concept_index, [*on_a_path, *filter(None, [selected])])
    shown = list(dict.fromkeys([*_graph_concepts(model, tuple(own.tolist()), row), *wanted]))
    (diagnoses,), reasoning = _reason(model, own, corrections)
    measured = list(range(len(own))) if len(own) <= _ALL_EFFECTS_UP_TO else shown
    effects = model.effects(own, corrections, measured)
    worth = expected_change(reasoning.values[0, measured], diagnoses, effects)
    ranked = [*_critical_signs(model, diagnoses), *(ids[measured[place]] for place in worth.argsort(descending=True))]
    settled = {name for name, value in zip(ids, reasoning.values[0], strict=True) if name in edits or value in (0, 1)}
    nodes, traces = torch.tensor(shown) + answers, shown_traces(reasoning)
    routing = traces[0].routing
    return Explanation(
        diagnosis=diagnosis,
        nodes=[ids[index] for index in shown],
        layers=[
            LayerAttention(
                to_diagnosis=_rounded(trace.attention[:, row, nodes]),
                between=_rounded(trace.attention[:, nodes][:, :, nodes]) if len(trace.routing) > answers else None,
            )
            for trace in traces
        ],
        effects=dict(
            zip((ids[index] for index in measured), _rounded(effects[..., row] - diagnoses[row]), strict=True)
        ),
        paths=paths,
        check_next=[name for name in dict.fromkeys(ranked) if name not in settled][:_SUGGESTIONS],
        routing=_rounded(routing[[node for node in (row, *nodes.tolist()) if node < len(routing)]]),
        question=[_rounded(trace.attention[0, :, row, answers:]) for trace in model.constants.question_traces],
    )
