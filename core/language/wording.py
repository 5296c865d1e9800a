"""The vocabulary of hints, as data: the role of each word, and further wording for signs."""

import re
from enum import StrEnum, auto
from functools import cache

from core.documents import Document
from core.folders import ASSETS


class Role(StrEnum):
    """What a word does in a statement. assets/wording.yaml lists the words of each."""

    FINDING = auto()
    VAGUE = auto()  # "disease", "abnormality"
    STATE = auto()  # describes a site ("enlarged") or a finding ("patchy")
    SITE = auto()

    SIDE = auto()
    SIZE = auto()
    DEGREE = auto()  # a size as an adverb
    MEASURE = auto()
    PLACE = auto()
    KIND = auto()  # a quality that denied lists often carry: "acute", "displaced"
    QUALITY = auto()
    OLD = auto()
    TREND = auto()
    STABLE = auto()
    PLAIN = auto()  # changes no meaning
    PREPOSITION = auto()

    VERB = auto()
    SEEN = auto()
    EXISTS = auto()

    DENIAL = auto()  # of what follows
    NEGATION = auto()
    ABSENT = auto()  # on either side of its finding
    ANSWER_NO = auto()  # only at the end
    ANSWER_YES = auto()
    NORMAL = auto()
    MAYBE = auto()  # of what follows
    DOUBT = auto()  # on either side of its finding
    UNLIKELY = auto()
    HISTORY = auto()
    PAST = auto()
    CONDITION = auto()
    TOLD = auto()

    COMMA = auto()
    AND = auto()
    OR = auto()
    SLASH = auto()
    WITH = auto()
    BUT = auto()
    EXCEPT = auto()

    COLON = auto()
    DASH = auto()
    QUESTION = auto()
    STOP = auto()
    HEADING = auto()
    OTHER_HEADING = auto()
    UNKNOWN = auto()


CUES = frozenset(
    [Role.DENIAL, Role.NEGATION, Role.ABSENT, Role.ANSWER_NO, Role.ANSWER_YES, Role.NORMAL, Role.MAYBE, Role.DOUBT,
     Role.UNLIKELY, Role.HISTORY]
)  # fmt: skip
DENIALS = frozenset([Role.DENIAL, Role.NEGATION, Role.ABSENT, Role.ANSWER_NO])
LINKS = frozenset([Role.COMMA, Role.AND, Role.OR, Role.SLASH, Role.WITH, Role.BUT, Role.EXCEPT])
SUBJECTS = frozenset([Role.FINDING, Role.VAGUE, Role.STATE, Role.SITE])
MODIFIERS = frozenset(
    [Role.SIDE, Role.SIZE, Role.DEGREE, Role.MEASURE, Role.PLACE, Role.KIND, Role.QUALITY, Role.OLD, Role.TREND]
)


class SignWording(Document):
    names: str = ""
    kinds: str = ""
    sites: tuple[str, ...] = ("lung",)
    lasting: bool = False
    over_mm: float | None = None


class Wording(Document):
    words: dict[Role, str]
    shorthand: dict[str, str]
    regions: dict[str, tuple[str, ...]]
    signs: dict[str, SignWording]
    normals: dict[str, tuple[str, ...]]
    conditions: dict[str, tuple[str, ...]]


@cache
def shipped_wording() -> Wording:
    return Wording.read(ASSETS / "wording.yaml")


def spellings(pattern: str) -> list[str]:
    """Every phrase that `a|b (c|d) [e]` stands for, the first choices first."""
    return [phrase for choice in re.split(r"\|(?![^(\[]*[)\]])", pattern) for phrase in _expand(choice) if phrase]


def _expand(pattern: str) -> list[str]:
    if not (group := re.search(r"([(\[])([^()\[\]]*)[)\]]", pattern)):
        return [" ".join(pattern.split())]
    choices = ([""] if group[1] == "[" else []) + group[2].split("|")
    return [
        phrase for choice in choices for phrase in _expand(pattern[: group.start()] + choice + pattern[group.end() :])
    ]


def singular(word: str) -> str:
    return re.sub(r"(?<=\w{3})(?<![siu])s$|(?<=ss)es$", "", re.sub(r"ies$", "y", word)) if word[-1:] == "s" else word
