"""How the flags and the `abnormal` score serve a reader."""

from typing import Any

import numpy as np

from core.model.description import Flag
from core.model.model import Model
from core.training import metrics
from core.training.evaluation.predictions import Predicted

Json = dict[str, Any]


def _share(values: np.ndarray) -> float | None:
    return float(values.mean()) if values.size else None


def flags(model: Model, predicted: Predicted) -> Json | None:
    """A study that the gate refuses has no flag, so its findings count as missed."""
    if model.catalogue.single_label:
        return None
    ids, skills, labels = (
        model.catalogue.diagnosis_ids,
        model.description.validation.diagnoses,
        predicted.labels.numpy(),
    )
    tiers = np.array(
        [
            [not refused and skills[name].flag(value) for name, value in zip(ids, row, strict=True)]
            for row, refused in zip(predicted.diagnoses.tolist(), predicted.refused.tolist(), strict=True)
        ],
        dtype=object,
    )
    likely, possible = (np.equal(tiers, np.array(flag, dtype=object)) for flag in (Flag.LIKELY, Flag.POSSIBLE))
    flagged, known = likely | possible, ~np.isnan(labels)
    normal = np.array([case.normal for case in predicted.cases])
    return {
        "normal_studies": int(normal.sum()),
        "normals_with_a_likely_flag": _share(likely[normal].any(1)),
        "normals_with_any_flag": _share(flagged[normal].any(1)),
        "likely_flags": int((likely & known).sum()),
        "likely_right": _share(labels[likely & known]),
        "possible_flags": int((possible & known).sum()),
        "possible_right": _share(labels[possible & known]),
        "findings": int((labels == 1).sum()),
        "findings_caught": _share(flagged[labels == 1]),
    }


def abnormality(model: Model, predicted: Predicted) -> Json | None:
    normal, scores = (
        np.array([case.normal for case in predicted.cases]),
        model.network.abnormality(predicted.signs.values),
    )
    if normal.all() or not normal.any():
        return None
    well, sick = scores.numpy()[normal], scores.numpy()[~normal]
    limit = model.description.validation.likely_normal_below or 0.0
    return {
        "auroc": metrics.auroc((~normal).astype(float), scores.numpy()),
        "normals_cleared_at_98_percent_sensitivity": _share(well < np.quantile(sick, 1 - metrics.RULE_OUT_SENSITIVITY)),
        "normals_cleared_at_the_validation_limit": _share(well < limit),
        "sensitivity_at_the_validation_limit": _share(sick >= limit),
    }
