"""What each statement of a text claims, and whether that is beyond doubt."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from itertools import pairwise

from core.language.lexicon import Term, shipped_lexicon
from core.language.sentences import Sentence, split_sentences
from core.language.statements import Statement, has, head_of, names_something, split_statements
from core.language.wording import CUES, DENIALS, SUBJECTS, Role

NO_FINDING = "No finding"
_TURNS = (Role.BUT, Role.EXCEPT)
_ALTERNATIVES = (Role.OR, Role.SLASH)
_DISTINCTIVE_LETTERS = 8
_PREDICATES = (Role.VERB, Role.COLON, Role.SEEN, Role.EXISTS)


class Stance(StrEnum):
    ASSERTED = "asserted"
    DENIED = "denied"
    DOUBTED = "doubted"
    HISTORY = "history"


class Caution(StrEnum):
    """Why a statement sets nothing, in the words shown to the reader."""

    UNKNOWN_WORD = "has words that were not understood"
    UNCERTAIN = "uncertain"
    HISTORY = "history, not this film"
    EARLIER = "earlier, and may have gone"  # "prior": only a lasting sign is still there
    AMBIGUOUS = "can be read in more than one way"
    NARROW = "denies only one kind or side"
    CONTRADICTED = "both asserted and denied"


@dataclass
class Clause:
    """A statement and its claim. Without a caution, the stance is asserted or denied."""

    statement: Statement
    text: str
    stance: Stance = Stance.ASSERTED
    leaning: bool | None = True  # the likelier of present and absent
    caution: Caution | None = None
    context: list[Term] = field(default_factory=list)  # its terms and those of the statements that bear on it
    hypothetical: bool = False  # a question, a condition or a request, which claims nothing even as possible

    @property
    def terms(self) -> list[Term]:
        return self.statement.terms

    @property
    def cues(self) -> list[int]:
        return [at for at, term in enumerate(self.terms) if term.role in CUES]

    @property
    def leads(self) -> bool:
        """Whether a cue stands before the subject, and so may run on through a list."""
        return any(at < head_of(self.terms) and self.terms[at].role is not Role.NORMAL for at in self.cues)

    @property
    def trails(self) -> bool:
        """Whether a cue stands after the subject, and so may reach back through a list."""
        return any(at > head_of(self.terms) and self.terms[at].role is not Role.NORMAL for at in self.cues)

    def hold(self, caution: Caution) -> None:
        if self.caution in (None, Caution.EARLIER):
            self.caution = caution

    def follow(self, other: "Clause") -> None:
        self.stance, self.leaning = other.stance, other.leaning
        if other.caution:
            self.hold(other.caution)


def read_clauses(text: str, terms: Sequence[Term]) -> list[Clause]:
    return [clause for clauses in read_sentences(text, terms) for clause in clauses]


def read_sentences(text: str, terms: Sequence[Term]) -> list[list[Clause]]:
    sentences = [_read_sentence(text, sentence) for sentence in split_sentences(text, terms)]
    sentences = [clauses for clauses in sentences if clauses]
    for before, after in pairwise(sentences):
        # "Pneumothorax. It has resolved." and "Ruled out. Pneumothorax."
        if _takes_back(after[0]):
            for clause in before:
                clause.hold(Caution.AMBIGUOUS)
        if all(term.role in CUES - {Role.NORMAL} for term in before[-1].terms):
            after[0].hold(Caution.AMBIGUOUS)
    return sentences


def split_clauses(text: str) -> list[Clause]:
    """For callers that need each statement's stance and no sign."""
    return read_clauses(text, shipped_lexicon().terms(text))


def asserted_text(report: str) -> str:
    """What a report found, without the long list of what it did not."""
    found = [c.text for c in split_clauses(report) if c.stance in (Stance.ASSERTED, Stance.DOUBTED)]
    return ". ".join(found) or NO_FINDING


def _takes_back(opening: Clause) -> bool:
    terms = opening.terms
    if opening.statement.joined_by in (Role.OR, Role.EXCEPT):
        return True
    if has(terms, Role.FINDING, Role.SITE, Role.VAGUE) or (has(terms[:1], Role.DENIAL) and has(terms, Role.UNKNOWN)):
        return False  # it has a subject of its own
    return has(terms, *DENIALS, Role.UNLIKELY) or (has(terms, Role.DOUBT, Role.PAST) and not has(terms, Role.UNKNOWN))


