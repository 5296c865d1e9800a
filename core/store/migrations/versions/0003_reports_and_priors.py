"""A draft for each section of the report, the ticks of a first read, and the worklist's tiers."""

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"


def _study() -> sa.Column[str]:
    return sa.Column("study", sa.Text, sa.ForeignKey("studies.id", ondelete="CASCADE"), primary_key=True)


def _give_drafts_sections() -> None:
    """SQLite cannot change a primary key. What was drafted so far is the impression."""
    kept = (
        op.get_bind().execute(sa.text("SELECT study, reader, revision, turn, text, tab FROM drafts")).mappings().all()
    )
    op.drop_table("drafts")
    drafts = op.create_table(
        "drafts",
        _study(),
        sa.Column("reader", sa.Text, primary_key=True),
        sa.Column("section", sa.Text, primary_key=True, server_default="impression"),
        *(sa.Column(name, sa.BigInteger, nullable=False) for name in ("revision", "turn")),
        *(sa.Column(name, sa.Text, nullable=False) for name in ("text", "tab")),
        sa.Column("basis", sa.Text, nullable=False, server_default="null"),
    )
    op.bulk_insert(drafts, [dict(row) for row in kept])


def upgrade() -> None:
    _give_drafts_sections()
    op.create_table(
        "ticks", _study(), *(sa.Column(name, sa.Text, primary_key=True) for name in ("reader", "diagnosis"))
    )
    op.add_column("studies", sa.Column("tier", sa.Text, nullable=False, server_default="urgent"))
    op.add_column("studies", sa.Column("prior_only", sa.Boolean, nullable=False, server_default=sa.false()))
    op.create_index("studies_by_tier", "studies", ["removed", "signed", "prior_only", "tier", "number"])
    # The background worker sorts these into tiers.
    op.execute("UPDATE studies SET triage_model = '', triage = 'null', rank = 1 WHERE NOT signed")
