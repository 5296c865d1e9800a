from hypothesis import given
from hypothesis import strategies as st

from core.reading.section_text import SectionText

LINES = st.lists(st.sampled_from(["Left effusion.", "No edema.", "Pneumothorax.", "Scoliosis."]), unique=True)


@given(LINES, LINES, st.data())
def test_a_redraft_keeps_every_typed_word(before, after, data):
    own = [f"Typed {number}." for number in range(len(before))]
    shapes = st.sampled_from(["{0}\n{1}", "{1}\n{0}", "{0} {1}", "{1} {0}"])
    text = "\n".join(data.draw(shapes).format(*pair) for pair in zip(before, own, strict=True))
    redrafted = SectionText(text=text, lines=before).redrafted(after, after)
    assert sorted(redrafted.text.replace(". ", ".\n").splitlines()) == sorted(after + own)
    assert [word for word in redrafted.own_words.split() if word != "."] == " ".join(own).split()


def test_a_sentence_that_the_reader_changed_is_theirs():
    typed = SectionText(text="No Left effusion.\nNo edema.", lines=["Left effusion.", "No edema."])
    assert typed.intact == ["No edema."]
    assert typed.redrafted([], []).text == "No Left effusion."


def test_nothing_is_put_after_a_sentence_that_is_being_typed():
    assert SectionText(text="There is a ").redrafted(["Scoliosis."], ["Scoliosis."]).text == "Scoliosis.\nThere is a "