def _read_sentence(text: str, sentence: Sentence) -> list[Clause]:
    clauses = [_own_claim(text, statement) for statement in split_statements(sentence.terms)]
    for group in _lists(clauses):
        _carry_forward(group)
    for at in range(len(clauses)):
        _reach_back(clauses[: at + 1])
    _doubt_alternatives(clauses)
    for before, clause in pairwise(clauses):
        _limit_by_neighbour(before, clause)
    for clause in clauses:
        _apply_frame(sentence, clause)
    _hold_for_unknown_words(clauses)
    return clauses


def _own_claim(text: str, statement: Statement) -> Clause:
    terms = statement.terms
    own = [term for term in terms if statement.link is None or term.start >= statement.link.start]  # not borrowed
    clause = Clause(statement, " ".join(text[own[0].start : own[-1].end].split()))
    denials = sum(term.role in DENIALS | {Role.NORMAL} for term in terms)
    clause.leaning = None if denials > 1 else not (denials or has(terms, Role.UNLIKELY))
    if has(terms, Role.MAYBE, Role.DOUBT, Role.UNLIKELY):
        clause.stance, clause.caution = Stance.DOUBTED, Caution.UNCERTAIN
    elif has(terms[head_of(terms) :] if denials and clause.trails else terms, Role.HISTORY):
        # "The prior effusion has resolved" is about this film, and "effusion not seen on prior" is not.
        on_record = any(term.meaning == "history" for term in terms)
        clause.stance, clause.caution = Stance.HISTORY, Caution.HISTORY if on_record else Caution.EARLIER
    elif denials:
        clause.stance = Stance.DENIED
    if statement.tangled:
        clause.hold(Caution.AMBIGUOUS)
        if denials and not (clause.leads and len({term.meaning for term in terms if term.role is Role.FINDING}) < 2):
            clause.leaning = None
    return clause


def _speaks_for_itself(clause: Clause) -> bool:
    if clause.cues or has(clause.terms, Role.EXISTS, Role.COLON) or clause.statement.joined_by in _TURNS:
        return True
    about_a_site = has(clause.terms[: head_of(clause.terms)], Role.VERB)
    return about_a_site and clause.statement.joined_by not in _ALTERNATIVES


def _lists(clauses: Sequence[Clause]) -> Iterator[Sequence[Clause]]:
    """Each statement that has a leading cue, with the bare ones that follow it."""
    starts = [at for at, clause in enumerate(clauses) if _speaks_for_itself(clause)]
    for start, end in pairwise([*starts, len(clauses)]):
        if clauses[start].leads:
            yield clauses[start:end]


def _is_fresh(clause: Clause) -> bool:
    """Whether it has a modifier that a denied list would not: "small left effusion"."""
    sized = any(term.role is Role.SIZE and term.meaning != "large" for term in clause.terms)
    return sized or has(clause.terms, Role.SIDE, Role.MEASURE, Role.DEGREE, Role.STABLE, Role.TREND)


def _is_described(clause: Clause) -> bool:
    patterned = has(clause.terms, Role.STATE) and has(clause.terms, Role.FINDING)
    return _is_fresh(clause) or patterned or has(clause.terms, Role.PLACE, Role.QUALITY, Role.OLD)


def _carry_forward(group: Sequence[Clause]) -> None:
    opener, *rest = group
    if opener.stance is not Stance.DENIED:
        for clause in rest:
            clause.follow(opener)
        return
    count = _denied_items(opener, rest)
    for clause in rest[:count]:
        clause.follow(opener)
    _share_limits(group[: count + 1])

    cue, ended = opener.terms[opener.cues[0]], False
    terse = cue.meaning == "no" and not has(opener.terms, Role.EXISTS)
    for at in range(count, len(rest)):
        clause, link = rest[at], rest[at].statement.joined_by
        if link is Role.WITH and not ended:
            group[at].hold(Caution.NARROW)
        parted = (link is Role.COMMA and cue.role is Role.DENIAL) or (link in (Role.AND, None) and cue.meaning == "no")
        # Only a terse "no A, small B, C" is a row of separate notes; "no evidence of A, small B, C" may be one list.
        listed = any(not terse or later.statement.joined_by is Role.OR for later in rest[at + 1 :])
        ended |= at == count and parted and _is_fresh(clause) and not listed
        if not ended:
            clause.hold(Caution.AMBIGUOUS)
            if not (_is_described(clause) or has(clause.terms, Role.SIZE) or link is Role.WITH):
                clause.stance, clause.leaning = Stance.DOUBTED if len(rest) == 1 else Stance.DENIED, False


