"""A reading is the replay of its events. Undo, refresh and recovery are all this one mechanism."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import Self, cast

import sqlalchemy as sa

from core.audit import details
from core.audit.details import Action, Detail
from core.audit.details.old import OldReading
from core.audit.events import Event, Filter
from core.audit.log import AuditLog
from core.findings import Finding, consolidated
from core.imaging.radiograph import View
from core.inference.edits import Edit, Edits, Setting, Values
from core.reading.work import EarlierWork, Work
from core.store.schema import readings
from core.studies.study import note_signed

_UPDATE = readings.update().where(readings.c.id == sa.bindparam("reading"))


def as_amended(signature: details.Signature, addenda: Sequence[Event[details.Addendum]]) -> details.Signature:
    amended = [event.detail.amended for event in addenda if event.detail.amended]
    return signature.amended(amended[-1]) if amended else signature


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
    work: Work = field(default_factory=Work)
    edits: Edits = field(default_factory=dict)  # the corrections that the model was last given for that work
    undoable: list[EarlierWork] = field(default_factory=list)
    redoable: list[EarlierWork] = field(default_factory=list)
    first_read: list[str] | None = None
    blind: bool | None = None
    compared: list[str] = field(default_factory=list)  # the priors that the reader has opened
    signature: Event[details.Signature] | None = None
    addenda: list[Event[details.Addendum]] = field(default_factory=list)
    finished: bool = False  # a case of a reader study, once the reader has answered with the model in view
    times: dict[Action, str] = field(default_factory=dict)  # when each kind of step was first taken
    _old: OldReading = field(default_factory=OldReading, repr=False)

    @property
    def hashes(self) -> list[str]:
        """The films that the reader was last shown. Once it is signed, those that the signature covers."""
        return (self.signature and self.signature.detail.shown) or [film.sha256 for film in self.films]

    @property
    def is_first_look(self) -> bool:
        return not (self.films or self.signature) and self.first_read is None

    @property
    def is_closed(self) -> bool:
        """Whether its findings and its model's result are fixed."""
        return bool(self.signature) or self.finished

    def seconds_between(self, starts: Iterable[Action], end: Action) -> float:
        """From the first step of any of these kinds."""
        start = min(self.times[action] for action in starts if action in self.times)
        return max(0.0, (datetime.fromisoformat(self.times[end]) - datetime.fromisoformat(start)).total_seconds())

    @property
    def is_chest(self) -> bool:
        return any(film.chest or (film.chest is None and film.view) for film in self.films)

    @property
    def overruled_refusals(self) -> dict[str, str]:
        return {film.sha256: film.overruled for film in self.films if film.overruled}

    @property
    def findings(self) -> list[Finding]:
        return consolidated(self.work.statements)

    @property
    def measurements(self) -> Mapping[str, details.Measurement]:
        return self.work.measurements

    @property
    def signed(self) -> details.Signature | None:
        """The signature, with the findings as the last addendum left them."""
        return as_amended(self.signature.detail, self.addenda) if self.signature else None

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
        if event.action not in self.times:
            self.times = self.times | {event.action: event.time}
        self._old, detail = self._old.upgrade(event.detail)
        match detail:
            case details.Prediction():
                if event.action is Action.CORRECT_VIEW:
                    before = {film.sha256: film.view for film in self.films}
                    changed = [film for film in detail.films if before.get(film.sha256, film.view) != film.view]
                    self.corrected_views = self.corrected_views | {f.sha256: View(f.view) for f in changed if f.view}
                self.model, self.films, self.model_concepts = detail.model, detail.films, detail.concepts
                self.model_diagnoses, self.diagnoses = detail.model_diagnoses, detail.diagnoses_after
                self.inferred = detail.inferred
            case details.FirstRead():
                self.first_read, self.blind = detail.findings, detail.blind
                self._change_work(detail)
            case details.ListChange():
                self._leave(event, detail)
                self._change_work(detail)
            case details.PriorView():
                self.compared = list(dict.fromkeys([*self.compared, event.study]))
                return
            case details.CaseAnswer():
                self.finished = True
            case details.Signature():
                self.signature = cast(Event[details.Signature], event)
            case details.Addendum():
                self.addenda = [*self.addenda, cast(Event[details.Addendum], event)]
            case _:
                return
        self.revision = event.seq

    def _leave(self, event: Event[Detail], change: details.ListChange) -> None:
        """Note the work as it is, for an undo or a redo."""
        earlier = EarlierWork(self.work, event.seq, change.section)
        if event.action is Action.UNDO:
            self.undoable, self.redoable = self.undoable[:-1], [*self.redoable, earlier]
        elif event.action is Action.REDO:
            self.undoable, self.redoable = [*self.undoable, earlier], self.redoable[:-1]
        elif not change.continues and self.work.after(change) != self.work:
            self.undoable, self.redoable = [*self.undoable, earlier], []

    def _change_work(self, change: details.ListChange) -> None:
        self.work = self.work.after(change)
        self.edits = {name: edit for name, edit in self.edits.items() if name not in change.changes} | {
            name: Edit.model_validate(
                {"setting": each.setting, "value": each.after, "side": each.side, "places": each.places}
            )
            for name, each in change.changes.items()
            if each.setting != Setting.MODEL
        }
        if isinstance(change, details.Result):
            self.diagnoses, self.inferred = change.diagnoses_after, change.inferred


def save_reading(connection: sa.Connection, reading: Reading, current: bool = True) -> None:
    """Bring the reading's row into line with its events."""
    signature = reading.signature
    row = {
        "revision": reading.revision,
        "has_result": bool(reading.model_concepts),
        "has_work": bool(reading.work.statements or reading.measurements or reading.first_read is not None),
        "signed": bool(signature),
        "found": signed.found if (signed := reading.signed) else [],
    }
    if not connection.execute(_UPDATE, row | {"reading": reading.id}).rowcount:
        identity = {"id": reading.id, "study": reading.study, "reader": reading.reader, "current": current}
        connection.execute(readings.insert(), row | identity)
    if signature:
        note_signed(connection, reading.study, max(event.seq for event in (signature, *reading.addenda)))
