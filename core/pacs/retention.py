"""Drop the images of old studies that the PACS holds, and fetch them again when they are wanted."""

import threading
from contextlib import suppress
from datetime import UTC, datetime, timedelta

import sqlalchemy as sa

from core.audit.details import Action, Images
from core.audit.events import Entry
from core.errors import Damaged, Gone
from core.imaging.files import File
from core.imaging.radiograph import Refusal, Shutter
from core.pacs.arrivals import AUTOMATIC, Errand, Purpose
from core.pacs.peer import Instance, PacsError
from core.pacs.remote import Remote
from core.store.database import Query
from core.store.pacs_tables import dropped_films, received_studies
from core.store.schema import events, readings, studies
from core.studies.archive import Archive
from core.studies.dropped import film_file
from core.studies.study import StoredFilm, StoredStudy

_LAST_EVENT = sa.select(sa.func.max(events.c.seq)).where(events.c.study == studies.c.id).correlate(studies)


def instance_of(film: StoredFilm) -> Instance:
    return Instance(film.header.study_uid, film.header.series_uid, film.header.instance_uid)


class Retention:
    def __init__(self, archive: Archive, remote: Remote) -> None:
        self._archive, self._remote = archive, remote
        self._recalling = [threading.Lock() for _ in range(16)]  # a study's films are asked for together

    def _is_here(self, film: StoredFilm) -> bool:
        try:
            return bool(film_file(self._archive.database, self._archive.files, film.sha256, None))
        except Damaged:
            return False

    def recall(self, study_id: str) -> None:
        with self._recalling[hash(study_id) % len(self._recalling)]:
            if not (absent := [film for film in self._archive.study(study_id).held if not self._is_here(film)]):
                return
            try:
                tally = self._remote.retrieve(
                    Errand(AUTOMATIC, Purpose.RECALL, study_id), list(map(instance_of, absent))
                )
                if tally.errors:
                    raise tally.errors[0]
                if tally.refusals:
                    raise PacsError(f"The PACS's copy is refused: {tally.refusals[0]}.")
            except PacsError as error:
                raise Damaged(
                    f"The images of this study were left to the PACS, and did not come back. {error}"
                ) from error

    def _idle(self, before: datetime) -> Query:
        """Signed studies and fetched priors that nobody has touched since then, or is in the middle of reading."""
        last = events.alias()
        unfinished = sa.exists().where(
            readings.c.study == studies.c.id, readings.c.current, readings.c.has_work, ~readings.c.signed
        )
        return (
            sa.select(studies.c.id, last.c.seq)
            .select_from(studies)
            .join(received_studies)
            .join(last, last.c.seq == _LAST_EVENT.scalar_subquery())
            .where(studies.c.settled | studies.c.prior_only, ~studies.c.removed, ~unfinished)
            .where(last.c.seq != received_studies.c.dropped_at, last.c.time < f"{before:%Y-%m-%dT%H:%M:%S.%fZ}")
        )

    def drop_idle(self, keep_days: float) -> int:
        """Returns how many studies were dropped."""
        before, dropped = datetime.now(UTC) - timedelta(days=keep_days), 0
        for row in self._archive.database.fetch(self._idle(before)):
            with suppress(Gone, Damaged, Refusal):  # it stays as it is
                dropped += self._drop(self._archive.study(row.id), row.seq)
        return dropped

    def _drop(self, study: StoredStudy, last_used: int) -> bool:
        archive, this = self._archive, studies.c.id == study.id
        # The PACS cannot give back a film that it has withdrawn, or one whose shutter was lifted here.
        here = [film for film in study.held if self._is_here(film) and film.header.shutter is not Shutter.LIFTED]
        # The query's event also puts off the next look at a study that the PACS lacks.
        if here and not self._remote.holds(Errand(AUTOMATIC, Purpose.DROP, study.id), list(map(instance_of, here))):
            return False
        paths = {film.sha256: film_file(archive.database, archive.files, film.sha256, None) for film in here}
        digests = {sha256: File(sha256, path).pixel_digest() for sha256, path in paths.items()}
        with archive.database.writing() as connection:
            used = sa.exists().where(events.c.study == study.id, events.c.seq > last_used, events.c.reader != AUTOMATIC)
            if connection.scalar(sa.select(used)) or not connection.scalar(sa.select(sa.exists().where(this))):
                return False
            for sha256, pixels in digests.items():
                connection.execute(dropped_films.delete().where(dropped_films.c.sha256 == sha256))
                connection.execute(
                    dropped_films.insert(), {"study": study.id, "sha256": sha256, "pixels": pixels, "copy": ""}
                )
            if here:
                archive.log.append_in(
                    connection, Entry(AUTOMATIC, Action.DROP, study.id, detail=Images(images=list(digests)))
                )
        # Only after the commit. If this is cut short, the study is found idle again.
        with archive.database.writing() as connection:
            for sha256 in digests:
                for path in archive.files.path(sha256).parent.glob(f"{sha256}*"):
                    path.unlink(missing_ok=True)
            seq = sa.select(sa.func.max(events.c.seq)).where(events.c.study == study.id).scalar_subquery()
            connection.execute(
                received_studies.update().where(received_studies.c.study == study.id).values(dropped_at=seq)
            )
        return bool(here)
