"""Whether headers can all be of one person."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from datetime import date
from itertools import combinations

from core.imaging.radiograph import Header

_PLACEHOLDER_ID = re.compile(r"anon(ym[a-z]*)?|unknown|none|null|na|noid|removed|deidentified|patient(id)?|0*|x+")
_DAYS_A_YEAR = 365.25
# Letters that have no accent to strip, and the German and Nordic custom for those that have.
_BARE = str.maketrans({"ø": "o", "ł": "l", "đ": "d", "ð": "d", "ı": "i", "æ": "ae", "œ": "oe", "þ": "th"})  # noqa: RUF001
_SPELLED_OUT = str.maketrans({"ä": "ae", "ö": "oe", "ü": "ue", "ø": "oe", "å": "aa"})


def identity_conflict(headers: Iterable[Header]) -> str:
    """The keyword of a tag by which these are not all one person's, or "" if nothing says so.

    Headers with the same StudyInstanceUID must also agree on the examination, because that is all that tells
    anonymised patients apart. No value is given, since the answer ends up in messages and logs.
    """
    return next(_conflicts(list(headers)), "")


def has_real_id(patient_id: str) -> bool:
    """False for an empty id, and for what anonymisers give every patient."""
    return not _PLACEHOLDER_ID.fullmatch(re.sub(r"[\W_]", "", patient_id.casefold()))


def names_agree(first: str, second: str, across_scripts: bool) -> bool:
    """Whether they differ in no more than case and character set. `across_scripts` says it where they share none."""
    return _same_name(_name_by_script(first), _name_by_script(second), across_scripts)


def plain_spellings(text: str) -> list[str]:
    """How someone without the accents on their keyboard would type it, in lower case."""
    lower = unicodedata.normalize("NFC", text).casefold()
    return list(dict.fromkeys([lower, _unaccented(lower), _unaccented(lower.translate(_SPELLED_OUT))]))


def _conflicts(headers: Sequence[Header]) -> Iterator[str]:
    identified = all(has_real_id(header.patient_id) for header in headers)
    if _several(header.patient_id for header in headers):
        yield "PatientID"
    if _several(header.patient_id_issuer.casefold() for header in headers):
        yield "IssuerOfPatientID"
    names = filter(None, map(_name_by_script, {header.patient_name for header in headers}))
    if not all(_same_name(first, second, identified) for first, second in combinations(names, 2)):
        yield "PatientName"
    if _several(header.birth_date for header in headers):
        yield "PatientBirthDate"
    if {"M", "F"} <= {header.sex for header in headers}:
        yield "PatientSex"
    # Ages are in whole years, and some devices round them up.
    if _spread(_birth_year(header) for header in headers) >= 2:
        yield "PatientAge"
    studies = defaultdict(list)
    for header in headers:
        studies[header.study_uid].append(header)
    for films in studies.values():
        if _spread(film.age_years for film in films) >= 1:
            yield "PatientAge"
        # An examination may run past midnight.
        if _spread(map(_study_day, films)) > 1:
            yield "StudyDate"
        # One patient's study may serve two orders.
        if not identified and _several(film.accession for film in films):
            yield "AccessionNumber"


def _several(values: Iterable[str]) -> bool:
    return len(set(values) - {""}) > 1


def _spread(values: Iterable[float | None]) -> float:
    known = [value for value in values if value is not None]
    return max(known, default=0) - min(known, default=0)


def _study_day(header: Header) -> int | None:
    return date.fromisoformat(header.study_date).toordinal() if header.study_date else None


def _birth_year(header: Header) -> float | None:
    day = _study_day(header)
    return None if day is None or header.age_years is None else day / _DAYS_A_YEAR - header.age_years


def _name_by_script(name: str) -> dict[str, str]:
    """A name may be written up to three times, as in Yamada^Tarou=山田^太郎 (PS3.5 6.2.1)."""
    forms: dict[str, str] = {}
    for group in unicodedata.normalize("NFKC", name).lower().split("="):
        words = " ".join(re.sub(r"[?\ufffd]+", "?", group).replace("^", " ").replace(",", " ").split())
        if words.strip("? "):
            letter = next(filter(str.isalpha, words), "a")
            forms.setdefault(unicodedata.name(letter, "other").split()[0], words)
    return forms


def _same_name(first: dict[str, str], second: dict[str, str], identified: bool) -> bool:
    scripts = first.keys() & second.keys()
    if not scripts:
        return identified  # two scripts cannot be compared, so the id has to vouch for them
    return all(first[each] in _spellings(second[each]) or second[each] in _spellings(first[each]) for each in scripts)


def _spellings(name: str) -> set[str]:
    """The name, and what a device with a smaller character set makes of it."""
    beyond = (r"[^\x00-\x7f]+", r"[^\x00-\xff]+")  # ASCII, and Latin-1
    lost = {re.sub(letters, stand_in, name) for letters in beyond for stand_in in ("?", "")}
    return {name, *lost, *plain_spellings(name)}


def _unaccented(name: str) -> str:
    return re.sub(r"[\u0300-\u036f]", "", unicodedata.normalize("NFD", name.casefold())).translate(_BARE)
