"""What a reader can do to a reading.

A step that would change nothing is not an event and never fails, so a repeated request is harmless.
"""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace

import sqlalchemy as sa

from core.audit import details
from core.audit.details import Action
from core.errors import HilumError, Stale
from core.findings import Finding, State
from core.imaging.radiograph import View
from core.inference.study_signs import FilmChoices
from core.reading.amendment import Amendment
from core.reading.case_reads import aided_read, blind_read
from core.reading.clearance import clear_to_sign, earlier_reports
from core.reading.corrections import logged_changes
from core.reading.drafts import Draft, Drafts
from core.reading.findings_editor import FindingsEditor
from core.reading.following import as_signed
from core.reading.open_reading import FILMS_CHANGED
from core.reading.prediction import film_choices, predict, read_study, unedited_flags
from core.reading.review import Review
from core.reading.signature import Telling, Told, describe_addendum, describe_signature
from core.reading.signed_text import Section
from core.reading.state import Reading
from core.reading.texts import checked_text
from core.reading.ticks import clear_ticks, set_tick
from core.studies.cases import Use, save_read

_NO_LONGER_FIRST = "The model's result has already been shown, so this is no longer a first read."


class ReadingEditor(FindingsEditor):
    def open(self) -> None:
        hidden = self.is_hidden() and self.is_blind()
        self._commit(Action.OPEN, details.Opening(model_hidden=hidden, images=self.study.hashes))

    def refresh(self, newest_model: bool = False) -> None:
        """Predict again if a film has arrived. The model changes only on request, or when the old one is gone."""
        reading, self.seen = self.reading, None
        older = reading.model != self.models.served.hash or any(film.can_overrule is None for film in reading.films)
        outdated = self.model is None or (newest_model and older)
        if (outdated or reading.hashes != self.study.hashes) and not reading.is_closed and not self.is_hidden():
            self._predict(Action.PREDICT, film_choices(reading))

    def tick(self, diagnosis: str, ticked: bool) -> list[str]:
        self.models.served.catalogue.diagnosis_index(diagnosis)
        if not self.reading.is_first_look:
            raise Stale(_NO_LONGER_FIRST)
        with self.archive.database.writing() as connection:
            self._require_unchanged(connection, Action.FIRST_READ)
            set_tick(connection, self.study.id, self.reading.reader, diagnosis, ticked)
        return self.ticks()

    def commit_first_read(self, findings: Sequence[str], confidence: int | None = None) -> None:
        """Its findings become the reading's, and can be changed like any other once the model is shown.

        A diagnosis that the reader has typed by now belongs to it as much as one that was ticked.
        """
        found = sorted(set(findings))
        if self.reading.first_read == (ticked_or_typed := sorted({*found, *self._typed_diagnoses()})):
            return
        if not self.reading.is_first_look:
            raise HilumError(_NO_LONGER_FIRST)
        if self.case:
            self.require_opened()
            if self.case.use is Use.STUDY and confidence is None:
                raise HilumError("Say how sure you are, and then commit your findings.")
        for diagnosis in found:
            self.models.served.catalogue.diagnosis_index(diagnosis)
        ticked = (Finding(id=self.vocabulary.sign_of[diagnosis], state=State.PRESENT) for diagnosis in found)
        work = self.list_editor().replaced([], list(ticked))
        edits = self._corrections(self.models.served, work)
        change = self.reading.work.change_to(work)
        change["changes"] = logged_changes(self.reading, edits, None)
        change |= {"confidence": confidence} if confidence else {}
        detail = details.FirstRead(findings=ticked_or_typed, blind=self.is_blind(), stands=True, **change)

        def settle(connection: sa.Connection, reading: Reading) -> None:
            clear_ticks(connection, reading.study, reading.reader)
            if self.case:
                save_read(connection, blind_read(reading, detail))

        self._commit(Action.FIRST_READ, detail, also=settle)

    def finish_case(self, confidence: int) -> None:
        """The diagnoses that are present now are the reader's answer with the model, and the reading is locked."""
        if not self.case or self.case.use is not Use.STUDY:
            raise HilumError("Only a case of a reader study is finished. Other studies are signed.")
        if self.reading.finished:
            return
        model = self._editable()
        if not self.reading.films:
            raise HilumError("The model has not read this case yet. Open it again.")
        found = sorted(name for name, present in self.report().answers.items() if present)
        answer = details.CaseAnswer(findings=found, confidence=confidence)
        self._commit(
            Action.FINISH_CASE,
            answer,
            also=lambda connection, reading: save_read(connection, aided_read(model, reading, answer)),
        )

    def _typed_diagnoses(self) -> list[str]:
        worded = [each for text in self.report().read.values() for each in text.findings]
        return [name for name, present in self.vocabulary.answers(worded).items() if present]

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

    def mark_normal(self) -> None:
        """During a first read, that is the first read. Only a chest gets the catalogue's negatives."""
        if self.is_hidden():
            if self.ticks() or self._typed_diagnoses():
                raise HilumError("You have ticked or typed a finding, so this study is not normal.")
            self.commit_first_read([])
            self.refresh()
        self._apply_template(Action.NORMAL)

    def sign(
        self,
        impression: Draft,
        shown: Sequence[str],
        others: Mapping[Section, Draft] | None = None,
        told: Telling = None,
        unread_adds_nothing: bool = False,
        after: Collection[str] | None = None,
    ) -> None:
        """`shown` are the films on the reader's screen. The signature covers those, and they must be all there are.

        With `unread_adds_nothing` the reader vouches that the sentences which were not understood report no finding.
        `after` names the colleagues whose reports the reader has chosen to follow.
        """
        sections, signed = {**(others or {}), Section.IMPRESSION: impression}, self.reading.signature
        text = {str(section): checked_text(words.text) for section, words in sections.items() if words.text.strip()}
        if signed and all(signed.text.get(section) == text.get(section) for section in Section):
            return
        model = self._editable()
        if self.case and self.case.use.is_blind:
            raise HilumError("A case is no patient's work, so it is not signed.")
        if Section.IMPRESSION not in text:
            raise HilumError("Write an impression before signing.")
        if set(shown) != set(self.study.hashes):
            raise Stale(FILMS_CHANGED)
        drafts = self.drafts()
        stored = {section: drafts[section] for section in Section}
        report = as_signed(self.report(drafts), stored, {name: words.text for name, words in sections.items()})
        review = Review(report, unedited_flags(model, self.reading))
        signature = describe_signature(model, review, told, unread_adds_nothing)
        with self.archive.database.reading() as connection:
            if follows := earlier_reports(connection, self.study.id, self.reading.reader):
                signature = signature.model_copy(update={"follows": follows})
        if signature.told_at and isinstance(told, Told):
            text["told"] = told.who
        self._commit_words(Action.SIGN, signature, text, sections, after)

    def add_addendum(self, addendum: Draft, told: Telling = None, unread_adds_nothing: bool = False) -> None:
        """Its words amend the signed findings. The signature itself stays as it is."""
        signed = self.reading.signed
        if not signed or not addendum.text.strip():
            raise HilumError("An addendum needs a signed reading and some text.")
        text, last = {"addendum": checked_text(addendum.text)}, self.reading.addenda[-1:]
        # The same words are a double click only from a tab that has not yet seen them added.
        if self.seen not in (None, self.reading.revision) and [each.text["addendum"] for each in last] == [
            addendum.text
        ]:
            return
        amendment = Amendment(self.vocabulary, signed, addendum.text)
        detail = describe_addendum(self.model or self.models.served, self.reading, amendment, told, unread_adds_nothing)
        if detail.told_at and isinstance(told, Told):
            text["told"] = told.who
        self._commit_words(Action.ADDENDUM, detail, text, {Section.IMPRESSION: addendum})

    def amend(self, text: str) -> None:
        """Add an addendum of Hilum's own wording, which changes no finding and leaves the drafts alone."""
        self._commit(Action.ADDENDUM, details.Addendum(), {"addendum": text}, also=self._run_signing_hooks)

    def _run_signing_hooks(
        self, connection: sa.Connection, reading: Reading, after: Collection[str] | None = None
    ) -> None:
        clear_to_sign(connection, reading, after)
        for hook in self.when_signed:
            hook(connection, self.study, reading)

    def _commit_words(
        self,
        action: Action,
        detail: details.Step,
        text: Mapping[str, str],
        drafts: Mapping[Section, Draft],
        after: Collection[str] | None = None,
    ) -> None:
        """Exactly as typed. The drafts that they came from go in the same transaction."""

        def finish(connection: sa.Connection, reading: Reading) -> None:
            Drafts(connection, reading.study, reading.reader).clear_signed(drafts)
            self._run_signing_hooks(connection, reading, after)

        self._commit(action, detail, text, also=finish)
