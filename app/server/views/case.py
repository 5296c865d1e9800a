"""A case of a case set: how far the reader has come, and what they may see of its key."""

from typing import Literal

from core.cases.answers import Answer, Score
from core.documents import Document
from core.reading.editor import ReadingEditor
from core.studies.cases import StoredCase, Use

Verdict = Literal["found", "missed", "false_call", "in_key"]


class KeyLine(Document):
    diagnosis: str
    name: str
    verdict: Verdict


class KeyView(Document):
    lines: list[KeyLine]  # what the key has, and what the reader called in vain
    unknown: list[str]  # the names of what the reader called, and the key leaves open
    report: str
    answered: bool  # whether the verdicts are on a first read


class CaseView(Document):
    case_set: str
    use: Use
    stage: Literal["blind", "aided", "done"]
    key: KeyView | None


def _count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def score_text(answers: list[Answer]) -> str:
    score = Score.of(answers)
    found = f"{score.found:,} of {_count(score.findings, 'finding')} found"
    return (
        f"{score.right:,} of {_count(score.cases, 'case')} right. {found}, {_count(score.false_calls, 'false call')}."
    )


def verdict_text(answers: list[Answer]) -> str:
    """On one case."""
    score = Score.of(answers)
    missed = score.findings - score.found
    faults = [missed and f"{missed} missed", score.false_calls and _count(score.false_calls, "false call")]
    return ", ".join(fault for fault in faults if fault) or "Right"


def _key_view(editor: ReadingEditor, case: StoredCase) -> KeyView:
    key, called = case.key.diagnoses, editor.reading.first_read
    names = {name: each.name for name, each in editor.vocabulary.diagnoses.items()}

    def verdict(name: str) -> Verdict:
        if called is None:
            return "in_key"
        return "false_call" if not key[name] else "found" if name in called else "missed"

    told = [name for name, present in key.items() if present or name in (called or ())]
    return KeyView(
        lines=[KeyLine(diagnosis=name, name=names.get(name, name), verdict=verdict(name)) for name in told],
        unknown=[names.get(name, name) for name in called or () if name not in key],
        report=case.key.report,
        answered=called is not None,
    )


def case_view(editor: ReadingEditor, hidden: bool) -> CaseView | None:
    """A reader study never shows its key, since its readers talk to each other."""
    if (case := editor.case) is None:
        return None
    is_study = case.use is Use.STUDY
    return CaseView(
        case_set=case.case_set,
        use=case.use,
        stage="blind" if hidden else "aided" if is_study and not editor.reading.finished else "done",
        key=None if hidden or is_study else _key_view(editor, case),
    )
