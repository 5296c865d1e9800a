"""What an addendum's words do to the findings of a signed report."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

from core.audit.details import Conclusion
from core.findings import Finding, State
from core.language.clauses import Caution
from core.language.drafting import phrase
from core.language.parsing import ReadText, parse_report
from core.language.vocabulary import Vocabulary
from core.reading.drafts import MERGE_MARK
from core.reading.review import MERGED, critical_names, unread_sentences

_ADDS = re.compile(r"\b(?:also|addition\w*|another|second|further|as well)\b", re.IGNORECASE)


def signed_findings(vocabulary: Vocabulary, conclusion: Conclusion) -> list[Finding]:
    """In this vocabulary's words, whichever model they were signed under."""
    stated = (each.finding for each in conclusion.findings if not each.implied)
    return vocabulary.findings([vocabulary.plainest(each.but(id=vocabulary.own_id(each.id))) for each in stated])


@dataclass(frozen=True)
class Amendment:
    """It answers the same questions as the `Review` of a first report."""

    vocabulary: Vocabulary
    signed: Conclusion
    text: str

    @cached_property
    def read(self) -> ReadText:
        return parse_report(self.vocabulary, self.text)

    @cached_property
    def before(self) -> list[Finding]:
        return signed_findings(self.vocabulary, self.signed)

    @cached_property
    def unread(self) -> list[str]:
        return unread_sentences([self.read])

    @cached_property
    def _suspected(self) -> list[Finding]:
        return [doubt.finding for doubt in self.read.doubts if doubt.finding]

    def _after(self, old: Finding, new: Finding, corrects: bool) -> Iterator[Finding]:
        """What is left of a signed finding. `corrects` says that the new one takes the place of any like it."""
        vocabulary = self.vocabulary
        related = vocabulary.about(old, new.id) or vocabulary.about(new, old.id)
        if vocabulary.denies(new, old):
            if old.side == "bilateral" and new.side:
                yield old.but(side="left" if new.side == "right" else "right")
        elif not related:
            yield old
        elif not (old.seen and new.seen):
            superseded = old.overlaps(new) and (new.state is not State.ABSENT or old.state is State.CANNOT_ASSESS)
            yield from [] if superseded else [old]
        elif corrects and old.overlaps(new) and (old.side != "bilateral" or new.side in ("", "bilateral")):
            yield vocabulary.plainest(old.but(**new.attributes, id=new.id, state=new.state, likelihood=None))
        elif not corrects or not self._is_misplaced(old, new):
            yield old

    def _is_misplaced(self, old: Finding, new: Finding) -> bool:
        """Whether the new finding is the old one at another site, since nothing was signed where it is."""
        signed_there = any(each.seen and each.id == old.id and each.overlaps(new) for each in self.before)
        return not signed_there and (old.kind == new.kind or not (old.kind and new.kind))

    def coded(self, unread_adds_nothing: bool) -> list[Finding]:
        """Another size or side corrects a signed finding, unless its sentence says "also"."""
        vocabulary, kept = self.vocabulary, self.before
        for sentence in self.read.sentences:
            corrects = not _ADDS.search(self.read.words(sentence))
            for new in sentence.findings:
                kept = [left for old in kept for left in self._after(old, new, corrects)]
        doubted = [
            old for old in kept for d in self._suspected if vocabulary.denies(old, d) or vocabulary.denies(d, old)
        ]
        kinds = [
            each for sentence in self.read.sentences for each in sentence.not_there if each.attributes.keys() - {"side"}
        ]
        doubted += [old for old in kept if any(old.but(state=State.PRESENT).covers(each) for each in kinds)]
        if self.unread and not unread_adds_nothing:
            doubted += [each for each in kept if each.state is State.ABSENT]
        return vocabulary.findings([*(each for each in kept if each not in doubted), *self.read.findings])

    def is_normal(self, unread_adds_nothing: bool) -> bool:
        abnormal = any(each.state is not State.ABSENT for each in (*self.coded(True), *self._suspected))
        return (self.signed.normal or self.read.normal) and not abnormal and (unread_adds_nothing or not self.unread)

    def changes_anything(self, unread_adds_nothing: bool) -> bool:
        after = set(self.coded(unread_adds_nothing)), self.is_normal(unread_adds_nothing)
        return after != (set(self.before), self.signed.normal)

    def _new(self, findings: list[Finding]) -> list[Finding]:
        return [each for each in findings if not any(old.seen and old.is_like(each) for old in self.before)]

    @cached_property
    def critical(self) -> list[str]:
        return critical_names(self.vocabulary, self._new(self.read.findings))

    @cached_property
    def maybe_critical(self) -> list[str]:
        return [
            name for name in critical_names(self.vocabulary, self._new(self._suspected)) if name not in self.critical
        ]

    def cautions(self) -> Iterator[str]:
        """What it will change, and what it may mean to change and does not."""
        if MERGE_MARK in self.text:
            yield MERGED
        after = self.coded(True)
        untaken = [d.finding for d in self.read.doubts if d.finding and d.why != Caution.HISTORY]
        parts = {
            "It withdraws": [each for each in self.before if each.seen and not any(map(each.is_like, after))],
            "It adds": [each for each in after if each.seen and each not in self.before],
            "It may say this, which is not coded": [each for each in self._new(untaken) if each.seen],
        }
        for opening, findings in parts.items():
            if findings:
                yield f"{opening}: {'; '.join(phrase(self.vocabulary, each) for each in findings)}."
