"""The log's identity, its append-only events and texts, and accounts."""

import secrets
import uuid

import sqlalchemy as sa
from alembic import op

revision = "0001"
down_revision = None


def _texts(*names: str) -> list[sa.Column[str]]:
    return [sa.Column(name, sa.Text, nullable=False) for name in names]


def _seq() -> sa.Column[int]:
    return sa.Column("seq", sa.BigInteger, primary_key=True, autoincrement=False)


def upgrade() -> None:
    log = op.create_table("log", sa.Column("id", sa.Text, primary_key=True), *_texts("pseudonym_key"))
    op.bulk_insert(log, [{"id": str(uuid.uuid4()), "pseudonym_key": secrets.token_hex(32)}])
    indexed = ("time", "reader", "action", "study", "reading", "overruled")
    op.create_table("events", _seq(), *_texts(*indexed, "detail", "private", "previous", "hash"))
    for name in indexed:
        op.create_index(f"events_by_{name}", "events", [name, "seq"])
    op.create_table("private_texts", _seq(), *_texts("body"))
    op.create_table("users", sa.Column("name", sa.Text, primary_key=True), *_texts("role", "password_hash"))
    (_guard_sqlite if op.get_bind().dialect.name == "sqlite" else _guard_postgresql)()


def _guard_sqlite() -> None:
    refuse = "BEGIN SELECT RAISE(ABORT, 'the audit log is append-only'); END"
    for table in ("events", "private_texts"):
        for change in ("UPDATE", "DELETE"):
            op.execute(f"CREATE TRIGGER {table}_no_{change.lower()} BEFORE {change} ON {table} {refuse}")
        # INSERT OR REPLACE deletes without firing the delete trigger.
        earlier = f"NEW.seq <= (SELECT max(seq) FROM {table})"
        op.execute(f"CREATE TRIGGER {table}_no_replace BEFORE INSERT ON {table} WHEN {earlier} {refuse}")


def _guard_postgresql() -> None:
    op.execute(
        "CREATE FUNCTION refuse_change() RETURNS trigger LANGUAGE plpgsql AS "
        "$$ BEGIN RAISE EXCEPTION 'the audit log is append-only'; END $$"
    )
    for table in ("events", "private_texts"):
        op.execute(
            f"CREATE TRIGGER {table}_append_only BEFORE UPDATE OR DELETE OR TRUNCATE ON {table} "
            "FOR EACH STATEMENT EXECUTE FUNCTION refuse_change()"
        )
