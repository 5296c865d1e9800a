"""Hilum's hint reader beside medspaCy's ConText, on Open-i reports.

python -m benchmarks.hints OPENI_FOLDER [SPLIT...]     (default: val)
"""

import re
import sys
from collections import defaultdict
from collections.abc import Callable
from pathlib import Path

import medspacy
from loguru import logger
from medspacy.ner import TargetRule

from core.catalogue import Catalogue
from core.folders import ASSETS
from core.language.hints import HintReader, settings_from
from core.training.data.layouts.compact import read_openi_compact
from core.training.evaluation.hints import score_reader

Reader = Callable[[str], dict[str, bool]]


def context_reader(catalogue: Catalogue) -> Reader:
    """ConText's default rules over the catalogue's wording. A doubtful or contradicted sign is left unset."""
    logger.disable("PyRuSH")
    nlp = medspacy.load()
    nlp.get_pipe("medspacy_target_matcher").add(
        [
            TargetRule(phrase, concept.id, pattern=r"\b" + r"\s+".join(map(re.escape, phrase.split())) + r"(?:e?s)?\b")
            for concept in catalogue.concepts
            for phrase in (concept.name, *concept.synonyms)
        ]
    )
    parents = {concept.id: concept.parent for concept in catalogue.concepts if concept.parent}

    def read(text: str) -> dict[str, bool]:
        said = defaultdict(set)
        for found in nlp(text).ents:
            if not (found._.is_uncertain or found._.is_hypothetical or found._.is_historical or found._.is_family):
                said[found.label_].add(not found._.is_negated)
                if found.label_ in parents and not found._.is_negated:
                    said[parents[found.label_]].add(True)
        return {concept: values.pop() for concept, values in said.items() if len(values) == 1}

    return read


def main(folder: str, *splits: str) -> None:
    catalogue = Catalogue.read(ASSETS / "catalogue.yaml")
    cases = [case for case in read_openi_compact(Path(folder)) if case.split in (splits or ("val",))]
    hints, context = HintReader(catalogue, {}), context_reader(catalogue)
    readers: dict[str, Reader] = {
        "Hilum": lambda text: settings_from(hints.read(text)),
        "ConText": context,
        # Its sentence splitter breaks at a new line that starts with a capital.
        "ConText, lines joined": lambda text: context(" ".join(text.split())),
    }
    print(f"{len(cases)} reports")
    for name, read in readers.items():
        for layout, figures in (score_reader(read, catalogue, cases) or {}).items():
            print(name, layout, *(f"{key} {value:.4g}" for key, value in figures.items()), sep="\t", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
