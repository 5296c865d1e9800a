"""A case set's results as terminal tables, JSON and CSV."""

import json
from collections.abc import Sequence
from itertools import groupby
from pathlib import Path

from rich.console import Console
from rich.table import Table

from core.cases.answers import Answer, Score
from core.cases.reader_study import Figure, Results, reader_study
from core.folders import replacing
from core.spreadsheet import BYTE_ORDER_MARK, csv_line

_FEW_READERS = 5


def _scores(answers: Sequence[Answer]) -> dict[str, Score]:
    return {reader: Score.of(own) for reader, own in groupby(answers, lambda answer: answer.reader)}


def write_csv(path: Path, answers: Sequence[Answer]) -> None:
    rows = ([int(cell) if isinstance(cell, bool) else cell for cell in answer] for answer in answers)
    with replacing(path) as file:
        file.write((BYTE_ORDER_MARK + "".join(map(csv_line, [Answer._fields, *rows]))).encode())


def as_json_text(answers: Sequence[Answer]) -> str:
    study, scores = reader_study(answers), {reader: score._asdict() for reader, score in _scores(answers).items()}
    return json.dumps({"study": study and study.model_dump(mode="json"), "blind_scores": scores})


def _cell(figure: Figure, style: str) -> str:
    if figure.value is None or figure.interval is None:
        return "no such finding"
    counts = ", {:,} of {:,}".format(*figure.counts) if figure.counts else ""
    return f"{figure.value:{style}}{counts}\n({figure.interval[0]:{style}} to {figure.interval[1]:{style}})"


def _print_study(study: Results, console: Console) -> None:
    readers = f"{len(study.readers)} reader{'' if len(study.readers) == 1 else 's'}"
    console.print(f"{readers} read {study.cases:,} cases both ways, in {study.reads:,} reads.", soft_wrap=True)
    table = Table("With 95% intervals", "Without the model", "With it", "Change", box=None)
    for title, compared, style in (
        ("Sensitivity", study.sensitivity, ".0%"),
        ("Specificity", study.specificity, ".1%"),
        ("Median seconds", study.seconds, ".0f"),
        ("Mean confidence", study.confidence, ".1f"),
    ):
        table.add_row(
            title, _cell(compared.blind, style), _cell(compared.aided, style), _cell(compared.change, f"+{style}")
        )
    console.print(table, "")
    table = Table(box=None, show_header=False)
    for title, figure in (
        ("Swayed rightly, where only the model was right", study.swayed_rightly),
        ("Swayed wrongly, where only the reader was right", study.swayed_wrongly),
        ("Sensitivity of the model's flags alone", study.model_sensitivity),
        ("Specificity of the model's flags alone", study.model_specificity),
    ):
        table.add_row(title, _cell(figure, ".0%"))
    table.add_row("Answers changed otherwise", f"{study.changed_against_the_model:,}")
    console.print(table, "")
    notes = ["The seconds with the model include the blind read before it."]
    if len(study.readers) < _FEW_READERS:
        notes.append(f"With fewer than {_FEW_READERS} readers, the intervals understate how much readers differ.")
    if len(study.models) > 1:
        notes.append(f"The model changed during the study: {', '.join(each[:12] for each in study.models)}.")
    console.print(" ".join(notes), "", soft_wrap=True)


def print_results(answers: Sequence[Answer], console: Console) -> None:
    if study := reader_study(answers):
        _print_study(study, console)
    table = Table("Reader, blind", "Cases right", "Findings found", "False calls", box=None)
    for reader, score in _scores(answers).items():
        shares = (f"{score.right:,} of {score.cases:,}", f"{score.found:,} of {score.findings:,}")
        table.add_row(reader, *shares, f"{score.false_calls:,}")
    console.print(table)
