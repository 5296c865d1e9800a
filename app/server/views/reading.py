"""One reading, with every decision made about what is shown, flagged or warned of."""

import sqlalchemy as sa

from app.server.views.worklist import stamp
from core.audit.details import PredictedFilm
from core.documents import Document
from core.imaging.radiograph import SpacingKind, View
from core.inference.conflicts import finding_conflicts
from core.inference.edits import Edit, Values
from core.inference.films import view_disagreement
from core.inference.outcome import Origin, Outcome
from core.model.description import Flag, Skill
from core.model.model import Model
from core.reading.drafts import Draft
from core.reading.editor import ReadingEditor
from core.reading.state import Reading
from core.reports.report import can_reference, signed_films, signed_findings, signed_signs
from core.store.schema import readings
from core.studies.analyses import film_caution
from core.studies.study import StoredFilm, StoredStudy

_FOUND = 0.15  # a raised sign below this is too faint to list apart
_NOTICEABLE = 0.01


class Fact(Document):
    name: str
    value: str


class FilmView(Document):
    sha256: str
    name: str
    view: View | None
    refusal: str
    notes: list[str]


class FilmScale(Document):
    spacing: tuple[float, float] | None  # mm between rows, and between columns
    kind: SpacingKind


class ResultView(Document):
    outcome: Outcome
    model_signs: Values
    model_diagnoses: Values
    ranked: list[str]  # diagnoses, by the unedited model, so that rows stay put
    found_signs: list[str]
    # Where the model showed no skill, a number is shown only when it is too high to reassure.
    withheld_signs: list[str]
    withheld_diagnoses: list[str]
    withheld_originals: list[str]
    followed_signs: list[str]  # inferred from an edit, and by enough to show it
    flag_records: dict[str, str]  # by diagnosis
    patterns: list[Fact]
    warnings: dict[str, str]  # by diagnosis
    conflicts: list[str]  # among the signs, and between signs and findings


class SignedView(Document):
    by: str
    when: str
    has_sr: bool
    earlier: list[str]  # this reader's other signed readings of the study


class ReadingView(Document):
    study: str
    reading: str
    revision: int
    stamp: str
    model: str | None  # the hash of the one whose catalogue applies
    label: str
    facts: list[Fact]
    pairable: bool
    removed: bool
    films: list[FilmView]
    hidden: bool
    result: ResultView | None
    problems: list[str]  # why there is no result, or not for every film
    edits: dict[str, Edit]
    can_undo: bool
    can_redo: bool
    findings: dict[str, bool]
    report: list[Fact]
    signed: SignedView | None
    draft: Draft


def _facts(**named: str) -> list[Fact]:
    return [Fact(name=name, value=value) for name, value in named.items() if value]


def _banner(study: StoredStudy) -> list[Fact]:
    header = study.header
    return _facts(
        ID=header.patient_id,
        Age="unknown" if header.age_years is None else str(int(header.age_years)),
        Sex=header.sex,
        Date=header.study_date or "unknown",
        Projection=" + ".join(filter(None, (film.header.projection for film in study.films))) or "not tagged",
        Accession=header.accession,
        Study=study.id,
    )


def _film_view(editor: ReadingEditor, film: StoredFilm, predicted: PredictedFilm | None) -> FilmView:
    view = View(predicted.view) if predicted and predicted.view else None
    notes = [
        *film.notes,
        view_disagreement(film.header, view),
        film_caution(editor.archive, editor.reading.model, film.sha256) if view else "",
        "Added after this reading was signed, and not part of it."
        if editor.reading.signature and not predicted
        else "",
    ]
    refusal = predicted.refusal if predicted else ""
    return FilmView(sha256=film.sha256, name=film.name, view=view, refusal=refusal, notes=list(filter(None, notes)))


