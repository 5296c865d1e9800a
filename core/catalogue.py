"""The signs and diagnoses of a model, as data."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable
from functools import cached_property
from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from core.documents import Document
from core.errors import HilumError

Identifier = Annotated[str, Field(pattern=r"^\w+$")]
Fraction = Annotated[float, Field(ge=0, le=1)]


def identifier(name: str) -> str:
    """A name as an id: "Pleural effusion" becomes pleural_effusion."""
    return re.sub(r"[\W_]+", "_", unicodedata.normalize("NFKC", name).casefold()).strip("_")


class Code(Document):
    scheme: Literal["SCT", "RADLEX"]
    value: str
    meaning: str


class LabelRule(Document):
    """How a study's annotations become this sign's training label."""

    codes: tuple[str, ...] = ()
    tags: tuple[str, ...] = ()
    boxes: tuple[str, ...] = ()
    reads: tuple[str, ...] = ()  # labels that radiologists gave in a later read of the picture
    mentioned: bool = False  # the report asserts the name or a synonym
    entailed_by: str | None = None
    grade_of: str | None = None

    @property
    def holds_answer(self) -> bool:
        """Whether the label was derived from a diagnosis, so that correcting it gives the diagnosis away."""
        return bool(self.entailed_by or self.grade_of)


class Concept(Document):
    id: Identifier
    name: str
    group: str = "Concepts"
    definition: str = ""
    synonyms: tuple[str, ...] = ()
    position: tuple[Fraction, Fraction] = (0.5, 0.5)
    region: str | None = None  # where on a frontal film the sign can lie
    focal: bool = False  # it has a value in each of the six lung zones
    ratio_above: Fraction | None = None  # it is measured: the cardiothoracic ratio is above this
    links: dict[str, Literal[1, -1]] = {}
    defines: str | None = None  # the diagnosis that this sign merely restates
    parent: str | None = None  # the sign of which this is a grade
    reader_only: bool = False  # the model does not look for it
    taught: bool = False  # a site added it after training
    learned_links: tuple[str, ...] = ()  # those of `links` that adapting found
    urgency: Fraction = 0.0  # of the sign itself, once a reader has set it
    code: Code | None = None
    rule: LabelRule = LabelRule()

    @property
    def is_learned(self) -> bool:
        """Whether the encoder is trained to see it."""
        return not self.reader_only and self.ratio_above is None

    def settles(self, diagnosis: str) -> bool:
        """Format 1 bundles have no `defines`, and name such a sign only in its label's rule."""
        return diagnosis in (self.defines, self.rule.entailed_by)


class Diagnosis(Document):
    id: Identifier
    name: str
    urgency: Fraction = 0.5
    opacity: bool = False  # it shows as an opacity in the lung, which another such diagnosis may also explain
    code: Code | None = None

    @property
    def worth(self) -> float:
        """How many false flags one of its findings is worth, beside one of a diagnosis with no urgency."""
        return 1 + 4 * self.urgency**2


class Pattern(Document):
    """A named combination of signs. It prompts the reader, and has no probability."""

    id: Identifier
    name: str
    prompt: str
    needs: tuple[Annotated[tuple[str, ...], Field(min_length=1)], ...] = Field(min_length=1)  # one sign of each group


