"""The figures of a reader study."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from core.cases.answers import Answer
from core.cases.reader_study import reader_study


def answer(reader, case, key, blind, flagged, aided, patient=None):
    where = (reader, case, f"C-{case}", case, patient or case, "effusion")
    return Answer(*where, key, blind, 2, 10.0, flagged, aided, 4, 5.0, "model")


def test_each_way_of_being_swayed_is_counted_over_its_own_chances():
    yes, no = True, False
    rows = [(yes, no, yes, yes), (yes, no, yes, no), (no, no, yes, yes), (no, no, yes, no), (no, no, yes, no)]
    rows += [(yes, no, no, yes), (yes, no, None, yes), (yes, yes, yes, None)]
    results = reader_study(answer("ann", case, *row) for case, row in enumerate(rows, 1))
    assert results.reads == 7
    assert results.swayed_rightly.counts == (1, 2)
    assert results.swayed_wrongly.counts == (1, 3)
    assert results.changed_against_the_model == 2
    assert (results.sensitivity.blind.counts, results.sensitivity.aided.counts) == ((0, 4), (3, 4))
    assert results.specificity.change.value == pytest.approx(-1 / 3, abs=1e-4)
    assert (results.seconds.blind.value, results.seconds.aided.value) == (10, 15)
    assert results.confidence.change.value == 2


def test_the_interval_widens_with_readers_who_differ_and_with_one_patients_many_cases():
    def width(found, patient=lambda case: None):
        rows = (
            answer(f"r{reader}", case, True, found(reader, case), True, True, patient(case))
            for reader in range(4)
            for case in range(1, 81)
        )
        sensitivity = reader_study(rows).sensitivity.blind
        assert sensitivity.value == 0.5
        return sensitivity.interval[1] - sensitivity.interval[0]

    by_case = width(lambda _, case: case > 40)
    assert by_case == pytest.approx(2 * 1.96 * (0.25 / 80) ** 0.5, rel=0.15)
    assert width(lambda reader, _: reader < 2) > 3 * by_case
    assert width(lambda _, case: case > 40, patient=lambda case: (case + 9) // 10) > 2 * by_case


@settings(max_examples=15)
@given(st.lists(st.tuples(st.booleans(), st.booleans(), st.booleans()), min_size=1, max_size=12))
def test_readers_who_ignore_the_model_show_no_change(rows):
    results = reader_study(answer("ann", case, key, said, flag, said) for case, (key, said, flag) in enumerate(rows, 1))
    for compared in (results.sensitivity, results.specificity):
        assert compared.change.interval in (None, (0, 0))
    assert results.swayed_rightly.counts[0] == results.swayed_wrongly.counts[0] == 0
