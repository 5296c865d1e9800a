"""A long log of a site that does not exist, written in bulk. No model runs: the scores are drawn at random."""

import hashlib
from datetime import UTC, datetime, timedelta
from functools import cache

import numpy as np

from core.audit.details import Change, Correction, FirstRead, Opening, Prediction, Signature
from core.audit.events import canonical, event_hash
from core.catalogue import Catalogue
from core.folders import ASSETS
from core.store.schema import events, films, patients, studies

MODEL = hashlib.sha256(b"synthetic").hexdigest()
SCANNERS = [
    {"manufacturer": "Acme", "scanner_model": "Upright 2", "station": "ROOM1"},
    {"manufacturer": "Acme", "scanner_model": "Upright 2", "station": "ROOM2"},
    {"manufacturer": "Borealis", "scanner_model": "Mobile", "station": "WARD"},
]
EVENTS_PER_READING = 20
_FLAG_FROM = 0.2


def _steps(random, catalogue, shift):
    scores = (1 / (1 + np.exp(-random.normal(shift - 3, 1.3, len(catalogue.diagnoses))))).round(6).tolist()
    scores = dict(zip(catalogue.diagnosis_ids, scores, strict=True))
    flags = {name: "possible" for name, score in scores.items() if score >= _FLAG_FROM}
    found = {name: bool(random.random() < score) for name, score in scores.items()}
    signs = dict(zip(catalogue.concept_ids, random.beta(1, 3, len(catalogue.concepts)).round(6).tolist(), strict=True))
    sign, value = catalogue.concepts[int(random.exponential(6)) % len(signs)], float(random.random() < 0.7)
    setting = "present" if value else "absent"
    numbers = {"model": MODEL, "diagnoses_before": {}, "diagnoses_after": scores}
    rows = [
        {"id": name, "name": name, "finding": found[name], "model": score, "current": score, "threshold": _FLAG_FROM}
        for name, score in scores.items()
    ]
    ticked = [name for name in found if found[name] and random.random() < 0.8]
    edit = Correction(
        changes={sign.id: Change(setting=setting, side="", before=signs[sign.id], after=value)}, **numbers
    )
    signed = [{"id": sign.id, "name": sign.name, "setting": setting, "value": value}]
    steps = [
        ("first_read", FirstRead(findings=ticked, blind=True)) if random.random() < 0.3 else ("open", Opening()),
        ("predict", Prediction(films=[], concepts=signs, model_diagnoses=scores, model_flags=flags, **numbers)),
        ("edit", edit),
        (
            "sign",
            Signature(model=MODEL, model_name="", not_looked_for=[], diagnoses=rows, signs=signed, model_flags=flags),
        ),
    ]
    steps = [(action, detail.model_dump(mode="json", exclude_unset=True)) for action, detail in steps]
    return [*steps[:-1], *[("open", {})] * (EVENTS_PER_READING - len(steps)), steps[-1]]


def _blank(table):
    """A row whose columns say nothing, whichever a release has."""
    return {
        column.name: column.type.impl_instance.python_type()
        if hasattr(column.type, "impl")
        else column.type.python_type()
        for column in table.columns
    }


def fill_site(log, readings, days=360, readers=7, scanners=SCANNERS, shift=lambda share, scanner: 0):
    """The readings are spread over the days up to now. `shift` moves a study's logits, given how far along it is."""
    catalogue, random = Catalogue.read(ASSETS / "catalogue.yaml"), np.random.default_rng(0)
    head, start = log.checkpoint(), datetime.now(UTC) - timedelta(days=days)
    story = cache(lambda _, moved: _steps(random, catalogue, moved))  # drawing each anew would take minutes
    seq, previous = head.count, head.head
    with log.database.writing() as connection:
        connection.execute(patients.insert(), _blank(patients) | {"id": "P-synthetic"})
    for first in range(0, readings, 500):
        rows = {studies: [], films: [], events: []}
        for number in range(first, min(first + 500, readings)):
            study, scanner = f"S-{number:016x}", int(random.integers(len(scanners)))
            time = (start + timedelta(days=days * number / readings)).strftime("%Y-%m-%dT%H:%M:%S.%fZ")
            own = {"id": study, "number": -1 - number, "patient": "P-synthetic", "added": time, "removed": True}
            rows[studies].append(_blank(studies) | own | {"triage": {}})
            rows[films].append(_blank(films) | {"study": study, "header": scanners[scanner], "notes": []})
            ids = {
                "time": time,
                "study": study,
                "reading": f"R-{number:016x}",
                "reader": f"reader{number % readers + 1}",
            }
            for action, detail in story(number % 1000, shift(number / readings, scanner)):
                row = {
                    "seq": (seq := seq + 1),
                    "action": action,
                    "overruled": "",
                    "private": "",
                    "previous": previous,
                    **ids,
                }
                previous = event_hash(row | detail)
                rows[events].append(row | {"detail": canonical(detail), "hash": previous})
        with log.database.writing() as connection:
            for table, batch in rows.items():
                connection.execute(table.insert(), batch)
