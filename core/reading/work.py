"""All that a reader has said of a study, apart from the words themselves. One undo goes back over one change of it."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Self

from core.audit.details import ListChange, Measurement
from core.findings import Finding


@dataclass(frozen=True)
class Work:
    statements: tuple[Finding, ...] = ()  # the list of findings, each as often as it was stated
    template: tuple[str, ...] = ()  # the lines of the normal template that are in the report
    normal: bool = False  # the reader called it normal, which holds only while no finding speaks against it
    declared_critical: bool = False
    measurements: Mapping[str, Measurement] = field(default_factory=dict)

    def after(self, change: ListChange) -> "Work":
        kept = (each for each in self.statements if each not in change.removed)
        measurements = {**self.measurements, **change.measured}
        return Work(
            (*kept, *(change.added or ())),
            tuple(change.template),
            change.normal,
            change.declared_critical,
            {name: each for name, each in measurements.items() if each},
        )

    def change_to(self, other: Self) -> dict[str, Any]:
        """The fields of a `ListChange`. The log stores only those that are given, so empty ones are left out."""

        def only_in(one: Work, two: Work) -> list[Finding]:
            lacking = (each for each in dict.fromkeys(one.statements) if each not in two.statements)
            return [Finding(**each.model_dump(exclude_defaults=True)) for each in lacking]

        ids = sorted({*self.measurements, *other.measurements})
        fields = {
            "removed": only_in(self, other),
            "measured": {
                n: other.measurements.get(n) for n in ids if other.measurements.get(n) != self.measurements.get(n)
            },
            "template": list(other.template),
            "normal": other.normal,
            "declared_critical": other.declared_critical,
        }
        return {"added": only_in(other, self)} | {name: value for name, value in fields.items() if value}

    def says_the_same_as(self, other: Self) -> bool:
        return self.change_to(other) == self.change_to(self)


class EarlierWork(NamedTuple):
    """What an undo or a redo returns to."""

    work: Work
    event: int  # the step that left it
    section: str  # the one whose words that step followed, if any
