"""AUROC with bootstrap intervals, operating points and calibration error. NaN labels are left out."""

import numpy as np
from sklearn.metrics import roc_curve

from core.model.description import Skill
from core.resampling import Array, interval

MIN_POSITIVES = 10
MIN_LOWER_BOUND = 0.65
TELLING_POSITIVES = 30  # with fewer, a wide interval says more about the sample than about the model
RULE_OUT_SENSITIVITY = 0.98


def weighted_auroc(labels: Array, scores: Array, weights: Array) -> Array:
    """One AUROC for each row of `weights`; NaN where a class is missing."""
    positive, negative = np.flatnonzero(labels >= 0.5), np.flatnonzero(labels < 0.5)
    negative = negative[np.argsort(scores[negative])]
    below = np.pad(weights[:, negative].cumsum(1), ((0, 0), (1, 0)))
    left, right = (np.searchsorted(scores[negative], scores[positive], side) for side in ("left", "right"))
    wins = (weights[:, positive] * (below[:, left] + below[:, right]) / 2).sum(1)
    with np.errstate(invalid="ignore"):
        return wins / (weights[:, positive].sum(1) * below[:, -1])


def auroc(labels: Array, scores: Array) -> float:
    return float(weighted_auroc(labels, scores, np.ones((1, len(labels))))[0])


def scored_columns(labels: Array) -> list[int]:
    """The diagnoses with enough positives to enter a macro average."""
    return np.flatnonzero(((labels == 1).sum(0) >= MIN_POSITIVES) & (labels == 0).any(0)).tolist()


def macro_auroc(labels: Array, scores: Array, columns: list[int] | None = None) -> float:
    columns = scored_columns(labels) if columns is None else columns
    return float(np.mean([auroc(labels[:, c], scores[:, c]) for c in columns])) if columns else float("nan")


def rates(labels: Array, scores: Array, threshold: float) -> tuple[float, float]:
    """Sensitivity and specificity."""
    return float((scores[labels >= 0.5] >= threshold).mean()), float((scores[labels < 0.5] < threshold).mean())


def measure_skill(labels: Array, scores: Array, weights: Array, threshold: float | None = None) -> Skill:
    """Without a given threshold, the operating point maximises sensitivity plus specificity."""
    positives, negatives = int((labels >= 0.5).sum()), int((labels < 0.5).sum())
    if not positives or not negatives:
        return Skill(positives=positives, negatives=negatives)
    if threshold is None:
        known = ~np.isnan(labels)
        false_rate, true_rate, thresholds = roc_curve(labels[known] >= 0.5, scores[known])
        threshold = float(thresholds[1:][(true_rate - false_rate)[1:].argmax()])
    bounds = interval(weighted_auroc(labels, scores, weights))
    sensitivity, specificity = rates(labels, scores, threshold)
    return Skill(
        positives=positives,
        negatives=negatives,
        assessed=min(positives, negatives) >= MIN_POSITIVES and bounds[0] >= MIN_LOWER_BOUND,
        auroc=round(auroc(labels, scores), 4),
        interval=bounds,
        threshold=threshold,
        sensitivity=round(sensitivity, 4),
        specificity=round(specificity, 4),
    )


def calibration_error(labels: Array, scores: Array, bins: int = 10) -> float:
    """Expected calibration error over bins of equal width."""
    known = ~np.isnan(labels)
    which = np.minimum(scores[known] * bins, bins - 1).astype(int)
    return float(np.abs(np.bincount(which, scores[known] - labels[known])).sum() / known.sum())
