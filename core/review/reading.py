"""A reading is the replay of its events. Undo, refresh and recovery are all this one mechanism."""

from dataclasses import dataclass, field
from typing import Any

from core.audit.events import Action, Event
from core.inference.edits import Edit, Edits, Setting, Values

CONCEPT_ACTIONS = (Action.EDIT, Action.HINT, Action.RESET, Action.UNDO, Action.REDO)
VERDICT_ACTIONS = (Action.ACCEPT, Action.OVERRULE, Action.DECIDE)


@dataclass
class Reading:
    id: str
    study: str
    reader: str
    last_seq: int = 0
    revision: int = 0  # the last event that changed anything
    model: str = ""
    films: list[dict[str, Any]] = field(default_factory=list)  # sha256, view and refusal, as last predicted
    model_concepts: Values = field(default_factory=dict)  # empty while hidden, and for a refused study
    model_diagnoses: Values = field(default_factory=dict)
    diagnoses: Values = field(default_factory=dict)
    edits: Edits = field(default_factory=dict)
    undoable: list[Edits] = field(default_factory=list)
    redoable: list[Edits] = field(default_factory=list)
    first_read: list[str] | None = None
    findings: dict[str, bool] = field(default_factory=dict)
    signature: Event | None = None
    addenda: list[Event] = field(default_factory=list)

    def concepts(self, edits: Edits | None = None) -> Values:
        edits = self.edits if edits is None else edits
        return {name: edits[name].value if name in edits else value for name, value in self.model_concepts.items()}

    def apply(self, event: Event) -> None:
        action, self.last_seq = event["action"], event["seq"]
        if action in (Action.PREDICT, Action.CORRECT_VIEW, Action.REFUSE):
            self.model, self.films, self.model_concepts = event["model"], event["films"], event["concepts"]
            self.model_diagnoses, self.diagnoses = event["model_diagnoses"], event["diagnoses_after"]
        elif action in CONCEPT_ACTIONS:
            self._change_concepts(event)
        elif action in VERDICT_ACTIONS:
            self.findings.pop(event["diagnosis"], None)
            if event["after"] is not None:
                self.findings[event["diagnosis"]] = event["after"] == "present"
        elif action == Action.FIRST_READ:
            self.first_read = event["findings"]
        elif action == Action.SIGN:
            self.signature = event
        elif action == Action.ADDENDUM:
            self.addenda.append(event)
        else:
            return
        self.revision = event["seq"]

    def _change_concepts(self, event: Event) -> None:
        if not event["changes"]:  # a hint that set nothing
            return
        if event["action"] == Action.UNDO:
            self.undoable.pop()
            self.redoable.append(self.edits)
        else:
            self.undoable.append(self.edits)
            self.redoable = self.redoable[:-1] if event["action"] == Action.REDO else []
        self.edits = dict(self.edits)
        for concept, change in event["changes"].items():
            self.edits.pop(concept, None)
            if change["setting"] != Setting.MODEL:
                self.edits[concept] = Edit(setting=change["setting"], value=change["after"], side=change["side"])
        self.diagnoses = event["diagnoses_after"]

    def changes_to(self, edits: Edits) -> dict[str, dict[str, Any]]:
        """What an event must record to turn the current edits into these."""
        before, after = self.concepts(), self.concepts(edits)
        return {
            name: {
                "setting": edits[name].setting if name in edits else Setting.MODEL,
                "side": edits[name].side if name in edits else "",
                "before": before[name],
                "after": after[name],
            }
            for name in sorted({*self.edits, *edits})
            if self.edits.get(name) != edits.get(name)
        }
