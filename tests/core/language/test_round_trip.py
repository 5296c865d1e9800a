"""Findings, drafted as text and read again, are the same findings."""

from collections import Counter

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from core.catalogue import Catalogue
from core.findings import Finding, State
from core.folders import ASSETS
from core.language.drafting import lines
from core.language.parsing import parse_report
from core.language.report_wording import report_wording
from core.language.vocabulary import Vocabulary

VOCABULARY = Vocabulary(Catalogue.read(ASSETS / "catalogue.yaml"))


def or_none(*words):
    return st.just("") | st.sampled_from(words) if words else st.just("")


@st.composite
def finding_of(draw, sign):
    plain = VOCABULARY.plainest(Finding(id=sign, state=State.PRESENT)).id
    is_line = VOCABULARY.has_tip(sign)
    sizes = st.none() | st.sampled_from([4, 8.5, 12, 25, 31.5, 40])
    finding = Finding(
        id=sign,
        state=draw(st.sampled_from([State.PRESENT, *State])),
        side=draw(or_none("left", "right", "bilateral")),
        place=draw(or_none(*VOCABULARY.places(plain))),
        size_mm=None if is_line else draw(sizes),
        severity=draw(or_none(*VOCABULARY.scale(plain))),
        age=draw(or_none(*VOCABULARY.ages(plain))),
        change=draw(or_none("new", "better", "same", "worse", "resolved")),
        multiple=draw(st.booleans()),
        kind=draw(or_none(*VOCABULARY.kinds(sign))),
        tip=draw(or_none(*report_wording().tips, "4.5 cm above the carina")) if is_line else "",
        malpositioned=draw(st.booleans()),
    )
    return VOCABULARY.checked(finding)


def read_back(findings, joint="\n"):
    report = parse_report(VOCABULARY, joint.join(line.text for line in lines(VOCABULARY, findings)))
    assert not report.doubts, report.text
    assert Counter(report.findings) == Counter(findings), report.text


@pytest.mark.parametrize("sign", VOCABULARY.signs)
def test_each_sign_in_any_state_and_with_any_attributes(sign):
    @settings(max_examples=25)
    @given(finding_of(sign))
    def check(finding):
        read_back([finding])

    check()


def speak_of_different_signs(findings):
    own = [{each.id for each in VOCABULARY.implied(finding)} for finding in findings]
    return sum(map(len, own)) == len(set().union(*own))


@settings(max_examples=150)
@given(
    st.lists(st.sampled_from(list(VOCABULARY.signs)).flatmap(finding_of), max_size=6).filter(speak_of_different_signs),
    st.sampled_from(["\n", " "]),
)
def test_a_whole_report(findings, joint):
    read_back(findings, joint)


def test_any_two_denials_share_a_sentence():
    denials = [Finding(id=sign, state=State.ABSENT) for sign in VOCABULARY.signs]
    for one, other in zip(denials * 2, denials[1:] + denials[::-1], strict=False):
        read_back(list({one, other}))
