"""What the model makes of a study, under what the reader has said about its films."""

from core.audit.details import PredictedFilm, Prediction
from core.inference.edits import Values
from core.inference.outcome import Origin, Outcome, infer
from core.inference.study_signs import FilmChoices
from core.model.model import Model
from core.reading.state import Reading
from core.studies.analyses import stored_signs
from core.studies.archive import Archive
from core.studies.study import StoredStudy


def inferred_signs(outcome: Outcome | None) -> Values:
    if outcome is None:
        return {}
    return {name: outcome.signs[name] for name, origin in outcome.origins.items() if origin is Origin.INFERRED}


def film_choices(reading: Reading) -> FilmChoices:
    """What the reader has said about single films so far."""
    left_out = {film.sha256 for film in reading.films if film.left_out}
    return FilmChoices(reading.corrected_views, set(reading.overruled_refusals), left_out)


def read_study(
    archive: Archive, model: Model, study: StoredStudy, choices: FilmChoices | None = None
) -> tuple[list[PredictedFilm], Values]:
    """The films as the log records them, and the signs. Those are empty without a frontal that the model can read."""
    found = stored_signs(archive, model, study, choices)
    films = [
        PredictedFilm(
            sha256=film.key,
            view=film.view,
            refusal=film.refusal,
            label=film.label,
            overruled=film.overruled,
            can_overrule=film.can_overrule,
            left_out=film.left_out,
            chest=film.chest,
            caution=film.caution,
        )
        for film in found.films
    ]
    return films, found.signs


def predict(
    model: Model, reading: Reading, films: list[PredictedFilm], concepts: Values
) -> tuple[Prediction, Outcome | None]:
    """The event, and the outcome with the reader's edits."""
    unedited = infer(model, concepts, {}) if concepts else None
    edited = infer(model, concepts, reading.edits) if concepts and reading.edits else unedited
    prediction = Prediction(
        model=model.hash,
        images=[film.sha256 for film in films],
        films=films,
        concepts=concepts,
        model_diagnoses=unedited.diagnoses if unedited else {},
        model_flags={**unedited.flags} if unedited else {},
        diagnoses_before=reading.diagnoses,
        diagnoses_after=edited.diagnoses if edited else {},
        inferred=inferred_signs(edited),
    )
    return prediction, edited


def unedited_flags(model: Model, reading: Reading) -> dict[str, str]:
    """From the logged numbers, so they are the flags that the reader was shown."""
    skills = model.description.validation.diagnoses
    return {name: flag for name, value in reading.model_diagnoses.items() if (flag := skills[name].flag(value))}
