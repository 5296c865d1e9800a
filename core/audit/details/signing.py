"""What a signature and an addendum record."""

from typing import Any, Self

from pydantic import model_validator

from core.audit.details.base import Detail, Flags, Step, Values
from core.audit.details.old import upgraded_signature
from core.audit.details.steps import Measurement
from core.catalogue import Code
from core.findings import Finding


class SignedDiagnosis(Detail):
    id: str
    name: str
    finding: bool | None
    model: float | None  # None without a result, and for a diagnosis that only an earlier model had
    current: float | None
    threshold: float | None
    side: str = ""
    code: Code | None = None


class SignedSign(Detail):
    """A correction of the model that the signed findings amount to."""

    id: str
    name: str
    setting: str
    value: float
    side: str = ""
    code: Code | None = None


class SignedFinding(Detail):
    finding: Finding
    name: str
    diagnosis: str = ""  # the one that its sign restates, whose name and code it has
    code: Code | None = None
    place_code: Code | None = None
    implied: bool = False  # it follows from another, as a nodule or mass does from a mass
    grade: float | None = None


class Conclusion(Detail):
    """The findings of a report, with all that derives from them. It holds nothing that the words contradict."""

    findings: list[SignedFinding]
    answers: dict[str, bool]  # by diagnosis
    signs: list[SignedSign]
    found: list[str]  # for the worklist's row, the most urgent first
    normal: bool = False


class EarlierReport(Detail):
    reader: str
    event: int
    time: str


class Signature(Step, Conclusion):
    """All that the report says, so that a later model cannot change it. `images` are those that the model used."""

    model_name: str
    not_looked_for: list[str]
    diagnoses: list[SignedDiagnosis]
    shown: list[str] | None = None  # every film that the reader saw
    model_flags: Flags | None = None  # before the reader's edits
    inferred: Values = {}
    critical: list[str] = []  # the names of the findings that someone must be told of
    told_at: str | None = None  # ISO 8601. Who was told is private text
    measurements: list[Measurement] = []  # those in the report
    overruled_refusals: dict[str, str] = {}  # by film
    compared: list[str] = []  # the priors that the reader opened
    first_read: list[str] | None = None
    blind: bool | None = None  # None in older events, where only the first read's own event says
    follows: list[EarlierReport] = []  # colleagues' reports of this study that were signed before it
    marks_only: bool = False  # its findings were worked out from the marks and signs of an old event

    @model_validator(mode="before")
    @classmethod
    def _upgrade(cls, fields: Any) -> Any:
        return upgraded_signature(fields) if isinstance(fields, dict) and "findings" not in fields else fields

    @property
    def has_result(self) -> bool:
        return any(row.model is not None for row in self.diagnoses)

    def amended(self, conclusion: Conclusion) -> Self:
        rows = [row.model_copy(update={"finding": conclusion.answers.get(row.id)}) for row in self.diagnoses]
        return self.model_copy(update={**dict(conclusion), "diagnoses": rows})


class Addendum(Step):
    amended: Conclusion | None = None  # None if it changed no finding
    critical: list[str] = []  # the names of those that it added
    told_at: str | None = None
