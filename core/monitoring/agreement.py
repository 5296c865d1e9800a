"""Hold each signature against the unedited model. `accept` and `overrule` are never read: older ones are wrong."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from itertools import islice
from typing import NamedTuple

from core.audit.details import (
    Action,
    Addendum,
    Conclusion,
    Detail,
    FirstRead,
    Prediction,
    Signature,
    SignedSign,
    Values,
)
from core.audit.details.old import flags_shown
from core.audit.events import Event, Filter, parse
from core.audit.log import AuditLog
from core.monitoring.tally import ALL, BLIND_OUTCOMES, MILLION, SIGNED_OUTCOMES, Count, Tally, band_of

_BEFORE_SIGNING = (Action.FIRST_READ, Action.PREDICT, Action.CORRECT_VIEW, Action.OVERRULE_REFUSAL, Action.LEAVE_OUT)
_CONTRADICTS = 0.5
_BATCH = 200


class Signed(NamedTuple):
    event: Event[Detail]
    signature: Signature
    tally: Tally


def _outcome(outcomes: Sequence[Count], found: bool, flagged: bool) -> Count:
    agreed_present, agreed_absent, false_flag, missed = outcomes
    return (agreed_present if flagged else missed) if found else (false_flag if flagged else agreed_absent)


def _sign_outcome(sign: SignedSign, model_value: float) -> Count:
    if sign.setting == "cannot_assess":
        return Count.CANNOT_ASSESS
    if abs(sign.value - model_value) < _CONTRADICTS:
        return Count.CONFIRMED
    return Count.ADDED if sign.value > model_value else Count.REMOVED


def count_signature(signature: Signature, model_signs: Values, blind_findings: Sequence[str] | None) -> Tally:
    tally, flags = Tally(), flags_shown(signature)

    def add(count: Count, diagnosis: str, band: int | str = "", amount: int = 1) -> None:
        for subject in (diagnosis, ALL):
            tally.add(count, subject, band, amount)

    for row in signature.diagnoses:
        flagged, answer = row.id in flags, signature.answers.get(row.id)
        if row.model is None:
            add(Count.NO_RESULT, row.id)
            continue
        if signature.overruled_refusals:
            tally.add(Count.OVERRULED_REFUSALS, row.id)
        if answer is None:
            add(Count.UNDECIDED, row.id)
            add(Count.UNDECIDED_FLAGGED, row.id, amount=flagged)
        else:
            add(_outcome(SIGNED_OUTCOMES, answer, flagged), row.id)
            add(Count.DECIDED, row.id, band := band_of(row.model))
            add(Count.FOUND, row.id, band, answer)
            add(Count.EXPECTED, row.id, band, round(MILLION * row.model))
        if blind_findings is not None:
            add(_outcome(BLIND_OUTCOMES, row.id in blind_findings, flagged), row.id)
            if answer not in (None, row.id in blind_findings):
                add(Count.CHANGED_TO_MODEL if answer == flagged else Count.CHANGED_FROM_MODEL, row.id)
    for sign in signature.signs:
        if sign.id in model_signs and signature.has_result:
            tally.add(_sign_outcome(sign, model_signs[sign.id]), sign.id)
    for count, holds in {
        Count.SIGNED: True,
        Count.WITH_RESULT: signature.has_result,
        Count.OVERRULED_REFUSALS: signature.has_result and signature.overruled_refusals,
        Count.COMPARED: tally.total(SIGNED_OUTCOMES),
        Count.DISAGREED: tally.total([Count.FALSE_FLAG, Count.MISSED]),
        Count.BLIND: tally.total(BLIND_OUTCOMES),
    }.items():
        tally.add(count, amount=bool(holds))
    return tally


def _count_with_history(signing: Event[Detail], signature: Signature, of_study: Sequence[Event[Detail]]) -> Tally:
    model_signs: Values = {}
    seen: set[str] = set()
    blind_findings = None
    for event in of_study:
        if event.reader != signing.reader or event.seq > signing.seq:
            continue
        own = event.reading == signing.reading
        match event.detail:
            case Prediction(concepts=concepts, images=images):
                seen.update(images)
                model_signs = concepts if own else model_signs
            # In 0.2.0 a new model began a new reading, which took a "first read" of films that had been shown.
            case FirstRead(blind=blind, images=images, findings=findings) if own:
                blind_findings = findings if blind is not False and seen.isdisjoint(images) else None
    return count_signature(signature, model_signs, blind_findings)


def _amendment(addendum: Event[Detail], amended: Conclusion, of_study: Sequence[Event[Detail]]) -> Signed:
    """The difference that it makes, under the signature's own event, so that it corrects that month's counts."""
    own = [event for event in of_study if event.reading == addendum.reading and event.seq < addendum.seq]
    signing, before = next((event, event.detail) for event in own if isinstance(event.detail, Signature))
    for event in own:
        if isinstance(event.detail, Addendum) and event.detail.amended:
            before = before.amended(event.detail.amended)
    tally = _count_with_history(signing, after := before.amended(amended), of_study)
    tally.counts.subtract(_count_with_history(signing, before, of_study).counts)
    return Signed(signing, after, tally)


def count_signatures(log: AuditLog, events: Sequence[Event[Detail]]) -> list[Signed]:
    """One for each signature, and for each addendum that amends the findings. Other events are passed over."""
    signatures = [(event, event.detail) for event in events if isinstance(event.detail, Signature)]
    amendments = [(e, e.detail.amended) for e in events if isinstance(e.detail, Addendum) and e.detail.amended]
    amended = {event.study for event, _ in amendments}
    history = defaultdict(list)
    for studies, actions in (
        ({event.study for event, _ in signatures} - amended, _BEFORE_SIGNING),
        (amended, (*_BEFORE_SIGNING, Action.SIGN, Action.ADDENDUM)),
    ):
        for event in log.events_of(studies, actions) if studies else ():
            history[event.study].append(event)
    counted = [
        Signed(event, each, _count_with_history(event, each, history[event.study])) for event, each in signatures
    ]
    return counted + [_amendment(event, each, history[event.study]) for event, each in amendments]


def signed_readings(log: AuditLog, where: Filter) -> Iterator[Signed]:
    """The signatures that the filter picks, each with the addenda that have amended it since."""
    events = map(parse, log.records(where.model_copy(update={"action": Action.SIGN})))
    while batch := list(islice(events, _BATCH)):
        readings = {event.reading for event in batch}
        addenda = log.events_of({event.study for event in batch}, [Action.ADDENDUM])
        yield from count_signatures(log, [*batch, *(event for event in addenda if event.reading in readings)])


class Cell(NamedTuple):
    month: str
    model: str
    reader: str


def agreement_by_cell(log: AuditLog, where: Filter) -> Mapping[Cell, Tally]:
    """From the events alone, so that it needs no stored count and writes nothing."""
    cells: dict[Cell, Tally] = defaultdict(Tally)
    for event, signature, tally in signed_readings(log, where):
        cells[Cell(event.time[:7], signature.model, event.reader)].counts.update(tally.counts)
    return dict(sorted(cells.items()))