class Catalogue(Document):
    domain: Literal["chest", "general"] = "chest"
    single_label: bool = False
    question: str = "Which answers do these concepts support?"
    not_looked_for: tuple[str, ...] = ()
    diagnoses: tuple[Diagnosis, ...] = Field(min_length=1)
    regions: dict[str, tuple[Fraction, Fraction, Fraction, Fraction]] = {}  # left, top, right, bottom
    patterns: tuple[Pattern, ...] = ()
    concepts: tuple[Concept, ...] = Field(min_length=1)

    @model_validator(mode="after")
    def _check_references(self) -> Self:
        for ids in (self.concept_ids, self.diagnosis_ids):
            if repeated := [name for name, count in Counter(ids).items() if count > 1]:
                raise ValueError(f"these ids are used twice: {', '.join(repeated)}")
        for concept in self.concepts:
            named = {*concept.links, concept.rule.entailed_by, concept.rule.grade_of, concept.defines} - {None}
            if unknown := named - set(self.diagnosis_ids):
                raise ValueError(f"concept {concept.id} names the unknown diagnosis {unknown.pop()}")
            if unlinked := set(concept.learned_links) - concept.links.keys():
                raise ValueError(f"concept {concept.id} has {unlinked.pop()} in learned_links, but not in links")
            if concept.region and concept.region not in self.regions:
                raise ValueError(f"concept {concept.id} names the unknown region {concept.region}")
        for pattern in self.patterns:
            if missing := {sign for group in pattern.needs for sign in group} - set(self.concept_ids):
                raise ValueError(f"pattern {pattern.id} names the unknown concept {missing.pop()}")
        return self

    @model_validator(mode="after")
    def _check_logic(self) -> Self:
        by_id = {concept.id: concept for concept in self.concepts}
        defined = Counter(concept.defines for concept in self.concepts if concept.defines)
        for concept in self.concepts:
            if concept.parent and (concept.parent not in by_id or by_id[concept.parent].parent):
                raise ValueError(f"the parent of {concept.id} must be a concept that has no parent itself")
            family = [c for c in self.concepts if concept.parent in (c.id, c.parent)] if concept.parent else []
            for diagnosis, sign in concept.links.items():
                if any(other.links.get(diagnosis) == -sign for other in family):
                    raise ValueError(f"{concept.id} and its kin are linked to {diagnosis} in opposite directions")
            if concept.defines and (defined[concept.defines] > 1 or concept.links.get(concept.defines) != 1):
                raise ValueError(f"{concept.id} must be linked to {concept.defines}, and its only defining sign")
            if concept.defines and (concept.parent or concept.reader_only):
                raise ValueError(f"{concept.id} defines a diagnosis, so it can be neither a grade nor reader-only")
        return self

    @cached_property
    def concept_ids(self) -> list[str]:
        return [concept.id for concept in self.concepts]

    @cached_property
    def concept_indices(self) -> dict[str, int]:
        return {name: index for index, name in enumerate(self.concept_ids)}

    @cached_property
    def diagnosis_ids(self) -> list[str]:
        return [diagnosis.id for diagnosis in self.diagnoses]

    @cached_property
    def groups(self) -> list[str]:
        return list(dict.fromkeys(concept.group for concept in self.concepts))

    def learned(self) -> "Catalogue":
        """Only the signs that the encoder is trained to see."""
        concepts = tuple(concept for concept in self.concepts if concept.is_learned)
        return Catalogue(**self.model_dump(exclude={"concepts", "patterns"}), concepts=concepts)

    def with_concepts(self, concepts: Iterable[Concept]) -> "Catalogue":
        """Checked anew. `model_copy` would also keep the cached ids."""
        return Catalogue(**self.model_dump(exclude={"concepts"}), concepts=tuple(concepts))

    def links(self, inherited: bool) -> list[tuple[int, int, int]]:
        """(concept index, diagnosis index, sign) for every link."""
        return [
            (index, self.diagnosis_ids.index(diagnosis), sign)
            for index, concept in enumerate(self.concepts)
            for diagnosis, sign in (self.links_of(concept) if inherited else concept.links).items()
        ]

    def links_of(self, concept: Concept) -> dict[str, Literal[1, -1]]:
        """Its own links and, since a grade implies its parent, its parent's."""
        return (self.concepts[self.concept_index(concept.parent)].links if concept.parent else {}) | concept.links

    def diagnosis_index(self, diagnosis_id: str) -> int:
        if diagnosis_id not in self.diagnosis_ids:
            raise HilumError(f"There is no diagnosis '{diagnosis_id}'. `hilum model` lists them.")
        return self.diagnosis_ids.index(diagnosis_id)

    def concept_index(self, concept_id: str) -> int:
        if concept_id not in self.concept_indices:
            raise HilumError(f"There is no concept '{concept_id}'. `hilum model` lists them.")
        return self.concept_indices[concept_id]
