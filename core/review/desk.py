"""What a reader can do to a reading. Each step is committed to the log before it takes effect."""

import re
from collections.abc import Mapping, Sequence
from itertools import permutations
from pathlib import Path
from typing import Any

import torch

from core.audit.events import Action, Entry, Filter
from core.audit.store import AuditLog
from core.concepts.hints import HintReader, Understood, settings_from
from core.errors import HilumError
from core.folders import replacing
from core.imaging.radiograph import View
from core.inference.edits import Edit, Edits, Setting, Side, Values
from core.inference.films import LATERAL_ALONE, study_concepts
from core.model.model import Model
from core.review.reading import Reading
from core.review.shelf import Shelf, StoredStudy

MAX_TEXT_CHARACTERS = 20_000
_DIGITS = 6


def _named(names: Sequence[str], values: torch.Tensor) -> Values:
    return {name: round(value, _DIGITS) for name, value in zip(names, values.tolist(), strict=True)}


def concept_vector(model: Model, concepts: Values) -> torch.Tensor:
    return torch.tensor([concepts[name] for name in model.catalogue.concept_ids])


def diagnose(model: Model, concepts: Values) -> Values:
    return _named(model.catalogue.diagnosis_ids, model.diagnose(concept_vector(model, concepts))) if concepts else {}


def catch_up(log: AuditLog, reading: Reading) -> Reading:
    for event in log.stream(Filter(reading=reading.id), with_text=True, after=reading.last_seq):
        reading.apply(event)
    return reading


