"""One reading, held open for one request. Each step is committed to the log before it takes effect."""

from collections.abc import Callable, Mapping, Sequence
from copy import copy
from dataclasses import dataclass, field

import sqlalchemy as sa

from core.audit import details
from core.audit.details import Action
from core.audit.events import Entry, parse
from core.errors import Gone, HilumError, Stale
from core.inference.outcome import Outcome, infer
from core.language.template import load_template
from core.language.vocabulary import Vocabulary
from core.model.model import Model
from core.reading.drafting import DraftReport
from core.reading.drafts import Draft, Drafts
from core.reading.models import Models
from core.reading.settings import load_settings
from core.reading.signed_text import Section
from core.reading.state import Reading, save_reading
from core.reading.statements import ListEditor
from core.reading.ticks import load_ticks
from core.store.schema import readings, studies
from core.studies.archive import Archive
from core.studies.cases import StoredCase
from core.studies.priors import Prior
from core.studies.study import StoredStudy
from core.studies.worklist import was_previewed

_CHANGED_ELSEWHERE = "This reading was changed in another tab, so your last step was not applied. It is now up to date."
FILMS_CHANGED = "The study's films have changed since you looked, so nothing was signed. Look at each, and sign again."
_STORED_STATE = (
    sa.select(studies.c.version, studies.c.removed, readings.c.revision)
    .where(studies.c.id == sa.bindparam("study"))
    .outerjoin(readings, readings.c.id == sa.bindparam("reading"))
)

SigningHook = Callable[[sa.Connection, StoredStudy, Reading], None]


class AlreadySigned(HilumError):
    code = "signed"


@dataclass
class OpenReading:
    archive: Archive
    models: Models
    study: StoredStudy
    reading: Reading
    priors: Sequence[Prior] = ()
    when_signed: Sequence[SigningHook] = ()
    seen: int | None = None  # the revision in the tab that asks for a step
    case: StoredCase | None = None
    _latest: tuple[int, Outcome] | None = field(default=None, init=False)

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

    def drafts(self) -> Drafts:
        """To read from."""
        with self.archive.database.reading() as connection:
            return Drafts(connection, self.study.id, self.reading.reader)

    def draft(self, section: Section = Section.IMPRESSION) -> Draft:
        return self.drafts()[section]

    @property
    def vocabulary(self) -> Vocabulary:
        return Vocabulary.of(self.model or self.models.served)

    def list_editor(self) -> ListEditor:
        return ListEditor(self.vocabulary, load_template(self.archive.folder), self.reading.work)

    def report(self, drafts: Drafts | None = None) -> DraftReport:
        """The findings and the text as they stand."""
        drafts = drafts or self.drafts()
        typed = {section: drafts[section].words for section in Section if drafts[section].typed}
        template, work = load_template(self.archive.folder), self.list_editor().work
        return DraftReport(self.vocabulary, template, self.study, self.reading, self.priors, work, typed)

    def ticks(self) -> list[str]:
        with self.archive.database.reading() as connection:
            return load_ticks(connection, self.study.id, self.reading.reader)

    def is_hidden(self) -> bool:
        """Whether the model waits for the reader's own findings."""
        if not self.reading.is_first_look:
            return False
        if self.case and self.case.use.is_blind:
            return True
        with self.archive.database.reading() as connection:
            return load_settings(connection, self.reading.reader).read_first

    def is_blind(self) -> bool:
        """Whether the reader has seen nothing of the model for this study, not even on the worklist."""
        with self.archive.database.reading() as connection:
            return not was_previewed(connection, self.reading.reader, self.study.id)

    def _commit(
        self,
        action: Action,
        detail: details.Step,
        text: Mapping[str, str] | None = None,
        overruled: str = "",
        also: Callable[[sa.Connection, Reading], None] | None = None,
    ) -> None:
        reading = self.reading
        if self.seen not in (None, reading.revision):
            raise Stale(_CHANGED_ELSEWHERE)
        # A film that arrived after the prediction is not behind these numbers.
        basis = {"model": reading.model or self.models.served.hash, "images": reading.hashes or self.study.hashes}
        detail = detail.model_copy(update={name: basis[name] for name in basis.keys() - detail.model_fields_set})
        entry = Entry(reading.reader, action, reading.study, reading.id, detail, text or {}, overruled)
        with self.archive.database.writing() as connection:
            self._require_unchanged(connection, action)
            event = parse(self.archive.log.append_in(connection, entry))
            save_reading(connection, changed := copy(reading).replay([event]))
            if also:
                also(connection, changed)
        reading.apply(event)
        self.seen = None

    def _require_unchanged(self, connection: sa.Connection, action: Action) -> None:
        """Under the write lock, which decides between tabs and servers."""
        row = connection.execute(_STORED_STATE, {"study": self.study.id, "reading": self.reading.id}).first()
        if row is None or (row.removed and not self.reading.signature):
            raise Gone("That study is no longer on the worklist.")
        if (row.revision or 0) != self.reading.revision:
            raise Stale(_CHANGED_ELSEWHERE)
        if action is Action.SIGN and row.version != self.study.version:
            raise Stale(FILMS_CHANGED)

    def require_opened(self) -> None:
        if not self.reading.last_seq:
            raise HilumError("Open the study first, so that the log records who saw it.")

    def _require_unsigned(self) -> None:
        self.require_opened()
        if self.reading.signature:
            raise AlreadySigned("This reading is signed and locked. Add an addendum instead.")
        if self.reading.finished:
            raise AlreadySigned("You have finished this case, so your answer is locked.")

    def _editable(self) -> Model:
        """The model whose catalogue applies, whether or not it has a result."""
        model = self._unsigned_model()
        if self.is_hidden():
            raise HilumError("Commit your first read before this.")
        return model

    def _unsigned_model(self) -> Model:
        self._require_unsigned()
        if (model := self.model) is None:
            raise Stale("The server has a new model, so your last step was not applied. The reading now shows it.")
        return model
