"""The text of one section: the reader's own words, with Hilum's sentences among them.

Hilum's sentences follow the findings for as long as they stand untouched. Every other word is the reader's. It is read,
and never changed.
"""

import re
from collections.abc import Iterable, Sequence

from core.documents import Document


def _find(text: str, line: str) -> tuple[int, int] | None:
    """Only where it stands as a whole sentence, so that "No left effusion." does not hold "left effusion."."""
    start = text.find(line)
    while line and start >= 0:
        before, end = text[text.rfind("\n", 0, start) + 1 : start], start + len(line)
        opens = not before.strip() or (before[-1] in " \t" and before.rstrip()[-1] in ".!?")
        if opens and not text[end : end + 1].strip():
            return start, end
        start = text.find(line, start + 1)
    return None


def _without(text: str, line: str) -> str:
    """With the space or line break that set it apart."""
    if (found := _find(text, line)) is None:
        return text
    before, after = text[: found[0]], text[found[1] :]
    if not before or before.endswith("\n"):
        return (before + re.sub(r"^[ \t]*\n?", "", after)) if after.strip() else before.removesuffix("\n") + after[1:]
    return before.rstrip(" \t") + after


class SectionText(Document):
    text: str = ""
    lines: tuple[str, ...] = ()  # Hilum's sentences that were in it when the reader last saw it

    @property
    def intact(self) -> list[str]:
        return [line for line in self.lines if _find(self.text, line)]

    @property
    def own_words(self) -> str:
        """With Hilum's sentences blanked out, so that every word keeps its place."""
        text = self.text
        for line in self.lines:
            if found := _find(text, line):
                text = text[: found[0]] + ".".rjust(len(line)) + text[found[1] :]
        return text

    def redrafted(self, drafted: Sequence[str], to_add: Iterable[str]) -> "SectionText":
        """Without Hilum's sentences that are no longer in `drafted`, and with those of `to_add` in their order."""
        text, kept = self.text, [line for line in self.intact if line in drafted]
        going = [line for line in self.intact if line not in drafted]
        coming = [line for line in dict.fromkeys(to_add) if not _find(text, line)]
        if len(going) == len(coming) == 1 and (place := _find(text, going[0])):  # reworded where it stands
            text, kept = text[: place[0]] + coming[0] + text[place[1] :], kept + coming
            going = coming = []
        for line in going:
            text = _without(text, line)
        for line in coming:
            following = (_find(text, later) for later in drafted[drafted.index(line) + 1 :] if later in kept)
            if place := next(filter(None, following), None):
                gap = "\n" if not place[0] or text[place[0] - 1] == "\n" else " "
                text = text[: place[0]] + line + gap + text[place[0] :]
            elif ends := [found[1] for found in (_find(text, earlier) for earlier in kept) if found]:
                text = f"{text[: max(ends)]}\n{line}{text[max(ends) :]}"
            else:
                # At the start, since the reader may be in the middle of a sentence at the end.
                text = f"{line}\n{text}" if text.strip() else line
            kept.append(line)
        return SectionText(text=text, lines=tuple(line for line in drafted if line in kept))
