"""What each action records. A field that older events lack has a default, so they are read as they are."""

from enum import StrEnum
from typing import Literal

from pydantic import BaseModel, ConfigDict

from core.documents import Document

Values = dict[str, float]
Flags = dict[str, str]
Finding = Literal["present", "absent"] | None


class Action(StrEnum):
    IMPORT = "import"
    REPAIR = "repair"
    REFUSE = "refuse"
    PAIR = "pair"
    REMOVE = "remove"
    OPEN = "open"
    FIRST_READ = "first_read"
    PREDICT = "predict"
    CORRECT_VIEW = "correct_view"
    EDIT = "edit"
    HINT = "hint"
    UNDO = "undo"
    REDO = "redo"
    RESET = "reset"
    ACCEPT = "accept"
    OVERRULE = "overrule"
    DECIDE = "decide"
    SIGN = "sign"
    ADDENDUM = "addendum"
    EXPORT_REPORT = "export_report"
    EXPORT_MANIFEST = "export_manifest"
    LOGIN = "login"
    LOGIN_FAILED = "login_failed"
    LOGOUT = "logout"
    ADD_USER = "add_user"
    REMOVE_USER = "remove_user"
    VIEW_LOG = "view_log"
    EXPORT_LOG = "export_log"
    BACKUP = "backup"
    RESTORE = "restore"


class Checkpoint(Document):
    log: str
    count: int
    head: str


class Detail(BaseModel):
    """Only the fields that were given are stored."""

    model_config = ConfigDict(frozen=True)


class Images(Detail):
    images: list[str] = []


class Pairing(Images):
    absorbed: str


class Step(Images):
    """Any event of a reading."""

    model: str = ""


class RefusedFile(Step):
    reason: str
    code: str = ""


class Opening(Step):
    model_hidden: bool = False


class FirstRead(Step):
    findings: list[str]
    blind: bool | None = None  # False if the worklist had shown the model's triage


class Result(Step):
    """A step after which the reader saw new numbers."""

    diagnoses_before: Values
    diagnoses_after: Values
    inferred: Values = {}  # signs that followed from the reader's edits


class PredictedFilm(Detail):
    sha256: str
    view: str | None
    refusal: str


class Prediction(Result):
    films: list[PredictedFilm]
    concepts: Values  # empty for a refused study
    model_diagnoses: Values
    model_flags: Flags | None = None


class Change(Detail):
    setting: str
    side: str
    before: float
    after: float


class Correction(Result):
    changes: dict[str, Change]
    # An edit repeats the change of the sign that was clicked, for the CSV's columns.
    concept: str = ""
    before: float | None = None
    after: float | None = None


class Verdict(Step):
    diagnosis: str
    before: Finding
    after: Finding
    probability: float  # of the unedited model; where `current` is missing, after the reader's edits
    current: float | None = None
    flag: str | None = None


class SignedDiagnosis(Detail):
    id: str
    name: str
    finding: bool | None
    model: float | None  # None for a finding made under an earlier model, on a diagnosis that this one lacks
    current: float | None
    threshold: float | None


class SignedSign(Detail):
    id: str
    name: str
    setting: str
    value: float
    side: str = ""


class Signature(Step):
    """All that the report says, so that a later model cannot change it. `images` are those that the model used."""

    model_name: str
    not_looked_for: list[str]
    diagnoses: list[SignedDiagnosis]
    signs: list[SignedSign]
    shown: list[str] | None = None  # every film that the reader saw
    model_flags: Flags | None = None
    inferred: Values = {}


class Account(Detail):
    user: str
    role: str = ""


class Logout(Detail):
    why: str


class LogView(Detail):
    filtered: list[str]
    below: int | None


class Export(Detail):
    checkpoint: Checkpoint | None = None  # the log fills it in


class ReportExport(Export):
    format: str


class ManifestExport(Export):
    studies: list[str]


class LogExport(Export):
    format: str
    identified: bool
    filtered: list[str]


# Where an action has several, an event is the first that fits.
DETAILS: dict[Action, tuple[type[Detail], ...]] = {
    **dict.fromkeys([Action.IMPORT, Action.REPAIR, Action.REMOVE], (Images,)),
    Action.REFUSE: (Prediction, RefusedFile),
    Action.PAIR: (Pairing,),
    Action.OPEN: (Opening,),
    Action.FIRST_READ: (FirstRead,),
    **dict.fromkeys([Action.PREDICT, Action.CORRECT_VIEW], (Prediction,)),
    **dict.fromkeys([Action.EDIT, Action.HINT, Action.UNDO, Action.REDO, Action.RESET], (Correction,)),
    **dict.fromkeys([Action.ACCEPT, Action.OVERRULE, Action.DECIDE], (Verdict,)),
    Action.SIGN: (Signature,),
    Action.ADDENDUM: (Step,),
    Action.EXPORT_REPORT: (ReportExport,),
    Action.EXPORT_MANIFEST: (ManifestExport,),
    Action.EXPORT_LOG: (LogExport,),
    Action.VIEW_LOG: (LogView,),
    Action.LOGOUT: (Logout,),
    **dict.fromkeys([Action.ADD_USER, Action.REMOVE_USER], (Account,)),
    **dict.fromkeys([Action.LOGIN, Action.LOGIN_FAILED, Action.BACKUP, Action.RESTORE], (Detail,)),
}
