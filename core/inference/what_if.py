"""Predictions for scripts: one record for each study or refused file, and no audit events."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from core.imaging.files import File, Problem
from core.imaging.radiograph import Radiograph, View
from core.imaging.studies import load_study
from core.inference.edits import Edits, Values
from core.inference.evidence import measured_ratio
from core.inference.explain import Explainer
from core.inference.films import analyse_films, view_disagreement
from core.inference.outcome import infer
from core.inference.study_signs import StudyFilm, study_signs
from core.model.model import Model
from core.model.network import Perception

Record = dict[str, Any]
AP_RATIO = "An AP film magnifies the heart, so its cardiothoracic ratio is too high."


@dataclass(frozen=True)
class ReadFilm:
    name: str
    view: View
    radiograph: Radiograph
    perception: Perception
    notes: list[str]


@dataclass(frozen=True)
class ReadStudy:
    films: list[ReadFilm]  # those that the model used
    signs: Values  # empty if it could use none
    problems: list[Problem]

    @property
    def frontals(self) -> list[ReadFilm]:
        return [film for film in self.films if film.view is View.FRONTAL]

    @property
    def ratio(self) -> float | None:
        """The highest of its frontals', which is the one that the sign takes."""
        return max((found.value for film in self.frontals if (found := measured_ratio(film.perception))), default=None)


def problem_record(problem: Problem) -> Record:
    return {"status": "skipped" if problem.skipped else "refused", "files": [problem.name], "reason": problem.reason}


def read_study(model: Model, files: Sequence[File]) -> ReadStudy:
    study = load_study(files)
    analyses = analyse_films(model, [film.radiograph for film in study.films])
    pairs = list(zip(study.films, analyses, strict=True))
    found = study_signs(model, [StudyFilm(film.file.name, film.radiograph.header, each) for film, each in pairs])
    films, problems = [], list(study.problems)
    for (film, analysis), use in zip(pairs, found.films, strict=True):
        name, header = film.file.name, film.radiograph.header
        if use.is_read and use.view and analysis.seen:
            magnified = use.view is View.FRONTAL and header.projection == "AP" and measured_ratio(analysis.seen)
            notes = [*film.radiograph.notes, view_disagreement(header, use.view), use.caution, magnified and AP_RATIO]
            films.append(ReadFilm(name, use.view, film.radiograph, analysis.seen, [note for note in notes if note]))
        else:
            reason = f"{use.refusal}. {use.caution}".rstrip(". ")
            problems.append(Problem(name, reason, skipped=bool(use.label and found.signs)))
    return ReadStudy(films, found.signs, problems)


def study_record(model: Model, study: ReadStudy, edits: Edits, effects: bool = False) -> Record:
    catalogue, skills = model.catalogue, model.description.validation.diagnoses
    outcome, explainer = infer(model, study.signs, edits), Explainer(model, study.signs, edits)
    record: Record = {
        "status": "ok",
        "files": [film.name for film in study.films],
        "views": {film.name: film.view for film in study.films},
        "concepts": outcome.signs,
        **outcome.model_dump(exclude={"signs"}),
        "ctr": study.ratio,
        "places": explainer.by_zone(),
        "attention": explainer.attention(),
        "not_assessed": [name for name, skill in skills.items() if not skill.assessed],
        "notes": [f"{film.name}: {note}" for film in study.films for note in film.notes],
    }
    if effects:
        toggled = model.effects(explainer.context, explainer.reasoning.corrections).tolist()
        record["effects"] = {
            concept: {
                state: dict(zip(catalogue.diagnosis_ids, diagnoses, strict=True))
                for state, diagnoses in zip(("present", "absent"), both, strict=True)
            }
            for concept, both in zip(catalogue.concept_ids, toggled, strict=True)
        }
    return record


def predict_study(model: Model, files: Sequence[File], edits: Edits, effects: bool) -> Iterator[Record]:
    study = read_study(model, files)
    if study.signs:
        yield study_record(model, study, edits, effects)
    yield from map(problem_record, study.problems)


def table_columns(model: Model) -> list[str]:
    signs = [f"sign:{name}" for name in model.catalogue.concept_ids]
    return ["status", "files", "views", "remarks", "not_assessed", *model.catalogue.diagnosis_ids, *signs, "ctr"]


def table_row(model: Model, record: Record) -> list[str | float | None]:
    """A record's cells under `table_columns`."""
    return [
        record["status"],
        " | ".join(record["files"]),
        " | ".join(record.get("views", {}).values()),
        record.get("reason", " ".join(record.get("notes", ()))),
        " ".join(record.get("not_assessed", ())),
        *map(record.get("diagnoses", {}).get, model.catalogue.diagnosis_ids),
        *map(record.get("concepts", {}).get, model.catalogue.concept_ids),
        record.get("ctr"),
    ]
