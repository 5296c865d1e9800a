from itertools import count

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from core.reading.drafts import SEPARATOR, Draft
from tests.support.rooms import add_study, open_study, type_draft


@pytest.fixture
def room(open_room, location):
    return open_room(location)


@pytest.fixture
def study(room, tmp_path):
    return add_study(room, tmp_path / "a.dcm")


def test_an_outdated_tab_adds_to_the_newer_draft(room, study):
    type_draft(room, study, "Effusion.", tab="old")
    type_draft(room, study, "Effusion, left. \0右", revision=1, tab="new")
    merged = type_draft(room, study, "Effusion.x", revision=1, tab="old", turn=2)
    assert merged == Draft(revision=3, text=f"Effusion, left. \0右{SEPARATOR}Effusion.x")
    # The reply was lost, so the tab sends the same again.
    assert type_draft(room, study, "Effusion.x", revision=1, tab="old", turn=3).text == merged.text
    assert type_draft(room, study, "Bob's own", reader="bob").text == "Bob's own"


def test_a_lost_reply_is_no_conflict_and_a_late_save_is_dropped(room, study):
    type_draft(room, study, "Efusion", turn=1)
    assert type_draft(room, study, "Effusion", turn=3).text == "Effusion"
    assert type_draft(room, study, "Efusio", turn=2).text == "Effusion"


def test_signing_clears_only_the_draft_that_was_signed(room, study):
    editor = open_study(room, study)
    mine = type_draft(room, study, "Normal.")
    type_draft(room, study, "But see the apex.", revision=1, tab="other")
    editor.sign(mine, editor.study.hashes)
    assert editor.draft().text == "But see the apex."
    editor.add_addendum(editor.draft())
    assert editor.draft().text == ""


def test_no_order_of_saves_and_lost_replies_loses_a_word(toy_room, tmp_path):
    study, readers = add_study(toy_room, tmp_path / "a.dcm"), map(str, count())

    @settings(max_examples=40)
    @given(st.lists(st.tuples(st.sampled_from("abc"), st.booleans()), min_size=1, max_size=10))
    def check(saves):
        reader, tabs = next(readers), dict.fromkeys("abc", Draft())
        for turn, (tab, answered) in enumerate(saves, 1):
            typed = Draft(revision=tabs[tab].revision, text=f"{tabs[tab].text} word{turn}.")
            stored = type_draft(toy_room, study, typed.text, reader, typed.revision, tab, turn)
            tabs[tab] = stored if answered else typed
            assert all(f"word{number}." in stored.text for number in range(1, turn + 1))

    check()
