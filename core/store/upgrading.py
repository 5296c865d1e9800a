"""Bring a database to today's format, and keep the way back."""

import shutil
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import sqlalchemy as sa

from core.errors import HilumError
from core.failures import LOGGER
from core.store import scratch
from core.store.backup import CONTENTS, write_backup
from core.store.database import Database

WAY_BACK = "before-upgrade"
WAY_BACK_DAYS = 30


@contextmanager
def upgrading(database: Database, folder: Path) -> Iterator[sa.Connection]:
    """A write transaction on the newest schema. An older site is first backed up into its own data folder."""

    def keep_way_back() -> None:
        if scratch.is_in_use(folder):
            raise HilumError(f"A server of an earlier release is running on {folder}. Stop it before you upgrade.")
        shutil.rmtree(folder / WAY_BACK, ignore_errors=True)
        try:
            write_backup(database, folder, folder / WAY_BACK, linked=True)
        except (HilumError, OSError) as error:
            shutil.rmtree(folder / WAY_BACK, ignore_errors=True)
            cause = f"{error.strerror}." if isinstance(error, OSError) else error
            raise HilumError(f"Nothing was upgraded, because the way back could not be kept: {cause}") from error
        LOGGER.warning(
            "Upgrading the stored data. A backup for the earlier release is kept in %s for %d days, "
            "or until a study is removed.",
            folder / WAY_BACK,
            WAY_BACK_DAYS,
        )

    with database.migrating(keep_way_back) as connection:
        yield connection


def delete_way_back(folder: Path) -> None:
    """It holds every patient that the site had, so it cannot outlast an erasure."""
    if (folder / WAY_BACK).exists():
        (folder / WAY_BACK / CONTENTS).unlink(missing_ok=True)
        with suppress(FileNotFoundError):  # another server is deleting it too
            shutil.rmtree(folder / WAY_BACK)
        LOGGER.warning("The backup from before the upgrade has been deleted.")


def expire_way_back(folder: Path) -> None:
    with suppress(FileNotFoundError):
        if time.time() - (folder / WAY_BACK).stat().st_mtime > WAY_BACK_DAYS * 86_400:
            delete_way_back(folder)
