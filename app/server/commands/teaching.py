"""The signs that a lead reader adds to the site's catalogue."""

from typing import Annotated, Literal

from pydantic import AfterValidator, StringConstraints

from app.server.commands.registry import Caller, Id, Nothing, command
from core.access.accounts import Role
from core.audit.details import TaughtSign
from core.documents import Document
from core.reading import taught_signs as taught


def _one_line(text: str) -> str:
    if not (line := " ".join(text.split())).isprintable():
        raise ValueError("it holds a character that cannot be printed")
    return line


Name = Annotated[str, StringConstraints(strip_whitespace=True, min_length=3, max_length=60), AfterValidator(_one_line)]
Definition = Annotated[
    str, StringConstraints(strip_whitespace=True, min_length=1, max_length=500), AfterValidator(_one_line)
]


class Teach(Document):
    name: Name
    definition: Definition
    links: dict[str, Literal[1, -1]]
    replaces: tuple[Id, int] | None = None  # the id and version of the sign that is being changed


class OneSign(Document):
    id: Id


class TaughtSigns(Document):
    signs: list[TaughtSign]


@command(Role.LEAD)
def taught_signs(caller: Caller, request: Nothing) -> TaughtSigns:
    return TaughtSigns(signs=[sign for sign in taught.taught_signs(caller.room.log).values() if not sign.withdrawn])


@command(Role.LEAD)
def teach_sign(caller: Caller, request: Teach) -> TaughtSign:
    room, asked = caller.room, (request.name, request.definition, request.links, request.replaces)
    sign = taught.teach_sign(room.archive, room.bundle, caller.name, *asked)
    room.try_taught_signs()
    return sign


@command(Role.LEAD)
def withdraw_sign(caller: Caller, request: OneSign) -> Nothing:
    taught.withdraw_sign(caller.room.archive, caller.name, request.id)
    caller.room.try_taught_signs()
    return Nothing()
