"""One diagnosis's way through the layers, heads and experts, for researchers."""

from typing import Any

import torch
from torch import Tensor

from core.documents import Document
from core.inference.edits import Edits, Values
from core.inference.outcome import reason
from core.model.model import Model

_SIGNS = 12


class Internals(Document):
    signs: list[str]  # the columns of `heads` and `layers`
    heads: list[list[float]]  # each head's part in each sign's share. These make the diagnosis
    layers: list[list[list[float]]]  # layers, heads, signs: the attention of the context, which only weighs the signs
    routing: list[list[float]]  # the diagnosis and then each sign, by expert
    question: list[list[float]]  # layers, words


def _rounded(values: Tensor) -> Any:
    return values.double().round(decimals=4).tolist()


def internals(model: Model, model_signs: Values, edits: Edits, diagnosis: str) -> Internals:
    catalogue, row = model.catalogue, model.catalogue.diagnosis_index(diagnosis)
    context, reasoning = reason(model, model_signs, edits)
    effects, traces = model.reasoner.effects_by_head(context, reasoning)[0, :, row].abs(), context.traces
    sizes, signs = effects.sum(0).topk(min(_SIGNS, effects.shape[1]))
    signs = signs[sizes > 0]
    sign_routing = traces.sign_routing[0, len(catalogue.diagnoses) :]
    return Internals(
        signs=[catalogue.concept_ids[sign] for sign in signs],
        heads=_rounded(effects[:, signs] / effects.sum()),
        layers=_rounded(traces.to_signs[0, :, :, row][..., signs]),
        routing=_rounded(
            torch.cat([traces.answer_routing[0, row, None], sign_routing[signs[signs < len(sign_routing)]]])
        ),
        question=_rounded(traces.to_words[:, :, row].mean(1)),
    )
