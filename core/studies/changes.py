"""Change a study's patient or films. Each change is an event, in the transaction that stores it."""

from collections.abc import Collection, Mapping
from dataclasses import replace

import sqlalchemy as sa

from core.audit.details import Action, RecordChange
from core.audit.events import Entry
from core.audit.log import AuditLog
from core.imaging.patient_details import DETAILS, differing_details, with_details
from core.imaging.radiograph import Header
from core.imaging.rejections import Rejection
from core.store.pacs_tables import outbox, prior_searches
from core.store.schema import events, readings, studies
from core.studies.passed_over import PassedOver, Passing
from core.studies.patients import identifier_traces
from core.studies.record import Alert, AlertKind, Cause, Correction, Holding, Withdrawal
from core.studies.study import StoredFilm, StoredStudy, load_studies, save_record, save_study

OPEN_TASK, CLOSED_TASK = "open", "closed"
_ANOTHER_PERSON = {"patient_id", "patient_id_issuer", "birth_date"}
_ANOTHER_RECORD = {*_ANOTHER_PERSON, "study_uid"}
# Without the action's index, which would have SQLite walk every such event of the log.
_IS_LOOK = events.c.action.concat("") == Action.VIEW_PRIOR
HOLDINGS = {
    Holding.HELD: "The PACS has this study.",
    Holding.ABSENT: "The PACS does not have this study.",
    Holding.DELETED: "The PACS no longer has this study.",
    Holding.OTHER_PATIENT: "The PACS has another patient's study under this UID.",
    Holding.TWO_PATIENTS: "The PACS has this study under two patients.",
}


class StudyChange:
    """Use it inside a write transaction, and end with `save`."""

    def __init__(self, connection: sa.Connection, log: AuditLog, actor: str, study: StoredStudy) -> None:
        self._connection, self._log, self._actor = connection, log, actor
        self.study = self._before = study

    def log(self, action: Action, detail: RecordChange, private: Mapping[str, str] | None = None) -> int:
        entry = Entry(self._actor, action, self.study.id, detail=detail, private=private or {})
        return int(self._log.append_in(self._connection, entry)["seq"])

    def _set_record(self, **changes: object) -> None:
        self.study = self.study.model_copy(update={"record": self.study.record.model_copy(update=changes)})

    def update_film(self, sha256: str, **changes: object) -> None:
        self.study = self.study.with_films([self.study.film(sha256).model_copy(update=changes)])

    def add_film(self, film: StoredFilm) -> None:
        self.study = self.study.with_films([film])

    def alert(self, seq: int, kind: AlertKind, reopens: bool = True) -> None:
        """Before a signature, a film that comes or goes needs no answer: the signature covers what is on the screen."""
        if self.study.signed or kind.holds_up_signing:
            self._set_record(alerts=(*self.study.record.alerts, Alert(seq=seq, kind=kind, reopens=reopens)))

    def correct(self, theirs: Header, absorbed: str = "") -> None:
        """File the study under the details that the PACS now has, and keep the former ones."""
        study = self.study
        filed = with_details(study.header, theirs)
        if not (differing := differing_details(study.header, filed)):
            return
        names = [DETAILS[field] for field in differing]
        detail = RecordChange(why=f"The PACS has other details: {', '.join(names)}", changed=names, absorbed=absorbed)
        seq = self.log(Action.CORRECT_PATIENT, detail, identifier_traces(filed))
        for film in study.films:
            self.update_film(film.sha256, header=with_details(film.header, theirs))
        correction = Correction(seq=seq, patient=study.header, before={f.sha256: f.header for f in study.films})
        self._set_record(corrections=(*study.record.corrections, correction))
        self.alert(seq, AlertKind.DETAILS, reopens=bool(_ANOTHER_RECORD.intersection(differing)))
        if parted_priors(self._connection, study.id, filed):
            self.alert(seq, AlertKind.MOVED_PRIOR)
        self._connection.execute(prior_searches.delete().where(prior_searches.c.study == study.id))
        if "study_uid" in differing:
            self.study = self.study.model_copy(update={"source": self._log.pseudonym("S", filed.study_uid)})

    def renumber(self, sha256: str, theirs: Header) -> None:
        """Take over the UIDs that the PACS has given to a film."""
        header = self.study.film(sha256).header
        uids = {"series_uid": theirs.series_uid, "instance_uid": theirs.instance_uid, "source_uid": theirs.source_uid}
        self.update_film(sha256, header=replace(header, **uids), networked=True)  # type: ignore[arg-type]

    def withdraw(self, hashes: Collection[str], cause: Cause, why: str) -> None:
        if not hashes:
            return
        action = Action.MOVE_SHUTTER if cause is Cause.SHUTTER else Action.WITHDRAW_FILM
        seq = self.log(action, RecordChange(why=why, images=list(hashes)))
        for sha256 in hashes:
            self.update_film(sha256, withdrawal=Withdrawal(seq=seq, cause=cause, why=why))
        if cause is not Cause.SHUTTER:
            self.alert(seq, AlertKind.WITHDRAWN_FILM)

    def restore(self, hashes: Collection[str]) -> None:
        if not hashes:
            return
        seq = self.log(Action.RESTORE_FILM, RecordChange(why="the PACS has it again", images=list(hashes)))
        for sha256 in hashes:
            self.update_film(sha256, withdrawal=None)
        self.alert(seq, AlertKind.LATE_FILM)

    def note_holding(self, holding: Holding) -> None:
        before = self.study.record.holding
        if holding is not before and (before, holding) != (Holding.UNKNOWN, Holding.HELD):
            self.log(Action.PACS_HOLDING, RecordChange(why=HOLDINGS[holding]))
        self._set_record(holding=holding)

    def acknowledge(self, kind: AlertKind, upto: int) -> None:
        """Answer the alerts that a reader was shown. One that has come since stays."""
        alerts = self.study.record.alerts
        if answered := [alert for alert in alerts if alert.kind is kind and alert.seq <= upto]:
            self.log(
                Action.ACKNOWLEDGE,
                RecordChange(why=f"Seen: {kind.replace('_', ' ')}", events=[a.seq for a in answered]),
            )
            self._set_record(alerts=tuple(alert for alert in alerts if alert not in answered))

    def save(self, read_again: bool = False) -> StoredStudy:
        """The study gets a new version only if a reader would see a difference, or the model is to `read_again`."""
        before, study = self._before, self.study
        if _as_shown(study) == _as_shown(before) and not read_again:
            return study if study == before else save_record(self._connection, study)
        same_pictures = study.hashes == before.hashes and study.header.age_years == before.header.age_years
        study = save_study(self._connection, self._log, study, keep_triage=same_pictures and not read_again)
        if study.record.corrections != before.record.corrections:
            _note_misfiled_reports(self._connection, study)
        if before.version and (study.header != before.header or study.is_deleted != before.is_deleted):
            self._alert_comparisons(study)
        return study

    def _alert_comparisons(self, prior: StoredStudy) -> None:
        """The studies beside which this one was opened, while it was taken for their patient's."""
        looks = sa.select(events.c.reading).where(events.c.study == prior.id, _IS_LOOK)
        beside = self._connection.scalars(sa.select(readings.c.study).where(readings.c.id.in_(looks))).all()
        last = self._connection.scalar(sa.select(sa.func.max(events.c.seq))) or 0
        for current in load_studies(self._connection, beside).values():
            if _is_parted(prior, current.header) and not _is_parted(self._before, current.header):
                change = StudyChange(self._connection, self._log, self._actor, current)
                change.alert(last, AlertKind.MOVED_PRIOR)
                change.save()


