"""The exceptions that users see. Programs tell them apart by `code`, never by their text."""

from pydantic import ValidationError


class HilumError(Exception):
    """A problem with the user's input or set-up. Its text is shown as it is, without a traceback."""

    code: str = "invalid"


class Stale(HilumError):
    """The request was made from a state that has since changed."""

    code = "stale"


class Gone(HilumError):
    """The study was removed."""

    code = "gone"


class Forbidden(HilumError):
    """The login lacks the role."""

    code = "forbidden"


class Unavailable(HilumError):
    """The database or the disk failed. Nothing of the attempt was stored, and it may work later."""

    code = "unavailable"


class Damaged(HilumError):
    """Something stored is not as it was written."""

    code = "damaged"


def explain_invalid(subject: object, error: ValidationError) -> HilumError:
    """Name each invalid field of a file."""
    problems = (
        ": ".join(filter(None, [".".join(map(str, item["loc"])), item["msg"].removeprefix("Value error, ")]))
        for item in error.errors()
    )
    return HilumError(f"{subject}: {'; '.join(problems)}")
