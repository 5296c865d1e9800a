"""A user's own table of pictures and labels, as Excel saves it in any locale."""

import csv
import difflib
import io
import re
import sys
import unicodedata
from collections.abc import Callable, Iterator
from pathlib import Path

import webencodings

from core.cases.case import Case, Picture
from core.catalogue import Catalogue, identifier
from core.errors import HilumError
from core.imaging.age import parse_age
from core.imaging.radiograph import Header, View
from core.spreadsheet import FORMULA_STARTS
from core.training.data.layouts.tables import split_by_patient

Row = dict[str, str]
_ALIASES = {
    **dict.fromkeys(["path", "image", "filename", "file_name"], "file"),
    "study_id": "study",
    "patient_id": "patient",
    "gender": "sex",
}
_FIXED = {"file", "study", "patient", "split", "view", "report", "label", "age", "sex"}
_SPLITS = {
    "train": "train",
    "training": "train",
    "val": "val",
    "valid": "val",
    "validate": "val",
    "validation": "val",
    "test": "test",
    "testing": "test",
}
# Excel writes TRUE and FALSE in the language of its interface.
_TRUE = "true yes y wahr vrai verdadero verdadeiro vero waar sant sand sann tosi prawda pravda igaz истина ja oui"
_FALSE = "false no n falsch faux falso onwaar falskt falsk usann epätosi fałsz nepravda hamis ложь nein non"
_WORDS = dict.fromkeys(_TRUE.split(), 1.0) | dict.fromkeys(_FALSE.split(), 0.0)
_UNKNOWN = {"", "na", "n/a", "#n/a", "nan", "null", "none", "-", "?"}
_TITLE_ROWS = 30
_END = "\ue000end"
_PICTURE = re.compile(r"\.(dcm|png|jpe?g)\b", re.IGNORECASE)
_MISSPELT = 0.8  # this alike, a heading is taken for a slip


def _column(heading: str) -> str:
    name = identifier(heading) if heading.strip() else ""
    return _ALIASES.get(name, name)


def _rows(path: Path, encoding: str) -> Iterator[tuple[int, Row]]:
    """(line number, row). The header is the first line with a `file` column, and it decides the separator."""
    if not path.is_file():
        raise HilumError(f"{path} is missing.")
    try:
        text, _ = webencodings.decode(path.read_bytes(), encoding, "strict")
    except (UnicodeDecodeError, LookupError) as error:
        remedy = 'Save it as "CSV UTF-8", or name its encoding, such as windows-1252'
        raise HilumError(f"{path} is not {encoding} text. {remedy}.") from error
    lines = list(io.StringIO(text, newline=""))
    for start, line in enumerate(lines[:_TITLE_ROWS]):
        for separator in ",;\t|":
            header = [
                _column(cell) for cell in next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])
            ]
            if "file" in header and len(header) > 1:
                return _records(path, lines[start + 1 :], start + 1, header, separator)
    raise HilumError(f"{path} has no header row with a `file` column and at least one more.")


def _swallows_rows(cell: str, separator: str, columns: int) -> bool:
    """A quoted report may hold line breaks, but no line that has a picture's name and a row's separators."""
    later_lines = cell.splitlines()[1:]
    return _END in cell or any(line.count(separator) >= columns - 1 and _PICTURE.search(line) for line in later_lines)


def _records(path: Path, lines: list[str], offset: int, header: list[str], separator: str) -> Iterator[tuple[int, Row]]:
    if repeated := {name for name in header if name and header.count(name) > 1}:
        raise HilumError(f"{path} has the column {repeated.pop()} twice.")
    # A quote that is never closed would swallow the later rows. It shows as a cell that runs on into this marker.
    reader, last_line = csv.reader([*lines, "\n", _END], delimiter=separator, skipinitialspace=True), offset
    try:
        for raw in reader:
            if raw == [_END]:
                break
            if any(_swallows_rows(cell, separator, len(header)) for cell in raw):
                raise HilumError(f"{path}, line {last_line + 1}: a quote is opened here, and not closed.")
            last_line = offset + reader.line_num
            cells = [cell.strip(" \t\r\n\xa0\x1a\ufeff\u200b") for cell in raw]
            if any(cells[len(header) :]):
                raise HilumError(
                    f"{path}, line {offset + reader.line_num}: there are more cells than columns. "
                    f"Quote text that holds '{separator}'."
                )
            if any(cells) and [_column(cell) for cell in cells] != header:
                plain = (
                    cell[1:] if cell.startswith("'") and cell[1:].startswith(FORMULA_STARTS) else cell for cell in cells
                )
                yield offset + reader.line_num, dict.fromkeys(header, "") | dict(zip(header, plain, strict=False))
    except csv.Error as error:
        raise HilumError(f"{path}, line {offset + reader.line_num}: {error}. Look for an unclosed quote.") from error


def _number(cell: str, column: str) -> float | None:
    if (word := cell.casefold()) in _UNKNOWN:
        return None
    if word not in _WORDS and not re.fullmatch(
        r"[+-]?(\d+[.,]?\d*|[.,]\d+)(e[+-]?\d+)?", word := word.replace("\u2212", "-")
    ):
        raise ValueError(f"{column} is '{cell}', which is neither a number nor empty")
    return _WORDS[word] if word in _WORDS else float(word.replace(",", "."))


def _age(cell: str) -> float | None:
    years = parse_age(cell)
    return _number(cell, "age") if years is None else years


