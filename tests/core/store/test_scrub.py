import random
import re
import sqlite3
import threading
from contextlib import closing

from core.store.database import Database, sqlite_url


def churn(connection, chance, kept, numbers):
    """Rows that grow move between pages, and some leave a copy that secure_delete does not reach."""
    for number in numbers:
        kept.append(f"zzyzx{number}q")
        connection.execute("INSERT INTO notes VALUES (?, ?, '')", (number, kept[-1]))
        grown = int(chance.choice(kept[-30:])[5:-1])
        connection.execute("UPDATE notes SET padding = ? WHERE id = ?", ("x" * chance.randrange(400), grown))
        if chance.random() < 0.4:
            connection.execute("DELETE FROM notes WHERE id = ?", (int(kept.pop(chance.randrange(len(kept)))[5:-1]),))


def test_scrubbing_beside_a_writer_leaves_no_deleted_row_and_harms_no_other(tmp_path):
    path, chance, kept = tmp_path / "busy.db", random.Random(0), []

    def names_in_files():
        stored = b"".join(each.read_bytes() for each in tmp_path.iterdir())
        return {name.decode() for name in re.findall(rb"zzyzx\d+q", stored)}

    def connect():
        connection = sqlite3.connect(path, isolation_level=None, timeout=30, check_same_thread=False)
        connection.executescript("PRAGMA journal_mode = WAL; PRAGMA secure_delete = ON; PRAGMA synchronous = OFF")
        return closing(connection)

    with connect() as writer:
        writer.execute("CREATE TABLE notes (id INTEGER PRIMARY KEY, name TEXT, padding TEXT)")
        churn(writer, chance, kept, range(6000))
    deleted = {f"zzyzx{number}q" for number in range(6000)} - set(kept)
    assert names_in_files() & deleted

    with connect() as writer, closing(Database(sqlite_url(path))) as database:
        writing = threading.Thread(target=churn, args=(writer, chance, kept, range(6000, 9000)))
        writing.start()
        while writing.is_alive():
            database.erase_deleted()
        writer.execute("SELECT count(*), max(name) FROM notes").fetchall()  # now it has every page in its cache
        assert database.erase_deleted()
        writer.execute("UPDATE notes SET padding = upper(padding)")
        assert writer.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
        assert [name for (name,) in writer.execute("SELECT name FROM notes ORDER BY id")] == kept
    assert names_in_files() == set(kept)
