"""Free text to sign settings. A clause sets a sign only if every word in it is accounted for; else it suggests."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache

from core.catalogue import Catalogue
from core.errors import HilumError
from core.findings import joint_side
from core.language.claims import Basis, Claim, claims_of
from core.language.clauses import Caution, read_clauses
from core.language.sign_phrases import SignPhrases
from core.language.wording import Role

MAX_HINT_CHARACTERS = 5000


@dataclass(frozen=True)
class Understood:
    clause: str
    concept: str | None = None
    present: bool | None = None  # None sets nothing
    why: str = "no sign recognised"
    side: str = ""  # "left", "right" or "bilateral"
    suggested: bool | None = None  # what a click would set
    unknown: tuple[tuple[int, int], ...] = ()  # the words not accounted for, as (start, end) in `clause`


class HintReader:
    def __init__(self, catalogue: Catalogue, similar_words: Mapping[str, str]) -> None:
        self._signs = _sign_phrases(catalogue.model_dump_json())
        self._similar_words = similar_words

    def read(self, hint: str) -> list[Understood]:
        if len(hint) > MAX_HINT_CHARACTERS:
            raise HilumError(f"The hint has {len(hint):,} characters, and the limit is {MAX_HINT_CHARACTERS:,}.")
        clauses = read_clauses(hint, self._signs.lexicon.terms(hint, self._similar_words))
        claims = [claim for clause in clauses for claim in claims_of(self._signs, clause)]
        found = [_understood(hint, claim) for claim in _reconciled(claims, self._signs.parents)]
        return list(dict.fromkeys(found)) or ([Understood(hint.strip())] if hint.strip() else [])


def settings_from(understood: Sequence[Understood]) -> dict[str, bool]:
    return {item.concept: item.present for item in understood if item.concept and item.present is not None}


@lru_cache(maxsize=4)
def _sign_phrases(catalogue_json: str) -> SignPhrases:
    """Cached, because a reader may be made at each keystroke."""
    return SignPhrases(Catalogue.model_validate_json(catalogue_json))


def _reconciled(claims: Sequence[Claim], parents: Mapping[str, str]) -> list[Claim]:
    """Hold back each setting that another clause of the hint speaks against."""
    named = defaultdict(list)
    for claim in claims:
        if (
            claim.concept
            and claim.basis in (Basis.NAMED, Basis.CONDITION)
            and claim.caution not in (Caution.HISTORY, Caution.EARLIER)
        ):
            named[claim.concept].append(claim)
    may_be_there = {concept for concept, said in named.items() if any(claim.value is not False for claim in said)}
    # "Lungs are clear. Left basal atelectasis." is not to be taken at its word for any sign.
    overruled = {id(c.clause) for c in claims if c.basis is Basis.NORMAL and c.concept in may_be_there}
    small = {(id(claim.clause), claim.concept) for claim in claims if claim.basis is Basis.SIZE}

    def is_disputed(claim: Claim) -> bool:
        concept = claim.concept or ""
        if claim.basis is Basis.NORMAL:
            return id(claim.clause) in overruled
        if claim.basis is Basis.SIZE:
            return any(c.value is not False and (id(c.clause), concept) not in small for c in named[parents[concept]])
        if claim.value is False:
            return any(other.value is not False and other.basis is Basis.NAMED for other in named[concept])
        against = (c for c in (*named[concept], *named[parents.get(concept, "")]) if c.value is False)
        return any(not other.partial or other.side == claim.side != "" for other in against)

    settled = []
    for claim in claims:
        if claim.basis is Basis.CONDITION and any(c.basis is Basis.NAMED for c in named[claim.concept or ""]):
            continue
        if claim.sets is None or not is_disputed(claim):
            settled.append(claim)
        elif claim.basis is not Basis.SIZE:
            settled.append(claim._replace(caution=Caution.CONTRADICTED))
    sides: dict[str | None, set[str]] = defaultdict(set)
    for claim in settled:
        if claim.sets:
            sides[claim.concept] |= {claim.side} - {""}
    return [_with_sides(claim, sides) for claim in settled]


def _with_sides(claim: Claim, sides_set: Mapping[str | None, set[str]]) -> Claim:
    """A sign that is set has one side for the whole hint, and is not also offered as absent."""
    if claim.sets:
        return claim._replace(side=joint_side(sides_set[claim.concept]))
    if claim.value is False:
        return claim._replace(side="", value=None if claim.concept in sides_set else False)
    return claim


def _understood(hint: str, claim: Claim) -> Understood:
    context = claim.clause.context
    start, end = min(term.start for term in context), max(term.end for term in context)
    marked = [term for term in context if term.role is Role.UNKNOWN or term.guessed or term in claim.strays]
    unknown = tuple(sorted({(term.start - start, term.end - start) for term in marked}))
    if claim.concept is None:
        return Understood(hint[start:end], unknown=unknown)
    suggested = claim.value if claim.sets is None else None
    why = (claim.caution or claim.basis).value
    return Understood(hint[start:end], claim.concept, claim.sets, why, claim.side, suggested, unknown)
