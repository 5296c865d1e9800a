"""The list of findings, what was taken from each sentence, and the words in which a finding can be described."""

from collections.abc import Iterator, Sequence
from itertools import groupby

from core.documents import Document
from core.findings import Finding, State
from core.language.drafting import capitalised, label, noun_phrase, phrase, sentence
from core.language.parsing import ReadSentence, ReadText
from core.language.report_wording import report_wording
from core.language.template import Template
from core.language.vocabulary import Vocabulary


class FindingView(Document):
    finding: Finding
    label: str
    signs: list[str]  # its own, and those that it implies
    critical: bool
    retraction: str  # the sentence with which an addendum takes it back


class Words(Document):
    text: str
    unknown: bool


class SentenceView(Document):
    words: list[Words]
    taken: list[FindingView]  # as they stand in the list
    cleared: str  # the signs that a word like "clear" denies
    offered: list[FindingView]  # what it may say, and one click adds
    remark: str  # why something was not taken


class SignWords(Document):
    id: str
    name: str
    group: str
    sided: bool
    countable: bool
    places: list[str]
    severities: list[str]
    ages: list[str]
    kinds: list[str]
    tips: list[str]


class VocabularyView(Document):
    signs: list[SignWords]
    macros: dict[str, str]  # the site's


def finding_view(vocabulary: Vocabulary, finding: Finding) -> FindingView:
    denial = Finding(id=finding.id, state=State.ABSENT, side="" if finding.side == "bilateral" else finding.side)
    return FindingView(
        finding=finding,
        label=label(vocabulary, finding),
        signs=[each.id for each in vocabulary.implied(finding)],
        critical=vocabulary.is_critical(finding),
        retraction=sentence(phrase(vocabulary, denial)) if finding.seen else "",
    )


def _words(text: str, read: ReadSentence) -> list[Words]:
    unknown = {place for start, end in read.unknown for place in range(start, end)}
    runs = (
        groupby(range(read.start, read.end), unknown.__contains__)
        if unknown
        else [(False, range(read.start, read.end))]
    )
    return [Words(text="".join(text[place] for place in places), unknown=marked) for marked, places in runs]


def sentence_views(vocabulary: Vocabulary, read: ReadText, listed: Sequence[Finding]) -> Iterator[SentenceView]:
    for each in read.sentences:
        stated = [finding for finding in each.findings if finding not in each.broad]
        in_list = {finding: next((other for other in listed if other.covers(finding)), None) for finding in stated}
        overruled = [finding for finding, found in in_list.items() if found is None]
        doubted = (doubt.finding for doubt in each.doubts if doubt.finding)
        offered = [finding for finding in (*overruled, *doubted) if not any(other.covers(finding) for other in listed)]
        remarks = [*(doubt.why for doubt in each.doubts), *(["you have since set it otherwise"] if overruled else [])]
        cleared = [noun_phrase(vocabulary, finding) for finding in each.findings if finding in each.broad]
        yield SentenceView(
            words=_words(read.text, each),
            taken=[finding_view(vocabulary, found) for found in dict.fromkeys(in_list.values()) if found],
            cleared=", ".join(cleared),
            offered=[finding_view(vocabulary, finding) for finding in dict.fromkeys(offered)],
            remark="; ".join(dict.fromkeys(remarks)),
        )


def vocabulary_view(vocabulary: Vocabulary, template: Template) -> VocabularyView:
    """Without the signs that are another sign with an attribute, which are described as that."""
    signs = [
        SignWords(
            id=name,
            name=capitalised(noun_phrase(vocabulary, Finding(id=name, state=State.PRESENT))),
            group=sign.group,
            sided=vocabulary.description(name).sided,
            countable=bool(vocabulary.description(name).several),
            places=list(vocabulary.places(name)),
            severities=list(vocabulary.scale(name)),
            ages=list(vocabulary.ages(name)),
            kinds=list(vocabulary.kinds(name)),
            tips=list(report_wording().tips) if vocabulary.has_tip(name) else [],
        )
        for name, sign in vocabulary.signs.items()
        if name not in vocabulary.definitions
    ]
    return VocabularyView(signs=signs, macros=template.macros)
