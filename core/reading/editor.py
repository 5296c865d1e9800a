"""What a reader can do to a reading. Each step is committed to the log before it takes effect."""

from collections.abc import Callable, Mapping, Sequence
from copy import copy

import sqlalchemy as sa

from core.audit import details
from core.audit.details import Action
from core.audit.events import Entry, parse
from core.concepts.hints import HintReader, Understood
from core.errors import Gone, HilumError, Stale
from core.imaging.radiograph import View
from core.inference.edits import Edits, Setting, Side, Values, named, with_edit, with_hint
from core.inference.films import LATERAL_ALONE, study_concepts
from core.inference.outcome import Origin, Outcome, infer
from core.model.model import Model
from core.reading.drafts import Draft, clear_signed_draft, load_draft
from core.reading.models import Models
from core.reading.settings import load_settings
from core.reading.signature import describe_reading
from core.reading.state import Reading, save_reading
from core.reading.texts import checked_text, without_name
from core.store.schema import readings, studies
from core.studies.analyses import film_analyses
from core.studies.archive import Archive
from core.studies.study import StoredStudy
from core.studies.worklist import was_previewed

CHANGED_ELSEWHERE = "This reading was changed in another tab, so your last step was not applied. It is now up to date."
_FILMS_CHANGED = "The study's films have changed since you looked, so nothing was signed. Look at each, and sign again."
_FINDING: dict[bool | None, details.Finding] = {True: "present", False: "absent", None: None}


class AlreadySigned(HilumError):
    code = "signed"


def _inferred(outcome: Outcome) -> Values:
    return {name: outcome.signs[name] for name, origin in outcome.origins.items() if origin is Origin.INFERRED}


