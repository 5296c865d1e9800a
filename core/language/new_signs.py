"""Whether a name can be a new sign's without changing what reports already say."""

from core.catalogue import Catalogue, Concept, Diagnosis, identifier
from core.errors import HilumError
from core.findings import State
from core.language.lexicon import shipped_lexicon
from core.language.parsing import parse_report
from core.language.vocabulary import Vocabulary
from core.language.wording import MODIFIERS, SUBJECTS, Role

_NAMING = SUBJECTS | {Role.UNKNOWN}
_IN_A_NAME = (_NAMING | MODIFIERS | {Role.PLAIN, Role.PREPOSITION}) - {Role.MEASURE, Role.SIDE}


def implied_by_name(vocabulary: Vocabulary, name: str) -> str | None:
    """The sign that reports with these words have stated so far, and must go on stating.

    "Loculated effusion" implies pleural fluid. Raises for a name that is taken, or that would hide a meaning.
    """
    known: list[Concept | Diagnosis] = [*vocabulary.signs.values(), *vocabulary.diagnoses.values()]
    if taken := next((each for each in known if identifier(name) in (each.id, identifier(each.name))), None):
        raise HilumError(f"The catalogue already has {taken.name}.")
    roles = {term.role for term in shipped_lexicon().terms(name)}
    if not roles & _NAMING or roles - _IN_A_NAME:
        raise HilumError("Name only the sign, without punctuation, a side, a size, a denial, a doubt or a change.")
    phrases = vocabulary.phrases.named(vocabulary.phrases.lexicon.terms(name))
    named = {vocabulary.sign(phrase.concept).parent or phrase.concept for phrase in phrases}
    if len(named) > 1 or named - set(vocabulary.catalogue.concept_ids):
        meant = " and ".join(sorted(map(vocabulary.name, named)))
        raise HilumError(f"In a report these words already mean {meant}. Choose another name.")
    return next(iter(named), None)


def check_readable(catalogue: Catalogue, sign: Concept) -> None:
    """The draft words a finding by its sign's name, and must be read back as that finding."""
    vocabulary = Vocabulary(catalogue)
    for sentence, state in ((f"{sign.name}.", State.PRESENT), (f"No {sign.name}.", State.ABSENT)):
        if not any((each.id, each.state) == (sign.id, state) for each in parse_report(vocabulary, sentence).findings):
            raise HilumError(f"In a report, “{sentence}” would not be read as this sign. Choose another name.")
