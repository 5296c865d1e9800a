"""`hilum backup` and `hilum restore`."""

from pathlib import Path
from typing import Annotated

from typer import Argument

from app.cli.audit import opened_for_backup
from app.cli.options import Database, DataDir
from core.errors import Damaged
from core.folders import default_data_folder


def backup(
    target: Annotated[Path, Argument(help="A new folder.")], data_dir: DataDir = None, database: Database = None
) -> None:
    """Copy the database, the films and the models. Safe while servers run."""
    from core.access.accounts import os_user
    from core.audit.backup import back_up

    with opened_for_backup(data_dir, database) as log:
        missing = back_up(log, os_user(), data_dir or default_data_folder(), target).missing_films
    print(f"Wrote {target}.")
    if missing:
        raise Damaged(
            f"{len(missing):,} of the films are missing or damaged in the data folder, so the backup lacks them. "
            "Its backup.json names them. Load their files again, and make another backup."
        )


def restore(
    source: Annotated[Path, Argument(exists=True, help="What `hilum backup` or `hilum audit backup` wrote.")],
    data_dir: DataDir = None,
    database: Database = None,
) -> None:
    """Check a backup, and make a new data folder of it."""
    from core.access.accounts import os_user
    from core.audit import backup as backups

    folder = data_dir or default_data_folder()
    done = backups.restore(os_user(), source, folder, database)
    lacking = f" It lacks {done.missing_films:,} films: load their files again." if done.missing_films else ""
    print(f"Restored {done.events:,} verified events and {done.films:,} checked films into {folder}.{lacking}")
