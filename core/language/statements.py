"""A sentence to statements. Each has one subject, which owns every cue and modifier in it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import groupby, pairwise

from core.language.lexicon import Term
from core.language.wording import CUES, DENIALS, LINKS, MODIFIERS, SUBJECTS, Role

_OPENERS = frozenset([Role.DENIAL, Role.MAYBE, Role.EXISTS])
_VERBS = frozenset([Role.VERB, Role.COLON])
_AWAITS_A_PREDICATE = _VERBS | {Role.NEGATION, Role.EXISTS}
_AWAITS_A_WORD = (LINKS - {Role.COMMA}) | {Role.PREPOSITION}
_SIZE_AND_SIDE = (Role.SIZE, Role.SIDE, Role.MEASURE)
_LOCATIONS = (Role.SITE, Role.PLACE)
_LONGEST_RUN_ON_PIECE = 12
LONGEST_SENTENCE = 120  # terms; the work grows with the square of it


@dataclass
class Statement:
    link: Term | None  # what joins it to the statement before
    terms: list[Term]
    tangled: bool = False  # a cue or modifier could belong to a neighbour
    paused: bool = False  # a comma or bracket stands before its link

    @property
    def joined_by(self) -> Role | None:
        return self.link.role if self.link else None


def has(terms: Sequence[Term], *roles: Role) -> bool:
    return any(term.role in roles for term in terms)


def names_something(terms: Sequence[Term]) -> bool:
    """Whether these terms hold a finding, or say something of a site."""
    if has(terms, Role.FINDING, Role.VAGUE):
        return True
    said = has(terms, Role.STATE, Role.NORMAL, Role.STABLE) or has(terms[1:], *_VERBS)
    return (said and has(terms, Role.SITE)) or (has(terms[:1], Role.DENIAL) and has(terms, Role.UNKNOWN))


def head_of(terms: Sequence[Term]) -> int:
    """The place of the word that a cue would deny: the finding, or else the state of a site."""
    for role in (Role.FINDING, Role.VAGUE, Role.STATE, Role.UNKNOWN, Role.SITE):
        if places := [at for at, term in enumerate(terms) if term.role is role]:
            return places[-1]
    return len(terms)


def is_well_formed(terms: Sequence[Term]) -> bool:
    """One subject, with at most one denial, in a place where it can only mean that subject."""
    said = _said(terms)
    unfinished = not said or said[-1].role in _AWAITS_A_PREDICATE or terms[-1].role in _AWAITS_A_WORD
    return not unfinished and _has_one_subject(said) and _denies_plainly(said)


def _said(terms: Sequence[Term]) -> list[Term]:
    return [term for term in terms if term.role is not Role.PLAIN]


def _has_one_subject(terms: Sequence[Term]) -> bool:
    findings = {term.meaning for term in terms if term.role is Role.FINDING}
    if len(findings) > 1 or sum(term.role is Role.COLON for term in terms) > 1:
        return False
    if findings:
        after = terms[head_of(terms) + 1 :]
        another = has(after, Role.SITE) and has(after, Role.STATE) and after[0].role is not Role.PREPOSITION
        return not (another or has(terms, Role.NORMAL))
    if has(terms, Role.NORMAL) and has(terms, Role.STATE):
        return False
    roles = (term.role is Role.SITE for term in terms if term.role in (Role.SITE, Role.STATE, Role.NORMAL))
    turns = [is_site for is_site, _ in groupby(roles)]
    return len(turns) < 3 or (turns == [True, False, True] and not has(terms, *LINKS))


def _denies_plainly(terms: Sequence[Term]) -> bool:
    places = [at for at, term in enumerate(terms) if term.role in DENIALS]
    if not places:
        return True
    at, head = places[0], head_of(terms)
    if len(places) > 1 or has(terms, Role.ANSWER_YES, Role.NORMAL):
        return False
    if terms[at].role is Role.ABSENT:
        return not has(terms[:at], Role.SEEN)
    if at == len(terms) - 1:
        return terms[at].role is Role.ANSWER_NO or terms[at].meaning == "no"
    if terms[at].role is Role.NEGATION and terms[at + 1].role is Role.SEEN:
        return True
    return terms[at].role is not Role.ANSWER_NO and at < head and not has(terms[:at], Role.STATE)


def split_statements(terms: Sequence[Term]) -> list[Statement]:
    if len(terms) > LONGEST_SENTENCE:
        return [Statement(None, list(terms), tangled=True)]
    return [piece for whole in _join_fragments(_split_at_links(terms)) for piece in _split_run_on(whole)]


def _split_at_links(terms: Sequence[Term]) -> list[Statement]:
    parts = [Statement(None, [])]
    for at, term in enumerate(terms):
        part = parts[-1]
        if term.role is Role.PREPOSITION and _links_findings(part.terms, terms[at + 1 :]):
            term = term._replace(role=Role.WITH)
        if term.role in LINKS:
            if part.terms:
                # In "may be due to" and "not compatible with", the cue is about what follows the link.
                cue_runs_on = term.role is Role.WITH and has(_said(part.terms)[-1:], *CUES - {Role.NORMAL})
                parts.append(Statement(term, [], tangled=cue_runs_on))
            elif term.role is not Role.COMMA:
                part.link, part.paused = term, part.link is not None
        elif part.terms and _opens(part.terms, term, terms[at + 1 :]):
            # "Pneumothorax no", then a new line: the answer on a form, or a wrapped denial.
            tangled = term.meaning == "no" and not term.line_breaks and bool(terms[at + 1].line_breaks)
            part.tangled |= tangled
            parts.append(Statement(None, [term], tangled))
        else:
            if term.line_breaks and len(parts) > 1 and _may_end_its_line(part, term):
                parts[-2].tangled = part.tangled = True
            part.terms.append(term)
    if not parts[-1].terms and (dangling := parts.pop().link) and parts and dangling.role is not Role.COMMA:
        parts[-1].terms.append(dangling)
    return parts


def _may_end_its_line(part: Statement, first_of_next_line: Term) -> bool:
    """After a comma, "resolved" or "large" at the end of a line may be about that line, or be wrapped."""
    if part.joined_by is not Role.COMMA or not part.terms or part.terms[0].line_breaks or has(part.terms, *SUBJECTS):
        return False
    if has(part.terms, *CUES - {Role.DENIAL, Role.MAYBE, Role.HISTORY, Role.NORMAL}):
        return True
    return first_of_next_line.after_short_line and (has(part.terms, *MODIFIERS) or part.terms[-1].meaning == "no")


def _next_item(terms: Sequence[Term]) -> Sequence[Term]:
    return terms[: next((at for at, term in enumerate(terms) if term.role in LINKS | _OPENERS), len(terms))]


def _links_findings(before: Sequence[Term], after: Sequence[Term]) -> bool:
    """As in "cavity in the mass"."""
    item = [term for term in _next_item(after) if term.role not in MODIFIERS - {Role.SIDE} | {Role.PLAIN, Role.STATE}]
    return has(before, Role.FINDING) and has(item[:1], Role.FINDING)


def _opens(before: Sequence[Term], term: Term, after: Sequence[Term]) -> bool:
    """Whether a statement starts here without any link, as in "cardiomegaly no effusion"."""
    if term.role not in _OPENERS | {Role.SIZE, Role.SIDE} or not after or not names_something(before):
        return False
    if term.role in _OPENERS:
        awaited = before[-1].role in (Role.COLON, Role.NEGATION, Role.DENIAL, Role.MAYBE, Role.EXISTS)
        awaited |= before[-1].role is Role.VERB and term.role is Role.DENIAL
        return not awaited and after[0].role not in LINKS
    if term.after_short_line and has(before, Role.FINDING):
        on_a_side = [earlier.role for earlier in before[-2:]] == [Role.PREPOSITION, Role.SIDE]
        return on_a_side or before[-1].role is Role.FINDING
    described_site = before[-1].role in (Role.SITE, Role.STATE) and has(before, Role.STATE) and has(before, Role.SITE)
    return described_site and not has(before, Role.FINDING, *CUES) and has(_next_item(after), Role.FINDING)


def _join_fragments(parts: list[Statement]) -> list[Statement]:
    """Give each part that names nothing ("now resolved", "small") to the neighbour that it speaks of."""
    joined: list[Statement] = []
    for at, part in enumerate(parts):
        before, after = joined[-1] if joined else None, parts[at + 1] if at + 1 < len(parts) else None
        if names_something(part.terms):
            joined.append(part)
        elif before and _shares_site(before, part):
            sites = [term for term in before.terms if term.role in (Role.SITE, Role.SIDE)]
            joined.append(Statement(part.link, sites + part.terms, part.tangled))
        elif before and _denies_other_side(before, part):
            cue, *rest = part.terms
            finding = [term for term in before.terms if term.role is Role.FINDING]
            joined.append(Statement(part.link, [cue._replace(role=Role.DENIAL, meaning="no"), *finding, *rest]))
        elif before and (after is None or _bond(before, part, after) >= 0):
            if after and _bond(before, part, after) == 0:
                before.tangled = after.tangled = True
            before.terms += [*filter(None, [part.link]), *part.terms]
            before.tangled |= part.tangled
        elif after and not _is_other_site(part, after):
            adrift = has(part.terms, *_SIZE_AND_SIDE) and not (
                after.joined_by in (Role.COMMA, None) or _coordinates(part, after)
            )
            after.terms[:0] = [*part.terms, *filter(None, [after.link])]
            # "No, effusion" may be a reply and not a denial.
            after.tangled |= part.tangled or adrift or has(_said(part.terms)[-1:], *DENIALS)
            after.link, after.paused = part.link, part.paused
        else:
            joined.append(part)
    return joined


def _shares_site(before: Statement, part: Statement) -> bool:
    """As in "the lungs are hyperinflated but clear"."""
    speaks = has(part.terms, Role.STATE, Role.NORMAL) and not has(part.terms, Role.SITE)
    said = [term for term in before.terms if term.role not in (Role.PLAIN, Role.SIDE)]
    return speaks and has(said[:1], Role.SITE) and has(said, *_VERBS)


def _denies_other_side(before: Statement, part: Statement) -> bool:
    """As in "effusion on the left, none on the right"."""
    roles = [term.role for term in part.terms]
    denies = roles[1:] in ([Role.PREPOSITION, Role.SIDE], [Role.SIDE]) and part.terms[0].meaning in ("absent", "not")
    return denies and has(before.terms, Role.FINDING) and has(before.terms, Role.SIDE) and not has(before.terms, *CUES)


def _is_other_site(part: Statement, after: Statement) -> bool:
    """A bare site shares only with another: "heart and lungs are normal", but not "heart, enlarged hilum"."""
    bare = has(part.terms, Role.SITE) and not has(part.terms, *MODIFIERS, *CUES, Role.UNKNOWN, Role.PREPOSITION)
    return bare and not has([term for term in after.terms if term.role in SUBJECTS | CUES][:1], Role.SITE)


def _bond(before: Statement, part: Statement, after: Statement) -> int:
    """Positive if the fragment belongs to the statement before, negative for the one after, and 0 if either."""
    if after.link is None or after.joined_by in (Role.BUT, Role.EXCEPT) or after.terms[0].role in _OPENERS:
        return 1
    if part.link and part.link.meaning == "(":
        return 1
    if part.terms[0].role in _VERBS | {Role.PREPOSITION} or not has(part.terms, *MODIFIERS, *CUES, *SUBJECTS):
        return 1
    if has(part.terms, *CUES - {Role.DENIAL, Role.MAYBE}) and not has(part.terms, Role.SITE, Role.STATE):
        return 1 if has(part.terms[-1:], Role.ABSENT, Role.SEEN, Role.ANSWER_YES, Role.NORMAL) else 0
    if after.joined_by is Role.COMMA:
        if part.joined_by is not Role.COMMA:  # "left and right, ..." but not "and large, left effusion"
            return int(not has(part.terms, *_SIZE_AND_SIDE) or before.terms[-1].role is part.terms[0].role is Role.SIDE)
        listed_site = has(part.terms, Role.SITE) and not has(before.terms, Role.FINDING)
        return -1 if listed_site and not names_something(after.terms) else 0
    return -1 if _coordinates(part, after) else 1


def _coordinates(part: Statement, after: Statement) -> bool:
    """As in "right and left effusions", but not "(large) and effusion" or "large, with effusion"."""
    if after.paused or after.joined_by not in (Role.AND, Role.OR, Role.SLASH):
        return False
    first = _said(after.terms)[:1]
    alike = [term.role for term in part.terms] + (list(_LOCATIONS) if has(part.terms, *_LOCATIONS) else [])
    return has(first, *alike)


def _split_run_on(whole: Statement) -> Iterator[Statement]:
    """Cut "cardiomegaly small effusion" in two, if there is just one way to do so."""
    terms = whole.terms
    if is_well_formed(terms):
        yield whole
        return

    @cache
    def ways_from(start: int) -> list[tuple[int, ...]]:
        if start == len(terms):
            return [()]
        ends = range(start + 1, min(len(terms), start + _LONGEST_RUN_ON_PIECE) + 1)
        fitting = (end for end in ends if ways_from(end) and _stands_alone(terms[start:end], terms[end:]))
        return [(end, *rest) for end in fitting for rest in ways_from(end)][:2]

    for start in reversed(range(len(terms))):  # from the end, so that a long run does not recurse deeply
        ways_from(start)
    ways = ways_from(0)
    lines = (*(at for at, term in enumerate(terms) if at and term.line_breaks), len(terms))
    if len(lines) > 1:
        by_line = all(_stands_alone(terms[start:end], terms[end:]) for start, end in pairwise((0, *lines)))
        ways = [lines] if by_line else ways if len(ways) == 1 and _respects_lines(terms, ways[0]) else []
    if len(ways) != 1:
        yield Statement(whole.link, terms, tangled=True)
        return
    for start, end in pairwise((0, *ways[0])):
        yield Statement(None if start else whole.link, terms[start:end], whole.tangled)


def _respects_lines(terms: Sequence[Term], ends: Sequence[int]) -> bool:
    """False if a cut within a line joins part of that line to another, as in "effusion large", "pneumothorax"."""
    return not any(
        not terms[cut].line_breaks and any(term.line_breaks for term in terms[start + 1 : end])
        for start, cut, end in zip((0, *ends), ends, ends[1:], strict=False)
    )


def _stands_alone(piece: Sequence[Term], rest: Sequence[Term]) -> bool:
    if piece[0].role in LINKS | _VERBS | {Role.PREPOSITION, Role.SEEN} or (rest and rest[0].start == piece[-1].start):
        return False
    if has(piece, Role.COLON):
        if rest and not has(_next_item(rest), Role.COLON):
            return False
    elif piece[-1].role in MODIFIERS | {Role.DENIAL, Role.MAYBE, Role.HISTORY}:
        return False
    return names_something(piece) and not has(piece, Role.UNKNOWN) and is_well_formed(piece)
