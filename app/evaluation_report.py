"""An evaluation as terminal tables, metrics.json and one self-contained page with plots."""

import json
import math
from collections.abc import Iterable, Iterator
from html import escape
from pathlib import Path
from typing import Any

import plotly.graph_objects as go
from plotly.offline import get_plotlyjs
from rich.console import Console
from rich.table import Table

Json = dict[str, Any]
Rows = list[list[Any]]
_OUTSIDE = "Other films"


def _cell(value: Any) -> str:
    if isinstance(value, list | tuple):
        return (" to " if len(value) == 2 else ", ").join(map(_cell, value))
    return f"{value:.3f}" if isinstance(value, float) else "" if value is None else str(value)


def _pairs(values: Json) -> Rows:
    return [
        ["Measure", "Value"],
        *([name.replace("_", " "), value] for name, value in values.items() if not isinstance(value, dict)),
    ]


def _keyed(heading: str, rows: dict[str, Json]) -> Rows:
    columns = list(next(iter(rows.values())))
    return [
        [heading, *(column.replace("_", " ") for column in columns)],
        *([name, *row.values()] for name, row in rows.items()),
    ]


def _headline(source: str, accuracy: Json) -> str:
    parts = [f"{source} test, {accuracy['studies']} studies:"]
    if accuracy["macro_auroc"] is not None:
        parts.append(f"macro AUROC {accuracy['macro_auroc']:.3f} (95% interval {_cell(accuracy['interval'])})")
        parts.append(f"over the {len(accuracy['scored'])} diagnoses with 10 or more positives;")
    if accuracy["top_1"] is not None:
        parts.append(f"top-1 accuracy {accuracy['top_1']:.2%};")
    return " ".join([*parts, f"expected calibration error {accuracy['calibration_error']:.3f}."])


def _toggle_tables(toggles: Json) -> Iterator[tuple[str, Rows]]:
    yield "Largest moves of an unlinked diagnosis", [["Sign", "Diagnosis", "Points"], *toggles.pop("unlinked_worst")]
    yield "Toggles, in points", _pairs(toggles)
    yield (
        "Median rise from the strongest sign",
        [["Diagnosis", "Sign", "Points"], *([name, *best] for name, best in toggles["strongest_sign"].items())],
    )


def _tables(measured: Json) -> Iterator[tuple[str, Rows]]:
    shown = {
        "positives": "n",
        "auroc": "AUROC",
        "interval": "95%",
        "calibration_error": "ECE",
    }
    peer, measured_diagnoses = measured.get("peer"), measured["accuracy"]["diagnoses"]
    diagnoses = {
        name + ("" if row["assessed"] else " *"): {title: row[key] for key, title in shown.items()}
        | ({"peer": peer["diagnoses"].get(name)} if peer else {})
        for name, row in measured_diagnoses.items()
    }
    if diagnoses:
        yield "Diagnoses (* not assessed by the model)", _keyed("Diagnosis", diagnoses)
        rates = ["sensitivity", "sensitivity_interval", "specificity", "specificity_interval"]
        at_flag = {name: {rate: row[rate] for rate in rates} for name, row in measured_diagnoses.items()}
        yield "At each diagnosis's flag, with 95% intervals", _keyed("Diagnosis", at_flag)
    if peer:
        yield "Against the peer (other), paired", _pairs(peer)
    if "views" in measured:
        yield "All views against the frontal alone (other), paired", _pairs(measured["views"])
    if "restating" in measured:
        yield "The diagnoses against their restating signs alone (other), paired", _pairs(measured["restating"])
    if "subgroups" in measured:
        yield (
            "Subgroups",
            _keyed(
                "Group", {row["group"]: {k: v for k, v in row.items() if k != "group"} for row in measured["subgroups"]}
            ),
        )
    if "toggles" in measured:
        yield from _toggle_tables(dict(measured["toggles"]))
    if curves := measured.get("interventions"):
        rows = ([name, values[0], values[min(3, len(values) - 1)], values[-1]] for name, (_, values) in curves.items())
        yield "Macro AUROC with signs corrected", [["Signs", "None", "Three", "All"], *rows]
    for key, title in (
        ("corrected", "One coded sign set present, and the diagnoses that it raises"),
        ("attention", "Attention"),
        ("flags", "Flags"),
        ("abnormal", "The abnormal score"),
        ("gate", "Refusals and views"),
    ):
        if key in measured:
            yield title, _pairs(measured[key])
    for key, title, heading in (
        ("graph", "What the graphs add", "Model"),
        ("hints", "Reports as hints", "Layout"),
        ("robustness", "Points moved by a changed film", "Change"),
        ("pointing", "Pointing game", "Sign"),
        ("sides", "The likelier side against the codes", "Sign"),
    ):
        if key in measured:
            yield title, _keyed(heading, measured[key])


