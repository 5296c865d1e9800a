"""Agreement as flat CSV. docs/monitoring.md defines the columns."""

from collections.abc import Iterator, Mapping

from core.monitoring.agreement import Cell
from core.monitoring.rates import Rate
from core.monitoring.tally import BLIND_OUTCOMES, SIGN_OUTCOMES, SIGNED_OUTCOMES, Count, Tally
from core.spreadsheet import csv_line

_EVERY_FINDING = (*SIGNED_OUTCOMES, Count.UNDECIDED, Count.NO_RESULT)
_COUNTS = (
    *_EVERY_FINDING,
    Count.UNDECIDED_FLAGGED,
    Count.OVERRULED_REFUSALS,
    *BLIND_OUTCOMES,
    Count.CHANGED_TO_MODEL,
    Count.CHANGED_FROM_MODEL,
)
_RATES = (
    Tally.agreement,
    Tally.miss_rate,
    Tally.false_flag_rate,
    Tally.flag_precision,
    Tally.blind_agreement,
    Tally.change_rate,
    Tally.sway_rate,
)
_RATE_PARTS = ("", "_of", "_low", "_high")


def _rate_cells(rate: Rate) -> list[object]:
    if not rate.of:
        return ["", 0, "", ""]
    return [round(rate.value, 4), rate.of, *(round(end, 4) for end in rate.interval)]


def diagnoses_csv(cells: Mapping[Cell, Tally]) -> Iterator[str]:
    rates = [rate.__name__ + part for rate in _RATES for part in _RATE_PARTS]
    yield csv_line([*Cell._fields, "diagnosis", *_COUNTS, *rates])
    for cell, tally in cells.items():
        for diagnosis in tally.subjects(*_EVERY_FINDING):
            counts = [tally.get(count, diagnosis) for count in _COUNTS]
            yield csv_line(
                [*cell, diagnosis, *counts, *(part for rate in _RATES for part in _rate_cells(rate(tally, diagnosis)))]
            )


def signs_csv(cells: Mapping[Cell, Tally]) -> Iterator[str]:
    yield csv_line([*Cell._fields, "sign", *SIGN_OUTCOMES, *(f"correction_rate{part}" for part in _RATE_PARTS)])
    for cell, tally in cells.items():
        for sign in tally.subjects(*SIGN_OUTCOMES):
            counts = [tally.get(count, sign) for count in SIGN_OUTCOMES]
            yield csv_line([*cell, sign, *counts, *_rate_cells(tally.correction_rate(sign))])
