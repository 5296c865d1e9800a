"""Re-run a logged reading with its model, and confirm the numbers that the reader was shown."""

from pathlib import Path
from typing import NamedTuple

from core.audit.details import Prediction, Result
from core.audit.events import Filter
from core.audit.log import AuditLog
from core.errors import Damaged, HilumError
from core.imaging.files import read_file
from core.imaging.radiograph import View
from core.inference.edits import Values
from core.inference.outcome import infer
from core.model.model import Model
from core.reading.models import Models
from core.reading.state import Reading
from core.store.films import FilmFiles

# Processors differ in their last digits. This is a tenth of a percentage point.
TOLERANCE = 1e-3


class Replayed(NamedTuple):
    results: int  # events whose diagnoses were recomputed
    from_pixels: int  # predictions whose concepts were recomputed from the stored images too


def _confirm(seq: int, logged: Values, computed: Values) -> None:
    for name, value in logged.items():
        if not abs(value - computed.get(name, float("nan"))) <= TOLERANCE:
            raise Damaged(f"Event {seq} logged {value} for {name}, but the model gives {computed.get(name)}.")


def _concepts_from_pixels(model: Model, files: FilmFiles, seq: int, prediction: Prediction) -> Values | None:
    """Of the films that were used then, whatever would be refused today."""
    views = {film.sha256: View(film.view) for film in prediction.films if film.view}
    if not all(files.path(sha256).exists() for sha256 in views):
        return None
    if not all(map(files.is_whole, views)):
        raise Damaged(f"A stored image of event {seq} no longer matches its logged hash.")
    seen = model.perceive([read_file(files.path(sha256)).brightness() for sha256 in views])
    return model.named_signs(model.fuse(seen, list(views.values())))


def replay(given: Model, log: AuditLog, folder: Path, which: str = "") -> Replayed:
    """`which` is a reading id, a study id, or empty for everything. Other models come from the data folder."""
    models, files = Models(given, folder), FilmFiles(folder)
    readings: dict[str, Reading] = {}
    results = from_pixels = 0
    for event in log.events(Filter(reading=which) if which.startswith("R-") else Filter(study=which)):
        if not isinstance(result := event.detail, Result):
            continue
        if (model := models.find(result.model)) is None:
            raise HilumError(
                f"Event {event.seq} was made with model {result.model[:12]}. Give that bundle with --model."
            )
        reading = readings.setdefault(event.reading, Reading(event.reading, event.study, event.reader)).replay([event])
        results += 1
        if not reading.model_concepts:
            continue
        outcome = infer(model, reading.model_concepts, reading.edits)
        _confirm(event.seq, result.diagnoses_after, outcome.diagnoses)
        _confirm(event.seq, result.inferred, outcome.signs)
        if isinstance(result, Prediction):
            _confirm(event.seq, result.model_diagnoses, infer(model, result.concepts, {}).diagnoses)
            if (concepts := _concepts_from_pixels(model, files, event.seq, result)) is not None:
                _confirm(event.seq, result.concepts, concepts)
                from_pixels += 1
    if not results:
        raise HilumError("The log has no model result for that reading or study.")
    return Replayed(results, from_pixels)
