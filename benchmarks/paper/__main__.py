"""python -m benchmarks.paper DATA WORK [openi] [cifar] [pool] prints the tables as Markdown."""

import sys
from collections import defaultdict
from pathlib import Path

import numpy as np
import torch
from sklearn.metrics import f1_score, precision_recall_curve

from benchmarks.paper import features, pools
from benchmarks.paper.ablations import variants
from benchmarks.paper.baselines import BASELINES, Predictor
from core.training import metrics

SEEDS = (0, 1, 2)
CHECKED = (5, 10, 20)


def _best_threshold(labels: np.ndarray, scores: np.ndarray) -> float:
    precision, recall, thresholds = precision_recall_curve(labels, scores)
    return thresholds[(precision * recall / (precision + recall + 1e-9))[:-1].argmax()]


def score(data: features.Data, predict: Predictor) -> list[float]:
    """Test AUROC, F1 at thresholds chosen on val, and AUROC with more and more signs corrected."""
    val, test = data.splits["val"], data.splits["test"]
    labels, signs = data.diagnoses.numpy(), data.signs[test]
    columns, plain = (
        metrics.scored_columns(labels[test]),
        predict(data.features, torch.full_like(data.signs, torch.nan)).numpy(),
    )
    f1 = np.mean(
        [f1_score(labels[test, c], plain[test, c] >= _best_threshold(labels[val, c], plain[val, c])) for c in columns]
    )
    holds_answer = torch.tensor([concept.rule.holds_answer for concept in data.job.corpus.catalogue.concepts])
    rank = (
        torch.rand(signs.shape, generator=torch.Generator().manual_seed(0)).where(holds_answer, 2).argsort(1).argsort(1)
    )
    corrections = [signs.where((rank < count) & holds_answer, torch.nan) for count in CHECKED]
    corrections.append(signs.where(~holds_answer & (signs == 1), torch.nan))
    corrected = [
        metrics.macro_auroc(labels[test], predict(data.features[test], given).numpy()) for given in corrections
    ]
    return [metrics.macro_auroc(labels[test], plain[test]), float(f1), *corrected]


def _print(columns: list[str], rows: dict[str, list[list[float]]]) -> None:
    print(f"\n| {' | '.join(columns)} |\n|{'---|' * len(columns)}")
    for name, runs in rows.items():
        means, spreads = np.mean(runs, axis=0), np.std(runs, axis=0, ddof=1)
        cells = [
            f"{mean:.3f} ± {spread:.3f}" if n < 2 else f"{mean:.3f}"
            for n, (mean, spread) in enumerate(zip(means, spreads, strict=True))
        ]
        print(f"| {name} | {' | '.join(cells)} |", flush=True)


def openi(folder: Path, work: Path) -> None:
    data, rows, supervisions = features.load(folder, work / "openi"), defaultdict(list), defaultdict(list)
    for seed in SEEDS:
        for supervision in ("ground_truth", "mixed", "label_free"):
            auroc, prior = features.with_supervision(data, supervision, seed)
            supervisions[supervision].append([auroc])
        torch.manual_seed(seed)
        for name, predict in (variants(data) | {name: fit(data, prior) for name, fit in BASELINES.items()}).items():
            rows[name].append(score(data, predict))
    _print(["Model", "AUROC", "F1", "5 entailed", "10 entailed", "All entailed", "Independent, present"], rows)
    _print(["Supervision", "Mean concept AUROC on val"], supervisions)


if __name__ == "__main__":
    folder, work, *chosen = sys.argv[1:]
    for name, part in {"openi": openi, "cifar": pools.cifar, "pool": pools.rediscovery}.items():
        if name in chosen or not chosen:
            part(Path(folder), Path(work))
