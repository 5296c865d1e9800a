"""Tell the administrator what went wrong, through `logging` and without anything that identifies a patient."""

import logging
import time
import traceback

from core.errors import HilumError, Unavailable

LOGGER = logging.getLogger("hilum")
_REPEAT_SECONDS = 60
_last_logged: dict[str, float] = {}


def _cause(error: BaseException) -> str:
    """The cause in a few words. Only the database's and the disk's own words are given: others may quote a tag."""
    if isinstance(error, Unavailable):
        return str(error)
    if isinstance(error, OSError) and error.strerror:
        return f"{error.strerror}."
    return f"{type(error).__name__}."


def log_problem(text: str) -> None:
    """Log an error. While it keeps happening, it is repeated once a minute."""
    now = time.monotonic()
    if now - _last_logged.get(text, -_REPEAT_SECONDS) >= _REPEAT_SECONDS:
        _last_logged[text] = now
        LOGGER.error("%s", text)


def log_failure(error: BaseException, doing: str = "A request") -> None:
    """Log that `doing` failed, with the place in the code if the error was unexpected."""
    text = f"{doing} failed: {_cause(error)}"
    if not isinstance(error, HilumError | OSError):
        text += "\n" + "".join(traceback.format_tb(error.__traceback__))
    log_problem(text)
