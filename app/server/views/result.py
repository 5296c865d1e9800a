"""The model's result, with what is withheld, flagged or warned of."""

from collections.abc import Mapping

from app.server.views.report import Fact
from core.documents import Document
from core.imaging.radiograph import View
from core.inference.edits import Setting, Values
from core.inference.evidence import sees
from core.inference.explain import Explainer, Explanation
from core.inference.outcome import Origin, Outcome
from core.inference.ranking import ranked, same_opacity
from core.model.anatomy import ratio_of
from core.model.description import Flag, Skill
from core.model.model import Model
from core.reading.editor import ReadingEditor
from core.reading.state import Reading

_FOUND = 0.15  # a raised sign below this is too faint to list apart
_NOTICEABLE = 0.01
_CLEARLY_MOVED = 0.05
_EXPLAINED = 24  # diagnoses, beside those that matter. A large catalogue has a thousand
_UNEXPLAINED = "The model sees it clearly, and none of its diagnoses is flagged."


class ResultView(Document):
    outcome: Outcome
    explanation: Explanation
    measured: dict[str, str]  # by measured sign that has a value: its ratio
    model_signs: Values
    model_diagnoses: Values
    ranked: list[str]  # diagnoses, by the unedited model, so that rows stay put
    leading: list[str]  # those that matter now: flagged, marked present, or clearly moved by an edit
    folded: dict[str, list[str]]  # by the leading flag of one opacity, its weak flags
    found_signs: list[str]
    # Where the model showed no skill, a number is shown only when it is too high to reassure.
    withheld_signs: list[str]
    withheld_diagnoses: list[str]
    withheld_originals: list[str]
    followed_signs: list[str]  # inferred from an edit, and by enough to show it
    flag_notes: dict[str, str]  # by diagnosis
    patterns: list[Fact]
    warnings: dict[str, str]  # by diagnosis


def _withheld(skills: dict[str, Skill], values: Values) -> list[str]:
    return [name for name, value in values.items() if not skills[name].assessed and not skills[name].raised(value)]


def _flag_note(skill: Skill, original: float, outcome: Outcome, name: str, answered: bool) -> str:
    """What stands beside a diagnosis. A reader's own answer must not look like the model's agreement."""
    if answered:
        return f"model: {skill.flag(original) or 'not flagged'}"
    if (flag := outcome.flags.get(name)) is None:
        return ""
    record = skill.records.get(flag)
    # The record is that of the model alone, so it says nothing of a corrected result.
    if abs(outcome.diagnoses[name] - original) >= _NOTICEABLE or record is None or not record.flagged:
        return flag
    return f"{flag}, {record.right} of {record.flagged} true"


def _measured(model: Model, reading: Reading) -> dict[str, str]:
    """A sign that could not be measured stands at a fixed value, which is no ratio."""
    ratios = {}
    for sign in (each for each in model.catalogue.concepts if each.ratio_above):
        edit = reading.edits.get(sign.id)
        value = edit.value if edit else reading.model_concepts[sign.id]
        if sign.ratio_above and (edit.setting is Setting.GRADED if edit else model.has_measured(sign.id, value)):
            ratios[sign.id] = f"{ratio_of(value, sign.ratio_above):.2f}"
    return ratios


def _prompts(model: Model, outcome: Outcome, explanation: Explanation) -> list[Fact]:
    catalogue = model.catalogue
    prompts = [Fact(name=each.name, value=each.prompt) for each in catalogue.patterns if each.id in outcome.patterns]
    for sign in outcome.unexplained[:1]:
        words = catalogue.concepts[catalogue.concept_index(sign)].name, explanation.places.get(sign)
        prompts.append(Fact(name=", ".join(filter(None, words)), value=_UNEXPLAINED))
    return prompts


def result_view(editor: ReadingEditor, model: Model, answers: Mapping[str, bool]) -> ResultView:
    """`answers` are the reader's, by diagnosis."""
    reading, skills, outcome = editor.reading, model.description.validation, editor.outcome()
    originals, unsaid = reading.model_diagnoses, _withheld(skills.diagnoses, reading.model_diagnoses)
    frontals = {film.sha256 for film in reading.films if film.view == View.FRONTAL}
    portable = any(film.header.projection == "AP" for film in editor.study.films if film.sha256 in frontals)

    def is_touched(name: str) -> bool:
        return abs(outcome.diagnoses[name] - originals[name]) >= _CLEARLY_MOVED or answers.get(name, False)

    order, own = ranked(model, originals), {name: reading.model_concepts[name] for name in model.catalogue.concept_ids}
    flagged = [name for name in order if name in outcome.flags or skills.diagnoses[name].raised(originals[name])]
    mattering = [name for name in order if name in flagged or is_touched(name)]
    explanation = Explainer(model, reading.model_concepts, reading.edits).explanation({*mattering, *order[:_EXPLAINED]})
    folded = {
        leader: [name for name in others if outcome.flags.get(name) is not Flag.LIKELY and not is_touched(name)]
        for leader, others in same_opacity(model, flagged, explanation.grounds).items()
    }
    measured = _measured(model, reading)
    unmeasured = [sign.id for sign in model.catalogue.concepts if sign.ratio_above and sign.id not in measured]
    return ResultView(
        outcome=outcome,
        explanation=explanation,
        measured=measured,
        model_signs=own,
        model_diagnoses=originals,
        ranked=order,
        leading=[name for name in mattering if not any(name in weak for weak in folded.values())],
        folded=folded,
        found_signs=[name for name, value in own.items() if value >= _FOUND and sees(model, name, value)],
        withheld_signs=[*_withheld(skills.concepts, own), *unmeasured],
        withheld_diagnoses=[
            name for name in _withheld(skills.diagnoses, outcome.diagnoses) if name in unsaid or name not in answers
        ],
        withheld_originals=unsaid,
        followed_signs=[
            name
            for name, origin in outcome.origins.items()
            if origin is Origin.INFERRED
            and (
                outcome.signs[name] in (0, 1) or abs(outcome.signs[name] - reading.model_concepts[name]) >= _NOTICEABLE
            )
        ],
        flag_notes={
            name: _flag_note(skills.diagnoses[name], originals[name], outcome, name, name in answers)
            for name in mattering
        },
        patterns=_prompts(model, outcome, explanation),
        warnings={"cardiomegaly": "AP film magnifies the heart"} if portable else {},
    )
