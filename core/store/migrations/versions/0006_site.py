"""Triage results wait for monitoring in a table of their own, and a logged erasure may delete private text."""

import sqlalchemy as sa
from alembic import op

revision = "0006"
down_revision = "0005"

_NOT_ERASING = "(SELECT action FROM events ORDER BY seq DESC LIMIT 1) NOT IN ('remove', 'erase')"


def upgrade() -> None:
    texts = ("study", "model", "added", "scanner", "scores", "flagged", "origin")
    op.create_table(
        "untallied_results",
        sa.Column("number", sa.BigInteger, primary_key=True, autoincrement=False),
        sa.Column("seq", sa.BigInteger, nullable=False),
        *(sa.Column(name, sa.Text, nullable=False) for name in texts),
    )
    op.add_column("study_results", sa.Column("origin", sa.Text, nullable=False, server_default=""))
    # The totals are counted again from these results and from the events, by today's rules.
    op.execute(
        "INSERT INTO untallied_results "
        "SELECT row_number() OVER (ORDER BY added), 0, study, model, added, scanner, scores, flagged, coalesce("
        "(SELECT nullif(source, '') FROM studies WHERE studies.id = study_results.study), "
        "(SELECT min(sha256) FROM films WHERE films.study = study_results.study), '') FROM study_results"
    )
    for table in ("study_results", "tallies", "tallied"):
        op.execute(f"DELETE FROM {table}")
    op.create_index("study_results_by_origin", "study_results", ["origin"])
    (_allow_erasure_in_sqlite if op.get_bind().dialect.name == "sqlite" else _allow_erasure_in_postgresql)()


def _allow_erasure_in_sqlite() -> None:
    op.execute("DROP TRIGGER IF EXISTS private_texts_no_delete")
    op.execute(
        f"CREATE TRIGGER private_texts_no_delete BEFORE DELETE ON private_texts WHEN {_NOT_ERASING} "
        "BEGIN SELECT RAISE(ABORT, 'the audit log is append-only'); END"
    )


def _allow_erasure_in_postgresql() -> None:
    op.execute(
        "CREATE FUNCTION refuse_unlogged_erasure() RETURNS trigger LANGUAGE plpgsql AS "
        f"$$ BEGIN IF {_NOT_ERASING} THEN RAISE EXCEPTION 'the audit log is append-only'; END IF; RETURN NULL; END $$"
    )
    op.execute("DROP TRIGGER IF EXISTS private_texts_append_only ON private_texts")
    for name, change, function in (
        ("append_only", "UPDATE OR TRUNCATE", "refuse_change"),
        ("logged_erasure", "DELETE", "refuse_unlogged_erasure"),
    ):
        op.execute(
            f"CREATE TRIGGER private_texts_{name} BEFORE {change} ON private_texts "
            f"FOR EACH STATEMENT EXECUTE FUNCTION {function}()"
        )
