"""Report text to findings, sentence by sentence.

It is strict in what sets a finding, and generous in what it doubts: whatever may name an abnormality and was not
taken is given back as a doubt, so that nothing is called normal or absent against the words.
"""

import re
from bisect import bisect_right
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import lru_cache

from core.findings import Finding, State
from core.language.attributes import described, tip_of
from core.language.claims import Basis, Claim, claims_of, without_borrowed_sizes
from core.language.clauses import Caution, Clause, Stance, read_sentences
from core.language.lexicon import Term
from core.language.statements import has
from core.language.tolerance import with_harmless_words
from core.language.vocabulary import Vocabulary
from core.language.wording import DENIALS, MODIFIERS, SUBJECTS, Role

NO_SIGN = "names no sign that Hilum knows"
_MAY_BE_ABNORMAL = (Role.FINDING, Role.VAGUE, Role.STATE, Role.SIZE, Role.MEASURE, Role.TREND, Role.UNKNOWN)
_UNKNOWN_IN_A_DENIAL = 2
# What belongs to a sentence although no term holds it.
_OPENING = re.compile(r"(?:\b(?:the|an?) |\()$", re.IGNORECASE)
_CLOSING = re.compile(r"\)?[.?!]?")
_NARROW = 2  # signs that a normal statement denies as firmly as if it had named them
_WHOLE_STUDY = frozenset(["study", "chest"])


@dataclass(frozen=True)
class Doubt:
    """Something that a sentence may say. Without a finding, it may say anything."""

    why: str
    finding: Finding | None = None


@dataclass
class ReadSentence:
    start: int
    end: int
    findings: list[Finding] = field(default_factory=list)
    doubts: list[Doubt] = field(default_factory=list)
    unknown: list[tuple[int, int]] = field(default_factory=list)  # the words that were not understood
    not_there: list[Finding] = field(default_factory=list)  # kinds that it denies: "no apical pneumothorax"
    normal: bool = False  # it calls the whole study normal
    broad: set[Finding] = field(default_factory=set)  # those of its findings that come from a word like "clear"


@dataclass(frozen=True)
class ReadText:
    text: str
    sentences: Sequence[ReadSentence]

    @property
    def findings(self) -> list[Finding]:
        return list(dict.fromkeys(each for sentence in self.sentences for each in sentence.findings))

    @property
    def doubts(self) -> list[Doubt]:
        return [each for sentence in self.sentences for each in sentence.doubts]

    @property
    def normal(self) -> bool:
        return any(sentence.normal for sentence in self.sentences)

    def words(self, sentence: ReadSentence) -> str:
        return " ".join(self.text[sentence.start : sentence.end].split())


def _meanings(terms: Sequence[Term]) -> set[str]:
    return {term.meaning for term in terms}


def _is_denied_on_a_side(vocabulary: Vocabulary, claim: Claim) -> bool:
    """Whether a side, and nothing else, limits the denial."""
    if claim.side not in ("left", "right") or not vocabulary.description(claim.concept or "").sided:
        return False
    return not claim.limited_in_kind and claim.caution is Caution.NARROW


def _is_only_asked(clause: Clause) -> bool:
    return clause.hypothetical or "rule out" in _meanings(clause.context)


def _state(vocabulary: Vocabulary, claim: Claim) -> State | None:
    """None if the claim is too doubtful to be taken."""
    clause = claim.clause
    if claim.sets is not None:
        return State.PRESENT if claim.sets else State.ABSENT
    if claim.value is False and clause.stance is Stance.DENIED:
        return State.ABSENT if _is_denied_on_a_side(vocabulary, claim) else None
    if claim.value and claim.caution is Caution.UNCERTAIN and not (claim.strays or _is_only_asked(clause)):
        return State.CANNOT_ASSESS if "cannot be assessed" in _meanings(clause.terms) else State.POSSIBLE
    return None


def _is_plain_denial(clause: Clause) -> bool:
    """As "no acute osseous abnormality": it names no sign, and cannot hide one."""
    unknown = sum(term.role is Role.UNKNOWN for term in clause.terms)
    denied = clause.stance is Stance.DENIED and clause.leaning is False and not clause.statement.tangled
    worse_or_better = _meanings(clause.terms) & {"decreased", "increased"}
    own_limit = _UNKNOWN_IN_A_DENIAL if clause.leads or not clause.cues else 0
    return denied and unknown <= own_limit and not worse_or_better and clause.caution is not Caution.AMBIGUOUS


def _may_hide_a_finding(clause: Clause) -> bool:
    terms = [term for term in clause.terms if term.meaning != "study"]
    names_a_finding = has(terms, Role.FINDING, Role.VAGUE, Role.STATE)
    # "No lung markings at the apex" and "the hemidiaphragm is not seen" deny what ought to be there.
    misses_a_part = has(terms, Role.SITE, Role.SIDE, Role.PLACE) and not names_a_finding
    if has(terms, *DENIALS, Role.DOUBT, Role.UNLIKELY) and (misses_a_part or has(terms, Role.NORMAL)):
        return True
    # "Except on the left" and "it has resolved" may take back the sentence before them.
    takes_back = has(terms, Role.SIDE, Role.UNLIKELY, Role.MAYBE, Role.DOUBT) or "resolved" in _meanings(terms)
    if takes_back and not has(terms, *SUBJECTS):
        return True
    return not _is_plain_denial(clause) and (has(terms, *_MAY_BE_ABNORMAL) or "abnormal" in _meanings(terms))


