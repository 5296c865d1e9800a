"""Named users with argon2 password hashes. They live beside the log, so that several servers share them."""

import getpass
import os
import re
from enum import StrEnum
from functools import cache
from typing import NamedTuple

import sqlalchemy as sa
from argon2 import PasswordHasher
from argon2.exceptions import VerificationError

from core.audit import details
from core.audit.details import Action
from core.audit.events import Entry
from core.audit.log import AuditLog
from core.errors import HilumError
from core.store.schema import users

MIN_PASSWORD_LENGTH = 10
_NAME = re.compile(r"\w[\w.@-]{0,63}")
_HASHER = PasswordHasher()


class Role(StrEnum):
    READER = "reader"
    LEAD = "lead"  # a reader who may also teach the site a sign
    AUDITOR = "auditor"

    @property
    def grants(self) -> frozenset["Role"]:
        return frozenset([self, Role.READER] if self is Role.LEAD else [self])


class Account(NamedTuple):
    name: str
    role: Role
    password_hash: str


def os_user() -> str:
    """From the account database where there is one, since anyone can set $USER."""
    try:
        import pwd

        return pwd.getpwuid(os.getuid()).pw_name
    except (ImportError, KeyError):
        return getpass.getuser()


def add_user(log: AuditLog, name: str, role: Role, password: str) -> None:
    if not _NAME.fullmatch(name):
        raise HilumError("A user name has up to 64 letters, digits, dots, dashes or @ signs, and no spaces.")
    if len(password) < MIN_PASSWORD_LENGTH:
        raise HilumError(f"A password needs at least {MIN_PASSWORD_LENGTH} characters.")
    row = {"name": name.casefold(), "role": role, "password_hash": _HASHER.hash(password)}
    with log.database.writing() as connection:
        if connection.scalar(sa.select(users.c.name).where(users.c.name == row["name"])):
            raise HilumError(
                f"The user {name} exists. To change the password or role, remove the user and add it again."
            )
        connection.execute(users.insert(), row)
        detail = details.Account(user=row["name"], role=role)
        log.append_in(connection, Entry(os_user(), Action.ADD_USER, detail=detail))


def remove_user(log: AuditLog, name: str) -> None:
    with log.database.writing() as connection:
        if not connection.execute(users.delete().where(users.c.name == name.casefold())).rowcount:
            raise HilumError(f"There is no user {name}.")
        log.append_in(connection, Entry(os_user(), Action.REMOVE_USER, detail=details.Account(user=name.casefold())))


def list_users(log: AuditLog, name: str | None = None) -> list[Account]:
    query = sa.select(users).order_by(users.c.name)
    with log.database.reading() as connection:
        rows = connection.execute(query if name is None else query.where(users.c.name == name.casefold()))
        return [Account(row.name, Role(row.role), row.password_hash) for row in rows]


def find_user(log: AuditLog, name: str) -> Account | None:
    return next(iter(list_users(log, name)), None) if _NAME.fullmatch(name) else None


@cache
def _decoy_hash() -> str:
    return _HASHER.hash("decoy")


def password_matches(account: Account | None, password: str) -> bool:
    """Takes as long for an unknown name as for a known one."""
    try:
        return _HASHER.verify(account.password_hash if account else _decoy_hash(), password) and account is not None
    except VerificationError:
        return False