def _diagnosis_columns(catalogue: Catalogue) -> dict[str, str]:
    return {identifier(name): each.id for each in catalogue.diagnoses for name in (each.name, each.id)}


def _other_columns(row: Row) -> list[str]:
    return [column for column in row if column and column not in _FIXED and not column.startswith("sign_")]


def _check_columns(path: Path, row: Row, catalogue: Catalogue) -> None:
    """A heading that is nearly a known one is refused. Any other unknown one gets a note."""
    known = {*_diagnosis_columns(catalogue), *_FIXED}
    ignored = [column for column in _other_columns(row) if column not in known]
    for column in ignored:
        if meant := difflib.get_close_matches(column, known - row.keys(), 1, _MISSPELT):
            raise HilumError(f"{path} has the column '{column}'. Rename it to '{meant[0]}', or to something unlike it.")
    if ignored:
        print(f"{path}: these columns name no diagnosis and are ignored: {', '.join(ignored)}.", file=sys.stderr)


def _labels(row: Row, catalogue: Catalogue | None) -> tuple[dict[str, int], dict[str, float]]:
    signs = {
        column[5:]: value
        for column in row
        if column.startswith("sign_") and (value := _number(row[column], column)) is not None
    }
    if wrong := [
        name
        for name, value in signs.items()
        if not 0 <= value <= 1 or (catalogue and name not in catalogue.concept_ids)
    ]:
        raise ValueError(f"sign:{wrong[0]} must be a concept of the catalogue, with a value from 0 to 1")
    known = _diagnosis_columns(catalogue) if catalogue else {column: column for column in _other_columns(row)}
    # Beside columns of diagnoses, `label` is someone's free text.
    has_columns = catalogue is not None and not catalogue.single_label and not known.keys().isdisjoint(row)
    if row.get("label") and not has_columns:
        return {identifier(row["label"]): 1}, signs
    values = {
        name: value for column, name in known.items() if (value := _number(row.get(column, ""), column)) is not None
    }
    if wrong := [name for name, value in values.items() if value not in (1, 0, -1)]:
        raise ValueError(f"{wrong[0]} is {values[wrong[0]]:g}, but a diagnosis is 1, 0, -1 (uncertain) or empty")
    return {name: int(value == 1) for name, value in values.items()}, signs


def _key(cell: str, column: str) -> str:
    """Excel drops leading zeros and may add decimals, which must not make two patients of one."""
    if re.fullmatch(r"\d[.,]\d+e\+\d+", cell, re.IGNORECASE):
        raise ValueError(f"{column} is '{cell}': Excel has rounded a long number. Format the column as text")
    whole = re.fullmatch(r"0*(\d+)(?:[.,]0+)?", cell)
    return whole[1] if whole else unicodedata.normalize("NFC", cell).casefold()


def _case(row: Row, folder: Path, catalogue: Catalogue | None, split_of: Callable[[str], str]) -> Case:
    if not row["file"]:
        raise ValueError("the file cell is empty")
    if empty := [column for column in ("patient", "split") if row.get(column) == ""]:
        raise ValueError(f"the {empty[0]} cell is empty. Fill it, or remove the column")
    study = _key(row.get("study") or row["file"], "study")
    patient = _key(row["patient"], "patient") if "patient" in row else study
    split = _SPLITS.get(row["split"].casefold()) if "split" in row else split_of(patient)
    if split is None:
        raise ValueError(f"split is '{row['split']}', not train, val or test")
    projection = row.get("view", "").upper()
    view = View.FRONTAL if projection in ("", "FRONTAL") else Header(projection=projection).tagged_view
    if view is None:
        raise ValueError(f"view is '{row['view']}', not frontal, lateral, PA or AP")
    subgroups = {"projection": projection * (projection in ("PA", "AP")), "sex": row.get("sex", "").upper()}
    picture = Picture(folder / row["file"].replace("\\", "/"), view)
    known = {name: value for name, value in subgroups.items() if value}
    return Case(
        study,
        patient,
        split,
        [picture],
        *_labels(row, catalogue),
        report=" ".join(row.get("report", "").split()),
        subgroups=known,
        age=_age(row.get("age", "")),
    )


def _merge(case: Case, other: Case) -> None:
    if other.split != case.split:
        raise ValueError(f"study {case.id} is in both {case.split} and {other.split}")
    for kept, new in ((case.diagnoses, other.diagnoses), (case.signs, other.signs)):
        if clash := [name for name, value in new.items() if kept.get(name, value) != value]:
            raise ValueError(f"{clash[0]} differs from an earlier row of study {case.id}")
    case.diagnoses |= other.diagnoses
    case.signs |= other.signs
    case.subgroups |= other.subgroups
    case.age = other.age if case.age is None else case.age
    case.report = case.report or other.report
    case.pictures += [picture for picture in other.pictures if picture not in case.pictures]


def read_manifest(
    path: Path, catalogue: Catalogue | None, encoding: str = "utf-8", split_of: Callable[[str], str] = split_by_patient
) -> list[Case]:
    """`split_of` gives a patient's split where the table has no such column."""
    cases: dict[tuple[str, str], Case] = {}
    for line, row in _rows(path, encoding):
        if catalogue and not cases:
            _check_columns(path, row, catalogue)
        try:
            case = _case(row, path.parent, catalogue, split_of)
            if (kept := cases.setdefault((case.patient, case.id), case)) is not case:
                _merge(kept, case)
        except ValueError as error:
            raise HilumError(f"{path}, line {line}: {error}.") from error
    return list(cases.values())
