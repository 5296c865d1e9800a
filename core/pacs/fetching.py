"""Search the PACS, fetch a study, and fetch its priors."""

import re
from collections.abc import Iterator
from datetime import date
from typing import Annotated

import sqlalchemy as sa
from pydantic import Field

from core.documents import Document
from core.errors import HilumError
from core.imaging.header import names_another_part
from core.imaging.identity import identity_conflict
from core.imaging.radiograph import Header
from core.pacs.arrivals import AUTOMATIC, Errand, Purpose
from core.pacs.jobs import Jobs, State, want
from core.pacs.peer import Instance, PacsError, Returning, is_of_one_request
from core.pacs.reconciling import Reconciler
from core.pacs.remote import Matches, Remote, RemoteStudy, Tally
from core.reading.room import ReadingRoom
from core.store.database import Row
from core.store.pacs_tables import prior_searches
from core.store.schema import studies
from core.studies.changes import studies_under
from core.studies.intake import put_on_worklist
from core.studies.patients import same_patient
from core.studies.priors import is_earlier
from core.studies.study import StoredStudy
from core.studies.triage import TriageResult, assess

NONE_FOUND = "No earlier chest radiograph was found in the PACS."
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


class Fetching:
    def __init__(self, room: ReadingRoom, remote: Remote, reconciler: Reconciler, priors: int) -> None:
        self._room, self._remote, self._reconciler, self._priors = room, remote, reconciler, priors
        self.jobs = Jobs(room.database, prior_searches)

    def search(self, reader: str, search: Search) -> Matches:
        errand, filters, found = Errand(reader, Purpose.SEARCH), search.filters(), Matches()
        for name, fuzzy in self._spellings(filters.get("PatientName", "")):
            found = self._remote.studies(errand, filters | ({"PatientName": name} if name else {}), fuzzy=fuzzy)
            if found.studies or found.others:
                break
        return found

    def _spellings(self, pattern: str) -> Iterator[tuple[str, bool]]:
        """The ways to ask for a name, each with whether it is to be matched fuzzily.

        A PACS may match names by case, and then holds most of them in capitals. A DICOMweb store may know no wildcards.
        """
        for name in dict.fromkeys([pattern, pattern.upper()]):
            yield name, False
        if pattern and isinstance(self._remote.peer, Returning):
            words = pattern.split("*")[:-1]
            yield "^".join(words), False
            yield " ".join(words), True

    def _own_copy(self, study_uid: str) -> StoredStudy | None:
        with self._room.database.reading() as connection:
            found = studies_under(connection, self._room.log.pseudonym("S", study_uid))
        return next((study for study in found if not study.removed), None)

    def _fetch(self, errand: Errand, study_uid: str, instances: list[Instance]) -> Tally:
        """Those that Hilum lacks. The tally names the study if Hilum now has any of them."""
        own = self._own_copy(study_uid)
        known = {film.header.instance_uid for film in own.films} if own else set()
        tally = self._remote.retrieve(errand, [instance for instance in instances if instance.uid not in known])
        if not tally.count:
            tally.study = own.id if own and any(instance.uid in known for instance in instances) else ""
        if tally.errors and not tally.study:
            raise tally.errors[0]
        return tally

    def open(self, reader: str, study_uid: str, patient_id: str) -> tuple[str, list[str]]:
        """Put a study from a search on the worklist. Returns its id, and why any of its films are not in it."""
        errand = Errand(reader, Purpose.OPEN)
        if own := self._own_copy(study_uid):  # the search may have listed it under corrected details
            self._reconciler.reconcile(errand._replace(study=own.id))
        contents = self._remote.contents(errand, study_uid)
        if not contents.films:
            raise PacsError("The PACS has no radiograph in that study.")
        self._remote.retrieve(errand, contents.notes)
        tally = self._fetch(errand, study_uid, [film.instance for film in contents.films])
        if not tally.study:
            cause = next(iter(tally.refusals), "each has been rejected")
            raise HilumError(f"No image of that study can be read: {cause}.")
        with self._room.database.writing() as connection:
            put_on_worklist(connection, tally.study)
        listed = Header(patient_id=patient_id)
        study = self._room.archive.study(tally.study)
        if identity_conflict([study.header, listed]):  # some archives correct their index alone
            study = self._reconciler.reconcile(errand._replace(study=study.id))
        if identity_conflict([study.header, listed]):
            raise HilumError("That study has another patient ID than the search listed, so it was not opened.")
        return tally.study, tally.refusals

    def want_priors(self, study_id: str) -> None:
        """For a reader who is waiting."""
        with self._room.database.writing() as connection:
            want(connection, prior_searches, study_id, due=0)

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
        # A reply may lack a birth date or garble a name. The films' own headers decide what is shown as a prior.
        theirs = [header for header in earlier if not identity_conflict([header, current])]
        found = tried = 0
        errors: list[PacsError] = []
        for header in theirs:
            if found == self._priors or tried == self._priors + _MOST_TRIED:
                break
            try:
                prior = self._fetch_prior(errand, header.study_uid, errors)
            except PacsError as error:
                if not is_of_one_request(error):
                    raise
                errors.append(error)
                tried += 1
                continue
            if prior:
                tried += 1
                found += same_patient(self._room.archive.study(prior).header, current) and self._is_chest(prior)
        if errors and not found:
            raise errors[0]
        if errors:
            return f"Some earlier films were not fetched. {errors[0]}"
        if len(theirs) < len(earlier):
            return "The PACS has studies under this ID with other patient details. They were not fetched."
        return "" if found else NONE_FOUND

    def _fetch_prior(self, errand: Errand, study_uid: str, errors: list[PacsError]) -> str:
        """Returns the study, unless it has no film that may be a chest."""
        contents = self._remote.contents(errand, study_uid)
        if not (films := [film.instance for film in contents.films if not names_another_part(film.body_part)]):
            return ""
        self._remote.retrieve(errand, contents.notes)
        tally = self._fetch(errand, study_uid, films)
        errors += tally.errors
        return tally.study

    def _is_chest(self, study_id: str) -> bool:
        """A film without a body part in its tags can only be known by its pixels. Triage needs them read anyway."""
        room = self._room
        stored = room.database.fetch(sa.select(studies.c.triage).where(studies.c.id == study_id))
        if stored and stored[0].triage:
            return TriageResult.model_validate(stored[0].triage).urgency is not None
        return assess(room.archive, room.model, room.archive.study(study_id)).urgency is not None
