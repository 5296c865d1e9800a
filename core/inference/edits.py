"""What a reader has said of each sign."""

from enum import StrEnum
from typing import Literal

import torch
from torch import Tensor

from core.documents import Document
from core.errors import HilumError
from core.model.corrections import Corrections
from core.model.model import Model

Values = dict[str, float]
Side = Literal["", "left", "right", "bilateral"]
DIGITS = 6


class Setting(StrEnum):
    PRESENT = "present"
    ABSENT = "absent"
    GRADED = "graded"
    CANNOT_ASSESS = "cannot_assess"
    MODEL = "model"


class Edit(Document):
    setting: Setting
    value: float
    side: Side = ""
    places: tuple[str, ...] = ()  # the lung zones in which a present sign was said to be, such as right_upper


Edits = dict[str, Edit]


def with_edit(
    model: Model, edits: Edits, concept: str, setting: Setting, value: float | None = None, side: Side = ""
) -> Edits:
    """`value` is read for a graded sign only. A sign that is absent, or was not assessed, has no side."""
    model.catalogue.concept_index(concept)
    others = {name: edit for name, edit in edits.items() if name != concept}
    if setting == Setting.MODEL:
        return others
    fixed = {Setting.PRESENT: 1.0, Setting.ABSENT: 0.0, Setting.CANNOT_ASSESS: model.description.base_rates[concept]}
    value = fixed.get(setting, value)
    if value is None or not 0 <= value <= 1:
        raise HilumError("A graded value lies between 0 and 1.")
    side = side if setting in (Setting.PRESENT, Setting.GRADED) else ""
    return others | {concept: Edit(setting=setting, value=round(value, DIGITS), side=side)}


def overruled_by(model: Model, edits: Edits, concept: str, present: bool) -> Edits:
    """The edits without those that logic sets against this newer statement: its absent parent, or its set grades."""
    concepts = model.catalogue.concepts
    if present:
        parent = concepts[model.catalogue.concept_index(concept)].parent
        return {name: edit for name, edit in edits.items() if name != parent or edit.value == 1}
    grades = {each.id for each in concepts if each.parent == concept}
    return {name: edit for name, edit in edits.items() if name not in grades or edit.value == 0}


def with_ratio(model: Model, edits: Edits, ratio: float) -> Edits:
    """The edits, with a reader's cardiothoracic ratio in place of the model's."""
    for concept in model.catalogue.concepts:
        if concept.ratio_above:
            value = float(torch.tensor((ratio - concept.ratio_above) / 0.03).sigmoid())
            edits = with_edit(model, edits, concept.id, Setting.GRADED, value)
    return edits


def as_vector(model: Model, signs: Values) -> Tensor:
    return torch.tensor([signs[name] for name in model.catalogue.concept_ids])


def named(names: list[str], values: Tensor) -> Values:
    return {name: round(value, DIGITS) for name, value in zip(names, values.tolist(), strict=True)}


def as_corrections(model: Model, edits: Edits) -> Corrections:
    """Edits of signs that this model lacks are left out."""
    said = [edits.get(name) for name in model.catalogue.concept_ids]
    return Corrections(
        torch.tensor([edit.value if edit else torch.nan for edit in said]),
        torch.tensor([bool(edit and edit.setting is not Setting.CANNOT_ASSESS) for edit in said]),
    )
