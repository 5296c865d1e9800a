"""Whether a study that the PACS has listed fits the query. Some archives ignore the filters that they do not know."""

import re
from collections.abc import Mapping
from fnmatch import fnmatchcase

from core.imaging.identity import plain_spellings
from core.imaging.radiograph import Header


def fits_pattern(value: str, pattern: str) -> bool:
    """With DICOM's two wildcards. A name may be given in several scripts, divided by equals signs."""
    pattern = pattern.casefold().replace("[", "[[]")
    return any(fnmatchcase(each.casefold(), pattern) for each in (value, *value.split("=")))


def _fits_name(name: str, asked: str) -> bool:
    """Loosely, since archives differ in how they match names, and may answer in a character set that loses letters."""
    if re.search(r"[?\ufffd]", name) or not any(map(str.isalpha, name)):
        return True
    spelled = " ".join(plain_spellings(name))
    return all(any(form in spelled for form in plain_spellings(word)) for word in re.findall(r"[^\s^*?]+", asked))


def _fits_dates(study_date: str, asked: str) -> bool:
    first, dash, last = asked.partition("-")
    return bool(study_date) and first <= study_date.replace("-", "") <= ((last or "99999999") if dash else first)


def fits_query(header: Header, filters: Mapping[str, str]) -> bool:
    exact = {"PatientID": header.patient_id, "AccessionNumber": header.accession, "StudyInstanceUID": header.study_uid}
    if not all(fits_pattern(value, filters[key]) for key, value in exact.items() if key in filters):
        return False
    if "StudyDate" in filters and not _fits_dates(header.study_date, filters["StudyDate"]):
        return False
    return _fits_name(header.patient_name, filters.get("PatientName", ""))
