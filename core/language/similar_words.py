"""Words that the text encoder places next to a catalogue word.

They are found at training time and stored in the bundle, so that a hint needs no text model and no download.
Some are wrong (pneumonitis lies next to pneumothorax), so a hint uses them only for suggestions.
"""

import re
from collections import Counter
from collections.abc import Iterable
from typing import TYPE_CHECKING

from core.catalogue import Catalogue
from core.language.wording import singular

if TYPE_CHECKING:
    from core.model.text_encoder import TextEncoder

SIMILARITY = 0.7  # tau_h
_VOCABULARY = 20_000
_STOP_WORDS = frozenset(["a", "an", "the", "of", "in", "is", "are", "with"])
# Embeddings also put opposites together (small and large, hypo- and hyper-), so a match must start alike.
_SHARED_LETTERS = 4


def words(text: str) -> list[str]:
    """Lower-case content words, in the singular."""
    return [singular(word) for word in re.findall(r"[^\W_]+", text.lower()) if word not in _STOP_WORDS]


def find_similar_words(catalogue: Catalogue, reports: Iterable[str], encode: "TextEncoder") -> dict[str, str]:
    known = sorted({word for c in catalogue.concepts for phrase in (c.name, *c.synonyms) for word in words(phrase)})
    counts = Counter(word for report in reports for word in words(report) if word.isalpha())
    candidates = sorted({word for word, _ in counts.most_common(_VOCABULARY)} - set(known))
    if not candidates:
        return {}
    similarity, nearest = (encode(candidates) @ encode(known).T).max(1)
    pairs = (
        (word, known[index])
        for word, score, index in zip(candidates, similarity, nearest, strict=True)
        if score > SIMILARITY
    )
    return {word: match for word, match in pairs if word[:_SHARED_LETTERS] == match[:_SHARED_LETTERS]}
