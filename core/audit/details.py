"""What each action records. A field that older events lack has a default, so they are read as they are."""

from enum import StrEnum
from typing import Literal

from pydantic import BaseModel, ConfigDict

from core.catalogue import Code
from core.documents import Document

Values = dict[str, float]
Flags = dict[str, str]
Finding = Literal["present", "absent"] | None
Line = tuple[float, float, float, float]  # x and y of each end, in pixels of the upright film


class Action(StrEnum):
    IMPORT = "import"
    REPAIR = "repair"
    REFUSE = "refuse"
    PAIR = "pair"
    REMOVE = "remove"
    OPEN = "open"
    VIEW_PRIOR = "view_prior"
    FETCH_AHEAD = "fetch_ahead"
    FIRST_READ = "first_read"
    PREDICT = "predict"
    CORRECT_VIEW = "correct_view"
    OVERRULE_REFUSAL = "overrule_refusal"
    EDIT = "edit"
    HINT = "hint"
    UNDO = "undo"
    REDO = "redo"
    RESET = "reset"
    ACCEPT = "accept"
    OVERRULE = "overrule"
    DECIDE = "decide"
    NORMAL = "normal"
    REST_ABSENT = "rest_absent"
    MEASURE = "measure"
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
    REVEAL = "reveal"
    VIEW_MONITORING = "view_monitoring"
    SET_BASELINE = "set_baseline"
    EXPORT_MONITORING = "export_monitoring"
    BACKUP = "backup"
    RESTORE = "restore"
    QUERY = "query"
    RETRIEVE = "retrieve"
    SEND = "send"
    DROP = "drop"
    ADAPT = "adapt"
    SWITCH_MODEL = "switch_model"
    ERASE = "erase"
    STEP_BACK = "step_back"
    SET_ASIDE = "set_aside"
    RECOVER = "recover"
    LEAVE_OUT = "leave_out"
    CORRECT_PATIENT = "correct_patient"
    WITHDRAW_FILM = "withdraw_film"
    RESTORE_FILM = "restore_film"
    MOVE_SHUTTER = "move_shutter"
    PACS_HOLDING = "pacs_holding"
    ACKNOWLEDGE = "acknowledge"
    STOP_SENDING = "stop_sending"
    CLOSE_TASK = "close_task"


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


class Removal(Images):
    erased: list[int] = []  # the events whose private text was erased


class RecordChange(Images):
    """A change to a study's patient or films, or a reader's answer to one. Values are private text."""

    why: str
    changed: list[str] = []  # the names of the patient's details that differ
    events: list[int] = []  # those that it answers
    absorbed: str = ""  # the study that turned out to be this one under new UIDs


class Step(Images):
    """Any event of a reading."""

    model: str = ""


class RefusedFile(Step):
    reason: str
    code: str = ""


class Opening(Step):
    model_hidden: bool = False


class PriorView(Images):
    """The event's study is the prior, and its reading is the one that it was opened beside."""

    current: str  # the study of that reading


class FirstRead(Step):
    findings: list[str]
    blind: bool | None = None  # False if the worklist had shown the model's triage
    stands: bool = False  # the findings became the reading's own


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


class Change(Detail):
    setting: str
    side: str
    before: float | None  # None where the model has no value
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
    probability: float | None  # of the unedited model; where `current` is missing, after the reader's edits
    current: float | None = None
    flag: str | None = None
    undoable: bool = False  # in older events, an undo passed over findings


class Verdicts(Step):
    """Findings that changed in one step."""

    findings: dict[str, Finding]
    normal: bool = False  # the reading now calls the study normal
    overrules: list[str] = []  # those that the unedited model had flagged, and that are now marked absent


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


class Measuring(Step):
    id: str
    measurement: Measurement | None  # None deletes it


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
    id: str
    name: str
    setting: str
    value: float
    side: str = ""
    code: Code | None = None


class EarlierReport(Detail):
    reader: str
    event: int
    time: str


class Signature(Step):
    """All that the report says, so that a later model cannot change it. `images` are those that the model used."""

    model_name: str
    not_looked_for: list[str]
    diagnoses: list[SignedDiagnosis]
    signs: list[SignedSign]
    shown: list[str] | None = None  # every film that the reader saw
    model_flags: Flags | None = None  # before the reader's edits
    inferred: Values = {}
    normal: bool = False
    critical: list[str] = []  # the names of the findings that someone must be told of
    told_at: str | None = None  # ISO 8601. Who was told is private text
    measurements: list[Measurement] = []  # those in the report
    overruled_refusals: dict[str, str] = {}  # by film
    compared: list[str] = []  # the priors that the reader opened
    first_read: list[str] | None = None
    blind: bool | None = None  # None in older events, where only the first read's own event says
    follows: list[EarlierReport] = []  # colleagues' reports of this study that were signed before it

    @property
    def has_result(self) -> bool:
        return any(row.model is not None for row in self.diagnoses)


