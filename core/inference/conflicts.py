"""Contradictions among corrections that are given to the model directly, as by `hilum predict --set`."""

from core.inference.edits import Edit, Edits, Setting
from core.model.model import Model


def _worded(edit: Edit) -> str:
    words = {Setting.GRADED: f"graded at {edit.value:.0%}", Setting.CANNOT_ASSESS: "marked as not assessable"}
    return words.get(edit.setting, f"set {edit.setting}")


def sign_conflicts(model: Model, edits: Edits) -> list[str]:
    names, conflicts = {concept.id: concept.name for concept in model.catalogue.concepts}, []
    for concept in model.catalogue.concepts:
        grade, parent = edits.get(concept.id), edits.get(concept.parent or "")
        if not (concept.parent and grade and parent) or grade.setting is Setting.CANNOT_ASSESS:
            continue
        if grade.value > parent.value:
            conflicts.append(f"{concept.name} is {_worded(grade)}, but {names[concept.parent]} is {_worded(parent)}.")
        elif grade.side and parent.side not in ("", "bilateral", grade.side):
            conflicts.append(f"{concept.name} is {grade.side}, but {names[concept.parent]} is {parent.side} only.")
    return conflicts
