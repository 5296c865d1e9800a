"""Case sets, their cases with the answer keys, and what readers answered."""

import sqlalchemy as sa
from alembic import op

revision = "0008"
down_revision = "0007"


def _of_study() -> sa.Column[str]:
    return sa.Column("study", sa.Text, sa.ForeignKey("studies.id", ondelete="CASCADE"), primary_key=True)


def upgrade() -> None:
    op.create_table(
        "case_sets",
        sa.Column("name", sa.Text, primary_key=True),
        sa.Column("use", sa.Text, nullable=False),
        sa.Column("seed", sa.BigInteger, nullable=False),
        sa.Column("ready", sa.Boolean, nullable=False),
    )
    op.create_table(
        "cases",
        _of_study(),
        sa.Column("case_set", sa.Text, sa.ForeignKey("case_sets.name"), nullable=False),
        *(sa.Column(name, sa.BigInteger, nullable=False) for name in ("number", "source_row", "patient")),
        *(sa.Column(name, sa.Text, nullable=False) for name in ("split", "key", "marks", "seen_by")),
    )
    op.create_index("cases_by_set", "cases", ["case_set", "number"], unique=True)
    op.create_table(
        "case_reads",
        _of_study(),
        sa.Column("reader", sa.Text, primary_key=True),
        sa.Column("aided", sa.Boolean, primary_key=True),
        sa.Column("findings", sa.Text, nullable=False),
        sa.Column("confidence", sa.BigInteger),
        sa.Column("seconds", sa.Double, nullable=False),
        *(sa.Column(name, sa.Text, nullable=False) for name in ("model", "flags")),
    )
