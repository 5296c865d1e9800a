"""One reader for each data layout."""

from dataclasses import replace
from pathlib import Path

from core.catalogue import Catalogue
from core.errors import HilumError
from core.imaging.radiograph import View
from core.training.data.cases import Case, check_cases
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
        _check_labels(source, cases, catalogue)
    return cases


def _check_labels(source: Source, cases: list[Case], catalogue: Catalogue) -> None:
    labelled, known = {name for case in cases for name in case.diagnoses}, set(catalogue.diagnosis_ids)
    if catalogue.single_label and labelled - known:
        raise HilumError(f"'{source.name}' has the class {min(labelled - known)}, which the catalogue lacks.")
    if not labelled & known:
        raise HilumError(
            f"'{source.name}' labels none of the catalogue's diagnoses, such as {catalogue.diagnosis_ids[0]}."
        )
