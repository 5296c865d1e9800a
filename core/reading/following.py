"""The findings follow the words, and Hilum's sentences follow the findings."""

from collections.abc import Mapping
from dataclasses import replace
from typing import cast

from core.findings import Source
from core.language.parsing import parse_report
from core.language.vocabulary import Vocabulary
from core.reading.drafting import READ_SECTIONS, DraftReport
from core.reading.drafts import Basis, EarlierText, StoredDraft
from core.reading.section_text import SectionText
from core.reading.signed_text import Section
from core.reading.statements import ListEditor
from core.reading.work import Work

_EARLIER_TEXTS = 40


def following_words(report: DraftReport, section: Section, followed: SectionText | None) -> Work:
    """The work once the section's text is read. `followed` is the text that was read last."""
    typed, vocabulary, work = report.typed[section], report.vocabulary, report.work
    # An emptied section withdraws nothing: the impression then stands alone.
    if section is Section.FINDINGS and typed.text.strip():
        gone = [line for line in typed.lines if line not in typed.intact]
        # Drafted as it was before the typing, since Hilum says nothing of what the reader now words.
        before = replace(report, typed={**report.typed, section: followed or SectionText()})
        stated = (
            [each for line in before.drafted[section] if line.text in gone for each in line.findings] if gone else []
        )
        work = ListEditor(vocabulary, report.template, work).without_lines(gone, stated) if gone else work
    source = cast(Source, section.value)
    was = followed.own_words if followed else ""
    return ListEditor(vocabulary, report.template, work).with_words(source, was, typed.own_words)


def before_this_sentence(vocabulary: Vocabulary, followed: SectionText | None, typed: SectionText) -> EarlierText:
    """What an undo of this step returns to: the text before it, less the first words of the sentence being typed."""
    was = followed.text if followed else "\n".join(typed.lines)
    place = next((at for at, pair in enumerate(zip(was, typed.text, strict=False)) if pair[0] != pair[1]), len(was))
    sentences = parse_report(vocabulary, typed.own_words).sentences
    start = next((each.start for each in sentences if each.end > place or each.end >= len(typed.text)), place)
    if followed is None:
        return EarlierText(text=None, sentence=start)
    for each in parse_report(vocabulary, followed.own_words).sentences:
        if each.start == start and not each.findings and was[each.end - 1] not in ".?!":
            text = (was[:start] + was[each.end :].lstrip(" ")).rstrip(" ")
            return EarlierText(text=followed.model_copy(update={"text": text}), sentence=start)
    return EarlierText(text=followed, sentence=start)


def is_mid_word(vocabulary: Vocabulary, typed: SectionText, caret: int | None) -> bool:
    """Whether the word at the caret is still unknown. Reading it would take back its whole sentence for a moment."""
    if caret is None or not typed.text[caret - 1 : caret].isalnum():
        return False
    sentences = parse_report(vocabulary, typed.own_words).sentences
    return any(start < caret <= end for each in sentences for start, end in each.unknown)


def remembering(draft: StoredDraft, event: int, earlier: EarlierText) -> StoredDraft:
    basis = draft.basis or Basis()
    texts = dict([*basis.earlier.items(), (event, earlier)][-_EARLIER_TEXTS:])
    return draft.model_copy(update={"basis": basis.model_copy(update={"earlier": texts})})


def restored(draft: StoredDraft, event: int, undone: int) -> StoredDraft:
    """With the text from before the step `undone`. The present one is kept under `event`, to come back to."""
    if draft.basis is None or (earlier := draft.basis.earlier.get(undone)) is None:
        return draft
    texts = remembering(draft, event, EarlierText(text=draft.words if draft.typed else None)).basis or Basis()
    words = earlier.text or SectionText()
    basis = Basis(lines=words.lines, followed=earlier.text, earlier=texts.earlier, given_back=earlier.text is None)
    return StoredDraft(revision=draft.revision + 1, text=words.text, basis=basis)


def redrafted(report: DraftReport, section: Section, draft: StoredDraft) -> StoredDraft:
    """A typed section once it has been read, with Hilum's sentences brought up to date."""
    basis, drafted = draft.basis or Basis(), report.drafted_texts(section)
    taken_out = (line for line in draft.words.lines if line not in draft.words.intact)
    unwanted = {*basis.declined, *taken_out}
    declined = tuple(line for line in drafted if line in unwanted or basis.inherited)
    words = report.redrafted(section, declined)
    followed = words if section in READ_SECTIONS else None
    basis = Basis(lines=words.lines, declined=declined, followed=followed, earlier=basis.earlier)
    revision = draft.revision + (words.text != draft.text)
    return draft.model_copy(update={"text": words.text, "basis": basis, "revision": revision})


def as_signed(report: DraftReport, stored: Mapping[Section, StoredDraft], texts: Mapping[Section, str]) -> DraftReport:
    """The report with exactly these words, whether or not they were ever saved as a draft."""
    shown = {section: report.text(section) for section in READ_SECTIONS}
    for section in READ_SECTIONS:
        words = SectionText(text=texts.get(section, ""), lines=shown[section].lines)
        report = replace(report, typed={**report.typed, section: words})
        report = replace(report, work=following_words(report, section, stored[section].followed))
    return report
