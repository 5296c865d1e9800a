"""Group files into studies, and decode one study at a time."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from core.imaging.files import File, Problem
from core.imaging.header import RADIOGRAPH_MODALITIES
from core.imaging.identity import identity_conflict
from core.imaging.limits import MAX_STUDY_IMAGES
from core.imaging.radiograph import Header, Radiograph, Refusal, RefusalCode
from core.imaging.rejections import Rejection, RejectionNote

_Members = list[tuple[File, Header]]


@dataclass
class Film:
    file: File
    radiograph: Radiograph

    @cached_property
    def sha256(self) -> str:
        return self.file.sha256()

    @cached_property
    def fingerprint(self) -> str:
        return self.radiograph.fingerprint()


@dataclass
class Study:
    films: list[Film] = field(default_factory=list)
    problems: list[Problem] = field(default_factory=list)
    unreadable: list[tuple[File, Refusal]] = field(default_factory=list)  # the files behind some of those


def group_files(found: Iterable[File | Problem]) -> tuple[list[list[File]], list[Problem]]:
    """Group by StudyInstanceUID, from headers alone. A file without one is a study of its own."""
    studies: dict[object, list[tuple[File, Header]]] = {}
    problems: list[Problem] = []
    refused: list[tuple[File, Refusal]] = []
    for number, file in enumerate(found):
        if isinstance(file, Problem):
            problems.append(file)
            continue
        try:
            header = file.peek()
        except RejectionNote as note:
            problems.append(file.problem(note))
        except Refusal as refusal:
            # A copy, because the traceback would keep the file's whole data set in memory.
            refused.append((file, Refusal(refusal.code, refusal.cause)))
        else:
            studies.setdefault(header.study_uid or number, []).append((file, header))
    problems += [file.problem(refusal, alone=not studies) for file, refusal in refused]
    rejections = [problem.rejection for problem in problems if problem.rejection]
    groups = []
    for listed in studies.values():
        members = _without_series(_without_rejected(listed, rejections, problems), problems)
        if tag := identity_conflict(header for _, header in members):
            reason = f"it shares its StudyInstanceUID with a file of a different patient or visit: their {tag} differs"
            problems += [Problem(file.name, reason, code=RefusalCode.DIFFERENT_PATIENT) for file, _ in members]
        elif members:
            groups.append([file for file, _ in members])
    return groups, problems


def _without_rejected(members: _Members, rejections: Sequence[Rejection], problems: list[Problem]) -> _Members:
    kept = []
    for file, header in members:
        if rejection := next((each for each in rejections if header.instance_uid in each.instance_uids), None):
            problems.append(Problem(file.name, rejection.reason, skipped=True, code=RefusalCode.REJECTED))
        else:
            kept.append((file, header))
    return kept


def _without_series(members: _Members, problems: list[Problem]) -> _Members:
    """A CT series is refused as a whole. The few slices that would fit could be taken for all of it, and signed."""
    slices = [(file, header) for file, header in members if header.modality not in RADIOGRAPH_MODALITIES]
    if len(slices) <= MAX_STUDY_IMAGES:
        return members
    first, header = slices[0]
    reason = (
        f"it and {len(slices) - 1:,} more files of its study are of another modality "
        f"(Modality {header.modality[:16]}), and Hilum shows only radiographs"
    )
    problems.append(Problem(first.name, reason, code=RefusalCode.OTHER_MODALITY))
    return [(file, header) for file, header in members if header.modality in RADIOGRAPH_MODALITIES]


def load_study(files: Sequence[File]) -> Study:
    study = Study()
    for file in files:
        try:
            radiograph = file.read()
        except Refusal as refusal:
            study.problems.append(file.problem(refusal))
            study.unreadable.append((file, Refusal(refusal.code, refusal.cause)))
            continue
        twin = next((film for film in study.films if same_picture(film.radiograph, radiograph)), None)
        # Refused films are kept for viewing, but they must not crowd out the radiographs beside it.
        alike = sum(bool(film.radiograph.objection) == bool(radiograph.objection) for film in study.films)
        if twin:
            reason = f"it is a duplicate of {twin.file.name}"
            study.problems.append(Problem(file.name, reason, skipped=True, code=RefusalCode.DUPLICATE))
        elif alike >= MAX_STUDY_IMAGES:
            reason = radiograph.objection or f"its study has more than the limit of {MAX_STUDY_IMAGES} images"
            study.problems.append(Problem(file.name, reason, code=radiograph.objection_code or RefusalCode.OVER_LIMIT))
        else:
            study.films.append(Film(file, radiograph))
    return _without_raw_twins(study)


def _without_raw_twins(study: Study) -> Study:
    """Beside a film that can be read, a raw image is only worth a note."""
    if all(film.radiograph.objection for film in study.films):
        return study
    kept = Study(problems=study.problems, unreadable=study.unreadable)
    for film in study.films:
        if (code := film.radiograph.objection_code) is RefusalCode.FOR_PROCESSING:
            kept.problems.append(Problem(film.file.name, film.radiograph.objection, skipped=True, code=code))
        else:
            kept.films.append(film)
    return kept


def same_picture(first: Radiograph, second: Radiograph) -> bool:
    same_meaning = first.objection == second.objection and np.array_equal(first.curve, second.curve)
    # A copy that adds a side marker must not be dropped.
    same_marks = np.array_equal(np.asarray(first.overlay), np.asarray(second.overlay))
    return same_meaning and same_marks and np.array_equal(first.levels, second.levels)
