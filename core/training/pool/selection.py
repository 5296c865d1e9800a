"""Candidate phrases from an LLM, merged and scored by eq. 1 into a concept pool."""

import hashlib
import json
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import torch
from rich.progress import track

from core.language.clauses import Stance, split_clauses
from core.language.similar_words import words
from core.model.text_encoder import TextEncoder
from core.training.pool.llm import Llm, Messages

_MAX_WORDS = 6
_LABEL_ASPECTS = (
    "parts",
    "colours and textures",
    "shapes",
    "usual surroundings",
    "details of the front",
    "typical poses and activities",
    "surfaces and materials",
)


class PoolSettings(NamedTuple):
    top: int
    merge_above: float  # tau_c
    relevant_above: float  # tau_r


class PooledConcept(NamedTuple):
    name: str
    synonyms: list[str]
    nearest_label: int


def _with_example(task: str, example: tuple[str, str], text: str) -> Messages:
    """A small model follows an example far better than an instruction."""
    turns = [("user", f"{task}\n{example[0]}"), ("assistant", example[1]), ("user", f"{task}\n{text}")]
    return [{"role": role, "content": content} for role, content in turns]


def report_prompt(findings: str) -> Messages:
    example = (
        "There is a small left pleural effusion. Stable calcified granuloma in the right lung.",
        "pleural effusion, calcified granuloma",
    )
    return _with_example(
        "List the abnormal signs in this report as short phrases, separated by commas.", example, findings[:2000]
    )


def label_prompts(label: str) -> list[Messages]:
    example = ("parts of a bicycle", "two thin wheels, handlebars, pedals, metal frame")
    return [
        _with_example("List visible features as short phrases, separated by commas.", example, f"{aspect} of a {label}")
        for aspect in _LABEL_ASPECTS
    ]


def parse_phrases(reply: str, source: str = "") -> list[str]:
    """With a source, keep only phrases whose words stand in it, since small models invent findings."""
    phrases = []
    for item in re.split(r"[,;\n]|\.\s", reply):
        phrase = " ".join(
            re.sub(r"\bx{3,}\b|^\W*(?:\d+[.)]|and\b|there (?:is|are)\b)|[^\w\s-]|^\s*-", " ", item.lower()).split()
        )
        content = words(phrase)
        asserted = [clause.stance for clause in split_clauses(phrase)] == [Stance.ASSERTED]
        if (
            asserted
            and 0 < len(content) <= _MAX_WORDS
            and not phrase.isdigit()
            and (not source or set(content) <= set(words(source)))
        ):
            phrases.append(phrase)
    return list(dict.fromkeys(phrases))


def ask_all(llm: Llm, llm_name: str, prompts: Sequence[Messages], journal: Path) -> Iterator[str]:
    """Replies in order. Each is appended to the journal under its prompt's hash, so a rerun asks only for the rest."""
    lines = journal.read_text(encoding="utf-8").splitlines() if journal.exists() else []
    # A kill can leave a line without its closing bracket.
    known = dict(json.loads(line) for line in lines if re.fullmatch(r'\["\w+", "(?:[^"\\]|\\.)*"\]', line))
    journal.touch(mode=0o600)
    with journal.open("a", encoding="utf-8") as file:
        for prompt in track(prompts, "Asking the LLM"):
            key = hashlib.sha256(json.dumps([llm_name, prompt]).encode()).hexdigest()
            if key not in known:
                known[key] = llm(prompt)
                if known[key]:
                    print("\n" + json.dumps([key, known[key]]), end="", file=file, flush=True)
            yield known[key]


def select_pool(
    candidates: Counter[str], labels: Sequence[str], encode: TextEncoder, settings: PoolSettings
) -> list[PooledConcept]:
    """Merge each phrase into a more frequent near-duplicate, then keep those that best tell the labels apart."""
    phrases = [phrase for phrase, _ in candidates.most_common()]
    vectors, groups = encode(phrases), list[list[str]]()
    leaders = torch.empty_like(vectors)
    for phrase, vector in zip(phrases, vectors, strict=True):
        similarity = leaders[: len(groups)] @ vector
        if groups and similarity.max() > settings.merge_above:
            groups[similarity.argmax()].append(phrase)
        else:
            leaders[len(groups)] = vector
            groups.append([phrase])
    similarities = leaders[: len(groups)] @ encode(labels).T
    relevant = similarities.mean(1) >= settings.relevant_above
    scores = similarities.std(1, correction=0).where(relevant, -1)  # eq. 1
    best = [index for index in scores.argsort(descending=True, stable=True).tolist() if relevant[index]][: settings.top]
    return [PooledConcept(groups[index][0], groups[index][1:9], int(similarities[index].argmax())) for index in best]
