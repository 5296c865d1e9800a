"""Discrimination and calibration, overall, by subgroup and against a peer."""

from pathlib import Path
from typing import Any

import numpy as np
from sklearn.calibration import calibration_curve
from sklearn.metrics import roc_curve

from core.errors import HilumError
from core.model.model import Model
from core.notices import WORTH_SHOWING
from core.resampling import Array, interval, resample_weights
from core.training import metrics
from core.training.data.layouts.tables import read_rows
from core.training.evaluation.predictions import Predicted

Json = dict[str, Any]
_MIN_SUBGROUP_POSITIVES = 5


def _weights(predicted: Predicted) -> Array:
    return resample_weights([case.patient for case in predicted.cases])


def _macro_samples(labels: Array, scores: Array, columns: list[int], weights: Array) -> Array:
    return np.mean([metrics.weighted_auroc(labels[:, c], scores[:, c], weights) for c in columns], axis=0)


def _paired(predicted: Predicted, scores: Array, other: Array, columns: list[int]) -> Json:
    """Both sets of scores are resampled together, so the interval is that of their difference."""
    labels, weights = predicted.labels.numpy(), _weights(predicted)
    ours, theirs = (metrics.macro_auroc(labels, values, columns) for values in (scores, other))
    samples = _macro_samples(labels, scores, columns, weights) - _macro_samples(labels, other, columns, weights)
    return {"auroc": ours, "other_auroc": theirs, "difference": ours - theirs, "interval": interval(samples)}


def _rate_interval(among: np.ndarray, right: np.ndarray, weights: Array) -> tuple[float, float]:
    with np.errstate(invalid="ignore"):
        return interval(weights @ (among & right) / (weights @ among))


def measure(model: Model, predicted: Predicted) -> Json:
    labels, scores, weights = predicted.labels.numpy(), predicted.diagnoses.numpy(), _weights(predicted)
    catalogue, validation, columns = model.catalogue, model.description.validation, metrics.scored_columns(labels)
    diagnoses = {}
    for column, name in enumerate(catalogue.diagnosis_ids):
        known, chosen = ~np.isnan(labels[:, column]), validation.diagnoses[name]
        threshold = (chosen.threshold or 0.5) if chosen.assessed else WORTH_SHOWING
        skill = metrics.measure_skill(labels[:, column], scores[:, column], weights, threshold)
        if skill.auroc is not None:
            false_rate, true_rate, _ = roc_curve(labels[known, column], scores[known, column])
            diagnoses[name] = skill.model_dump() | {
                "assessed": chosen.assessed,
                "sensitivity_interval": _rate_interval(labels[:, column] == 1, scores[:, column] >= threshold, weights),
                "specificity_interval": _rate_interval(labels[:, column] == 0, scores[:, column] < threshold, weights),
                "calibration_error": metrics.calibration_error(labels[:, column], scores[:, column]),
                "roc": [false_rate.round(4).tolist(), true_rate.round(4).tolist()],
            }
    signs, concepts, known = predicted.sign_labels.numpy(), predicted.signs.values.numpy(), ~np.isnan(labels)
    observed, expected = calibration_curve(labels[known], scores[known], n_bins=10)
    return {
        "studies": len(labels),
        "scored": [catalogue.diagnosis_ids[column] for column in columns],
        "macro_auroc": metrics.macro_auroc(labels, scores) if columns else None,
        "interval": interval(_macro_samples(labels, scores, columns, weights)) if columns else None,
        "top_1": float((labels.argmax(1) == scores.argmax(1)).mean()) if catalogue.single_label else None,
        "calibration_error": metrics.calibration_error(labels.ravel(), scores.ravel()),
        "reliability": [expected.tolist(), observed.tolist()],
        "diagnoses": diagnoses,
        "concepts": {
            catalogue.concept_ids[c]: metrics.auroc(signs[:, c], concepts[:, c]) for c in metrics.scored_columns(signs)
        },
    }


def by_views(model: Model, predicted: Predicted) -> Json | None:
    """All views against the frontal alone."""
    columns = metrics.scored_columns(predicted.labels.numpy())
    if not columns or predicted.signs.values.equal(predicted.frontal_signs.values):
        return None
    alone = model.reasoner.diagnose(predicted.frontal_signs)
    return _paired(predicted, predicted.diagnoses.numpy(), alone.numpy(), columns)


def against_restating_signs(model: Model, predicted: Predicted) -> Json | None:
    """The diagnoses against the one sign that restates each."""
    restating = model.reasoner.logic.defining
    if not (columns := [each for each in metrics.scored_columns(predicted.labels.numpy()) if restating[each].any()]):
        return None
    return _paired(predicted, predicted.diagnoses.numpy(), (predicted.signs.values @ restating.T).numpy(), columns)


def by_subgroup(predicted: Predicted) -> list[Json]:
    """The groups of one attribute are scored on the same diagnoses: those with enough positives in each."""
    labels, scores, weights, rows = predicted.labels.numpy(), predicted.diagnoses.numpy(), _weights(predicted), []
    for attribute in sorted({name for case in predicted.cases for name in case.groups}):
        values = np.array([case.groups.get(attribute, "") for case in predicted.cases])
        groups = {str(value): values == value for value in np.unique(values) if value and (values == value).sum() >= 50}
        columns = [
            column
            for column in metrics.scored_columns(labels)
            if all(
                min((labels[members, column] == state).sum() for state in (0, 1)) >= _MIN_SUBGROUP_POSITIVES
                for members in groups.values()
            )
        ]
        for value, members in groups.items() if columns else ():
            samples = _macro_samples(labels[members], scores[members], columns, weights[:, members])
            rows.append(
                {
                    "group": f"{attribute} {value}",
                    "studies": int(members.sum()),
                    "diagnoses": len(columns),
                    "auroc": metrics.macro_auroc(labels[members], scores[members], columns),
                    "interval": interval(samples),
                }
            )
    return rows


def against_peer(model: Model, predicted: Predicted, table: Path) -> Json | None:
    """The table has `file` and a `prob_LABEL` column for each label, as the CheXNet reproduction writes it."""
    peer = {
        row.pop("file"): {name.lower(): float(value) for name, value in row.items()} for row in read_rows(table, "file")
    }
    rows = [peer.get(case.pictures[0].path.name) for case in predicted.cases]
    if not all(rows):
        raise HilumError(f"{table} has no prediction for {predicted.cases[rows.index(None)].pictures[0].path.name}.")
    for row in peer.values():
        if "prob_nodule" in row and "prob_mass" in row:
            row["prob_lung_lesion"] = 1 - (1 - row["prob_nodule"]) * (1 - row["prob_mass"])
    names, labels = model.catalogue.diagnosis_ids, predicted.labels.numpy()
    theirs = np.array([[row.get(f"prob_{name}", np.nan) for name in names] for row in rows if row])
    if not (columns := [column for column in metrics.scored_columns(labels) if not np.isnan(theirs[:, column]).any()]):
        return None
    each = {names[column]: metrics.auroc(labels[:, column], theirs[:, column]) for column in columns}
    return _paired(predicted, predicted.diagnoses.numpy(), theirs, columns) | {"name": table.stem, "diagnoses": each}
