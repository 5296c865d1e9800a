"""A recipe's studies, with their labels and folds."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from torch import Tensor

from core.cases.case import Case, Picture
from core.catalogue import Catalogue
from core.errors import HilumError
from core.training.data.labels import concept_labels, diagnosis_labels, read_labels
from core.training.data.layouts.tables import patient_fraction
from core.training.data.sources import read_source
from core.training.recipe import Recipe


@dataclass
class Corpus:
    catalogue: Catalogue
    cases: Sequence[Case]

    @cached_property
    def signs(self) -> Tensor:
        return concept_labels(self.catalogue, self.cases)

    @cached_property
    def reads(self) -> dict[str, Tensor]:
        """The signs by each labeller of later reads who labelled any."""
        labellers = sorted({name for case in self.cases for name in case.reads})
        labels = {name: read_labels(self.catalogue, self.cases, name) for name in labellers}
        return {name: signs for name, signs in labels.items() if not signs.isnan().all()}

    @cached_property
    def diagnoses(self) -> Tensor:
        return diagnosis_labels(self.catalogue, self.cases)

    @cached_property
    def pictures(self) -> list[tuple[int, Picture]]:
        """Every picture, with the index of its case."""
        return [(index, picture) for index, case in enumerate(self.cases) for picture in case.pictures]


def load_corpus(recipe: Recipe) -> Corpus:
    """The train and val studies. Test studies are checked with the rest, then dropped."""
    catalogue = Catalogue.read(recipe.catalogue)
    cases = [case for source in recipe.sources for case in read_source(source, recipe.data, catalogue)]
    corpus = Corpus(catalogue, [case for case in cases if case.split != "test"])
    if recipe.concepts.supervision == "ground_truth" and corpus.signs.isnan().all():
        raise HilumError("No study has a concept label. Add label rules, or set supervision to label_free.")
    wants_small = recipe.concepts.small is not None
    if wants_small != any(case.small for case in corpus.cases) or (wants_small and not recipe.encoder.trained_blocks):
        raise HilumError("A source's `small` pictures, `concepts.small` and `encoder.trained_blocks` need each other.")
    for fold in range(recipe.folds):
        held_out = sum(validates(recipe, case, fold) for case in corpus.cases if case.source == recipe.sources[0].name)
        if held_out < 2 or not any(trains(recipe, case, fold) for case in corpus.cases):
            raise HilumError(f"'{recipe.sources[0].name}' needs both train and val studies, or more studies per fold.")
    return corpus


def fold_of(recipe: Recipe, case: Case) -> int:
    return int(patient_fraction(case.patient, "fold") * recipe.folds)


def cross_validated(recipe: Recipe, case: Case) -> bool:
    """All of the first source and a share of the others, when there are folds."""
    if recipe.folds == 1 or case.small:
        return False
    if case.source == recipe.sources[0].name:
        return True
    share = next(source.cross_validated for source in recipe.sources if source.name == case.source)
    # A film with one label says nothing of how findings go together, so it is better spent on the encoder.
    return case.split == "train" and len(case.diagnoses) > 1 and patient_fraction(case.patient, "held out") < share


def trains(recipe: Recipe, case: Case, fold: int) -> bool:
    if cross_validated(recipe, case):
        return fold_of(recipe, case) != fold
    may_use_val = recipe.concepts.later_val_trains and case.source != recipe.sources[0].name
    return case.split == "train" or (case.split == "val" and may_use_val)


def validates(recipe: Recipe, case: Case, fold: int) -> bool:
    """Whether this fold's model is the one that gives the case its out-of-sample prediction."""
    return fold_of(recipe, case) == fold and not trains(recipe, case, fold)