def _calls_study_normal(clause: Clause) -> bool:
    said = [term for term in clause.terms if term.role in SUBJECTS | MODIFIERS]
    plain = clause.caution is None and clause.stance is Stance.DENIED
    return plain and "normal" in _meanings(clause.terms) and bool(said) and _meanings(said) <= _WHOLE_STUDY


class _SentenceParser:
    """Holds the line or tube that was last named, since its tip may follow in another clause or sentence."""

    def __init__(self, vocabulary: Vocabulary, text: str, passed_over: Sequence[Term]) -> None:
        self._vocabulary, self._text = vocabulary, text
        self._passed_over = {term.start for term in passed_over}
        self._last_line: tuple[list[ReadSentence], Finding] | None = None

    def parse(self, clauses: Sequence[Clause]) -> ReadSentence:
        terms = [term for clause in clauses for term in clause.terms]
        start, end = min(term.start for term in terms), max(term.end for term in terms)
        opening, closing = _OPENING.search(self._text, max(0, start - 5), start), _CLOSING.match(self._text, end)
        sentence = ReadSentence(opening.start() if opening else start, closing.end() if closing else end)
        strange = (t for t in terms if t.role is Role.UNKNOWN or t.guessed or t.start in self._passed_over)
        sentence.unknown = sorted({(term.start, term.end) for term in strange})
        for clause in clauses:
            self._add_clause(sentence, clause)
        sentence.findings = list(dict.fromkeys(sentence.findings))
        sentence.doubts = list(dict.fromkeys(sentence.doubts))
        return sentence

    def _add_clause(self, sentence: ReadSentence, clause: Clause) -> None:
        claims = claims_of(self._vocabulary.phrases, clause)
        named = [claim for claim in claims if claim.concept and claim.basis is not Basis.CONDITION]
        sentence.normal |= _calls_study_normal(clause)
        if not named and (self._add_tip(sentence, clause) or self._add_unassessable(sentence, clause)):
            return
        broad = sum(claim.basis is Basis.NORMAL for claim in named) > _NARROW
        if broad and clause.leaning is not False:  # "not a normal study" says no more than that
            sentence.doubts.append(Doubt(clause.caution or NO_SIGN))
            return
        for claim in self._most_specific(named):
            self._add_claim(sentence, claim, broad)
        unknown = has(clause.terms, Role.UNKNOWN) or any(term.start in self._passed_over for term in clause.terms)
        if (unknown or not named or any(not claim.concept for claim in claims)) and _may_hide_a_finding(clause):
            sentence.doubts.append(Doubt(Caution.UNKNOWN_WORD if unknown else NO_SIGN))
        self._add_alarms(sentence, clause, named)

    def _most_specific(self, claims: Sequence[Claim]) -> Iterator[Claim]:
        """Of "patchy basal opacity" one finding is made, which implies the basal opacity."""
        vocabulary = self._vocabulary
        claims = [claim for claim in claims if claim.basis is not Basis.SIZE]
        signs = {claim.concept for claim in claims}
        # Only what is there can be told by its attributes.
        is_there = all(claim.value and "cannot be assessed" not in _meanings(claim.clause.terms) for claim in claims)
        definitions = vocabulary.definitions if is_there else {}
        grades = {claim.concept for claim in claims if claim.concept not in definitions and not claim.unclear}
        parents = {vocabulary.phrases.parents.get(grade or "") for grade in grades}
        for claim in claims:
            definition = definitions.get(claim.concept or "")
            implied = claim.concept in parents or bool(definition and signs & set(definition.of))
            if claim.basis is Basis.NORMAL or not (implied or claim.unclear):
                yield claim

    def _add_claim(self, sentence: ReadSentence, claim: Claim, broad: bool) -> None:
        vocabulary, clause, sign = self._vocabulary, claim.clause, claim.concept or ""
        terms, state = without_borrowed_sizes(clause.terms), _state(vocabulary, claim)
        if state is State.ABSENT and any(term.start in self._passed_over for term in terms):
            state = None  # the word may limit the denial
        # A line whose tip is given is there, even if it should be withdrawn.
        denies = claim.value is False and not (vocabulary.has_tip(sign) and any(tip_of(self._text, terms).values()))
        resolved = denies and "resolved" in _meanings(terms)
        if state is None and resolved and claim.caution is Caution.NARROW and _is_plain_denial(clause):
            state = State.ABSENT
        if state is None and claim.value is False and _is_plain_denial(clause) and claim.partial:
            if claim.basis is not Basis.NORMAL:
                sentence.not_there += described(vocabulary, Finding(id=sign, state=State.PRESENT), self._text, terms)
            return
        if state is None and broad:
            return
        bare = Finding(id=sign, state=state or (State.ABSENT if denies else State.PRESENT))
        findings = list(described(vocabulary, bare.but(change="resolved" if resolved else ""), self._text, terms))
        if state is None:
            why = claim.caution or Caution.UNKNOWN_WORD
            sentence.doubts += [Doubt(why, finding) for finding in findings]
            sentence.doubts += [Doubt(why)] if denies and not _is_plain_denial(clause) else []  # it may deny nothing
            return
        if state is State.ABSENT and not claim.partial:
            findings = [finding.but(side="") for finding in findings]
        sentence.findings += findings
        sentence.broad.update(findings if broad else ())
        if findings[-1].seen:
            self._last_line = ([sentence], findings[-1]) if vocabulary.has_tip(sign) else None

    def _add_tip(self, sentence: ReadSentence, clause: Clause) -> bool:
        if not self._last_line or clause.caution or clause.stance is not Stance.ASSERTED:
            return False
        if not _meanings(clause.terms) & {"tip", "malpositioned", "terminate"} or has(clause.terms, Role.FINDING):
            return False
        stating, line = self._last_line
        said = {name: value for name, value in tip_of(self._text, clause.terms).items() if value}
        placed = self._vocabulary.plainest(line.but(**said))
        for earlier in stating:
            earlier.findings = [placed if each == line else each for each in earlier.findings]
        sentence.findings += [placed] if said else []
        self._last_line = [*stating, sentence], placed
        return bool(said)

    def _add_unassessable(self, sentence: ReadSentence, clause: Clause) -> bool:
        """ "Heart size cannot be assessed" speaks of the signs that "heart size is normal" would rule out."""
        if "cannot be assessed" not in _meanings(clause.terms) or clause.caution is not Caution.UNCERTAIN:
            return False
        phrases = self._vocabulary.phrases.ruled_out([*clause.terms, Term(Role.NORMAL, "normal", 0, 0)])
        if len(phrases) == 1:
            sentence.findings.append(Finding(id=phrases[0].concept, state=State.CANNOT_ASSESS))
        return len(phrases) == 1

    def _add_alarms(self, sentence: ReadSentence, clause: Clause, named: Sequence[Claim]) -> None:
        """A critical sign in a spelling or a language that the vocabulary lacks."""
        for sign, pattern in self._vocabulary.alarms.items():
            if pattern.search(clause.text) and all(claim.concept != sign for claim in named):
                sentence.doubts.append(Doubt(Caution.UNKNOWN_WORD, Finding(id=sign, state=State.PRESENT)))


