"""Hilum's own sentences for each section of the report, from only what the reader has said and measured."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

from core.findings import Finding, State
from core.imaging.radiograph import View
from core.language.drafting import Line, lines, listed, noun_phrase, sentence
from core.language.parsing import ReadText, parse_report
from core.language.template import Template
from core.language.vocabulary import Vocabulary
from core.reading.measurements import ratio_sentence, reported_measurements
from core.reading.section_text import SectionText
from core.reading.signed_text import Section
from core.reading.state import Reading
from core.reading.texts import MAX_TEXT_CHARACTERS
from core.reading.work import Work
from core.studies.priors import Prior
from core.studies.study import StoredFilm, StoredStudy

READ_SECTIONS = (Section.FINDINGS, Section.IMPRESSION)
_NEGATIVES_IN_IMPRESSION = 3
_REFERS_BACK = re.compile(r"(?:this|these|it|they)\b", re.IGNORECASE)


def _projection(film: StoredFilm, reading: Reading) -> str:
    """From the tag or the reader. The model's guess at the view is its output like any other."""
    view = reading.corrected_views.get(film.sha256, film.header.tagged_view)
    return film.header.projection if view is film.header.tagged_view is View.FRONTAL else view or ""


def _technique(study: StoredStudy, reading: Reading) -> str:
    derived = {film.sha256 for film in reading.films if film.label}
    films = [film for film in study.held if film.sha256 not in derived] or study.held
    views = sorted((_projection(film, reading) for film in films), key=lambda view: view == View.LATERAL)
    plural = "s" if len(views) > 1 else ""
    if views and all(views):
        kind = "chest radiograph" if reading.is_chest else "view"
        return sentence(f"{listed(dict.fromkeys(views), 'and')} {kind}{plural}")
    if reading.is_chest:
        return sentence(f"chest radiograph, {len(views)} view{plural}")
    return sentence(f"{len(views)} image{plural}")


def _comparison(reading: Reading, priors: Sequence[Prior]) -> str:
    """Only what the reader has opened was compared."""
    dates = [each.date for each in priors if each.study in reading.compared]
    return sentence(f"{'studies' if dates[1:] else 'study'} of {listed(dates, 'and')}") if dates else "None."