class Desk:
    """One reader's reading of one study with one model."""

    def __init__(self, model: Model, log: AuditLog, shelf: Shelf, study: StoredStudy, reading: Reading) -> None:
        self.model, self.log, self.shelf, self.study, self.reading = model, log, shelf, study, reading

    def _commit(
        self, action: Action, detail: Mapping[str, Any], text: Mapping[str, str] | None = None, overruled: str = ""
    ) -> None:
        reading = self.reading
        private = {name: self._checked_text(value) for name, value in (text or {}).items() if value.strip()}
        # A film that arrived after the prediction is not behind these numbers.
        films = detail.get("films", [] if action is Action.OPEN else reading.films)
        detail = {"model": self.model.hash, "images": [film["sha256"] for film in films] or self.study.hashes, **detail}
        reading.apply(
            self.log.append(
                Entry(reading.reader, action, reading.study, reading.id, detail, private, overruled), reading.last_seq
            )
        )

    def _checked_text(self, text: str) -> str:
        """The log can never be edited, so the patient's full name is taken out of what the reader typed."""
        if len(text) > MAX_TEXT_CHARACTERS:
            raise HilumError(f"The text has {len(text):,} characters, and the limit is {MAX_TEXT_CHARACTERS:,}.")
        for spelling in self.study.header.patient_name.split("="):
            parts = [re.escape(part.strip()) for part in spelling.split("^")[:3] if part.strip()]
            for order in (*permutations(parts, 3), *permutations(parts, 2)):
                text = re.sub(
                    r"(?<![a-z])" + r"[\s,^]*".join(order) + r"(?![a-z])", "[patient]", text, flags=re.IGNORECASE
                )
        return text.strip().encode(errors="replace").decode()

    def _require_open(self, predicted: bool = True) -> None:
        if self.reading.signature:
            raise HilumError("This reading is signed and locked. Add an addendum instead.")
        if predicted and not self.reading.model_concepts:
            raise HilumError("The model has given no result for this study.")

    def open(self, read_first: bool = False) -> None:
        reading = self.reading
        hide = read_first and not reading.films and reading.first_read is None
        self._commit(Action.OPEN, {"model_hidden": hide})
        outdated = [film["sha256"] for film in reading.films] != self.study.hashes
        if outdated and not hide and not reading.signature:
            self._predict(Action.PREDICT, {})

    def commit_first_read(self, findings: Sequence[str]) -> None:
        if self.reading.films or self.reading.first_read is not None:
            raise HilumError("The model's result has already been shown, so this is no longer a first read.")
        for diagnosis in findings:
            self.model.catalogue.diagnosis_index(diagnosis)
        self._commit(Action.FIRST_READ, {"findings": sorted(set(findings))})
        self._predict(Action.PREDICT, {})

    def _predict(self, action: Action, corrections: Mapping[str, View]) -> None:
        reading, analyses = self.reading, self.shelf.analyses(self.model, self.study)
        chosen = {film["sha256"]: View(film["view"]) for film in reading.films if film["view"]} | dict(corrections)
        views = [
            analysis.view and chosen.get(sha256, analysis.view)
            for sha256, analysis in zip(self.study.hashes, analyses, strict=True)
        ]
        vector = study_concepts(self.model, analyses, views)
        concepts = {} if vector is None else _named(self.model.catalogue.concept_ids, vector)
        films = [
            {"sha256": sha256, "view": view, "refusal": analysis.refusal or ("" if concepts else LATERAL_ALONE)}
            for sha256, view, analysis in zip(self.study.hashes, views, analyses, strict=True)
        ]
        edited = {
            name: reading.edits[name].value if name in reading.edits else value for name, value in concepts.items()
        }
        detail = {
            "films": films,
            "concepts": concepts,
            "model_diagnoses": diagnose(self.model, concepts),
            "diagnoses_before": reading.diagnoses,
            "diagnoses_after": diagnose(self.model, edited),
        }
        self._commit(action if concepts or corrections else Action.REFUSE, detail)

    def correct_view(self, sha256: str, view: View) -> None:
        self._require_open(predicted=False)
        film = next((film for film in self.reading.films if film["sha256"] == sha256 and film["view"]), None)
        if film is None:
            raise HilumError("The model did not accept that image as a chest film, so it has no view to correct.")
        if film["view"] != view:
            self._predict(Action.CORRECT_VIEW, {sha256: view})

    def _change(self, action: Action, edits: Edits, text: Mapping[str, str] | None = None) -> None:
        """Re-run the graphs, never the encoder. A step that changes nothing is not an event."""
        self._require_open()
        reading = self.reading
        if not (changes := reading.changes_to(edits)) and action is not Action.HINT:
            return
        after = diagnose(self.model, reading.concepts(edits))
        detail, overruled = {"changes": changes, "diagnoses_before": reading.diagnoses, "diagnoses_after": after}, ""
        if action is Action.EDIT:
            ((concept, change),) = changes.items()
            detail |= {"concept": concept, "before": change["before"], "after": change["after"]}
            asserts = (
                change["setting"] not in (Setting.MODEL, Setting.CANNOT_ASSESS) and change["before"] != change["after"]
            )
            overruled = concept if asserts and abs(change["after"] - reading.model_concepts[concept]) >= 0.5 else ""
        self._commit(action, detail, text, overruled)

    def edit(
        self, concept: str, setting: Setting, value: float | None = None, side: Side = "", reason: str = ""
    ) -> None:
        self.model.catalogue.concept_index(concept)
        if setting is Setting.GRADED and (value is None or not 0 <= value <= 1):
            raise HilumError("A graded value lies between 0 and 1.")
        edits = {name: edit for name, edit in self.reading.edits.items() if name != concept}
        if setting is not Setting.MODEL:
            fixed = {
                Setting.PRESENT: 1.0,
                Setting.ABSENT: 0.0,
                Setting.CANNOT_ASSESS: self.model.description.base_rates[concept],
            }
            value = round(fixed.get(setting, value or 0.0), _DIGITS)
            edits[concept] = Edit(setting=setting, value=value, side=side if setting is Setting.PRESENT else "")
        self._change(Action.EDIT, edits, {"reason": reason})

    def hint(self, text: str) -> list[Understood]:
        understood = HintReader(self.model.catalogue, self.model.description.similar_words).read(text)
        edits = dict(self.reading.edits)
        for concept, present in settings_from(understood).items():
            setting = Setting.PRESENT if present else Setting.ABSENT
            if concept not in edits or edits[concept].setting is not setting:
                edits[concept] = Edit(setting=setting, value=float(present))
        if understood:
            self._change(Action.HINT, edits, {"hint": text})
        return understood

    def undo(self) -> None:
        if self.reading.undoable:
            self._change(Action.UNDO, self.reading.undoable[-1])

    def redo(self) -> None:
        if self.reading.redoable:
            self._change(Action.REDO, self.reading.redoable[-1])

    def reset(self) -> None:
        self._change(Action.RESET, {})

    def decide(self, diagnosis: str, present: bool | None) -> None:
        """Record the reader's own finding, or withdraw it with None."""
        self._require_open()
        self.model.catalogue.diagnosis_index(diagnosis)
        before, skill = self.reading.findings.get(diagnosis), self.model.description.validation.diagnoses[diagnosis]
        if present == before:
            return
        probability, action = self.reading.diagnoses[diagnosis], Action.DECIDE
        if present is not None and skill.assessed:
            action = Action.ACCEPT if present == skill.raised(probability) else Action.OVERRULE
        words = {True: "present", False: "absent", None: None}
        self._commit(
            action,
            {"diagnosis": diagnosis, "probability": probability, "before": words[before], "after": words[present]},
        )

    def sign(self, impression: str) -> None:
        """The event holds all that the report says, so that a later model cannot change it."""
        self._require_open()
        if not impression.strip():
            raise HilumError("Write an impression before signing.")
        reading, catalogue, skills = self.reading, self.model.catalogue, self.model.description.validation.diagnoses
        detail = {
            "images": [film["sha256"] for film in reading.films if not film["refusal"]],
            "model_name": self.model.description.name,
            "not_looked_for": catalogue.not_looked_for,
            "diagnoses": [
                {
                    "id": diagnosis.id,
                    "name": diagnosis.name,
                    "finding": reading.findings.get(diagnosis.id),
                    "model": reading.model_diagnoses[diagnosis.id],
                    "current": reading.diagnoses[diagnosis.id],
                    "threshold": skills[diagnosis.id].threshold if skills[diagnosis.id].assessed else None,
                }
                for diagnosis in catalogue.diagnoses
            ],
            "signs": [
                {"id": c.id, "name": c.name, **reading.edits[c.id].model_dump()}
                for c in catalogue.concepts
                if c.id in reading.edits
            ],
        }
        self._commit(Action.SIGN, detail, {"impression": impression})
        self._draft_path.unlink(missing_ok=True)

    def add_addendum(self, text: str) -> None:
        if not self.reading.signature or not text.strip():
            raise HilumError("An addendum needs a signed reading and some text.")
        self._commit(Action.ADDENDUM, {}, {"addendum": text})
        self._draft_path.unlink(missing_ok=True)

    @property
    def _draft_path(self) -> Path:
        return self.shelf.path(self.study.id, f"{self.reading.id}.draft")

    def draft(self) -> str:
        """Unsigned text. It is kept beside the images and not in the log, since it is not yet a statement."""
        return self._draft_path.read_bytes().decode() if self._draft_path.exists() else ""

    def save_draft(self, text: str) -> None:
        with replacing(self._draft_path) as file:
            file.write(text[: 2 * MAX_TEXT_CHARACTERS].encode(errors="replace"))
