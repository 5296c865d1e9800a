"""A prior beside the study that is being read. Looking at it is logged, and opens no reading of it."""

from typing import NamedTuple

import sqlalchemy as sa

from core.audit.details import Action, PriorView
from core.audit.events import Entry
from core.errors import Damaged, HilumError, Unavailable
from core.imaging.radiograph import View
from core.inference.changes import SignChange, clear_changes
from core.reading.editor import ReadingEditor
from core.reading.prediction import read_study
from core.reading.settings import load_settings
from core.reading.signed_text import overruled_notice
from core.reading.state import Reading
from core.store.schema import readings, studies
from core.studies.priors import Prior
from core.studies.study import StoredStudy
from core.studies.worklist import note_previews


class Comparison(NamedTuple):
    prior: Prior
    study: StoredStudy
    views: dict[str, View | None]  # by film
    signed: list[Reading]  # anyone's, in the order of signing
    changes: list[SignChange]
    note: str


def _frontal_projections(study: StoredStudy) -> set[str]:
    return {film.header.projection for film in study.films if film.header.tagged_view is View.FRONTAL}


def _caveat(editor: ReadingEditor, earlier: StoredStudy, changes: list[SignChange]) -> str:
    before, now = _frontal_projections(earlier), _frontal_projections(editor.study)
    parts = [
        "A prompt to look, not a finding." if changes else "The model rates no sign clearly higher or lower.",
        "One film is AP and the other PA, which alone changes the heart's size."
        * bool(before and now and before != now),
        overruled_notice(editor.reading.overruled_refusals),
    ]
    return " ".join(filter(None, parts))


def _awaits_blind_read(editor: ReadingEditor, earlier: StoredStudy) -> bool:
    """Whether it is on the worklist of a reader who reads first, and who has not seen the model's result for it.

    A signed prior is shown with its report, after which no first read of it is blind.
    """
    if earlier.signed:
        return False
    reader = editor.reading.reader
    own = (readings.c.study == earlier.id) & (readings.c.reader == reader)
    seen = sa.exists().where(own, readings.c.has_result | readings.c.has_work)
    with editor.archive.database.reading() as connection:
        waits = connection.scalar(sa.select(~studies.c.prior_only & ~seen).where(studies.c.id == earlier.id))
        return bool(waits) and load_settings(connection, reader).read_first


def _rate(editor: ReadingEditor, earlier: StoredStudy) -> tuple[dict[str, View | None], list[SignChange], str]:
    """The model that read the current study reads the prior too, and no reader's edit enters either."""
    model, now = editor.model, editor.reading.model_concepts
    views = {film.sha256: film.header.tagged_view for film in earlier.held}
    if earlier.removed:
        return views, [], "Its images were removed."
    try:
        films, before = read_study(editor.archive, model or editor.models.served, earlier)
    except (Damaged, Unavailable) as error:
        return views, [], f"The model has not read the earlier study. {error}"
    views |= {film.sha256: View(film.view) for film in films if film.view}
    if editor.is_hidden():
        return views, [], "The model's comparison is hidden until your first read is committed."
    if _awaits_blind_read(editor, earlier):
        return views, [], "The model's comparison is hidden until you have made your first read of the earlier study."
    if not (model and now and before):
        return views, [], "The model has not read both studies, so it cannot compare them."
    changes = clear_changes(model, before, now)
    return views, changes, _caveat(editor, earlier, changes)


def compare(editor: ReadingEditor, prior_id: str) -> Comparison:
    archive, reading = editor.archive, editor.reading
    editor.require_opened()
    if (prior := next((each for each in editor.priors if each.study == prior_id), None)) is None:
        raise HilumError("That is not an earlier study of this patient.")
    earlier = archive.study(prior_id)
    detail = PriorView(current=reading.study, images=earlier.hashes)
    archive.log.append(Entry(reading.reader, Action.VIEW_PRIOR, prior_id, reading.id, detail))
    reading.catch_up(archive.log)
    rows = archive.database.fetch(sa.select(readings).where(readings.c.study == prior_id, readings.c.signed))
    signed = [Reading(row.id, prior_id, row.reader).catch_up(archive.log) for row in rows]
    signed.sort(key=lambda each: each.signature.seq if each.signature else 0)
    views, changes, note = _rate(editor, earlier)
    if changes or signed:  # a first read of the prior would no longer be blind
        with archive.database.writing() as connection:
            note_previews(connection, reading.reader, [prior_id])
    return Comparison(prior, earlier, views, signed, changes, note)
