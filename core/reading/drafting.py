"""Hilum's own text for each section of the report, and how it is brought up to date around the reader's words."""

import re
from collections.abc import Sequence

from core.catalogue import Catalogue
from core.imaging.radiograph import View
from core.reading.sentences import Sentences, listed, sentence
from core.reading.signed_text import Section
from core.reading.state import Reading
from core.studies.priors import Prior
from core.studies.study import StoredFilm, StoredStudy


def _projection(film: StoredFilm, reading: Reading) -> str:
    """From the tag or the reader. The model's guess at the view is its output like any other."""
    view = reading.corrected_views.get(film.sha256, film.header.tagged_view)
    return film.header.projection if view is film.header.tagged_view is View.FRONTAL else view or ""


def _technique(study: StoredStudy, reading: Reading) -> str:
    derived = {film.sha256 for film in reading.films if film.label}
    films = [film for film in study.held if film.sha256 not in derived] or study.held
    views = sorted((_projection(film, reading) for film in films), key=lambda view: view == View.LATERAL)
    plural = "s" * (len(views) > 1)
    if all(views):
        kind = "chest radiograph" if reading.is_chest else "view"
        return sentence(f"{listed(dict.fromkeys(views), 'and')} {kind}{plural}")
    return sentence(
        f"chest radiograph, {len(views)} view{plural}" if reading.is_chest else f"{len(views)} image{plural}"
    )


def _comparison(reading: Reading, priors: Sequence[Prior]) -> str:
    """Only what the reader has opened was compared."""
    dates = [each.date for each in priors if each.study in reading.compared]
    return sentence(f"{'studies' if dates[1:] else 'study'} of {listed(dates, 'and')}") if dates else "None."


def drafted_sections(
    catalogue: Catalogue, study: StoredStudy, reading: Reading, priors: Sequence[Prior]
) -> dict[Section, str]:
    """A sentence to a line."""
    if reading.signature:
        return dict.fromkeys(Section, "")
    sentences = Sentences(catalogue, reading)
    return {
        Section.INDICATION: next((film.header.indication for film in study.held if film.header.indication), ""),
        Section.TECHNIQUE: _technique(study, reading),
        Section.COMPARISON: _comparison(reading, priors),
        Section.FINDINGS: "\n".join(sentences.findings()),
        Section.IMPRESSION: "\n".join(sentences.impression()),
    }


def _without(text: str, words: str) -> str:
    """Only where it stands as a whole sentence, so that "Small left effusion." keeps its "left effusion."."""
    whole = re.escape(words)
    for pattern in (rf"^{whole}[ \t]*(\n|\Z)", rf"^{whole}[ \t]+", rf"(?<=[.!?])[ \t]+{whole}(?=\s|\Z)"):
        text, found = re.subn(pattern, "", text, count=1, flags=re.MULTILINE)
        if found:
            break
    return text


def redrafted(text: str, basis: str, drafted: str) -> str:
    """`text` was typed over `basis`. Hilum's untouched sentences follow `drafted`, and every other word stays."""
    before, after = basis.splitlines(), drafted.splitlines()
    for words in before:
        if words not in after:
            text = _without(text, words)
    lines = text.rstrip("\n").split("\n") if text.strip() else []
    for place, words in enumerate(after):
        if words not in before and _without(text, words) == text:
            following = [lines.index(later) for later in after[place + 1 :] if later in lines]
            lines.insert(min(following, default=len(lines)), words)
    return "\n".join(lines)
