"""Text to terms: each word, phrase and mark with its role, its meaning and its place."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from difflib import get_close_matches
from functools import cache, lru_cache
from typing import NamedTuple

from core.language.wording import Role, shipped_wording, singular, spellings

_NUMBER = r"(?:\d{1,4}(?:[.,]\d{1,3})?|\.\d{1,3})"
_TOKEN = re.compile(
    rf"""(?P<measure>{_NUMBER}(?:\s*(?:[cm]m\s*)?(?:x|\u00d7|by)\s*{_NUMBER}){{0,2}}[\s-]*[cm]m\b)
        (?P<distance>\s+(?:above|below|from|beyond)\b)?
    |(?P<ordinal>\d\d?(?:st|nd|rd|th)\b)
    |(?P<vertebra>[tl]\d\d?\b)
    |(?P<numbering>(?<!\S)\(?[1-9]\d?[.)](?!\S))
    |(?P<count>[2-9](?=\s+[a-z]))
    |(?P<hyphen>(?<=[^\W\d])-(?:(?=[^\W\d])(?!ve\b)|\r?\n(?=(?-i:[a-z]|[A-Z]{{2}}))))
    |(?P<word>[-+]ve\b|\d+[.,]\d+|[^\W_]+(?:['\u2019][a-z]+)?)
    |(?P<mark>\S)""",
    re.IGNORECASE | re.VERBOSE,
)
_SHAPES = {
    "ordinal": (Role.PLACE, "ordinal"),
    "vertebra": (Role.SITE, "spine"),
    "numbering": (Role.STOP, "item"),
    "count": (Role.QUALITY, "multiple"),
    "distance": (Role.PLACE, "distance"),
}
_MARKS = {
    Role.COMMA: ",()",
    Role.SLASH: "/",
    Role.COLON: ":=",
    Role.DASH: "-\u2013\u2014*\u2022",
    Role.QUESTION: "?",
    Role.STOP: ".;!",
}
_ARTICLES = frozenset(["a", "an", "the"])
_SIZE_OF_DEGREE = {"mildly": "small", "moderately": "moderate", "markedly": "large"}
_SHORTEST_WRAPPED_LINE = 50
_SHORTEST_TYPO = 5
_TYPO_LIKENESS = 0.82

Key = tuple[str, ...]
Meaning = tuple[Role, str]


class Term(NamedTuple):
    role: Role
    meaning: str
    start: int
    end: int
    line_breaks: int = 0  # between the term before and this one
    guessed: bool = False  # read as a word that it resembles
    after_short_line: bool = False  # too short to have been wrapped, unless by hand


class _Token(NamedTuple):
    text: str
    shape: Meaning | None  # for what is known by its form, such as a measurement
    start: int
    end: int
    guessed: bool = False


def _tokens(text: str) -> Iterator[_Token]:
    for match in _TOKEN.finditer(text):
        written = singular(unicodedata.normalize("NFKC", match[0]).casefold().replace("\u2019", "'"))
        if match.lastgroup == "measure":
            longest = max(float(number.replace(",", ".")) for number in re.findall(_NUMBER, written))
            millimetres = f"{longest * (10 if written.endswith('cm') else 1):g}"
            yield _Token(f"{millimetres} mm", (Role.MEASURE, millimetres), *match.span())
        elif match.lastgroup != "hyphen" and written not in _ARTICLES:
            yield _Token(written, _SHAPES.get(match.lastgroup or ""), *match.span())


def _key(phrase: str) -> Key:
    return tuple(token.text for token in _tokens(phrase))


class Lexicon:
    def __init__(self, phrases: Mapping[Key, Sequence[Meaning]], headings: Mapping[Key, Role]) -> None:
        self._phrases, self._headings = phrases, headings
        self._beginnings = {key[:length] for key in (*phrases, *headings) for length in range(1, len(key) + 1)}
        self._words = {word for key in (*phrases, *headings) for word in key}
        self._by_initial = defaultdict(list)
        self._misspelt = lru_cache(maxsize=4096)(self._close_words)
        for word in sorted(self._words):
            self._by_initial[word[0]].append(word)

    def with_findings(self, names: Iterable[str]) -> "Lexicon":
        """A lexicon in which each of these phrases is one finding, whatever its words mean apart."""
        findings = {key: [(Role.FINDING, " ".join(key))] for key in map(_key, names) if key}
        return Lexicon({**self._phrases, **findings}, self._headings)

    def terms(self, text: str, similar_words: Mapping[str, str] | None = None) -> list[Term]:
        """The longest phrase wins. With `similar_words`, a strange word is also read as one that it resembles."""
        tokens = list(_tokens(text))
        if similar_words is not None:
            tokens = [self._guess(token, similar_words) for token in tokens]
        terms: list[Term] = []
        at = 0
        while at < len(tokens):
            length, meanings = self._longest(text, tokens, at)
            start, end = tokens[at].start, tokens[at + length - 1].end
            breaks = text.count("\n", terms[-1].end, start) if terms else 0
            guessed = any(token.guessed for token in tokens[at : at + length])
            short = breaks > 0 and terms[-1].end - text.rfind("\n", 0, terms[-1].end) < _SHORTEST_WRAPPED_LINE
            for role, meaning in meanings:
                terms.append(Term(role, meaning, start, end, breaks, guessed, short))
                breaks = 0
            at += length
        return terms

    def _longest(self, text: str, tokens: Sequence[_Token], at: int) -> tuple[int, Sequence[Meaning]]:
        found: tuple[int, Sequence[Meaning]] = 1, [tokens[at].shape or (Role.UNKNOWN, tokens[at].text)]
        key: Key = ()
        for end in range(at, len(tokens)):
            key += (tokens[end].text,)
            if key not in self._beginnings:
                break
            if key in self._headings and _stands_as_heading(text, tokens[at].start, tokens[end].end):
                found = len(key), [(self._headings[key], " ".join(key))]
            elif key in self._phrases:
                found = len(key), self._phrases[key]
        return found

    def _guess(self, token: _Token, similar_words: Mapping[str, str]) -> _Token:
        if token.text in self._words or token.shape:
            return token
        near = [similar_words[token.text]] if token.text in similar_words else []
        near += self._misspelt(token.text) if len(token.text) >= _SHORTEST_TYPO else []
        return token._replace(text=near[0], guessed=True) if near else token

    def _close_words(self, written: str) -> list[str]:
        alike = [word for word in self._by_initial.get(written[0], ()) if abs(len(word) - len(written)) < 3]
        return get_close_matches(written, alike, 1, _TYPO_LIKENESS)


def _stands_as_heading(text: str, start: int, end: int) -> bool:
    """Before a colon or a dash, or alone on its line."""
    after = text[end:].partition("\n")[0].strip()
    return after.startswith((":", "-", "\u2013")) or not (after or text[:start].rpartition("\n")[2].strip())


@cache
def shipped_lexicon() -> Lexicon:
    wording = shipped_wording()
    phrases: dict[Key, Sequence[Meaning]] = {(mark,): [(role, mark)] for role in _MARKS for mark in _MARKS[role]}
    headings = {}
    for role, meanings in wording.words.items():
        for written in map(spellings, meanings.split(",")):
            for key in map(_key, written):
                if role in (Role.HEADING, Role.OTHER_HEADING):
                    headings[key] = role
                else:
                    phrases[key] = [(role, _SIZE_OF_DEGREE.get(written[0], written[0]))]
    plain = Lexicon(dict(phrases), {})
    for pattern, longhand in wording.shorthand.items():
        meaning = [(term.role, term.meaning) for term in plain.terms(longhand)]
        phrases.update(dict.fromkeys(map(_key, spellings(pattern)), meaning))
    return Lexicon(phrases, headings)
