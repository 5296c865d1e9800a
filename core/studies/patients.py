"""Which studies are one patient's."""

import sqlalchemy as sa

from core.audit.log import AuditLog
from core.imaging.identity import has_real_id, identity_conflict
from core.imaging.radiograph import Header
from core.store.schema import patients, studies


def readable_name(header: Header) -> str:
    return " ".join(header.patient_name.replace("^", " ").split())


def _identity(header: Header) -> tuple[str, ...]:
    """The issuer's place is empty, since an archive may add one to some films only. Two issuers still conflict."""
    return header.patient_id, "", readable_name(header).casefold(), header.birth_date


def same_patient(first: Header, second: Header) -> bool:
    """Whether it is safe to show one as the other's prior. An id alone is not enough: anonymisers count from 1."""
    vouched = has_real_id(first.patient_id) and bool(has_real_id(readable_name(first)) or first.birth_date)
    return vouched and _identity(first) == _identity(second) and not identity_conflict([first, second])


def enrol_patient(connection: sa.Connection, log: AuditLog, header: Header, study_id: str) -> str:
    """Studies share a patient only if id, name and birth date all agree, and the id is a real one."""
    patient = log.pseudonym("P", *(_identity(header) if has_real_id(header.patient_id) else [study_id]))
    row = {
        "name": header.patient_name,
        "identifier": header.patient_id,
        "issuer": header.patient_id_issuer,
        "birth_date": header.birth_date,
    }
    if not connection.execute(patients.update().where(patients.c.id == patient), row).rowcount:
        connection.execute(patients.insert(), row | {"id": patient})
    return patient


def forget_patient(connection: sa.Connection, patient: str) -> None:
    """Unless a study is still theirs."""
    connection.execute(
        patients.delete().where(patients.c.id == patient, ~sa.exists().where(studies.c.patient == patient))
    )


def identifier_traces(header: Header) -> dict[str, str]:
    """The private text by which an auditor finds a study's events. No value that holds the name is among it."""
    found = {"patient_id": header.patient_id, "accession": header.accession, "study_uid": header.study_uid}
    parts = [part for part in header.patient_name.casefold().replace("^", " ").split() if len(part) > 2]
    return {
        key: value
        for key, value in found.items()
        if value
        and value != header.patient_name
        and not any(part.isalpha() and part in value.casefold() for part in parts)
    }
