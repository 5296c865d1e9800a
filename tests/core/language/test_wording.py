from collections import Counter

from core.catalogue import Catalogue
from core.folders import ASSETS
from core.language.clauses import asserted_text
from core.language.lexicon import shipped_lexicon
from core.language.report_wording import report_wording
from core.language.template import load_template
from core.language.vocabulary import Vocabulary
from core.language.wording import Role, shipped_wording, spellings

WORDING = shipped_wording()


def test_a_pattern_stands_for_each_of_its_spellings():
    assert spellings("ett|(et|ng) tube [tip]") == ["ett", "et tube", "et tube tip", "ng tube", "ng tube tip"]


def test_no_phrase_has_two_meanings():
    meanings = [
        meaning
        for role, listed in WORDING.words.items()
        if role not in (Role.HEADING, Role.OTHER_HEADING)
        for meaning in listed.split(",")
    ]
    counts = Counter(phrase for meaning in (*meanings, *WORDING.shorthand) for phrase in set(spellings(meaning)))
    assert [phrase for phrase, count in counts.items() if count > 1] == []


def test_the_tables_use_only_known_words_and_signs():
    patterns = [*WORDING.shorthand.values(), *WORDING.normals, *WORDING.conditions]
    patterns += [pattern for sign in WORDING.signs.values() for pattern in (sign.names, sign.kinds, *sign.sites)]
    terms = [term for pattern in patterns for phrase in spellings(pattern) for term in shipped_lexicon().terms(phrase)]
    assert {term.meaning for term in terms if term.role is Role.UNKNOWN} == set()
    listed = {sign for signs in (*WORDING.normals.values(), *WORDING.conditions.values()) for sign in signs}
    listed |= {*report_wording().signs, *(sign for line in load_template().lines for sign in line.unless)}
    assert {*listed, *WORDING.signs} - set(Vocabulary(Catalogue.read(ASSETS / "catalogue.yaml")).signs) == set()


def test_a_caption_holds_what_the_report_found():
    report = (
        "INDICATION: Fever. FINDINGS: Normal heart. No effusion, edema or gallstones. Wobbly left\nnodule, "
        "possibly pneumonia. History of emphysema."
    )
    assert asserted_text(report) == "Wobbly left nodule. possibly pneumonia"
    assert asserted_text("Lungs are clear, without effusion.") == "No finding"
