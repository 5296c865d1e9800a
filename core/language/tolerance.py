"""Unknown words that stand where they cannot turn a statement round, and so need not hold it back."""

import re
from collections.abc import Iterator, Sequence

from core.language.lexicon import Term
from core.language.statements import LONGEST_SENTENCE, has
from core.language.wording import CUES, DENIALS, MODIFIERS, SUBJECTS, Role

_REDACTED = re.compile(r"x{3,}")
# A verb, or a word that begins like a denial, can change what is claimed.
_MAY_BE_A_CUE = re.compile(r"(?:un|non|no|dis|de|ex|re|mis|pseudo).*|.*(?:ed|ing|less)|.{1,3}|.*[^a-z].*")
_DESCRIBES = MODIFIERS | {Role.SITE, Role.STATE, Role.PLAIN, Role.UNKNOWN}
_JOINS = frozenset([Role.COMMA, Role.VERB, Role.PREPOSITION, Role.STABLE])
_CLINICAL = SUBJECTS | CUES | {Role.SIDE, Role.SIZE, Role.MEASURE}
_COLLEAGUES = frozenset(
    ["am", "pm", "by", "phone", "telephone", "ward", "team", "nurse", "doctor", "physician", "clinician", "referring",
     "ordering", "icu", "ed", "hours", "critical", "results"]
)  # fmt: skip
_KNOWN_FOR_EACH_UNKNOWN = 3


def _sentences(terms: Sequence[Term]) -> Iterator[Sequence[Term]]:
    ends = [at + 1 for at, term in enumerate(terms) if term.role in (Role.STOP, Role.QUESTION)]
    for start, end in zip([0, *ends], [*ends, len(terms)], strict=True):
        yield terms[start:end]


def _without(terms: Sequence[Term], roles: frozenset[Role]) -> list[Term]:
    return [term for term in terms if term.role not in roles]


def _is_within_a_phrase(before: Sequence[Term], after: Sequence[Term]) -> bool:
    """As in "small perifissural nodule", "nodule in the paramediastinal lung" and "effusion with a pneumatocele"."""
    earlier, later = _without(before, _DESCRIBES), _without(after, _DESCRIBES)
    opens_before_it = has(before[-1:], *MODIFIERS, Role.STATE, Role.EXISTS, Role.STABLE, Role.WITH, Role.AND, Role.OR)
    if opens_before_it and has(later[:1], Role.FINDING):
        return True
    return has(before, Role.FINDING) and has(earlier[-1:], Role.PREPOSITION, Role.WITH, Role.AND)


def _without_redactions(terms: Sequence[Term]) -> Iterator[Term]:
    """A redacted word is left out. Between two findings it may have been "likely", so the second is only possible."""
    for at, term in enumerate(terms):
        if term.role is not Role.UNKNOWN or not _REDACTED.fullmatch(term.meaning):
            yield term
            continue
        before, after = (_without(side, _DESCRIBES | _JOINS) for side in (terms[:at], terms[at + 1 :]))
        if has(before[-1:], Role.FINDING) and has(after[:1], Role.FINDING) and not has(terms, *DENIALS):
            yield term._replace(role=Role.MAYBE, meaning="possible")


def _without_communication(text: str, terms: Sequence[Term]) -> Sequence[Term]:
    """Without a closing "discussed with Dr Ward at 10:15", whose names and times report nothing."""

    def is_harmless(term: Term) -> bool:
        written = text[term.start : term.end]
        is_name_or_time = written.istitle() or not written[0].isalpha() or written.casefold() in _COLLEAGUES
        clinical = term.role in _CLINICAL and term.meaning not in ("finding", "study") and not term.guessed
        return not clinical and (is_name_or_time or not (term.guessed or term.role is Role.UNKNOWN))

    start = next((at for at, term in enumerate(terms) if term.role is Role.TOLD), None)
    if start is None or not all(map(is_harmless, terms[start:])):
        return terms
    before = terms[:start] if has(terms[:start], Role.FINDING, Role.STATE, Role.SITE) else []
    if not before and not all(map(is_harmless, terms[:start])):
        return terms
    while before and before[-1].role in (Role.COMMA, Role.VERB, Role.PAST, Role.AND):
        before = before[:-1]
    return [*before, *(term for term in terms[-1:] if term.role is Role.STOP)]


def with_harmless_words(text: str, terms: Sequence[Term]) -> tuple[list[Term], list[Term]]:
    """The terms with each such word made plain, and those words."""
    kept: list[Term] = []
    passed_over = []
    for whole in _sentences(terms):
        sentence = (
            list(_without_redactions(_without_communication(text, whole))) if len(whole) <= LONGEST_SENTENCE else []
        )
        unknown = [at for at, term in enumerate(sentence) if term.role is Role.UNKNOWN]
        mostly_known = len(sentence) - len(unknown) >= _KNOWN_FOR_EACH_UNKNOWN * len(unknown)
        for at in unknown if mostly_known else ():
            term = sentence[at]
            if not _MAY_BE_A_CUE.fullmatch(term.meaning) and _is_within_a_phrase(sentence[:at], sentence[at + 1 :]):
                passed_over.append(term)
                sentence[at] = term._replace(role=Role.PLAIN)
        kept += sentence if len(whole) <= LONGEST_SENTENCE else whole
    return kept, passed_over
