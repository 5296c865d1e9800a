"""A site's own bundle, from its signed readings. docs/adapting.md gives the method."""

import shutil
from collections import Counter
from collections.abc import Sized
from functools import partial
from pathlib import Path
from typing import NamedTuple

import torch

from core.errors import HilumError
from core.model.bundle import ENCODER, save_bundle
from core.model.model import Model
from core.training.adaptation.judgement import Judgement, judge
from core.training.adaptation.refit import Adapted, refit
from core.training.adaptation.site_studies import SiteStudies

FEWEST_STUDIES = 100
_JUDGED_SHARE = 0.25


class Proposal(NamedTuple):
    adapted: Adapted
    fitted: int  # studies
    judgement: Judgement

    def save(self, present: Model, folder: Path) -> None:
        copy_encoder = partial(shutil.copytree, present.folder / ENCODER, copy_function=shutil.copyfile)
        save_bundle(folder, self.adapted.description, copy_encoder, self.adapted.network)


def check_enough(studies: Sized) -> None:
    if len(studies) < FEWEST_STUDIES:
        raise HilumError(
            f"Too few cases: adapting needs {FEWEST_STUDIES} signed studies that the model can read, "
            f"and this site has {len(studies)}."
        )


def _of_latest_patients(patients: list[str]) -> torch.Tensor:
    """Every study of the patients who were signed last. `patients` is in the order of signing."""
    latest: set[str] = set()
    counts, taken = Counter(patients), 0
    for patient in dict.fromkeys(reversed(patients)):
        if taken >= _JUDGED_SHARE * len(patients):
            break
        latest.add(patient)
        taken += counts[patient]
    return torch.tensor([patient in latest for patient in patients])


def propose(present: Model, studies: SiteStudies, fewer_flags: bool = False) -> Proposal:
    """With `fewer_flags`, the site accepts missing more findings so that few of its normal studies are flagged."""
    check_enough(studies.patients)
    judged = _of_latest_patients(studies.patients)
    fitted = studies.take(~judged)
    if len(set(fitted.patients)) < FEWEST_STUDIES / 4:
        raise HilumError(f"Too few cases: these studies are of only {len(set(studies.patients))} patients.")
    adapted = refit(present, fitted, fewer_flags)
    return Proposal(adapted, len(fitted.patients), judge(present, adapted, studies.take(judged), fewer_flags))
