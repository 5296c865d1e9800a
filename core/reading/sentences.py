"""The findings and the impression in plain sentences, from only what the reader set, decided and measured."""

import re
from collections.abc import Iterable, Iterator, Sequence
from functools import cache

from core.catalogue import Catalogue, Concept, Diagnosis
from core.documents import Document
from core.folders import ASSETS
from core.inference.edits import Edit, Setting
from core.reading.findings import asserts, denies, is_normal, restated_diagnoses, sides
from core.reading.state import Reading

_PLACES = {"": "", "left": " on the left", "right": " on the right", "bilateral": " on both sides"}
_PROBABLE = 0.5
_NEGATIVES_IN_IMPRESSION = 3


class _Normal(Document):
    findings: list[str]
    impression: list[str]


class ReportWording(Document):
    normal_chest: _Normal
    normal_other: _Normal
    regions: dict[str, str]
    diagnoses: dict[str, str]  # with the article, where one is needed
    signs: dict[str, str]
    plural: frozenset[str]


@cache
def report_wording() -> ReportWording:
    return ReportWording.read(ASSETS / "sentence_wording.yaml")


def listed(items: Iterable[str], joiner: str) -> str:
    *others, last = items
    return f"{', '.join(others)} {joiner} {last}" if others else last


def sentence(words: str) -> str:
    return f"{words[0].upper()}{words[1:]}."


def _phrase(each: Concept | Diagnosis) -> str:
    known = report_wording().signs if isinstance(each, Concept) else report_wording().diagnoses
    return known.get(each.id) or (each.name if each.name[1:2].isupper() else each.name[:1].lower() + each.name[1:])


def _bare(each: Concept | Diagnosis) -> str:
    return re.sub("^an? ", "", _phrase(each))


def _none_of(absent: Sequence[Concept | Diagnosis]) -> Iterator[str]:
    """A name that holds an "or" would muddle a list."""
    names = dict.fromkeys(map(_bare, absent))
    if plain := [name for name in names if " or " not in name]:
        yield sentence(f"no {listed(plain, 'or')}")
    yield from (sentence(f"no {name}") for name in names if name not in plain)


class Sentences:
    def __init__(self, catalogue: Catalogue, reading: Reading) -> None:
        self._catalogue, self._reading = catalogue, reading
        self._restated, self._sides = restated_diagnoses(catalogue), sides(catalogue, reading)
        self._groups = {each.defines: each.group for each in catalogue.concepts if each.defines}
        self._set = [(each, reading.edits[each.id]) for each in catalogue.concepts if each.id in reading.edits]
        self._asserted = [(each, edit) for each, edit in self._set if asserts(edit)]
        self._measured = [each for each in reading.measurements.values() if each.in_report]
        self._normal = report_wording().normal_chest if reading.is_chest else report_wording().normal_other

    def _decided(self, present: bool) -> list[Diagnosis]:
        return [each for each in self._catalogue.diagnoses if self._reading.findings.get(each.id) is present]

    def _region(self, each: Concept | Diagnosis) -> str:
        """A diagnosis is reported where the sign that restates it is."""
        group = each.group if isinstance(each, Concept) else self._groups.get(each.id, "")
        return report_wording().regions.get(group, group)

    def _size(self, *signs: str) -> str:
        sizes = [each.text for each in self._measured if each.concept in signs]
        return f", measuring {listed(sizes, 'and')}" if sizes else ""

    def _sign_seen(self, sign: Concept, edit: Edit) -> str:
        verb = "are" if sign.id in report_wording().plural else "is"
        verb = verb if edit.value == 1 else f"{verb} probably" if edit.value >= _PROBABLE else "may be"
        return sentence(f"there {verb} {_phrase(sign)}{_PLACES[edit.side]}{self._size(sign.id)}")

    def _of_region(self, region: str) -> Iterator[str]:
        """A diagnosis and the sign that restates it are said once, unless the reader's two statements differ."""
        findings, here = self._reading.findings, [pair for pair in self._set if self._region(pair[0]) == region]
        certain = {self._restated.get(sign.id) for sign, edit in self._asserted if edit.value == 1}
        for each in self._decided(True):
            if self._region(each) == region and each.id not in certain:
                yield sentence(f"there is {_phrase(each)}{_PLACES[self._sides.get(each.id, '')]}")
        yield from (self._sign_seen(sign, edit) for sign, edit in here if asserts(edit))
        denied = [
            sign for sign, edit in here if denies(edit) and findings.get(self._restated.get(sign.id, "")) is not False
        ]
        yield from _none_of([*(each for each in self._decided(False) if self._region(each) == region), *denied])
        if unclear := [_bare(sign) for sign, edit in here if edit.setting is Setting.CANNOT_ASSESS]:
            yield sentence(f"{listed(unclear, 'and')} cannot be assessed")

    def _measurements(self) -> Iterator[str]:
        """Those that no sign's sentence holds."""
        placed = {sign.id for sign, _ in self._asserted}
        unsaid = {each.id: each for each in self._catalogue.concepts if each.id not in self._reading.edits}
        for each in self._measured:
            if each.ratio is not None:
                yield sentence(f"the cardiothoracic ratio is {each.ratio:.2f}")
            elif each.concept in unsaid:
                yield sentence(f"measurement of {_bare(unsaid[each.concept])}: {each.text}")
            elif each.concept not in placed:
                yield sentence(f"measurement: {each.text}")

    def findings(self) -> list[str]:
        if is_normal(self._catalogue, self._reading):
            return [*self._normal.findings, *self._measurements()]
        regions = [report_wording().regions.get(group, group) for group in self._catalogue.groups]
        said = {self._region(each) for each in self._decided(True) + self._decided(False)}
        said |= {self._region(sign) for sign, _ in self._set}
        ordered = [region for region in dict.fromkeys([*regions, ""]) if region in said]
        return [*(words for region in ordered for words in self._of_region(region)), *self._measurements()]

    def _conclusion(self, diagnosis: Diagnosis) -> str:
        own = [sign.id for sign, _ in self._asserted if self._restated.get(sign.id) == diagnosis.id]
        return sentence(f"{self._sides.get(diagnosis.id, '')} {_bare(diagnosis)}{self._size(*own)}".strip())

    def _sign_in_brief(self, sign: Concept, edit: Edit) -> str:
        doubt = "" if edit.value == 1 else "probable " if edit.value >= _PROBABLE else "possible "
        return sentence(f"{doubt}{_bare(sign)}{_PLACES[edit.side]}{self._size(sign.id)}")

    def impression(self) -> list[str]:
        """The most urgent first. Other signs, and then negatives, come in only where there is nothing more to say."""
        if is_normal(self._catalogue, self._reading):
            return self._normal.impression
        undecided = {d.id: d.urgency for d in self._catalogue.diagnoses if d.id not in self._reading.findings}
        points = [(each.urgency, self._conclusion(each)) for each in self._decided(True)]
        for sign, edit in self._asserted:
            if urgency := max(sign.urgency, undecided.get(self._restated.get(sign.id, ""), 0)):
                points.append((urgency, self._sign_in_brief(sign, edit)))
        absent = sorted(self._decided(False), key=lambda each: -each.urgency)[:_NEGATIVES_IN_IMPRESSION]
        return (
            [words for _, words in sorted(points, key=lambda point: -point[0])]
            or [self._sign_in_brief(*pair) for pair in self._asserted]
            or list(_none_of(absent))
        )
