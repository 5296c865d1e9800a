"""A site's own bundle, from its signed readings or a case set. docs/adapting.md gives the method."""

import random
from collections import Counter
from collections.abc import Sequence, Sized
from pathlib import Path
from typing import NamedTuple

import torch

from core.cases.case import Case
from core.errors import HilumError
from core.model.bundle import save_beside_encoder
from core.model.model import Model
from core.training.adaptation.head import HeadShift
from core.training.adaptation.judgement import Judgement, judge
from core.training.adaptation.new_signs import Lesson, learn_signs
from core.training.adaptation.refit import Adapted, refit
from core.training.adaptation.site_studies import SiteStudies
from core.training.data.patients import with_adapted_pictures

FEWEST_STUDIES = 100
_JUDGED_SHARE = 0.25


class Proposal(NamedTuple):
    adapted: Adapted
    fitted: int  # studies
    judgement: Judgement
    objection: str  # empty if it is recommended
    lessons: Sequence[Lesson] = ()

    def save(self, present: Model, folder: Path) -> None:
        save_beside_encoder(folder, self.adapted.description, self.adapted.network, present.folder)


def check_enough(studies: Sized) -> None:
    if len(studies) < FEWEST_STUDIES:
        raise HilumError(
            f"Too few cases: adapting needs {FEWEST_STUDIES} labelled studies that the model can read, "
            f"and there are {len(studies)}."
        )


def to_fit(cases: Sequence[Case]) -> list[Case]:
    """A case set without its test split. It is shuffled, since the last patients judge and a table is often sorted."""
    kept = [case for case in cases if case.split != "test"]
    return random.Random(0).sample(kept, len(kept))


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


def _as_child(present: Model, adapted: Adapted, learned_from: SiteStudies) -> Adapted:
    description, marks = adapted.description, (mark for study in learned_from.marks for mark in study)
    changes = {
        "format": max(description.format, 2),  # a format 1 bundle gains the weights that it lacked
        "name": f"{description.name.removesuffix('-adapted')}-adapted",
        "parent": present.hash,
        "trained_patients": with_adapted_pictures(description.trained_patients, marks),
    }
    return adapted._replace(description=description.model_copy(update=changes))


def propose(present: Model, studies: SiteStudies, fewer_flags: bool = False) -> Proposal:
    """With `fewer_flags`, the site accepts missing more findings so that few of its normal studies are flagged."""
    check_enough(studies.patients)
    judged = _of_latest_patients(studies.patients)
    if len(set(studies.take(~judged).patients)) < FEWEST_STUDIES / 4:
        raise HilumError(f"Too few cases: these studies are of only {len(set(studies.patients))} patients.")
    # A sign that was taught lately is mostly on the latest patients, so all count. They see it out of fold.
    taught = learn_signs(present.description, present.network, studies)
    fitted, sees_more = taught.studies.take(~judged), any(lesson.passed for lesson in taught.lessons)

    def proposed(adapted: Adapted, needs_gain: bool) -> Proposal:
        judgement = judge(present, adapted, studies.take(judged), fewer_flags, taught.studies.take(judged))
        child = _as_child(present, adapted, studies if sees_more else fitted)
        objection = judgement.objection if needs_gain else judgement.harm
        return Proposal(child, len(fitted.patients), judgement, objection, taught.lessons)

    whole = proposed(refit(taught.description, taught.network, fitted, fewer_flags), needs_gain=True)
    if not (whole.objection and sees_more):
        return whole
    no_shift = HeadShift(*map(torch.zeros_like, whole.adapted.shift))
    return proposed(Adapted(taught.description, taught.network, no_shift, []), needs_gain=False)
