"""What a reader has said of each sign."""

from enum import StrEnum
from typing import Literal

import torch

from core.documents import Document
from core.errors import HilumError
from core.model.anatomy import ratio_logit
from core.model.corrections import Corrections
from core.model.model import DIGITS, Model
from core.model.places import ZONES

Values = dict[str, float]
Side = Literal["", "left", "right", "bilateral"]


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
            value = float(torch.tensor(ratio_logit(ratio, concept.ratio_above)).sigmoid())
            edits = with_edit(model, edits, concept.id, Setting.GRADED, value)
    return edits


def stated_zones(edit: Edit) -> list[str]:
    """The zones that the reader named for a present sign, or else those of its side."""
    if edit.setting is not Setting.PRESENT:
        return []
    named = [zone for zone in ZONES if zone in edit.places]
    return named or [zone for zone in ZONES if edit.side in ("bilateral", zone.partition("_")[0])]


def as_corrections(model: Model, edits: Edits) -> Corrections:
    """One row. Edits of signs that this model lacks are left out."""
    catalogue = model.catalogue
    corrections = Corrections.none(torch.empty(1, len(catalogue.concepts)))
    for name, edit in edits.items():
        if (column := catalogue.concept_indices.get(name)) is not None:
            corrections.values[0, column] = edit.value
            corrections.firm[0, column] = edit.setting is not Setting.CANNOT_ASSESS
            if catalogue.concepts[column].focal and (zones := stated_zones(edit)):
                corrections.zones[0, column] = torch.tensor([zone in zones for zone in ZONES])
    return corrections
