"""What every step on a reading shares."""

from collections.abc import Callable
from contextlib import suppress

import torch

from app.server.commands.registry import Caller
from app.server.commands.worklist import OneStudy
from app.server.views.reading import ReadingView, reading_view
from core.documents import Document
from core.errors import Damaged, Stale, Unavailable
from core.reading.editor import ReadingEditor


class Step(OneStudy):
    revision: int


class StepReply(Document):
    reading: ReadingView


def shown(editor: ReadingEditor, newest_model: bool = False) -> ReadingView:
    """Whatever was asked has been committed by now, so a model that cannot run must not make it read as a failure."""
    problem = ""
    try:
        editor.refresh(newest_model)
    except (Damaged, Unavailable, Stale) as error:
        problem = "" if isinstance(error, Stale) else f"The model has not read every film. {error}"
    with suppress(Unavailable):  # the words are read again at the next request, and at signing
        editor.follow_words()
    return reading_view(editor, problem)


def take_step(caller: Caller, request: Step, act: Callable[[ReadingEditor], None]) -> StepReply:
    # A click is hundreds of tiny tensor operations, and this spares each its bookkeeping.
    with torch.inference_mode(), caller.room.editing(caller.name, request.study, request.revision) as editor:
        act(editor)
        return StepReply(reading=shown(editor))
