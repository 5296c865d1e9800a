"""What a stated size says of a sign's grades, such as "large effusion" or "mass over 3 cm"."""

from collections.abc import Sequence
from enum import Enum, auto

from core.language.lexicon import Term
from core.language.sign_phrases import SignPhrases
from core.language.statements import has
from core.language.wording import Role

SIZES = (Role.SIZE, Role.DEGREE)


class Size(Enum):
    UNSTATED = auto()
    REACHED = auto()
    BELOW = auto()
    UNCLEAR = auto()


def size_against(signs: SignPhrases, grade: str, terms: Sequence[Term]) -> Size:
    sizes = {term.meaning for term in terms if term.role in SIZES}
    sides = sum(term.role is Role.SIDE for term in terms)
    if (limit := signs.wording(grade).over_mm) is not None:
        over = {float(term.meaning) > limit for term in terms if term.role is Role.MEASURE}
        if not over:
            return Size.UNCLEAR if "small" in sizes and _names(signs, grade, terms) else Size.UNSTATED
        # Beside "larger", a measurement may be the growth.
        return Size.UNCLEAR if len(over) > 1 or has(terms, Role.TREND) else Size.REACHED if any(over) else Size.BELOW
    as_large = [term._replace(meaning="large") if term.role in SIZES else term for term in terms]
    unsized = [term for term in terms if term.role not in SIZES]
    if not _names(signs, grade, as_large) or _names(signs, grade, unsized):
        return Size.UNSTATED
    if sizes == {"small"}:
        return Size.BELOW if sides < 2 else Size.UNSTATED  # "bilateral, small on the left" leaves the right open
    if "small" in sizes and sides < 2:
        return Size.UNCLEAR  # "small to moderate"
    return Size.REACHED if _names(signs, grade, terms) else Size.UNSTATED


def _names(signs: SignPhrases, grade: str, terms: Sequence[Term]) -> bool:
    return any(phrase.concept == grade for phrase in signs.named(terms))
