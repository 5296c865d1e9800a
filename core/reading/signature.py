"""What a signature and an addendum record."""

from collections.abc import Iterator, Sequence
from datetime import UTC, datetime, timedelta
from typing import Annotated, Literal

from pydantic import AwareDatetime, StringConstraints

from core.audit.details import Addendum, Conclusion, Signature, SignedDiagnosis, SignedFinding, SignedSign
from core.documents import Document
from core.errors import HilumError
from core.findings import Finding, State, joint_side
from core.language.drafting import label
from core.language.report_wording import report_wording
from core.language.vocabulary import Vocabulary
from core.model.model import Model
from core.reading.amendment import Amendment
from core.reading.corrections import model_corrections
from core.reading.measurements import reported_measurements
from core.reading.review import DECLARED, Review
from core.reading.state import Reading

_CLOCK_SLACK = timedelta(minutes=10)


class Told(Document):
    who: Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=200)]
    when: AwareDatetime


# "not_critical" answers only for what a sentence that was not understood may say.
Telling = Told | Literal["nobody", "not_critical"] | None


class TellSomeone(HilumError):
    code = "tell_someone"


def _telling(checked: Review | Amendment, told: Telling) -> tuple[list[str], str | None]:
    """The critical findings, and the time at which someone was told of them."""
    critical = checked.critical + ([] if told == "not_critical" else checked.maybe_critical)
    if critical and told in (None, "not_critical"):
        raise TellSomeone(f"Critical finding: {'; '.join(critical)}. Say who was told and when, and sign again.")
    if not critical or not isinstance(told, Told):
        return critical, None
    if told.when > datetime.now(UTC) + _CLOCK_SLACK:
        raise TellSomeone("The time at which they were told lies in the future.")
    return critical, told.when.isoformat(timespec="minutes")


def _signed_findings(vocabulary: Vocabulary, findings: Sequence[Finding]) -> Iterator[SignedFinding]:
    """What is there comes first. An implied sign is added where it has a code of its own to give."""
    for finding in sorted(findings, key=lambda each: not each.seen):
        for each in vocabulary.implied(finding):
            diagnosis = vocabulary.diagnoses.get(vocabulary.restates.get(each.id, ""))
            known, place = diagnosis or vocabulary.sign(each.id), report_wording().places.get(each.place)
            if each.id == finding.id or diagnosis or known.code:
                fields = {
                    "diagnosis": diagnosis and diagnosis.id,
                    "code": known.code,
                    "place_code": place and place.code,
                    "implied": each.id != finding.id,
                    "grade": each.likelihood,
                }
                yield SignedFinding.model_validate(
                    {"finding": each.model_dump(exclude_defaults=True), "name": known.name}
                    | {name: value for name, value in fields.items() if value}
                )


def _conclusion(model: Model, reading: Reading, coded: list[Finding], normal: bool, critical: list[str]) -> Conclusion:
    vocabulary = Vocabulary.of(model)
    if normal and reading.is_chest:
        coded = vocabulary.findings([*coded, *(Finding(id=sign, state=State.ABSENT) for sign in vocabulary.restates)])
    ranked = sorted((each for each in coded if each.seen), key=lambda each: -vocabulary.urgency(each))
    found = [label(vocabulary, each) for each in ranked]
    uncoded = [name for name in critical if name not in (*found, *(vocabulary.name(each.id) for each in ranked))]
    # "Possible" gives no number to train on or to count, unless the reader graded it.
    vague = {each.id for each in vocabulary.with_implied(coded) if each.state is State.POSSIBLE and not each.likelihood}
    signs = [
        SignedSign(id=name, name=sign.name, code=sign.code, setting=edit.setting, value=edit.value, side=edit.side)
        for name, edit in model_corrections(model, coded).items()
        if (sign := vocabulary.sign(name)) and (name not in vague or edit.value == 1)
    ]
    return Conclusion(
        findings=list(_signed_findings(vocabulary, coded)),
        answers=vocabulary.answers(coded),
        signs=signs,
        found=["Normal"] if normal else [*(name if name == DECLARED else f"{name}?" for name in uncoded), *found],
        normal=normal,
    )


def _signed_diagnoses(model: Model, reading: Reading, conclusion: Conclusion) -> Iterator[SignedDiagnosis]:
    skills = model.description.validation.diagnoses if reading.model_concepts else {}
    for each in model.catalogue.diagnoses:
        own = [row.finding for row in conclusion.findings if row.diagnosis == each.id and row.finding.seen]
        yield SignedDiagnosis(
            id=each.id,
            name=each.name,
            code=each.code,
            finding=conclusion.answers.get(each.id),
            side=joint_side(finding.side for finding in own),
            model=reading.model_diagnoses.get(each.id),
            current=reading.diagnoses.get(each.id),
            threshold=skills[each.id].threshold if each.id in skills and skills[each.id].assessed else None,
        )


def describe_signature(model: Model, review: Review, told: Telling, unread_adds_nothing: bool) -> Signature:
    """What the reader said under an earlier model is included, also where this one has no such sign."""
    report, reading = review.report, review.report.reading
    critical, told_at = _telling(review, told)
    normal = review.is_normal(unread_adds_nothing)
    conclusion = _conclusion(model, reading, review.coded(unread_adds_nothing), normal, critical)
    return Signature(
        **dict(conclusion),
        images=[film.sha256 for film in reading.films if not film.refusal],
        shown=report.study.hashes,
        model_name=model.description.name,
        not_looked_for=list(model.catalogue.not_looked_for),
        model_flags=dict(review.flags),
        inferred=reading.inferred,
        diagnoses=list(_signed_diagnoses(model, reading, conclusion)),
        critical=critical,
        told_at=told_at,
        measurements=reported_measurements(report.study, reading, report.work),
        overruled_refusals=reading.overruled_refusals,
        compared=reading.compared,
        first_read=reading.first_read,
        blind=bool(reading.blind),
    )


def describe_addendum(
    model: Model, reading: Reading, amendment: Amendment, told: Telling, unread_adds_nothing: bool
) -> Addendum:
    critical, told_at = _telling(amendment, told)
    if not (critical or amendment.changes_anything(unread_adds_nothing)):
        return Addendum()
    coded, normal = amendment.coded(unread_adds_nothing), amendment.is_normal(unread_adds_nothing)
    return Addendum(amended=_conclusion(model, reading, coded, normal, critical), critical=critical, told_at=told_at)
