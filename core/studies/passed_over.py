"""Objects of a study that Hilum knows of and does not hold. They can be known before the study is."""

from enum import StrEnum, auto
from typing import NamedTuple

import sqlalchemy as sa

from core.audit.log import AuditLog
from core.store.schema import passed_over


class Passing(StrEnum):
    MISSING = auto()  # a film that was refused or did not come, so that the study may lack a view
    REJECTED = auto()  # it stays out if it is sent again
    DUPLICATE = auto()  # the study has its picture under another UID
    UNWANTED = auto()  # such as a hand, or a note that has been read


class Passed(NamedTuple):
    kind: Passing
    cause: str


def missing_films(connection: sa.Connection, source: str) -> list[str]:
    """Why each view that the study should have had is not there."""
    missing = (passed_over.c.source == source) & (passed_over.c.kind == Passing.MISSING)
    return list(connection.scalars(sa.select(passed_over.c.cause).where(missing).order_by(passed_over.c.instance)))


class PassedOver:
    """Those of one study, by SOPInstanceUID. The table holds only pseudonyms."""

    def __init__(self, connection: sa.Connection, log: AuditLog, study_uid: str) -> None:
        self._connection, self._log = connection, log
        self.source = log.pseudonym("S", study_uid) if study_uid else ""

    def _where(self, instance_uid: str) -> sa.ColumnElement[bool]:
        instance = self._log.pseudonym("I", instance_uid)
        return (passed_over.c.source == self.source) & (passed_over.c.instance == instance)

    def get(self, instance_uid: str) -> Passed | None:
        row = self._connection.execute(sa.select(passed_over).where(self._where(instance_uid))).first()
        return Passed(Passing(row.kind), row.cause) if row else None

    def note(self, instance_uid: str, kind: Passing, cause: str = "") -> bool:
        """Whether that is news. Nothing overrides a rejection."""
        known = self.get(instance_uid)
        if not self.source or (known and known.kind in (kind, Passing.REJECTED)):
            return False
        self._connection.execute(passed_over.delete().where(self._where(instance_uid)))
        row = {"source": self.source, "instance": self._log.pseudonym("I", instance_uid), "kind": kind, "cause": cause}
        self._connection.execute(passed_over.insert(), row)
        return True

    def forget(self, instance_uid: str) -> None:
        """It has come after all."""
        unrejected = passed_over.c.kind != Passing.REJECTED
        self._connection.execute(passed_over.delete().where(self._where(instance_uid), unrejected))