def _outside_tables(results: Json) -> Iterator[tuple[str, Rows]]:
    if results.get("outside"):
        yield "Refusals", _keyed("Source", results["outside"])
    if anatomy := results.get("anatomy"):
        yield "Anatomy", _pairs(anatomy | {f"Dice of the {part}": dice for part, dice in anatomy["dice"].items()})


def _left_out(results: Json) -> list[str]:
    return [
        f"{source}: {count} test studies were left out, because the model was trained on their patients."
        for source, count in results["left_out"].items()
    ]


def _html_tables(tables: Iterable[tuple[str, Rows]]) -> Iterator[str]:
    for title, rows in tables:
        body = "".join("<tr>" + "".join(f"<td>{escape(_cell(cell))}" for cell in row) for row in rows)
        yield f"<h3>{title}</h3><table>{body}</table>"


def print_summary(results: Json, console: Console) -> None:
    sections = [(source, list(_tables(measured))) for source, measured in results["sources"].items()]
    for source, tables in [*sections, (_OUTSIDE, _outside_tables(results))]:
        for title, (header, *rows) in tables:
            table = Table(*header, title=f"{source}: {title}", box=None, title_justify="left", min_width=70)
            for row in rows:
                table.add_row(*map(_cell, row))
            console.print(table, "")
    for source, measured in results["sources"].items():
        console.print(_headline(source, measured["accuracy"]), soft_wrap=True)
    for line in _left_out(results):
        console.print(line, soft_wrap=True)


def _plot(title: str, axes: tuple[str, str], lines: Json, diagonal: bool) -> str:
    figure = go.Figure(
        [
            go.Scatter(x=x, y=y, name=escape(name), mode="lines+markers" if len(x) < 15 else "lines")
            for name, (x, y) in lines.items()
        ]
    )
    if diagonal:
        figure.add_shape(type="line", x0=0, y0=0, x1=1, y1=1, line={"dash": "dot", "color": "grey"})
    figure.update_layout(
        title=title, xaxis_title=axes[0], yaxis_title=axes[1], template="plotly_white", width=900, height=520
    )
    return figure.to_html(full_html=False, include_plotlyjs=False)


def _sections(source: str, measured: Json) -> Iterator[str]:
    accuracy = measured["accuracy"]
    yield f"<h2>{escape(source)}</h2><p>{escape(_headline(source, accuracy))}</p>"
    curves = {f"{name} ({row['auroc']:.2f})": row["roc"] for name, row in accuracy["diagnoses"].items()}
    yield _plot("ROC", ("1 - specificity", "Sensitivity"), curves, diagonal=True)
    yield _plot(
        "Calibration, all diagnoses pooled",
        ("Predicted", "Observed"),
        {"model": accuracy["reliability"]},
        diagonal=True,
    )
    if "interventions" in measured:
        yield _plot("Corrections", ("Signs checked", "Macro AUROC"), measured["interventions"], diagonal=False)
    yield from _html_tables(_tables(measured))


def _without_nan(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _without_nan(item) for key, item in value.items()}
    return None if isinstance(value, float) and math.isnan(value) else value


def write_report(results: Json, folder: Path) -> None:
    (folder / "metrics.json").write_text(json.dumps(_without_nan(results), indent=1), encoding="utf-8")
    style = "body{font:14px system-ui;margin:2em}td{padding:2px 14px 2px 0}tr:first-child{font-weight:700}"
    page = [
        '<!doctype html><meta charset="utf-8"><title>Hilum evaluation</title>',
        f"<style>{style}</style><script>{get_plotlyjs()}</script>",
        f"<h1>{escape(results['model'])} {results['hash'][:12]}</h1><p>Research software, not a medical device.</p>",
        *(f"<p>{escape(line)}</p>" for line in _left_out(results)),
        *(section for source, measured in results["sources"].items() for section in _sections(source, measured)),
        *(f"<h2>{_OUTSIDE}</h2>{table}" for table in _html_tables(_outside_tables(results))),
    ]
    (folder / "report.html").write_text("\n".join(page), encoding="utf-8")
