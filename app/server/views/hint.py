"""How a hint was read, clause by clause."""

from collections.abc import Sequence
from itertools import groupby
from typing import cast

from core.documents import Document
from core.inference.edits import Setting, Side
from core.language.hints import Understood
from core.model.model import Model


class HintWords(Document):
    text: str
    unknown: bool


class Suggestion(Document):
    label: str
    concept: str
    setting: Setting
    side: Side


class HintLine(Document):
    words: list[HintWords]
    sets: list[str]
    remark: str  # why the rest sets nothing
    suggestions: list[Suggestion]


def _label(model: Model, item: Understood, present: bool) -> str:
    name = model.catalogue.concepts[model.catalogue.concept_index(item.concept or "")].name
    return ", ".join(filter(None, [f"{name}: {'present' if present else 'absent'}", item.side]))


def _words(clause: str, items: Sequence[Understood]) -> list[HintWords]:
    unknown = {place for item in items for start, end in item.unknown for place in range(start, end)}
    runs = groupby(range(len(clause)), unknown.__contains__)
    return [HintWords(text="".join(clause[place] for place in places), unknown=marked) for marked, places in runs]


def _line(model: Model, clause: str, items: Sequence[Understood]) -> HintLine:
    return HintLine(
        words=_words(clause, items),
        sets=[_label(model, item, item.present) for item in items if item.present is not None],
        remark="; ".join(dict.fromkeys(item.why for item in items if item.present is None)),
        suggestions=[
            Suggestion(
                label=_label(model, item, item.suggested),
                concept=item.concept,
                setting=Setting.PRESENT if item.suggested else Setting.ABSENT,
                side=cast(Side, item.side),
            )
            for item in items
            if item.concept and item.suggested is not None
        ],
    )


def hint_lines(model: Model, understood: Sequence[Understood]) -> list[HintLine]:
    return [_line(model, clause, list(items)) for clause, items in groupby(understood, lambda item: item.clause)]
