"""Write an editable catalogue for a recipe's data."""

import random
from collections import Counter
from pathlib import Path

from core.catalogue import Catalogue, Concept, Diagnosis, LabelRule, identifier
from core.errors import HilumError
from core.language.clauses import NO_FINDING, asserted_text
from core.model.text_encoder import load_sentence_encoder
from core.training.data.sources import read_source
from core.training.pool import selection as pool
from core.training.pool.llm import Llm
from core.training.recipe import Recipe

_PHOTO_LAYOUTS = ("image_folder", "cub")


def _as_concepts(pooled: list[pool.PooledConcept], diagnoses: list[Diagnosis], from_reports: bool) -> list[Concept]:
    """Each concept is linked to the label whose name is nearest. That is a proposal, to be edited."""
    concepts = {}
    for name, synonyms, label in pooled:
        concepts[identifier(name)] = Concept(
            id=identifier(name),
            name=name.capitalize(),
            group=diagnoses[label].name,
            synonyms=tuple(synonyms),
            links={diagnoses[label].id: 1},
            rule=LabelRule(mentioned=from_reports),
        )
    return list(concepts.values())


def build_pool(
    recipe: Recipe, llm: Llm, llm_name: str, settings: pool.PoolSettings, output: Path, most_reports: int | None
) -> str:
    """Reads no test study. Returns a summary."""
    if output.exists():
        raise HilumError(f"{output} exists, and may hold your edits. Choose another --output, or delete it.")
    earlier = Catalogue.read(recipe.catalogue) if recipe.catalogue.exists() else None
    cases = [
        case for source in recipe.sources for case in read_source(source, recipe.data, earlier) if case.split != "test"
    ]
    names = sorted({name for case in cases for name in case.diagnoses})
    diagnoses = (
        list(earlier.diagnoses)
        if earlier
        else [Diagnosis(id=name, name=name.replace("_", " ").capitalize()) for name in names]
    )
    # The LLM sees what each report found, and not its list of denials.
    findings = sorted({asserted_text(case.report) for case in cases if case.report} - {NO_FINDING})
    findings = random.Random(recipe.seed).sample(findings, len(findings))[:most_reports]
    prompts = list(map(pool.report_prompt, findings)) or [
        prompt for d in diagnoses for prompt in pool.label_prompts(d.name.lower())
    ]
    output.parent.mkdir(parents=True, exist_ok=True)
    replies = list(pool.ask_all(llm, llm_name, prompts, output.with_name(f"{output.name}.replies")))
    candidates = Counter(
        phrase
        for reply, text in zip(replies, findings or [""] * len(replies), strict=True)
        for phrase in pool.parse_phrases(reply, text)
    )
    if not candidates:
        raise HilumError(
            f"The LLM gave no usable phrase: {replies.count('')} of its {len(replies)} replies were empty."
        )
    pooled = pool.select_pool(
        candidates, [d.name for d in diagnoses], load_sentence_encoder(recipe.text_encoder), settings
    )
    if not pooled:
        raise HilumError(f"None of {len(candidates)} phrases is relevant enough. Lower --relevant-above.")
    catalogue = Catalogue(
        domain=earlier.domain if earlier else "general" if recipe.sources[0].layout in _PHOTO_LAYOUTS else "chest",
        single_label=earlier.single_label if earlier else all(list(case.diagnoses.values()) == [1] for case in cases),
        not_looked_for=earlier.not_looked_for if earlier else (),
        diagnoses=tuple(diagnoses),
        concepts=tuple(_as_concepts(pooled, diagnoses, bool(findings))),
    )
    catalogue.write_yaml(output)
    summary = f"{len(replies)} replies ({replies.count('')} empty) gave {len(candidates)} phrases."
    return f"{summary} Wrote {len(catalogue.concepts)} concepts to {output}."
