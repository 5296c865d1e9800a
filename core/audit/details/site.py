"""Events outside a reading: intake, the PACS, accounts, exports and the care of the data folder."""

from typing import Literal

from core.audit.details.base import Checkpoint, Detail, Images, Step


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


class RefusedFile(Step):
    reason: str
    code: str = ""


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
    links: list[str] = []  # that were found, as SIGN:DIAGNOSIS
    signs: list[str] = []  # taught ones that the bundle has learned to see


class ModelSwitch(Detail):
    model: str  # empty for the one that ships with Hilum
    replaced: str
    undo: bool = False


class TaughtSign(Detail):
    """One version of a sign that the site added."""

    id: str
    version: int
    name: str
    definition: str
    links: dict[str, Literal[1, -1]]
    parent: str | None = None  # the sign that its name names too
    withdrawn: bool = False


class CaseSetChange(Detail):
    name: str
    use: str
    cases: int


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
