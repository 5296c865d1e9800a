"""Fit all that follows the concept head, and validate it on studies that no part has trained on."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from core.cases.case import Case
from core.catalogue import Catalogue
from core.model.abnormality import Abnormality
from core.model.bottleneck import ViewFusion
from core.model.description import Skill, Validation
from core.model.graphs import GraphText
from core.model.network import ViewLogits, fused_signs
from core.model.reasoner import Reasoner
from core.resampling import resample_weights
from core.training import metrics
from core.training.data.corpus import Corpus, validates
from core.training.reasoner.fitting import LabelledViews, fit_abnormality, fit_calibration, fit_fusion
from core.training.reasoner.flags import choose_flags
from core.training.reasoner.stage import fit_reasoner
from core.training.recipe import Recipe

_MAX_VALIDATION_STUDIES = 20_000
CLEAR_SIGN = 0.995  # a sign is clear above this quantile of its values in normal studies


class Fitted(NamedTuple):
    fusion: ViewFusion
    reasoner: Reasoner
    abnormality: Abnormality


class Results(NamedTuple):
    """For each study, from parts that did not train on it. NaN where there are none."""

    signs: Tensor
    diagnoses: Tensor
    abnormal: Tensor


def labelled_views(recipe: Recipe, corpus: Corpus, cases: Tensor, views: ViewLogits) -> LabelledViews:
    names, chosen = [source.name for source in recipe.sources], [corpus.cases[index] for index in cases]
    return LabelledViews(
        views,
        corpus.signs[cases] * (torch.nan if recipe.concepts.supervision == "label_free" else 1),
        corpus.diagnoses[cases],
        torch.tensor([names.index(case.source) for case in chosen]),
        torch.tensor([case.normal for case in chosen]),
    )


def fit(recipe: Recipe, catalogue: Catalogue, text: GraphText, studies: LabelledViews, task: str) -> Fitted:
    """All sources train the reasoner. The first alone sets the levels of the signs and the diagnoses."""
    torch.manual_seed(recipe.seed)
    first = studies.take(studies.source == 0)
    fusion = fit_fusion(catalogue, first)
    reasoner = fit_reasoner(Reasoner(catalogue, text, recipe.architecture), fusion, studies, recipe.graph, task)
    signs = fused_signs(fusion, reasoner, first.views)
    reasoner.calibration.copy_(fit_calibration(reasoner.logits(signs), first.diagnoses, reasoner.single_label))
    return Fitted(fusion, reasoner, fit_abnormality(catalogue, signs.values, first.normal))


def cross_validate(
    recipe: Recipe, cases: Sequence[Case], studies: LabelledViews, fit_on: Callable[[LabelledViews, str], Fitted]
) -> tuple[Fitted, Results]:
    """The parts to ship, and each validation study's results. With one fold, those parts never see `val`."""
    results = Results(
        *(torch.full(part.shape, torch.nan) for part in (studies.signs, studies.diagnoses, studies.normal))
    )
    for fold in range(recipe.folds):
        held = torch.tensor([validates(recipe, case, fold) for case in cases])
        fitted = fit_on(studies.take(~held), f"Reasoner, fold {fold}")
        signs = fused_signs(fitted.fusion, fitted.reasoner, studies.take(held).views)
        results.signs[held], results.diagnoses[held] = signs.values, fitted.reasoner.diagnose(signs)
        results.abnormal[held] = fitted.abnormality(signs.values)
    return fit_on(studies, "Reasoner, all folds") if recipe.folds > 1 else fitted, results


def _skills(ids: list[str], labels: Tensor, scores: Tensor, patients: list[str]) -> dict[str, Skill]:
    weights = resample_weights(patients)
    return {
        name: metrics.measure_skill(labels[:, n].numpy(), scores[:, n].numpy(), weights) for n, name in enumerate(ids)
    }


