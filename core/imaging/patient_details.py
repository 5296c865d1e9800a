"""The details under which a study is filed, and how another header's differ from them."""

import re
from contextlib import suppress
from dataclasses import replace
from datetime import date
from typing import Any

from core.imaging.identity import names_agree
from core.imaging.radiograph import Header

# The fields of a header, with what a reader calls each.
DETAILS = {
    "patient_name": "Name",
    "patient_id": "Patient ID",
    "patient_id_issuer": "Issuer of the ID",
    "birth_date": "Birth date",
    "sex": "Sex",
    "accession": "Accession number",
    "study_date": "Study date",
    "study_uid": "Study UID",
}
_OF_THE_PERSON = ("patient_name", "patient_id", "patient_id_issuer", "birth_date", "sex")
_UNDECLARED = ("iso8859_2", "iso8859_3", "iso8859_4", "iso8859_9", "iso8859_15", "cp1250")  # of Latin scripts


def _is_misread(own: str, theirs: str) -> bool:
    """Whether `theirs` is `own` in a character set that a reply did not declare, and that was taken for Latin-1."""
    for encoding in _UNDECLARED:
        with suppress(UnicodeError):
            if theirs.encode("latin-1").decode(encoding) == own:
                return True
    return False


def _name_differs(own: str, theirs: str) -> bool:
    """A name in another script may be a garbled one too, unless Hilum's own is plain ASCII."""
    if not re.search(r"[^\W_]", theirs) or _is_misread(own, theirs):
        return False
    return not names_agree(own, theirs, across_scripts=not own.isascii())


def differing_details(own: Header, theirs: Header) -> list[str]:
    """The fields of `DETAILS` in which `theirs` contradicts `own`.

    An empty value contradicts nothing, since archives leave out some details and add others. Only a study that has
    no patient id is filed elsewhere once it gets one.
    """
    found = []
    for field in DETAILS:
        mine, other = getattr(own, field), getattr(theirs, field)
        if not other or not (mine or field == "patient_id"):
            continue
        if field == "patient_name":
            differs = _name_differs(mine, other)
        elif field == "patient_id_issuer":
            differs = mine.casefold() != other.casefold()
        else:
            differs = mine != other
        if differs:
            found.append(field)
    return found


def _age(header: Header) -> float | None:
    if not (header.birth_date and header.study_date):
        return None
    born, seen = date.fromisoformat(header.birth_date), date.fromisoformat(header.study_date)
    months = 12 * (seen.year - born.year) + seen.month - born.month - (seen.day < born.day)
    return months / 12 if months >= 0 else None


def with_details(own: Header, theirs: Header) -> Header:
    """`own`, filed under the details of `theirs`. Under another patient id, nothing of the former person is kept."""
    changes: dict[str, Any] = {field: getattr(theirs, field) for field in DETAILS if getattr(theirs, field)}
    other_person = "patient_id" in differing_details(own, theirs)
    if other_person:
        changes |= {field: getattr(theirs, field) for field in _OF_THE_PERSON}
    elif own.patient_name and not _name_differs(own.patient_name, theirs.patient_name):
        changes.pop("patient_name", None)  # theirs may have lost its accents
    filed = replace(own, **changes)
    if filed.birth_date == own.birth_date and not other_person:
        return filed
    # PatientAge is often left as it was when a birth date is corrected.
    return replace(filed, age_years=_age(filed) if filed.birth_date else theirs.age_years)
