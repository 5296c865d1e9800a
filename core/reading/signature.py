"""What a signature records."""

from datetime import UTC, datetime, timedelta
from typing import Annotated, Literal

from pydantic import AwareDatetime, StringConstraints

from core.audit.details import Signature, SignedDiagnosis, SignedSign
from core.documents import Document
from core.errors import HilumError
from core.model.model import Model
from core.reading.findings import critical_findings, is_normal, sides
from core.reading.prediction import unedited_flags
from core.reading.state import Reading

_CLOCK_SLACK = timedelta(minutes=10)


class Told(Document):
    who: Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=200)]
    when: AwareDatetime


Telling = Told | Literal["nobody"] | None


class TellSomeone(HilumError):
    code = "tell_someone"


def _in_words(identifier: str) -> str:
    return identifier.replace("_", " ").capitalize()


def _time_of_telling(critical: list[str], told: Telling) -> str | None:
    if critical and told is None:
        raise TellSomeone(f"Critical finding: {'; '.join(critical)}. Say who was told and when, and sign again.")
    if not critical or not isinstance(told, Told):
        return None
    if told.when > datetime.now(UTC) + _CLOCK_SLACK:
        raise TellSomeone("The time at which they were told lies in the future.")
    return told.when.isoformat(timespec="minutes")


def _signed_diagnoses(model: Model, reading: Reading) -> list[SignedDiagnosis]:
    known, side = {each.id: each for each in model.catalogue.diagnoses}, sides(model.catalogue, reading)
    skills = model.description.validation.diagnoses if reading.model_concepts else {}
    return [
        SignedDiagnosis(
            id=name,
            name=known[name].name if name in known else _in_words(name),
            code=known[name].code if name in known else None,
            finding=reading.findings.get(name),
            side=side.get(name, ""),
            model=reading.model_diagnoses.get(name),
            current=reading.diagnoses.get(name),
            threshold=skills[name].threshold if name in skills and skills[name].assessed else None,
        )
        for name in dict.fromkeys([*known, *reading.findings])
    ]


def _signed_signs(model: Model, reading: Reading) -> list[SignedSign]:
    known = {each.id: each for each in model.catalogue.concepts}
    return [
        SignedSign(
            id=name,
            name=known[name].name if name in known else _in_words(name),
            code=known[name].code if name in known else None,
            **reading.edits[name].model_dump(),
        )
        for name in dict.fromkeys([*known, *reading.edits])
        if name in reading.edits
    ]


def describe_reading(model: Model, reading: Reading, shown: list[str], told: Telling) -> Signature:
    """What the reader said under an earlier model is included, also where this one has no such sign or diagnosis."""
    critical = critical_findings(model.catalogue, reading)
    return Signature(
        images=[film.sha256 for film in reading.films if not film.refusal],
        shown=shown,
        model_name=model.description.name,
        not_looked_for=list(model.catalogue.not_looked_for),
        model_flags=unedited_flags(model, reading),
        inferred=reading.inferred,
        diagnoses=_signed_diagnoses(model, reading),
        signs=_signed_signs(model, reading),
        normal=is_normal(model.catalogue, reading),
        critical=critical,
        told_at=_time_of_telling(critical, told),
        measurements=[each for each in reading.measurements.values() if each.in_report and each.film in shown],
        overruled_refusals=reading.overruled_refusals,
        compared=reading.compared,
        first_read=reading.first_read,
        blind=bool(reading.blind),
    )
