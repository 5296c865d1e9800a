"""What each click, key, measurement and sentence does to the list of findings. The newer statement wins."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from core.audit.details import Measurement
from core.errors import HilumError
from core.findings import Finding, Side, Source, State
from core.language.parsing import parse_report
from core.language.template import NormalLine, Template
from core.language.vocabulary import Vocabulary
from core.reading.work import Work

MAX_STATEMENTS = 500


def template_findings(vocabulary: Vocabulary, line: str) -> list[Finding]:
    """What a normal line denies."""
    return [each.but(source="template") for each in parse_report(vocabulary, line).findings if each.rules_out]


class ListEditor:
    """Each method gives the work after one step, and changes nothing."""

    def __init__(self, vocabulary: Vocabulary, template: Template, work: Work) -> None:
        self._vocabulary, self._template = vocabulary, template
        self._statements = [each.but(id=vocabulary.own_id(each.id)) for each in work.statements]
        self.work = replace(work, statements=tuple(self._statements))

    def _gives_way(self, line: NormalLine, statements: Sequence[Finding]) -> bool:
        signs = {*map(self._vocabulary.own_id, line.unless)}
        signs |= {each.id for each in template_findings(self._vocabulary, line.text)}
        return any(
            each.id in signs and each.state is not State.ABSENT for each in self._vocabulary.with_implied(statements)
        )

    def _with(self, statements: Iterable[Finding], lines: Sequence[str] | None = None) -> Work:
        """A line of the template goes as a whole, with all that it denied."""
        own = [each for each in dict.fromkeys(statements) if each.source != "template"]
        if len(own) > MAX_STATEMENTS:
            raise HilumError(f"A reading can have {MAX_STATEMENTS} findings at most.")
        known = {line.text: line for line in self._template.lines}
        wanted = self.work.template if lines is None else lines
        kept = tuple(text for text in wanted if not self._gives_way(known.get(text) or NormalLine(text=text), own))
        denied = (each for text in kept for each in template_findings(self._vocabulary, text))
        return replace(self.work, statements=tuple(dict.fromkeys([*own, *denied])), template=kept)

    def _about(self, sign: str) -> list[Finding]:
        return [each for each in self._vocabulary.findings(self._statements) if self._vocabulary.about(each, sign)]

    def _clashes(self, old: Finding, new: Finding) -> bool:
        vocabulary = self._vocabulary
        related = vocabulary.about(old, new.id) or vocabulary.about(new, old.id)
        unassessable = (old.state is State.CANNOT_ASSESS) != (new.state is State.CANNOT_ASSESS)
        return (
            vocabulary.denies(old, new)
            or vocabulary.denies(new, old)
            or (related and unassessable and old.overlaps(new))
        )

    def _without_grade(self, statement: Finding, sign: str) -> Iterator[Finding]:
        """What is left of "large left effusion" once it is not large."""
        definition = self._vocabulary.definitions.get(sign)
        if definition and statement.seen and self._vocabulary.sign(sign).parent:
            stated = definition.model_dump(exclude={"of"}, exclude_defaults=True)
            rest = statement.but(**{name: Finding.model_fields[name].default for name in stated}, source="")
            if rest.attributes or statement.typed:
                yield rest

    def replaced(self, old: Sequence[Finding], new: Sequence[Finding]) -> Work:
        """`old` are findings of the list. Whatever speaks against a new one goes too."""
        others = [each for each in self._vocabulary.findings(self._statements) if each not in old]
        kept: list[Finding] = []
        for statement in self._statements:
            if any(each.covers(statement) for each in old) and not any(each.covers(statement) for each in others):
                continue
            if against := next((each for each in new if self._clashes(statement, each)), None):
                kept += self._what_is_left(statement, against)
            else:
                kept.append(statement)
        lines = [text for text in self.work.template if not self._line_denies(text, {each.id for each in old})]
        return self._with([*kept, *(each.but(source="") for each in new)], lines)

    def _what_is_left(self, statement: Finding, against: Finding) -> Iterator[Finding]:
        if statement.seen and statement.side == "bilateral" and against.side in ("left", "right"):
            yield statement.but(side="left" if against.side == "right" else "right", source="")
        else:
            yield from self._without_grade(statement, against.id)

    def _line_denies(self, text: str, signs: set[str]) -> bool:
        return any(each.id in signs for each in template_findings(self._vocabulary, text))

    def withdrawn(self, sign: str) -> Work:
        """With nothing said of this sign."""
        about = [each for each in self._statements if self._vocabulary.about(each, sign)]
        rest = (left for each in about for left in self._without_grade(each, sign))
        lines = [text for text in self.work.template if not self._line_denies(text, {sign})]
        return self._with([*(each for each in self._statements if each not in about), *rest], lines)

    def with_state(self, sign: str, state: State, likelihood: float | None = None, side: Side | None = None) -> Work:
        """One click on a sign. What is already said of its findings, such as their sides, stays."""
        vocabulary = self._vocabulary
        new = vocabulary.checked(Finding(id=sign, state=state, likelihood=likelihood, side=side or ""))
        old = [each for each in self._about(sign) if each.seen]
        if not new.seen:
            if self._about(sign) == [new] and new in self._statements:
                return self.work
            return self.replaced([each for each in self._about(sign) if not each.seen], [new])
        stated = {name: value for name, value in new.attributes.items() if name in ("severity", "age")}
        parents = [each for each in self._about(new.id) if each.seen and stated.keys() & each.attributes.keys()]
        if not old and len(parents) == 1:  # the small effusion is large after all
            return self.replaced(parents, [parents[0].but(**stated, state=state, likelihood=likelihood)])
        if not old or (side and len(old) > 1):
            return self.replaced([], [new])
        sided = {} if side is None else {"side": side}
        changed = [vocabulary.plainest(each.but(state=state, likelihood=likelihood, **sided)) for each in old]
        denied = any(vocabulary.denies(denial, each) for denial in self._statements for each in old)
        return self.work if changed == old and not denied else self.replaced(old, changed)

    def with_side(self, sign: str, side: Side) -> Work:
        old = [each for each in self._about(sign) if each.seen]
        if not old:
            raise HilumError("Only a sign that you have set present, or graded, has a side.")
        if len(old) > 1:
            raise HilumError("That sign has several findings. Click the one that you mean, beside the report.")
        changed = self._vocabulary.plainest(old[0].but(side=side))
        return self.work if changed == old[0] else self.replaced(old, [changed])

    def with_template(self, normal: bool) -> Work:
        """With each normal line that no finding displaces."""
        work = self._with(self._statements, [line.text for line in self._template.lines])
        return replace(work, normal=normal or work.normal)

    def without_clicks(self) -> Work:
        """The reader's words still stand, so what they state does too."""
        return replace(self._with((each for each in self._statements if each.typed), []), normal=False)

    def without_lines(self, lines: Sequence[str], findings: Sequence[Finding]) -> Work:
        """After the reader deleted or reworded Hilum's sentences."""
        others = [each for each in self._vocabulary.findings(self._statements) if each not in findings]

        def is_deleted(statement: Finding) -> bool:
            covered = any(each.covers(statement) for each in findings)
            return covered and not statement.typed and not any(each.covers(statement) for each in others)

        kept = (each for each in self._statements if not is_deleted(each))
        return self._with(kept, [text for text in self.work.template if text not in lines])

    def with_words(self, source: Source, before: str, after: str) -> Work:
        """Only the signs of which the words now say something else change, so a reading that was put right stays so."""
        was, now = (parse_report(self._vocabulary, text) for text in (before, after))
        changed = {each.id for each in set(was.findings) ^ set(now.findings)}
        kept = [each for each in self._statements if each.source != source or each.id not in changed]
        work = self._with([*kept, *(each.but(source=source) for each in now.findings if each.id in changed)])
        return replace(work, normal=work.normal if was.normal == now.normal else now.normal)

    def _sized_by(self, measurement: Measurement | None) -> Finding | None:
        if not (measurement and measurement.concept and measurement.in_report and measurement.unit == "mm"):
            return None
        size = min(max(round(measurement.lengths[0], 1), 0.1), 1000)
        return self._vocabulary.plainest(Finding(id=measurement.concept, state=State.PRESENT, size_mm=size))

    def with_measurement(self, name: str, measurement: Measurement | None) -> Work:
        """A length that is given to a sign is that finding's size, and moves with the ruler."""
        old, new = self._sized_by(self.work.measurements.get(name)), self._sized_by(measurement)
        work = self.work
        if old != new:
            sized = [each for each in self._statements if old and each.size_mm == old.size_mm and each.id == old.id]
            sized = [each for each in sized if not each.typed]
            rest = [each.but(size_mm=None) for each in sized if each != old]
            others = [each for each in self._statements if each not in sized]
            editor = ListEditor(self._vocabulary, self._template, self._with([*others, *rest]))
            work = editor._with_size(new) if new else editor.work
        measurements = {**self.work.measurements, name: measurement}
        return replace(work, measurements={name: each for name, each in measurements.items() if each})

    def _with_size(self, sized: Finding) -> Work:
        """A nodule that turns out to be 4 cm across becomes the mass, and is not a second finding."""
        family = self._vocabulary.phrases.parents.get(sized.id, sized.id)
        unsized = [each for each in self._about(family) if each.seen and not each.size_mm]
        if len(unsized) == 1 and (unsized[0].id != sized.id or unsized[0].state is State.POSSIBLE):
            return self.replaced(unsized, [self._vocabulary.plainest(unsized[0].but(size_mm=sized.size_mm))])
        return self.replaced([], [sized])
