"""What adapting gains on radiologists' reads of NIH films, and how well a taught sign is learned.

    python -m benchmarks.adapt [gain] [sign] [speed]

It needs the tests' shared data.
"""

import csv
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Callable, Sequence
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import numpy as np
import torch
from sklearn.linear_model import LogisticRegression

from benchmarks.common import compare, milliseconds
from core.cases.case import Case
from core.folders import SHIPPED_MODEL
from core.model.model import Model
from core.model.signs import log_odds
from core.reading.room import ReadingRoom
from core.reading.taught_signs import teach_sign
from core.resampling import interval, resample_weights
from core.training import metrics
from core.training.adaptation import propose, to_fit
from core.training.adaptation.new_signs import Taught, learn_signs, with_sign_seen
from core.training.adaptation.refit import calibrated_logits
from core.training.adaptation.site_studies import SiteStudies, encode_studies
from core.training.data.layouts.compact import read_nih_compact
from core.training.data.layouts.reads import with_reads
from core.training.data.layouts.tables import patient_fraction
from tests.support.needs import shared
from tests.support.servers import HILUM

CHESTX_DET = {
    **{name.lower().replace(" ", "_"): [name] for name in ("Atelectasis", "Cardiomegaly", "Consolidation", "Effusion")},
    **{name.lower().replace(" ", "_"): [name] for name in ("Emphysema", "Fibrosis", "Fracture", "Pleural Thickening")},
    "lung_lesion": ["Nodule", "Mass", "Diffuse Nodule"],
    "pneumothorax": ["Pneumothorax"],
}
DRAWS = 3


def nih_cases() -> list[Case]:
    cases = [case for folder in ("nih", "nih_extra", "nih_small") for case in read_nih_compact(shared(folder))]
    return with_reads(cases, shared("nih_reads"))


def chestx_det(cases: Sequence[Case]) -> list[Case]:
    return [
        replace(case, diagnoses={name: max(read[each] for each in labels) for name, labels in CHESTX_DET.items()})
        for case in cases
        if (read := case.reads.get("chestx_det"))
    ]


def drains(cases: Sequence[Case]) -> list[Case]:
    labels = (next((read["Chest drain"] for read in c.reads.values() if "Chest drain" in read), None) for c in cases)
    return [
        replace(case, signs={"chest_drain": label})
        for case, label in zip(cases, labels, strict=True)
        if label is not None
    ]


def _macro(studies: SiteStudies, logits: torch.Tensor, weights: np.ndarray) -> np.ndarray:
    labels, scores = studies.diagnoses.numpy(), logits.numpy()
    return np.mean(
        [metrics.weighted_auroc(labels[:, c], scores[:, c], weights) for c in metrics.scored_columns(labels)], 0
    )


def _regressed(model: Model, readings: SiteStudies, unseen: SiteStudies) -> torch.Tensor:
    """A plain regression on the model's own logit and on every sign: about all that the signs hold."""
    odds, new_odds = (log_odds(model.network.signs(each.views(each.logits)).values) for each in (readings, unseen))
    logits, new = (calibrated_logits(model.network, each.views(each.logits)) for each in (readings, unseen))
    for column in metrics.scored_columns(readings.diagnoses.numpy()):
        fitted = LogisticRegression(C=0.01, max_iter=500)
        fitted.fit(np.c_[odds, 10 * logits[:, column]], readings.diagnoses[:, column])  # the logit is hardly shrunk
        new[:, column] = torch.tensor(fitted.decision_function(np.c_[new_odds, 10 * new[:, column]]))
    return new


def gain(model: Model) -> None:
    """Adapts on `train` films, which the encoder has seen, and scores `val` and `test` films, which it has not."""
    cases = chestx_det(nih_cases())
    site = encode_studies(model, to_fit([case for case in cases if case.split == "train"]))
    unseen = encode_studies(model, [case for case in cases if case.split != "train"])
    weights = np.vstack([np.ones(len(unseen.patients)), resample_weights(unseen.patient_numbers)])
    before = _macro(unseen, calibrated_logits(model.network, unseen.views(unseen.logits)), weights)
    print(f"The shipped model has a macro AUROC of {before[0]:.3f} on the {len(unseen.patients)} unseen films.")
    print("| Readings | Recommended | Gain in macro AUROC (95% interval) | By logistic regression | Links found |")
    for count in (100, 200, 600, len(site.patients)):
        readings = site.take(torch.arange(len(site.patients)) < count)
        proposal = propose(model, readings)
        headroom = _macro(unseen, _regressed(model, readings, unseen), weights[:1])[0] - before[0]
        adapted = proposal.adapted
        change = _macro(
            unseen, calibrated_logits(adapted.network, unseen.views(adapted.shift.applied(unseen))), weights
        )
        gained = "{:+.3f} ({:+.3f} to {:+.3f})".format((change - before)[0], *interval((change - before)[1:]))
        links = ", ".join(
            f"{link.sign} {'raises' if link.way > 0 else 'lowers'} {link.diagnosis}" for link in adapted.links
        )
        print(f"| {count:,} | {proposal.objection or 'yes'} | {gained} | {headroom:+.3f} | {links} |", flush=True)


