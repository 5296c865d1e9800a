"""A command is a function from a caller and a request model to a reply model."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Annotated, Any, NamedTuple, Self, TypeVar, get_type_hints

from pydantic import BaseModel, Field

from app.server.site import Site
from core.access.accounts import Role
from core.access.logins import Login, Logins
from core.documents import Document
from core.errors import Forbidden, HilumError
from core.reading.room import ReadingRoom

Id = Annotated[str, Field(pattern=r"^[\w-]{1,64}$")]
Text = Annotated[str, Field(max_length=500_000)]


class OtherLogin(HilumError):
    code = "locked"


class Nothing(Document):
    pass


class Failure(Document):
    code: str
    message: str

    @classmethod
    def of(cls, error: HilumError) -> Self:
        return cls(code=error.code, message=str(error))


@dataclass(frozen=True)
class Caller:
    """One request of one authenticated user. The reader in the log is always that user."""

    served: Site
    room: ReadingRoom
    login: Login
    logins: Logins

    @classmethod
    def of(cls, served: Site, state: Any) -> Self:
        """From what the guard left in the request's state."""
        return cls(served, served.room, state.login, state.logins)

    @property
    def name(self) -> str:
        return self.login.name

    @property
    def reads(self) -> bool:
        return Role.READER in self.login.roles

    def admit(self, shown: str, role: Role | None, deliberate: bool) -> Self:
        """A browser's tabs share one cookie, so a tab that was left open must not act for whoever logged in next."""
        if shown != self.name:
            raise OtherLogin("Someone else has logged in since this tab was opened.")
        if role and role not in self.login.roles:
            raise Forbidden(f"This needs the {role} role.")
        if deliberate:
            self.logins.touch(self.login)
        return self


Handler = TypeVar("Handler", bound=Callable[[Caller, Any], BaseModel])


class Command(NamedTuple):
    handler: Callable[[Caller, Any], BaseModel]
    request: type[BaseModel]
    reply: type[BaseModel]
    role: Role | None
    deliberate: bool  # what the page sends by itself does not hold off the idle lock


COMMANDS: dict[str, Command] = {}


def command(role: Role | None, deliberate: bool = True) -> Callable[[Handler], Handler]:
    def register(handler: Handler) -> Handler:
        _, request, reply = get_type_hints(handler).values()
        COMMANDS[handler.__name__.rstrip("_")] = Command(handler, request, reply, role, deliberate)
        return handler

    return register
