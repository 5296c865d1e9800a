"""Compare Hilum's record of a study with the PACS's, which owns its patient and its list of films."""

import threading
import time
from collections.abc import Iterable
from contextlib import suppress

import sqlalchemy as sa

from core.errors import Gone, HilumError, Unavailable
from core.failures import log_failure
from core.imaging.identity import identity_conflict
from core.imaging.patient_details import differing_details
from core.pacs.arrivals import AUTOMATIC, Errand, Purpose
from core.pacs.jobs import Jobs, State, want
from core.pacs.moves import Moves
from core.pacs.remote import Listing, Remote
from core.reading.room import ReadingRoom
from core.store.database import Row
from core.store.pacs_tables import outbox, pacs_checks
from core.store.schema import studies
from core.studies.changes import StudyChange
from core.studies.old_films import complete_old_films
from core.studies.passed_over import PassedOver, Passing
from core.studies.record import Cause, Holding
from core.studies.study import StoredStudy, get_study
from core.studies.twins import twins_of

WORKER = "checks"
_MOST_ROUNDS = 8
_LOOKS_FOR_A_MOVE = 6  # over about a minute
_UNLISTED = "the PACS does not list it in this study"


def holding_of(study: StoredStudy, listing: Listing, seen_there: bool) -> Holding:
    """A StudyInstanceUID alone does not make a study this one, since anonymisers and some devices reuse it."""
    if not listing.patients:
        if seen_there:
            return Holding.DELETED
        conflict = any(identity_conflict([study.header, each]) for each in listing.without_films)
        return Holding.OTHER_PATIENT if conflict else Holding.ABSENT
    first, *others = listing.patients
    if any(differing_details(first, other) for other in others):
        return Holding.TWO_PATIENTS
    if any(film.header.instance_uid in listing.uids for film in study.films):
        return Holding.HELD
    return Holding.OTHER_PATIENT if identity_conflict([study.header, first]) else Holding.HELD


