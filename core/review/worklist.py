"""Bring studies in, pair and remove them, and rank them by urgency in the background."""

import shutil
import threading
from collections.abc import Iterable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from typing import NamedTuple

from core.audit.events import Action, Entry
from core.audit.store import AuditLog
from core.errors import HilumError
from core.folders import replacing
from core.imaging.files import File, Problem
from core.imaging.limits import MAX_STUDY_IMAGES
from core.imaging.radiograph import Header
from core.imaging.studies import Film, differ, group_files, load_study, patient_of, same_picture, study_digest
from core.inference.films import LATERAL_ALONE, study_concepts
from core.model.model import Model
from core.review.shelf import Shelf, StoredFilm, StoredStudy


class Triage(NamedTuple):
    refusals: tuple[Problem, ...]
    urgency: float | None  # None for a study that the model refused
    leading: str = ""  # the most urgent raised diagnosis


@dataclass
class Intake:
    studies: list[StoredStudy] = field(default_factory=list)
    problems: list[Problem] = field(default_factory=list)

    @property
    def mixes_patients(self) -> bool:
        return differ([patient_of(study.header) for study in self.studies])


class Worklist:
    def __init__(self, model: Model, log: AuditLog, shelf: Shelf, hide_identifiers: bool = False) -> None:
        self.model, self.log, self.shelf, self._hide_identifiers = model, log, shelf, hide_identifiers
        self._changing = threading.Lock()
        self._background = ThreadPoolExecutor(1, "triage")
        self._triage: dict[tuple[str, int], Future[Triage]] = {}

    def close(self) -> None:
        self._background.shutdown(cancel_futures=True)

    def add(self, reader: str, found: Iterable[File | Problem]) -> Intake:
        groups, problems = group_files(found)
        intake = Intake(problems=problems)
        for files in groups:
            loaded = load_study(files)
            intake.problems += loaded.problems
            if loaded.films:
                with self._changing:
                    self._store(reader, loaded.films, intake)
        for problem in intake.problems:
            if not problem.skipped:
                self.log.append(Entry(reader, Action.REFUSE, detail={"reason": problem.reason}))
        return intake

    def _store(self, reader: str, films: Sequence[Film], intake: Intake) -> None:
        header = films[0].radiograph.header
        study_id = self.log.pseudonym("S", header.study_uid or study_digest(film.sha256 for film in films))
        study = self.shelf.find(study_id) or StoredStudy(id=study_id, added=datetime.now(UTC).isoformat(), films=())
        new: list[Film] = []
        for film in films:
            if film.sha256 in study.hashes or any(
                same_picture(film.radiograph, self.shelf.radiograph(study, h)) for h in study.hashes
            ):
                intake.problems.append(Problem(film.file.name, "it is already on the worklist", skipped=True))
            elif differ(
                [patient_of(self.shelf.radiograph(study, h).header) for h in study.hashes]
                + [patient_of(film.radiograph.header)]
            ):
                intake.problems.append(
                    Problem(film.file.name, "it shares its StudyInstanceUID with a loaded study of a different patient")
                )
            elif study.films and len(study.films) + len(new) >= 2 * MAX_STUDY_IMAGES:
                intake.problems.append(
                    Problem(film.file.name, f"its study has more than the limit of {MAX_STUDY_IMAGES} images")
                )
            else:
                new.append(film)
        if new:
            added = tuple(
                self._describe(film, f"Case {study_id[2:6]}, image {len(study.films) + number}")
                for number, film in enumerate(new, 1)
            )
            known, study = bool(study.films), study.model_copy(update={"films": study.films + added})
            try:
                self.shelf.copy_in(study_id, new)
                detail = {"images": [film.sha256 for film in new]}
                self.log.append(
                    Entry(reader, Action.IMPORT, study_id, detail=detail, private=_identifiers(study.header))
                )
                self.shelf.publish(study)
            except BaseException:
                if not known:
                    self.shelf.remove(study_id)
                raise
        if new or not differ([patient_of(self.shelf.radiograph(study, study.hashes[0]).header), patient_of(header)]):
            intake.studies.append(study)

    def _describe(self, film: Film, stand_in_name: str) -> StoredFilm:
        header, name = film.radiograph.header, film.file.name
        if self._hide_identifiers:
            hidden = dict.fromkeys(
                ["patient_name", "patient_id", "birth_date", "study_date", "study_time", "study_id", "accession"], ""
            )
            header, name = replace(header, **hidden), stand_in_name  # type: ignore[arg-type]
        return StoredFilm(sha256=film.sha256, name=name, header=header, notes=film.radiograph.notes)

    def pair(self, reader: str, study_id: str, other_id: str) -> StoredStudy:
        """Join two loose pictures, which only a reader can know to be of one chest."""
        with self._changing:
            study, other = self.shelf.get(study_id), self.shelf.get(other_id)
            films = study.films + tuple(film for film in other.films if film.sha256 not in study.hashes)
            if (
                study_id == other_id
                or not (study.loose and other.loose)
                or differ([patient_of(film.header) for film in films])
            ):
                raise HilumError("Only loose pictures can be paired, never files of different studies or patients.")
            if len(films) > MAX_STUDY_IMAGES:
                raise HilumError(f"A study can have {MAX_STUDY_IMAGES} images at most.")
            if self.log.readings_with([Action.SIGN], [study_id, other_id]):
                raise HilumError("One of these has a signed reading, so it can no longer be paired.")
            for sha256 in other.hashes:
                with (
                    self.shelf.path(other_id, sha256).open("rb") as source,
                    replacing(self.shelf.path(study_id, sha256)) as copy,
                ):
                    shutil.copyfileobj(source, copy)
            self.log.append(Entry(reader, Action.PAIR, study_id, detail={"absorbed": other_id, "images": other.hashes}))
            self.shelf.publish(study := study.model_copy(update={"films": films}))
            self.shelf.remove(other_id)
            return study

    def remove(self, reader: str, study_id: str) -> None:
        with self._changing:
            study = self.shelf.get(study_id)
            self.log.append(Entry(reader, Action.REMOVE, study_id, detail={"images": study.hashes}))
            self.shelf.remove(study_id)
            self._triage.pop((study_id, len(study.films)), None)

    def triage(self, study: StoredStudy) -> Triage | None:
        """None until the background worker has got to the study."""
        key = (study.id, len(study.films))
        if key not in self._triage:
            self._triage[key] = self._background.submit(self.assess, study)
        future = self._triage[key]
        if future.done() and (error := future.exception()):
            return Triage((Problem(study.films[0].name, str(error)),), None)
        return future.result() if future.done() else None

    def assess(self, study: StoredStudy) -> Triage:
        analyses = self.shelf.analyses(self.model, study)
        concepts = study_concepts(self.model, analyses, [analysis.view for analysis in analyses])
        refusals = tuple(
            Problem(film.name, analysis.refusal or LATERAL_ALONE)
            for film, analysis in zip(study.films, analyses, strict=True)
            if analysis.refusal or concepts is None
        )
        if concepts is None:
            return Triage(refusals, None)
        skills = self.model.description.validation.diagnoses
        weighed = [
            (diagnosis.urgency * probability, diagnosis.name)
            for diagnosis, probability in zip(
                self.model.catalogue.diagnoses, self.model.diagnose(concepts).tolist(), strict=True
            )
            if skills[diagnosis.id].raised(probability)
        ]
        return Triage(refusals, *max(weighed, default=(0.0, "")))


def _identifiers(header: Header) -> dict[str, str]:
    """Enough to trace a study after its images are gone. Never the name, also where it doubles as the id."""
    found = {"patient_id": header.patient_id, "accession": header.accession, "study_uid": header.study_uid}
    return {key: value for key, value in found.items() if value and value != header.patient_name}
