"""What a model makes of a study's films. The encoder runs once for each film and model."""

from collections.abc import Sequence
from contextlib import suppress
from functools import partial

from core.errors import Unavailable
from core.inference.encoder_thread import on_encoder_thread
from core.inference.films import FilmAnalysis, analyse_films, share_patient_refusals
from core.inference.study_signs import FilmChoices, StudyFilm, StudySigns, study_signs
from core.model.model import Model
from core.studies.archive import Archive
from core.studies.old_films import complete_old_films
from core.studies.study import StoredStudy


def _cached(archive: Archive, model_hash: str, sha256: str) -> FilmAnalysis | None:
    with suppress(ValueError):
        if content := archive.files.read_derived(sha256, model_hash[:16]):
            return FilmAnalysis.from_bytes(content)
    return None


def _analyse(archive: Archive, model: Model, sha256: str) -> FilmAnalysis:
    if analysis := _cached(archive, model.hash, sha256):  # whoever was ahead in the queue wanted it too
        return analysis
    try:
        (analysis,) = analyse_films(model, [archive.radiograph(sha256)])
    except (MemoryError, RuntimeError) as error:  # the reader can still look and report
        raise Unavailable(f"It could not be run ({type(error).__name__}).") from error
    archive.files.write_derived(sha256, model.hash[:16], analysis.to_bytes())
    return analysis


def film_analyses(archive: Archive, model: Model, hashes: Sequence[str]) -> list[FilmAnalysis]:
    return share_patient_refusals(
        [
            _cached(archive, model.hash, each) or on_encoder_thread(partial(_analyse, archive, model, each))
            for each in hashes
        ]
    )


def stored_signs(archive: Archive, model: Model, study: StoredStudy, choices: FilmChoices | None = None) -> StudySigns:
    """`study_signs` of a stored study. Its films are called by their hashes."""
    study = complete_old_films(archive, study)
    analyses = film_analyses(archive, model, study.hashes)
    films = [StudyFilm(film.sha256, film.header, found) for film, found in zip(study.held, analyses, strict=True)]
    return study_signs(model, films, choices)
