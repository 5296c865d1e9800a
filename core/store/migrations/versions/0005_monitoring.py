"""What monitoring reads in place of every event."""

import sqlalchemy as sa
from alembic import op

revision = "0005"
down_revision = "0004"


def _texts(*names: str, primary_key: bool = False) -> list[sa.Column[str]]:
    return [sa.Column(name, sa.Text, nullable=False, primary_key=primary_key) for name in names]


def upgrade() -> None:
    op.create_table(
        "study_results", *_texts("study", "model", primary_key=True), *_texts("added", "scanner", "scores", "flagged")
    )
    op.create_index("study_results_by_arrival", "study_results", ["model", "added"])
    op.create_index("study_results_by_scanner", "study_results", ["model", "scanner", "added"])
    op.create_table("tallies", *_texts("month", "model", "grouping", "name", primary_key=True), *_texts("counts"))
    op.create_table("tallied", sa.Column("seq", sa.BigInteger, primary_key=True, autoincrement=False))
