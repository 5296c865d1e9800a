"""The check before a signature: what may be coded, and what the reader should look at once more.

No code may contradict the words. Where they might, the finding is left uncoded and the reader is told.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations

from core.findings import Finding, State
from core.language.clauses import Caution
from core.language.drafting import label, phrase
from core.language.parsing import Doubt, ReadText
from core.language.vocabulary import Vocabulary
from core.reading.drafting import DraftReport
from core.reading.drafts import MERGE_MARK
from core.reading.signed_text import Section

DECLARED = "Declared critical by the reader"
MERGED = f"The text still holds two versions, parted by {MERGE_MARK}."
_OPACITIES = "Lung opacities"  # the catalogue's group, any of whose signs can be the name for another
_LARGEST_NORMAL_RATIO = 0.5


def unread_sentences(texts: Sequence[ReadText]) -> list[str]:
    """Those that may say anything."""
    return [text.words(each) for text in texts for each in text.sentences if any(not d.finding for d in each.doubts)]


def critical_names(vocabulary: Vocabulary, findings: Sequence[Finding]) -> list[str]:
    critical = (each for each in findings if vocabulary.is_critical(each))
    names = (label(vocabulary, each) if each.malpositioned else vocabulary.name(each.id) for each in critical)
    return list(dict.fromkeys(names))


def _sides(findings: Sequence[Finding]) -> set[str]:
    sides: set[str] = {each.side for each in findings if each.seen and each.side}
    return {"left", "right"} if "bilateral" in sides else sides


@dataclass(frozen=True)
class Review:
    report: DraftReport
    flags: Mapping[str, str]  # of the unedited model, by diagnosis

    @property
    def _vocabulary(self) -> Vocabulary:
        return self.report.vocabulary

    @cached_property
    def _doubts(self) -> list[Doubt]:
        return [doubt for text in self.report.read.values() for doubt in text.doubts]

    @cached_property
    def _worded(self) -> list[Finding]:
        """What the reader's words state, also where a click has since said otherwise."""
        contradicted = (each.finding for each in self._doubts if each.finding and each.why == Caution.CONTRADICTED)
        return [*(each for text in self.report.read.values() for each in text.findings), *contradicted]

    @cached_property
    def _suspected(self) -> list[Finding]:
        return [each.finding for each in self._doubts if each.finding]

    @cached_property
    def unread(self) -> list[str]:
        return unread_sentences(list(self.report.read.values()))

    @cached_property
    def _opposed(self) -> list[tuple[Finding, Finding]]:
        """Each denial with a finding that it denies."""
        said = list(dict.fromkeys([*self.report.findings, *self._worded]))
        denials = [each for each in said if each.state is State.ABSENT]
        return [(one, two) for two in said if two.seen for one in denials if self._vocabulary.denies(one, two)]

    def _family(self, finding: Finding) -> str:
        return self._vocabulary.phrases.parents.get(finding.id, finding.id)

    @cached_property
    def _crossed(self) -> dict[str, str]:
        """By sign: how its sides differ between the sections, or between the words and a later click."""
        report, crossed = self.report, {}
        in_impression = report.read[Section.IMPRESSION].findings
        elsewhere = [each for each in report.work.statements if each.source != "impression"]
        for family in dict.fromkeys(map(self._family, report.findings)):
            concluded, found, worded, listed = (
                _sides([each for each in findings if self._family(each) == family])
                for findings in (in_impression, elsewhere, self._worded, report.findings)
            )
            if found and concluded - found:
                crossed[family] = f"the findings say {min(found)}, and the impression says {min(concluded - found)}"
            elif listed and worded - listed:
                crossed[family] = f"your words say {min(worded - listed)}, and you then set {min(listed)}"
        return crossed

    @cached_property
    def contradictions(self) -> list[str]:
        vocabulary = self._vocabulary
        opposites = {self._family(seen): (denial, seen) for denial, seen in self._opposed}
        seen = {each.id for each in self.report.findings if each.seen}
        found = [
            f"Opposite findings: “{phrase(vocabulary, a)}” and “{phrase(vocabulary, b)}”."
            for a, b in opposites.values()
        ]
        found += [
            f"Opposite findings: {vocabulary.name(one).lower()} and {vocabulary.name(other).lower()}."
            for one, other in combinations(sorted(seen), 2)
            if (one, other) in vocabulary.opposites or (other, one) in vocabulary.opposites
        ]
        found += [f"Left or right? {vocabulary.name(sign)}: {how}." for sign, how in self._crossed.items()]
        return found or list(self._crossed_across_signs())

    def _crossed_across_signs(self) -> Iterator[str]:
        """As with a right opacity in the findings and a left pneumonia in the impression."""
        found = _sides([each for each in self.report.work.statements if each.source != "impression"])
        concluded = _sides(self.report.read[Section.IMPRESSION].findings)
        if found and concluded and not found & concluded:
            yield f"Left or right? The findings say {min(found)}, and the impression says {min(concluded)}."

    def coded(self, unread_adds_nothing: bool) -> list[Finding]:
        """The findings that no word speaks against."""
        vocabulary, opposed = self._vocabulary, {each for pair in self._opposed for each in pair}
        may_say_anything = bool(self.unread) and not unread_adds_nothing
        coded = []
        for finding in self.report.findings:
            if finding.state is State.ABSENT:
                doubted = may_say_anything or any(vocabulary.denies(finding, each) for each in self._suspected)
            else:
                doubted = any(vocabulary.denies(each, finding) for each in self._suspected)
            if not doubted and finding not in opposed:
                coded.append(finding.but(side="") if self._family(finding) in self._crossed else finding)
        return vocabulary.findings(coded)

    def is_normal(self, unread_adds_nothing: bool) -> bool:
        abnormal = any(each.state is not State.ABSENT for each in (*self._worded, *self._suspected))
        return self.report.normal and not abnormal and (unread_adds_nothing or not self.unread)

    @cached_property
    def critical(self) -> list[str]:
        """The names of what someone must be told of, however it was entered."""
        names = critical_names(self._vocabulary, self.report.ranked([*self.report.findings, *self._worded]))
        return names or ([DECLARED] if self.report.work.declared_critical else [])

    @cached_property
    def maybe_critical(self) -> list[str]:
        """Those that only a sentence which was not understood may state."""
        return [name for name in critical_names(self._vocabulary, self._suspected) if name not in self.critical]

    def _omitted(self) -> Iterator[Finding]:
        """A sign counts as named where the impression gives the diagnosis that it leads to."""
        report, vocabulary = self.report, self._vocabulary
        read, kept = report.read[Section.IMPRESSION], report.text(Section.IMPRESSION).intact
        named = [each for line in report.drafted[Section.IMPRESSION] if line.text in kept for each in line.findings]
        named += [*read.findings, *(doubt.finding for doubt in read.doubts if doubt.finding)]
        families = set(map(self._family, named))
        diagnoses = {vocabulary.restates.get(self._family(each)) for each in named if each.seen}
        groups = {vocabulary.sign(each.id).group for each in named if each.seen}
        for finding in filter(report.is_serious, report.findings):
            sign, family = vocabulary.sign(finding.id), self._family(finding)
            linked = any(sign.links.get(name or "") == 1 for name in diagnoses)
            explained = linked or (sign.group == _OPACITIES and _OPACITIES in groups)
            is_routine = finding.age == "old" or (vocabulary.has_tip(finding.id) and not finding.malpositioned)
            stands_alone = family in vocabulary.restates or vocabulary.is_critical(finding)
            if family not in families and not is_routine and (stands_alone or not explained):
                yield finding

    def _of_flags(self) -> Iterator[str]:
        vocabulary, report = self._vocabulary, self.report
        names = {name: f"{vocabulary.diagnoses[name].name} ({flag})" for name, flag in self.flags.items()}
        if report.normal:
            if names:
                yield f"You call this study normal. The model flagged: {'; '.join(names.values())}."
            return
        own = [each for each in report.work.statements if each.source != "template"]
        answered = {vocabulary.restates.get(each.id) for each in vocabulary.with_implied([*own, *self._suspected])}
        pressing = [
            name
            for name, flag in self.flags.items()
            if flag == "likely" or vocabulary.is_critical(Finding(id=vocabulary.sign_of[name], state=State.PRESENT))
        ]
        if swept := [names[name] for name in pressing if name not in answered and name in report.answers]:
            yield f"Only the normal template answers what the model flagged: {'; '.join(swept)}."
        if ignored := [names[name] for name in pressing if name not in answered and name not in report.answers]:
            yield f"The report does not answer what the model flagged: {'; '.join(ignored)}."

    def cautions(self) -> Iterator[str]:
        """Nothing here stops a signature."""
        report, vocabulary = self.report, self._vocabulary
        if any(MERGE_MARK in typed.text for typed in report.typed.values()):
            yield MERGED
        yield from self.contradictions
        called_normal = any(text.normal for text in report.read.values())
        if called_normal and not report.normal and report.findings:
            yield "Your words call the study normal, and it has findings. It is not coded as normal."
        if report.text(Section.IMPRESSION).text.strip() and (omitted := list(self._omitted())):
            yield f"The impression leaves out: {'; '.join(phrase(vocabulary, each) for each in omitted)}."
        untaken = [each for each in self._suspected if each not in self._worded]
        untaken += [each for each in self._worded if each.seen and not any(map(each.is_like, report.findings))]
        if unsettled := [each for each in dict.fromkeys(untaken) if self._is_unsettled(each)]:
            yield f"Your words may say this, which is not coded: {'; '.join(phrase(vocabulary, f) for f in unsettled)}."
        wide = [each.text for each in report.work.measurements.values() if (each.ratio or 0) > _LARGEST_NORMAL_RATIO]
        if wide and report.answers.get("cardiomegaly") is False:
            yield f"The heart is called normal, and you measured {wide[0]}."
        yield from self._of_flags()

    def _is_unsettled(self, finding: Finding) -> bool:
        """Whether no other caution covers it, and the list does not already agree with it."""
        opposed = any(self._family(seen) == self._family(finding) for _, seen in self._opposed)
        agreed = any(map(finding.is_like, self.report.findings))
        return not (opposed or agreed or self._family(finding) in self._crossed)
