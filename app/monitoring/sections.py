"""What monitoring shows, section by section. The page and the report are both drawn from this list."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import plotly.graph_objects as go

from app.monitoring import figures, headlines
from app.monitoring.figures import Groups, in_words
from core.catalogue import Catalogue
from core.errors import HilumError
from core.monitoring.period import Overview
from core.monitoring.rates import ENOUGH, Rate
from core.monitoring.tally import ALL, BLIND_OUTCOMES, SIGN_OUTCOMES, SIGNED_OUTCOMES, Count, Tally

Row = list[str | int]


class Names(dict[str, str]):
    """By id. What only an earlier model had is named after its id."""

    def __missing__(self, key: str) -> str:
        return key.replace("_", " ").capitalize()


def diagnosis_names(catalogue: Catalogue) -> Names:
    return Names({ALL: "All diagnoses"} | {each.id: each.name for each in catalogue.diagnoses})


def sign_names(catalogue: Catalogue) -> Names:
    return Names({each.id: each.name for each in catalogue.concepts})


@dataclass(frozen=True)
class Shown:
    overview: Overview
    catalogue: Catalogue

    def __post_init__(self) -> None:
        """An empty table must mean that nothing happened, and not that a word was mistyped."""
        if self.subject not in self.diagnoses and self.subject not in self.overview.whole.subjects(Count.SCORED):
            raise HilumError("There is no such diagnosis. Choose one from the list.")

    @property
    def subject(self) -> str:
        return self.overview.selection.diagnosis

    @property
    def diagnoses(self) -> Names:
        return diagnosis_names(self.catalogue)


class Chart(NamedTuple):
    id: str
    draw: Callable[[Shown], go.Figure]


class Table(NamedTuple):
    id: str
    title: str
    columns: list[str]
    rows: Callable[[Shown], list[Row] | list[list[str]]]


class Section(NamedTuple):
    id: str
    title: str
    note: str
    charts: list[Chart]
    tables: list[Table]


def _both_ways(id: str, title: str, draw: Callable[[str, Groups, str, bool], go.Figure]) -> list[Chart]:
    return [
        Chart(f"{id}-by-month", lambda shown: draw(f"{title}, by month", shown.overview.by_month, shown.subject, True)),
        Chart(
            f"{id}-by-scanner",
            lambda shown: draw(f"{title}, by scanner", shown.overview.by_scanner, shown.subject, False),
        ),
    ]


def _rates(id: str, title: str, series: Mapping[str, Callable[[Tally, str], Rate]]) -> list[Chart]:
    def draw(title: str, groups: Groups, subject: str, joined: bool) -> go.Figure:
        def of(rate: Callable[[Tally, str], Rate], tally: Tally) -> Rate:
            return rate(tally, subject)

        return figures.rates_chart(title, groups, {name: partial(of, rate) for name, rate in series.items()}, joined)

    return _both_ways(id, title, draw)


class _Columns(NamedTuple):
    """Counts and rates that several tables show, each for other groups."""

    counts: Mapping[str, list[Count]]
    rates: Mapping[str, Callable[[Tally, str], Rate]]

    def _rows(self, groups: list[tuple[str, Tally, str]]) -> list[Row]:
        rows: list[Row] = []
        for name, tally, subject in groups:
            if any(counts := [tally.total(parts, subject) for parts in self.counts.values()]):
                rows.append([name, *counts, *(in_words(rate(tally, subject)) for rate in self.rates.values())])
        return rows

    def by_diagnosis(self, id: str) -> Table:
        def rows(shown: Shown) -> list[Row]:
            whole, names = shown.overview.whole, shown.diagnoses
            subjects = sorted(whole.subjects(*SIGNED_OUTCOMES, Count.UNDECIDED), key=names.__getitem__)
            return self._rows([(names[subject], whole, subject) for subject in [ALL, *subjects]])

        return Table(f"{id}-diagnoses", "By diagnosis", ["Diagnosis", *self.counts, *self.rates], rows)

    def by(self, id: str, group: str, groups: Callable[[Overview], Groups], remark: str = "") -> Table:
        def rows(shown: Shown) -> list[Row]:
            return self._rows([(name, tally, shown.subject) for name, tally in groups(shown.overview).items()])

        return Table(f"{id}-{group}s", f"By {group}{remark}", [group.capitalize(), *self.counts, *self.rates], rows)

    def by_reader(self, id: str) -> Table:
        return self.by(id, "reader", lambda overview: overview.by_reader, ", on every scanner")


_AGREEMENT = _Columns(
    {
        "Agreed present": [Count.AGREED_PRESENT],
        "Agreed absent": [Count.AGREED_ABSENT],
        "False flags": [Count.FALSE_FLAG],
        "Misses": [Count.MISSED],
        "Undecided": [Count.UNDECIDED],
    },
    {"Agreement": Tally.agreement, "Missed, of present": Tally.miss_rate, "Flagged, of absent": Tally.false_flag_rate},
)
_BLIND = _Columns(
    {
        "Agreed": list(BLIND_OUTCOMES[:2]),
        "False flags": [Count.BLIND_FALSE_FLAG],
        "Misses": [Count.BLIND_MISSED],
        "Changed to the model": [Count.CHANGED_TO_MODEL],
        "Changed away": [Count.CHANGED_FROM_MODEL],
    },
    {
        "Blind agreement": Tally.blind_agreement,
        "Changed, of all": Tally.change_rate,
        "Changed, when contradicted": Tally.sway_rate,
    },
)


def _sign_rows(shown: Shown) -> list[Row]:
    whole, names = shown.overview.whole, sign_names(shown.catalogue)
    return [
        [names[sign], *(whole.get(count, sign) for count in SIGN_OUTCOMES), in_words(whole.correction_rate(sign))]
        for sign in sorted(whole.subjects(*SIGN_OUTCOMES), key=lambda sign: -whole.correction_rate(sign).hits)
    ]


def _refused_files(shown: Shown) -> list[Row]:
    intake = shown.overview.intake
    return [[Names()[cause], intake.get(Count.REFUSED_FILES, cause)] for cause in intake.subjects(Count.REFUSED_FILES)]


def _by_short_hash(overview: Overview) -> Groups:
    return {model[:12]: tally for model, tally in overview.by_model.items()}


LEGEND = f"Whiskers and brackets are 95% intervals. A hollow point rests on fewer than {ENOUGH}: too few to tell."
DRIFT = Section(
    "drift",
    "Drift",
    headlines.DRIFT_TEST,
    [],
    [
        Table(
            "drift-verdicts",
            "At the end of the period",
            headlines.DRIFT_COLUMNS,
            lambda shown: headlines.drift_rows(shown.overview.drift, shown.diagnoses),
        )
    ],
)
SECTIONS = [
    Section(
        "agreement",
        "Agreement",
        "Each signed finding is held against the flag of the unedited model, which the reader could see. "
        f"An undecided finding is in no rate. {LEGEND}",
        _rates("agreement", "Signed findings", _AGREEMENT.rates),
        [
            _AGREEMENT.by_diagnosis("agreement"),
            _AGREEMENT.by("agreement", "month", lambda overview: overview.by_month),
            _AGREEMENT.by_reader("agreement"),
            _AGREEMENT.by("agreement", "model", _by_short_hash),
        ],
    ),
    Section(
        "blind",
        "Blind first reads",
        "What readers ticked before they had seen anything of the model, and how often they signed otherwise "
        f"after seeing it. A diagnosis that was not ticked counts as absent. {LEGEND}",
        _rates("blind", "Blind first reads", _BLIND.rates),
        [_BLIND.by_diagnosis("blind"), _BLIND.by_reader("blind")],
    ),
    Section(
        "calibration",
        "Calibration",
        "A calibrated model's scores match the share of findings that readers sign as present. Only decided findings "
        f"count, so the share is too high where readers leave absent findings undecided. {LEGEND}",
        [
            *_both_ways("calibration", "Expected and found", figures.expected_chart),
            Chart(
                "reliability", lambda shown: figures.reliability_chart("By score", shown.overview.whole, shown.subject)
            ),
        ],
        [],
    ),
    Section(
        "flags",
        "Flags and refusals",
        f"Each study counts once for each model, whether or not anyone has read it. {LEGEND}",
        _rates("flags", "Studies", {"Flagged": Tally.flag_rate, "Refused": lambda tally, _: tally.refusal_rate()}),
        [Table("refused-files", "Files refused on loading, from every scanner", ["Cause", "Files"], _refused_files)],
    ),
    Section(
        "scores",
        "Scores",
        "The share of studies in each band of the unedited model's score. For all diagnoses, a study's highest score.",
        _both_ways("scores", "Scores", lambda title, groups, subject, _: figures.scores_chart(title, groups, subject)),
        [],
    ),
    Section(
        "signs",
        "Signs",
        "Each signed reading counts once, as it stood at signing, whether a click or a hint set the sign. "
        "A sign is added or removed if the reader's value lies 0.5 or more from the model's.",
        [
            Chart(
                "signs-corrected",
                lambda shown: figures.signs_chart(
                    "Signs that readers correct most", shown.overview.whole, sign_names(shown.catalogue)
                ),
            )
        ],
        [
            Table(
                "signs-table",
                "Every sign that a reader set",
                ["Sign", "Confirmed", "Added", "Removed", "Cannot assess", "Corrected, of readings"],
                _sign_rows,
            )
        ],
    ),
    DRIFT,
]
