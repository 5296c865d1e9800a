"""Contradictions in what a reader has said. Both statements stand until the reader changes one."""

from collections.abc import Mapping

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


def finding_conflicts(model: Model, edits: Edits, findings: Mapping[str, bool]) -> list[str]:
    """A finding against the sign that restates it, or against a grade of that sign."""
    catalogue, conflicts = model.catalogue, []
    restated = {concept.id: concept.defines for concept in catalogue.concepts}
    for concept in catalogue.concepts:
        diagnosis, edit = restated[concept.parent or concept.id], edits.get(concept.id)
        if edit is None or diagnosis is None or diagnosis not in findings:
            continue
        found, name = findings[diagnosis], catalogue.diagnoses[catalogue.diagnosis_index(diagnosis)].name
        if (edit.setting is Setting.ABSENT and not concept.parent) if found else edit.setting is Setting.PRESENT:
            marked = "present" if found else "absent"
            conflicts.append(f"{name} is marked {marked}, but the sign {concept.name} is {_worded(edit)}.")
    return conflicts
