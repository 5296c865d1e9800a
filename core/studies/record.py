"""What has become of a study since it arrived. The audit log holds the same as events, without the values."""

from enum import StrEnum, auto

from pydantic import BaseModel, ConfigDict

from core.imaging.radiograph import Header


class _Frozen(BaseModel):
    model_config = ConfigDict(frozen=True)


class Holding(StrEnum):
    """What the PACS said of a study when it was last asked."""

    UNKNOWN = auto()
    HELD = auto()
    ABSENT = auto()  # and it has never been seen there
    DELETED = auto()
    OTHER_PATIENT = auto()  # its UID is that of someone else's films
    TWO_PATIENTS = auto()


class Cause(StrEnum):
    """Why a film is withdrawn."""

    REJECTED = auto()
    UNLISTED = auto()
    REPLACED = auto()
    SHUTTER = auto()  # the same film is shown with its shutter lifted, or lowered again


class Withdrawal(_Frozen):
    """The film's file is kept, because a signature may cover it. It is no longer shown, read or referred to."""

    seq: int
    cause: Cause
    why: str


class Correction(_Frozen):
    seq: int
    patient: Header  # under which the study was filed until then
    before: dict[str, Header]  # the header of each film until then, by hash


class AlertKind(StrEnum):
    DETAILS = auto()
    LATE_FILM = auto()
    WITHDRAWN_FILM = auto()
    MOVED_PRIOR = auto()

    @property
    def holds_up_signing(self) -> bool:
        return self in (AlertKind.DETAILS, AlertKind.MOVED_PRIOR)


class Alert(_Frozen):
    """A change that no reader has answered yet."""

    seq: int
    kind: AlertKind
    reopens: bool = True  # whether it puts a signed study back in its tier


class StudyRecord(_Frozen):
    holding: Holding = Holding.UNKNOWN
    corrections: tuple[Correction, ...] = ()  # the oldest first
    alerts: tuple[Alert, ...] = ()

    @property
    def is_reopened(self) -> bool:
        return any(alert.reopens for alert in self.alerts)

    def alerts_of(self, kind: AlertKind) -> list[Alert]:
        return [alert for alert in self.alerts if alert.kind is kind]
