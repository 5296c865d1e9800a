"""From the reader's findings to the corrections that the model is given."""

from collections.abc import Iterator, Sequence

from core.audit.details import Change
from core.findings import Finding, State, joint_side
from core.inference.edits import Edits, Setting, with_edit, with_ratio
from core.inference.outcome import Outcome
from core.language.report_wording import report_wording
from core.language.vocabulary import Vocabulary, is_ruled_out
from core.model.model import Model
from core.reading.state import Reading

_POSSIBLE = 0.5  # the value of a possible finding that the reader did not grade
_CONTRADICTS = 0.5


def _zones(findings: Sequence[Finding]) -> Iterator[str]:
    """Nothing, unless every finding says where it is."""
    places = [report_wording().places.get(each.place) for each in findings]
    if all(each.side and place and place.zone for each, place in zip(findings, places, strict=True)):
        for finding, place in zip(findings, places, strict=True):
            sides = ("right", "left") if finding.side == "bilateral" else (finding.side,)
            yield from (f"{side}_{place.zone}" for side in sides if place)


def model_corrections(model: Model, findings: Sequence[Finding], ratio: float | None = None) -> Edits:
    """One for each of the model's signs that the findings settle. A denial on one side settles none.

    A measured cardiothoracic `ratio` corrects its own sign, unless a finding speaks of that.
    """
    vocabulary = Vocabulary.of(model)
    whole, too_small = vocabulary.with_implied(findings), vocabulary.grades_not_reached(findings)
    edits: Edits = {} if ratio is None else with_ratio(model, {}, ratio)
    for sign in model.catalogue.concept_ids:
        own = [each for each in whole if each.id == sign]
        seen = [each for each in own if each.seen]
        side = joint_side(each.side for each in seen)
        if any(each.state is State.PRESENT for each in seen):
            edits = with_edit(model, edits, sign, Setting.PRESENT, side=side)
            edits[sign] = edits[sign].model_copy(update={"places": tuple(sorted(set(_zones(seen))))})
        elif seen:
            edits = with_edit(model, edits, sign, Setting.GRADED, max(f.likelihood or _POSSIBLE for f in seen), side)
        elif any(each.state is State.CANNOT_ASSESS and not each.side for each in own):
            edits = with_edit(model, edits, sign, Setting.CANNOT_ASSESS)
        elif is_ruled_out(own) or sign in too_small:
            edits = with_edit(model, edits, sign, Setting.ABSENT)
    return edits


def logged_changes(reading: Reading, edits: Edits, outcome: Outcome | None) -> dict[str, Change]:
    """What differs from the corrections so far. `outcome` is None for a study without a model result."""
    before, changes = reading.signs, {}
    for name in sorted({*reading.edits, *edits}):
        if (edit := edits.get(name)) != reading.edits.get(name):
            after = edit.value if edit else (outcome.signs if outcome else {}).get(name, before[name])
            setting, side = (edit.setting, edit.side) if edit else (Setting.MODEL, "")
            change = Change(setting=setting, side=side, before=before.get(name), after=after)
            changes[name] = change.model_copy(update={"places": edit.places}) if edit and edit.places else change
    return changes


def contradicts_model(reading: Reading, sign: str, change: Change | None) -> bool:
    """Whether the sign that was clicked is now set against the model's own value."""
    own = reading.model_concepts.get(sign)
    if change is None or own is None or change.setting in (Setting.MODEL, Setting.CANNOT_ASSESS):
        return False
    return change.before != change.after and abs(change.after - own) >= _CONTRADICTS
