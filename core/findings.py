"""What a reader says of a study: a list of findings. Words, codes, corrections and counts all derive from it."""

from collections.abc import Iterable, Sequence
from enum import StrEnum
from typing import Annotated, Any, Literal, Self

from pydantic import Field

from core.documents import Document

Side = Literal["", "left", "right", "bilateral"]
Age = Literal["", "acute", "chronic", "old"]
Change = Literal["", "new", "better", "same", "worse", "resolved"]
# What made a statement: a click or key, a line of the normal template, or the reader's words in one section.
Source = Literal["", "template", "findings", "impression"]
Word = Annotated[str, Field(max_length=64)]

ATTRIBUTES = ("side", "place", "size_mm", "severity", "age", "change", "multiple", "kind", "tip", "malpositioned")
_IDENTIFYING = ("side", "place", "kind")


class State(StrEnum):
    PRESENT = "present"
    POSSIBLE = "possible"
    ABSENT = "absent"
    CANNOT_ASSESS = "cannot_assess"


class Finding(Document):
    """One sign in one state. Every word in it comes from the vocabulary, so it holds no free text."""

    id: str
    state: State
    side: Side = ""
    place: Word = ""
    size_mm: Annotated[float, Field(gt=0, le=1000)] | None = None
    severity: Word = ""
    age: Age = ""
    change: Change = ""
    multiple: bool = False
    kind: Word = ""  # of a line, tube or implant
    tip: Word = ""
    malpositioned: bool = False
    likelihood: Annotated[float, Field(gt=0, lt=1)] | None = None  # of a possible finding that the reader graded
    source: Source = ""

    @property
    def seen(self) -> bool:
        return self.state in (State.PRESENT, State.POSSIBLE)

    @property
    def typed(self) -> bool:
        return self.source in ("findings", "impression")

    @property
    def attributes(self) -> dict[str, Any]:
        """Those that are stated."""
        return {name: value for name in ATTRIBUTES if (value := getattr(self, name))}

    @property
    def rules_out(self) -> bool:
        """Whether it denies the sign everywhere, and not on one side only."""
        return self.state is State.ABSENT and self.side in ("", "bilateral") and not (self.place or self.kind)

    def but(self, **changes: Any) -> Self:
        return self.model_copy(update=changes)

    def is_like(self, other: "Finding") -> bool:
        """Whether both can be one finding: they agree wherever both say something."""
        if self.id != other.id or not (self.state is other.state or (self.seen and other.seen)):
            return False
        if not self.seen and self.side != other.side:
            return False
        theirs = other.attributes
        return all(theirs.get(name, value) == value for name, value in self.attributes.items())

    def covers(self, other: "Finding") -> bool:
        """Whether it says all that the other says."""
        less_certain = self.state is State.POSSIBLE and other.state is State.PRESENT
        return self.is_like(other) and other.attributes.keys() <= self.attributes.keys() and not less_certain

    def overlaps(self, other: "Finding") -> bool:
        """Whether they may speak of the same part of the chest."""
        pairs = ((getattr(self, name), getattr(other, name)) for name in _IDENTIFYING)
        return all(one == two or not one or not two or "bilateral" in (one, two) for one, two in pairs)

    def denies(self, other: "Finding") -> bool:
        return self.state is State.ABSENT and other.seen and self.id == other.id and self.overlaps(other)


def joint_side(sides: Iterable[str]) -> Side:
    said = set(sides) - {""}
    if len(said) > 1 or "bilateral" in said:
        return "bilateral"
    return "left" if "left" in said else "right" if said else ""


def _merged(one: Finding, other: Finding) -> Finding:
    certain = State.PRESENT in (one.state, other.state)
    likelihood = None if certain else one.likelihood or other.likelihood
    return one.but(**other.attributes, state=State.PRESENT if certain else one.state, likelihood=likelihood)


def consolidated(statements: Sequence[Finding]) -> list[Finding]:
    """Each finding once, however often it was stated, and without its source.

    "Effusion" and "small left effusion" are one finding. Beside a left and a right one, "large effusion" stays a third,
    since nothing says which it is.
    """
    found: list[Finding] = []
    located_first = sorted(statements, key=lambda each: -sum(bool(getattr(each, name)) for name in _IDENTIFYING))
    for statement in located_first:
        alike = [place for place, each in enumerate(found) if each.is_like(statement)]
        if len(alike) == 1:
            found[alike[0]] = _merged(found[alike[0]], statement)
        elif not any(found[place].covers(statement) for place in alike):
            found.append(statement.but(source=""))
    return found
