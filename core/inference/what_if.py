"""Predictions for scripts: one record for each study or refused file, and no audit events."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from core.imaging.files import File, Problem
from core.imaging.studies import load_study
from core.model.model import Model
from core.review.analysis import LATERAL_ALONE, analyse_films, study_concepts, view_disagreement

Record = dict[str, Any]


def problem_record(problem: Problem) -> Record:
    return {"status": "skipped" if problem.skipped else "refused", "files": [problem.name], "reason": problem.reason}


def predict_study(model: Model, files: Sequence[File], settings: Mapping[str, bool], effects: bool) -> Iterator[Record]:
    study, catalogue = load_study(files), model.catalogue
    analyses = analyse_films(model, [film.radiograph for film in study.films])
    concepts = study_concepts(model, analyses, [analysis.view for analysis in analyses])
    used = []
    for film, analysis in zip(study.films, analyses, strict=True):
        if analysis.refusal or concepts is None:
            study.problems.append(Problem(film.file.name, analysis.refusal or LATERAL_ALONE))
        else:
            used.append((film, analysis.view))
    if concepts is not None:
        for concept, present in settings.items():
            concepts[catalogue.concept_index(concept)] = float(present)

        def by_diagnosis(values: list[float]) -> dict[str, float]:
            return dict(zip(catalogue.diagnosis_ids, values, strict=True))

        skills = model.description.validation.diagnoses
        record: Record = {
            "status": "ok",
            "files": [film.file.name for film, _ in used],
            "views": {film.file.name: view for film, view in used},
            "concepts": dict(zip(catalogue.concept_ids, concepts.tolist(), strict=True)),
            "diagnoses": by_diagnosis(model.diagnose(concepts).tolist()),
            "not_assessed": [name for name, skill in skills.items() if not skill.assessed],
            "notes": [
                f"{film.file.name}: {note}"
                for film, view in used
                for note in (*film.radiograph.notes, view_disagreement(film.radiograph.header, view))
                if note
            ],
        }
        if effects:
            record["effects"] = {
                concept: {"present": by_diagnosis(present), "absent": by_diagnosis(absent)}
                for concept, (present, absent) in zip(
                    catalogue.concept_ids, model.effects(concepts).tolist(), strict=True
                )
            }
        yield record
    yield from map(problem_record, study.problems)
