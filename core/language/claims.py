"""What one clause says of each sign. Every word must be in the sign's wording, or be a modifier that it can own."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from enum import StrEnum
from itertools import groupby, takewhile
from typing import NamedTuple

from core.findings import joint_side
from core.language.clauses import Caution, Clause
from core.language.grades import SIZES, Size, size_against
from core.language.lexicon import Term
from core.language.sign_phrases import WHOLE_CHEST, Phrase, SignPhrases
from core.language.statements import has, head_of
from core.language.wording import LINKS, MODIFIERS, SUBJECTS, Role

_WIDER_SITES = ("study", WHOLE_CHEST, "lung")


class Basis(StrEnum):
    NAMED = "synonym"
    SIZE = "size"
    NORMAL = "normal statement"
    CONDITION = "one of the signs of this condition"


class Claim(NamedTuple):
    clause: Clause
    concept: str | None
    value: bool | None
    caution: Caution | None
    basis: Basis = Basis.NAMED
    side: str = ""
    partial: bool = False  # a denial that leaves other kinds or sides open
    strays: Sequence[Term] = ()  # known words that no sign accounts for
    limited_in_kind: bool = False  # a partial denial that is limited by more than a side
    unclear: bool = False  # a grade that the stated size may or may not reach

    @property
    def sets(self) -> bool | None:
        return None if self.caution or self.basis is Basis.CONDITION else self.value


def claims_of(signs: SignPhrases, clause: Clause) -> list[Claim]:
    """At least one, so that nothing is dropped in silence."""
    terms = without_borrowed_sizes(clause.terms)
    findings = [term for term in terms if term.role is Role.FINDING]
    if len({term.meaning for term in findings}) > 1:  # then no modifier has one owner
        terms = [term for term in terms if term.role not in (*SIZES, Role.SIDE, Role.MEASURE)]
    head = head_of(terms)
    denial = next((at for at, term in enumerate(terms) if term.role in (Role.NEGATION, Role.DENIAL)), 0)
    if denial > head and has(terms[denial + 1 : denial + 2], *MODIFIERS, Role.STATE, Role.VAGUE):
        # "The effusion is not large" denies the size, and suggests the effusion.
        clause, terms = replace(clause, leaning=True), terms[:denial]
    elif clause.leaning is False:  # "no nodules bilaterally" denies more than "no bilateral nodules"
        terms = [term for at, term in enumerate(terms) if at < head or term.meaning != "bilateral"]
    if has(terms, Role.NORMAL) and not has(terms, Role.FINDING, Role.STATE):
        return list(_normal(signs, clause, terms)) or [Claim(clause, None, None, None)]
    phrases = signs.named(terms)
    if clause.leaning is False:
        claims = [_denied(signs, clause, terms, phrase) for phrase in phrases]
    else:
        claims = [claim for phrase in phrases for claim in _asserted(signs, clause, terms, phrase, phrases)]
        claims += [
            Claim(clause, phrase.concept, clause.leaning, clause.caution, Basis.CONDITION)
            for phrase in signs.of_condition(terms)
            if all(claim.concept != phrase.concept for claim in claims)
        ]
    unnamed = [term for term in findings if all(term.meaning not in phrase.meanings for phrase in phrases)]
    return claims + ([Claim(clause, None, None, None, strays=unnamed)] if unnamed or not claims else [])


def without_borrowed_sizes(terms: Sequence[Term]) -> list[Term]:
    """In "marked improvement" and "mildly loculated", the size is not the finding's."""
    kept: list[Term] = []
    for term in reversed(terms):
        owner = next((later for later in reversed(kept) if later.role is not Role.PLAIN), None)
        of_trend = owner is not None and owner.role is Role.TREND and owner.meaning != "new"
        of_quality = owner is not None and owner.role in (Role.QUALITY, Role.KIND)
        if not ((term.role in SIZES and of_trend) or (term.role is Role.DEGREE and of_quality)):
            kept.append(term)
    return kept[::-1]


def _normal(signs: SignPhrases, clause: Clause, terms: Sequence[Term]) -> Iterator[Claim]:
    terms = [term for _, item in groupby(terms, lambda term: term.role in LINKS) for term in _narrowest(list(item))]
    for phrase in signs.ruled_out(terms):
        partial = any(term.role in MODIFIERS and term.meaning not in {"bilateral", *phrase.meanings} for term in terms)
        caution = clause.caution or (Caution.NARROW if partial else None)
        yield Claim(clause, phrase.concept, clause.leaning, caution, Basis.NORMAL, partial=partial)


def _narrowest(terms: Sequence[Term]) -> Sequence[Term]:
    """In "pulmonary vessels", "lung bases" and "chest: normal heart", the wider site only says where to look."""
    for wider in _WIDER_SITES:
        rest = [term for term in terms if term.meaning != wider]
        terms = rest if has(rest, Role.SITE, Role.PLACE) else terms
    return terms


def _denied(signs: SignPhrases, clause: Clause, terms: Sequence[Term], phrase: Phrase) -> Claim:
    limits = [
        term
        for term in terms
        if term.role in SUBJECTS | MODIFIERS
        and term.meaning not in phrase.meanings
        and not (term.role is Role.SITE and signs.covers(phrase.concept, term.meaning))
    ]
    partial = bool(limits) or not phrase.whole or clause.caution is Caution.NARROW
    in_kind = not phrase.whole or any(term.role is not Role.SIDE for term in limits)
    # "No increase in the effusion" gives no reason to offer it as absent.
    value = None if any(term.role is Role.TREND and term.meaning != "new" for term in limits) else False
    caution = clause.caution or (Caution.NARROW if partial else None)
    return Claim(clause, phrase.concept, value, caution, side=_side(terms), partial=partial, limited_in_kind=in_kind)


def _asserted(
    signs: SignPhrases, clause: Clause, terms: Sequence[Term], phrase: Phrase, phrases: Sequence[Phrase]
) -> Iterator[Claim]:
    concept, caution = phrase.concept, clause.caution
    rest = [term for term in terms if all(term.meaning not in other.meanings for other in phrases)]
    own = takewhile(lambda term: term.meaning != "overlying", rest) if has(terms, Role.FINDING) else rest
    strays = [term for term in own if term.role is Role.SITE and not signs.lies_at(concept, term.meaning)]
    if signs.wording(concept).lasting:
        caution = None if caution is Caution.EARLIER else caution
    elif has(rest, Role.OLD):
        caution = caution or Caution.EARLIER
    caution = caution or (Caution.UNKNOWN_WORD if strays else None)
    claim = Claim(clause, concept, clause.leaning, caution, side=_side(terms), strays=strays)

    parent = signs.parents.get(concept)
    sizes = {grade: size_against(signs, grade, terms) for grade in signs.grades(parent or concept)}
    if parent:
        yield claim._replace(concept=parent)
    if sizes.get(concept, Size.UNSTATED) is Size.UNSTATED:
        yield claim
    for grade, size in sizes.items():
        if size is Size.REACHED:
            # In "large right and small left effusions", the sides are not all the grade's.
            one_side = sum(term.role is Role.SIDE for term in terms) == 1
            yield claim._replace(concept=grade, side=claim.side if one_side else "")
        elif size is Size.UNCLEAR:
            yield claim._replace(concept=grade, caution=caution or Caution.AMBIGUOUS, unclear=True)
        elif size is Size.BELOW and claim.sets:
            yield Claim(clause, grade, False, None, Basis.SIZE)


def _side(terms: Sequence[Term]) -> str:
    return joint_side({term.meaning for term in terms if term.role is Role.SIDE})
