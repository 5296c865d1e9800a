"""The weights that older bundles lack, at values that leave their numbers as they were."""

import torch
from torch import Tensor

_SINCE_FORMAT_2 = (
    "abnormality.",
    "fusion.unseen",
    "gate.subject.",
    "gate.usual_limit",
    "reasoner.answer_gain.",
    "reasoner.concept_gain.",
    "reasoner.graphs.mark",
    "reasoner.graphs_read_edits",
    "reasoner.pushes.",
)
_NOT_ZERO = {
    "abnormality.bias": -30.0,
    "gate.usual_limit": 1.0,
    "reasoner.graphs_read_edits": 1.0,
}


def missing_from_format_1(fresh: dict[str, Tensor]) -> dict[str, Tensor]:
    """`fresh` gives the shapes. With no relations, nothing is inferred, and an edit goes straight into the graphs."""
    return {
        name: torch.full_like(value, _NOT_ZERO.get(name, 0.0))
        for name, value in fresh.items()
        if name.startswith(_SINCE_FORMAT_2)
    }
