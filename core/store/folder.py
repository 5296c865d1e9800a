"""`folder.json` ties a data folder to its database, so that neither is ever served with a stranger."""

from pathlib import Path
from typing import Literal

import sqlalchemy as sa

from core.documents import Document
from core.errors import HilumError
from core.folders import make_private_folder, replacing
from core.store import schema
from core.store.films import FilmFiles

FILE_NAME = "folder.json"


class FolderLabel(Document):
    format: Literal[2] = 2
    log: str


def write_label(folder: Path, log_id: str) -> None:
    make_private_folder(FilmFiles(folder).folder)
    with replacing(folder / FILE_NAME) as file:
        file.write(FolderLabel(log=log_id).model_dump_json().encode())


def claim_folder(connection: sa.Connection, folder: Path, log_id: str, shared: bool) -> None:
    """`shared` says that the database lies outside the folder, where other servers may use it too."""
    files, label = FilmFiles(folder), folder / FILE_NAME
    owner = FolderLabel.read(label).log if label.exists() else None
    if owner == log_id:
        return
    if owner and files.hashes():
        raise HilumError(
            f"The films in {folder} belong to another database (log {owner}). "
            "Give that database, or choose another --data-dir."
        )
    if shared and not files.folder.is_dir() and connection.scalar(sa.select(sa.exists().where(schema.films.c.held))):
        raise HilumError(
            f"This database's films are not in {folder}. Servers that share a database must share one --data-dir. "
            f"If the films are lost, create the folder {files.folder}, start again and load them again."
        )
    write_label(folder, log_id)