class Exchange(Detail):
    """A request to the PACS."""

    peer: str
    purpose: str
    filtered: list[str] = []  # the fields of a query
    count: int = 0  # matches, films retrieved or objects sent
    signed: int | None = None  # the event whose report was sent
    objects: list[str] = []  # the SOPInstanceUIDs of that report
    failure: str = ""


class Adaptation(Detail):
    parent: str
    model: str  # empty if no bundle was recommended
    fitted: int
    judged: int


class ModelSwitch(Detail):
    model: str  # empty for the one that ships with Hilum
    replaced: str
    undo: bool = False


class StepBack(Detail):
    """The database lacks events that the data folder has seen."""

    reached: Checkpoint


class Restoration(Detail):
    damage: list[str] = []  # what was wrong with the backup, and was accepted


class Account(Detail):
    user: str
    role: str = ""


class Logout(Detail):
    why: str


class LogView(Detail):
    filtered: list[str]
    below: int | None
    found: list[str] = []  # the studies that a search for a patient found


class Reveal(Detail):
    event: int  # whose text an auditor read on the page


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
    found: list[str] = []


# Where an action has several, an event is the first that fits.
DETAILS: dict[Action, tuple[type[Detail], ...]] = {
    **dict.fromkeys([Action.IMPORT, Action.REPAIR, Action.FETCH_AHEAD, Action.DROP], (Images,)),
    **dict.fromkeys([Action.SET_ASIDE, Action.RECOVER], (Images,)),
    Action.REMOVE: (Removal, Images),
    Action.ERASE: (Removal,),
    Action.STEP_BACK: (StepBack,),
    Action.RESTORE: (Restoration, Detail),
    **dict.fromkeys([Action.CORRECT_PATIENT, Action.WITHDRAW_FILM, Action.RESTORE_FILM], (RecordChange,)),
    **dict.fromkeys([Action.MOVE_SHUTTER, Action.PACS_HOLDING, Action.ACKNOWLEDGE], (RecordChange,)),
    **dict.fromkeys([Action.STOP_SENDING, Action.CLOSE_TASK], (RecordChange,)),
    **dict.fromkeys([Action.QUERY, Action.RETRIEVE, Action.SEND], (Exchange,)),
    Action.REFUSE: (Prediction, RefusedFile),
    Action.PAIR: (Pairing,),
    Action.OPEN: (Opening,),
    Action.VIEW_PRIOR: (PriorView,),
    Action.FIRST_READ: (FirstRead,),
    **dict.fromkeys([Action.PREDICT, Action.CORRECT_VIEW, Action.OVERRULE_REFUSAL, Action.LEAVE_OUT], (Prediction,)),
    **dict.fromkeys([Action.EDIT, Action.HINT, Action.RESET], (Correction,)),
    **dict.fromkeys([Action.UNDO, Action.REDO], (Correction, Verdicts)),
    **dict.fromkeys([Action.ACCEPT, Action.OVERRULE, Action.DECIDE], (Verdict,)),
    **dict.fromkeys([Action.NORMAL, Action.REST_ABSENT], (Verdicts,)),
    Action.MEASURE: (Measuring,),
    Action.SIGN: (Signature,),
    Action.ADDENDUM: (Step,),
    **dict.fromkeys([Action.EXPORT_REPORT, Action.EXPORT_MONITORING], (ReportExport,)),
    Action.EXPORT_MANIFEST: (ManifestExport,),
    Action.EXPORT_LOG: (LogExport,),
    Action.VIEW_LOG: (LogView,),
    Action.ADAPT: (Adaptation,),
    Action.SWITCH_MODEL: (ModelSwitch,),
    Action.REVEAL: (Reveal,),
    **dict.fromkeys([Action.VIEW_MONITORING, Action.SET_BASELINE], (Detail,)),
    Action.LOGOUT: (Logout,),
    **dict.fromkeys([Action.ADD_USER, Action.REMOVE_USER], (Account,)),
    **dict.fromkeys([Action.LOGIN, Action.LOGIN_FAILED, Action.BACKUP], (Detail,)),
}
