"""From a study's films to its signs: which films the model reads, what each is called, and what to beware of."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from core.imaging.radiograph import A_CHILD, ADULT_AGE, Header, PictureKind, Shutter, View
from core.inference.edits import Values
from core.inference.films import LATERAL_ALONE, FilmAnalysis, fused_values
from core.inference.outcome import Outcome, infer
from core.model.model import Model

LEFT_OUT = "the reader left it out"
_DECUBITUS = (
    "This is a decubitus view, in which fluid and air lie otherwise. The model knows only upright and supine films."
)
_SHUTTERED = "A display shutter hides part of this picture, from the model too. A finding may lie behind it."


class _Exclusion(NamedTuple):
    label: str
    reason: str


_SUPERSEDED = _Exclusion("Superseded", "a later picture has the same SOPInstanceUID")
_DERIVED = _Exclusion("Derived picture", "it was made from another film of this study")
_CAPTURE = _Exclusion("Secondary capture", "it is a capture beside the film, and may hold another product's marks")
_SPECIAL_VIEWS = {
    PictureKind.RIBS: _Exclusion("Rib view", "it is a rib view, and the model knows only whole chests"),
    PictureKind.OBLIQUE: _Exclusion("Oblique view", "it is an oblique view, which the model does not know"),
}
# The nearest to the detector comes first.
_LINEAGE = [PictureKind.ORIGINAL, PictureKind.DERIVED, PictureKind.REPROCESSED, PictureKind.CAPTURE]


class StudyFilm(NamedTuple):
    key: str  # what the caller and the reader's choices call it, such as its hash
    header: Header
    analysis: FilmAnalysis


@dataclass(frozen=True)
class FilmChoices:
    """What a reader has said about single films, by key."""

    views: Mapping[str, View] = field(default_factory=dict)
    overruled: Collection[str] = frozenset()  # to be read, although Hilum would not
    left_out: Collection[str] = frozenset()


@dataclass(frozen=True)
class FilmUse:
    key: str
    view: View | None  # None for a film that cannot or must not be read
    refusal: str  # why it is not read
    label: str  # the kind of picture, where that is why Hilum would not read it
    overruled: str  # the refusal that the reader set aside
    can_overrule: bool
    left_out: bool
    chest: bool | None
    caution: str

    @property
    def is_read(self) -> bool:
        return not self.refusal

    @property
    def is_lost(self) -> bool:
        """Whether the result lacks a view that it should have had."""
        return bool(self.refusal) and not self.label and not self.left_out


@dataclass(frozen=True)
class StudySigns:
    films: list[FilmUse]  # in the order given
    signs: Values  # empty without a frontal that the model can read
    by_frontal: dict[str, Outcome]  # where several frontals are read: the result with each as the only one

    @property
    def is_doubtful(self) -> bool:
        """Whether a quiet result is no reason to call the study likely normal."""
        return any(film.is_lost or (film.is_read and film.caution) for film in self.films)


def _taken_apart(first: Header, second: Header) -> bool:
    return bool(first.acquired and second.acquired) and first.acquired != second.acquired


def _stems_from(film: StudyFilm, other: StudyFilm) -> bool:
    """Many devices call every film DERIVED, so that word alone never keeps a film from being read."""
    header, source = film.header, other.header
    if header.kind is PictureKind.ORIGINAL or source.kind not in _LINEAGE or other.analysis.refusal:
        return False
    steps = _LINEAGE.index(header.kind) - _LINEAGE.index(source.kind)
    if header.source_uid and header.source_uid == source.instance_uid != header.instance_uid:
        return steps > 0 or source.source_uid != header.instance_uid
    if steps <= 0 or film.analysis.view not in (None, other.analysis.view):
        return False
    return header.kind is not PictureKind.DERIVED or not _taken_apart(header, source)


def _supersedes(later: StudyFilm, film: StudyFilm) -> bool:
    """Some anonymisers give a frontal and its lateral one UID."""
    same_uid = bool(film.header.instance_uid) and film.header.instance_uid == later.header.instance_uid
    return same_uid and not later.analysis.refusal and film.analysis.view in (None, later.analysis.view)


def _exclusion(films: Sequence[StudyFilm], place: int) -> _Exclusion | None:
    film = films[place]
    if film.header.kind in _SPECIAL_VIEWS:
        return _SPECIAL_VIEWS[film.header.kind]
    if any(_supersedes(later, film) for later in films[place + 1 :]):
        return _SUPERSEDED
    if any(_stems_from(film, other) for other in films if other is not film):
        return _CAPTURE if film.header.kind is PictureKind.CAPTURE else _DERIVED
    return None


def header_cautions(header: Header) -> list[str]:
    """What to beware of in a film, whatever the model makes of it."""
    cautions = []
    if header.decubitus:
        cautions.append(_DECUBITUS)
    if header.shutter is Shutter.OVER_ANATOMY:
        cautions.append(_SHUTTERED)
    return cautions


def _use(film: StudyFilm, exclusion: _Exclusion | None, choices: FilmChoices) -> tuple[FilmUse, FilmAnalysis]:
    """Also gives the analysis as the model is to take it."""
    found = replace(film.analysis, refusal=exclusion.reason) if exclusion else film.analysis
    overruled = film.key in choices.overruled and found.can_overrule
    taken = found.overruled() if overruled else found
    left_out = film.key in choices.left_out and not taken.refusal
    if left_out:
        taken = replace(taken, refusal=LEFT_OUT)
    use = FilmUse(
        key=film.key,
        view=choices.views.get(film.key, taken.view) if taken.view else None,
        refusal=taken.refusal,
        label=exclusion.label if exclusion else "",
        overruled=found.refusal if overruled and not left_out else "",
        can_overrule=taken.can_overrule and not left_out,
        left_out=left_out,
        chest=taken.chest,
        caution=" ".join([*header_cautions(film.header), taken.caution]).strip(),
    )
    return use, taken


def _refuse_a_child(films: Sequence[StudyFilm]) -> Sequence[StudyFilm]:
    """A birth date that the PACS corrected is in the header, and not in the file that was analysed."""
    if all(film.header.age_years is None or film.header.age_years >= ADULT_AGE for film in films):
        return films
    return [
        film._replace(analysis=FilmAnalysis(A_CHILD, chest=film.analysis.chest)) if film.analysis.seen else film
        for film in films
    ]


def _by_frontal(model: Model, uses: Sequence[FilmUse], analyses: Sequence[FilmAnalysis]) -> dict[str, Outcome]:
    frontals = [use for use in uses if use.view is View.FRONTAL]
    if len(frontals) < 2:
        return {}
    outcomes = {}
    for frontal in frontals:
        views = [use.view if use is frontal or use not in frontals else None for use in uses]
        outcomes[frontal.key] = infer(model, fused_values(model, analyses, views), {})
    return outcomes


def _disagreement(model: Model, key: str, by_frontal: Mapping[str, Outcome]) -> str:
    """What this frontal is flagged for, and another is not."""
    if key not in by_frontal:
        return ""
    disputed = [
        diagnosis.name
        for diagnosis in model.catalogue.diagnoses
        if diagnosis.id in by_frontal[key].flags and any(diagnosis.id not in each.flags for each in by_frontal.values())
    ]
    if not disputed:
        return ""
    return f"The frontal films disagree. This one is flagged, and another is not, for: {'; '.join(disputed)}."


def study_signs(model: Model, films: Sequence[StudyFilm], choices: FilmChoices | None = None) -> StudySigns:
    """Decide which of a study's films are read, and give the model's signs from those.

    `films` are in the order of their arrival, which decides between two that share a UID.
    """
    choices = choices or FilmChoices()
    if model.catalogue.domain == "chest":
        films = _refuse_a_child(films)
    decided = [_use(film, _exclusion(films, place), choices) for place, film in enumerate(films)]
    uses, analyses = [use for use, _ in decided], [analysis for _, analysis in decided]
    signs = fused_values(model, analyses, [use.view for use in uses])
    if not signs:
        return StudySigns([replace(use, refusal=use.refusal or LATERAL_ALONE) for use in uses], {}, {})
    by_frontal = _by_frontal(model, uses, analyses)
    uses = [replace(use, caution=f"{use.caution} {_disagreement(model, use.key, by_frontal)}".strip()) for use in uses]
    return StudySigns(uses, signs, by_frontal)
