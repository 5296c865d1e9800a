"""Which of a catalogue's signs the terms of one statement name."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from core.catalogue import Catalogue
from core.language.lexicon import Term, shipped_lexicon
from core.language.statements import has, is_well_formed
from core.language.wording import MODIFIERS, SUBJECTS, Role, SignWording, shipped_wording, spellings

_CONTENT = SUBJECTS | MODIFIERS | {Role.NORMAL}
_FILLING = frozenset([Role.PLAIN, Role.PREPOSITION, Role.VERB])
WHOLE_CHEST = "chest"

Meanings = frozenset[str]


@dataclass(frozen=True)
class Phrase:
    """Words that name a sign, in any order."""

    concept: str
    meanings: Meanings
    whole: bool = True  # False if it names one kind of the sign


def meanings_of(terms: Sequence[Term]) -> Meanings:
    return frozenset(term.meaning for term in terms if term.role in _CONTENT)


class SignPhrases:
    def __init__(self, catalogue: Catalogue) -> None:
        self._wording = wording = shipped_wording()
        named = [(c.id, phrase) for c in catalogue.concepts for phrase in (c.name, *c.synonyms)]
        lexicon = shipped_lexicon()
        new_conditions = [p.name for p in catalogue.patterns if not has(lexicon.terms(p.name), Role.FINDING)]
        self.lexicon = lexicon.with_findings(
            phrase for phrase in (*(phrase for _, phrase in named), *new_conditions) if not _composes(phrase)
        )
        phrases = {(concept, self._meanings(phrase)): True for concept, phrase in named}

        # A catalogue with ids of its own gets the wording of each sign one of whose names it uses.
        own = {meanings: concept for concept, meanings in phrases if concept not in wording.signs}
        self.own_ids = {concept: concept for concept in catalogue.concept_ids}
        for sign, entry in wording.signs.items():
            named_alike = (own.get(self._meanings(name)) for name in spellings(entry.names))
            if sign not in self.own_ids and (concept := next(filter(None, named_alike), None)):
                self.own_ids[sign] = concept
        self._entries = {self.own_ids[sign]: entry for sign, entry in wording.signs.items() if sign in self.own_ids}
        for concept, entry in self._entries.items():
            for whole, pattern in ((True, entry.names), (False, entry.kinds)):
                for meanings in map(self._meanings, spellings(pattern)):
                    # A sign that the catalogue names for one kind is the whole of that kind.
                    if own.get(meanings) is None:
                        phrases[concept, meanings] = whole

        self._by_meaning: dict[str, list[Phrase]] = {}
        for (concept, meanings), whole in phrases.items():
            if meanings:
                self._by_meaning.setdefault(min(meanings), []).append(Phrase(concept, meanings, whole))
        self._normals, self._conditions = self._table(wording.normals), self._table(wording.conditions)
        self._conditions += [
            Phrase(group[0], self._meanings(pattern.name))
            for pattern in catalogue.patterns
            for group in pattern.needs
            if len(group) == 1
        ]
        self.parents = _parents(catalogue)

    def _meanings(self, phrase: str) -> Meanings:
        return meanings_of(self.lexicon.terms(phrase))

    def _table(self, table: dict[str, tuple[str, ...]]) -> list[Phrase]:
        return [
            Phrase(self.own_ids[sign], meanings)
            for pattern, signs in table.items()
            for meanings in map(self._meanings, spellings(pattern))
            for sign in signs
            if sign in self.own_ids
        ]

    def wording(self, concept: str) -> SignWording:
        return self._entries.get(concept, SignWording())

    def named(self, terms: Sequence[Term]) -> list[Phrase]:
        """The longest phrases in these terms. If there is a finding, only those that are about it."""
        said, findings = meanings_of(terms), {term.meaning for term in terms if term.role is Role.FINDING}
        candidates = (phrase for meaning in sorted(said) for phrase in self._by_meaning.get(meaning, ()))
        found = [p for p in candidates if p.meanings <= said and (not findings or p.meanings & findings)]
        return [phrase for phrase in found if not any(phrase.meanings < other.meanings for other in found)]

    def ruled_out(self, terms: Sequence[Term]) -> list[Phrase]:
        """The signs that a normal statement excludes."""
        said = meanings_of(terms)
        return [phrase for phrase in self._normals if phrase.meanings <= said]

    def of_condition(self, terms: Sequence[Term]) -> list[Phrase]:
        said = meanings_of(terms)
        return [phrase for phrase in self._conditions if phrase.meanings <= said]

    def grades(self, concept: str) -> Iterator[str]:
        return (grade for grade, parent in self.parents.items() if parent == concept)

    def lies_at(self, concept: str, site: str) -> bool:
        sites = self.wording(concept).sites
        return site == WHOLE_CHEST or any(site in self._wording.regions.get(region, (region,)) for region in sites)

    def covers(self, concept: str, site: str) -> bool:
        """Whether the site is all of where the sign can lie, so that naming it narrows no denial."""
        sites = self.wording(concept).sites
        return site == WHOLE_CHEST or site in sites[:1] or (site == "lung" and site in sites)


def _composes(phrase: str) -> bool:
    """Whether the grammar reads a catalogue's phrase word by word. If not, it is taken as one finding."""
    terms = shipped_lexicon().terms(phrase)
    known = all(term.role in (SUBJECTS | MODIFIERS | _FILLING) - {Role.MEASURE} for term in terms)
    return known and has(terms, *SUBJECTS) and is_well_formed(terms)


def _parents(catalogue: Catalogue) -> dict[str, str]:
    """A format 1 catalogue names no parents, but its label rules show them."""
    defining = {concept.rule.entailed_by: concept.id for concept in catalogue.concepts if concept.rule.entailed_by}
    parents = {c.id: c.parent or defining.get(c.rule.grade_of or "") for c in catalogue.concepts}
    return {grade: parent for grade, parent in parents.items() if parent and parent != grade}
