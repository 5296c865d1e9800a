"""Events from before a reading had one list of findings, and how they become today's.

Up to release 0.4.2 a reader set signs and marked diagnoses apart, and only the signs reached the model. Events are
never rewritten, so they are turned into today's shape here, whenever they are read.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any, Self

from core.audit.details.base import Detail, Step
from core.audit.details.steps import Answer, FirstRead, ListChange, Measurement
from core.findings import Finding, State, joint_side
from core.notices import WORTH_SHOWING

if TYPE_CHECKING:
    from core.audit.details.signing import Signature

# As in the catalogue of every model that those releases shipped: the sign that restates a diagnosis, and its grades.
_SIGNS_OF = {
    "atelectasis": ("atelectatic_opacity", "lobar_collapse"),
    "cardiomegaly": ("enlarged_heart", "markedly_enlarged_heart"),
    "consolidation": ("airspace_opacity",),
    "edema": ("edema_pattern",),
    "effusion": ("pleural_fluid", "large_fluid_level"),
    "emphysema": ("emphysematous_lungs",),
    "fibrosis": ("scar_lines", "apical_scarring"),
    "fracture": ("cortical_break", "acute_fracture"),
    "hernia": ("herniated_viscus",),
    "lung_lesion": ("nodule_or_mass", "large_mass", "multiple_nodules"),
    "pleural_thickening": ("pleural_band", "apical_cap"),
    "pneumonia": ("infective_pattern",),
    "pneumothorax": ("pleural_line",),
}
# Release 0.1.0 never flagged a diagnosis that it had not assessed. A signature names no release, but names its model.
_MODEL_OF_FIRST_RELEASE = "29071816a0d38ec0362aff8591859630e42d65fa408188690fc48a6985149375"


class OldMark(Step):
    diagnosis: str
    before: Answer
    after: Answer
    probability: float | None  # of the unedited model; where `current` is missing, after the reader's edits
    current: float | None = None
    flag: str | None = None


class OldMarks(Step):
    findings: dict[str, Answer]
    normal: bool = False
    overrules: list[str] = []


class OldMeasuring(Step):
    id: str
    measurement: Measurement | None


def _of_mark(diagnosis: str, present: bool, side: str = "") -> Finding:
    sign = _SIGNS_OF.get(diagnosis, (diagnosis,))[0]
    return Finding(id=sign, state=State.PRESENT if present else State.ABSENT, side=joint_side([side]))


def _of_setting(sign: str, setting: str, value: float, side: str) -> Finding:
    if setting == State.CANNOT_ASSESS or value == 0:
        return Finding(id=sign, state=State.CANNOT_ASSESS if setting == State.CANNOT_ASSESS else State.ABSENT)
    if value == 1:
        return Finding(id=sign, state=State.PRESENT, side=joint_side([side]))
    return Finding(id=sign, state=State.POSSIBLE, side=joint_side([side]), likelihood=value)


@dataclass(frozen=True)
class OldReading:
    """The signs and the marks that the old events of one reading have left so far."""

    signs: Mapping[str, Finding] = field(default_factory=dict)
    marks: Mapping[str, bool] = field(default_factory=dict)
    normal: bool = False

    @property
    def _statements(self) -> list[Finding]:
        marked = (_of_mark(diagnosis, present) for diagnosis, present in self.marks.items())
        return list(dict.fromkeys([*self.signs.values(), *marked]))

    def _marked(self, changes: Mapping[str, Answer], normal: bool = False) -> Self:
        kept = {name: present for name, present in self.marks.items() if name not in changes}
        marks = kept | {name: answer == "present" for name, answer in changes.items() if answer}
        return replace(self, marks=marks, normal=normal)

    def upgrade(self, detail: Detail) -> tuple[Self, Detail]:
        """This after the event, and the event's detail in today's shape. One that has that shape is left as it is."""
        today = ListChange()
        match detail:
            case FirstRead(added=None):
                after, today = self._marked(dict.fromkeys(detail.findings if detail.stands else (), "present")), detail
            case ListChange(added=None):
                signs = {name: each for name, each in self.signs.items() if name not in detail.changes} | {
                    name: _of_setting(name, change.setting, change.after, change.side)
                    for name, change in detail.changes.items()
                    if change.setting != "model"
                }
                after, today = replace(self, signs=signs), detail
            case OldMark():
                after = self._marked({detail.diagnosis: detail.after})
            case OldMarks():
                after = self._marked(detail.findings, detail.normal)
            case OldMeasuring():
                after, today = self, ListChange(measured={detail.id: detail.measurement})
            case _:
                return self, detail
        were, are = self._statements, after._statements
        added, removed = [each for each in are if each not in were], [each for each in were if each not in are]
        return after, today.model_copy(update={"added": added, "removed": removed, "normal": after.normal})


def _answer(row: Mapping[str, Any], signs: Mapping[str, Finding]) -> bool | None:
    """A diagnosis that was not marked is answered by the sign that restates it."""
    if row["finding"] is not None:
        return bool(row["finding"])
    own, *grades = (signs.get(name) for name in _SIGNS_OF.get(row["id"], (row["id"],)))
    if any(each and each.state is State.PRESENT for each in (own, *grades)):
        return True
    return False if own and own.state is State.ABSENT else None


def _found(fields: Mapping[str, Any], rows: list[dict[str, Any]], signs: list[dict[str, Any]]) -> list[str]:
    marked = {row["name"]: row.get("side", "") for row in rows if row["finding"]}
    sides = marked or {sign["name"]: sign.get("side", "") for sign in signs if sign["setting"] == "present"}
    found = dict.fromkeys(fields.get("critical", ()), "") | sides
    return ["Normal"] if fields.get("normal") else [", ".join(filter(None, pair)) for pair in found.items()]


def upgraded_signature(fields: dict[str, Any]) -> dict[str, Any]:
    """With the findings, answers and worklist row that its marks and signs amount to."""
    try:
        rows, signs = ([dict(each) for each in fields[name]] for name in ("diagnoses", "signs"))
        by_sign = {s["id"]: _of_setting(s["id"], s["setting"], s["value"], s.get("side", "")) for s in signs}
        findings = [
            {"finding": _of_mark(row["id"], row["finding"], row.get("side", "")), "diagnosis": row["id"]}
            | {"name": row["name"], "code": row.get("code")}
            for row in sorted(rows, key=lambda row: not row["finding"])
            if row["finding"] is not None
        ]
        findings += [
            {"finding": by_sign[sign["id"]], "name": sign["name"], "code": sign.get("code")}
            | {"grade": sign["value"] if sign["setting"] == "graded" else None}
            for sign in signs
        ]
        answers = {row["id"]: answer for row in rows if (answer := _answer(row, by_sign)) is not None}
        found = _found(fields, rows, signs)
    except (KeyError, TypeError) as error:
        raise ValueError("not a signature") from error
    return fields | {"findings": findings, "answers": answers, "found": found, "marks_only": True}


def flags_shown(signature: "Signature") -> set[str]:
    """Signatures of 0.1.0 and 0.2.0 hold no flags, but all that they were made from."""
    if signature.model_flags is not None:
        return set(signature.model_flags)
    unassessed = float("inf") if signature.model == _MODEL_OF_FIRST_RELEASE else WORTH_SHOWING
    return {
        row.id
        for row in signature.diagnoses
        if row.model is not None and row.model >= (unassessed if row.threshold is None else row.threshold)
    }
