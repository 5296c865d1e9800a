"""A reading is the replay of its events. Undo, refresh and recovery are all this one mechanism."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Self, cast

import sqlalchemy as sa

from core.audit import details
from core.audit.details import Action, Detail
from core.audit.events import Event, Filter
from core.audit.log import AuditLog
from core.imaging.radiograph import View
from core.inference.edits import Edit, Edits, Setting, Values
from core.store.schema import readings, studies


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
    undoable: list[Edits] = field(default_factory=list)
    redoable: list[Edits] = field(default_factory=list)
    first_read: list[str] | None = None
    findings: dict[str, bool] = field(default_factory=dict)
    signature: Event[details.Signature] | None = None
    addenda: list[Event[Detail]] = field(default_factory=list)

    @property
    def hashes(self) -> list[str]:
        """The films that the reader was last shown. Once it is signed, those that the signature covers."""
        return [film.sha256 for film in self.films]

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
                kept = {name: present for name, present in self.findings.items() if name != detail.diagnosis}
                self.findings = kept | ({detail.diagnosis: detail.after == "present"} if detail.after else {})
            case details.FirstRead():
                self.first_read = detail.findings
            case details.Signature():
                self.signature = cast(Event[details.Signature], event)
            case _ if event.action is Action.ADDENDUM:
                self.addenda = [*self.addenda, event]
            case _:
                return
        self.revision = event.seq

    def _change_concepts(self, action: Action, correction: details.Correction) -> None:
        if not correction.changes:  # a hint that set nothing
            return
        if action is Action.UNDO:
            self.undoable, self.redoable = self.undoable[:-1], [*self.redoable, self.edits]
        else:
            self.undoable = [*self.undoable, self.edits]
            self.redoable = self.redoable[:-1] if action is Action.REDO else []
        self.edits = {name: edit for name, edit in self.edits.items() if name not in correction.changes} | {
            name: Edit.model_validate({"setting": change.setting, "value": change.after, "side": change.side})
            for name, change in correction.changes.items()
            if change.setting != Setting.MODEL
        }
        self.diagnoses, self.inferred = correction.diagnoses_after, correction.inferred


def save_reading(connection: sa.Connection, reading: Reading, current: bool = True) -> None:
    """Bring the reading's row into line with its events."""
    signature = reading.signature
    row = {
        "revision": reading.revision,
        "has_result": bool(reading.model_concepts),
        "has_work": bool(reading.edits or reading.findings or reading.first_read is not None),
        "signed": bool(signature),
        "found": [each.name for each in signature.detail.diagnoses if each.finding] if signature else [],
    }
    if not connection.execute(readings.update().where(readings.c.id == reading.id), row).rowcount:
        identity = {"id": reading.id, "study": reading.study, "reader": reading.reader, "current": current}
        connection.execute(readings.insert(), row | identity)
    if signature:
        connection.execute(studies.update().where(studies.c.id == reading.study), {"signed": True})
