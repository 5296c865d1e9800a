"""Have the model read each study before a reader does, and store the result for the worklist."""

import time
from collections.abc import Iterator
from typing import NamedTuple

import sqlalchemy as sa
from pydantic import BaseModel

from core.errors import Gone, HilumError
from core.failures import log_failure
from core.inference.outcome import Outcome, infer
from core.inference.study_signs import StudySigns
from core.inference.triage import NamedFlag, Tier, triage
from core.model.model import Model
from core.store.schema import CLINICAL, studies
from core.studies.analyses import stored_signs
from core.studies.archive import Archive
from core.studies.passed_over import missing_films
from core.studies.study import StoredStudy
from core.studies.triage_results import note_triage

RETRY_SECONDS = 5
UNTRIAGED = (studies.c.triage_model == "") & (studies.c.removed == sa.false()) & CLINICAL
_UNREAD_URGENCY = 0.5  # in the middle of its tier


class TriageResult(BaseModel):
    urgency: float | None = None  # None for a study that the model refused
    tier: Tier = Tier.URGENT
    flagged: list[NamedFlag] = []
    abnormal: float | None = None
    flags: dict[str, str] = {}
    refusals: dict[str, str] = {}  # by film hash


class TriageFailure(NamedTuple):
    cause: str
    retry_at: float


def _may_be_chest(study: StoredStudy, found: StudySigns) -> bool:
    """A chest can be refused for being very sick. So a radiograph has the benefit of the doubt, unlike a JPEG."""
    return any(
        use.chest or (use.chest is None and bool(film.header.modality))
        for film, use in zip(study.held, found.films, strict=True)
    )


def _result(model: Model, found: StudySigns, outcome: Outcome, refusals: dict[str, str]) -> TriageResult:
    """A study ranks as high as any one of its frontals, and lists the flags of each."""
    ranks = [triage(model, each) for each in (outcome, *found.by_frontal.values())]
    ranks.sort(key=lambda ranked: (list(Tier).index(ranked.tier), -ranked.urgency))
    flagged: dict[str, NamedFlag] = {}
    for ranked in ranks:
        flagged |= {flag.name: flag for flag in ranked.flags if flag.name not in flagged}
    return TriageResult(
        urgency=ranks[0].urgency,
        tier=ranks[0].tier,
        flagged=list(flagged.values()),
        abnormal=outcome.abnormal,
        flags={**outcome.flags},
        refusals=refusals,
    )


def assess(archive: Archive, model: Model, study: StoredStudy) -> TriageResult:
    """Only the model's own result is stored. An error may pass, so it leaves the study waiting."""
    found = stored_signs(archive, model, study)
    refusals = {film.key: film.refusal for film in found.films if film.is_lost or not found.signs}
    may_be_chest = _may_be_chest(study, found)
    result = TriageResult(refusals=refusals, tier=Tier.URGENT if may_be_chest else Tier.ROUTINE)
    scores: dict[str, float] = {}
    if found.signs:
        outcome = infer(model, found.signs, {})
        with archive.database.reading() as connection:
            doubtful = found.is_doubtful or bool(missing_films(connection, study.source))
        result, scores = _result(model, found, outcome, refusals), outcome.diagnoses
        if doubtful and result.tier is Tier.LIKELY_NORMAL:
            result.tier = Tier.ROUTINE
    urgency = _UNREAD_URGENCY * may_be_chest if result.urgency is None else result.urgency
    rank = list(Tier).index(result.tier) - urgency / 2
    with archive.database.writing() as connection:
        stored = connection.execute(
            studies.update().where(studies.c.id == study.id, studies.c.version == study.version),
            {"triage": result.model_dump(mode="json"), "triage_model": model.hash, "tier": result.tier, "rank": rank},
        )
        if stored.rowcount:
            note_triage(connection, study.id, model.hash, scores, result.flags)
    return result


class TriageQueue:
    """The studies that await triage, from whichever server loaded them. It is harmless if two do the same."""

    def __init__(self, archive: Archive, model: Model) -> None:
        self.archive, self.model = archive, model
        self.failures: dict[str, TriageFailure] = {}
        self._of_other_models: dict[str, Iterator[str]] = {}

    def _next_of_another_model(self) -> str | None:
        """Listed once for each model, so that servers with different ones do not undo each other's work for ever."""
        model = self.model.hash
        if model not in self._of_other_models:
            other = studies.c.triage_model.not_in(["", model])
            query = sa.select(studies.c.id).where(other, ~studies.c.removed, ~studies.c.settled, ~studies.c.prior_only)
            rows = self.archive.database.fetch(query.order_by(studies.c.number.desc()))
            self._of_other_models = {model: iter([row.id for row in rows])}
        return next(self._of_other_models[model], None)

    def _next(self) -> str | None:
        now = time.monotonic()
        resting = {study for study, failure in self.failures.items() if failure.retry_at > now}
        waiting = sa.select(studies.c.id).where(UNTRIAGED)
        rows = self.archive.database.fetch(waiting.order_by(studies.c.number).limit(len(resting) + 1))
        fresh = [row.id for row in rows if row.id not in resting]
        due = [study for study in self.failures if study not in resting]
        return next(iter(fresh + due), None) or self._next_of_another_model()

    def work(self) -> bool:
        """Triage one study. False if none was waiting."""
        if (study_id := self._next()) is None:
            return False
        try:
            assess(self.archive, self.model, self.archive.study(study_id))
        except Gone:
            pass
        except Exception as error:
            log_failure(error, "A study's triage")
            # An unexpected error's text may quote a tag.
            cause = str(error) if isinstance(error, HilumError) else f"It could not be read ({type(error).__name__})."
            self.failures[study_id] = TriageFailure(cause, time.monotonic() + RETRY_SECONDS * (1 + len(self.failures)))
            return True
        self.failures.pop(study_id, None)
        return True
