"""Open a data folder of any format."""

from contextlib import ExitStack
from pathlib import Path

from core.audit.log import AuditLog
from core.folders import make_private_folder
from core.reading.folder_format_1 import adopt_folder, delete_adopted_folder
from core.store.database import Database
from core.store.folder import claim_folder
from core.store.scratch import Scratch
from core.store.upgrading import upgrading
from core.studies.archive import Archive


def open_archive(folder: Path, url: str | None = None, create: bool = True) -> Archive:
    """The schema and the studies migrate in one transaction. Then what a crash left behind is swept."""
    with ExitStack() as on_failure:
        database = Database.open(folder, url, create)
        on_failure.callback(database.close)
        with upgrading(database, folder) as connection:
            log = AuditLog(database, connection)
            claim_folder(connection, make_private_folder(folder), log.id, shared=bool(url))
            archive = Archive(log, folder, Scratch(folder))
            on_failure.callback(archive.close)
            adopt_folder(connection, archive, shared=bool(url))
        delete_adopted_folder(archive)
        archive.sweep()
        on_failure.pop_all()
    return archive
