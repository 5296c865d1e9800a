"""The rows of a case set that is read in turn, and how far the reader has come in it."""

from collections import defaultdict

from app.server.views.case import score_text, verdict_text
from app.server.views.worklist import WorklistRow
from core.cases.answers import answers_to
from core.cases.lists import TurnList
from core.studies.cases import Use


def _standing(listed: TurnList) -> str:
    done, count = sum(turn.done for turn in listed.turns), len(listed.turns)
    if not count:
        return "You have read every case of this set as clinical work, so none is left for you."
    return f"You have read all {count:,}. Thank you." if done == count else f"{done:,} of {count:,} read."


def in_turn(listed: TurnList, rows: dict[str, WorklistRow]) -> tuple[dict[str, WorklistRow], str]:
    """The rows, which say nothing but a resident's own verdict, and a line on the whole set."""
    verdicts, standing = {}, _standing(listed)
    if listed.case_set.use is Use.TEACHING:
        answers = list(answers_to(listed.connection, listed.case_set.name, listed.reader))
        by_study = defaultdict(list)
        for answer in answers:
            by_study[answer.study].append(answer)
        verdicts = {study: verdict_text(own) for study, own in by_study.items()}
        standing += f" {score_text(answers)}" if answers else ""
    plain: dict[str, object] = {"pending": False, "tier": None, "flags": []}
    return {
        name: row.model_copy(update=plain | {"remark": verdicts.get(name, "")}) for name, row in rows.items()
    }, standing