def _is_parted(prior: StoredStudy, current: Header) -> bool:
    """Whether a comparison with it may have been one with someone else. A new name alone does not say so."""
    return prior.is_deleted or bool(_ANOTHER_PERSON.intersection(differing_details(prior.header, current)))


def parted_priors(connection: sa.Connection, study_id: str, patient: Header) -> list[StoredStudy]:
    """The studies that were compared with this one, and are not that patient's."""
    compared = load_studies(connection, compared_with(connection, study_id)).values()
    return [prior for prior in compared if _is_parted(prior, patient)]


def compared_with(connection: sa.Connection, study_id: str) -> list[str]:
    """The studies that any reader has opened as priors of this one."""
    own = sa.select(readings.c.id).where(readings.c.study == study_id)
    return list(connection.scalars(sa.select(events.c.study).where(events.c.reading.in_(own), _IS_LOOK).distinct()))


def _as_shown(study: StoredStudy) -> object:
    return [(film.sha256, film.header, film.held, film.withdrawal) for film in study.films], study.is_deleted


def _note_misfiled_reports(connection: sa.Connection, study: StoredStudy) -> None:
    """Each version of a report that the PACS may have under another patient becomes a task."""
    offered = sa.select(outbox.c.seq).where(outbox.c.study == study.id, outbox.c.offered, outbox.c.task != CLOSED_TASK)
    for seq in connection.scalars(offered).all():
        misfiled = {"patient_name", *_ANOTHER_RECORD}.intersection(study.details_changed_since(seq))
        connection.execute(outbox.update().where(outbox.c.seq == seq), {"task": OPEN_TASK if misfiled else ""})


def studies_under(connection: sa.Connection, source: str) -> list[StoredStudy]:
    """Those with this pseudonym of a StudyInstanceUID, also if their images are removed."""
    ids = connection.scalars(sa.select(studies.c.id).where(studies.c.source == source)).all() if source else []
    return list(load_studies(connection, ids).values())


def obey_rejection(connection: sa.Connection, log: AuditLog, actor: str, rejection: Rejection) -> None:
    """Withdraw the films that a rejection note names, and keep out those that come later."""
    passed, news = PassedOver(connection, log, rejection.study_uid), False
    for instance_uid in rejection.instance_uids if rejection.lasting else ():
        news |= passed.note(instance_uid, Passing.REJECTED, rejection.reason)
    for study in studies_under(connection, passed.source):
        change, cause = (
            StudyChange(connection, log, actor, study),
            Cause.REJECTED if rejection.lasting else Cause.UNLISTED,
        )
        named = [film for film in study.films if film.header.instance_uid in rejection.instance_uids]
        fresh = [film.sha256 for film in named if not film.withdrawal or film.withdrawal.cause is not cause]
        change.withdraw(fresh, cause, rejection.reason)
        change.save(read_again=news)  # the rejected film may be one that the study was missing


def note_missing(connection: sa.Connection, log: AuditLog, study_uid: str, causes: Mapping[str, str]) -> None:
    """Record why films of a study, by SOPInstanceUID, are not in it. The study is then never likely normal."""
    if not causes:
        return
    passed = PassedOver(connection, log, study_uid)
    known = [study for study in studies_under(connection, passed.source) if not study.removed]
    held = {film.header.instance_uid for study in known for film in study.held}
    news = [passed.note(each, Passing.MISSING, cause) for each, cause in causes.items() if each not in held]
    for study in known if any(news) else ():
        save_study(connection, log, study)
