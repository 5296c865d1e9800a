"""A bundle's record of the patients that it was trained on, so that it is never scored on them."""

import hashlib
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence

from core.cases.case import Case
from core.cases.films import picture_mark
from core.imaging.files import read_file
from core.training.recipe import Source

_DIGITS = 10
ADAPTED_PICTURES = "pictures that it was adapted on"  # a case set has no patient ids that last


def _population(source: Source) -> str:
    """Two layouts of one public set share their patient ids. A site's own ids mean something only in their source."""
    return source.name if source.layout in ("manifest", "image_folder") else source.layout.removesuffix("_compact")


def _hash(case: Case) -> str:
    return hashlib.sha256(case.patient.encode()).hexdigest()[:_DIGITS]


def patient_record(sources: Iterable[Source], cases: Iterable[Case], earlier: Mapping[str, str]) -> dict[str, str]:
    """By population, the patients' hashes with a space between them. `earlier` is the parent bundle's record."""
    populations = {source.name: _population(source) for source in sources}
    hashes = defaultdict(set, {name: set(listed.split()) for name, listed in earlier.items()})
    for case in cases:
        hashes[populations[case.source]].add(_hash(case))
    return {name: " ".join(sorted(each)) for name, each in hashes.items()}


def unseen(record: Mapping[str, str], source: Source, cases: Iterable[Case]) -> list[Case]:
    seen = set(record.get(_population(source), "").split())
    return not_adapted_on(record, [case for case in cases if _hash(case) not in seen])


def with_adapted_pictures(record: Mapping[str, str], marks: Iterable[str]) -> dict[str, str]:
    return {**record, ADAPTED_PICTURES: " ".join(sorted({*record.get(ADAPTED_PICTURES, "").split(), *marks}))}


def not_adapted_on(record: Mapping[str, str], cases: Sequence[Case]) -> list[Case]:
    """Without the patients of whom the bundle was adapted on any picture."""
    if not (marks := set(record.get(ADAPTED_PICTURES, "").split())):
        return list(cases)
    seen = {case.patient for case in cases for each in case.pictures if picture_mark(read_file(each.path)) in marks}
    return [case for case in cases if case.patient not in seen]
