"""Who is at the other end: the holder of the launch token, or a logged-in account. Every server sees the same rows."""

import secrets
import time
from dataclasses import dataclass

import sqlalchemy as sa

from core.access import accounts
from core.access.accounts import Role
from core.audit.details import Action, Logout
from core.audit.events import Entry, digest
from core.audit.log import AuditLog
from core.errors import HilumError
from core.store.schema import login_attempts, logins, users

THROTTLE_SECONDS = 300
ATTEMPTS = {"name": 5, "address": 30}
TOKEN_IDLE_SECONDS = 24 * 3600
CLOCK_SKEW_SECONDS = 10  # between the servers of one site
_UNKNOWN = "(unknown)"
_WITH_ACCOUNT = sa.select(logins, users.c.role, users.c.password_hash).outerjoin(users, users.c.name == logins.c.name)


class Throttled(HilumError):
    code = "throttled"


@dataclass(frozen=True)
class Login:
    key: str
    name: str
    roles: frozenset[Role]
    last_active: float


@dataclass(frozen=True)
class Logins:
    log: AuditLog
    token: str  # empty on a server with accounts
    idle_seconds: float

    def _count_attempt(self, **sources: str) -> str:
        """Counted before the password is checked, so that parallel guesses cannot outrun the limit."""
        now, attempt = time.time(), secrets.token_hex(8)
        with self.log.database.writing() as connection:
            recent = login_attempts.c.time.between(now - THROTTLE_SECONDS, now + THROTTLE_SECONDS)
            connection.execute(login_attempts.delete().where(~recent))
            for kind, value in sources.items():
                source = self.log.pseudonym(kind, value)
                tries = connection.execute(sa.select(sa.func.count()).where(login_attempts.c.source == source))
                if tries.scalar_one() >= ATTEMPTS[kind]:
                    raise Throttled(f"Too many failed logins. Try again in {THROTTLE_SECONDS // 60} minutes.")
                connection.execute(login_attempts.insert(), {"attempt": attempt, "source": source, "time": now})
        return attempt

    def _begin(self, connection: sa.Connection, name: str, account: str) -> str:
        cookie, now = secrets.token_urlsafe(32), time.time()
        own_kind = (logins.c.account == "") if self.token else (logins.c.account != "")
        self._end(connection, own_kind & (logins.c.last_active < now - self.idle_seconds), "idle")
        row = {"cookie": digest(cookie), "name": name, "account": account, "last_active": now}
        connection.execute(logins.insert(), row)
        self.log.append_in(connection, Entry(name, Action.LOGIN))
        return cookie

    def with_token(self, token: str, address: str) -> str | None:
        """A new cookie value, or None."""
        if self.token and secrets.compare_digest(token.encode(errors="replace"), self.token.encode()):
            with self.log.database.writing() as connection:
                return self._begin(connection, accounts.os_user(), "")
        self._count_attempt(address=address)
        self.log.append(Entry(_UNKNOWN, Action.LOGIN_FAILED))
        return None

    def with_password(self, name: str, password: str, address: str) -> str | None:
        attempt = self._count_attempt(name=name.casefold(), address=address)
        account = accounts.find_user(self.log, name)
        if not accounts.password_matches(account, password) or account is None:
            # An unknown name is not logged: it is often a password typed in the wrong box.
            self.log.append(Entry(account.name if account else _UNKNOWN, Action.LOGIN_FAILED))
            return None
        of_name = login_attempts.c.source == self.log.pseudonym("name", account.name)
        with self.log.database.writing() as connection:
            connection.execute(login_attempts.delete().where(of_name | (login_attempts.c.attempt == attempt)))
            return self._begin(connection, account.name, digest(account.password_hash))

    def find(self, cookie: str) -> Login | None:
        rows = self.log.database.fetch(_WITH_ACCOUNT.where(logins.c.cookie == digest(cookie))) if cookie else []
        # A token's login has every role, so it must never open a server that asks for accounts.
        if not rows or bool(rows[0].account) == bool(self.token):
            return None
        (row,) = rows
        # A use in the future means that the clock was set back, and then nobody knows how long it has been idle.
        if not -CLOCK_SKEW_SECONDS <= time.time() - row.last_active <= self.idle_seconds:
            self.end(row.cookie, "idle")
        elif row.account and row.account != digest(row.password_hash or ""):
            self.end(row.cookie, "account removed")
        else:
            return Login(
                row.cookie, row.name, Role(row.role).grants if row.account else frozenset(Role), row.last_active
            )
        return None

    def touch(self, login: Login) -> None:
        """Hold off the idle lock. Not on every click, which would double its commits."""
        if (now := time.time()) - login.last_active > self.idle_seconds / 50:
            with self.log.database.writing() as connection:
                connection.execute(logins.update().where(logins.c.cookie == login.key), {"last_active": now})

    def end(self, key: str, why: str) -> None:
        with self.log.database.writing() as connection:
            self._end(connection, logins.c.cookie == key, why)

    def _end(self, connection: sa.Connection, which: sa.ColumnElement[bool], why: str) -> None:
        for name in connection.scalars(sa.select(logins.c.name).where(which)).all():
            self.log.append_in(connection, Entry(name, Action.LOGOUT, detail=Logout(why=why)))
        connection.execute(logins.delete().where(which))
