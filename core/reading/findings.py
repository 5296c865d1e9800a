"""What follows from the signs that a reader set and the diagnoses that they decided. The model has no say here."""

from typing import cast

from core.catalogue import Catalogue
from core.inference.edits import Edit, Setting, Side
from core.inference.triage import CRITICAL
from core.reading.state import Reading


def denies(edit: Edit) -> bool:
    return edit.setting is not Setting.CANNOT_ASSESS and edit.value == 0


def asserts(edit: Edit) -> bool:
    """Present, or graded as at least possible."""
    return edit.setting is not Setting.CANNOT_ASSESS and edit.value > 0


def restated_diagnoses(catalogue: Catalogue) -> dict[str, str]:
    """For each sign that restates a diagnosis, or is a grade of one that does: that diagnosis."""
    defined = {each.id: each.defines for each in catalogue.concepts}
    return {each.id: name for each in catalogue.concepts if (name := defined[each.parent or each.id])}


def sides(catalogue: Catalogue, reading: Reading) -> dict[str, Side]:
    """Of the diagnoses marked present, from their own signs. Another linked sign may be another lesion's."""
    found: dict[str, set[Side]] = {}
    for sign, diagnosis in restated_diagnoses(catalogue).items():
        if (edit := reading.edits.get(sign)) and edit.side and asserts(edit) and reading.findings.get(diagnosis):
            found.setdefault(diagnosis, set()).add(edit.side)
    return {name: cast(Side, said.pop() if len(said) == 1 else "bilateral") for name, said in found.items()}


def undecided_rest(catalogue: Catalogue, reading: Reading) -> list[str]:
    """The diagnoses that can be marked absent without going against anything that the reader has said."""
    restated = restated_diagnoses(catalogue)
    open_to_doubt = {restated.get(sign) for sign, edit in reading.edits.items() if not denies(edit)}
    return [name for name in catalogue.diagnosis_ids if name not in reading.findings and name not in open_to_doubt]


def abnormalities(catalogue: Catalogue, reading: Reading) -> list[str]:
    """The names of whatever the reader has said that a normal report would contradict."""
    diagnoses, signs = ({each.id: each.name for each in known} for known in (catalogue.diagnoses, catalogue.concepts))
    said = [
        *(diagnoses.get(name, name) for name, present in reading.findings.items() if present),
        *(signs.get(name, name) for name, edit in reading.edits.items() if not denies(edit)),
        *(signs.get(each.concept, each.concept) for each in reading.measurements.values() if each.concept),
    ]
    return list(dict.fromkeys(said))


def is_normal(catalogue: Catalogue, reading: Reading) -> bool:
    return reading.normal and not abnormalities(catalogue, reading)


def critical_findings(catalogue: Catalogue, reading: Reading) -> list[str]:
    """The names of those that someone must be told of. A sign counts for the diagnosis that it restates."""
    critical = {each.id: each.name for each in catalogue.diagnoses if each.urgency >= CRITICAL}
    restated, marked = restated_diagnoses(catalogue), [name for name in critical if reading.findings.get(name)]
    signs = [
        each.name
        for each in catalogue.concepts
        if each.id in reading.edits
        and asserts(reading.edits[each.id])
        and (each.urgency >= CRITICAL or restated.get(each.id) in critical.keys() - marked)
    ]
    return [critical[name] for name in marked] + signs
