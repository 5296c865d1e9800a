"""Terms to sentences, each with the heading that it stands under.

A line break is only a space unless the text shows otherwise, because reports are wrapped anywhere.
"""

from collections.abc import Iterator, Sequence
from itertools import islice, pairwise, takewhile
from typing import NamedTuple

from core.language.lexicon import Term
from core.language.statements import LONGEST_SENTENCE, has, names_something
from core.language.wording import CUES, DENIALS, LINKS, MODIFIERS, SUBJECTS, Role

_ANSWERS = DENIALS | {Role.ANSWER_YES, Role.SEEN}
_LEADS_ON = frozenset([Role.DENIAL, Role.NEGATION, Role.MAYBE, Role.HISTORY])
_ENDS_A_LINE = SUBJECTS | MODIFIERS | {Role.ABSENT, Role.ANSWER_NO, Role.ANSWER_YES, Role.NORMAL, Role.SEEN}
_CONTINUES = LINKS | {Role.VERB, Role.PREPOSITION, Role.COLON}
_HEADINGS = (Role.HEADING, Role.OTHER_HEADING)


class Sentence(NamedTuple):
    terms: list[Term]
    heading: Sequence[Term]  # empty under a heading that changes nothing, such as FINDINGS
    asks: bool


def split_sentences(text: str, terms: Sequence[Term]) -> Iterator[Sentence]:
    terms = list(_read_marks(text, terms))
    current: list[Term] = []
    heading: Sequence[Term] = ()
    for at, term in enumerate(terms):
        # Alone, "Negative for" introduces the lines below it.
        leads_in = has(current[-1:], *_LEADS_ON) and not has(current, *SUBJECTS)
        if leads_in and (term.meaning == "item" or (term.line_breaks and _is_capitalised(text, term))):
            heading = list(current)
        elif term.line_breaks and 0 < len(current) <= LONGEST_SENTENCE and _starts_sentence(text, current, terms[at:]):
            yield Sentence(current, heading, False)
            current = []

        if term.role is Role.HEADING and _qualifies_heading(current, heading):
            term = term._replace(role=Role.VAGUE)
        if term.role in (Role.STOP, Role.QUESTION, *_HEADINGS):
            if current:
                yield Sentence(current, heading, term.role is Role.QUESTION or current[0].role is Role.VERB)
            current = []
            if term.role in _HEADINGS:
                heading = [term] if term.role is Role.OTHER_HEADING else ()
        elif term.role is Role.COLON and not has(current, Role.FINDING, Role.COLON):
            if current:
                heading = _heading_from(current)
                current += [term] if has(current, Role.SITE) else []
        else:
            current.append(term)
    if current:
        yield Sentence(current, heading, current[0].role is Role.VERB)


def _read_marks(text: str, terms: Sequence[Term]) -> Iterator[Term]:
    """Settle the marks whose meaning depends on their neighbours."""
    signed = any(term.meaning == "+" for term in terms)  # then a dash may be a minus
    for at, term in enumerate(terms):
        before, after = terms[at - 1].role if at else None, terms[at + 1] if at + 1 < len(terms) else None
        spaced = text[term.end : term.end + 1] in (" ", "\t") and after is not None and not after.line_breaks
        answered = after is not None and after.role in _ANSWERS
        if term.role is Role.QUESTION:
            if before is None or text[term.start - 1].isspace() or before in (*LINKS, Role.COLON):
                term = term._replace(role=Role.DOUBT if spaced or after is None else Role.MAYBE)
            elif answered and all(t.line_breaks or t.role in (Role.STOP, Role.COMMA) for t in terms[at + 2 : at + 3]):
                term = term._replace(role=Role.COLON)
        elif term.meaning == ";":
            rest = list(takewhile(lambda later: later.meaning != ".", terms[at : at + LONGEST_SENTENCE]))
            if any(one.meaning == ";" and other.role is Role.OR for one, other in pairwise(rest)):
                term = term._replace(role=Role.COMMA)  # "no A; B; or C"
        elif term.role is Role.DASH:
            if before in _HEADINGS:
                term = term._replace(role=Role.COLON)
            elif not spaced or signed:
                term = term._replace(role=Role.UNKNOWN)
            elif before is None or term.line_breaks or before is Role.STOP:
                term = term._replace(role=Role.STOP, meaning="item")
            else:
                term = term._replace(role=Role.COLON if answered or before is Role.COLON else Role.COMMA)
        yield term


def _qualifies_heading(current: Sequence[Term], heading: Sequence[Term]) -> bool:
    """As in "Negative findings:", which is not the FINDINGS section."""
    if not current:
        return False
    cues = CUES - {Role.NORMAL}
    if heading or has(current, Role.FINDING):  # the section before may lack its full stop
        return has(current[-1:], *cues)
    return has(current, *cues) or not has(current, *SUBJECTS)


def _heading_from(label: Sequence[Term]) -> Sequence[Term]:
    """A label such as "Lungs:" names a site and no more. "Right:" or "Ruled out:" bears on all that follows."""
    return () if all(term.role in (Role.SITE, Role.PLAIN, Role.AND, Role.SLASH) for term in label) else list(label)


def _is_capitalised(text: str, term: Term) -> bool:
    return text[term.start].isupper() and text[term.start + 1 : term.start + 2].islower()


def _starts_sentence(text: str, current: Sequence[Term], coming: Sequence[Term]) -> bool:
    first, rest = coming[0], islice(coming, 1, None)
    line = [first, *takewhile(lambda term: not term.line_breaks and term.role is not Role.STOP, rest)]
    if first.role in _CONTINUES or not has(line, *SUBJECTS, Role.UNKNOWN):
        return False
    if has(current, Role.COLON) and has(line, Role.COLON) and current[-1].role not in LINKS:
        return True  # the next row of a form
    item = list(takewhile(lambda term: term.role not in LINKS, reversed(current)))[::-1]
    last = current[-1]
    if last.role not in _ENDS_A_LINE or not names_something(item):
        return False
    in_title_case = len(current) > 1 and _is_capitalised(text, last)
    return first.line_breaks > 1 or (_is_capitalised(text, first) and not in_title_case)