def _films(editor: ReadingEditor) -> list[FilmView]:
    predicted = {film.sha256: film for film in editor.reading.films}
    films = [(_film_view(editor, film, predicted.get(film.sha256)), film.header) for film in editor.study.held]
    films.sort(key=lambda pair: (bool(pair[0].refusal), (pair[0].view or pair[1].tagged_view) is View.LATERAL))
    return [view for view, _ in films]


def _withheld(skills: dict[str, Skill], values: Values) -> list[str]:
    return [name for name, value in values.items() if not skills[name].assessed and not skills[name].raised(value)]


def _flag_record(skill: Skill, flag: Flag, moved: float) -> str:
    """The record is that of the model alone, so it says nothing of a corrected result."""
    record = skill.records.get(flag)
    if moved >= _NOTICEABLE or record is None or not record.flagged:
        return ""
    return f"right in {record.right} of {record.flagged}"


def _result(editor: ReadingEditor, model: Model) -> ResultView:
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

    return ResultView(
        outcome=outcome,
        model_signs=reading.model_concepts,
        model_diagnoses=originals,
        ranked=sorted(model.catalogue.diagnosis_ids, key=prominence, reverse=True),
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
        conflicts=outcome.conflicts + finding_conflicts(model, reading.edits, reading.findings),
    )


def _report(reading: Reading, model: Model | None) -> list[Fact]:
    """What the report says so far."""
    signature = reading.signature
    known = signature.detail.diagnoses if signature else model.catalogue.diagnoses if model else ()
    names = {each.id: each.name for each in known}
    if signature:
        decided = signed_findings(signature.detail)
    else:
        decided = [
            (names.get(each, each), "Present" if found else "Absent") for each, found in reading.findings.items()
        ]
    first = reading.first_read
    lines = {
        "Your first read": "" if first is None else "; ".join(names.get(each, each) for each in first) or "none",
        "You found present": "; ".join(name for name, state in decided if state == "Present") or "nothing marked",
        "You found absent": "; ".join(name for name, state in decided if state == "Absent"),
    }
    if signature:
        lines["Signs you set"] = "; ".join(f"{name}: {state.lower()}" for name, state in signed_signs(signature.detail))
        lines["Impression"] = signature.text["impression"]
    addenda = [Fact(name=f"Addendum, {event.minute}", value=event.text["addendum"]) for event in reading.addenda]
    return _facts(**lines) + addenda


def _signed(editor: ReadingEditor) -> SignedView | None:
    reading = editor.reading
    if (signature := reading.signature) is None:
        return None
    own = (readings.c.study == reading.study) & (readings.c.reader == reading.reader)
    earlier = editor.archive.database.fetch(sa.select(readings.c.id).where(own, readings.c.signed, ~readings.c.current))
    has_sr = can_reference(signed_films(editor.study, reading))
    return SignedView(by=signature.reader, when=signature.minute, has_sr=has_sr, earlier=[row.id for row in earlier])


def reading_view(editor: ReadingEditor, problem: str = "") -> ReadingView:
    reading, study, model, draft = editor.reading, editor.study, editor.model, editor.draft()
    films, problems = _films(editor), [problem] if problem else []
    if reading.signature and model is None:
        problems.append("It was signed with an earlier model that is not in the data folder. The PDF has its numbers.")
    if not reading.model_concepts:
        problems += [f"{film.name}: {film.refusal}." for film in films if film.refusal]
    return ReadingView(
        study=study.id,
        reading=reading.id,
        revision=reading.revision,
        stamp=stamp(study, reading.revision, draft.revision),
        model=model.hash if model else None,
        label=study.label,
        facts=_banner(study),
        pairable=study.loose and not study.signed,
        removed=study.removed,
        films=films,
        hidden=editor.is_hidden(),
        result=_result(editor, model) if model and reading.model_concepts else None,
        problems=problems,
        edits=reading.edits,
        can_undo=bool(reading.undoable),
        can_redo=bool(reading.redoable),
        findings=reading.findings,
        report=_report(reading, model),
        signed=_signed(editor),
        draft=draft,
    )
