"""Predictions for scripts: one record for each study or refused file, and no audit events."""

from collections.abc import Iterator, Sequence
from typing import Any

from core.imaging.files import File, Problem
from core.imaging.studies import load_study
from core.inference.edits import Edits, as_corrections, as_vector, named
from core.inference.films import LATERAL_ALONE, analyse_films, study_concepts, view_disagreement
from core.inference.outcome import infer
from core.model.model import Model

Record = dict[str, Any]


def problem_record(problem: Problem) -> Record:
    return {"status": "skipped" if problem.skipped else "refused", "files": [problem.name], "reason": problem.reason}


def predict_study(model: Model, files: Sequence[File], edits: Edits, effects: bool) -> Iterator[Record]:
    study, catalogue = load_study(files), model.catalogue
    analyses = analyse_films(model, [film.radiograph for film in study.films])
    concepts = study_concepts(model, analyses, [analysis.view for analysis in analyses])
    used = []
    for film, analysis in zip(study.films, analyses, strict=True):
        if analysis.refusal or concepts is None:
            study.problems.append(Problem(film.file.name, analysis.refusal or LATERAL_ALONE))
        else:
            used.append((film, analysis))
    if concepts is not None:
        signs = named(catalogue.concept_ids, concepts)
        outcome = infer(model, signs, edits)

        def by_diagnosis(values: list[float]) -> dict[str, float]:
            return dict(zip(catalogue.diagnosis_ids, values, strict=True))

        skills = model.description.validation.diagnoses
        record: Record = {
            "status": "ok",
            "files": [film.file.name for film, _ in used],
            "views": {film.file.name: analysis.view for film, analysis in used},
            "concepts": outcome.signs,
            **outcome.model_dump(exclude={"signs"}),
            "not_assessed": [name for name, skill in skills.items() if not skill.assessed],
            "notes": [
                f"{film.file.name}: {note}"
                for film, analysis in used
                for note in (
                    *film.radiograph.notes,
                    view_disagreement(film.radiograph.header, analysis.view),
                    analysis.caution,
                )
                if note
            ],
        }
        if effects:
            toggled = model.effects(as_vector(model, signs), as_corrections(model, edits))
            record["effects"] = {
                concept: {"present": by_diagnosis(present), "absent": by_diagnosis(absent)}
                for concept, (present, absent) in zip(catalogue.concept_ids, toggled.tolist(), strict=True)
            }
        yield record
    yield from map(problem_record, study.problems)
