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
from contextlib import closing
from pathlib import Path
from typing import BinaryIO

BUSY = 3  # the exit status while a long read still needs the old pages
_TABLE_LEAF = 13  # any page that is not of a tree starts with a page number, whose first byte is far smaller
_PAGES_PER_LOCK = 128
_TRIES = 20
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
    return closing(sqlite3.connect(path, timeout=1, isolation_level=None))  # other writers wait as long as this does


def _empty_write_ahead_file(connection: sqlite3.Connection) -> None:
    if connection.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()[0]:
        raise Busy


def _lock_with_every_page_in_the_file(connection: sqlite3.Connection, path: Path) -> None:
    """Until the transaction ends, nothing else can then write to the file."""
    write_ahead = path.with_name(f"{path.name}-wal")
    for _ in range(_TRIES):
        _empty_write_ahead_file(connection)
        connection.execute("BEGIN IMMEDIATE")
        if not write_ahead.exists() or write_ahead.stat().st_size == 0:
            return
        connection.execute("ROLLBACK")
    raise Busy


def _zero(file: BinaryIO, page: range) -> None:
    file.seek(page.start)
    if leftover := _leftover(file.read(len(page))):
        file.seek(page.start + leftover.start)
        file.write(bytes(len(leftover)))


def _scrub_once(path: Path) -> bool:
    """Whether there was anything to overwrite."""
    with _connect(path) as connection:
        _empty_write_ahead_file(connection)
    if not (pages := _pages_with_leftovers(path)):
        return False
    with path.open("r+b", buffering=0) as file, _connect(path) as connection:
        for first in range(0, len(pages), _PAGES_PER_LOCK):
            time.sleep(_YIELD_SECONDS)
            _lock_with_every_page_in_the_file(connection, path)
            for page in pages[first : first + _PAGES_PER_LOCK]:
                _zero(file, page)
            # A commit makes other connections forget their cached pages, which they would otherwise write back.
            connection.execute("PRAGMA user_version = 0")
            connection.execute("COMMIT")
        os.fsync(file.fileno())
        _empty_write_ahead_file(connection)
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
