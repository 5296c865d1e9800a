"""Follow a study that the PACS has filed again under new UIDs. Only its pixels say that it is the same."""

import sqlalchemy as sa

from core.audit.details import Action, RecordChange
from core.imaging.radiograph import Header
from core.pacs.arrivals import AUTOMATIC, Errand
from core.pacs.remote import Remote
from core.reading.removal import WorkAtStake, work_at_stake
from core.store.schema import studies
from core.studies.archive import Archive
from core.studies.changes import StudyChange
from core.studies.intake import put_on_worklist
from core.studies.patients import readable_name
from core.studies.record import AlertKind, Holding
from core.studies.study import StoredStudy, delete_study, get_study
from core.studies.twins import twins_of

_MOST_FETCHED = 3


def _same_examination(listed: Header, own: Header) -> bool:
    """What a move to another patient leaves as it was."""
    if listed.study_uid == own.study_uid:
        return False
    if own.accession and listed.accession == own.accession:
        return True
    return bool(own.clock) and listed.clock == own.clock


class Moves:
    def __init__(self, archive: Archive, remote: Remote) -> None:
        self._archive, self._remote = archive, remote

    def follow(self, errand: Errand, study: StoredStudy) -> bool:
        """For a study that the PACS does not have. Returns whether it has taken over the UIDs of a twin."""
        gone = study.record.holding in (Holding.ABSENT, Holding.DELETED)
        if not gone or not any(film.networked for film in study.held):
            return False
        with self._archive.database.reading() as connection:
            twins = twins_of(connection, study)
        if not twins:
            self._fetch_candidates(errand, study.header)
        with self._archive.database.writing() as connection:
            return self._absorb_twin(connection, get_study(connection, study.id))

    def _fetch_candidates(self, errand: Errand, own: Header) -> None:
        """They are kept as priors are, so one that turns out to be another study is no work."""
        if not own.study_date:
            return
        listed = self._remote.studies(errand, {"StudyDate": own.study_date.replace("-", "")}).studies
        candidates = [each.header for each in listed if _same_examination(each.header, own)]
        candidates.sort(key=lambda each: (each.accession != own.accession, readable_name(each) != readable_name(own)))
        for candidate in candidates[:_MOST_FETCHED]:
            known = sa.select(studies.c.id).where(
                studies.c.source == self._archive.log.pseudonym("S", candidate.study_uid)
            )
            if not self._archive.database.fetch(known):
                films = self._remote.contents(errand, candidate.study_uid).films
                self._remote.retrieve(errand, [film.instance for film in films])

    def _absorb_twin(self, connection: sa.Connection, study: StoredStudy) -> bool:
        """The older study stays, since readings and events name it. A twin that someone has worked on stays too."""
        unread = (each for each in twins_of(connection, study) if work_at_stake(connection, each.id) == WorkAtStake())
        if (twin := next((each for each in unread if not each.is_deleted), None)) is None:
            return False
        change = StudyChange(connection, self._archive.log, AUTOMATIC, study)
        change.correct(twin.header, absorbed=twin.id)
        added = []
        for film in twin.held:
            same = [own.sha256 for own in study.films if own.fingerprint == film.fingerprint]
            for sha256 in same:
                change.renumber(sha256, film.header)
            if not same:
                change.add_film(film)
                added.append(film.sha256)
        why = "it is another study, which the PACS has filed under new UIDs"
        dropped = [sha256 for sha256 in twin.stored_hashes if sha256 not in added]
        seq = StudyChange(connection, self._archive.log, AUTOMATIC, twin).log(
            Action.WITHDRAW_FILM, RecordChange(why=why, images=dropped)
        )
        if added:
            change.alert(seq, AlertKind.LATE_FILM)
        if not connection.scalar(sa.select(studies.c.prior_only).where(studies.c.id == twin.id)):
            put_on_worklist(connection, study.id)
        delete_study(connection, twin.id)
        change.note_holding(Holding.HELD)
        change.save()
        self._archive.discard(connection, dropped)
        return True