class Reconciler:
    def __init__(self, room: ReadingRoom, remote: Remote) -> None:
        self._room, self._archive, self._remote = room, room.archive, remote
        self._moves = Moves(room.archive, remote)
        self.jobs = Jobs(room.database, pacs_checks)

    def want(self, ids: Iterable[str]) -> None:
        """Have these studies compared in the background, in this order."""
        with self._room.database.writing() as connection:
            for place, study_id in enumerate(ids):
                want(connection, pacs_checks, study_id, due=place)
        self._room.workers.wake(WORKER)

    def work(self) -> bool:
        return self.jobs.work(self._do)

    def _do(self, job: Row) -> None:
        """A PACS moves a study by making the copy first, so one that has a twin is looked at again."""
        with suppress(Gone):
            study = self.reconcile(Errand(AUTOMATIC, Purpose.CHECK, job.study, job.note))
            with self._room.database.writing() as connection:
                may_move = study.record.holding is Holding.HELD and bool(twins_of(connection, study))
                again = may_move and job.attempts < _LOOKS_FOR_A_MOVE
                self.jobs.settle(connection, job, State.WAITING if again else State.DONE)

    def reconcile_within(self, ids: list[str], seconds: float) -> None:
        """For a reader who is waiting. A slow answer is taken over when it comes, and a failure is left to the job."""

        def reconcile_each() -> None:
            try:
                for study_id in ids:
                    self.reconcile(Errand(AUTOMATIC, Purpose.CHECK, study_id))
            except HilumError:
                with suppress(HilumError):
                    self.want(ids)
            except Exception as error:
                log_failure(error, "A comparison with the PACS")

        thread = threading.Thread(target=reconcile_each, name=WORKER, daemon=True)
        thread.start()
        thread.join(seconds)

    def reconcile(self, errand: Errand) -> StoredStudy:
        """Take over whatever the PACS has changed in the errand's study. Returns the study as it then stands.

        An answer is only ever applied to the version that was asked about, so it cannot undo a later resend.
        """
        errand, tried = errand._replace(purpose=Purpose.CHECK), set[str]()
        for _ in range(_MOST_ROUNDS):
            study = complete_old_films(self._archive, self._archive.study(errand.study))
            if not study.header.study_uid:
                return study
            listing = self._remote.listing(errand, study.header.study_uid)
            if self._fetch_news(errand, study, listing, tried):
                continue
            # A listing can catch the PACS in the middle of a change, so nothing is withdrawn on one answer.
            lacks_a_film = any(film.networked and film.header.instance_uid not in listing.uids for film in study.held)
            if lacks_a_film and self._remote.listing(errand, study.header.study_uid).uids != listing.uids:
                continue
            if (taken := self._take_over(study, listing)) is None:
                continue
            if taken.header != study.header:
                tried.clear()  # a film that was refused under the former details may fit now
            elif taken.record.holding is Holding.HELD or not self._moves.follow(errand, taken):
                self._room.background.wake()
                return taken
        raise Unavailable("The study kept changing while it was compared with the PACS.")

    def _fetch_news(self, errand: Errand, study: StoredStudy, listing: Listing, tried: set[str]) -> bool:
        """Fetch the films and rejection notes that Hilum has not seen. Returns whether there were any."""
        own = {film.header.instance_uid for film in study.films}
        networked = any(film.networked for film in study.films)
        if study.removed or holding_of(study, listing, False) is Holding.TWO_PATIENTS:
            return False
        if not (networked or own & listing.uids):
            return False
        wanted = []
        # A file gives the details whole and in their own characters, which a query often does not.
        if listing.patients and differing_details(study.header, listing.patients[0]):
            wanted += [film.instance for film in listing.films if film.instance.uid in own][:1]
        settled = {Passing.REJECTED, Passing.UNWANTED}
        if all(film.header.instance_uid in listing.uids for film in study.held):
            settled.add(Passing.DUPLICATE)
        with self._room.database.reading() as connection:
            passed = PassedOver(connection, self._room.log, study.header.study_uid)
            for instance in (*listing.notes, *(film.instance for film in listing.films)):
                known = passed.get(instance.uid)
                if instance.uid not in own and not (known and known.kind in settled):
                    wanted.append(instance)
        if not (wanted := [instance for instance in wanted if instance.uid not in tried]):
            return False
        tried.update(instance.uid for instance in wanted)
        self._remote.retrieve(errand, wanted)
        return True

    def _take_over(self, asked: StoredStudy, listing: Listing) -> StoredStudy | None:
        """None if the study has changed since the PACS was asked."""
        with self._room.database.writing() as connection:
            if (study := get_study(connection, asked.id)).version != asked.version:
                return None
            fetched = bool(connection.scalar(sa.select(studies.c.prior_only).where(studies.c.id == study.id)))
            seen_there = fetched or study.record.holding in (Holding.HELD, Holding.DELETED, Holding.TWO_PATIENTS)
            change = StudyChange(connection, self._room.log, AUTOMATIC, study)
            change.note_holding(holding := holding_of(study, listing, seen_there))
            if holding is Holding.HELD:
                change.correct(listing.patients[0])
                _take_over_films(change, listing)
            if holding is Holding.HELD and study.record.holding is not Holding.HELD:
                withheld = outbox.update().where(outbox.c.study == study.id, outbox.c.state == State.WITHHELD)
                connection.execute(withheld, {"state": State.WAITING, "due": time.time()})
            return change.save()


def _take_over_films(change: StudyChange, listing: Listing) -> None:
    """A film that was only ever loaded from a file stays, since the PACS has had no say in it."""
    gone, back = [], []
    for film in change.study.films:
        if film.header.instance_uid not in listing.uids:
            gone += [film.sha256] if film.networked and not film.withdrawal else []
            continue
        change.update_film(film.sha256, networked=True)
        if film.withdrawal and film.withdrawal.cause is Cause.UNLISTED:
            back.append(film.sha256)
    # Without its files, a study cannot tell new UIDs from new films.
    if not change.study.removed or len(gone) < len(change.study.films):
        change.withdraw(gone, Cause.UNLISTED, _UNLISTED)
    change.restore(back)