def with_chest_drain(model: Model, folder: Path) -> Model:
    with closing(ReadingRoom(model, folder)) as room:
        teach_sign(room.archive, model, "lead", "Chest drain", "A tube in the pleural space.", {"pneumothorax": 1})
        room.follow_taught_signs()
        return room.model


def _drawn(studies: SiteStudies, labels: torch.Tensor, examples: int, seed: int) -> SiteStudies:
    """That many films with the sign, and all without it."""
    present = labels.nonzero()[:, 0]
    chosen = labels == 0
    chosen[present[torch.randperm(len(present), generator=torch.Generator().manual_seed(seed))[:examples]]] = True
    return studies.take(chosen)


def sign(model: Model) -> None:
    """A third of the patients score. Every film has a pneumothorax, so the model cannot pass by seeing that."""
    cases = drains(nih_cases())
    scoring = [patient_fraction(case.patient, "drains") < 1 / 3 for case in cases]
    with tempfile.TemporaryDirectory() as folder:
        model = with_chest_drain(model, Path(folder))
        column, studies = model.catalogue.concept_index("chest_drain"), encode_studies(model, cases)
    site, others = studies.take(~torch.tensor(scoring)), studies.take(torch.tensor(scoring))
    labels = others.signs[:, column].numpy()
    full_size = np.array([case.pictures[0].path.parts[-3] != "nih_small" for case in cases])[scoring]

    def aurocs(values: np.ndarray) -> tuple[float, float]:
        return metrics.auroc(labels, values), metrics.auroc(labels[full_size], values[full_size])

    print(f"{int(labels.sum())} of the {len(labels)} scored films have a drain. Means of {DRAWS} draws.")
    print("| Examples | Validation passed | AUROC on other patients | On their full-size films |")
    any_tube = model.network.signs(others.views(others.logits)).values[:, model.catalogue.concept_index("line_or_tube")]
    figures_of_any_tube = " | ".join(f"{each:.2f}" for each in aurocs(any_tube.numpy()))
    print(f"| None: the shipped sign for any line or tube | | {figures_of_any_tube} |")
    for examples in (10, 30, 100):
        passed, figures = 0, []
        for seed in range(DRAWS):
            drawn = _drawn(site, site.signs[:, column], examples, seed)
            passed += learn_signs(model.description, model.network, drawn).lessons[0].passed
            network = with_sign_seen(Taught(model.description, model.network, drawn, []), column).network
            logits = others.logits.clone()
            logits[:, 0, column] = network.head.score(others.frontal_features())[0][:, column]
            values = network.signs(others.views(logits)).values[:, column].numpy()
            figures.append(aurocs(values))
        means = " | ".join(f"{statistics.mean(each):.2f}" for each in zip(*figures, strict=True))
        print(f"| {examples} | {passed} of {DRAWS} | {means} |", flush=True)


def speed(model: Model) -> None:
    """Both commands, from start to end, on the same 2,000 pictures."""
    cases = [case for case in nih_cases() if case.split == "train" and len(case.diagnoses) > 1][:2000]
    with tempfile.TemporaryDirectory() as folder:
        with (manifest := Path(folder, "manifest.csv")).open("w", newline="") as file:
            table = csv.DictWriter(file, ["file", "patient", *model.catalogue.diagnosis_ids])
            table.writeheader()
            table.writerows({"file": c.pictures[0].path, "patient": c.patient, **c.diagnoses} for c in cases)

        def seconds(*arguments: object) -> float:
            command = [*HILUM, *map(str, arguments)]
            return milliseconds(lambda: subprocess.run(command, cwd=folder, stdout=subprocess.DEVNULL)) / 1000

        predicting = seconds("predict", "--json", *(case.pictures[0].path for case in cases))
        adapting = seconds("adapt", "--cases", manifest, "--data-dir", folder)
    compare(f"Adapt on {len(cases):,} studies", adapting, "Predict them", predicting, "s")


PARTS: dict[str, Callable[[Model], None]] = {"gain": gain, "sign": sign, "speed": speed}

if __name__ == "__main__":
    for part in sys.argv[1:] or PARTS:
        PARTS[part](Model(SHIPPED_MODEL))