def _denied_items(opener: Clause, rest: Sequence[Clause]) -> int:
    """How many items "no A, B or C" denies after A. Only an "or" shows that the commas before it make one list."""
    count, open_list = 0, not has(opener.terms[head_of(opener.terms) :], *_PREDICATES)
    for at, clause in enumerate(rest):
        link = clause.statement.joined_by
        if link is Role.OR or (link is Role.SLASH and at == count):
            count = at + 1
        elif link not in (Role.COMMA, Role.SLASH) or not open_list or _is_described(clause):
            break
        elif any("or" in term.meaning.split() for term in clause.terms):  # also in a name: "nodule or mass"
            count = at + 1
        open_list &= not has(clause.terms, *_PREDICATES)
    return count


def _share_limits(denied: Sequence[Clause]) -> None:
    """In "no left A or B" and "no A or B at the base", the limit may hold for the whole list."""
    first, last = denied[0], denied[-1]
    frame, before = first.terms[: first.cues[0]], first.terms[: head_of(first.terms)]
    after = last.terms[head_of(last.terms) :]
    limited = has(frame, Role.PLACE) or has(before, Role.TREND) or _is_one_sided(before)
    if limited or (len(denied) == 2 and has(before, Role.SIZE)):
        for clause in denied[1:]:
            clause.hold(Caution.NARROW)
    if has(after, Role.PLACE, Role.TREND) or _is_one_sided(after):
        for clause in denied[:-1]:
            clause.hold(Caution.NARROW)


def _is_one_sided(terms: Sequence[Term]) -> bool:
    return any(term.role is Role.SIDE and term.meaning != "bilateral" for term in terms)


def _reach_back(clauses: Sequence[Clause]) -> None:
    """Let the last statement's trailing cue reach the list before it, as in "A, B or C is not seen"."""
    last = clauses[-1]
    if not last.trails or last.stance is Stance.ASSERTED:
        return
    plural = any(term.meaning == "are" for term in last.terms)
    listed = last.statement.joined_by in _ALTERNATIVES or (last.statement.joined_by is Role.AND and plural)
    broad = listed or plural or has(last.terms[head_of(last.terms) :], Role.COMMA)  # "A, B, both resolved"
    reaches = listed
    for after, clause in pairwise(reversed(clauses)):
        link = after.statement.joined_by
        if link in _TURNS or clause.trails or has(clause.terms, Role.NORMAL):
            break
        if clause.stance in (Stance.DENIED, Stance.DOUBTED):
            if not listed:
                break
            clause.hold(Caution.AMBIGUOUS)  # "neither A nor B can be excluded"
        elif has(clause.terms, *_PREDICATES) or (link is Role.COMMA and _is_fresh(clause) and not broad):
            break
        elif reaches and link in (Role.COMMA, Role.AND, *_ALTERNATIVES) and not _is_described(clause):
            clause.follow(last)
            if _is_one_sided(last.terms) or has(last.terms, Role.PLACE):
                clause.hold(Caution.NARROW)
        else:
            reaches = False
            clause.hold(Caution.AMBIGUOUS)
            if link is Role.WITH:  # "effusion with atelectasis has resolved"
                last.hold(Caution.AMBIGUOUS)


def _doubt_alternatives(clauses: Sequence[Clause]) -> None:
    """Neither of "A or B" is asserted, nor A in "A, B or C"."""
    in_list = False
    for at in reversed(range(len(clauses))):
        clause, link = clauses[at], clauses[at].statement.joined_by
        next_link = clauses[at + 1].statement.joined_by if at + 1 < len(clauses) else None
        offered = in_list or link in _ALTERNATIVES or next_link in _ALTERNATIVES or has(clause.terms, *_ALTERNATIVES)
        if offered and clause.leaning and clause.caution is not Caution.HISTORY:
            clause.stance = Stance.DOUBTED
            clause.hold(Caution.UNCERTAIN)
        bare = not (_speaks_for_itself(clause) or _is_described(clause))
        in_list = link is Role.COMMA and bare and (in_list or next_link is Role.OR)


