"""What an amendment says when the PACS has changed a study after its report was signed."""

import sqlalchemy as sa

from core.audit.details import Action
from core.imaging.patient_details import DETAILS
from core.store.schema import events, readings
from core.studies.changes import parted_priors
from core.studies.study import StoredStudy


def last_version(connection: sa.Connection, study_id: str, reader: str) -> int | None:
    """The event of the reader's signature on a study, or of their last addendum."""
    own = sa.select(readings.c.id).where(readings.c.study == study_id, readings.c.reader == reader, readings.c.current)
    versions = events.c.action.concat("").in_([Action.SIGN, Action.ADDENDUM])
    return connection.scalar(sa.select(sa.func.max(events.c.seq)).where(events.c.reading.in_(own), versions))


def amendment_text(connection: sa.Connection, study: StoredStudy, seq: int) -> str:
    """Empty if the version of event `seq` still holds. It never names the former patient, whose record this is not."""
    sentences = []
    if fields := study.details_changed_since(seq):
        changed = ", ".join(DETAILS[field] for field in fields)
        sentences.append(
            f"The PACS has corrected this study's details since the report was signed ({changed}). "
            "The report is filed again under the corrected details."
        )
        if parted_priors(connection, study.id, study.header):
            sentences.append("A study that it was compared with is not filed under this patient.")
    for why in dict.fromkeys(film.withdrawal.why for film in study.retracted_since(seq) if film.withdrawal):
        sentences.append(f"A film has been withdrawn from this study since the report was signed: {why}.")
    return " ".join(sentences)
