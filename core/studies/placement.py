"""Decide what each arriving file is to the study that it joins: a new film, one that it has, or none of its own."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from enum import Enum, auto
from typing import NamedTuple

from core.errors import Damaged
from core.imaging.files import Problem
from core.imaging.identity import identity_conflict
from core.imaging.limits import MAX_STUDY_IMAGES
from core.imaging.radiograph import Header, Radiograph, RefusalCode
from core.imaging.studies import Film, same_picture
from core.studies.archive import Archive
from core.studies.passed_over import PassedOver, Passing
from core.studies.study import StoredFilm, StoredStudy


class Origin(Enum):
    """Only the PACS can correct a study. Files may come from anywhere, and anonymisers reuse UIDs."""

    FILES = auto()
    PUSHED = auto()
    FETCHED = auto()  # some archives correct their index, and give back the file as it was


class Resend(NamedTuple):
    sha256: str  # of the study's own copy
    header: Header  # as it came now


@dataclass
class Placement:
    study: StoredStudy
    new: list[Film] = field(default_factory=list)
    repairs: list[Film] = field(default_factory=list)
    resent: list[Resend] = field(default_factory=list)
    corrections: list[Header] = field(default_factory=list)  # of arrivals that are surely this study's exposures
    missing: dict[str, str] = field(default_factory=dict)  # why each SOPInstanceUID was refused
    problems: list[Problem] = field(default_factory=list)
    recognised: bool = False  # a file was the study's already


class Placer:
    def __init__(self, archive: Archive, study: StoredStudy, origin: Origin, anonymous: bool) -> None:
        self._archive, self._study, self._origin = archive, study, origin
        self._placement = Placement(study)
        self._decoded: dict[str, Radiograph] = {}
        for sha256 in study.stored_hashes:
            with suppress(Damaged):
                self._decoded[sha256] = archive.radiograph(sha256, fetch=False)
        self._headers = [film.header for film in study.films]
        if anonymous:  # a demo's stored headers are blanked
            self._headers = [radiograph.header for radiograph in self._decoded.values()]
        # As within one upload, films that the model will refuse do not crowd out the others.
        self._objections = [each in self._decoded and bool(self._decoded[each].objection) for each in study.hashes]

    def place(self, arrivals: Sequence[Film]) -> Placement:
        for film in arrivals:
            if problem := self._place(film):
                self._placement.problems.append(problem)
        return self._placement

    def _place(self, film: Film) -> Problem | None:
        placement, header, name = self._placement, film.radiograph.header, film.file.name
        twin = self._twin(film)
        vouched = self._origin is not Origin.FILES and (twin or self._has_exposure(film))
        if vouched and not (self._origin is Origin.FETCHED and self._had_details(header)):
            placement.corrections.append(header)
        own = any(film.sha256 == stored.sha256 for stored in self._study.films)
        if not (own or vouched or self._had_details(header)) and (tag := identity_conflict([*self._headers, header])):
            reason = f"it shares its StudyInstanceUID with a loaded study of a different patient or visit ({tag})"
            placement.missing[header.instance_uid] = f"its {tag} differs from the study's"
            return Problem(name, reason, code=RefusalCode.DIFFERENT_PATIENT)
        if twin:
            return self._recognise(film, twin)
        if rejection := self._rejection(header):
            return Problem(name, rejection, True, RefusalCode.REJECTED)
        if self._objections.count(bool(film.radiograph.objection)) >= MAX_STUDY_IMAGES:
            reason = f"its study has more than the limit of {MAX_STUDY_IMAGES} images"
            placement.missing[header.instance_uid] = reason
            return Problem(name, reason, code=RefusalCode.OVER_LIMIT)
        placement.new.append(film)
        self._objections.append(bool(film.radiograph.objection))
        return None

    def _recognise(self, film: Film, twin: StoredFilm) -> Problem:
        placement, name = self._placement, film.file.name
        placement.recognised = True
        if self._origin is not Origin.FILES:
            placement.resent.append(Resend(twin.sha256, film.radiograph.header))
        if twin.sha256 not in self._decoded:
            placement.repairs.append(film)
            return Problem(name, "it is already on the worklist, and has repaired the stored copy", True)
        return Problem(name, "it is already on the worklist", True, RefusalCode.DUPLICATE)

    def _twin(self, film: Film) -> StoredFilm | None:
        """The study's own copy of this picture."""
        if film.sha256 in self._study.stored_hashes:
            return self._study.film(film.sha256)
        same = (sha256 for sha256, known in self._decoded.items() if same_picture(film.radiograph, known))
        return next(map(self._study.film, same), None)

    def _has_exposure(self, film: Film) -> bool:
        """Under another window, say, or in a file that was left to the PACS."""
        return any(stored.fingerprint == film.fingerprint for stored in self._study.films)

    def _had_details(self, header: Header) -> bool:
        """A modality goes on sending under the details that the PACS has corrected."""
        corrections = self._study.record.corrections
        return any(not identity_conflict([*each.before.values(), header]) for each in corrections)

    def _rejection(self, header: Header) -> str:
        with self._archive.database.reading() as connection:
            passed = PassedOver(connection, self._archive.log, header.study_uid).get(header.instance_uid)
        return passed.cause if passed and passed.kind is Passing.REJECTED else ""
