"""Hold each signature against the unedited model. `accept` and `overrule` are never read: older ones are wrong."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from itertools import islice
from typing import NamedTuple

from core.audit.details import Action, Detail, FirstRead, Prediction, Signature, SignedSign, Values
from core.audit.events import Event, Filter, parse
from core.audit.log import AuditLog
from core.monitoring.tally import ALL, BLIND_OUTCOMES, MILLION, SIGNED_OUTCOMES, Count, Tally, band_of
from core.notices import WORTH_SHOWING

# Release 0.1.0 never flagged a diagnosis that it had not assessed. A signature names no release, but names its model.
_MODEL_OF_FIRST_RELEASE = "29071816a0d38ec0362aff8591859630e42d65fa408188690fc48a6985149375"
_BEFORE_SIGNING = (Action.FIRST_READ, Action.PREDICT, Action.CORRECT_VIEW, Action.OVERRULE_REFUSAL, Action.LEAVE_OUT)
_CONTRADICTS = 0.5
_BATCH = 200


class Signed(NamedTuple):
    event: Event[Detail]
    signature: Signature
    tally: Tally


def flags_shown(signature: Signature) -> set[str]:
    """Signatures of 0.1.0 and 0.2.0 hold no flags, but all that they were made from."""
    if signature.model_flags is not None:
        return set(signature.model_flags)
    unassessed = float("inf") if signature.model == _MODEL_OF_FIRST_RELEASE else WORTH_SHOWING
    return {
        row.id
        for row in signature.diagnoses
        if row.model is not None and row.model >= (unassessed if row.threshold is None else row.threshold)
    }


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
        flagged = row.id in flags
        if row.model is None:
            add(Count.NO_RESULT, row.id)
            continue
        if signature.overruled_refusals:
            tally.add(Count.OVERRULED_REFUSALS, row.id)
        if row.finding is None:
            add(Count.UNDECIDED, row.id)
            add(Count.UNDECIDED_FLAGGED, row.id, amount=flagged)
        else:
            add(_outcome(SIGNED_OUTCOMES, row.finding, flagged), row.id)
            add(Count.DECIDED, row.id, band := band_of(row.model))
            add(Count.FOUND, row.id, band, row.finding)
            add(Count.EXPECTED, row.id, band, round(MILLION * row.model))
        if blind_findings is not None:
            add(_outcome(BLIND_OUTCOMES, row.id in blind_findings, flagged), row.id)
            if row.finding not in (None, row.id in blind_findings):
                add(Count.CHANGED_TO_MODEL if row.finding == flagged else Count.CHANGED_FROM_MODEL, row.id)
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


def count_signatures(log: AuditLog, events: Sequence[Event[Detail]]) -> list[Signed]:
    """Events that are not signatures are passed over."""
    signatures = [(event, event.detail) for event in events if isinstance(event.detail, Signature)]
    history = defaultdict(list)
    for event in log.events_of({event.study for event, _ in signatures}, _BEFORE_SIGNING):
        history[event.study].append(event)
    return [
        Signed(event, signature, _count_with_history(event, signature, history[event.study]))
        for event, signature in signatures
    ]


def signed_readings(log: AuditLog, where: Filter) -> Iterator[Signed]:
    events = map(parse, log.records(where.model_copy(update={"action": Action.SIGN})))
    while batch := list(islice(events, _BATCH)):
        yield from count_signatures(log, batch)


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