def _limit_by_neighbour(before: Clause, clause: Clause) -> None:
    if clause.statement.joined_by is Role.EXCEPT:
        if before.stance is Stance.DENIED:
            before.hold(Caution.NARROW)
        else:
            clause.hold(Caution.AMBIGUOUS)
    elif before.leaning is False and before.leads and not clause.statement.link and has(clause.terms[:1], Role.MAYBE):
        before.hold(Caution.NARROW)  # "no nodule suspicious for cancer"
        clause.leaning = False


def _apply_frame(sentence: Sentence, clause: Clause) -> None:
    """What the heading, the tense and the opening words say of every statement in a sentence."""
    heading, terms = sentence.heading, sentence.terms
    if has(heading, Role.OTHER_HEADING, Role.HISTORY, Role.PAST):
        clause.stance, clause.caution = Stance.HISTORY, Caution.HISTORY
    elif sentence.asks or has(terms, Role.CONDITION, Role.PAST):
        past, clause.hypothetical = has(terms, Role.PAST), True
        clause.caution = Caution.HISTORY if past else Caution.UNCERTAIN
        if clause.stance is Stance.ASSERTED:
            clause.stance = Stance.HISTORY if past else Stance.DOUBTED
    elif has(heading, *CUES, Role.UNKNOWN):
        clause.hold(Caution.AMBIGUOUS)
        if has(heading, *DENIALS) and clause.stance is Stance.ASSERTED:
            clause.stance, clause.leaning = Stance.DENIED, False
    elif clause.stance is Stance.DENIED and (has(heading, Role.SIDE, Role.PLACE) or _opens_on_a_side(terms)):
        clause.hold(Caution.NARROW)


def _opens_on_a_side(terms: Sequence[Term]) -> bool:
    """As in "the right lung is clear, without effusion" and "on the left, ..."."""
    first = next((at for at, term in enumerate(terms) if term.role in CUES | {Role.FINDING, Role.EXISTS}), 0)
    is_frame = terms[first].role is not Role.FINDING or has(terms[:first], Role.VERB, Role.COMMA)
    return is_frame and _is_one_sided(terms[:first])


def _hold_for_unknown_words(clauses: Sequence[Clause]) -> None:
    """An unknown word could be a cue, so it holds back every statement that a cue in its place could reach."""
    runs: list[list[Clause]] = []
    for clause in clauses:
        opening = [term for term in clause.terms if term.role is not Role.PLAIN]
        turns = clause.statement.joined_by in _TURNS and names_something(clause.terms)
        opens = has(opening[:1], Role.DENIAL, Role.EXISTS) and clause.statement.joined_by not in _ALTERNATIVES
        if not runs or turns or opens:
            runs.append([])
        runs[-1].append(clause)
    for at in reversed(range(1, len(runs))):
        last = runs[at - 1][-1]
        exposed = not last.cues and last.stance is not Stance.DENIED and has(last.terms, *SUBJECTS)
        if exposed and any(map(_could_be_cue, _terms_of(runs[at]))):
            runs[at - 1] += runs.pop(at)
    for run in runs:
        context = _terms_of(run)
        held = any(map(_could_be_cue, context))
        for clause in run:
            clause.context = context
            if clause.caution is not Caution.HISTORY and (held or any(term.guessed for term in clause.terms)):
                clause.caution = Caution.UNKNOWN_WORD


def _terms_of(clauses: Sequence[Clause]) -> list[Term]:
    terms = [term for clause in clauses for term in (*filter(None, [clause.statement.link]), *clause.terms)]
    return terms[1:] if clauses[0].statement.link and not terms[0].guessed else terms


def _could_be_cue(term: Term) -> bool:
    """A misspelt "effusion" is still a finding, but "drained" only looks like "drain"."""
    misspelt_finding = term.role is Role.FINDING and len(term.meaning) >= _DISTINCTIVE_LETTERS
    return term.role is Role.UNKNOWN or (term.guessed and not misspelt_finding)
