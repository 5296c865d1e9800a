"""Fetch what the PACS has received while Hilum could not be reached.

DICOM has no query by the time of arrival. So the PACS's studies are listed by their date, and compared with the
last such list.
"""

import math
import time
from datetime import date, timedelta

import sqlalchemy as sa

from core.imaging.header import names_another_part
from core.imaging.patient_details import DETAILS
from core.pacs.arrivals import AUTOMATIC, Errand, Purpose
from core.pacs.jobs import want
from core.pacs.peer import PacsError, Unreachable, is_of_one_request
from core.pacs.remote import Remote, RemoteStudy
from core.reading.room import ReadingRoom
from core.store.pacs_tables import catch_ups, listed_studies, pacs_checks
from core.studies.changes import studies_under
from core.studies.intake import put_on_worklist

MOST_STUDIES = 20_000
_PASS_SECONDS, _RETRY_SECONDS = 300, 30


class CatchUp:
    def __init__(self, room: ReadingRoom, remote: Remote, days: float) -> None:
        """`days` is how long before its arrival a study may be dated. It may be infinite."""
        self._room, self._remote, self._days = room, remote, days
        self._this = catch_ups.c.peer == remote.name
        self._due, self._failure = -math.inf, ""

    def work(self) -> bool:
        """A pass at the start, and then every few minutes, since the network can fail while Hilum runs."""
        if time.monotonic() >= self._due:
            self._due = time.monotonic() + _PASS_SECONDS
            try:
                self.run()
                self._failure = ""
            except Unreachable as error:
                self._due, self._failure = time.monotonic() + _RETRY_SECONDS, str(error)
        return False

    def run(self) -> None:
        """Dates that no pass has covered before are only noted, so that the archive's past never becomes work."""
        database, today = self._room.database, date.today()
        covered = next(iter(database.fetch(sa.select(catch_ups).where(self._this))), None)
        last_day = min(date.fromisoformat(covered.last_day), today) if covered else today
        first_day = "" if math.isinf(self._days) else (last_day - timedelta(days=self._days)).isoformat()
        errand = Errand(AUTOMATIC, Purpose.CATCH_UP, logged_failure=self._failure)
        dates = {"StudyDate": f"{first_day.replace('-', '')}-"} if first_day else {}
        found = self._remote.studies(errand, dates, most=MOST_STUDIES)
        states = self._known_states()
        unseen = []
        for study in {each.header.study_uid: each for each in found.studies}.values():
            if states.get(self._source(study)) == self._state(study):
                continue
            is_new = self._source(study) not in states and bool(
                covered and study.header.study_date >= covered.first_day
            )
            if is_new:
                self._fetch(errand, study)
            else:
                unseen.append(study)
        with database.writing() as connection:
            for study in unseen:
                self._note(connection, study)
            connection.execute(catch_ups.delete().where(self._this))
            row = {"peer": self._remote.name, "first_day": first_day, "last_day": today.isoformat()}
            connection.execute(catch_ups.insert(), row)
        if found.cut_short:
            raise PacsError("The PACS did not list all of its studies. Give --catch-up fewer days.")

    def _known_states(self) -> dict[str, str]:
        return {row.source: row.state for row in self._room.database.fetch(sa.select(listed_studies))}

    def _source(self, study: RemoteStudy) -> str:
        return self._room.log.pseudonym("S", study.header.study_uid)

    def _state(self, study: RemoteStudy) -> str:
        details = (getattr(study.header, field) for field in DETAILS)
        return self._room.log.pseudonym("L", study.objects, *details)

    def _fetch(self, errand: Errand, study: RemoteStudy) -> None:
        """If that fails, the study is not noted, and the next pass tries again."""
        source, failed = self._source(study), False
        with self._room.database.reading() as connection:
            held = studies_under(connection, source)
        if not held and not names_another_part(study.description):
            try:
                contents = self._remote.contents(errand, study.header.study_uid)
                tally = self._remote.retrieve(errand, [*contents.notes, *(film.instance for film in contents.films)])
                failed = bool(tally.errors) and not tally.study
            except PacsError as error:
                if not is_of_one_request(error):
                    raise
                failed = True
        with self._room.database.writing() as connection:
            for own in held:  # it was fetched as a prior before this pass saw it
                put_on_worklist(connection, own.id)
            if not failed:
                self._note(connection, study)

    def _note(self, connection: sa.Connection, study: RemoteStudy) -> None:
        """Hilum's own copy, if it has one, is compared with the PACS's."""
        source = self._source(study)
        connection.execute(listed_studies.delete().where(listed_studies.c.source == source))
        connection.execute(listed_studies.insert(), {"source": source, "state": self._state(study)})
        for own in studies_under(connection, source):
            want(connection, pacs_checks, own.id)
