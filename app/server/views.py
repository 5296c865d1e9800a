"""What the page is told. Users' text goes as JSON values, which the page only ever shows as text."""

from dataclasses import asdict
from typing import Any

from core.audit.events import Action
from core.imaging.radiograph import View
from core.inference.films import view_disagreement
from core.model.model import Model
from core.notices import WORTH_SHOWING
from core.review.desk import Desk
from core.review.report import utc_minute
from core.review.room import ReadingRoom
from core.review.shelf import StoredFilm, StoredStudy

Json = dict[str, Any]


def model_view(model: Model) -> Json:
    catalogue, validation = model.catalogue, model.description.validation
    return {
        "name": model.description.name,
        "hash": model.hash,
        "validation": validation.method,
        "worth_showing": WORTH_SHOWING,
        "question": catalogue.question.split(),
        "not_looked_for": catalogue.not_looked_for,
        "concepts": [
            {**c.model_dump(exclude={"rule"}), "skill": validation.concepts[c.id].model_dump()}
            for c in catalogue.concepts
        ],
        "diagnoses": [
            {**d.model_dump(), "skill": validation.diagnoses[d.id].model_dump()} for d in catalogue.diagnoses
        ],
    }


def study_label(study: StoredStudy) -> str:
    name = " ".join(study.header.patient_name.replace("^", " ").split())
    return name or study.header.patient_id or study.films[0].name.replace("\\", "/").rsplit("/", 1)[-1]


def _film_view(film: StoredFilm, predicted: Json | None, hidden: bool) -> Json:
    """`predicted` is None while the model is hidden, and for a film that came after the signature."""
    view, tagged, notes = predicted and predicted["view"], film.header.tagged_view, list(film.notes)
    if disagreement := view_disagreement(film.header, View(view) if view else None):
        notes.append(disagreement)
    if not predicted and not hidden:
        notes.append("Added after this reading was signed, and not part of it.")
    return {
        "sha256": film.sha256,
        "name": film.name,
        "view": view,
        "lateral": (view or tagged) == View.LATERAL,
        "refusal": predicted["refusal"] if predicted else "",
        "projection": film.header.projection,
        "spacing": film.header.spacing_mm,
        "notes": notes,
    }


def reading_view(desk: Desk) -> Json:
    reading, study, signature = desk.reading, desk.study, desk.reading.signature
    predicted = {film["sha256"]: film for film in reading.films}
    films = [_film_view(film, predicted.get(film.sha256), not predicted) for film in study.films]
    banner = {name: value for name, value in asdict(study.header).items() if not name.endswith("uid")}
    return {
        "study": study.id,
        "reading": reading.id,
        "revision": reading.revision,
        "banner": banner | {"label": study_label(study)},
        "loose": study.loose,
        "films": sorted(films, key=lambda film: (bool(film["refusal"]), film["lateral"])),
        "hidden": not predicted,
        "first_read": reading.first_read,
        "model_concepts": reading.model_concepts,
        "model_diagnoses": reading.model_diagnoses,
        "diagnoses": reading.diagnoses,
        "edits": {name: edit.model_dump() for name, edit in reading.edits.items()},
        "can_undo": bool(reading.undoable),
        "can_redo": bool(reading.redoable),
        "findings": reading.findings,
        "signed": signature
        and {"when": utc_minute(signature), "by": signature["reader"], "impression": signature["text"]["impression"]},
        "addenda": [{"when": utc_minute(event), "text": event["text"]["addendum"]} for event in reading.addenda],
    }


_STATUS = {Action.SIGN: "signed", Action.OPEN: "opened"}


def worklist_view(room: ReadingRoom, reader: str, hide_model: bool) -> list[Json]:
    studies = room.shelf.studies()
    done: dict[str, list[tuple[str, str]]] = {study.id: [] for study in studies}
    for study_id, who, reading, action in room.log.readings_with(list(_STATUS), list(done)):
        if who == reader:
            done[study_id].append((reading, action))
    rows = []
    for study in studies:
        own, triage = room.reading_id(reader, study.id), room.worklist.triage(study)
        status = next((word for action, word in _STATUS.items() if (own, action) in done[study.id]), "new")
        rows.append(
            {
                "id": study.id,
                "label": study_label(study),
                "date": study.header.study_date,
                "images": len(study.films),
                "loose": study.loose,
                "status": "refused" if triage and triage.urgency is None else status,
                "pending": triage is None,
                "urgency": triage.urgency if triage and not hide_model else None,
                "leading": triage.leading if triage and not hide_model else "",
                "earlier_reports": [
                    reading for reading, action in done[study.id] if action == Action.SIGN and reading != own
                ],
            }
        )
    return rows
