"""`model.json`: all of a bundle that is not a weight."""

from enum import StrEnum
from typing import Any, Literal, Self

from pydantic import model_validator

from core.catalogue import Catalogue
from core.documents import Document
from core.model.bottleneck import RAREST
from core.model.encoders import Library
from core.model.preprocess import Preprocessing
from core.model.sgt import Architecture
from core.notices import WORTH_SHOWING

FORMAT = 3


class Flag(StrEnum):
    LIKELY = "likely"
    POSSIBLE = "possible"


class FlagRecord(Document):
    """How often a flag of one tier was right in validation."""

    right: int
    flagged: int


class Skill(Document):
    """How well a concept or diagnosis was predicted on validation studies."""

    positives: int
    negatives: int
    assessed: bool = False
    auroc: float | None = None
    interval: tuple[float, float] | None = None
    threshold: float | None = None
    sensitivity: float | None = None
    specificity: float | None = None
    likely_threshold: float | None = None  # of a sign: the value that hardly any normal study reaches
    records: dict[Flag, FlagRecord] = {}

    def raised(self, probability: float) -> bool:
        """Whether the reader's attention is drawn to this value."""
        return probability >= ((self.threshold or 0) if self.assessed else WORTH_SHOWING)

    def flag(self, probability: float) -> Flag | None:
        if self.likely_threshold is not None and probability >= self.likely_threshold:
            return Flag.LIKELY
        return Flag.POSSIBLE if self.raised(probability) else None


class Refusals(Document):
    refused: int
    films: int


class AnatomySkill(Document):
    """On held-out films with masks."""

    films: int
    dice: dict[str, float]
    measured: int  # films that got a ratio
    ratio_error: float | None  # the mean absolute one


class Validation(Document):
    method: str
    concepts: dict[str, Skill]
    diagnoses: dict[str, Skill]
    later_sources: dict[str, dict[str, Skill]] = {}  # the diagnoses, by source
    shortcuts: dict[str, Skill] = {}  # such as "pneumothorax without Chest drain"
    anatomy: AnatomySkill | None = None
    gate: dict[str, Refusals] = {}  # adult chests, by the source that was left out
    likely_normal_below: float | None = None  # 98% of abnormal studies had a higher `abnormal` score


class Description(Document):
    format: Literal[1, 2, 3] = 3
    name: str
    parent: str | None = None  # the hash of the bundle that this one was trained on from
    licence: str
    catalogue: Catalogue
    encoder_library: Library
    preprocessing: Preprocessing
    architecture: Architecture
    validation: Validation
    base_rates: dict[str, float]  # each concept's mean value, which stands in for "cannot assess"
    similar_words: dict[str, str]  # report word to catalogue word, by embedding similarity
    recipe: dict[str, Any]  # for the record only
    # Short hashes of the patients that it was trained on, by the layout of their source. `evaluate` leaves them out.
    trained_patients: dict[str, str] = {}

    @model_validator(mode="after")
    def _describe_added_signs(self) -> Self:
        """A reader-only sign may be appended to the catalogue of a trained bundle."""
        for concept in self.catalogue.concepts:
            self.validation.concepts.setdefault(concept.id, Skill(positives=0, negatives=0))
            self.base_rates.setdefault(concept.id, RAREST)
        return self

    def with_catalogue(self, catalogue: Catalogue) -> "Description":
        """Without the figures of signs that it lacks."""
        fields = self.model_dump(exclude={"catalogue"})
        for by_sign in (fields["validation"]["concepts"], fields["base_rates"]):
            for name in by_sign.keys() - set(catalogue.concept_ids):
                del by_sign[name]
        return Description(**fields, catalogue=catalogue)
