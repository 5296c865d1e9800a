"""The model's result, with what is withheld, flagged or warned of."""

from collections.abc import Mapping

from app.server.views.report import Fact
from core.documents import Document
from core.imaging.radiograph import View
from core.inference.edits import Values
from core.inference.outcome import Origin, Outcome
from core.model.description import Flag, Skill
from core.model.model import Model
from core.reading.editor import ReadingEditor

_FOUND = 0.15  # a raised sign below this is too faint to list apart
_NOTICEABLE = 0.01
_CLEARLY_MOVED = 0.05


class ResultView(Document):
    outcome: Outcome
    model_signs: Values
    model_diagnoses: Values
    ranked: list[str]  # diagnoses, by the unedited model, so that rows stay put
    leading: list[str]  # those that matter now: flagged, marked present, or clearly moved by an edit
    found_signs: list[str]
    # Where the model showed no skill, a number is shown only when it is too high to reassure.
    withheld_signs: list[str]
    withheld_diagnoses: list[str]
    withheld_originals: list[str]
    followed_signs: list[str]  # inferred from an edit, and by enough to show it
    flag_records: dict[str, str]  # by diagnosis
    patterns: list[Fact]
    warnings: dict[str, str]  # by diagnosis


def _withheld(skills: dict[str, Skill], values: Values) -> list[str]:
    return [name for name, value in values.items() if not skills[name].assessed and not skills[name].raised(value)]


def _flag_record(skill: Skill, flag: Flag, moved: float) -> str:
    """The record is that of the model alone, so it says nothing of a corrected result."""
    record = skill.records.get(flag)
    if moved >= _NOTICEABLE or record is None or not record.flagged:
        return ""
    return f"right in {record.right} of {record.flagged}"


def result_view(editor: ReadingEditor, model: Model, answers: Mapping[str, bool]) -> ResultView:
    """`answers` are the reader's, by diagnosis."""
    reading, skills, outcome = editor.reading, model.description.validation, editor.outcome()
    originals, unsaid = reading.model_diagnoses, _withheld(skills.diagnoses, reading.model_diagnoses)
    frontals = {film.sha256 for film in reading.films if film.view == View.FRONTAL}
    portable = any(film.header.projection == "AP" for film in editor.study.films if film.sha256 in frontals)

    def prominence(name: str) -> tuple[bool, bool, float]:
        return (
            name not in unsaid,
            skills.diagnoses[name].raised(originals[name]),
            originals[name] * (name not in unsaid),
        )

    def matters(name: str) -> bool:
        flagged = name in outcome.flags or skills.diagnoses[name].raised(originals[name])
        moved = abs(outcome.diagnoses[name] - originals[name]) >= _CLEARLY_MOVED
        return flagged or moved or answers.get(name, False)

    ranked = sorted(model.catalogue.diagnosis_ids, key=prominence, reverse=True)
    return ResultView(
        outcome=outcome,
        model_signs=reading.model_concepts,
        model_diagnoses=originals,
        ranked=ranked,
        leading=list(filter(matters, ranked)),
        found_signs=[n for n, p in reading.model_concepts.items() if p >= _FOUND and skills.concepts[n].raised(p)],
        withheld_signs=_withheld(skills.concepts, reading.model_concepts),
        withheld_diagnoses=_withheld(skills.diagnoses, outcome.diagnoses),
        withheld_originals=unsaid,
        followed_signs=[
            name
            for name, origin in outcome.origins.items()
            if origin is Origin.INFERRED
            and (
                outcome.signs[name] in (0, 1) or abs(outcome.signs[name] - reading.model_concepts[name]) >= _NOTICEABLE
            )
        ],
        flag_records={
            name: _flag_record(skills.diagnoses[name], flag, abs(outcome.diagnoses[name] - originals[name]))
            for name, flag in outcome.flags.items()
        },
        patterns=[Fact(name=p.name, value=p.prompt) for p in model.catalogue.patterns if p.id in outcome.patterns],
        warnings={"cardiomegaly": "AP film magnifies the heart"} if portable else {},
    )
