"""`hilum backup`, `hilum restore` and `hilum recover`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from app.cli.audit import inspected, opened_archive, report_backup
from app.cli.options import Database, DataDir, tell
from core.errors import HilumError
from core.folders import default_data_folder


def backup(
    target: Annotated[Path, Argument(help="A new folder.")], data_dir: DataDir = None, database: Database = None
) -> None:
    """Copy the database, the films and the models, and check the copy. Safe while servers run."""
    from core.access.accounts import os_user
    from core.audit.backup import back_up

    with inspected(data_dir, database) as log:
        report_backup(target, back_up(log, os_user(), data_dir or default_data_folder(), target))


def restore(
    source: Annotated[Path, Argument(exists=True, help="What `hilum backup` or `hilum audit backup` wrote.")],
    accept_damage: Annotated[
        bool, Option("--accept-damage", help="Restore a damaged backup as it is. The damage is named and logged.")
    ] = False,
    data_dir: DataDir = None,
    database: Database = None,
) -> None:
    """Check a backup, and make a new data folder of it."""
    from core.access.accounts import os_user
    from core.audit import backup as backups

    folder = data_dir or default_data_folder()
    done = backups.restore(os_user(), source, folder, database, accept_damage)
    events = f"{done.events:,} events" if done.damage else f"{done.events:,} verified events"
    lacking = f" It lacks {done.missing_films:,} films: load their files again." if done.missing_films else ""
    print(f"Restored {events} and {done.films:,} checked films into {folder}.{lacking}")
    if done.damage:
        tell(f"This damage was accepted, and the log says so: {' '.join(done.damage)}")


def recover(
    delete: Annotated[
        bool, Option("--delete", help="Delete the films that were set aside, and do not load them. This is logged.")
    ] = False,
    data_dir: DataDir = None,
    database: Database = None,
) -> None:
    """Put the films that were set aside back on the worklist, as after the database has stepped back."""
    from core.access.accounts import os_user
    from core.studies import recovery

    with opened_archive(data_dir, database) as archive:
        if delete:
            print(f"Deleted {recovery.delete_set_aside(archive, os_user()):,} films.")
            return
        done = recovery.load_set_aside(archive, os_user())
    print(f"Loaded {done.films:,} films into {done.studies:,} studies.")
    if done.problems:
        for problem in done.problems:
            tell(f"{problem.name}: {problem.reason}.")
        raise HilumError(f"{len(done.problems):,} of the films stay set aside. `hilum recover --delete` deletes them.")
