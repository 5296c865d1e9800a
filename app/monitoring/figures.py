"""Plotly figures of rates and scores. Each takes tallies by month or by scanner."""

from collections.abc import Callable, Mapping
from html import escape
from itertools import pairwise
from textwrap import wrap
from typing import Any

import plotly.graph_objects as go

from core.monitoring.rates import Rate
from core.monitoring.tally import BANDS, SCORE_EDGES, Count, Tally

# These read on the dark page and on the report's white paper.
COLOURS = ("#3d9be0", "#e0603d", "#d9a521")
_SHADES = ("#2c4763", "#35658f", "#3d86bd", "#62ab9c", "#b5c04f", "#d9a521", "#e0803d", "#d6453d")
_LINE = 15
_GRID = "rgba(128,140,155,0.25)"
_BAND_NAMES = [f"{100 * low:.0f} to {high:.0%}" for low, high in pairwise([0, *SCORE_EDGES, 1])]
Groups = Mapping[str, Tally]


def percent(share: float) -> str:
    return f"{share:.1%}" if 0 < share < 0.1 or 0.99 < share < 1 else f"{share:.0%}"


def in_words(rate: Rate) -> str:
    if not rate.of:
        return "none"
    if rate.too_few:
        return f"{rate.hits:,} of {rate.of:,}: too few to tell"
    low, high = map(percent, rate.interval)
    return f"{percent(rate.value)} ({low[:-1]} to {high}) of {rate.of:,}"


def _label(text: str, width: int = _LINE) -> str:
    """Plotly reads tags in labels."""
    return "<br>".join(escape(line, quote=False) for line in wrap(text, width))


def _places(groups: Groups) -> list[str]:
    return [escape(name, quote=False) for name in groups]


def _ticks(groups: Groups) -> dict[str, list[str]]:
    """A long name keeps its ends, which are a scanner's maker and its station."""
    short = [f"{name[:12].strip()}… {name[-14:].strip()}" if len(name) > 28 else name for name in groups]
    return (
        {"tickvals": _places(groups), "ticktext": list(map(_label, short))}
        if max(map(len, groups), default=0) > _LINE
        else {}
    )


def _figure(title: str, traces: list[Any], empty: str = "", **layout: Any) -> go.Figure:
    axis = {"fixedrange": True, "automargin": True, "gridcolor": _GRID, "zeroline": False, "visible": not empty}
    figure = go.Figure(
        [] if empty else traces,
        {
            "template": {},
            "title": {
                "text": escape(title, quote=False),
                "x": 0.01,
                "xref": "container",
                "y": 1,
                "yanchor": "top",
                "pad": {"t": 10},
                "font": {"size": 14},
            },
            "font": {"family": "Plex, system-ui, sans-serif", "size": 12, "color": "#dde3ea"},
            "paper_bgcolor": "rgba(0,0,0,0)",
            "plot_bgcolor": "rgba(0,0,0,0)",
            "height": 300,
            "margin": {"l": 10, "r": 10, "t": 60, "b": 10},
            "legend": {
                "orientation": "h",
                "x": 0,
                "y": 1.02,
                "yanchor": "bottom",
                "traceorder": "normal",
            },
            "dragmode": False,
            "xaxis": axis | {"type": "category", "showgrid": False},
            "yaxis": axis | {"tickformat": ".0%", "rangemode": "tozero"},
            "annotations": [{"text": empty, "showarrow": False, "xref": "paper", "yref": "paper"}] if empty else [],
        },
    )
    return figure.update_layout(**layout)


def _points(name: str, colour: str, places: list[Any], rates: list[Rate], joined: bool) -> go.Scatter:
    """Whiskers are 95% intervals, and a hollow point rests on too few."""
    spans = [(rate.value, *rate.interval) if rate.of else None for rate in rates]
    return go.Scatter(
        name=name,
        x=places,
        y=[span and span[0] for span in spans],
        mode="lines+markers" if joined else "markers",
        offsetgroup=name,
        line={"color": colour, "width": 1.5},
        marker={"color": colour, "size": 8, "symbol": ["circle-open" if rate.too_few else "circle" for rate in rates]},
        error_y={
            "array": [span and span[2] - span[0] for span in spans],
            "arrayminus": [span and span[0] - span[1] for span in spans],
            "thickness": 1,
            "width": 3,
            "color": colour,
        },
        hovertext=[f"{name}: {in_words(rate)}" for rate in rates],
        hoverinfo="x+text",
    )


