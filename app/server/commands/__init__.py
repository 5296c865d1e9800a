"""Everything that the page can ask of the server, apart from moving files."""

from pydantic import JsonValue, ValidationError

from app.server.commands import (
    demo,
    explaining,
    films,
    findings,
    intake,
    notices,
    pacs,
    priors,
    reading,
    reporting,
    session,
    teaching,
    worklist,
)
from app.server.commands.registry import COMMANDS, Caller, Failure
from core.documents import Document
from core.errors import HilumError, Unavailable, explain_invalid
from core.failures import log_failure

__all__ = [
    "answer",
    "demo",
    "explaining",
    "films",
    "findings",
    "intake",
    "notices",
    "pacs",
    "priors",
    "reading",
    "reporting",
    "session",
    "teaching",
    "worklist",
]


class Message(Document):
    command: str
    reader: str = ""  # whose name the tab shows
    arguments: dict[str, JsonValue] = {}


def _run(caller: Caller, message: object) -> str:
    try:
        asked = Message.model_validate_json(message) if isinstance(message, bytes) else Message.model_validate(message)
        if (command := COMMANDS.get(asked.command)) is None:
            raise HilumError("There is no such command.")
        # Only a tab that is starting does not yet show a name.
        shown = caller.name if command.handler is session.start else asked.reader
        caller.admit(shown, command.role, command.deliberate)
        request = command.request.model_validate(asked.arguments)
    except ValidationError as error:
        raise explain_invalid("That is not valid", error) from error
    return command.handler(caller, request).model_dump_json()


def answer(caller: Caller, message: object) -> str:
    """JSON: {"result": REPLY} or {"error": {"code", "message"}}."""
    try:
        return f'{{"result":{_run(caller, message)}}}'
    except HilumError as error:
        if isinstance(error, Unavailable):
            log_failure(error)
        failure = Failure.of(error)
    except OSError as error:
        log_failure(error)
        failure = Failure.of(Unavailable(f"The data folder cannot be used ({error.strerror})."))
    except Exception as error:
        log_failure(error)
        failure = Failure(code="internal", message="Hilum met an internal error. The server's output says where.")
    return f'{{"error":{failure.model_dump_json()}}}'