class ReadingEditor:
    def __init__(self, archive: Archive, models: Models, study: StoredStudy, reading: Reading) -> None:
        self.archive, self.models, self.study, self.reading = archive, models, study, reading
        self._latest: tuple[int, Outcome] | None = None

    @property
    def model(self) -> Model | None:
        """The one that made the reading's numbers. None if the data folder has no copy of it."""
        return self.models.find(self.reading.model) if self.reading.model else self.models.served

    def model_with_result(self) -> Model:
        if not self.reading.model_concepts or (model := self.model) is None:
            raise HilumError("The model has given no result for this study.")
        return model

    def outcome(self) -> Outcome:
        """With the logged numbers, so that the page and the log agree to the last digit on any processor."""
        reading = self.reading
        if self._latest is None or self._latest[0] != reading.revision:
            self._latest = reading.revision, infer(self.model_with_result(), reading.model_concepts, reading.edits)
        return self._latest[1].model_copy(update={"diagnoses": reading.diagnoses})

    def draft(self) -> Draft:
        with self.archive.database.reading() as connection:
            return load_draft(connection, self.study.id, self.reading.reader)

    def is_hidden(self) -> bool:
        """Whether the model waits for the reader's own findings."""
        if self.reading.films or self.reading.first_read is not None:
            return False
        with self.archive.database.reading() as connection:
            return load_settings(connection, self.reading.reader).read_first

    def _is_blind(self) -> bool:
        with self.archive.database.reading() as connection:
            return not was_previewed(connection, self.reading.reader, self.study.id)

    def _commit(
        self,
        action: Action,
        detail: details.Step,
        text: Mapping[str, str] | None = None,
        overruled: str = "",
        also: Callable[[sa.Connection], None] | None = None,
    ) -> None:
        reading = self.reading
        # A film that arrived after the prediction is not behind these numbers.
        basis = {"model": reading.model or self.models.served.hash, "images": reading.hashes or self.study.hashes}
        detail = detail.model_copy(update={name: basis[name] for name in basis.keys() - detail.model_fields_set})
        entry = Entry(reading.reader, action, reading.study, reading.id, detail, text or {}, overruled)
        with self.archive.database.writing() as connection:
            self._require_unchanged(connection, action)
            event = parse(self.archive.log.append_in(connection, entry))
            save_reading(connection, copy(reading).replay([event]))
            if also:
                also(connection)
        reading.apply(event)

    def _require_unchanged(self, connection: sa.Connection, action: Action) -> None:
        """Under the write lock, which decides between tabs and servers."""
        query = sa.select(studies.c.version, studies.c.removed, readings.c.revision).where(
            studies.c.id == self.study.id
        )
        row = connection.execute(query.outerjoin(readings, readings.c.id == self.reading.id)).first()
        if row is None or (row.removed and not self.reading.signature):
            raise Gone("That study is no longer on the worklist.")
        if (row.revision or 0) != self.reading.revision:
            raise Stale(CHANGED_ELSEWHERE)
        if action is Action.SIGN and row.version != self.study.version:
            raise Stale(_FILMS_CHANGED)

    def _require_unsigned(self) -> None:
        if self.reading.signature:
            raise AlreadySigned("This reading is signed and locked. Add an addendum instead.")

    def _editable(self) -> Model:
        self._require_unsigned()
        if self.model is None:
            raise Stale("The server has a new model, so your last step was not applied. The reading now shows it.")
        return self.model_with_result()

    def open(self) -> None:
        hidden = self.is_hidden() and self._is_blind()
        self._commit(Action.OPEN, details.Opening(model_hidden=hidden, images=self.study.hashes))

    def refresh(self, newest_model: bool = False) -> None:
        """Predict again if a film has arrived. The model changes only on request, or when the old one is gone."""
        reading = self.reading
        outdated = self.model is None or (newest_model and reading.model != self.models.served.hash)
        if (outdated or reading.hashes != self.study.hashes) and not reading.signature and not self.is_hidden():
            self._predict(Action.PREDICT, {})

    def commit_first_read(self, findings: Sequence[str]) -> None:
        if self.reading.films or self.reading.first_read is not None:
            raise HilumError("The model's result has already been shown, so this is no longer a first read.")
        for diagnosis in findings:
            self.models.served.catalogue.diagnosis_index(diagnosis)
        self._commit(Action.FIRST_READ, details.FirstRead(findings=sorted(set(findings)), blind=self._is_blind()))

    def _predict(self, action: Action, corrections: Mapping[str, View]) -> None:
        reading, model, hashes = self.reading, self.models.served, self.study.hashes
        analyses = film_analyses(self.archive, model, hashes)
        chosen = reading.corrected_views | dict(corrections)
        views = [
            analysis.view and chosen.get(each, analysis.view) for each, analysis in zip(hashes, analyses, strict=True)
        ]
        vector = study_concepts(model, analyses, views)
        concepts = {} if vector is None else named(model.catalogue.concept_ids, vector)
        unedited = infer(model, concepts, {}) if concepts else None
        edited = infer(model, concepts, reading.edits) if concepts and reading.edits else unedited
        films = [
            details.PredictedFilm(
                sha256=each, view=view, refusal=analysis.refusal or ("" if concepts else LATERAL_ALONE)
            )
            for each, view, analysis in zip(hashes, views, analyses, strict=True)
        ]
        prediction = details.Prediction(
            model=model.hash,
            images=hashes,
            films=films,
            concepts=concepts,
            model_diagnoses=unedited.diagnoses if unedited else {},
            model_flags={**unedited.flags} if unedited else {},
            diagnoses_before=reading.diagnoses,
            diagnoses_after=edited.diagnoses if edited else {},
            inferred=_inferred(edited) if edited else {},
        )
        self._commit(action if concepts or corrections else Action.REFUSE, prediction)
        self._latest = (reading.revision, edited) if edited else None

    def correct_view(self, sha256: str, view: View) -> None:
        self._require_unsigned()
        film = next((film for film in self.reading.films if film.sha256 == sha256 and film.view), None)
        if film is None:
            raise HilumError("The model did not accept that image as a chest film, so it has no view to correct.")
        if film.view != view:
            self._predict(Action.CORRECT_VIEW, {sha256: view})

    def _change(self, action: Action, edits: Edits, concept: str = "", **text: str) -> None:
        """Re-run the graphs, never the encoder. A step that changes nothing is not an event."""
        model, reading = self._editable(), self.reading
        changed = sorted(name for name in {*reading.edits, *edits} if reading.edits.get(name) != edits.get(name))
        if not changed and action is not Action.HINT:
            return
        private = {name: without_name(checked_text(each), self.study) for name, each in text.items() if each.strip()}
        outcome, before, changes = infer(model, reading.model_concepts, edits), reading.signs, {}
        for name in changed:
            edit = edits.get(name)
            after = edit.value if edit else outcome.signs.get(name, before.get(name, 0.0))
            setting, side = (edit.setting, edit.side) if edit else (Setting.MODEL, "")
            changes[name] = details.Change(setting=setting, side=side, before=before.get(name, after), after=after)
        correction = details.Correction(
            changes=changes,
            diagnoses_before=reading.diagnoses,
            diagnoses_after=outcome.diagnoses,
            inferred=_inferred(outcome),
        )
        overruled = ""
        if change := changes.get(concept):
            correction = correction.model_copy(
                update={"concept": concept, "before": change.before, "after": change.after}
            )
            asserts = change.setting not in (Setting.MODEL, Setting.CANNOT_ASSESS) and change.before != change.after
            overruled = concept if asserts and abs(change.after - reading.model_concepts[concept]) >= 0.5 else ""
        self._commit(action, correction, private, overruled)
        self._latest = reading.revision, outcome

    def edit(
        self, concept: str, setting: Setting, value: float | None = None, side: Side = "", reason: str = ""
    ) -> None:
        edits = with_edit(self._editable(), self.reading.edits, concept, setting, value, side)
        self._change(Action.EDIT, edits, concept, reason=reason)

    def hint(self, text: str) -> list[Understood]:
        model = self._editable()
        if understood := HintReader(model.catalogue, model.description.similar_words).read(text):
            self._change(Action.HINT, with_hint(model, self.reading.edits, understood), hint=text)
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
        """Record the reader's own finding, or withdraw it with None. It is held against the unedited model."""
        model, reading = self._editable(), self.reading
        model.catalogue.diagnosis_index(diagnosis)
        if present == (before := reading.findings.get(diagnosis)):
            return
        flag, action = infer(model, reading.model_concepts, {}).flags.get(diagnosis), Action.DECIDE
        if present is not None and model.description.validation.diagnoses[diagnosis].assessed:
            action = Action.ACCEPT if present == bool(flag) else Action.OVERRULE
        verdict = details.Verdict(
            diagnosis=diagnosis,
            before=_FINDING[before],
            after=_FINDING[present],
            probability=reading.model_diagnoses[diagnosis],
            current=reading.diagnoses[diagnosis],
            flag=flag,
        )
        self._commit(action, verdict)

    def require_shown(self, shown: Sequence[str]) -> None:
        if not set(shown) == set(self.reading.hashes) == set(self.study.hashes):
            raise Stale(_FILMS_CHANGED)

    def sign(self, impression: Draft, shown: Sequence[str]) -> None:
        """`shown` are the films on the reader's screen. The signature covers those, and they must be all there are."""
        model = self._editable()
        if not impression.text.strip():
            raise HilumError("Write an impression before signing.")
        self.require_shown(shown)
        self._commit_words(Action.SIGN, describe_reading(model, self.reading), "impression", impression)

    def add_addendum(self, addendum: Draft) -> None:
        if not self.reading.signature or not addendum.text.strip():
            raise HilumError("An addendum needs a signed reading and some text.")
        self._commit_words(Action.ADDENDUM, details.Step(), "addendum", addendum)

    def _commit_words(self, action: Action, detail: details.Step, name: str, words: Draft) -> None:
        """Exactly as typed. The draft that they came from goes in the same transaction."""

        def clear_draft(connection: sa.Connection) -> None:
            clear_signed_draft(connection, self.study.id, self.reading.reader, words)

        self._commit(action, detail, {name: checked_text(words.text)}, also=clear_draft)
