"""`hilum user ...`."""

import sys
from typing import Annotated, Literal

from typer import Option, Typer, prompt

from app.cli.audit import opened
from app.cli.options import Database, DataDir

cli = Typer(help="Manage the accounts of a shared server.", no_args_is_help=True)


@cli.command()
def add(
    name: str,
    role: Annotated[Literal["reader", "lead", "auditor"], Option()] = "reader",
    data_dir: DataDir = None,
    database: Database = None,
) -> None:
    """Add an account. The password is asked for, or read from standard input."""
    from core.access import accounts

    password = (
        prompt("Password", hide_input=True, confirmation_prompt=True)
        if sys.stdin.isatty()
        else sys.stdin.readline().rstrip("\r\n")
    )
    with opened(data_dir, database, create=True) as log:
        accounts.add_user(log, name, accounts.Role(role), password)
    print(f"Added the {role} {name.casefold()}.")


@cli.command()
def remove(name: str, data_dir: DataDir = None, database: Database = None) -> None:
    """Remove an account and end its logins. Its events stay."""
    from core.access import accounts

    with opened(data_dir, database) as log:
        accounts.remove_user(log, name)


@cli.command("list")
def list_(data_dir: DataDir = None, database: Database = None) -> None:
    """List the accounts."""
    from core.access import accounts

    with opened(data_dir, database) as log:
        for account in accounts.list_users(log):
            print(account.name, account.role)
