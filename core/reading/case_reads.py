"""What a reader answered on a case, as the row that is stored with the event."""

from core.audit.details import Action, CaseAnswer, FirstRead
from core.model.model import Model
from core.reading.prediction import unedited_flags
from core.reading.state import Reading
from core.studies.cases import CaseRead


def blind_read(reading: Reading, answer: FirstRead) -> CaseRead:
    return CaseRead(
        study=reading.study,
        reader=reading.reader,
        aided=False,
        findings=answer.findings,
        confidence=answer.confidence,
        seconds=reading.seconds_between([Action.OPEN], Action.FIRST_READ),
    )


def aided_read(model: Model, reading: Reading, answer: CaseAnswer) -> CaseRead:
    """Its time runs from when the model's result, or its refusal, was shown."""
    return CaseRead(
        study=reading.study,
        reader=reading.reader,
        aided=True,
        findings=answer.findings,
        confidence=answer.confidence,
        seconds=reading.seconds_between([Action.PREDICT, Action.REFUSE], Action.FINISH_CASE),
        model=reading.model,
        flags=sorted(unedited_flags(model, reading)) if reading.model_concepts else None,
    )
