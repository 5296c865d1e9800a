"""Search the PACS, fetch a study, and fetch its priors."""

import re
from dataclasses import replace
from datetime import date
from typing import Annotated

import sqlalchemy as sa
from pydantic import Field

from core.documents import Document
from core.errors import HilumError
from core.imaging.header import names_another_part
from core.imaging.identity import identity_conflict
from core.imaging.radiograph import Header
from core.pacs.arrivals import Errand, Purpose, add_once
from core.pacs.jobs import Jobs, State, fresh_job
from core.pacs.peer import PacsError
from core.pacs.remote import Matches, Remote, RemoteFilm, RemoteStudy
from core.reading.room import ReadingRoom
from core.store.database import Row
from core.store.pacs_tables import prior_searches
from core.store.schema import studies
from core.studies.intake import put_on_worklist
from core.studies.patients import same_patient
from core.studies.priors import is_earlier
from core.studies.study import StoredStudy, load_studies
from core.studies.triage import TriageResult, assess

AUTOMATIC = "hilum:pacs"  # no account can have this name
_MOST_TRIED = 5  # earlier studies that turn out not to be chests
Term = Annotated[str, Field(max_length=64)]


class Search(Document):
    name: Term = ""
    patient_id: Term = ""
    accession: Term = ""
    since: date | None = None
    until: date | None = None

    def filters(self) -> dict[str, str]:
        if re.search(r"[\\\x00-\x1f\ud800-\udfff]", self.name + self.patient_id + self.accession):
            raise HilumError("A search cannot hold a backslash or a control character.")
        if self.since and self.until and self.since > self.until:
            raise HilumError("The first date is after the last.")
        first, last = (day.isoformat().replace("-", "") if day else "" for day in (self.since, self.until))
        found = {
            "PatientName": "".join(f"{word}*" for word in re.findall(r"[^\s^,*]+", self.name)),
            "PatientID": self.patient_id.strip(),
            "AccessionNumber": self.accession.strip(),
            "StudyDate": first if first == last else f"{first}-{last}",
        }
        if not (filters := {key: value for key, value in found.items() if value.strip("*")}):
            raise HilumError("Give a name, a patient ID, an accession number or a date.")
        return filters


def _is_earlier_under_its_id(other: RemoteStudy, current: Header) -> bool:
    header = other.header
    return (
        header.patient_id == current.patient_id
        and header.study_uid != current.study_uid
        and is_earlier(header, current)
        and not names_another_part(other.description)
    )


def _is_theirs(listed: Header, current: Header) -> bool:
    """Not every PACS lists the issuer as the films give it. Their own headers decide later what is shown as a prior."""
    without_issuer = (replace(each, patient_id_issuer="") for each in (listed, current))
    return same_patient(*without_issuer) and not identity_conflict([listed, current])


class Fetching:
    def __init__(self, room: ReadingRoom, remote: Remote, priors: int) -> None:
        self._room, self._remote, self._priors = room, remote, priors
        self.jobs = Jobs(room.database, prior_searches)

    def search(self, reader: str, search: Search) -> Matches:
        """A PACS may match names by case, and then holds most of them in capitals."""
        errand, filters = Errand(reader, Purpose.SEARCH), search.filters()
        found, name = self._remote.studies(errand, filters), filters.get("PatientName", "")
        if found == Matches() and name != name.upper():
            return self._remote.studies(errand, filters | {"PatientName": name.upper()})
        return found

    def held(self, header: Header) -> StoredStudy | None:
        """Hilum's own copy of a study in the PACS."""
        same_uid = studies.c.source == self._room.log.pseudonym("S", header.study_uid)
        with self._room.database.reading() as connection:
            ids = connection.scalars(sa.select(studies.c.id).where(same_uid, ~studies.c.removed)).all()
            found = load_studies(connection, ids).values() if ids else ()
        return next((study for study in found if not identity_conflict([study.header, header])), None)

    def _fetch(self, errand: Errand, header: Header, films: list[RemoteFilm]) -> tuple[str, list[str]]:
        """Those that Hilum lacks. Returns the study, and why any were refused."""
        own = self.held(header)
        known = {film.header.instance_uid for film in own.held} if own else set()
        if not (lacking := [film.instance for film in films if film.instance.uid not in known]):
            return own.id if own else "", []
        tally = self._remote.retrieve(errand, lacking)
        return tally.study if tally.count else own.id if own else "", tally.refusals

    def open(self, reader: str, study_uid: str, patient_id: str) -> tuple[str, list[str]]:
        """Put a study from a search on the worklist. Returns its id, and why any of its films were refused."""
        errand = Errand(reader, Purpose.OPEN)
        if not (films := self._remote.films(errand, study_uid)):
            raise PacsError("The PACS has no radiograph in that study.")
        study_id, refusals = self._fetch(errand, Header(study_uid=study_uid, patient_id=patient_id), films)
        if not study_id:
            raise HilumError(f"No image of that study can be read: {refusals[0]}.")
        with self._room.database.writing() as connection:
            put_on_worklist(connection, study_id)
        if identity_conflict([self._room.archive.study(study_id).header, Header(patient_id=patient_id)]):
            raise HilumError(
                "The images in that study have another patient ID than the PACS lists, so it was not opened."
            )
        return study_id, refusals

    def want_priors(self, study_id: str) -> None:
        """For a reader who is waiting."""
        with self._room.database.writing() as connection:
            add_once(connection, prior_searches, study_id, fresh_job(0))
            connection.execute(prior_searches.update().where(prior_searches.c.study == study_id), fresh_job(0))

    def work(self) -> bool:
        return self.jobs.work(self._fetch_priors)

    def _fetch_priors(self, job: Row) -> None:
        current = self._room.archive.study(job.study).header
        if current.study_date and same_patient(current, current) and not re.search(r"[*?\\]", current.patient_id):
            note = self._fetch_earlier(Errand(AUTOMATIC, Purpose.PRIORS, job.study, job.note), current)
        else:
            note = "Priors were not looked for: this study lacks a date, or a real patient ID and name."
        with self._room.database.writing() as connection:
            self.jobs.settle(connection, job, State.DONE, note)

    def _fetch_earlier(self, errand: Errand, current: Header) -> str:
        """Returns what the reader should know."""
        listed = self._remote.studies(errand, {"PatientID": current.patient_id}).studies
        earlier = [study.header for study in listed if _is_earlier_under_its_id(study, current)]
        theirs = [header for header in earlier if _is_theirs(header, current)]
        found = tried = 0
        for header in theirs:
            if found == self._priors or tried == self._priors + _MOST_TRIED:
                break
            films = self._remote.films(errand, header.study_uid)
            if films := [film for film in films if not names_another_part(film.body_part)]:
                prior, _ = self._fetch(errand, header, films)
                found, tried = found + (bool(prior) and self._is_chest(prior)), tried + 1
        if len(theirs) < len(earlier):
            return "The PACS has studies under this ID with other patient details. They were not fetched."
        return "" if tried else "No earlier chest radiograph was found in the PACS."

    def _is_chest(self, study_id: str) -> bool:
        """A film without a body part in its tags can only be known by its pixels. Triage needs them read anyway."""
        room = self._room
        stored = room.database.fetch(sa.select(studies.c.triage).where(studies.c.id == study_id))
        if stored and stored[0].triage:
            return TriageResult.model_validate(stored[0].triage).urgency is not None
        return assess(room.archive, room.model, room.archive.study(study_id)).urgency is not None
