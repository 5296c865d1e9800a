"""What the log records of a change to the signs."""

from core.audit.details import Change, Correction
from core.inference.edits import Edits, Setting
from core.inference.outcome import Outcome
from core.reading.prediction import inferred_signs
from core.reading.state import Reading


def describe_correction(reading: Reading, edits: Edits, outcome: Outcome | None, clicked: str) -> Correction:
    """`outcome` is None for a study without a model result."""
    before, changes = reading.signs, {}
    for name in sorted({*reading.edits, *edits}):
        if (edit := edits.get(name)) != reading.edits.get(name):
            after = edit.value if edit else (outcome.signs if outcome else {}).get(name, before[name])
            setting, side = (edit.setting, edit.side) if edit else (Setting.MODEL, "")
            changes[name] = Change(setting=setting, side=side, before=before.get(name), after=after)
    correction = Correction(
        changes=changes,
        diagnoses_before=reading.diagnoses,
        diagnoses_after=outcome.diagnoses if outcome else {},
        inferred=inferred_signs(outcome),
    )
    if change := changes.get(clicked):
        return correction.model_copy(update={"concept": clicked, "before": change.before, "after": change.after})
    return correction


def contradicts_model(reading: Reading, correction: Correction) -> bool:
    """Whether the sign that was clicked is now set against the model's own value."""
    change, own = correction.changes.get(correction.concept), reading.model_concepts.get(correction.concept)
    if change is None or own is None or change.setting in (Setting.MODEL, Setting.CANNOT_ASSESS):
        return False
    return change.before != change.after and abs(change.after - own) >= 0.5