@dataclass(frozen=True)
class DraftReport:
    """A reading's work and the text in its boxes, and all that follows from the two."""

    vocabulary: Vocabulary
    template: Template
    study: StoredStudy
    reading: Reading
    priors: Sequence[Prior]
    work: Work
    typed: Mapping[Section, SectionText]  # the sections in which the reader has typed

    @cached_property
    def findings(self) -> list[Finding]:
        return self.vocabulary.findings(self.work.statements)

    @cached_property
    def read(self) -> dict[Section, ReadText]:
        """The reader's own words."""
        words = {name: self.typed[name].own_words if name in self.typed else "" for name in READ_SECTIONS}
        # A longer text cannot be signed.
        return {name: parse_report(self.vocabulary, text[:MAX_TEXT_CHARACTERS]) for name, text in words.items()}

    @cached_property
    def normal(self) -> bool:
        work = self.work
        measured = any(each.concept for each in work.measurements.values())
        abnormal = any(each.state is not State.ABSENT for each in self.findings)
        return work.normal and not (abnormal or measured or work.declared_critical)

    @cached_property
    def answers(self) -> dict[str, bool]:
        """By diagnosis. Only a chest gets the catalogue's negatives from being called normal."""
        if self.normal and self.reading.is_chest:
            return dict.fromkeys(self.vocabulary.diagnoses, False)
        return self.vocabulary.answers(self.findings)

    def _is_worded(self, finding: Finding, section: Section) -> bool:
        """Whether the reader's words there state it, or deny it. Hilum then adds no sentence of its own."""
        worded, vocabulary = self.vocabulary.findings(self.read[section].findings), self.vocabulary
        return any(
            each.covers(finding) or vocabulary.denies(each, finding) or vocabulary.denies(finding, each)
            for each in worded
        )

    def _quotes(self, finding: Finding, section: Section) -> list[Line]:
        """The reader's sentences that state it. They are repeated as they are, so that no word of theirs is lost."""
        read = self.read[section]
        own = [each for each in read.sentences if any(finding.covers(part) for part in each.findings)]
        stated = self.vocabulary.findings([part for each in own for part in each.findings])
        if not any(each.covers(finding) for each in stated):
            return []
        # "This may be pneumonia" says little without the sentence before it.
        leading = [one for one, two in pairwise(read.sentences) if two in own and _REFERS_BACK.match(read.words(two))]
        texts = (read.words(each).rstrip(".;") for each in read.sentences if each in own or each in leading)
        return [Line(text if text.endswith(("?", "!")) else sentence(text), (finding,)) for text in texts]

    def _lines(self, findings: Sequence[Finding], quoting: Section) -> Iterator[Line]:
        for line in lines(self.vocabulary, findings):
            yield from (len(line.findings) == 1 and self._quotes(line.findings[0], quoting)) or [line]

    def _stated_for_findings_section(self) -> list[Finding]:
        """What was clicked, and what only the impression says. A second side there is for the reader to explain."""
        clicked = [each for each in self.work.statements if not each.source]
        own = {each.id for each in self.work.statements if each.seen and each.source != "impression"}
        return [
            finding
            for finding in self.findings
            if any(map(finding.covers, clicked)) or (finding.seen and finding.id not in own)
            if not self._is_worded(finding, Section.FINDINGS)
        ]

    def _measurement_lines(self) -> Iterator[Line]:
        """Those that are no finding's size."""
        for each in reported_measurements(self.study, self.reading, self.work):
            if each.ratio is not None:
                yield Line(ratio_sentence(each))
            elif not each.concept:
                yield Line(sentence(f"measurement: {each.text}"))
            elif each.unit != "mm":
                name = noun_phrase(self.vocabulary, Finding(id=each.concept, state=State.PRESENT))
                yield Line(sentence(f"measurement of {name}: {each.text}"))

    def _findings_section(self) -> Iterator[Line]:
        """By organ. A denial that a normal line or the word "normal" already makes is not repeated."""
        if self.normal and not self.reading.is_chest:
            yield Line(self.template.other_findings)
        in_template = [each for each in self.work.statements if each.source == "template"]
        stated = [
            each for each in self._stated_for_findings_section() if each.but(source="template") not in in_template
        ]
        left = list(self.work.template)
        for organ in self.template.organs:
            here = [each for each in stated if self.vocabulary.sign(each.id).group in organ.groups]
            stated = [each for each in stated if each not in here]
            yield from self._lines(here, Section.IMPRESSION)
            yield from (Line(line.text) for line in organ.normal if line.text in left)
            left = [text for text in left if all(line.text != text for line in organ.normal)]
        yield from self._lines(stated, Section.IMPRESSION)
        yield from map(Line, left)
        yield from self._measurement_lines()

    def is_serious(self, finding: Finding) -> bool:
        """Whether an impression should name it."""
        incidental = self.vocabulary.description(finding.id).incidental
        return finding.seen and (not incidental or finding.change in ("new", "worse"))

    def ranked(self, findings: Sequence[Finding]) -> list[Finding]:
        return sorted(findings, key=lambda each: -self.vocabulary.urgency(each))

    def _impression(self) -> Iterator[Line]:
        """The most urgent first. Incidental findings, and then denials, come in only where there is nothing else."""
        if self.normal:
            if not self.read[Section.IMPRESSION].normal:
                yield Line(self.template.normal_impression if self.reading.is_chest else self.template.other_impression)
            return
        clicked = [each for each in self.findings if each in self.work.statements]
        chosen = (
            [each for each in self.findings if self.is_serious(each) or each.change == "resolved"]
            or [each for each in self.findings if each.state is not State.ABSENT]
            or self.ranked(clicked)[:_NEGATIVES_IN_IMPRESSION]
        )
        unsaid = [each for each in self.ranked(chosen) if not self._is_worded(each, Section.IMPRESSION)]
        yield from self._lines(unsaid, Section.FINDINGS)

    @cached_property
    def drafted(self) -> dict[Section, list[Line]]:
        indication = next((film.header.indication for film in self.study.held if film.header.indication), "")
        return {
            Section.INDICATION: [Line(line) for line in indication.split("\n") if line],
            Section.TECHNIQUE: [Line(_technique(self.study, self.reading))],
            Section.COMPARISON: [Line(_comparison(self.reading, self.priors))],
            Section.FINDINGS: list(self._findings_section()),
            Section.IMPRESSION: list(self._impression()),
            Section.RECOMMENDATION: [],
        }

    def drafted_texts(self, section: Section) -> list[str]:
        return list(dict.fromkeys(line.text for line in self.drafted[section]))

    def text(self, section: Section) -> SectionText:
        """What its box shows."""
        if section in self.typed:
            return self.typed[section]
        texts = self.drafted_texts(section)
        return SectionText(text="\n".join(texts), lines=tuple(texts))

    def redrafted(self, section: Section, declined: Sequence[str]) -> SectionText:
        """A typed section, with Hilum's sentences brought up to date.

        Where none of them is left, the section is the reader's alone. Only a click then adds to the findings' section.
        """
        typed, drafted = self.typed[section], self.drafted_texts(section)
        clicked = [each for each in self.work.statements if not each.source]

        def is_wanted(line: Line) -> bool:
            from_click = not line.findings or any(each.covers(click) for each in line.findings for click in clicked)
            return bool(typed.intact) or (section is Section.FINDINGS and from_click)

        return typed.redrafted(
            drafted, [each.text for each in self.drafted[section] if is_wanted(each) and each.text not in declined]
        )
