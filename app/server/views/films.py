"""A study's films, each with what it is called and whether the model has read it."""

from core.audit.details import PredictedFilm
from core.documents import Document
from core.imaging.radiograph import PictureKind, Shutter, View
from core.inference.films import view_disagreement
from core.inference.study_signs import header_cautions
from core.reading.editor import ReadingEditor
from core.reading.state import Reading
from core.studies.study import StoredFilm

# Until the model has looked, as during a first read, the header alone names a picture.
KINDS = {
    PictureKind.REPROCESSED: "Derived picture",
    PictureKind.CAPTURE: "Secondary capture",
    PictureKind.RIBS: "Rib view",
    PictureKind.OBLIQUE: "Oblique view",
}


class FilmView(Document):
    sha256: str
    name: str
    label: str  # the kind of picture, if it is no plain view
    time: str  # when it was taken, where the study has several of its view
    view: View | None
    refusal: str
    can_overrule: bool
    overruled: str  # the refusal that the reader set aside
    left_out: bool
    can_leave_out: bool
    shutter: Shutter
    notes: list[str]


def _notes(reading: Reading, film: StoredFilm, predicted: PredictedFilm | None) -> list[str]:
    notes = list(film.notes)
    if predicted:
        notes += [view_disagreement(film.header, View(predicted.view) if predicted.view else None), predicted.caution]
        if predicted.overruled:
            notes.append(f"Read although {predicted.overruled}.")
    else:
        notes += header_cautions(film.header)
    if film.header.shutter is Shutter.LIFTED:
        notes.append("Its display shutter is lifted.")
    if reading.signature and film.sha256 not in reading.hashes:
        notes.append("Added after this reading was signed, and not part of it.")
    return list(filter(None, notes))


def _film_view(reading: Reading, film: StoredFilm, predicted: PredictedFilm | None, several: bool) -> FilmView:
    notes, open_to_change = _notes(reading, film, predicted), not reading.signature
    unread = PredictedFilm(sha256=film.sha256, view=None, refusal="", label=KINDS.get(film.header.kind, ""))
    predicted = predicted or unread
    return FilmView(
        sha256=film.sha256,
        name=film.file_name,
        label=predicted.label,
        time="",
        view=View(predicted.view) if predicted.view else None,
        refusal=predicted.refusal,
        can_overrule=bool(predicted.can_overrule) and open_to_change,
        overruled=predicted.overruled,
        left_out=predicted.left_out,
        can_leave_out=bool(predicted.view) and several and open_to_change,
        shutter=film.header.shutter,
        notes=notes,
    )


def film_views(editor: ReadingEditor) -> list[FilmView]:
    """Frontals first, in the order in which they were taken. What Hilum would not read comes last."""
    held, predicted = editor.study.held, {film.sha256: film for film in editor.reading.films}
    views = [_film_view(editor.reading, film, predicted.get(film.sha256), len(held) > 1) for film in held]
    headers = {film.sha256: film.header for film in held}

    def is_lateral(film: FilmView) -> bool:
        return (film.view or headers[film.sha256].tagged_view) is View.LATERAL

    def timed(film: FilmView) -> FilmView:
        alike = [other for other in views if not other.label and is_lateral(other) == is_lateral(film)]
        if film.label or len(alike) < 2:
            return film
        header = headers[film.sha256]
        return film.model_copy(update={"time": header.acquired.removeprefix(header.study_date).strip()})

    def place(film: FilmView) -> tuple[bool, bool, str]:
        unread = bool(film.label or film.refusal) and not film.left_out
        return unread, is_lateral(film), headers[film.sha256].acquired

    return sorted(map(timed, views), key=place)
