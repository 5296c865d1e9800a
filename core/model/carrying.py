"""Carry a network's weights over to a catalogue with other signs or links. What is new starts neutral."""

from collections.abc import Sequence
from itertools import product

import torch
from torch import Tensor

from core.catalogue import Concept
from core.model.attention import edges_to
from core.model.description import Description

State = dict[str, Tensor]

_LINKS = "reasoner.attention.link_prior"
# The weights that have an entry for each sign, with the axes along which they do.
_BY_SIGN = {
    **{f"head.{layer}.{part}": (0,) for layer, part in product(("whole", "patch"), ("weight", "bias"))},
    **{f"abnormality.{part}": (0,) for part in ("weights", "usual", "spread")},
    "fusion.own": (1,),
    "fusion.unseen": (0,),
    "reasoner.graphs.concept_text": (0,),
    "reasoner.pushes.by_source": (1,),
    "reasoner.pushes.by_target": (1,),
    "reasoner.pushes.by_pair": (1, 2),
}


def _carried(trained: Tensor, fresh: Tensor, axes: Sequence[int], old: Sequence[str], new: Sequence[str]) -> Tensor:
    """`fresh`, with the trained entries of the ids that are in both `old` and `new`."""
    place_of = {name: place for place, name in enumerate(old)}
    places = torch.tensor([place_of.get(name, -1) for name in new], dtype=torch.long)
    known = torch.tensor(True)
    for axis in axes:
        trained = trained.index_select(axis, places.clamp(min=0))
        known = known & (places >= 0).view(-1, *[1] * (trained.ndim - axis - 1))
    return trained.where(known, fresh)


def carried_weights(trained: State, trained_for: Sequence[Concept], fresh: State, description: Description) -> State:
    """`fresh` are the weights of an untrained network for `description`."""
    catalogue, open_to_all = description.catalogue, description.architecture.unlinked_edges
    old_ids = [concept.id for concept in trained_for]
    carried = {
        name: _carried(trained[name], fresh[name], axes, old_ids, catalogue.concept_ids)
        for name, axes in _BY_SIGN.items()
    }
    links = fresh[_LINKS].clone()
    for row, diagnosis in enumerate(catalogue.diagnoses):
        old, new = (
            [concepts[edge.sign].id for edge in edges_to(concepts, diagnosis, open_to_all)]
            for concepts in (trained_for, catalogue.concepts)
        )
        links[row, : len(new)] = _carried(trained[_LINKS][row], links[row, : len(new)], (0,), old, new)
    return trained | carried | {_LINKS: links}
