"""The outbox, searches for priors, and which studies and films a PACS holds."""

from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0004"
down_revision = "0003"


def _columns(kind: type[sa.types.TypeEngine[Any]], *names: str) -> list[sa.Column[Any]]:
    return [sa.Column(name, kind, nullable=False) for name in names]


def _study(primary_key: bool = True) -> sa.Column[str]:
    owner = sa.ForeignKey("studies.id", ondelete="CASCADE")
    return sa.Column("study", sa.Text, owner, nullable=False, primary_key=primary_key)


def _job() -> list[sa.Column[Any]]:
    return [*_columns(sa.Text, "state", "note"), *_columns(sa.BigInteger, "attempts"), *_columns(sa.Double, "due")]


def upgrade() -> None:
    op.create_table("received_studies", _study(), *_columns(sa.BigInteger, "dropped_at"))
    op.create_table("prior_searches", _study(), *_job())
    op.create_index("prior_searches_by_due", "prior_searches", ["state", "due"])
    op.create_table(
        "outbox",
        sa.Column("seq", sa.BigInteger, primary_key=True, autoincrement=False),
        _study(primary_key=False),
        *_columns(sa.Text, "reading", "reader"),
        *_columns(sa.Boolean, "insisted"),
        *_job(),
    )
    op.create_index("outbox_by_due", "outbox", ["state", "due"])
    op.create_index("outbox_by_study", "outbox", ["study"])
    op.create_table(
        "awaited_films",
        sa.Column("request", sa.Text, primary_key=True),
        *_columns(sa.Text, "instance", "reader", "purpose", "answer"),
        *_columns(sa.Double, "until"),
    )
    op.create_table(
        "dropped_films",
        _study(),
        sa.Column("sha256", sa.Text, primary_key=True),
        *_columns(sa.Text, "pixels", "copy"),
    )
    op.create_index("dropped_films_by_hash", "dropped_films", ["sha256"])
