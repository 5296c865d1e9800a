"""Findings to sentences. Each sentence, read again, gives the findings that it was drafted from."""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from core.findings import Finding, State
from core.language.report_wording import report_wording
from core.language.vocabulary import ABOVE_CARINA, Vocabulary

_CHANGES = {"new": "new", "better": "improved", "same": "unchanged", "worse": "worsened"}
_DEVICES = "Devices"
_PROBABLE = 0.5
_LONGEST_LIST = 2  # after a comma, a denial might or might not run on


class Line(NamedTuple):
    """One of Hilum's sentences, and the findings that it states."""

    text: str
    findings: tuple[Finding, ...] = ()


def listed(items: Iterable[str], joiner: str) -> str:
    *others, last = items
    return f"{', '.join(others)} {joiner} {last}" if others else last


def capitalised(words: str) -> str:
    return words[:1].upper() + words[1:]


def sentence(words: str) -> str:
    return f"{capitalised(words)}."


def _noun(vocabulary: Vocabulary, finding: Finding) -> str:
    description, name = vocabulary.description(finding.id), vocabulary.sign(finding.id).name
    if kind := vocabulary.kinds(finding.id).get(finding.kind):
        return kind.say or finding.kind
    if description.several and finding.seen and (finding.multiple or finding.side == "bilateral"):
        return description.several
    if description.at and not finding.seen:
        return f"{report_wording().places[description.at].say or description.at} {description.say}"
    return description.say or (name if name[1:2].isupper() else name[:1].lower() + name[1:])


def _size(millimetres: float | None) -> str:
    if not millimetres:
        return ""
    return (
        f"{millimetres / 10:g} cm" if millimetres >= 10 and millimetres == round(millimetres) else f"{millimetres:g} mm"
    )


def _tip(finding: Finding) -> str:
    if not finding.tip:
        return ""
    if ABOVE_CARINA.fullmatch(finding.tip):
        return f"with its tip {finding.tip}"
    return f"with its tip {report_wording().tips.get(finding.tip, 'in')} the {finding.tip}"


def noun_phrase(vocabulary: Vocabulary, finding: Finding) -> str:
    """As in "new small right apical pneumothorax". It leaves out whether the finding is there."""
    place = report_wording().places.get(finding.place)
    words = [
        _CHANGES.get(finding.change, ""),
        "malpositioned" if finding.malpositioned else "",
        "multiple" if finding.multiple else "",
        finding.severity,
        finding.age,
        _size(finding.size_mm),
        finding.side,
        (place and place.say) or finding.place,
        _noun(vocabulary, finding),
        _tip(finding),
    ]
    return " ".join(filter(None, words))


def phrase(vocabulary: Vocabulary, finding: Finding) -> str:
    """The whole finding, without a capital or a full stop."""
    words = noun_phrase(vocabulary, finding)
    match finding.state:
        case State.POSSIBLE:
            return f"{'probable' if (finding.likelihood or 0) > _PROBABLE else 'possible'} {words}"
        case State.CANNOT_ASSESS:
            return f"{words} cannot be assessed"
        case State.ABSENT:
            gone = "been removed" if vocabulary.sign(finding.id).group == _DEVICES else "resolved"
            return f"the {words} has {gone}" if finding.change == "resolved" else f"no {words}"
    return words


def label(vocabulary: Vocabulary, finding: Finding) -> str:
    return capitalised(phrase(vocabulary, finding))


def lines(vocabulary: Vocabulary, findings: Sequence[Finding]) -> Iterator[Line]:
    """What is there comes first, a sentence each. Plain denials share a sentence."""
    plain = [each for each in findings if each.state is State.ABSENT and not each.attributes]
    # In "no acute fracture or scoliosis", the adjective would seem to limit both.
    plain = [each for each in plain if each.id not in vocabulary.definitions]
    for finding in sorted(findings, key=lambda each: not each.seen):
        if finding not in plain:
            yield Line(sentence(phrase(vocabulary, finding)), (finding,))
    for start in range(0, len(plain), _LONGEST_LIST):
        denied = tuple(plain[start : start + _LONGEST_LIST])
        yield Line(sentence(f"no {listed((_noun(vocabulary, each) for each in denied), 'or')}"), denied)
