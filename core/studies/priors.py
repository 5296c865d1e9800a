"""The earlier studies of a patient."""

from datetime import date

import sqlalchemy as sa

from core.documents import Document
from core.imaging.radiograph import Header
from core.store.schema import studies
from core.studies.patients import same_patient
from core.studies.study import StoredStudy, load_studies

_UNITS = (("year", 365.25, 2), ("month", 30.44, 2), ("week", 7, 2), ("day", 1, 1))  # days, and the least count


class Prior(Document):
    study: str
    date: str
    time: str  # of day, or empty
    interval: str
    projections: str
    images: int  # 0 once they are removed
    signed: bool


def _clock(header: Header) -> str:
    return header.clock and header.clock[:6].ljust(6, "0")


def is_earlier(other: Header, current: Header) -> bool:
    """False where the headers do not say."""
    if other.study_date == current.study_date:
        return bool(other.study_date) and "" < _clock(other) < _clock(current)
    return "" < other.study_date < current.study_date


def _interval(other: Header, current: Header) -> str:
    days = (date.fromisoformat(current.study_date) - date.fromisoformat(other.study_date)).days
    for unit, length, least in _UNITS:
        if (count := round(days / length)) and days >= least * length:
            return f"{count} {unit}{'s' * (count > 1)} earlier"
    return "earlier the same day"


def is_prior(other: StoredStudy, current: StoredStudy) -> bool:
    """A study that the PACS has deleted may have been someone else's."""
    return (
        same_patient(other.header, current.header) and is_earlier(other.header, current.header) and not other.is_deleted
    )


def find_priors(connection: sa.Connection, current: StoredStudy) -> list[Prior]:
    """The newest first."""
    patient = sa.select(studies.c.patient).where(studies.c.id == current.id).scalar_subquery()
    ids, header = connection.scalars(sa.select(studies.c.id).where(studies.c.patient == patient)).all(), current.header
    earlier = [other for other in load_studies(connection, ids).values() if is_prior(other, current)]
    return [
        Prior(
            study=other.id,
            date=other.header.study_date,
            time=other.header.time_of_day,
            interval=_interval(other.header, header),
            projections=other.projections,
            images=len(other.held),
            signed=other.signed,
        )
        for other in sorted(earlier, key=lambda other: (other.header.study_date, _clock(other.header)), reverse=True)
    ]
