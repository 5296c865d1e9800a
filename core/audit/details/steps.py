"""The steps of a reading, up to its signature."""

from typing import Literal

from core.audit.details.base import Detail, Flags, Images, Step, Values
from core.findings import Finding

Answer = Literal["present", "absent"] | None
Line = tuple[float, float, float, float]  # x and y of each end, in pixels of the upright film


class Opening(Step):
    model_hidden: bool = False


class PriorView(Images):
    """The event's study is the prior, and its reading is the one that it was opened beside."""

    current: str  # the study of that reading


class Result(Step):
    """A step after which the reader saw new numbers."""

    diagnoses_before: Values
    diagnoses_after: Values
    inferred: Values = {}  # signs that followed from the reader's edits


class PredictedFilm(Detail):
    sha256: str
    view: str | None
    refusal: str
    overruled: str = ""  # the refusal that the reader set aside
    can_overrule: bool | None = None  # None in older events
    chest: bool | None = None  # None where that is in doubt
    caution: str = ""
    label: str = ""  # what kind of picture it is, if no plain view
    left_out: bool = False  # by the reader


class Prediction(Result):
    films: list[PredictedFilm]
    concepts: Values  # empty for a refused study
    model_diagnoses: Values
    model_flags: Flags | None = None


class Measurement(Detail):
    id: str
    film: str
    kind: Literal["ruler", "ratio"]
    lines: list[Line]
    concept: str  # the sign whose size it is, if any
    in_report: bool
    lengths: list[float]
    unit: Literal["mm", "px"]
    scale: str  # where a millimetre lies: detector, calibrated or unknown
    ratio: float | None  # the heart's width over the chest's
    text: str


class Change(Detail):
    """Of one sign, as the model is given it."""

    setting: str
    side: str
    places: tuple[str, ...] = ()
    before: float | None  # None where the model has no value
    after: float


class ListChange(Step):
    """What a step did to the reader's findings, and the corrections of the model that follow from them."""

    added: list[Finding] | None = None  # None in old events, which `OldReading` upgrades
    removed: list[Finding] = []
    measured: dict[str, Measurement | None] = {}  # None deletes it
    changes: dict[str, Change] = {}
    # These three are as they stand after the step.
    template: list[str] = []  # the lines of the normal template that are in the report
    normal: bool = False
    declared_critical: bool = False
    section: str = ""  # the one whose words made the step, or that an undo of such a step put back
    continues: bool = False  # the same sentence was typed further, so one undo takes back both steps


class FirstRead(ListChange):
    findings: list[str]  # diagnoses
    blind: bool | None = None  # False if the worklist had shown the model's triage
    stands: bool = False  # they became the reading's own
    confidence: int | None = None  # from 1 to 5, in a reader study


class CaseAnswer(Step):
    """The reader's last word on a case of a reader study, with the model in view."""

    findings: list[str]  # diagnoses
    confidence: int


class Correction(ListChange, Result):
    # An edit repeats the change of the sign that was clicked, for the CSV's columns.
    concept: str = ""
    before: float | None = None
    after: float | None = None


class Decision(ListChange, Result):
    """An answer to one diagnosis, held against the unedited model."""

    diagnosis: str
    before: Answer
    after: Answer
    probability: float | None
    current: float | None
    flag: str | None


class Sweep(ListChange, Result):
    """The normal template was applied."""

    findings: dict[str, Answer]  # the diagnoses that it answered
    overrules: list[str]  # those of them that the unedited model had flagged


class Measuring(ListChange, Result):
    id: str
    measurement: Measurement | None