def _withdraw_opposites(vocabulary: Vocabulary, sentences: Sequence[ReadSentence]) -> None:
    """ "Lungs are clear" gives way to a finding. Of "effusion" and "no effusion", neither is taken."""
    seen = [each for sentence in sentences for each in sentence.findings if each.seen]
    suspected = [d.finding for sentence in sentences for d in sentence.doubts if d.finding and d.finding.seen]
    for sentence in sentences:
        if any(vocabulary.denies(broad, each) for broad in sentence.broad for each in (*seen, *suspected)):
            sentence.findings = [each for each in sentence.findings if each not in sentence.broad]
    denials = [each for sentence in sentences for each in sentence.findings if each.state is State.ABSENT]
    for sentence in sentences:
        for finding in list(sentence.findings):
            denied = finding.state is State.PRESENT and any(vocabulary.denies(each, finding) for each in denials)
            if denied or any(vocabulary.denies(finding, each) for each in seen):
                sentence.findings.remove(finding)
                sentence.doubts.append(Doubt(Caution.CONTRADICTED, finding))
            elif any(vocabulary.denies(finding, each) for each in suspected):
                sentence.findings.remove(finding)


def _stray_words(text: str, terms: Sequence[Term], sentences: Sequence[ReadSentence]) -> Iterator[ReadSentence]:
    """What no clause holds, such as the label in "Neumotórax:". It too may say anything."""
    starts = [sentence.start for sentence in sentences]
    for term in terms:
        before = bisect_right(starts, term.start) - 1
        outside = before < 0 or term.start >= sentences[before].end
        if outside and term.role is Role.UNKNOWN and any(map(str.isalpha, text[term.start : term.end])):
            yield ReadSentence(term.start, term.end, [], [Doubt(Caution.UNKNOWN_WORD)], [(term.start, term.end)])


@lru_cache(maxsize=256)
def parse_report(vocabulary: Vocabulary, text: str) -> ReadText:
    """The result is cached and shared, so callers must not change it."""
    no_similar_words: Mapping[str, str] = {}
    terms, passed_over = with_harmless_words(text, vocabulary.phrases.lexicon.terms(text, no_similar_words))
    parser = _SentenceParser(vocabulary, text, passed_over)
    sentences = [parser.parse(clauses) for clauses in read_sentences(text, terms)]
    _withdraw_opposites(vocabulary, sentences)
    sentences += list(_stray_words(text, terms, sentences))
    return ReadText(text, sorted(sentences, key=lambda sentence: sentence.start))
