"""Measure a bundle on the test split. Nothing here changes the model."""

from collections.abc import Sequence
from typing import Any

from core.cases.case import Case
from core.errors import HilumError
from core.model.model import Model
from core.training.anatomy.stage import measure_anatomy
from core.training.data.layouts.anatomy import read_masked_films
from core.training.data.patients import not_adapted_on, unseen
from core.training.data.sources import read_source
from core.training.evaluation import accuracy, behaviour, evidence, flags, graphs, hints, inputs
from core.training.evaluation.predictions import predict_cases
from core.training.recipe import Recipe


def _no_results(model: Model) -> dict[str, Any]:
    return {"model": model.description.name, "hash": model.hash, "sources": {}, "left_out": {}}


def evaluate_cases(model: Model, name: str, given: Sequence[Case]) -> dict[str, Any]:
    """How right the model is on a case set: on its test split if it has one, and otherwise on all of it."""
    tested = [case for case in given if case.split == "test"] or given
    if not (cases := not_adapted_on(model.description.trained_patients, tested)):
        raise HilumError("This model was adapted on every patient of these cases, so they cannot measure it.")
    if not any(case.diagnoses.keys() & set(model.catalogue.diagnosis_ids) for case in cases):
        raise HilumError("The key of these cases has none of the model's diagnoses.")
    predicted, results = predict_cases(model, cases, name), _no_results(model)
    measured = {
        "accuracy": accuracy.measure(model, predicted),
        "subgroups": accuracy.by_subgroup(predicted),
        "flags": flags.flags(model, predicted),
        "abnormal": flags.abnormality(model, predicted),
        "gate": inputs.gate_errors(predicted),
    }
    results["sources"][name] = {part: value for part, value in measured.items() if value}
    if len(cases) < len(tested):
        results["left_out"][name] = len(tested) - len(cases)
    return results


def evaluate(model: Model, recipe: Recipe) -> dict[str, Any]:
    results = _no_results(model)
    for source in recipe.sources:
        all_cases = read_source(source, recipe.data, model.catalogue)
        tested = [case for case in all_cases if case.split == "test"]
        cases = unseen(model.description.trained_patients, source, tested)
        if len(cases) < len(tested):
            results["left_out"][source.name] = len(tested) - len(cases)
        if not cases:
            continue
        predicted = predict_cases(model, cases, source.name)
        measured = {
            "accuracy": accuracy.measure(model, predicted),
            "views": accuracy.by_views(model, predicted),
            "restating": accuracy.against_restating_signs(model, predicted),
            "subgroups": accuracy.by_subgroup(predicted),
            "peer": source.peer_predictions
            and accuracy.against_peer(model, predicted, recipe.data / source.peer_predictions),
            "toggles": behaviour.toggles(model, predicted),
            "interventions": behaviour.intervention_curves(model, predicted),
            "corrected": graphs.corrected_calibration(model, predicted),
            "graph": graphs.ablations(model, predicted),
            "attention": graphs.attention(model, predicted),
            "flags": flags.flags(model, predicted),
            "abnormal": flags.abnormality(model, predicted),
            "gate": inputs.gate_errors(predicted),
            "robustness": inputs.robustness(model, predicted),
            "pointing": evidence.pointing_game(model, predicted, all_cases),
            "hints": hints.hint_accuracy(model, cases),
            "sides": evidence.side_agreement(model, predicted),
        }
        results["sources"][source.name] = {name: value for name, value in measured.items() if value}
    if not results["sources"]:
        raise HilumError("The recipe's data has no test study of a patient whom the model was not trained on.")
    if recipe.anatomy and model.network.anatomy:
        films = [film for film in read_masked_films(recipe.data / recipe.anatomy) if film.split == "test"]
        parts = model.encoder, model.network.anatomy, model.description.preprocessing
        results["anatomy"] = measure_anatomy(*parts, films).model_dump() if films else None
    if recipe.outside:
        results["outside"] = inputs.outside_refusals(model, recipe.data / recipe.outside)
    return results
