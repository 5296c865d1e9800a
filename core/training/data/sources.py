"""One reader for each data layout."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from core.cases.case import Case
from core.catalogue import Catalogue
from core.errors import HilumError
from core.imaging.radiograph import View
from core.training.data.layouts.chest_sets import read_chexpert, read_mimic, read_nih
from core.training.data.layouts.compact import read_nih_compact, read_openi_compact
from core.training.data.layouts.manifest import read_manifest
from core.training.data.layouts.openi import read_openi
from core.training.data.layouts.photo_sets import read_cub, read_image_folder
from core.training.data.layouts.reads import with_reads
from core.training.recipe import Source

_READERS = {
    "openi_compact": read_openi_compact,
    "nih_compact": read_nih_compact,
    "openi": read_openi,
    "nih": read_nih,
    "mimic": read_mimic,
    "chexpert": read_chexpert,
    "image_folder": read_image_folder,
    "cub": read_cub,
}


def _read_layout(source: Source, path: Path, catalogue: Catalogue | None) -> list[Case]:
    if source.layout == "manifest":
        return read_manifest(path, catalogue, source.encoding)
    return _READERS[source.layout](path)


def check_cases(source: str, cases: Sequence[Case]) -> None:
    """Report missing files and patients in two splits, all at once."""
    problems = [f"missing file {p.path}" for case in cases for p in case.pictures if not p.path.is_file()]
    splits = defaultdict(set)
    for case in cases:
        for subject in (f"patient {case.patient}", *(f"file {picture.path}" for picture in case.pictures)):
            splits[subject].add(case.split)
    problems += [
        f"{subject} is in {' and '.join(sorted(found))}" for subject, found in splits.items() if len(found) > 1
    ]
    if not cases:
        problems.append("no study with a frontal picture")
    if problems:
        more = f"\n  and {len(problems) - 20} more" if len(problems) > 20 else ""
        raise HilumError(f"The data source '{source}' cannot be used:\n  " + "\n  ".join(problems[:20]) + more)


def read_source(source: Source, data: Path, catalogue: Catalogue | None) -> list[Case]:
    """The checked studies that have a frontal view. Without a catalogue, every label is kept as it is."""
    cases = [
        replace(case, source=source.name, small=path in source.small)
        for path in (source.path, *source.more, *source.small)
        for case in _read_layout(source, data / path, catalogue)
        if any(picture.view is View.FRONTAL for picture in case.pictures)
    ]
    if source.reads:
        cases = with_reads(cases, data / source.reads)
    check_cases(source.name, cases)
    if catalogue:
        _check_labels(source.name, cases, catalogue)
    return cases


def read_case_manifest(path: Path, catalogue: Catalogue, encoding: str = "utf-8") -> list[Case]:
    """The studies of a manifest that is used whole. Only its own `split` column gives them a split."""
    cases = read_manifest(path, catalogue, encoding, split_of=lambda _: "")
    if lateral_only := [case.id for case in cases if all(each.view is View.LATERAL for each in case.pictures)]:
        raise HilumError(f"{path}: study {lateral_only[0]} has no frontal. Give its pictures one `study`, or drop it.")
    check_cases(str(path), cases)
    _check_labels(str(path), cases, catalogue, signs_suffice=True)
    return cases


def _check_labels(source: str, cases: list[Case], catalogue: Catalogue, signs_suffice: bool = False) -> None:
    labelled, known = {name for case in cases for name in case.diagnoses}, set(catalogue.diagnosis_ids)
    if catalogue.single_label and labelled - known:
        raise HilumError(f"'{source}' has the class {min(labelled - known)}, which the catalogue lacks.")
    if not labelled & known and not (signs_suffice and any(case.signs for case in cases)):
        raise HilumError(f"'{source}' labels none of the catalogue's diagnoses, such as {catalogue.diagnosis_ids[0]}.")