def _checked(first: dict[str, Skill], later: Sequence[dict[str, Skill]], inherits: bool) -> dict[str, Skill]:
    """Skill must show on the first source, and on every other that has enough cases to tell.

    An earlier bundle may remember the first source's studies, so after one another source must show it too.
    """
    checked = {}
    for name, skill in first.items():
        others = [each[name] for each in later]
        telling = all(other.assessed for other in others if other.positives >= metrics.TELLING_POSITIVES)
        borne_out = any(other.assessed for other in others) or not (others and inherits)
        checked[name] = skill.model_copy(update={"assessed": skill.assessed and telling and borne_out})
    return checked


def _by_shortcut(recipe: Recipe, corpus: Corpus, cases: Sequence[Case], diagnoses: Tensor) -> dict[str, Skill]:
    """The positives with and without each shortcut, against all negatives of their sources."""
    skills = {}
    for diagnosis, label in recipe.shortcuts.items():
        shows = [next((read[label] for read in case.reads.values() if label in read), None) for case in cases]
        sources = {case.source for case, state in zip(cases, shows, strict=True) if state is not None}
        scores = diagnoses[:, corpus.catalogue.diagnosis_index(diagnosis)].numpy()
        labels = np.array(
            [case.diagnoses.get(diagnosis, np.nan) if case.source in sources else np.nan for case in cases]
        )
        weights = resample_weights([case.patient for case in cases])
        for word, state in (("with", 1), ("without", 0)):
            scored = ((labels == 0) | np.equal(np.array(shows, dtype=float), state)) & ~np.isnan(scores)
            skills[f"{diagnosis} {word} {label}"] = metrics.measure_skill(
                np.where(scored, labels, np.nan), scores, weights
            )
    return skills


def describe_validation(
    recipe: Recipe, corpus: Corpus, cases: Tensor, studies: LabelledViews, results: Results
) -> tuple[Validation, Tensor]:
    """Also gives each sign's mean value."""
    catalogue, inherits = corpus.catalogue, recipe.start_from is not None
    by_source = {
        source.name: rows[:_MAX_VALIDATION_STUDIES]
        for number, source in enumerate(recipe.sources)
        if len(rows := ((studies.source == number) & ~results.abnormal.isnan()).nonzero()[:, 0])
    }
    signs, diagnoses = [], []
    for rows in by_source.values():
        patients = [corpus.cases[index].patient for index in cases[rows]]
        signs.append(_skills(catalogue.concept_ids, corpus.signs[cases[rows]], results.signs[rows], patients))
        diagnoses.append(_skills(catalogue.diagnosis_ids, studies.diagnoses[rows], results.diagnoses[rows], patients))

    rows = by_source[recipe.sources[0].name]
    normal, values = studies.normal[rows], results.signs[rows]
    clear = values[normal].quantile(CLEAR_SIGN, dim=0).tolist() if normal.any() else [None] * values.shape[1]
    abnormal = results.abnormal[rows][~normal].numpy()
    how = f"{recipe.folds}-fold cross-validation" if recipe.folds > 1 else "The val split"
    caveat = ". The bundle that it started from may have trained on them" if inherits else ""
    validation = Validation(
        method=f"{how} of {recipe.sources[0].name}, {len(rows):,} studies{caveat}",
        concepts={
            name: skill.model_copy(update={"likely_threshold": limit})
            for (name, skill), limit in zip(_checked(signs[0], signs[1:], inherits).items(), clear, strict=True)
        },
        diagnoses=choose_flags(
            catalogue.diagnoses,
            _checked(diagnoses[0], diagnoses[1:], inherits),
            studies.diagnoses[rows].numpy(),
            results.diagnoses[rows].numpy(),
            normal.numpy(),
            recipe.flags,
        ),
        later_sources=dict(zip(list(by_source)[1:], diagnoses[1:], strict=True)),
        shortcuts=_by_shortcut(recipe, corpus, [corpus.cases[index] for index in cases], results.diagnoses),
        likely_normal_below=float(np.quantile(abnormal, 1 - metrics.RULE_OUT_SENSITIVITY)) if len(abnormal) else None,
    )
    return validation, values.mean(0)
