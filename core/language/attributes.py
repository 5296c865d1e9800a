"""The side, place, size, severity, age and change that the terms of one statement give a finding."""

import re
from collections.abc import Iterator, Sequence
from itertools import groupby, pairwise
from typing import Any

from core.findings import Finding, joint_side
from core.language.lexicon import Term
from core.language.report_wording import report_wording
from core.language.statements import has
from core.language.vocabulary import Vocabulary
from core.language.wording import LINKS, Role, singular

_LEVELS = {"small": 0, "moderate": 2, "large": 4}
_CHANGES = {"new": "new", "increased": "worse", "decreased": "better", "resolving": "better", "stable": "same"}
_AGES = {"old": "old", "acute": "acute", "chronic": "chronic"}
_SEVERAL = frozenset(["multiple", "scattered", "multifocal"])
_DISTANCE = re.compile(r"(\d+(?:[.,]\d+)?)\s*([cm]m)\s+(?:above|from)", re.IGNORECASE)
_LARGEST_MM = 1000


def _severity(scale: Sequence[str], terms: Sequence[Term]) -> str:
    levels = {_LEVELS[term.meaning] for term in terms if term.role in (Role.SIZE, Role.DEGREE)}
    if not scale or not levels or levels >= {0, 4}:
        return ""
    return scale[sum(levels) // len(levels)]


def _only(table: dict[str, str], terms: Sequence[Term]) -> str:
    """The one value that the terms give. Where they give two, neither is taken."""
    values = {table[term.meaning] for term in terms if term.meaning in table}
    return values.pop() if len(values) == 1 else ""


def _places(allowed: Sequence[str], terms: Sequence[Term], whole: Sequence[Term]) -> list[str]:
    """In "middle and lower lobes", the last word serves both places."""
    unused = {term.meaning for term in terms if term.role in (Role.PLACE, Role.SITE)}
    shared = {term.meaning for term in whole} & {"lobe", "spine"}
    found = []
    for name in allowed:
        words = report_wording().places[name].words
        if words & unused and words <= unused | shared and (words - shared <= unused):
            found.append(name)
            unused -= words | {"spine"}
    return found


def _by_side(terms: Sequence[Term]) -> Iterator[Sequence[Term]]:
    """ "Large right and small left effusions" are two findings. What no side owns is shared."""
    parts = [list(part) for is_link, part in groupby(terms, lambda term: term.role in LINKS) if not is_link]
    sided = [part for part in parts if has(part, Role.SIDE)]
    if len(sided) < 2:
        yield terms
        return
    shared = [term for part in parts if not has(part, Role.SIDE) for term in part]
    for part in sided:
        # In "right and left lower lobes", the first side has no words of its own.
        borrowed = sided[-1] if all(term.role is Role.SIDE for term in part) else []
        yield [*part, *shared, *(term for term in borrowed if term.role in (Role.PLACE, Role.SITE))]


def tip_of(text: str, terms: Sequence[Term]) -> dict[str, Any]:
    """Where a line or tube ends. The last site that is named counts, as in "through the SVC to the right atrium"."""
    tips = [term.meaning for term in terms if term.role is Role.SITE and term.meaning in report_wording().tips]
    tip = tips[-1] if tips else ""
    if tip == "lung" and not has([term for term in terms if term.meaning == "tip"], Role.QUALITY):
        tip = ""
    if tip == "carina":
        written = text[terms[0].start : terms[-1].end]
        if distance := _DISTANCE.search(written):
            centimetres = float(distance[1].replace(",", ".")) / (10 if distance[2].lower() == "mm" else 1)
            tip = f"{round(centimetres, 1):g} cm above the carina" if centimetres < 100 else ""
        elif re.search(r"\babove\b", written, re.IGNORECASE):
            tip = "trachea"
    return {"tip": tip, "malpositioned": any(term.meaning == "malpositioned" for term in terms)}


def _is_plural(text: str, terms: Sequence[Term]) -> bool:
    written = (text[term.start : term.end].casefold() for term in terms if term.role is Role.FINDING)
    return any(word != singular(word) for word in written)


def _before_tip(terms: Sequence[Term]) -> Sequence[Term]:
    """In "NG tube with its tip in the left lung", the side is not the tube's."""
    return terms[: next((at for at, term in enumerate(terms) if term.meaning == "tip"), len(terms))]


def described(vocabulary: Vocabulary, bare: Finding, text: str, terms: Sequence[Term]) -> Iterator[Finding]:
    """`bare` with the attributes in these terms: once for each side and place that has its own."""
    sign = definition.of[0] if (definition := vocabulary.definitions.get(bare.id)) else bare.id
    is_line = vocabulary.has_tip(sign)
    if is_line:
        bare = bare.but(**tip_of(text, terms))
        terms = _before_tip(terms)
    kinds = [term.meaning for term in terms if term.meaning in vocabulary.kinds(sign)]
    for part in _by_side(terms):
        # "Over 3 cm" is a bound, and no size.
        bounds = {after for before, after in pairwise(part) if before.meaning == "overlying"}
        sizes = [float(term.meaning) for term in part if term.role is Role.MEASURE and term not in bounds]
        change = _only(_CHANGES, part)
        # Beside "larger", a second measurement may be the earlier size, and one after it the growth.
        grown = next((at for at, term in enumerate(part) if term.meaning in ("increased", "decreased")), None)
        growth = grown is not None and has(part[grown:], Role.MEASURE) and has(part[:grown], Role.FINDING)
        measured = len(sizes) == 1 and 0 < sizes[0] <= _LARGEST_MM and not growth and not is_line
        side = joint_side(term.meaning for term in part if term.role is Role.SIDE)
        places = _places(vocabulary.places(sign), part, terms)
        # A plural may only mean two sides or two places.
        in_one_place = part is terms and side != "bilateral" and len(places) < 2
        counted = in_one_place and vocabulary.description(sign).region != "pleura" and _is_plural(text, part)
        finding = bare.but(
            side=side,
            size_mm=sizes[0] if measured else None,
            severity=_severity(vocabulary.scale(sign), part),
            age=_only(_AGES, part),
            change=bare.change or change,
            multiple=counted or any(term.meaning in _SEVERAL for term in part),
            kind=kinds[0] if kinds else "",
        )
        for place in places or [""]:
            yield vocabulary.plainest(finding.but(place=place))
