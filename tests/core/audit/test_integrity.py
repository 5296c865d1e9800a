import sqlite3
from contextlib import closing
from pathlib import Path

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

from core.access import accounts
from core.audit.backup import back_up_database
from core.audit.details import Action, Opening
from core.audit.events import Entry, Filter, event_hash
from core.audit.log import AuditLog
from core.audit.summary import summarise
from core.audit.verify import Tampered, verify_log
from core.errors import Damaged, HilumError, Unavailable
from core.reading.state import Reading
from core.store import schema
from core.store.database import Database, sqlite_url


def run(log, *statements):
    with log.database.writing() as connection:
        for statement in statements:
            connection.exec_driver_sql(statement)


def tamper(log, *statements):
    """As the database's owner can: drop the guards first."""
    if log.database.is_sqlite:
        guards = [
            f"DROP TRIGGER {table}_no_{kind}"
            for table in ("events", "private_texts")
            for kind in ("update", "delete", "replace")
        ]
    else:
        guards = ["DROP FUNCTION refuse_change, refuse_unlogged_erasure CASCADE"]
    run(log, *guards, *statements)


@pytest.mark.parametrize(
    "statement",
    ["UPDATE events SET reader = 'x'", "DELETE FROM events WHERE seq = 6", "DELETE FROM private_texts", None],
)
def test_the_database_refuses_changes(log, statement):
    wholesale = "INSERT OR REPLACE INTO events SELECT * FROM events" if log.database.is_sqlite else "TRUNCATE events"
    with pytest.raises(Unavailable, match="append-only"):
        run(log, statement or wholesale)
    assert verify_log(log) == 6


@pytest.mark.parametrize(
    ("statements", "message"),
    [
        (["UPDATE events SET reader = 'x' WHERE seq IN (2, 5)"], "Event 2 was changed"),
        (["UPDATE events SET detail = replace(detail, '0.4', '0.9')"], "Event 4 was changed"),
        (["UPDATE events SET detail = 'broken' WHERE seq = 6"], "Event 6 was changed"),
        (["UPDATE events SET detail = replace(detail, '0.4', 'NaN')"], "Event 4 was changed"),
        (["DELETE FROM events WHERE seq = 4"], "Event 4 was removed"),
        (["DELETE FROM events WHERE seq = 1"], "Event 1 was removed"),
        (
            [f"UPDATE events SET seq = {new} WHERE seq = {old}" for old, new in ((4, 99), (5, 4), (99, 5))],
            "Event 4 was changed or moved",
        ),
        (["UPDATE private_texts SET body = replace(body, 'HYPER', 'x')"], "text of event 3"),
        (["DELETE FROM private_texts"], "text of event 3"),
    ],
)
def test_tampering_is_named(log, statements, message):
    tamper(log, *statements)
    with pytest.raises(Tampered, match=message):
        verify_log(log)


def test_a_change_with_a_fresh_hash_is_caught_by_the_next_event(log):
    forged = list(log.records())[1] | {"reader": "x"}
    tamper(log, f"UPDATE events SET reader = 'x', hash = '{event_hash(forged)}' WHERE seq = 2")
    with pytest.raises(Tampered, match="Event 2 was replaced"):
        verify_log(log)


def test_only_a_checkpoint_sees_a_cut_or_rebuilt_tail(log):
    checkpoint = log.checkpoint()
    tamper(log, "DELETE FROM events WHERE seq > 4")
    assert verify_log(log) == 4
    with pytest.raises(Tampered, match="Event 5 and later were removed"):
        verify_log(log, checkpoint)
    for _ in range(3):
        log.append(Entry("x", Action.LOGIN))
    with pytest.raises(Tampered, match="rebuilt"):
        verify_log(log, checkpoint)
    with pytest.raises(Tampered, match="is for log other"):
        verify_log(log, checkpoint.model_copy(update={"log": "other"}))


