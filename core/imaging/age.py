"""The patient's age and birth date, told apart from what anonymisers write in their place."""

import re
from datetime import date

from pydicom import Dataset

from core.imaging.identity import has_real_id
from core.imaging.tags import day, text

_YEARS_PER_UNIT = {"D": 1 / 365.25, "W": 7 / 365.25, "M": 1 / 12, "Y": 1.0, "": 1.0}
_OLDEST = 120
_LAST_DUMMY_BIRTH = date(1901, 1, 1)
_LAST_DUMMY_STUDY = date(1970, 12, 31)


def birth_date(dataset: Dataset) -> date | None:
    born = day(dataset, "PatientBirthDate")
    if not born or born <= _LAST_DUMMY_BIRTH or (born == day(dataset, "StudyDate") and not _born_that_day(dataset)):
        return None
    return born


def age_years(dataset: Dataset) -> float | None:
    if 0 < (stated := _stated_age(dataset) or 0) <= _OLDEST:
        return stated
    born, seen = birth_date(dataset), day(dataset, "StudyDate")
    if not born or not seen or seen < born or seen <= _LAST_DUMMY_STUDY:
        return None
    years = (12 * (seen.year - born.year) + seen.month - born.month - (seen.day < born.day)) / 12
    return years if years <= _OLDEST else None


def age_notes(dataset: Dataset) -> tuple[str, ...]:
    """A zero that was set aside could have been a newborn's, so the reader is told."""
    born = day(dataset, "PatientBirthDate")
    says_zero = _stated_age(dataset) == 0 or (born and born == day(dataset, "StudyDate"))
    if says_zero and age_years(dataset) is None:
        return ("The header's age of zero was taken for a placeholder. Check that the patient is an adult.",)
    return ()


def parse_age(age: str) -> float | None:
    """Years, from DICOM's form, such as `018M`."""
    stated = re.fullmatch(r"(\d{1,3}) ?([DWMY]?)", age.upper())
    return int(stated[1]) * _YEARS_PER_UNIT[stated[2]] if stated else None


def _stated_age(dataset: Dataset) -> float | None:
    return parse_age(text(dataset, "PatientAge"))


def _born_that_day(dataset: Dataset) -> bool:
    """Equal dates are a newborn's if PatientAge says so too, and nothing shows that the file was anonymised."""
    anonymised = (
        text(dataset, "PatientIdentityRemoved").upper() == "YES"
        or bool(text(dataset, "DeidentificationMethod"))
        or not has_real_id(text(dataset, "PatientID"))
        or text(dataset, "PatientName").casefold().startswith("anon")
        or text(dataset, "StudyDate").endswith("0101")
    )
    return not anonymised and bool(re.fullmatch(r"0+ ?[DWM]", text(dataset, "PatientAge").upper()))
