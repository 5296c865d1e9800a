"""Options that several commands share. Commands import heavy libraries only when they run, so --help is instant."""

from pathlib import Path
from typing import Annotated

from rich.console import Console
from typer import Option

DataDir = Annotated[
    Path | None,
    Option(
        "--data-dir", help="Folder of audit.db, films and models.", show_default="sessions/, or your user data folder"
    ),
]
Database = Annotated[
    str | None,
    Option("--database", metavar="URL", envvar="HILUM_DATABASE", help="Use PostgreSQL in place of audit.db."),
]
ModelDir = Annotated[Path, Option("--model", help="A model bundle.", show_default="the shipped model")]
SiteModelDir = Annotated[
    Path | None, Option("--model", help="A model bundle.", show_default="the one switched to, or the shipped model")
]
DataRoot = Annotated[Path | None, Option("--data", help="Use this folder in place of the recipe's `data`.")]
AsJson = Annotated[bool, Option("--json", help="Print JSON.")]

# File names and tags must never be read as markup.
out = Console(markup=False, highlight=False, emoji=False)
messages = Console(stderr=True, markup=False, highlight=False, emoji=False, soft_wrap=True)


def printable(text: str) -> str:
    """Without the control characters that a terminal would obey."""
    return "".join(character if character.isprintable() or character == "\n" else "\ufffd" for character in text)


def tell(text: str) -> None:
    messages.print(printable(text))