def test_an_action_takes_only_its_own_detail():
    with pytest.raises(TypeError, match="sign cannot record a Opening"):
        Entry("x", Action.SIGN, detail=Opening())


def test_a_tampered_event_is_still_listed_but_never_replayed(log):
    tamper(log, "UPDATE events SET detail = 'broken' WHERE seq = 6")
    assert "Event 6 of the log cannot be read" in summarise(log.page(Filter())[0], {}, {})
    with pytest.raises(Damaged, match="Event 6"):
        Reading("R-1", "S-1", "reader0").catch_up(log)


def test_the_reader_filter_ignores_case(log):
    log.append(Entry("Ärztin", Action.LOGIN))
    assert [record["seq"] for record in log.records(Filter(reader="READER0"))] == [2, 4, 6]
    assert [record["seq"] for record in log.page(Filter(reader="ärztin"))] == [7]


def test_filters_and_pages(log):
    for _ in range(60):
        log.append(Entry("reader1", Action.OPEN, "S-2", detail=Opening()))
    today = log.page(Filter())[0]["time"][:10]
    assert [event["seq"] for event in log.page(Filter(reader="reader1", action="edit"))] == [5, 3, 1]
    assert [event["seq"] for event in log.page(Filter(study="S-2", until=today), before=10)] == [9, 8, 7]
    days = Filter(since="2001-01-01", until=today)
    pages = log.page(days) + log.page(days, before=17)
    assert (
        [event["seq"] for event in pages] == [event["seq"] for event in log.records(days)][::-1] == [*range(66, 0, -1)]
    )
    assert log.page(Filter(until="2001-01-01")) == log.page(Filter(reader="' OR 1=1 --")) == []
    assert [
        event["seq"] for event in log.page_after(Filter(study="S-2")) + log.page_after(Filter(study="S-2"), 56)
    ] == [*range(7, 67)]


def test_a_backup_is_a_whole_log_with_the_same_identity(log, tmp_path):
    back_up_database(log, "x", tmp_path / "copy.db")
    with closing(AuditLog(Database(sqlite_url(tmp_path / "copy.db")))) as copy:
        assert verify_log(copy, log.checkpoint()) == 7
        assert copy.pseudonym("S", "1.2.3") == log.pseudonym("S", "1.2.3")
    with pytest.raises(HilumError, match="File exists"):
        back_up_database(log, "x", tmp_path / "copy.db")


def test_the_migrations_build_the_declared_schema(log):
    with log.database.reading() as connection:
        assert compare_metadata(MigrationContext.configure(connection), schema.metadata) == []


def test_a_database_of_a_later_release_is_left_alone(log, database):
    run(log, "UPDATE alembic_version SET version_num = '9999'")
    with pytest.raises(HilumError, match="later release"):
        Database(database).migrate()


def test_a_database_of_format_1_opens_whole(tmp_path):
    with closing(sqlite3.connect(tmp_path / "audit.db")) as connection:
        connection.executescript(Path(__file__).with_name("format_1.sql").read_text(encoding="utf-8"))
    with closing(AuditLog.open(tmp_path)) as log:
        events = list(log.records(with_text=True))
        assert verify_log(log) == len(events) == 12
        assert (
            next(event for event in events if event["action"] == "sign")["text"]["impression"] == "Small left effusion."
        )
        assert [summarise(event, {}, {"effusion": "Effusion"}) for event in events[6:8]] == [
            "Effusion: present. With the reader's signs it stood at 80%.",
            "Present: Pleural effusion.",
        ]
        assert accounts.password_matches(accounts.find_user(log, "auditor1"), "format one fixture")
        reading = Reading(events[2]["reading"], events[2]["study"], "reader1").catch_up(log)
        assert (reading.edits["pleural_fluid"].side, [each.id for each in reading.findings], len(reading.addenda)) == (
            "left",
            ["pleural_fluid"],
            1,
        )
        assert log.append(Entry("x", Action.LOGIN))["seq"] == 13
