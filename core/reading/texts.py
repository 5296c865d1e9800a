"""Checks on what a reader types."""

import re
from itertools import permutations

from core.errors import HilumError
from core.studies.study import StoredStudy

MAX_TEXT_CHARACTERS = 20_000


def checked_text(text: str) -> str:
    if len(text) > MAX_TEXT_CHARACTERS:
        raise HilumError(f"The text has {len(text):,} characters, and the limit is {MAX_TEXT_CHARACTERS:,}.")
    return text


def without_name(text: str, study: StoredStudy) -> str:
    """For reasons, which stay in the log. Signed text is never passed through this."""
    spellings = {spelling for film in study.films for spelling in film.header.patient_name.split("=")}
    for spelling in sorted(spellings, key=len, reverse=True):
        family, given, middle = (part.strip() for part in f"{spelling}^^".split("^")[:3])
        # With an initial alone, "a small" would be the name of A. Small.
        if len(given) < 2 and given.isascii():
            continue
        for parts in (*permutations([family, given, middle]), *permutations([family, given])):
            if all(parts):
                gap = r"[\s,.^]+" if spelling.isascii() else r"[\s,.^]*"  # some scripts have no spaces
                text = re.sub(rf"(?<![a-z]){gap.join(map(re.escape, parts))}(?![a-z])", "[patient]", text, flags=re.I)
    return text
