"""Overwrite the copies of deleted rows that a SQLite file still holds. Run as `python scrub.py FILE`.

`secure_delete` zeroes a row where it is. But a row that has moved between pages may have left a copy in the unused
middle of a page (https://www.sqlite.org/fileformat.html#b_tree_pages), and SQLite's own cure, VACUUM, stops every
writer for as long as it takes to copy the file. Here the pages are searched with no lock, and only those unused bytes
are zeroed under it. Indexes are left alone, since none holds a name or an identifier.

It is a process of its own because closing any handle of a file drops all the locks that SQLite has on it in that
process.
"""

import mmap
import os
import sqlite3
import sys
import time
from collections.abc import Callable
from contextlib import closing, suppress
from pathlib import Path
from typing import BinaryIO

BUSY = 3  # the exit status while a long read still needs the old pages
_TABLE_LEAF = 13  # any page that is not of a tree starts with a page number, whose first byte is far smaller
_PAGES_PER_LOCK = 128
_TRIES = 20
_WAIT_SECONDS = 0.05  # for readers to finish. Other writers wait as long
_YIELD_SECONDS = 0.03  # lets a writer that waits for the lock take it


class Busy(Exception):
    pass


def _leftover(page: bytes) -> range:
    """The bytes between a page's cell pointers and its cells, unless they are all zero."""
    if page[0] != _TABLE_LEAF:
        return range(0)
    start, end = 8 + 2 * int.from_bytes(page[3:5]), min(len(page), int.from_bytes(page[5:7]) or 2**16)
    return range(start, end) if page.count(0, start, end) < end - start else range(0)


def _pages_with_leftovers(path: Path) -> list[range]:
    with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as content:
        size = int.from_bytes(content[16:18])
        size = 2**16 if size == 1 else size
        starts = (start for start in range(size, len(content), size) if content[start] == _TABLE_LEAF)
        return [range(start, start + size) for start in starts if _leftover(content[start : start + size])]


def _connect(path: Path) -> "closing[sqlite3.Connection]":
    return closing(sqlite3.connect(path, timeout=_WAIT_SECONDS, isolation_level=None))


def _keep_trying(attempt: Callable[[], bool]) -> None:
    for _ in range(_TRIES):
        with suppress(sqlite3.OperationalError):  # a writer has the lock
            if attempt():
                return
        time.sleep(_YIELD_SECONDS)
    raise Busy


def _empty_write_ahead_file(connection: sqlite3.Connection) -> bool:
    connection.execute("PRAGMA wal_checkpoint(PASSIVE)").fetchone()  # most of the work, with no lock
    return not connection.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()[0]


def _lock_with_every_page_in_the_file(connection: sqlite3.Connection, path: Path) -> bool:
    """Until the transaction ends, nothing else can then write to the file."""
    if not _empty_write_ahead_file(connection):
        return False
    connection.execute("BEGIN IMMEDIATE")
    write_ahead = path.with_name(f"{path.name}-wal")
    if write_ahead.exists() and write_ahead.stat().st_size:
        connection.execute("ROLLBACK")
    return connection.in_transaction


def _zero(file: BinaryIO, page: range) -> None:
    file.seek(page.start)
    if leftover := _leftover(file.read(len(page))):
        file.seek(page.start + leftover.start)
        file.write(bytes(len(leftover)))


def _scrub_once(path: Path) -> bool:
    """Whether there was anything to overwrite."""
    with _connect(path) as connection:
        _keep_trying(lambda: _empty_write_ahead_file(connection))
    if not (pages := _pages_with_leftovers(path)):
        return False
    with path.open("r+b", buffering=0) as file, _connect(path) as connection:
        for first in range(0, len(pages), _PAGES_PER_LOCK):
            time.sleep(_YIELD_SECONDS)
            _keep_trying(lambda: _lock_with_every_page_in_the_file(connection, path))
            for page in pages[first : first + _PAGES_PER_LOCK]:
                _zero(file, page)
            # A commit makes other connections forget their cached pages, which they would otherwise write back.
            connection.execute("PRAGMA user_version = 0")
            connection.execute("COMMIT")
        os.fsync(file.fileno())
        _keep_trying(lambda: _empty_write_ahead_file(connection))
    return True


def main(path: Path) -> int:
    try:
        if _scrub_once(path):
            _scrub_once(path)  # a writer may have renumbered a page between the search and the lock
    except (Busy, sqlite3.OperationalError):
        return BUSY
    return 0


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1]).resolve()))
