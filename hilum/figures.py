"""A result as Plotly figures."""

from collections.abc import Mapping
from html import escape

import numpy as np
import plotly.graph_objects as go

from core.inference.evidence import evidence_maps, glow_of
from core.inference.explain import Grounds, percent
from core.inference.what_if import ReadStudy, Record
from core.model.model import Model
from core.model.preprocess import squash
from core.notices import DISCLAIMER

_COLOURS = {"model": "#2f7fd1", "reader": "#d99a00", "inferred": "#2f9e73", "lowers": "#c0504d"}
_WIDEST_EDGE = 18  # pixels, for all of a diagnosis's attention
_FILM_PIXELS = 512


def _figure(traces: list[object], **layout: object) -> go.Figure:
    title = {"text": DISCLAIMER, "font": {"size": 11, "color": "grey"}}
    return go.Figure(traces, {"template": "plotly_white", "showlegend": False, "title": title, **layout})


def _sign_name(model: Model, sign: str) -> str:
    return escape(model.catalogue.concepts[model.catalogue.concept_index(sign)].name)


def _colour(record: Record, sign: str) -> str:
    return _COLOURS[record["origins"].get(sign, "model")]


def concept_chart(model: Model, record: Record, count: int) -> go.Figure:
    values = record["concepts"]
    ordered = sorted(values, key=values.get, reverse=True)
    signs = [sign for place, sign in enumerate(ordered) if place < count or record["origins"].get(sign) == "reader"]
    bars = go.Bar(
        x=[values[sign] for sign in signs],
        y=[_sign_name(model, sign) for sign in signs],
        orientation="h",
        marker_color=[_colour(record, sign) for sign in signs],
    )
    axes = {"xaxis": {"range": [0, 1], "tickformat": ".0%"}, "yaxis": {"autorange": "reversed"}}
    return _figure([bars], height=140 + 24 * len(signs), **axes)


def graph(model: Model, record: Record, grounds: Mapping[str, Grounds]) -> go.Figure:
    signs = list(dict.fromkeys(reason.sign for each in grounds.values() for reason in each.reasons))
    height = {name: (place + 0.5) / len(names) for names in (signs, list(grounds)) for place, name in enumerate(names)}
    edges = [
        go.Scatter(
            x=[0, 0.5, 1],
            y=np.linspace(height[reason.sign], height[diagnosis], 3),
            mode="lines",
            opacity=0.6,
            line={
                "width": _WIDEST_EDGE * reason.share,
                "color": _COLOURS["lowers"] if reason.lowers else _colour(record, reason.sign),
            },
            hoverinfo="text",
            hovertext=f"{_sign_name(model, reason.sign)}: {percent(reason.share)} of the attention",
        )
        for diagnosis, each in grounds.items()
        for reason in each.reasons
    ]
    titles = {each.id: escape(each.name) for each in model.catalogue.diagnoses}
    labels = {sign: f"{_sign_name(model, sign)}, {percent(record['concepts'][sign])}" for sign in signs} | {
        name: f"{titles[name]}, {percent(record['diagnoses'][name])}" for name in grounds
    }
    nodes = [
        go.Scatter(
            x=[x] * len(names),
            y=[height[name] for name in names],
            text=[labels[name] for name in names],
            mode="markers+text",
            textposition=f"middle {side}",
            marker={"size": 14, "color": [_colour(record, name) for name in names]},
            hoverinfo="text",
        )
        for x, side, names in ((0, "left", signs), (1, "right", list(grounds)))
    ]
    axes = {"xaxis": {"visible": False, "range": [-1.2, 2.2]}, "yaxis": {"visible": False, "range": [1, 0]}}
    return _figure([*edges, *nodes], height=160 + 34 * len(signs), **axes)


def evidence(model: Model, study: ReadStudy, glow: Mapping[str, float], probability: float) -> go.Figure:
    film = study.frontals[0]
    maps = evidence_maps(model, [each.perception for each in study.frontals], study.signs)[0]
    grey = squash(film.radiograph.brightness(), _FILM_PIXELS).mean(0)
    plain = {"showscale": False, "hoverinfo": "skip", "zmin": 0, "zmax": 1}
    pixel = 1 / _FILM_PIXELS
    traces = [go.Heatmap(z=grey, x0=pixel / 2, dx=pixel, y0=pixel / 2, dy=pixel, colorscale="gray", **plain)]
    if shown := [share * np.array(maps[sign].weights) for sign, share in glow.items() if sign in maps]:
        weights, crop = np.sum(shown, axis=0), film.perception.crop
        traces.append(
            go.Heatmap(
                z=glow_of(probability) * weights / (weights.max() or 1),
                x=np.linspace(crop.left, crop.right, len(weights) + 1),
                y=np.linspace(crop.top, crop.bottom, len(weights) + 1),
                zsmooth="best",
                colorscale=[[0, "rgba(255,130,0,0)"], [1, "rgba(255,130,0,0.6)"]],
                **plain,
            )
        )
    rows, columns = film.radiograph.levels.shape[:2]
    tall = {"scaleanchor": "x", "scaleratio": rows * film.radiograph.pixel_aspect / columns}
    return _figure(traces, height=620, xaxis={"visible": False}, yaxis={"visible": False, "range": [1, 0], **tall})
