"""What the model made of one study, and what follows if signs are set."""

from collections.abc import Mapping
from functools import cached_property
from html import escape
from typing import TYPE_CHECKING, Literal, NamedTuple

from core.errors import HilumError
from core.inference.edits import Edits, Setting, overruled_by, with_edit
from core.inference.explain import Explainer, percent
from core.inference.ranking import ranked
from core.inference.what_if import ReadStudy, Record, study_record
from core.model.model import Model
from core.notices import DISCLAIMER

if TYPE_CHECKING:
    from plotly.graph_objects import Figure

State = Literal["present", "absent", "cannot_assess", "model"] | float


class Explanation(NamedTuple):
    sentence: str
    shares: Mapping[str, float]  # by sign, the largest first


class Result:
    """Its mappings are by id, and hold the numbers of `hilum predict --json`."""

    def __init__(self, model: Model, study: ReadStudy, edits: Edits) -> None:
        self._model, self._study, self._edits = model, study, edits
        record = self._record = study_record(model, study, edits)
        self.diagnoses: Mapping[str, float] = record["diagnoses"]
        self.concepts: Mapping[str, float] = record["concepts"]
        self.flags: Mapping[str, str] = {name: str(flag) for name, flag in record["flags"].items()}
        self.places: Mapping[str, Mapping[str, float]] = record["places"]
        self.attention: Mapping[str, Mapping[str, float]] = record["attention"]
        self.ctr: float | None = record["ctr"]
        self.abnormal: float = record["abnormal"]
        self.not_assessed: list[str] = record["not_assessed"]
        self.conflicts: list[str] = record["conflicts"]
        self.files: list[str] = record["files"]
        self.notes: list[str] = record["notes"] + [f"{p.name} was not read: {p.reason}." for p in study.problems]

    def as_dict(self) -> Record:
        """The line that `hilum predict --json` prints."""
        return dict(self._record)

    def set(self, **signs: State) -> "Result":
        """A new result with these signs set too. A number grades a sign, and "model" gives it back to the model."""
        earlier = dict(self._edits)
        given: Edits = {}
        for sign, state in signs.items():
            if isinstance(state, str) and state not in set(Setting) - {Setting.GRADED}:
                raise HilumError(f"A sign is present, absent, cannot_assess, model or a number, and not '{state}'.")
            setting, value = (Setting(state), None) if isinstance(state, str) else (Setting.GRADED, float(state))
            given = with_edit(self._model, given, sign, setting, value)
            earlier.pop(sign, None)
            if setting in (Setting.PRESENT, Setting.ABSENT):
                earlier = overruled_by(self._model, earlier, sign, setting is Setting.PRESENT)
        return Result(self._model, self._study, earlier | given)

    @cached_property
    def _explainer(self) -> Explainer:
        return Explainer(self._model, self._study.signs, self._edits)

    def explain(self, diagnosis: str) -> Explanation:
        """What the diagnosis rests on, as the reading room says it."""
        sentence = self._explainer.grounds([diagnosis])[diagnosis].sentence
        return Explanation(sentence, dict(sorted(self.attention[diagnosis].items(), key=lambda pair: -pair[1])))

    def _leading(self) -> list[str]:
        order = ranked(self._model, dict(self.diagnoses))
        return [name for name in order if name in self.flags] or order[:1]

    def concept_chart(self, count: int = 15) -> "Figure":
        """The likeliest signs, and all that were set."""
        from hilum import figures

        return figures.concept_chart(self._model, self._record, count)

    def graph(self, *diagnoses: str) -> "Figure":
        """The signs that these diagnoses attend to. Without any, those that are flagged."""
        from hilum import figures

        return figures.graph(self._model, self._record, self._explainer.grounds(diagnoses or self._leading()))

    def evidence(self, name: str | None = None) -> "Figure":
        """The first frontal, with where a sign or a diagnosis lies. Without a name, the leading diagnosis."""
        from hilum import figures

        name = name or self._leading()[0]
        if name in self.diagnoses:
            glow, brightness = self._explainer.grounds([name])[name].glow, self.diagnoses[name]
        else:
            self._model.catalogue.concept_index(name)
            glow, brightness = {name: 1.0}, self._study.signs[name]
        return figures.evidence(self._model, self._study, glow, brightness)

    def _rows(self) -> list[tuple[str, ...]]:
        """As on the page, a diagnosis at which the model showed no skill has no number unless it is flagged."""
        names = {each.id: each.name for each in self._model.catalogue.diagnoses}
        grounds = self._explainer.grounds(list(self.flags)) if self.flags else {}
        return [
            (
                names[name],
                "not assessed" if name in self.not_assessed and name not in grounds else percent(self.diagnoses[name]),
                self.flags.get(name, ""),
                grounds[name].sentence if name in grounds else "",
            )
            for name in ranked(self._model, dict(self.diagnoses))
        ]

    def __repr__(self) -> str:
        flags = ", ".join(f"{name} {percent(self.diagnoses[name])}" for name in self._leading() if name in self.flags)
        return f"<Result: {flags or 'no flag'}>"

    def _repr_html_(self) -> str:
        rows = [("Diagnosis", "Probability", "Flag", "Rests on"), *self._rows()]
        table = "".join("<tr>" + "".join(f"<td>{escape(cell)}</td>" for cell in row) + "</tr>" for row in rows)
        ratio = [f"Cardiothoracic ratio {self.ctr:.2f}."] if self.ctr else []
        lines = "".join(f"<p>{escape(line)}</p>" for line in (*ratio, *self.conflicts, *self.notes, DISCLAIMER))
        return f"<table>{table}</table>{lines}"
