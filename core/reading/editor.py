"""What a reader can do to a reading.

A step that would change nothing is not an event and never fails, so a repeated request is harmless.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import sqlalchemy as sa

from core.audit import details
from core.audit.details import Action
from core.errors import HilumError, Stale
from core.imaging.radiograph import View
from core.inference.edits import Edits, Setting, Side, with_edit
from core.inference.outcome import infer
from core.inference.study_signs import FilmChoices
from core.language.hint_edits import with_hint
from core.language.hints import HintReader, Understood
from core.reading.corrections import contradicts_model, describe_correction
from core.reading.drafting import redrafted
from core.reading.drafts import Draft, Drafts
from core.reading.findings import abnormalities, undecided_rest
from core.reading.measurements import MAX_MEASUREMENTS, Drawing, measure
from core.reading.open_reading import FILMS_CHANGED, OpenReading
from core.reading.prediction import film_choices, predict, read_study, unedited_flags
from core.reading.signature import Telling, Told, describe_reading
from core.reading.signed_text import Section
from core.reading.state import Marks, Reading
from core.reading.texts import checked_text, without_name
from core.reading.ticks import clear_ticks, set_tick

_NO_LONGER_FIRST = "The model's result has already been shown, so this is no longer a first read."
_FINDING: dict[bool | None, details.Finding] = {True: "present", False: "absent", None: None}


class ReadingEditor(OpenReading):
    def open(self) -> None:
        hidden = self.is_hidden() and self._is_blind()
        self._commit(Action.OPEN, details.Opening(model_hidden=hidden, images=self.study.hashes))

    def refresh(self, newest_model: bool = False) -> None:
        """Predict again if a film has arrived. The model changes only on request, or when the old one is gone."""
        reading, self.seen = self.reading, None
        older = reading.model != self.models.served.hash or any(film.can_overrule is None for film in reading.films)
        outdated = self.model is None or (newest_model and older)
        if (outdated or reading.hashes != self.study.hashes) and not reading.signature and not self.is_hidden():
            self._predict(Action.PREDICT, film_choices(reading))

    def tick(self, diagnosis: str, ticked: bool) -> list[str]:
        self.models.served.catalogue.diagnosis_index(diagnosis)
        if not self.reading.is_first_look:
            raise Stale(_NO_LONGER_FIRST)
        with self.archive.database.writing() as connection:
            self._require_unchanged(connection, Action.FIRST_READ)
            set_tick(connection, self.study.id, self.reading.reader, diagnosis, ticked)
        return self.ticks()

    def commit_first_read(self, findings: Sequence[str]) -> None:
        """Its findings become the reading's, and can be changed like any other once the model is shown."""
        if self.reading.first_read == (found := sorted(set(findings))):
            return
        if not self.reading.is_first_look:
            raise HilumError(_NO_LONGER_FIRST)
        for diagnosis in found:
            self.models.served.catalogue.diagnosis_index(diagnosis)
        self._commit(
            Action.FIRST_READ,
            details.FirstRead(findings=found, blind=self._is_blind(), stands=True),
            also=lambda connection, reading: clear_ticks(connection, reading.study, reading.reader),
        )

    def _predict(self, action: Action, choices: FilmChoices) -> None:
        model = self.models.served
        films, concepts = read_study(self.archive, model, self.study, choices)
        prediction, outcome = predict(model, self.reading, films, concepts)
        self._commit(Action.REFUSE if action is Action.PREDICT and not concepts else action, prediction)
        self._latest = (self.reading.revision, outcome) if outcome else None

    def _predicted(self, sha256: str) -> details.PredictedFilm:
        self._require_unsigned()
        if film := next((film for film in self.reading.films if film.sha256 == sha256), None):
            return film
        raise HilumError("The model has not looked at that image.")

    def correct_view(self, sha256: str, view: View) -> None:
        film, reading = self._predicted(sha256), self.reading
        if not film.view:
            raise HilumError("The model did not accept that image as a chest film, so it has no view to correct.")
        if film.view != view:
            views = reading.corrected_views | {sha256: view}
            self._predict(Action.CORRECT_VIEW, replace(film_choices(reading), views=views))

    def overrule_refusal(self, sha256: str, overrule: bool = True) -> None:
        film, reading = self._predicted(sha256), self.reading
        if bool(film.overruled) == overrule:
            return
        if overrule and not film.can_overrule:
            raise HilumError("Only a refusal for the film's look or its body-part tag can be overruled.")
        overruled = reading.overruled_refusals.keys() ^ {sha256}
        self._predict(Action.OVERRULE_REFUSAL, replace(film_choices(reading), overruled=overruled))

    def leave_out(self, sha256: str, leave: bool = True) -> None:
        """Have the model do without a film, or read it again."""
        film, choices = self._predicted(sha256), film_choices(self.reading)
        if film.left_out == leave:
            return
        if leave and not film.view:
            raise HilumError("The model does not read that image anyway.")
        self._predict(Action.LEAVE_OUT, replace(choices, left_out=set(choices.left_out) ^ {sha256}))

    def _change(self, action: Action, edits: Edits, concept: str = "", **text: str) -> None:
        """Re-run the graphs, never the encoder."""
        model, reading = self._editable(), self.reading
        if edits == reading.edits and action is not Action.HINT:
            return
        private = {name: without_name(checked_text(each), self.study) for name, each in text.items() if each.strip()}
        outcome = infer(model, reading.model_concepts, edits) if reading.model_concepts else None
        correction = describe_correction(reading, edits, outcome, concept)
        self._commit(action, correction, private, concept if contradicts_model(reading, correction) else "")
        self._latest = (reading.revision, outcome) if outcome else None

    def edit(
        self, concept: str, setting: Setting, value: float | None = None, side: Side | None = None, reason: str = ""
    ) -> None:
        """Without a `side`, the sign keeps the one that it has."""
        edits = self.reading.edits
        kept = edits[concept].side if concept in edits else ""
        changed = with_edit(self._editable(), edits, concept, setting, value, kept if side is None else side)
        self._change(Action.EDIT, changed, concept, reason=reason)

    def set_side(self, concept: str, side: Side) -> None:
        edit = self.reading.edits.get(concept)
        if edit is None or edit.setting not in (Setting.PRESENT, Setting.GRADED):
            raise HilumError("Only a sign that you have set present, or graded, has a side.")
        self.edit(concept, edit.setting, edit.value, side)

    def hint(self, text: str) -> list[Understood]:
        model = self._editable()
        if understood := HintReader(model.catalogue, model.description.similar_words).read(text):
            self._change(Action.HINT, with_hint(model, self.reading.edits, understood), hint=text)
        return understood

    def _return_to(self, action: Action, states: Sequence[Edits | Marks]) -> None:
        for state in states[-1:]:
            if isinstance(state, Marks):
                self._mark(action, state)
            else:
                self._change(action, state)

    def undo(self) -> None:
        self._return_to(Action.UNDO, self.reading.undoable)

    def redo(self) -> None:
        self._return_to(Action.REDO, self.reading.redoable)

    def reset(self) -> None:
        self._change(Action.RESET, {})

    def decide(self, diagnosis: str, present: bool | None) -> None:
        """Record the reader's own finding, or withdraw it with None. It is held against the unedited model."""
        model, reading = self._editable(), self.reading
        model.catalogue.diagnosis_index(diagnosis)
        if present == (before := reading.findings.get(diagnosis)):
            return
        flag, action = unedited_flags(model, reading).get(diagnosis), Action.DECIDE
        if (
            present is not None
            and reading.model_concepts
            and model.description.validation.diagnoses[diagnosis].assessed
        ):
            action = Action.ACCEPT if present == bool(flag) else Action.OVERRULE
        verdict = details.Verdict(
            diagnosis=diagnosis,
            before=_FINDING[before],
            after=_FINDING[present],
            probability=reading.model_diagnoses.get(diagnosis),
            current=reading.diagnoses.get(diagnosis),
            flag=flag,
            undoable=True,
        )
        self._commit(action, verdict)

    def _mark(self, action: Action, marks: Marks) -> None:
        flags, now = unedited_flags(self._editable(), self.reading), self.reading.marks
        if marks != now:
            names = sorted({*now.findings, *marks.findings})
            changed = {
                n: _FINDING[marks.findings.get(n)] for n in names if marks.findings.get(n) != now.findings.get(n)
            }
            overrules = [name for name in flags if changed.get(name) == "absent"]
            self._commit(action, details.Verdicts(findings=changed, normal=marks.normal, overrules=overrules))

    def _with_rest_absent(self) -> dict[str, bool]:
        return self.reading.findings | dict.fromkeys(undecided_rest(self._editable().catalogue, self.reading), False)

    def mark_rest_absent(self) -> None:
        self._mark(Action.REST_ABSENT, Marks(self._with_rest_absent(), self.reading.normal))

    def mark_normal(self) -> None:
        """During a first read, that is the first read. Only a chest gets the catalogue's negatives."""
        if self.is_hidden():
            if self.ticks():
                raise HilumError("You have ticked a finding, so this study is not normal.")
            self.commit_first_read([])
            self.refresh()
        if found := abnormalities(self._editable().catalogue, self.reading):
            raise HilumError(f"Not normal, as you have marked: {'; '.join(found)}. Mark the rest absent instead.")
        self._mark(
            Action.NORMAL, Marks(self._with_rest_absent() if self.reading.is_chest else self.reading.findings, True)
        )

    def measure(self, drawing: Drawing) -> None:
        self._require_unsigned()
        kept = self.reading.measurements
        if drawing.film not in self.study.hashes:
            raise HilumError("That image is not part of the study.")
        if len(kept.keys() | {drawing.id}) > MAX_MEASUREMENTS:
            raise HilumError(f"A reading can have {MAX_MEASUREMENTS} measurements at most.")
        if drawing.concept:
            (self.model or self.models.served).catalogue.concept_index(drawing.concept)
        # From the file, as the viewer's scale is, whichever release stored the header.
        measured = measure(drawing, self.archive.radiograph(drawing.film).header)
        if measured != kept.get(drawing.id):
            self._commit(Action.MEASURE, details.Measuring(id=drawing.id, measurement=measured))

    def delete_measurement(self, measurement_id: str) -> None:
        self._require_unsigned()
        if measurement_id in self.reading.measurements:
            self._commit(Action.MEASURE, details.Measuring(id=measurement_id, measurement=None))

    def redraft(self, section: Section) -> None:
        """A section that is empty, or ends up as Hilum's own text, follows the reading again."""
        self._require_unsigned()
        drafted = self.drafted()[section]
        with self.archive.database.writing() as connection:
            self._require_unchanged(connection, Action.EDIT)
            drafts = Drafts(connection, self.study.id, self.reading.reader)
            stored = drafts[section]
            text = redrafted(stored.text, stored.basis or "", drafted) if stored.text.strip() else drafted
            changed = ("", None) if text == drafted else (text, drafted)
            if changed != (stored.text, stored.basis):
                drafts.replace(section, *changed)

    def sign(
        self,
        impression: Draft,
        shown: Sequence[str],
        others: Mapping[Section, Draft] | None = None,
        told: Telling = None,
    ) -> None:
        """`shown` are the films on the reader's screen. The signature covers those, and they must be all there are."""
        sections, signed = {**(others or {}), Section.IMPRESSION: impression}, self.reading.signature
        text = {str(section): checked_text(words.text) for section, words in sections.items() if words.text.strip()}
        if signed and all(signed.text.get(section) == text.get(section) for section in Section):
            return
        model = self._editable()
        if Section.IMPRESSION not in text:
            raise HilumError("Write an impression before signing.")
        if set(shown) != set(self.study.hashes):
            raise Stale(FILMS_CHANGED)
        signature = describe_reading(model, self.reading, self.study.hashes, told)
        if signature.told_at and isinstance(told, Told):
            text["told"] = told.who
        self._commit_words(Action.SIGN, signature, text, sections)

    def add_addendum(self, addendum: Draft) -> None:
        if not self.reading.signature or not addendum.text.strip():
            raise HilumError("An addendum needs a signed reading and some text.")
        text, last = {"addendum": checked_text(addendum.text)}, self.reading.addenda[-1:]
        # The same words are a double click only from a tab that has not yet seen them added.
        if self.seen in (None, self.reading.revision) or [event.text["addendum"] for event in last] != [addendum.text]:
            self._commit_words(Action.ADDENDUM, details.Step(), text, {Section.IMPRESSION: addendum})

    def amend(self, text: str) -> None:
        """Add an addendum of Hilum's own wording, which changes no finding and leaves the drafts alone."""
        self._commit(Action.ADDENDUM, details.Step(), {"addendum": text}, also=self._run_signing_hooks)

    def _run_signing_hooks(self, connection: sa.Connection, reading: Reading) -> None:
        for hook in self.when_signed:
            hook(connection, self.study, reading)

    def _commit_words(
        self, action: Action, detail: details.Step, text: Mapping[str, str], drafts: Mapping[Section, Draft]
    ) -> None:
        """Exactly as typed. The drafts that they came from go in the same transaction."""

        def finish(connection: sa.Connection, reading: Reading) -> None:
            Drafts(connection, reading.study, reading.reader).clear_signed(drafts)
            self._run_signing_hooks(connection, reading)

        self._commit(action, detail, text, also=finish)
