"""Hints that are put together at random from statements whose meaning is known."""

import textwrap

from hypothesis import given, settings
from hypothesis import strategies as st

from core.catalogue import Catalogue
from core.folders import ASSETS
from core.language.hints import HintReader, settings_from

CATALOGUE = Catalogue.read(ASSETS / "catalogue.yaml")
READER = HintReader(CATALOGUE, {})
NAMES = {
    "pleural_fluid": ["effusion", "pleural effusions"],
    "pleural_line": ["pneumothorax", "ptx"],
    "airspace_opacity": ["consolidation", "air space disease"],
    "edema_pattern": ["pulmonary edema"],
    "atelectatic_opacity": ["atelectasis"],
    "enlarged_heart": ["cardiomegaly", "enlarged heart"],
}
PRESENT = ["{}", "there is {}", "mild {}", "{} is present", "stable left {}", "no change in the {}", "{}: yes"]
ABSENT = ["no {}", "there is no {}", "no evidence of {}", "{} is not seen", "{} has resolved", "{}: none", "{} absent"]
UNSAID = ["possible {}", "history of {}", "{} cannot be excluded", "no right {}", "{} not seen on the prior film"]
MANY = settings(max_examples=300)


@st.composite
def statements(draw, forms=(*PRESENT, *ABSENT, *UNSAID)):
    """Statements about different signs, and what they mean."""
    signs = draw(st.lists(st.sampled_from(sorted(NAMES)), min_size=1, max_size=4, unique=True))
    chosen = {sign: draw(st.sampled_from(forms)) for sign in signs}
    texts = [form.format(draw(st.sampled_from(NAMES[sign]))) for sign, form in chosen.items()]
    return texts, {sign: form in PRESENT for sign, form in chosen.items() if form not in UNSAID}


def read(hint):
    return {sign: value for sign, value in settings_from(READER.read(hint)).items() if sign in NAMES}


@MANY
@given(statements(), st.integers(8, 80), st.sampled_from([str, str.upper, str.lower]))
def test_sentences_keep_their_meaning_at_any_width_and_in_any_case(said, width, case):
    texts, meaning = said
    report = " ".join(f"{text.capitalize()}." for text in texts)
    assert read(textwrap.fill(case(report), width, break_long_words=False)) == meaning


@MANY
@given(statements(), st.integers(8, 80))
def test_wrapped_title_case_never_sets_the_opposite(said, width):
    """A capital at the start of a line can mark a list, so this layout may leave more as suggestions."""
    texts, meaning = said
    found = read(textwrap.fill(". ".join(texts).title(), width, break_long_words=False))
    assert found.items() <= meaning.items()


@MANY
@given(statements(), st.lists(st.sampled_from([", ", " and ", " but ", "; ", "\n", " "]), min_size=4, max_size=4))
def test_joined_statements_never_set_the_opposite(said, joints):
    texts, meaning = said
    found = read("".join(text + joint for text, joint in zip(texts[:-1], joints, strict=False)) + texts[-1])
    assert found.items() <= meaning.items()


@MANY
@given(statements(PRESENT + ABSENT), st.from_regex(r"[bcdgkpqvz]{4,9}", fullmatch=True), st.data())
def test_an_unknown_word_stops_its_clause_and_is_marked(said, word, data):
    words = said[0][0].split()
    words.insert(data.draw(st.integers(0, len(words))), word)
    understood = READER.read(" ".join(words))
    assert settings_from(understood) == {}
    assert word in {item.clause[start:end] for item in understood for start, end in item.unknown}


TERMS = st.sampled_from([synonym for concept in CATALOGUE.concepts for synonym in concept.synonyms])
DENIALS = [
    "No {}, {} or {}.",
    "There is no evidence of {}, {}, {}",
    "Negative for {} and {} and {}",
    "{}, {} or {} not seen",
]


@MANY
@given(st.sampled_from(DENIALS), st.tuples(TERMS, TERMS, TERMS))
def test_a_denied_list_never_sets_a_sign_present(template, terms):
    assert True not in settings_from(READER.read(template.format(*terms))).values()


SCRAPS = ["no", "not", "effusion", "heart", "normal", "left", "2cm", "or", "with", "is", "prior", "findings", "1."]


@MANY
@given(st.text() | st.lists(st.sampled_from([*SCRAPS, *",.:?-(/;\n"]), max_size=14).map(" ".join))
def test_any_text_is_answered_with_its_own_words(hint):
    understood = READER.read(hint)
    assert bool(understood) == bool(hint.strip())
    for item in understood:
        assert item.clause in hint
        assert item.present is None or item.suggested is None
        assert all(0 <= start < end <= len(item.clause) for start, end in item.unknown)
