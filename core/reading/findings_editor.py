"""The steps that change the list of findings. Each is one event, re-runs the graphs, and is undone by one undo."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

import sqlalchemy as sa

from core.audit import details
from core.audit.details import Action
from core.errors import HilumError, Stale
from core.findings import Change, Finding, Side, State
from core.inference.edits import DIGITS, Edits, Setting
from core.inference.outcome import infer
from core.language.drafting import phrase
from core.model.model import Model
from core.reading import following
from core.reading.corrections import contradicts_model, logged_changes, model_corrections
from core.reading.drafting import READ_SECTIONS
from core.reading.drafts import Drafts, StoredDraft
from core.reading.measurements import MAX_MEASUREMENTS, Drawing, is_lateral, measure, measured_ratio
from core.reading.open_reading import OpenReading
from core.reading.prediction import inferred_signs, unedited_flags
from core.reading.signed_text import Section
from core.reading.state import Reading
from core.reading.texts import MAX_TEXT_CHARACTERS, checked_text, without_name
from core.reading.work import EarlierWork, Work

_ANSWERS: dict[bool | None, details.Answer] = {True: "present", False: "absent", None: None}
_AlsoInTransaction = Callable[[sa.Connection, Reading], None]


class FindingsEditor(OpenReading):
    def _corrections(self, model: Model, work: Work) -> Edits:
        findings = self.vocabulary.findings(work.statements)
        return model_corrections(model, findings, measured_ratio(self.study, self.reading, work))

    def _take(
        self,
        action: Action,
        work: Work,
        kind: type[details.ListChange] = details.Correction,
        private: Mapping[str, str] | None = None,
        also: _AlsoInTransaction | None = None,
        **fields: Any,
    ) -> None:
        """Log the change to `work`, with the model's result for it. The encoder never runs."""
        model, reading = self._unsigned_model(), self.reading
        if work.says_the_same_as(self.list_editor().work) and action not in (Action.UNDO, Action.REDO):
            return
        edits = self._corrections(model, work)
        outcome = infer(model, reading.model_concepts, edits) if reading.model_concepts else None
        changes, clicked = logged_changes(reading, edits, outcome), fields.get("concept", "")
        if change := changes.get(clicked):
            fields |= {"before": change.before, "after": change.after}
        fields |= reading.work.change_to(work) | {
            "changes": changes,
            "diagnoses_before": reading.diagnoses,
            "diagnoses_after": outcome.diagnoses if outcome else {},
            "inferred": inferred_signs(outcome),
        }
        overruled = clicked if contradicts_model(reading, clicked, change) else ""
        self._commit(action, kind(**fields), private, overruled, also)
        self._latest = (reading.revision, outcome) if outcome else None

    def _edit(self, work: Work, sign: str, reason: str = "") -> None:
        private = {"reason": without_name(checked_text(reason), self.study)} if reason.strip() else {}
        self._take(Action.EDIT, _no_longer_normal(work), private=private, concept=sign)

    def edit(
        self, concept: str, setting: Setting, value: float | None = None, side: Side | None = None, reason: str = ""
    ) -> None:
        """One click on a sign. Without a `side`, its findings keep those that they have."""
        self._editable()
        self.vocabulary.checked(Finding(id=concept, state=State.ABSENT))
        findings = self.list_editor()
        if setting is Setting.MODEL:
            return self._edit(findings.withdrawn(concept), concept, reason)
        if setting is not Setting.GRADED:
            return self._edit(findings.with_state(concept, State(setting.value), side=side), concept, reason)
        if value is None or not 0 <= value <= 1:
            raise HilumError("A graded value lies between 0 and 1.")
        value = round(value, DIGITS)
        state = {0.0: State.ABSENT, 1.0: State.PRESENT}.get(value, State.POSSIBLE)
        self._edit(findings.with_state(concept, state, value if 0 < value < 1 else None, side), concept, reason)

    def set_side(self, concept: str, side: Side) -> None:
        self._editable()
        self._edit(self.list_editor().with_side(concept, side), concept)

    def describe(self, old: Finding | None, new: Finding | None) -> None:
        """Add a finding, replace one of the list, or withdraw it."""
        self._editable()
        olds, news = [old] if old else [], [self.vocabulary.checked(new)] if new else []
        listed = self.vocabulary.findings(self.list_editor().work.statements)
        if any(each not in listed for each in olds) or olds == news:
            return
        if news and not olds and news[0] in listed:
            return
        self._edit(self.list_editor().replaced(olds, news), (news or olds)[0].id)

    def carry_over(self, earlier: Finding, change: Change) -> None:
        """Say how a prior's finding has changed. Only one that is the same keeps its size and severity."""
        self._editable()
        site = Finding(id=earlier.id, state=earlier.state, side=earlier.side, place=earlier.place, kind=earlier.kind)
        kept = earlier.but(age="" if earlier.age == "acute" else earlier.age) if change == "same" else site
        new = self.vocabulary.checked(kept.but(change=change, multiple=earlier.multiple))
        listed = self.vocabulary.findings(self.list_editor().work.statements)
        old = [
            each for each in listed if each.id == site.id and each.change and each.covers(site.but(state=each.state))
        ]
        if old != [new]:
            self._edit(self.list_editor().replaced(old, [new]), new.id)

    def decide(self, diagnosis: str, present: bool | None) -> None:
        """Answer a diagnosis through the sign that restates it, or withdraw the answer with None."""
        model, reading, findings = self._editable(), self.reading, self.list_editor()
        model.catalogue.diagnosis_index(diagnosis)
        sign, before = self.vocabulary.sign_of[diagnosis], self.report().answers.get(diagnosis)
        if present is None:
            work = replace(findings.withdrawn(sign), normal=False) if before is not None else findings.withdrawn(sign)
        else:
            work = findings.with_state(sign, State.PRESENT if present else State.ABSENT)
        flag, action = unedited_flags(model, reading).get(diagnosis), Action.DECIDE
        assessed = reading.model_concepts and model.description.validation.diagnoses[diagnosis].assessed
        if present is not None and assessed:
            action = Action.ACCEPT if present == bool(flag) else Action.OVERRULE
        self._take(
            action,
            _no_longer_normal(work),
            details.Decision,
            diagnosis=diagnosis,
            before=_ANSWERS[before],
            after=_ANSWERS[present],
            probability=reading.model_diagnoses.get(diagnosis),
            current=reading.diagnoses.get(diagnosis),
            flag=flag,
        )

    def _apply_template(self, action: Action) -> None:
        model, report, normal = self._editable(), self.report(), action is Action.NORMAL
        if normal and (abnormal := [each for each in report.findings if each.state is not State.ABSENT]):
            said = "; ".join(phrase(self.vocabulary, each) for each in abnormal)
            raise HilumError(f"Not normal, as you have reported: {said}. Call the rest normal instead.")
        if normal and not replace(report, work=replace(report.work, normal=True)).normal:
            raise HilumError("Not normal, as you have measured a sign or declared the report critical.")
        if self.reading.is_chest:
            work = self.list_editor().with_template(normal)
        elif normal:
            work = replace(report.work, normal=True)
        else:
            raise HilumError("The normal template is for a chest radiograph, and this study is not known to be one.")
        answers = replace(report, work=work).answers
        changed = {name: _ANSWERS[answer] for name, answer in answers.items() if answer != report.answers.get(name)}
        overrules = [name for name in unedited_flags(model, self.reading) if changed.get(name) == "absent"]
        self._take(action, work, details.Sweep, findings=changed, overrules=overrules)

    def mark_rest_normal(self) -> None:
        """Add each line of the normal template that no finding displaces."""
        self._apply_template(Action.REST_ABSENT)

    def declare_critical(self, critical: bool) -> None:
        self._editable()
        self._take(Action.DECLARE_CRITICAL, replace(self.list_editor().work, declared_critical=critical))

    def reset(self) -> None:
        self._editable()
        self._take(Action.RESET, self.list_editor().without_clicks())

    def measure(self, drawing: Drawing) -> None:
        self._require_unsigned()
        if drawing.film not in self.study.hashes:
            raise HilumError("That image is not part of the study.")
        if len(self.reading.measurements.keys() | {drawing.id}) > MAX_MEASUREMENTS:
            raise HilumError(f"A reading can have {MAX_MEASUREMENTS} measurements at most.")
        if drawing.kind == "ratio" and is_lateral(self.study, self.reading, drawing.film):
            raise HilumError("A cardiothoracic ratio is measured on a frontal film, and this one is a lateral.")
        if drawing.concept:
            self.vocabulary.checked(Finding(id=drawing.concept, state=State.PRESENT))
        # From the file, as the viewer's scale is, whichever release stored the header.
        self._set_measurement(drawing.id, measure(drawing, self.archive.radiograph(drawing.film).header))

    def delete_measurement(self, measurement_id: str) -> None:
        self._require_unsigned()
        self._set_measurement(measurement_id, None)

    def _set_measurement(self, name: str, measurement: details.Measurement | None) -> None:
        work = self.list_editor().with_measurement(name, measurement)
        self._take(Action.MEASURE, work, details.Measuring, id=name, measurement=measurement)

    def _return_to(self, action: Action, history: Sequence[EarlierWork]) -> None:
        """A step that words made takes those words back with it."""
        self._require_unsigned()
        if not history:
            return
        earlier = history[-1]
        if not earlier.section:
            return self._take(action, earlier.work)
        section = Section(earlier.section)

        def restore_words(connection: sa.Connection, reading: Reading) -> None:
            drafts = Drafts(connection, reading.study, reading.reader)
            drafts.store(section, following.restored(drafts[section], reading.revision, earlier.event))

        self._take(action, earlier.work, also=restore_words, section=earlier.section)

    def undo(self) -> None:
        self._return_to(Action.UNDO, self.reading.undoable)

    def redo(self) -> None:
        self._return_to(Action.REDO, self.reading.redoable)

    def follow_words(self) -> None:
        """Take the findings from what has been typed, and bring Hilum's sentences among those words up to date."""
        if self.reading.is_closed or not self.reading.last_seq or self.model is None or self.is_hidden():
            return
        with suppress(Stale):  # a newer save or step has come, whose own request follows the words
            drafts = self.drafts()
            for section in READ_SECTIONS:
                if self._read_section(drafts, section):
                    drafts = self.drafts()
            report = self.report(drafts)
            redrafted = {name: following.redrafted(report, name, drafts[name]) for name in report.typed}
            if changed := {name: draft for name, draft in redrafted.items() if draft != drafts[name]}:
                with self.archive.database.writing() as connection:
                    self._require_unchanged(connection, Action.TEXT)
                    self._store_drafts(connection, drafts, changed)

    def _store_drafts(self, connection: sa.Connection, read: Drafts, changed: Mapping[Section, StoredDraft]) -> None:
        drafts = Drafts(connection, self.study.id, self.reading.reader)
        for section, draft in changed.items():
            if drafts[section] != read[section]:
                raise Stale("The draft has changed.")
            drafts.store(section, draft)

    def _read_section(self, drafts: Drafts, section: Section) -> bool:
        """Whether its words changed the findings."""
        draft = drafts[section]
        followed = draft.followed
        if not draft.typed or followed == draft.words or len(draft.text) > MAX_TEXT_CHARACTERS:
            return False
        report = self.report(drafts)
        work = following.following_words(report, section, followed)
        if work.says_the_same_as(report.work):
            return False
        earlier = following.before_this_sentence(self.vocabulary, followed, draft.words)
        last = self.reading.undoable[-1] if self.reading.undoable and not self.reading.redoable else None
        begun = draft.basis.earlier.get(last.event) if last and draft.basis else None
        continues = begun is not None and begun.sentence == earlier.sentence
        redrafted = following.redrafted(replace(report, work=work), section, draft)

        def keep_words(connection: sa.Connection, reading: Reading) -> None:
            kept = redrafted if continues else following.remembering(redrafted, reading.revision, earlier)
            self._store_drafts(connection, drafts, {section: kept})

        self._take(Action.TEXT, work, also=keep_words, section=section.value, continues=continues)
        return True


def _no_longer_normal(work: Work) -> Work:
    """After a click has found something, withdrawing it does not make the study normal again by itself."""
    return replace(work, normal=work.normal and all(each.state is State.ABSENT for each in work.statements))
