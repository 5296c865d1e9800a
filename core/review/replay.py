"""Re-run a logged reading with its model, and confirm the numbers that the reader was shown."""

from typing import NamedTuple

from core.audit.events import Event, Filter
from core.audit.store import AuditLog
from core.errors import HilumError
from core.imaging.files import File
from core.imaging.radiograph import View
from core.inference.films import analyse_films, study_concepts
from core.model.model import Model
from core.review.archive import kept_model
from core.review.desk import diagnose
from core.review.reading import Reading, Values
from core.review.shelf import Shelf

# Processors differ in their last digits. This is a tenth of a percentage point.
TOLERANCE = 1e-3


class Replayed(NamedTuple):
    results: int  # events whose diagnoses were recomputed
    from_pixels: int  # predictions whose concepts were recomputed from the stored images too


def _confirm(event: Event, logged: Values, computed: Values) -> None:
    for name, value in logged.items():
        if not abs(value - computed.get(name, float("nan"))) <= TOLERANCE:
            raise HilumError(
                f"Event {event['seq']} logged {value} for {name}, but the model gives {computed.get(name)}."
            )


def _concepts_from_pixels(model: Model, shelf: Shelf, event: Event) -> Values | None:
    films = [film for film in event["films"] if film["view"]]
    files = [File(film["sha256"], shelf.path(event["study"], film["sha256"])) for film in films]
    if not event["concepts"] or not all(file.path.exists() for file in files):
        return None
    if any(file.sha256() != file.name for file in files):
        raise HilumError(f"A stored image of event {event['seq']} no longer matches its logged hash.")
    vector = study_concepts(
        model, analyse_films(model, [file.read() for file in files]), [View(film["view"]) for film in films]
    )
    return {} if vector is None else dict(zip(model.catalogue.concept_ids, vector.tolist(), strict=True))


def replay(given: Model, log: AuditLog, shelf: Shelf, which: str = "") -> Replayed:
    """`which` is a reading id, a study id, or empty for everything. Other models come from the data folder."""
    models = {given.hash: given}
    readings: dict[str, Reading] = {}
    results = from_pixels = 0
    for event in log.stream(Filter(reading=which) if which.startswith("R-") else Filter(study=which)):
        if "diagnoses_after" not in event:
            continue
        if (model := models.get(event["model"]) or kept_model(shelf.folder.parent, event["model"])) is None:
            raise HilumError(
                f"Event {event['seq']} was made with model {event['model'][:12]}. Give that bundle with --model."
            )
        models[model.hash] = model
        reading = readings.setdefault(event["reading"], Reading(event["reading"], event["study"], event["reader"]))
        reading.apply(event)
        _confirm(event, event["diagnoses_after"], diagnose(model, reading.concepts()))
        results += 1
        if "films" in event:
            _confirm(event, event["model_diagnoses"], diagnose(model, reading.model_concepts))
            if (concepts := _concepts_from_pixels(model, shelf, event)) is not None:
                _confirm(event, event["concepts"], concepts)
                from_pixels += 1
    if not results:
        raise HilumError("The log has no model result for that reading or study.")
    return Replayed(results, from_pixels)
