"""Data folders that earlier releases wrote. Each keeps its database as a dump."""

import shutil
import sqlite3
from contextlib import closing

from tests.support.needs import ROOT


def old_folder(format, path):
    fixture = ROOT / "tests" / "core" / "store" / f"format_{format}"
    folder = shutil.copytree(fixture, path, ignore=shutil.ignore_patterns("audit.sql"))
    with closing(sqlite3.connect(folder / "audit.db")) as connection:
        connection.executescript((fixture / "audit.sql").read_text(encoding="utf-8"))
    return folder
