"""How much of Open-i's manual codes Hilum takes from the reports, and how much its findings can hold.

python -m benchmarks.findings OPENI_FOLDER [SPLIT...]     (default: val)
"""

import sys
from collections.abc import Iterator, Sequence
from pathlib import Path

from core.cases.case import Case
from core.catalogue import Catalogue
from core.findings import State
from core.folders import ASSETS
from core.language.parsing import parse_report
from core.language.vocabulary import Vocabulary, is_ruled_out
from core.training.data.labels import code_parts, codes_of
from core.training.data.layouts.compact import read_openi_compact
from core.training.evaluation.hints import score_reader

_SIDES = {"left", "right", "bilateral"}
_SEVERITIES = {"small", "mild", "borderline", "moderate", "large", "severe"}
_PLACES = {
    **{name: name for name in ("upper lobe", "middle lobe", "lower lobe", "lingula", "apex", "base", "hilum")},
    **{name: name for name in ("retrocardiac", "clavicle", "humerus", "sternum", "spine", "mediastinum", "abdomen")},
    **{name: name for name in ("breast", "shoulder", "paratracheal", "neck", "azygos lobe", "cardiophrenic angle")},
    **{f"{name} vertebrae": f"{name} spine" for name in ("cervical", "thoracic", "lumbar")},
    "ribs": "rib",
}
_NOT_FINDINGS = {"normal", "no indexing", ""}


def settings(vocabulary: Vocabulary, text: str, states: Sequence[State]) -> dict[str, bool]:
    """By sign: true if it was taken in one of these states, and false if it was ruled out."""
    findings = vocabulary.with_implied(parse_report(vocabulary, text).findings)
    denied = {each.id: False for each in findings if is_ruled_out([one for one in findings if one.id == each.id])}
    return denied | {each.id: True for each in findings if each.state in states}


def can_hold(vocabulary: Vocabulary, code: str) -> bool:
    """Whether some sign has this code, and room for its side, place and severity."""
    qualifiers = set(code_parts(code)[1:])
    for sign in vocabulary.signs.values():
        if not codes_of(sign, [code]):
            continue
        in_its_name = {part for pattern in sign.rule.codes for part in code_parts(pattern)}
        plain = definition.of[0] if (definition := vocabulary.definitions.get(sign.id)) else sign.id
        places = {_PLACES[each] for each in qualifiers - in_its_name if each in _PLACES}
        has_side = vocabulary.description(plain).sided or not qualifiers & _SIDES
        has_severity = vocabulary.scale(plain) or not qualifiers & _SEVERITIES
        if has_side and has_severity and places <= set(vocabulary.places(plain)):
            return True
    return False


def figures(vocabulary: Vocabulary, cases: Sequence[Case]) -> Iterator[tuple[str, float, int]]:
    """Each figure's name, share and denominator."""

    def scored(*states: State) -> dict[str, float]:
        found = score_reader(lambda text: settings(vocabulary, text, states), vocabulary.catalogue, cases)
        return (found or {})["as written"]

    either, certain = scored(State.PRESENT, State.POSSIBLE), scored(State.PRESENT)
    yield "Coded findings taken as present or possible", either["present_found"], int(either["coded_present"])
    yield "Coded findings taken as present", certain["present_found"], int(certain["coded_present"])
    yield "Mentions set present or absent against the codes", certain["set_wrongly"], int(certain["mentions"])
    yield "The same, with possible counted as present", either["set_wrongly"], int(either["mentions"])
    codes = [code for case in cases for code in case.codes or () if code.strip().lower() not in _NOT_FINDINGS]
    held = sum(can_hold(vocabulary, code) for code in codes)
    yield "Codes that can be held with side, place and severity", held / len(codes), len(codes)


def main(folder: str, *splits: str) -> None:
    cases = [case for case in read_openi_compact(Path(folder)) if case.split in (splits or ("val",))]
    print(f"{len(cases)} reports")
    for name, share, count in figures(Vocabulary(Catalogue.read(ASSETS / "catalogue.yaml")), cases):
        print(f"{name}: {share:.1%} of {count:,}")


if __name__ == "__main__":
    main(*sys.argv[1:])