def rates_chart(title: str, groups: Groups, series: Mapping[str, Callable[[Tally], Rate]], joined: bool) -> go.Figure:
    places = _places(groups)
    rates = {name: [rate(tally) for tally in groups.values()] for name, rate in series.items()}
    traces = [_points(name, colour, places, rates[name], joined) for name, colour in zip(rates, COLOURS, strict=False)]
    empty = "" if any(rate.of for each in rates.values() for rate in each) else "Nothing to count yet."
    return _figure(title, traces, empty, scattermode="group", scattergap=0.7, showlegend=True, xaxis=_ticks(groups))


def expected_chart(title: str, groups: Groups, subject: str, joined: bool) -> go.Figure:
    pairs = [tally.calibration(subject) for tally in groups.values()]
    figure = rates_chart(title, groups, {"Readers found": lambda tally: tally.calibration(subject)[1]}, joined)
    if figure.data:
        figure.add_scatter(
            name="The model expected",
            x=_places(groups),
            y=[expected if found.of else None for expected, found in pairs],
            mode="lines+markers" if joined else "markers",
            marker={"color": COLOURS[2], "symbol": "diamond", "size": 8},
            line={"width": 1.5},
            hovertemplate="The model expected %{y:.1%}<extra></extra>",
        )
    return figure


def reliability_chart(title: str, tally: Tally, subject: str) -> go.Figure:
    pairs = [pair for band in BANDS if (pair := tally.calibration(subject, [band]))[1].of]
    ideal = go.Scatter(name="Perfect", x=[0, 1], y=[0, 1], mode="lines", line={"dash": "dot", "color": "#808c9b"})
    found = _points("Readers found", COLOURS[0], [score for score, _ in pairs], [rate for _, rate in pairs], True)
    across = {"type": "linear", "tickformat": ".0%", "title": {"text": "The model's score", "font": {"size": 12}}}
    return _figure(title, [ideal, found], "" if pairs else "Nothing to count yet.", xaxis=across)


def scores_chart(title: str, groups: Groups, subject: str) -> go.Figure:
    counts = [[tally.get(Count.SCORED, subject, band) for tally in groups.values()] for band in BANDS]
    totals = [sum(column) for column in zip(*counts, strict=True)]
    bars = [
        go.Bar(
            name=name,
            x=_places(groups),
            y=[count / total if total else None for count, total in zip(row, totals, strict=True)],
            marker_color=shade,
            hovertext=[f"{name}: {in_words(Rate(count, total))}" for count, total in zip(row, totals, strict=True)],
            hoverinfo="x+text",
        )
        for name, shade, row in zip(_BAND_NAMES, _SHADES, counts, strict=True)
    ]
    legend = {"orientation": "v", "x": 1.01, "y": 1, "yanchor": "top", "traceorder": "reversed"}
    empty = "" if any(totals) else "Nothing to count yet."
    return _figure(title, bars, empty, barmode="stack", legend=legend, margin_t=44, height=360, xaxis=_ticks(groups))


def signs_chart(title: str, tally: Tally, names: Mapping[str, str], most: int = 10) -> go.Figure:
    corrected = tally.subjects(Count.ADDED, Count.REMOVED)
    signs = sorted(corrected, key=lambda sign: -tally.correction_rate(sign).hits)[:most][::-1]
    bars = [
        go.Bar(
            name=name,
            y=[_label(names[sign], 44) for sign in signs],
            x=[tally.get(count, sign) for sign in signs],
            orientation="h",
            marker_color=colour,
        )
        for name, count, colour in (("Added", Count.ADDED, COLOURS[1]), ("Removed", Count.REMOVED, COLOURS[2]))
    ]
    tallest = max((tally.correction_rate(sign).hits for sign in signs), default=0)
    return _figure(
        title,
        bars,
        "" if signs else "No signed reading corrects a sign yet.",
        barmode="stack",
        height=max(150, 100 + 22 * len(signs)),
        xaxis={"type": "linear", "showgrid": True, "dtick": 1 if tallest < 8 else None},
        yaxis={"type": "category", "showgrid": False, "ticksuffix": " "},
        legend={"x": 0, "y": 0, "yref": "container"},
        margin_t=36,
    )
