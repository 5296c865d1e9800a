"""What a hint does to a reader's edits."""

from collections.abc import Iterable
from typing import cast

from core.inference.edits import Edits, Setting, Side, overruled_by, with_edit
from core.language.hints import Understood
from core.model.model import Model


def with_hint(model: Model, edits: Edits, understood: Iterable[Understood]) -> Edits:
    """A hint is a new statement of what is there, so it replaces what it contradicts. It keeps an unsaid side."""
    for item in understood:
        if item.concept and item.present is not None:
            side = cast(Side, item.side) or (edits[item.concept].side if item.concept in edits else "")
            setting = Setting.PRESENT if item.present else Setting.ABSENT
            others = overruled_by(model, edits, item.concept, item.present)
            edits = with_edit(model, others, item.concept, setting, side=side)
    return edits
