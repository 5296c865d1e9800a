"""A reading is the replay of its events. Undo, refresh and recovery are all this one mechanism."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple, Self, cast

import sqlalchemy as sa

from core.audit import details
from core.audit.details import Action, Detail
from core.audit.events import Event, Filter
from core.audit.log import AuditLog
from core.imaging.radiograph import View
from core.inference.edits import Edit, Edits, Setting, Values
from core.store.schema import readings
from core.studies.study import note_signed

_UPDATE = readings.update().where(readings.c.id == sa.bindparam("reading"))


class Marks(NamedTuple):
    """What the reader has decided."""

    findings: dict[str, bool]
    normal: bool


@dataclass
class Reading:
    """One reader's work on one study, under however many models."""

    id: str
    study: str
    reader: str
    last_seq: int = 0
    revision: int = 0  # the last event that changed anything
    model: str = ""  # of the latest prediction
    films: list[details.PredictedFilm] = field(default_factory=list)
    corrected_views: dict[str, View] = field(default_factory=dict)  # the reader's word, which a new model keeps
    model_concepts: Values = field(default_factory=dict)  # empty while hidden, and for a refused study
    model_diagnoses: Values = field(default_factory=dict)
    diagnoses: Values = field(default_factory=dict)
    inferred: Values = field(default_factory=dict)
    edits: Edits = field(default_factory=dict)
    undoable: list[Edits | Marks] = field(default_factory=list)
    redoable: list[Edits | Marks] = field(default_factory=list)
    first_read: list[str] | None = None
    blind: bool | None = None
    findings: dict[str, bool] = field(default_factory=dict)
    normal: bool = False  # called normal, with no finding changed since
    measurements: dict[str, details.Measurement] = field(default_factory=dict)
    compared: list[str] = field(default_factory=list)  # the priors that the reader has opened
    signature: Event[details.Signature] | None = None
    addenda: list[Event[Detail]] = field(default_factory=list)

    @property
    def hashes(self) -> list[str]:
        """The films that the reader was last shown. Once it is signed, those that the signature covers."""
        return (self.signature and self.signature.detail.shown) or [film.sha256 for film in self.films]

    @property
    def is_first_look(self) -> bool:
        return not (self.films or self.signature) and self.first_read is None

    @property
    def is_chest(self) -> bool:
        return any(film.chest or (film.chest is None and film.view) for film in self.films)

    @property
    def overruled_refusals(self) -> dict[str, str]:
        return {film.sha256: film.overruled for film in self.films if film.overruled}

    @property
    def marks(self) -> Marks:
        return Marks(self.findings, self.normal)

    @property
    def signs(self) -> Values:
        """As the log last recorded them."""
        return self.model_concepts | self.inferred | {name: edit.value for name, edit in self.edits.items()}

    def catch_up(self, log: AuditLog) -> Self:
        return self.replay(log.events(Filter(reading=self.id), after=self.last_seq))

    def replay(self, events: Iterable[Event[Detail]]) -> Self:
        for event in events:
            self.apply(event)
        return self

    def apply(self, event: Event[Detail]) -> None:
        """Containers are replaced and never changed, so that a shallow copy is a snapshot."""
        self.last_seq = event.seq
        match detail := event.detail:
            case details.Prediction():
                if event.action is Action.CORRECT_VIEW:
                    before = {film.sha256: film.view for film in self.films}
                    changed = [film for film in detail.films if before.get(film.sha256, film.view) != film.view]
                    self.corrected_views = self.corrected_views | {f.sha256: View(f.view) for f in changed if f.view}
                self.model, self.films, self.model_concepts = detail.model, detail.films, detail.concepts
                self.model_diagnoses, self.diagnoses = detail.model_diagnoses, detail.diagnoses_after
                self.inferred = detail.inferred
            case details.Correction():
                self._change_concepts(event.action, detail)
            case details.Verdict():
                if detail.undoable:
                    self._leave(event.action, self.marks)
                self._change_findings({detail.diagnosis: detail.after}, normal=False)
            case details.Verdicts():
                self._leave(event.action, self.marks)
                self._change_findings(detail.findings, detail.normal)
            case details.FirstRead():
                self.first_read, self.blind = detail.findings, detail.blind
                self.findings = self.findings | dict.fromkeys(detail.findings if detail.stands else (), True)
            case details.Measuring():
                measured = self.measurements | {detail.id: detail.measurement}
                self.measurements = {name: each for name, each in measured.items() if each}
            case details.PriorView():
                self.compared = list(dict.fromkeys([*self.compared, event.study]))
                return
            case details.Signature():
                self.signature = cast(Event[details.Signature], event)
            case _ if event.action is Action.ADDENDUM:
                self.addenda = [*self.addenda, event]
            case _:
                return
        self.revision = event.seq

    def _leave(self, action: Action, state: Edits | Marks) -> None:
        if action is Action.UNDO:
            self.undoable, self.redoable = self.undoable[:-1], [*self.redoable, state]
        else:
            self.undoable = [*self.undoable, state]
            self.redoable = self.redoable[:-1] if action is Action.REDO else []

    def _change_findings(self, changes: Mapping[str, details.Finding], normal: bool) -> None:
        kept = {name: present for name, present in self.findings.items() if name not in changes}
        self.findings, self.normal = kept | {name: said == "present" for name, said in changes.items() if said}, normal

    def _change_concepts(self, action: Action, correction: details.Correction) -> None:
        if not correction.changes:  # a hint that set nothing
            return
        self._leave(action, self.edits)
        self.edits = {name: edit for name, edit in self.edits.items() if name not in correction.changes} | {
            name: Edit.model_validate({"setting": change.setting, "value": change.after, "side": change.side})
            for name, change in correction.changes.items()
            if change.setting != Setting.MODEL
        }
        self.diagnoses, self.inferred = correction.diagnoses_after, correction.inferred


def _found(signature: details.Signature) -> list[str]:
    """For the worklist's row. Signs stand in where no diagnosis was marked."""
    marked = {each.name: each.side for each in signature.diagnoses if each.finding}
    sides = marked or {each.name: each.side for each in signature.signs if each.setting == Setting.PRESENT}
    found = [", ".join(filter(None, pair)) for pair in (dict.fromkeys(signature.critical, "") | sides).items()]
    return ["Normal"] if signature.normal else found


def save_reading(connection: sa.Connection, reading: Reading, current: bool = True) -> None:
    """Bring the reading's row into line with its events."""
    signature = reading.signature
    row = {
        "revision": reading.revision,
        "has_result": bool(reading.model_concepts),
        "has_work": bool(reading.edits or reading.findings or reading.measurements or reading.first_read is not None),
        "signed": bool(signature),
        "found": _found(signature.detail) if signature else [],
    }
    if not connection.execute(_UPDATE, row | {"reading": reading.id}).rowcount:
        identity = {"id": reading.id, "study": reading.study, "reader": reading.reader, "current": current}
        connection.execute(readings.insert(), row | identity)
    if signature:
        note_signed(connection, reading.study, max(event.seq for event in (signature, *reading.addenda)))
